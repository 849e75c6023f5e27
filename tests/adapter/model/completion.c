/* Completion queues and their channels. */
#include "tests/adapter/model/objects.h"

#include <stdio.h>
#include <unistd.h>

enum {
    ENTRY_BYTES = 64 /* that an adapter locks for each */
};

struct channel {
    struct ibv_comp_channel verbs;
    unsigned name;
};

EXPORTED struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
    struct channel model = {.verbs.context = context};
    LOCKED;

    if ((model.verbs.fd = mailbox_open(&model.name)) < 0)
        return NULL;
    return memcpy(malloc(sizeof model), &model, sizeof model);
}

EXPORTED int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
    if (channel->refcnt)
        return EBUSY;
    mailbox_close(((struct channel *)channel)->name, channel->fd);
    free(channel);
    return 0;
}

/* Drivers round the size up. The model does not, since a program may not count on it. */
EXPORTED struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
                                      struct ibv_comp_channel *channel, int comp_vector)
{
    LOCKED;

    if (cqe < 1 || cqe > profile()->completions || comp_vector)
        return refuse(EINVAL);
    if (!memory_lock((ssize_t)cqe * ENTRY_BYTES))
        return refuse(ENOMEM);

    struct completions *queue = calloc(1, sizeof *queue);

    queue->verbs = (struct ibv_cq){
        .context = context, .channel = channel, .cq_context = cq_context, .cqe = cqe};
    queue->shared = block_new(sizeof *queue->shared);
    queue->shared->user = place_of(context_of(context)->user);
    queue->shared->handle = &queue->verbs;
    ring_create(&queue->shared->ring, (uint32_t)cqe, sizeof(struct completion));
    if (channel) {
        queue->shared->channel = ((struct channel *)channel)->name;
        channel->refcnt++;
    }
    return &queue->verbs;
}

EXPORTED int ibv_destroy_cq(struct ibv_cq *cq)
{
    struct completions *queue = (struct completions *)cq;
    LOCKED;

    if (queue->users)
        return EBUSY;
    if (queue->events_got != cq->comp_events_completed) {
        fputs("ibv_destroy_cq would wait for ever for events to be acknowledged\n", stderr);
        abort();
    }
    if (cq->channel)
        cq->channel->refcnt--;
    memory_lock(-(ssize_t)cq->cqe * ENTRY_BYTES);
    ring_destroy(&queue->shared->ring);
    block_free(queue->shared, sizeof *queue->shared);
    free(queue);
    return 0;
}

void completion_add(struct shared_completions *queue, struct completion completion, bool solicited)
{
    struct ring *ring = &queue->ring;

    if (queue->overrun)
        return;
    if (ring->added - ring->taken == ring->capacity) {
        queue->overrun = true;
        raise_event(at(queue->user), (struct ibv_async_event){.element.cq = queue->handle,
                                                              .event_type = IBV_EVENT_CQ_ERR});
        return;
    }
    *(struct completion *)ring_item(ring, ring->added) = completion;
    ring->added++;
    fabric->counters.completions++;
    if (queue->armed && (!queue->solicited_only || solicited || completion.entry.status)) {
        queue->armed = false;
        mailbox_post(queue->channel, &queue->handle, sizeof(struct ibv_cq *));
    }
}

/* Destroying a queue pair takes its completions with it. */
static bool reap(const struct completion *completion)
{
    const struct shared_queue_pair *pair = queue_pair_find(completion->entry.qp_num);

    if (!pair)
        return false;
    if (completion->receives)
        ((struct shared_receives *)at(completion->receives))->reaped++;
    else
        pair->handle->reaped = completion->sends_end;
    return true;
}

int completions_poll(struct ibv_cq *queue, int most, struct ibv_wc *entries)
{
    struct ring *ring = &((struct completions *)queue)->shared->ring;
    int count = 0;

    if (ring->added == ring->taken || !context_is_heard(context_of(queue->context)))
        return 0;
    LOCKED;

    for (; count < most && ring->taken < ring->added; ring->taken++) {
        const struct completion *completion = ring_item(ring, ring->taken);

        if (reap(completion))
            entries[count++] = completion->entry;
    }
    return count;
}

int completions_arm(struct ibv_cq *queue, int solicited_only)
{
    struct shared_completions *shared = ((struct completions *)queue)->shared;
    LOCKED;

    shared->solicited_only = solicited_only && (!shared->armed || shared->solicited_only);
    shared->armed = queue->channel != NULL;
    return 0;
}

EXPORTED int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq,
                              void **cq_context)
{
    if (read(channel->fd, cq, sizeof(struct ibv_cq *)) != sizeof(struct ibv_cq *))
        return -1;
    ((struct completions *)*cq)->events_got++;
    *cq_context = (*cq)->cq_context;
    return 0;
}

EXPORTED void ibv_ack_cq_events(struct ibv_cq *cq, unsigned nevents)
{
    cq->comp_events_completed += nevents;
}

EXPORTED const char *ibv_wc_status_str(enum ibv_wc_status status)
{
    switch (status) {
    case IBV_WC_SUCCESS:
        return "success";
    case IBV_WC_LOC_LEN_ERR:
        return "local length error";
    case IBV_WC_LOC_QP_OP_ERR:
        return "local QP operation error";
    case IBV_WC_LOC_PROT_ERR:
        return "local protection error";
    case IBV_WC_WR_FLUSH_ERR:
        return "Work Request Flushed Error";
    case IBV_WC_REM_INV_REQ_ERR:
        return "remote invalid request error";
    case IBV_WC_REM_ACCESS_ERR:
        return "remote access error";
    case IBV_WC_REM_OP_ERR:
        return "remote operation error";
    case IBV_WC_RETRY_EXC_ERR:
        return "transport retry counter exceeded";
    case IBV_WC_RNR_RETRY_EXC_ERR:
        return "RNR retry counter exceeded";
    default:
        return "unknown";
    }
}
