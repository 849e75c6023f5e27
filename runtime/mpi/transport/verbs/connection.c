#include "runtime/mpi/transport/verbs/connection.h"

#include "runtime/mpi/core/secret.h"
#include "runtime/mpi/transport/statistics.h"
#include "runtime/mpi/transport/verbs/queues.h"

enum {
    /* 4.096 µs << 18 is a second, so seven tries take 8 s, or twice that on some adapters. */
    ACK_TIMEOUT = 18,
    SEQUENCE_NUMBERS = 1 << 24,
};

void connection_fail(struct connection *connection, const char *reason)
{
    bool first = connection->depth;

    connection->depth = 0;
    if (first)
        connection->pool->events->failed(connection->link, reason);
}

static bool make_queues(struct connection *connection)
{
    struct connections *pool = connection->pool;
    struct device *device = pool->device;

    if (!(connection->pair = reliable_create(&device->site, pool->completions)) ||
        !(connection->ring = device_new_buffers(device, pool->ring_bytes,
                                                IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)))
        return false;
    if (device->site.extended)
        connection->extended = device->verbs->qp_to_qp_ex(connection->pair);
    connection->taken.ring_bytes = (uint32_t)pool->ring_bytes - LINE_BYTES;
    connection->freed = connection->announced = connection->taken;
    return connection_post_all_receives(connection) == 0;
}

struct connection *connection_create(struct connections *pool, void *link)
{
    struct connection *connection = pool->slots;

    if (pool->count >= pool->most)
        return NULL;
    while (connection->link)
        connection++;

    uint32_t identity = connection->identity | (uint32_t)(connection - pool->slots);

    *connection = (struct connection){.pool = pool,
                                      .link = link,
                                      .identity = identity,
                                      .first_sequence = random_secret() % SEQUENCE_NUMBERS,
                                      .depth = SEND_QUEUE_DEPTH};
    pool->count++;
    if (make_queues(connection)) {
        statistics.queue_pairs = larger(statistics.queue_pairs, pool->count + 1);
        return connection;
    }
    /* The adapter has shown its real limit. */
    connection_destroy(connection);
    pool->most = pool->count;
    return NULL;
}

struct connection_end connection_end(const struct connection *connection)
{
    return (struct connection_end){(uintptr_t)connection->ring->addr, connection->taken.ring_bytes,
                                   connection->ring->rkey, connection->pair->qp_num,
                                   connection->first_sequence};
}

int connection_join(struct connection *connection, const struct verbs_address *address,
                    const struct connection_end *other, bool recoverable)
{
    const struct device *device = connection->pool->device;
    struct far_end end = {
        .path = device_path_to(device, address),
        .queue_pair = other->queue_pair,
        .first_sent = connection->first_sequence,
        .first_received = other->first_sequence,
        .mtu = device_mtu_to(device, address),
        .reads_served = device->address.reads_served,
        .reads_asked =
            (uint8_t)smaller(address->reads_served, (size_t)device->attributes.max_qp_init_rd_atom),
        .ack_timeout = ACK_TIMEOUT,
    };

    connection->other = *other;
    connection->sent.ring_bytes = other->ring_bytes;
    if (recoverable)
        connection->copies = allocate(sizeof *connection->copies + other->ring_bytes);
    return reliable_join(&device->site, connection->pair, &end);
}

uint32_t connection_halt(struct connection *connection)
{
    if (connection->pair)
        connection->pool->device->verbs->destroy_qp(TAKE(connection->pair));
    connection->depth = 0;
    connection->identity += slot_mask + 1;
    connection->unsignalled_buffers = 0;
    while (connection->retired != connection->posted)
        retire_entry(connection);
    connection->waiting = NULL;
    for (struct stripe *stripe = TAKE(connection->stripes), *next; stripe; stripe = next) {
        next = stripe->next;
        connection->pool->events->moved(stripe, false);
    }
    return connection->taken.packets;
}

void connection_recover(const struct connection *connection, uint32_t taken,
                        void (*resend)(void *link, const void *packet, size_t bytes))
{
    const struct copies *copies = connection->copies;

    /* Until it has started, the count may be of an earlier connection. */
    while (connection->started && taken != connection->sent.packets) {
        uint32_t place = ++taken % RECEIVE_QUEUE_DEPTH;

        resend(connection->link, copies->ring + copies->places[place].offset,
               copies->places[place].bytes);
    }
}

void connection_destroy(struct connection *connection)
{
    connection_halt(connection);
    if (connection->ring)
        device_free_buffers(connection->pool->device, connection->ring);
    free(connection->copies);
    connection->link = NULL;
    connection->pool->count--;
}

struct connections *connections_open(struct device *device, const struct budget *budget,
                                     const struct connection_events *events, void *owner)
{
    struct connections *pool = allocate(sizeof *pool);
    /* One more, for what a destroyed connection leaves behind. */
    size_t entries = (budget->connections + 1) * (SEND_QUEUE_DEPTH + RECEIVE_QUEUE_DEPTH);
    struct ibv_cq_ex *extended = device_new_extended_completions(device, entries);

    *pool = (struct connections){
        .device = device,
        .events = events,
        .owner = owner,
        .completions =
            extended ? ibv_cq_ex_to_cq(extended) : device_new_completions(device, entries),
        .extended = extended,
        .slots = xcalloc(budget->connections + 1, sizeof *pool->slots),
        .most = budget->connections,
        .ring_bytes = budget->ring_bytes,
        .region =
            device_new_buffers(device, budget->send_buffers * PACKET_ROOM, IBV_ACCESS_LOCAL_WRITE),
        .buffer_count = budget->send_buffers,
    };
    if (!pool->region)
        device_fail(device, "registering memory");
    for (; pool->free_count < pool->buffer_count; pool->free_count++)
        pool->free_buffers[pool->free_count] =
            (char *)pool->region->addr + pool->free_count * PACKET_ROOM;
    return pool;
}

void connections_close(struct connections *pool)
{
    device_free_completions(pool->device, pool->completions);
    device_free_buffers(pool->device, pool->region);
    free(pool->slots);
    free(pool);
}
