/* What completions mean: packets and credit that have come, and requests that are done. */
#include "runtime/mpi/transport/statistics.h"
#include "runtime/mpi/transport/verbs/queues.h"

#include <arpa/inet.h>

enum {
    REPOST_BATCH = 16,
    POLL_BATCH = 16
};

static void finish_move(struct connection *connection, struct entry entry)
{
    struct stripe *stripe = connection->stripes;

    connection->moves--;
    if (entry.buffer && !stripe->writes)
        memcpy(stripe->local, entry.buffer, entry.bytes);
    if ((stripe->finished += entry.bytes) < stripe->bytes)
        return;
    connection->stripes = stripe->next;
    connection->pool->events->moved(stripe, true);
}

static void retire_up_to(struct connection *connection, uint32_t count)
{
    while ((connection->retired ^ count) & ~receive_bit) {
        struct entry entry = retire_entry(connection);

        if (entry.bytes)
            finish_move(connection, entry);
    }
    connection_catch_up(connection);
}

static int post_receives(struct connection *connection)
{
    struct ibv_recv_wr requests[REPOST_BATCH], *refused;

    for (unsigned i = 0; i < REPOST_BATCH; i++)
        requests[i] = (struct ibv_recv_wr){.wr_id = request_id(connection, receive_bit),
                                           .next = i + 1 < REPOST_BATCH ? &requests[i + 1] : NULL};
    connection->unposted = 0;
    return ibv_post_recv(connection->pair, requests, &refused);
}

int connection_post_all_receives(struct connection *connection)
{
    int error = 0;

    for (int batch = 0; !error && batch < RECEIVE_QUEUE_DEPTH / REPOST_BATCH; batch++)
        error = post_receives(connection);
    return error;
}

INLINE void take_credit(struct connection *connection, uint16_t freed)
{
    uint16_t more = (uint16_t)(freed - connection->credited);

    connection->credited += more;
    if (more)
        connection->credited_bytes =
            connection->travelled_after[connection->credited % RECEIVE_QUEUE_DEPTH];
}

INLINE void receive(struct connection *connection, uint32_t immediate)
{
    const struct connection_events *events = connection->pool->events;
    uint32_t word = immediate & 0xffff;

    take_credit(connection, (uint16_t)(immediate >> 16));
    if (LIKELY(word >= sizeof(struct header))) {
        char *packet = (char *)connection->ring->addr + advance(&connection->taken, word);

        events->arrived(connection->link, (struct header *)packet, word - sizeof(struct header));
    }
    connection->freed = connection->taken;
    if (UNLIKELY(++connection->unposted == REPOST_BATCH)) {
        int error = post_receives(connection);

        if (error)
            connection_fail(connection, strerror(error));
    }
    if (UNLIKELY(is_worth_telling(&connection->freed, &connection->announced)))
        connection_catch_up(connection);
    if (UNLIKELY(word == NOTICE_END))
        events->ended(connection->link);
}

/* As ibv_poll_cq, but it reads only what is needed. Handling a completion may destroy a queue pair,
 * which must not happen in the middle of a poll. */
INLINE int poll_extended(struct ibv_cq_ex *queue, struct ibv_wc done[POLL_BATCH])
{
    int error = ibv_start_poll(queue, &(struct ibv_poll_cq_attr){0}), count = 0;

    if (error)
        return error == ENOENT ? 0 : -1;
    do {
        done[count].wr_id = queue->wr_id;
        done[count].status = queue->status;
        done[count].imm_data =
            !queue->status && queue->wr_id & receive_bit ? ibv_wc_read_imm_data(queue) : 0;
    } while (++count < POLL_BATCH && !(error = ibv_next_poll(queue)));
    ibv_end_poll(queue);
    return error && error != ENOENT ? -1 : count;
}

bool connections_poll(struct connections *pool)
{
    struct ibv_wc done[POLL_BATCH];
    int count = pool->extended ? poll_extended(pool->extended, done)
                               : ibv_poll_cq(pool->completions, POLL_BATCH, done);

    if (count == 0)
        return false;
    if (UNLIKELY(count < 0)) {
        device_abandon(pool->device, "polling for completions");
        return false;
    }
    statistics.completions += (size_t)count;
    pool->events->stirring(pool->owner);
    for (const struct ibv_wc *one = done; one < done + count; one++) {
        struct connection *connection = &pool->slots[one->wr_id >> 32 & slot_mask];

        if (UNLIKELY(connection->identity != one->wr_id >> 32))
            continue;
        if (UNLIKELY(one->status != IBV_WC_SUCCESS))
            connection_fail(connection, pool->device->verbs->wc_status_str(one->status));
        else if (one->wr_id & receive_bit)
            receive(connection, ntohl(one->imm_data));
        else
            retire_up_to(connection, (uint32_t)one->wr_id);
    }
    return true;
}

int connections_arm(struct connections *pool)
{
    if (!pool->armed)
        ibv_req_notify_cq(pool->completions, 0);
    pool->armed = true;
    return pool->completions->channel->fd;
}

void connections_take_event(struct connections *pool)
{
    if (device_take_event(pool->device, pool->completions))
        pool->armed = false;
}
