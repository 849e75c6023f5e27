/* Windows that are served from packets. The origin flattens the target's datatype, so that each
 * packet is complete in itself and the target keeps no state but its lock. Packets stay in order,
 * so an answer confirms all that went before it. */
#include "runtime/mpi/core/report.h"
#include "runtime/mpi/message/deputy.h"
#include "runtime/mpi/window/window.h"

#include <limits.h>

/* A packet's header holds the target's window as its token, the origin's rank as its source, the
 * request to answer as its context, and one of these or an enum control as its tag. */
enum {
    ORDER_ACCESS = CONTROL_COUNT, /* a struct order, its runs, and the origin's data */
    ORDER_TRANSFER                /* a struct order with one run; the data is a message */
};

enum {
    RUN_LIMIT = 48,
    DATA_LIMIT = 6144,
    TRANSFER_BYTES = 32 << 10,
    /* An origin waits while more than this is queued, here or at the target. */
    BACKLOG_BYTES = 4 << 20,
    PENDING_LIMIT = 1024
};

struct wire_run {
    ptrdiff_t offset, stride;
    size_t bytes, count;
};

struct order {
    enum operation op;
    enum predefined_type element; /* TYPE_NONE where types do not matter */
    uint32_t run_count;
    int tag;          /* of a transfer's message */
    size_t bytes;     /* in all runs */
    size_t answer_at; /* where the result belongs in the origin's buffer */
    struct wire_run runs[];
};

_Static_assert(sizeof(struct order) + RUN_LIMIT * sizeof(struct wire_run) + DATA_LIMIT <=
                   PAYLOAD_LEAST,
               "an order fits in a packet");

struct lock_waiter {
    struct lock_waiter *next;
    struct peer *peer;
    int token;
    bool exclusive;
};

static void conclude_operation(struct request *request)
{
    ((struct target *)request->detail)->pending--;
}

struct request *window_begin_operation(struct window *window, int rank)
{
    static const struct request_methods methods = {.resume = conclude_operation};
    struct request *request = request_new(ROLE_OTHER);

    request->methods = &methods;
    request->detail = &window->targets[rank];
    request->combiner.kernel = NULL;
    request->remaining = 0;
    request->holds++;
    window->targets[rank].pending++;
    window_touch(window, rank);
    return request;
}

static void send_order(struct window *window, int rank, int kind, const struct request *answered,
                       const void *payload, size_t bytes)
{
    struct header header = {answered ? (uint32_t)answered->id : 0, window->comm->local->rank, kind,
                            window->targets[rank].id, PACKET_WINDOW};

    packet_send(window_peer(window, rank), header, payload, bytes, NULL);
    window->targets[rank].unconfirmed = !answered;
    window_touch(window, rank);
}

void window_ask_for(struct window *window, int rank, enum control control, void *answer,
                    size_t bytes)
{
    struct request *request = window_begin_operation(window, rank);

    request->span = span_of_bytes(answer, bytes);
    request->remaining = bytes;
    send_order(window, rank, (int)control, request, NULL, 0);
    request_release(request);
    request_abandon(request);
}

struct request *window_transfer(struct window *window, const struct access *access,
                                ptrdiff_t offset)
{
    union {
        struct order order;
        char room[sizeof(struct order) + sizeof(struct wire_run)];
    } packet;
    struct request *request = window_begin_operation(window, access->rank);
    int tag = TAG_FIRST_TRANSFER + (int)(window->transfer_count++ & INT_MAX / 2);
    struct comm *comm = window->comm;

    packet.order =
        (struct order){.op = access->op, .run_count = 1, .tag = tag, .bytes = access->bytes};
    packet.order.runs[0] = (struct wire_run){offset, 0, access->bytes, 1};
    send_order(window, access->rank, ORDER_TRANSFER, request, &packet, sizeof packet);
    /* The two directions have different contexts, so that a rank's tags never meet another's. */
    if (access->op == OP_REPLACE)
        request_adopt(request,
                      message_send(comm->local->members[access->rank], &access->origin,
                                   (struct envelope){comm->context, comm->local->rank, tag}, 0));
    else
        request_adopt(request, message_receive(&access->result,
                                               (struct envelope){comm->context + CONTEXT_BRIDGE,
                                                                 access->rank, tag}));
    deputy_expect(access->bytes);
    request_release(request);
    return request;
}

static void add_run(void *context, const struct run *run)
{
    struct order *order = context;

    if (order->run_count < RUN_LIMIT) {
        order->runs[order->run_count++] =
            (struct wire_run){run->offset, run->stride, run->bytes, run->count};
        order->bytes += run->bytes * run->count;
    }
}

/* Sends as much of the access as one packet holds, and returns how much that was. */
static size_t send_part(struct window *window, const struct access *access, size_t done,
                        const struct request *answered)
{
    union {
        struct order order;
        char room[PAYLOAD_LEAST];
    } packet;
    struct order *order = &packet.order;
    size_t unit = access->atomic ? access->type->element->size : 1;

    *order = (struct order){.op = access->op,
                            .element =
                                access->atomic ? datatype_which(access->type->element) : TYPE_NONE,
                            .answer_at = done};
    datatype_walk(access->type, done, smaller(access->bytes - done, DATA_LIMIT / unit * unit),
                  access->atomic ? WALK_ELEMENTS : WALK_BYTES, add_run, order);
    for (size_t i = 0; i < order->run_count; i++)
        order->runs[i].offset += access->offset;

    char *data = (char *)&order->runs[order->run_count];
    size_t bytes = access->op == OP_NO_OP              ? 0
                   : access->op == OP_COMPARE_AND_SWAP ? 2 * order->bytes
                                                       : order->bytes;

    span_read(&access->origin, done, data, bytes);
    send_order(window, access->rank, ORDER_ACCESS, answered, &packet,
               (size_t)(data - packet.room) + bytes);
    return order->bytes;
}

struct request *window_access_remotely(struct window *window, const struct access *access)
{
    struct target *target = &window->targets[access->rank];
    struct span place = span_of(displace(NULL, access->offset), access->count, access->type);
    const struct peer *peer = window_peer(window, access->rank);
    struct request *request = NULL;

    if (target->lock == LOCK_DEFERRED || target->lock == LOCK_ASKED)
        window_lock(window, access->rank);
    WAIT_UNTIL(target->pending < PENDING_LIMIT);
    if (!access->atomic && !place.type) {
        if ((request = window_access_by_adapter(window, access, (ptrdiff_t)place.base))) {
            window_profile(window, access);
            return request;
        }
        if (access->bytes >= TRANSFER_BYTES)
            return window_transfer(window, access, (ptrdiff_t)place.base);
    }
    window_profile(window, access);
    if (access->result.bytes) {
        request = window_begin_operation(window, access->rank);
        request->span = access->result;
        request->remaining = access->bytes;
        span_keep(&request->span);
    }
    for (size_t done = 0; done < access->bytes; done += send_part(window, access, done, request))
        WAIT_UNTIL(peer->backlog_bytes < BACKLOG_BYTES &&
                   (!request || done + request->remaining < access->bytes + BACKLOG_BYTES));
    if (request)
        request_release(request);
    return request;
}

static void answer(struct peer *peer, int token)
{
    packet_send(peer, (struct header){.kind = PACKET_SETTLED, .token = token}, NULL, 0, NULL);
}

static void grant_locks(struct window *window)
{
    while (window->waiters &&
           (window->waiters->exclusive ? window->holders == 0 : window->holders >= 0)) {
        AUTO_FREE struct lock_waiter *first = window->waiters;

        window->waiters = first->next;
        window->holders += first->exclusive ? -1 : 1;
        answer(first->peer, first->token);
    }
}

static void queue_for_lock(struct window *window, struct lock_waiter waiter)
{
    struct lock_waiter *added = memcpy(allocate(sizeof waiter), &waiter, sizeof waiter);

    *(window->waiters ? &window->last_waiter->next : &window->waiters) = added;
    window->last_waiter = added;
}

static void move_to_front(struct window *window, const struct peer *peer)
{
    for (struct lock_waiter *before = window->waiters; before && before->next;
         before = before->next) {
        struct lock_waiter *waiter = before->next;

        if (waiter->peer != peer)
            continue;
        if (!(before->next = waiter->next))
            window->last_waiter = before;
        waiter->next = window->waiters;
        window->waiters = waiter;
        return;
    }
}

static void check_attached(const struct window *window, const struct peer *origin,
                           ptrdiff_t address)
{
    if (window_is_attached(window, (uintptr_t)address))
        return;
    report_fatal(
        FINDING_MPI_ERROR, NULL,
        "rank %d accessed %#lx in a dynamic window of rank %d, where no memory is attached",
        origin->route.process, address, job.rank);
}

static void serve_access(struct window *window, struct peer *peer, int token,
                         const struct order *order)
{
    const char *in = (const char *)&order->runs[order->run_count];
    char result[DATA_LIMIT], *out = token ? result : NULL;
    struct datatype *element = order->element ? &predefined_types[order->element] : NULL;

    for (const struct wire_run *run = order->runs; run < order->runs + order->run_count; run++)
        window_apply(window->base,
                     &(struct run){run->offset, run->stride, run->bytes, run->count, element},
                     order->op, &in, &out);
    if (token)
        packet_send(
            peer, (struct header){.kind = PACKET_DATA, .token = token, .context = order->answer_at},
            result, order->bytes, NULL);
}

static void answer_transfer(struct request *request)
{
    answer(request->peer, request->token);
}

static void serve_transfer(struct window *window, struct peer *peer, const struct header *header,
                           const struct order *order)
{
    static const struct request_methods methods = {.resume = answer_transfer};
    struct span span = span_of_bytes(displace(window->base, order->runs[0].offset), order->bytes);
    struct request *request = request_new(ROLE_OTHER);
    struct comm *comm = window->comm;

    request->methods = &methods;
    request->peer = peer;
    request->token = (int)header->context;
    request->abandoned = true;
    if (order->op == OP_REPLACE)
        request_adopt(
            request,
            message_receive(&span, (struct envelope){comm->context, header->source, order->tag}));
    else
        request_adopt(request, message_send(peer->route.process, &span,
                                            (struct envelope){comm->context + CONTEXT_BRIDGE,
                                                              comm->local->rank, order->tag},
                                            0));
    request_release(request);
}

static void serve(struct window *window, struct peer *peer, const struct header *header,
                  const struct order *order)
{
    for (size_t i = 0; window->flavor == WINDOW_DYNAMIC && i < order->run_count; i++) {
        const struct wire_run *run = &order->runs[i];

        check_attached(window, peer, run->offset);
        check_attached(window, peer,
                       run->offset + (ptrdiff_t)(run->count - 1) * run->stride +
                           (ptrdiff_t)run->bytes - 1);
    }
    if (header->tag == ORDER_ACCESS)
        serve_access(window, peer, (int)header->context, order);
    else
        serve_transfer(window, peer, header, order);
}

void window_arrive(struct peer *peer, const struct header *header, const void *payload,
                   size_t bytes UNUSED)
{
    struct window *window = registry_find(KIND_WINDOW, header->token);
    int token = (int)header->context;

    if (!window)
        report_fatal(FINDING_MPI_ERROR, NULL, "rank %d accessed a window that rank %d has freed",
                     peer->route.process, job.rank);
    switch (header->tag) {
    case CONTROL_LOCK_SHARED:
    case CONTROL_LOCK_EXCLUSIVE:
        queue_for_lock(
            window, (struct lock_waiter){NULL, peer, token, header->tag == CONTROL_LOCK_EXCLUSIVE});
        grant_locks(window);
        break;
    case CONTROL_INSIST:
        move_to_front(window, peer);
        answer(peer, token);
        grant_locks(window);
        break;
    case CONTROL_UNLOCK:
        window->holders += window->holders < 0 ? 1 : -1;
        answer(peer, token);
        grant_locks(window);
        break;
    case CONTROL_CONFIRM:
        answer(peer, token);
        break;
    case CONTROL_KEY:
        window_give_key(window, peer, token);
        break;
    default:
        serve(window, peer, header, payload);
    }
}
