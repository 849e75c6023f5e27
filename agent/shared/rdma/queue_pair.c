#include "agent/shared/rdma/queue_pair.h"

enum {
    HOP_LIMIT = 64,
    INLINE_STEP = 32,
    RETRY_COUNT = 6, /* Soft-RoCE takes 7 to mean for ever */
    RNR_RETRY_FOR_EVER = 7,
    RNR_TIMER = 12 /* 0.64 ms */
};

struct ibv_ah_attr site_path(const struct site *site, const uint8_t gid[16], uint16_t lid,
                             bool global)
{
    struct ibv_ah_attr path = {
        .dlid = lid, .sl = site->service_level, .is_global = global, .port_num = site->port};

    if (global) {
        path.grh.sgid_index = site->gid_index;
        path.grh.hop_limit = HOP_LIMIT;
        path.grh.traffic_class = site->traffic_class;
        memcpy(path.grh.dgid.raw, gid, sizeof path.grh.dgid.raw);
    }
    return path;
}

/* Takes the queue pair, and destroys it on failure. */
static struct ibv_qp *advance(const struct site *site, struct ibv_qp *pair, enum ibv_qp_state state,
                              int mask)
{
    struct ibv_qp_attr attributes = {
        .qp_state = state,
        .qkey = DATAGRAM_QKEY,
        .qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE,
        .pkey_index = site->pkey_index,
        .port_num = site->port,
    };
    int error = pair ? site->verbs->modify_qp(pair, &attributes, IBV_QP_STATE | mask) : 0;

    if (!error)
        return pair;
    site->verbs->destroy_qp(pair);
    errno = error;
    return NULL;
}

/* Some providers refuse without setting errno. */
static struct ibv_qp *create_plain(const struct site *site, struct ibv_cq *completions,
                                   enum ibv_qp_type type, struct ibv_qp_cap capacities)
{
    struct ibv_qp_init_attr wanted = {
        .send_cq = completions, .recv_cq = completions, .cap = capacities, .qp_type = type};

    errno = EINVAL;
    return site->verbs->create_qp(site->domain, &wanted);
}

/* Naming the operations spares mlx5 the room for others, which halves its send queue. This is
 * ibv_create_qp_ex, whose inline code would need libibverbs at link time. */
static struct ibv_qp *create_extended(const struct site *site, struct ibv_cq *completions,
                                      struct ibv_qp_cap capacities)
{
    struct verbs_context *calls = verbs_get_ctx_op(site->domain->context, create_qp_ex);
    struct ibv_qp_init_attr_ex wanted = {
        .send_cq = completions,
        .recv_cq = completions,
        .cap = capacities,
        .qp_type = IBV_QPT_RC,
        .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
        .pd = site->domain,
        .send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE |
                          IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | IBV_QP_EX_WITH_RDMA_READ,
    };

    errno = EOPNOTSUPP;
    return calls && site->verbs->qp_to_qp_ex ? calls->create_qp_ex(site->domain->context, &wanted)
                                             : NULL;
}

static struct ibv_qp *create_as_learnt(const struct site *site, struct ibv_cq *completions)
{
    struct ibv_qp_cap capacities = {SEND_QUEUE_DEPTH, RECEIVE_QUEUE_DEPTH, 1, 1,
                                    site->inline_bytes};

    return site->extended ? create_extended(site, completions, capacities)
                          : create_plain(site, completions, IBV_QPT_RC, capacities);
}

/* No verb tells how much a device takes inline, and no errno reliably says that it was too much. */
static struct ibv_qp *create_by_trial(struct site *site, struct ibv_cq *completions)
{
    for (int bytes = INLINE_MOST; bytes >= 0; bytes -= INLINE_STEP) {
        for (int extended = 1; extended >= 0; extended--) {
            site->inline_bytes = (unsigned)bytes;
            site->extended = extended;

            struct ibv_qp *pair = create_as_learnt(site, completions);

            site->tried = pair != NULL;
            if (pair)
                return pair;
        }
    }
    return NULL;
}

struct ibv_qp *reliable_create(struct site *site, struct ibv_cq *completions)
{
    struct ibv_qp *pair =
        site->tried ? create_as_learnt(site, completions) : create_by_trial(site, completions);

    return advance(site, pair, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
}

int reliable_join(const struct site *site, struct ibv_qp *pair, const struct far_end *end)
{
    struct ibv_qp_attr receiving = {
        .qp_state = IBV_QPS_RTR,
        .path_mtu = end->mtu,
        .dest_qp_num = end->queue_pair,
        .rq_psn = end->first_received,
        .max_dest_rd_atomic = end->reads_served,
        .min_rnr_timer = RNR_TIMER,
        .ah_attr = end->path,
    };
    struct ibv_qp_attr sending = {
        .qp_state = IBV_QPS_RTS,
        .sq_psn = end->first_sent,
        .timeout = end->ack_timeout,
        .retry_cnt = RETRY_COUNT,
        .rnr_retry = RNR_RETRY_FOR_EVER,
        .max_rd_atomic = end->reads_asked,
    };
    int error = site->verbs->modify_qp(pair, &receiving,
                                       IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
                                           IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                           IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);

    return error ? error
                 : site->verbs->modify_qp(pair, &sending,
                                          IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                                              IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
                                              IBV_QP_MAX_QP_RD_ATOMIC);
}

struct ibv_qp *datagram_create(const struct site *site, struct ibv_cq *completions, unsigned sends,
                               unsigned receives)
{
    struct ibv_qp *pair =
        create_plain(site, completions, IBV_QPT_UD, (struct ibv_qp_cap){sends, receives, 1, 1, 0});

    pair = advance(site, pair, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
    pair = advance(site, pair, IBV_QPS_RTR, 0);
    return advance(site, pair, IBV_QPS_RTS, IBV_QP_SQ_PSN);
}
