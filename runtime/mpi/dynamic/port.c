#include "runtime/mpi/dynamic/port.h"

#include "agent/shared/base/strings.h"
#include "agent/shared/base/text.h"
#include "runtime/mpi/core/secret.h"
#include "runtime/mpi/dynamic/socket.h"
#include "runtime/mpi/message/progress.h"
#include "runtime/mpi/startup/node.h"
#include "runtime/mpi/transport/network.h"
#include "runtime/mpi/transport/tcp/tcp.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <inttypes.h>
#include <net/if.h>

enum {
    ADDRESSES_MOST = 8,
    /* For each step of the handshake in which the other end is known to be waiting. */
    ANSWER_SECONDS = 10,
};

/* The parts of a name, which colons divide. The addresses come last. */
enum {
    PART_MARK,
    PART_SECRET,
    PART_MACHINE,
    PART_NUMBER,
    PART_ADDRESSES
};

/* It changes whenever the introduction does, so that different releases refuse each other. */
static const char mark[] = "vfloom1";

static struct port {
    struct port *next;
    int listener;
    uint64_t secret;
    char name[PORT_NAME_SIZE];
} *ports;

static struct port **place_of(const char *name)
{
    struct port **place = &ports;

    while (*place && !text_equal((*place)->name, name))
        place = &(*place)->next;
    return place;
}

static void add_addresses(struct strings *parts)
{
    struct ifaddrs *all;

    if (getifaddrs(&all) < 0)
        return;
    for (struct ifaddrs *one = all; one && parts->count < PART_ADDRESSES + ADDRESSES_MOST;
         one = one->ifa_next) {
        if (one->ifa_addr && one->ifa_addr->sa_family == AF_INET &&
            (one->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) == IFF_RUNNING)
            strings_add(parts, inet_ntoa(((struct sockaddr_in *)one->ifa_addr)->sin_addr));
    }
    freeifaddrs(all);
}

int port_open(char name[PORT_NAME_SIZE], struct complaint *complaint)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {fabric_address()}};
    AUTO_STRINGS struct strings parts = {0};
    int listener = tcp_socket();

    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, SOMAXCONN) < 0 ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) < 0) {
        close_descriptor(&listener);
        return complain(complaint, ERROR_PORT, "cannot listen on %s: %s",
                        inet_ntoa(address.sin_addr), strerror(errno));
    }

    struct port *port = allocate(sizeof *port);
    bool on_all = !address.sin_addr.s_addr;

    *port = (struct port){.next = ports, .listener = listener, .secret = random_secret()};
    ports = port;
    strings_add(&parts, mark);
    strings_addf(&parts, "%" PRIx64, port->secret);
    /* With the machine's number, callers on it use loopback. */
    strings_addf(&parts, "%" PRIx64, on_all ? node_machine() : 0);
    strings_addf(&parts, "%u", ntohs(address.sin_port));
    if (on_all && !node.simulated)
        add_addresses(&parts);
    else
        strings_add(&parts, on_all ? "127.0.0.1" : inet_ntoa(address.sin_addr));

    AUTO_FREE char *joined = strings_join(&parts, ":");

    snprintf(port->name, PORT_NAME_SIZE, "%s", joined);
    snprintf(name, PORT_NAME_SIZE, "%s", joined);
    return 0;
}

static int complain_of_unknown(const char *name, struct complaint *complaint)
{
    return complain(complaint, ERROR_PORT, "this process has no open port \"%s\"", name);
}

static void remove_port(struct port **place)
{
    AUTO_FREE struct port *port = *place;

    *place = port->next;
    close_descriptor(&port->listener);
}

int port_close(const char *name, struct complaint *complaint)
{
    struct port **place = place_of(name);

    if (!*place)
        return complain_of_unknown(name, complaint);
    remove_port(place);
    return 0;
}

void ports_stop(void)
{
    while (ports)
        remove_port(&ports);
}

/* The caller confirms last, since it may have given up while it waited in the queue. */
static bool admit(int caller, uint64_t secret)
{
    struct deadline deadline = deadline_in(ANSWER_SECONDS);
    uint64_t given = 0;

    return !socket_receive(caller, &given, sizeof given, deadline) && given == secret &&
           !socket_send(caller, "", 1, deadline) &&
           !socket_receive(caller, &(char){0}, 1, deadline);
}

int port_accept(const char *name, struct complaint *complaint)
{
    for (;;) {
        const struct port *port;

        /* Another thread may close the port meanwhile. */
        POLL_UNTIL(!(port = *place_of(name)) || socket_is_ready(port->listener, POLLIN));
        if (!port)
            return complain_of_unknown(name, complaint);

        int caller = accept4(port->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

        if (caller < 0 && (errno == EMFILE || errno == ENFILE))
            return complain(complaint, ERROR_OTHER, "cannot accept: %s", strerror(errno));
        if (caller >= 0 && admit(caller, port->secret))
            return caller;
        close_descriptor(&caller);
    }
}

/* Returns 0, or an errno. */
static int call(int socket, const struct sockaddr_in *address, uint64_t secret,
                struct deadline deadline)
{
    struct deadline soon = {fmin(deadline.at, deadline_in(ANSWER_SECONDS).at)};

    if (socket < 0 || (connect(socket, (const struct sockaddr *)address, sizeof *address) < 0 &&
                       errno != EINPROGRESS))
        return errno;
    TRY(socket_send(socket, &secret, sizeof secret, soon));
    TRY(socket_receive(socket, &(char){0}, 1, deadline));
    return socket_send(socket, "", 1, deadline_in(ANSWER_SECONDS));
}

int port_connect(const char *name, struct deadline deadline, struct complaint *complaint)
{
    AUTO_STRINGS struct strings parts = {0};
    uint64_t secret, machine, number;
    int error = ENETUNREACH;

    /* A name that went through a file or a terminal may have gained a line's end. */
    strings_split(&parts, name, ": \t\r\n");
    if (parts.count < PART_ADDRESSES || !text_equal(parts.items[PART_MARK], mark) ||
        !text_to_number(parts.items[PART_SECRET], 16, UINT64_MAX, &secret) ||
        !text_to_number(parts.items[PART_MACHINE], 16, UINT64_MAX, &machine) ||
        !text_to_number(parts.items[PART_NUMBER], 10, UINT16_MAX, &number))
        return complain(complaint, ERROR_PORT, "\"%s\" is not a port of this MPI library", name);

    bool is_here = machine == node_machine();
    const char *const *hosts = is_here ? (const char *const[]){"127.0.0.1", NULL}
                                       : strings_vector(&parts) + PART_ADDRESSES;

    for (; *hosts && !deadline_passed(deadline); hosts++) {
        struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons((uint16_t)number)};
        int socket = tcp_socket();

        error = inet_pton(AF_INET, *hosts, &address.sin_addr) == 1
                    ? call(socket, &address, secret, deadline)
                    : EINVAL;
        if (!error)
            return socket;
        close_descriptor(&socket);
    }
    if (deadline_passed(deadline))
        return complain(complaint, ERROR_PORT, "nobody accepted at port \"%s\" in time", name);
    return complain(complaint, ERROR_PORT, "port \"%s\" is closed or out of reach: %s", name,
                    strerror(error));
}
