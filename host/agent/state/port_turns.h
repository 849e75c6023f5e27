/* The host's port for each new vsock connection to a guest. When a guest closes a socket whose peer
 * has gone, its kernel resets whichever connection has that peer's port by then. So all of the
 * agent's processes take the ports in turn, and one comes back as late as can be. */
#pragma once

enum {
    PRIVILEGED_PORTS = 1023
};

/* From 1 to PRIVILEGED_PORTS, or -1 with errno. The file holds the turns. */
int port_take_turn(const char *path, unsigned cid);
