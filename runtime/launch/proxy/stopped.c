#include "runtime/launch/proxy/stopped.h"

#include "agent/shared/base/deadline.h"
#include "agent/shared/rdma/rails.h"
#include "runtime/launch/proxy/family.h"

#include <arpa/inet.h>

enum {
    /* Thousands of ranks may wait for one, so a node asks, and answers, at most this often. */
    REPEAT_SECONDS = 1,
    VALID_SECONDS = 8
};

struct stop_news {
    struct deadline next_question, next_answer, expiry;
};

static struct stop_news *news_of(struct proxy *proxy, unsigned rank)
{
    if (!proxy->stops)
        proxy->stops = xcalloc(proxy->size, sizeof *proxy->stops);
    return &proxy->stops[rank];
}

static bool is_due(struct deadline *next)
{
    if (!deadline_passed(*next))
        return false;
    *next = deadline_in(REPEAT_SECONDS);
    return true;
}

bool stopped_is_known(struct proxy *proxy, unsigned rank)
{
    if (rank >= proxy->size)
        return false;
    if (is_due(&news_of(proxy, rank)->next_question))
        channel_tell(&proxy->channel, FRAME_ASK_STOPPED, rank);
    return !deadline_passed(news_of(proxy, rank)->expiry);
}

static bool is_stopped(pid_t pid)
{
    char state = family_state_of(pid);

    return state == 'T' || state == 't';
}

/* A stopped rank cannot notice that its adapter is lost, so then it is not excused. */
static bool is_on_fabric(const struct proxy *proxy)
{
    AUTO_FREE char *stated = rdma_rails_stated();
    struct rdma_rail rails[RAILS_MOST];
    int count = rdma_rails_list("/sys", stated, rails);
    struct rdma_port port;

    for (int i = 0; i < count; i++) {
        if (rails[i].usable)
            return true;
    }
    rdma_port_choose("/sys", &(struct port_wish){.address = htonl(proxy->node.address)}, &port);
    return count <= 0 && port.traits.active && port.traits.gid_merit;
}

void stopped_take_question(struct proxy *proxy, unsigned rank)
{
    for (const struct rank *one = proxy->ranks; one < proxy->ranks + proxy->started; one++) {
        if (one->number == rank && one->mpi_pid && is_due(&news_of(proxy, rank)->next_answer) &&
            is_stopped(one->mpi_pid) && is_on_fabric(proxy))
            channel_tell(&proxy->channel, FRAME_STOPPED, rank);
    }
}

void stopped_take_answer(struct proxy *proxy, unsigned rank)
{
    if (rank < proxy->size)
        news_of(proxy, rank)->expiry = deadline_in(VALID_SECONDS);
}
