/* Each direction between two ranks has a connection of its own, made on first use, so that two
 * ranks that connect at once need no agreement. */
#include "runtime/mpi/transport/tcp/tcp.h"

#include "agent/shared/base/deadline.h"
#include "runtime/mpi/core/report.h"
#include "runtime/mpi/core/secret.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

struct frame {
    struct header header;
    uint64_t bytes; /* of the payload, which is padded to a multiple of eight */
};

enum {
    PAYLOAD_LIMIT = 65536,
    BUFFER_BYTES = sizeof(struct frame) + PAYLOAD_LIMIT,
    EVENT_BATCH = 16
};

/* An incoming connection's first frame has the listener's secret as its context and the sender's
 * name as its payload. */
struct connection {
    struct connection *next;
    int socket;
    bool incoming, connecting, watched;
    struct route *route; /* NULL until an incoming one has named itself */
    struct sockaddr_in address;
    struct deadline deadline;
    size_t start, end; /* of the bytes that are unsent or unparsed */
    _Alignas(8) char buffer[BUFFER_BYTES];
};

struct tcp {
    struct network network;
    int listener, events;
    uint64_t secret;
    struct connection *incoming, *outgoing;
    struct deadline next_check;
};

static void watch(struct tcp *tcp, int socket, int operation, uint32_t events,
                  struct connection *connection)
{
    if (epoll_ctl(tcp->events, operation, socket, &(struct epoll_event){events, {connection}}) < 0)
        report_errno(FINDING_SYSTEM_ERROR, "cannot watch a socket");
}

int tcp_socket(void)
{
    int result = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    /* A listener passes this on to what it accepts. */
    if (result >= 0)
        setsockopt(result, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return result;
}

static int socket_or_end(void)
{
    int result = tcp_socket();

    if (result < 0)
        report_errno(FINDING_SYSTEM_ERROR, "cannot open a TCP socket");
    return result;
}

static struct connection *add_connection(struct connection **list, int socket)
{
    struct connection *connection = allocate(sizeof *connection);

    memset(connection, 0, offsetof(struct connection, buffer));
    connection->next = *list;
    connection->socket = socket;
    return *list = connection;
}

/* Returns only if the other end may have closed, and then drops what is unsent. */
static void give_up(struct tcp *tcp, struct connection *connection, int error)
{
    connection->start = connection->end;
    connection->connecting = false;
    if (network_excuses_loss(connection->route->process))
        return;
    network_give_up(&tcp->network, connection->route->process, "%s port %d: %s",
                    inet_ntoa(connection->address.sin_addr), ntohs(connection->address.sin_port),
                    strerror(error));
}

static void send_buffer(struct tcp *tcp, struct connection *connection)
{
    ssize_t sent = send(connection->socket, connection->buffer + connection->start,
                        connection->end - connection->start, MSG_NOSIGNAL);

    if (sent < 0 && errno != EAGAIN && errno != EINTR)
        give_up(tcp, connection, errno);
    if (sent > 0) {
        connection->start += (size_t)sent;
        connection->connecting = false;
    }

    bool unsent = connection->start < connection->end;

    if (unsent != connection->watched)
        watch(tcp, connection->socket, unsent ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, EPOLLOUT,
              connection);
    connection->watched = unsent;
}

static void send_frame(struct tcp *tcp, struct connection *connection, const struct header *header,
                       size_t bytes)
{
    *(struct frame *)connection->buffer = (struct frame){*header, bytes};
    connection->start = 0;
    connection->end = sizeof(struct frame) + round_up(bytes, 8);
    memset(connection->buffer + sizeof(struct frame) + bytes, 0, round_up(bytes, 8) - bytes);
    send_buffer(tcp, connection);
}

static void commit(struct transport *transport, struct route *to, const struct header *header,
                   size_t bytes)
{
    transport->events->sent(header, bytes);
    send_frame((struct tcp *)transport, to->link, header, bytes);
}

static void *payload_of(struct connection *connection)
{
    return connection->buffer + sizeof(struct frame);
}

static void connect_to(struct tcp *tcp, struct route *to)
{
    struct connection *connection = add_connection(&tcp->outgoing, socket_or_end());
    char card[CARD_SIZE], *rest;

    network_read_card(&tcp->network, to->process, card);
    to->link = connection;
    connection->route = to;
    connection->connecting = true;
    connection->deadline = deadline_in(UNREACHABLE_SECONDS);
    connection->address.sin_family = AF_INET;
    connection->address.sin_addr.s_addr = htonl((uint32_t)strtoul(card, &rest, 16));
    connection->address.sin_port = htons((uint16_t)strtoul(rest + 1, &rest, 16));
    if (connect(connection->socket, (struct sockaddr *)&connection->address,
                sizeof connection->address) < 0 &&
        errno != EINPROGRESS)
        give_up(tcp, connection, errno);
    *(struct process_name *)payload_of(connection) = process_name(job.rank);
    send_frame(tcp, connection, &(struct header){.context = strtoull(rest + 1, NULL, 16)},
               sizeof(struct process_name));
}

static bool flushed(struct route *to)
{
    return !((struct connection *)to->link)->watched;
}

static void *reserve(struct transport *transport, struct route *to, size_t bytes UNUSED)
{
    if (!to->link)
        connect_to((struct tcp *)transport, to);
    return flushed(to) ? payload_of(to->link) : NULL;
}

/* A rank that died is the launcher's to report, so an end of file is no finding here. */
static void drop_incoming(struct tcp *tcp, struct connection *connection)
{
    struct connection **link = &tcp->incoming;

    while (*link != connection)
        link = &(*link)->next;
    *link = connection->next;
    watch(tcp, connection->socket, EPOLL_CTL_DEL, 0, NULL);
    close(connection->socket);
    free(connection);
}

static struct route *identify(const struct tcp *tcp, const struct frame *first)
{
    if (first->header.context != tcp->secret || first->bytes != sizeof(struct process_name))
        return NULL;

    int process = process_number(*(const struct process_name *)(first + 1));

    return process < 0 ? NULL : tcp->network.transport.events->route_to(process);
}

/* Returns false for what no rank would send. */
static bool parse_frames(struct tcp *tcp, struct connection *connection)
{
    while (connection->end - connection->start >= sizeof(struct frame)) {
        const struct frame *frame = (struct frame *)(connection->buffer + connection->start);
        size_t size = sizeof *frame + round_up(frame->bytes, 8);

        if (frame->bytes > PAYLOAD_LIMIT)
            return false;
        if (connection->end - connection->start < size)
            break;
        connection->start += size;
        if (connection->route)
            tcp->network.transport.events->arrived(connection->route, &frame->header, frame + 1,
                                                   frame->bytes);
        else if (!(connection->route = identify(tcp, frame)))
            return false;
    }
    if (connection->start) {
        connection->end -= connection->start;
        memmove(connection->buffer, connection->buffer + connection->start, connection->end);
        connection->start = 0;
    }
    return true;
}

static void receive(struct tcp *tcp, struct connection *connection)
{
    ssize_t got = recv(connection->socket, connection->buffer + connection->end,
                       BUFFER_BYTES - connection->end, 0);

    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    connection->end += got > 0 ? (size_t)got : 0;
    if (got <= 0 || !parse_frames(tcp, connection))
        drop_incoming(tcp, connection);
}

static void accept_one(struct tcp *tcp)
{
    int socket = accept4(tcp->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (socket < 0 && (errno == EMFILE || errno == ENFILE))
        report_errno(FINDING_SYSTEM_ERROR, "cannot accept a connection from another rank");
    if (socket < 0)
        return;
    add_connection(&tcp->incoming, socket)->incoming = true;
    watch(tcp, socket, EPOLL_CTL_ADD, EPOLLIN, tcp->incoming);
}

/* A peer that is only busy still acknowledges, since its kernel does that. */
static void check_deadlines(struct tcp *tcp)
{
    tcp->next_check = deadline_in(1);
    for (struct connection *connection = tcp->outgoing; connection; connection = connection->next) {
        struct tcp_info info = {0};

        getsockopt(connection->socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
        bool silent = connection->connecting || info.tcpi_retransmits > 0 || info.tcpi_probes > 1;

        if (!silent)
            connection->deadline = deadline_in(UNREACHABLE_SECONDS);
        else if (deadline_passed(connection->deadline) &&
                 (connection->connecting || info.tcpi_last_ack_recv > UNREACHABLE_SECONDS * 1000))
            give_up(tcp, connection, ETIMEDOUT);
    }
}

static bool poll_sockets(struct transport *transport)
{
    struct tcp *tcp = (struct tcp *)transport;
    struct epoll_event events[EVENT_BATCH];
    int count = epoll_wait(tcp->events, events, EVENT_BATCH, 0);

    for (int i = 0; i < count; i++) {
        struct connection *connection = events[i].data.ptr;

        if (!connection)
            accept_one(tcp);
        else if (connection->incoming)
            receive(tcp, connection);
        else
            send_buffer(tcp, connection);
    }
    if (count <= 0 && deadline_passed(tcp->next_check))
        check_deadlines(tcp);
    return count > 0;
}

static void arm(struct transport *transport, struct pollfd descriptors[TRANSPORT_DESCRIPTORS])
{
    descriptors[0].fd = ((struct tcp *)transport)->events;
}

static void forget(struct transport *transport, struct route *route)
{
    struct connection **link = &((struct tcp *)transport)->outgoing;
    AUTO_FREE struct connection *connection = TAKE(route->link);

    while (*link != connection)
        link = &(*link)->next;
    *link = connection->next;
    if (connection->watched)
        watch((struct tcp *)transport, connection->socket, EPOLL_CTL_DEL, 0, NULL);
    close(connection->socket);
}

static void close_tcp(struct transport *transport)
{
    struct tcp *tcp = (struct tcp *)transport;

    while (tcp->incoming)
        drop_incoming(tcp, tcp->incoming);
    while (tcp->outgoing) {
        AUTO_FREE struct connection *connection = tcp->outgoing;

        tcp->outgoing = connection->next;
        close(connection->socket);
    }
    close(tcp->listener);
    close(tcp->events);
    free(tcp);
}

struct transport *tcp_open(const char *key, bool stays_here, const struct transport_events *events)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_addr = {network_own_address(stays_here)}};
    struct tcp *tcp = xcalloc(1, sizeof *tcp);
    char card[CARD_SIZE];

    tcp->network.transport = (struct transport){
        .name = "tcp",
        .events = events,
        .limits = {.payload = PAYLOAD_LIMIT,
                   .eager = PAYLOAD_LIMIT,
                   .fragment_least = PAYLOAD_LIMIT},
        .reserve = reserve,
        .commit = commit,
        .flushed = flushed,
        .poll = poll_sockets,
        .arm = arm,
        .forget = forget,
        .close = close_tcp,
    };
    tcp->secret = random_secret();
    tcp->listener = socket_or_end();
    tcp->events = epoll_create1(EPOLL_CLOEXEC);
    if (bind(tcp->listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(tcp->listener, SOMAXCONN) < 0 ||
        getsockname(tcp->listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) < 0)
        report_errno(FINDING_SYSTEM_ERROR, "cannot listen on %s", inet_ntoa(address.sin_addr));
    watch(tcp, tcp->listener, EPOLL_CTL_ADD, EPOLLIN, NULL);
    snprintf(card, CARD_SIZE, "%x:%x:%" PRIx64, ntohl(address.sin_addr.s_addr),
             ntohs(address.sin_port), tcp->secret);
    network_publish(&tcp->network, key, card);
    return &tcp->network.transport;
}
