#include "runtime/mpi/message/assembly.h"

#include "runtime/mpi/core/secret.h"
#include "runtime/mpi/transport/network.h"
#include "runtime/mpi/transport/tcp/tcp.h"

#include <errno.h>
#include <netinet/in.h>
#include <unistd.h>

/* Comes before a statement's text. */
struct preamble {
    uint64_t secret; /* of the parent's end */
    uint64_t flags, bytes;
};

struct line {
    int socket;
    uint64_t secret;
    struct preamble preamble;
    char *text;
    size_t received, sent; /* of this round's statements, with their preambles */
};

struct assembly {
    int listener;
    uint64_t secret;
    struct line parent, children[ASSEMBLY_CHILDREN];
    enum {
        HEARING_CHILDREN,
        ASKING_PARENT,
        TELLING_CHILDREN
    } step;
    struct statement sum;
};

int assembly_first_child(void)
{
    return job.rank * ASSEMBLY_CHILDREN + 1;
}

int assembly_child_count(void)
{
    int beyond = job.size - assembly_first_child();

    return beyond < 0 ? 0 : beyond < ASSEMBLY_CHILDREN ? beyond : ASSEMBLY_CHILDREN;
}

static bool connect_to_parent(struct line *line, const struct summons *parent)
{
    const struct sockaddr_in address = {AF_INET, (uint16_t)parent->port, {parent->address}, {0}};

    *line = (struct line){.socket = tcp_socket(), .secret = parent->secret};
    return connect(line->socket, (const struct sockaddr *)&address, sizeof address) == 0 ||
           errno == EINPROGRESS;
}

static bool listen_for_children(struct assembly *assembly, struct summons *own)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_addr = {network_own_address(job.node_count == 1)}};

    assembly->listener = tcp_socket();
    if (bind(assembly->listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(assembly->listener, 2 * ASSEMBLY_CHILDREN) < 0 ||
        getsockname(assembly->listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) <
            0)
        return false;
    *own = (struct summons){assembly->secret, address.sin_addr.s_addr, address.sin_port};
    return true;
}

struct assembly *assembly_open(const struct summons *parent, struct summons *own)
{
    struct assembly *assembly = allocate(sizeof *assembly);

    *assembly = (struct assembly){.listener = -1, .secret = random_secret(), .parent.socket = -1};
    for (int i = 0; i < ASSEMBLY_CHILDREN; i++)
        assembly->children[i].socket = -1;
    if ((!parent || connect_to_parent(&assembly->parent, parent)) &&
        (!assembly_child_count() || listen_for_children(assembly, own)))
        return assembly;
    assembly_close(assembly);
    return NULL;
}

static void close_line(struct line *line)
{
    close_descriptor(&line->socket);
    free(TAKE(line->text));
}

void assembly_close(struct assembly *assembly)
{
    if (!assembly)
        return;
    close_descriptor(&assembly->listener);
    close_line(&assembly->parent);
    for (int i = 0; i < ASSEMBLY_CHILDREN; i++)
        close_line(&assembly->children[i]);
    free(assembly->sum.text);
    free(assembly);
}

static void add_to_sum(struct statement *sum, uint64_t flags, const char *text, size_t bytes)
{
    sum->flags |= (unsigned)flags;
    if (!bytes)
        return;
    sum->text = xrealloc(sum->text, sum->bytes + bytes, 1);
    memcpy(sum->text + sum->bytes, text, bytes);
    sum->bytes += bytes;
}

static void take_statement(struct statement *sum, struct line *line)
{
    AUTO_FREE char *text = TAKE(line->text);

    add_to_sum(sum, line->preamble.flags, text, line->preamble.bytes);
}

void assembly_enter(struct assembly *assembly, struct statement own)
{
    assembly->step = HEARING_CHILDREN;
    assembly->parent.received = assembly->parent.sent = 0;
    for (int i = 0; i < ASSEMBLY_CHILDREN; i++)
        assembly->children[i].received = assembly->children[i].sent = 0;
    add_to_sum(&assembly->sum, own.flags, own.text, own.bytes);
}

bool assembly_is_undecided(const struct assembly *assembly)
{
    return assembly->step == HEARING_CHILDREN;
}

/* Moves the bytes from `start` to `end` of a stream, of which `*done` have moved. */
static enum round_state move(int socket, bool sends, void *data, size_t start, size_t end,
                             size_t *done)
{
    while (*done < end) {
        char *rest = (char *)data + (*done - start);
        ssize_t moved = sends ? send(socket, rest, end - *done, MSG_NOSIGNAL)
                              : recv(socket, rest, end - *done, 0);

        if (moved == 0)
            errno = ECONNRESET;
        if (moved <= 0)
            return errno == EAGAIN || errno == EINTR ? ROUND_GOES_ON : ROUND_BROKEN;
        *done += (size_t)moved;
    }
    return ROUND_OVER;
}

static enum round_state tell(struct line *line, const struct statement *statement)
{
    struct preamble preamble = {line->secret, statement->flags, statement->bytes};
    enum round_state state = move(line->socket, true, &preamble, 0, sizeof preamble, &line->sent);

    return state != ROUND_OVER ? state
                               : move(line->socket, true, statement->text, sizeof preamble,
                                      sizeof preamble + statement->bytes, &line->sent);
}

static enum round_state hear(struct line *line)
{
    const size_t start = sizeof line->preamble;
    enum round_state state = move(line->socket, false, &line->preamble, 0, start, &line->received);

    if (state != ROUND_OVER)
        return state;
    if (line->preamble.secret != line->secret) {
        errno = EPROTO;
        return ROUND_BROKEN;
    }
    if (!line->text && line->preamble.bytes)
        line->text = allocate(line->preamble.bytes);
    return move(line->socket, false, line->text, start, start + line->preamble.bytes,
                &line->received);
}

static enum round_state hear_child(struct assembly *assembly, struct line *line)
{
    if (line->socket < 0)
        *line = (struct line){
            .socket = accept4(assembly->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC),
            .secret = assembly->secret};
    if (line->socket < 0)
        return ROUND_GOES_ON;

    enum round_state state = hear(line);

    /* Whoever connects without the secret is no child. */
    if (state != ROUND_BROKEN || line->preamble.secret == line->secret || assembly->listener < 0)
        return state;
    close_line(line);
    return ROUND_GOES_ON;
}

static enum round_state tell_child(struct assembly *assembly, struct line *line)
{
    return tell(line, &assembly->sum);
}

static enum round_state with_all_children(struct assembly *assembly,
                                          enum round_state (*act)(struct assembly *, struct line *))
{
    enum round_state all = ROUND_OVER;

    for (int i = 0; all != ROUND_BROKEN && i < assembly_child_count(); i++) {
        enum round_state one = act(assembly, &assembly->children[i]);

        all = one == ROUND_OVER ? all : one;
    }
    return all;
}

enum round_state assembly_advance(struct assembly *assembly, struct statement *outcome)
{
    struct statement *sum = &assembly->sum;
    enum round_state state;

    if (assembly->step == HEARING_CHILDREN) {
        if ((state = with_all_children(assembly, hear_child)) != ROUND_OVER)
            return state;
        close_descriptor(&assembly->listener);
        for (int i = 0; i < assembly_child_count(); i++)
            take_statement(sum, &assembly->children[i]);
        assembly->step = job.rank ? ASKING_PARENT : TELLING_CHILDREN;
    }
    if (assembly->step == ASKING_PARENT) {
        if ((state = tell(&assembly->parent, sum)) != ROUND_OVER ||
            (state = hear(&assembly->parent)) != ROUND_OVER)
            return state;
        sum->bytes = 0;
        take_statement(sum, &assembly->parent);
        assembly->step = TELLING_CHILDREN;
    }
    if ((state = with_all_children(assembly, tell_child)) == ROUND_OVER) {
        *outcome = *sum;
        *sum = (struct statement){0};
    }
    return state;
}
