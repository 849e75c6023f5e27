/* Packets, notices and stripes on their way into a connection's send queue. */
#include "runtime/mpi/transport/statistics.h"
#include "runtime/mpi/transport/verbs/queues.h"

#include <arpa/inet.h>

enum {
    /* In a stream, a completion must be back before the send queue is full. In a dialogue, where
     * few packets are ever on their way, it can wait until the queue nearly is. */
    SIGNAL_INTERVAL = 32,
    DIALOGUE_SIGNAL_INTERVAL = SEND_QUEUE_DEPTH - 1,
    DIALOGUE_PACKETS = 4,
    NOTICE_BYTES = 8,
    MOVE_BYTES = 1 << 30, /* in one read or write */
    MOVES_MOST = SEND_QUEUE_DEPTH / 2,
    EMULATED_MOVE_BYTES = 64 << 10,
    EMULATED_MOVES = 2
};

INLINE bool can_post(const struct connection *connection)
{
    return connection->posted - connection->retired < connection->depth;
}

INLINE bool is_dialogue(const struct connection *connection)
{
    return connection->sent.packets - connection->credited <= DIALOGUE_PACKETS;
}

/* Takes the next entry of the send queue, and returns the request's flags. */
INLINE unsigned add_entry(struct connection *connection, struct entry entry, bool urgent)
{
    connection->entries[connection->posted++ % SEND_QUEUE_DEPTH] = entry;
    statistics.work_requests++;

    uint32_t unsignalled = connection->posted - connection->signalled;

    if (!urgent && (unsignalled < SIGNAL_INTERVAL ||
                    (unsignalled < DIALOGUE_SIGNAL_INTERVAL && is_dialogue(connection))))
        return 0;
    connection->signalled = connection->posted;
    connection->unsignalled_buffers = 0;
    return IBV_SEND_SIGNALED;
}

static void post_plainly(struct connection *connection, struct ibv_send_wr *request)
{
    struct ibv_send_wr *refused;

    request->wr_id = request_id(connection, connection->posted & ~receive_bit);
    request->num_sge = 1;

    int error = ibv_post_send(connection->pair, request, &refused);

    if (UNLIKELY(error))
        connection_fail(connection, strerror(error));
}

INLINE void post_write(struct connection *connection, char *data, size_t bytes, uint32_t offset,
                       uint32_t word, unsigned flags)
{
    struct ibv_qp_ex *pair = connection->extended;
    uint32_t immediate = htonl(connection->freed.packets << 16 | word);
    uint64_t address = connection->other.ring + offset;
    uint32_t key = connection->pool->region->lkey;

    connection->announced = connection->freed;
    if (!pair) {
        post_plainly(connection,
                     &(struct ibv_send_wr){
                         .sg_list = &(struct ibv_sge){(uintptr_t)data, (uint32_t)bytes, key},
                         .opcode = IBV_WR_RDMA_WRITE_WITH_IMM,
                         .send_flags = flags,
                         .imm_data = immediate,
                         .wr.rdma = {address, connection->other.ring_key}});
        return;
    }
    ibv_wr_start(pair);
    pair->wr_id = request_id(connection, connection->posted & ~receive_bit);
    pair->wr_flags = flags;
    ibv_wr_rdma_write_imm(pair, connection->other.ring_key, address, immediate);
    if (flags & IBV_SEND_INLINE)
        ibv_wr_set_inline_data(pair, data, bytes);
    else
        ibv_wr_set_sge(pair, key, (uintptr_t)data, (uint32_t)bytes);

    int error = ibv_wr_complete(pair);

    if (UNLIKELY(error))
        connection_fail(connection, strerror(error));
}

/* It writes a few bytes that nobody reads, since empty writes are a corner of every driver. */
static void post_notice(struct connection *connection, uint32_t notice, bool urgent)
{
    post_write(connection, connection->pool->region->addr, NOTICE_BYTES,
               connection->other.ring_bytes, notice,
               add_entry(connection, (struct entry){0}, urgent));
}

INLINE bool goes_inline(const struct connections *pool, size_t bytes)
{
    return sizeof(struct header) + bytes <= pool->device->site.inline_bytes;
}

/* A peer that does not receive must not tie up the buffers that others need. */
static size_t buffer_share(const struct connections *pool)
{
    return larger(2, pool->buffer_count / 4);
}

INLINE bool buffers_are_scarce(const struct connections *pool)
{
    return pool->free_count <= pool->buffer_count / 2;
}

INLINE bool has_buffer(const struct connection *connection)
{
    const struct connections *pool = connection->pool;

    return !buffers_are_scarce(pool) ||
           (pool->free_count && connection->buffers < buffer_share(pool));
}

struct header *connection_reserve(struct connection *connection, size_t bytes)
{
    struct connections *pool = connection->pool;
    struct cursor after = connection->sent;

    advance(&after, sizeof(struct header) + bytes);
    if (!can_post(connection) || after.packets - connection->credited > WINDOW ||
        after.travelled - connection->credited_bytes > after.ring_bytes)
        return NULL;
    if (goes_inline(pool, bytes))
        return (struct header *)pool->inline_packet;
    if (!has_buffer(connection))
        return NULL;
    return (struct header *)pool->free_buffers[pool->free_count - 1];
}

static void recall_hoard(struct connections *pool, const struct connection *asker)
{
    struct connection *hoarder = TAKE(pool->hoarder);

    if (hoarder && hoarder != asker && hoarder->unsignalled_buffers && !hoarder->finished &&
        can_post(hoarder))
        post_notice(hoarder, NOTICE_CREDIT, true);
}

/* A buffer comes back only with a later completion, which an idle connection never gets. So the
 * second half of the buffers, and of a connection's share, asks for one. One dialogue at a time may
 * go beyond its share, until buffers are scarce. */
static unsigned add_buffer(struct connection *connection, char *buffer)
{
    struct connections *pool = connection->pool;
    bool urgent = ++connection->unsignalled_buffers >= buffer_share(pool) / 2;

    if (buffers_are_scarce(pool)) {
        recall_hoard(pool, connection);
        urgent = true;
    } else if (urgent && is_dialogue(connection) &&
               (!pool->hoarder || pool->hoarder == connection ||
                !pool->hoarder->unsignalled_buffers)) {
        pool->hoarder = connection;
        urgent = false;
    }
    connection->buffers++;
    return add_entry(connection, (struct entry){.buffer = buffer}, urgent);
}

static __attribute__((noinline)) void keep_copy(const struct connection *connection,
                                                uint32_t offset, const char *packet, size_t bytes)
{
    struct copies *copies = connection->copies;
    uint32_t place = connection->sent.packets % RECEIVE_QUEUE_DEPTH;

    copies->places[place].offset = offset;
    copies->places[place].bytes = (uint32_t)bytes;
    memcpy(copies->ring + offset, packet, bytes);
}

void connection_commit(struct connection *connection, const struct header *header, size_t bytes)
{
    struct connections *pool = connection->pool;
    bool inlined = goes_inline(pool, bytes);
    char *packet = inlined ? pool->inline_packet : pool->free_buffers[--pool->free_count];
    size_t packet_bytes = sizeof *header + bytes;
    uint32_t offset = advance(&connection->sent, packet_bytes);

    *(struct header *)packet = *header;
    connection->travelled_after[connection->sent.packets % RECEIVE_QUEUE_DEPTH] =
        connection->sent.travelled;
    post_write(connection, packet, packet_bytes, offset, (uint32_t)packet_bytes,
               inlined ? IBV_SEND_INLINE | add_entry(connection, (struct entry){0}, false)
                       : add_buffer(connection, packet));
    if (UNLIKELY(connection->copies))
        keep_copy(connection, offset, packet, packet_bytes);
}

/* Posts the next bytes of the first waiting stripe, from or to `data`. */
static void post_move(struct connection *connection, struct ibv_sge data, char *buffer,
                      unsigned flags)
{
    struct stripe *stripe = connection->waiting;
    struct ibv_send_wr request = {
        .sg_list = &data,
        .opcode = stripe->writes ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ,
        .send_flags = flags | add_entry(connection, (struct entry){buffer, data.length}, true),
        .wr.rdma = {stripe->remote + stripe->posted, stripe->key},
    };

    if ((stripe->posted += data.length) == stripe->bytes)
        connection->waiting = stripe->next;
    connection->moves++;
    post_plainly(connection, &request);
}

static bool stages_inline(const struct connection *connection, size_t bytes, bool writes)
{
    return writes && bytes <= connection->pool->device->site.inline_bytes;
}

bool connection_can_stage(const struct connection *connection, size_t bytes, bool writes)
{
    return !connection->waiting && connection->moves < MOVES_MOST && can_post(connection) &&
           (stages_inline(connection, bytes, writes) || has_buffer(connection));
}

static void post_staged(struct connection *connection, const struct stripe *stripe)
{
    struct connections *pool = connection->pool;
    struct ibv_sge data = {(uintptr_t)stripe->local, (uint32_t)stripe->bytes, pool->region->lkey};

    if (stages_inline(connection, stripe->bytes, stripe->writes)) {
        post_move(connection, data, NULL, IBV_SEND_INLINE);
        return;
    }

    char *buffer = pool->free_buffers[--pool->free_count];

    connection->buffers++;
    if (stripe->writes)
        memcpy(buffer, stripe->local, stripe->bytes);
    data.addr = (uintptr_t)buffer;
    post_move(connection, data, buffer, 0);
}

/* Soft-RoCE answers a read as fast as it can, and a lost packet costs a timeout. Small reads keep
 * its bursts within what the queues on the way can hold. */
static void post_stripes(struct connection *connection)
{
    const struct device *device = connection->pool->device;
    size_t limit =
        device->emulated ? EMULATED_MOVE_BYTES : smaller(MOVE_BYTES, device->port.max_msg_sz);
    unsigned most = device->emulated ? EMULATED_MOVES : MOVES_MOST;

    while (connection->waiting && connection->moves < most && can_post(connection)) {
        const struct stripe *stripe = connection->waiting;

        post_move(connection,
                  (struct ibv_sge){(uintptr_t)stripe->local + stripe->posted,
                                   (uint32_t)smaller(stripe->bytes - stripe->posted, limit),
                                   registration_region(stripe->registration)->lkey},
                  NULL, 0);
    }
}

void connection_catch_up(struct connection *connection)
{
    if (!connection->started || connection->finished)
        return;
    if (is_worth_telling(&connection->freed, &connection->announced) && can_post(connection))
        post_notice(connection, NOTICE_CREDIT, false);
    if (connection->waiting)
        post_stripes(connection);
    if (connection->finishing && !connection->stripes && can_post(connection)) {
        connection->finished = true;
        post_notice(connection, NOTICE_END, false);
    }
}

void connection_start(struct connection *connection)
{
    connection->started = true;
    connection_catch_up(connection);
}

void connection_finish(struct connection *connection)
{
    connection->finishing = true;
    connection_catch_up(connection);
}

void connection_move(struct connection *connection, struct stripe *stripe)
{
    stripe->next = NULL;
    stripe->posted = stripe->finished = 0;
    *(connection->stripes ? &connection->last_stripe->next : &connection->stripes) = stripe;
    connection->last_stripe = stripe;
    connection->waiting = connection->waiting ? connection->waiting : stripe;
    if (stripe->registration)
        connection_catch_up(connection);
    else
        post_staged(connection, stripe);
}
