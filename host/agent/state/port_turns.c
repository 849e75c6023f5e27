#include "host/agent/state/port_turns.h"

#include "agent/shared/base/memory.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/file.h>
#include <unistd.h>

int port_take_turn(const char *path, unsigned cid)
{
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    uint16_t port = 0;
    off_t place = (off_t)(cid * sizeof port);

    if (fd < 0 || flock(fd, LOCK_EX) < 0)
        return -1;
    bool is_taken = pread(fd, &port, sizeof port, place) >= 0;

    port = port % PRIVILEGED_PORTS + 1;
    is_taken = is_taken && pwrite(fd, &port, sizeof port, place) == sizeof port;
    /* Another thread may have forked meanwhile, and its child would keep the lock. */
    flock(fd, LOCK_UN);
    return is_taken ? port : -1;
}
