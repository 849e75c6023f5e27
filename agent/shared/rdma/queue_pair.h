/* How the MPI library makes its queue pairs. The probe makes its own with the same code, so that a
 * check cannot pass on an adapter that would refuse a job. */
#pragma once

#include "agent/shared/rdma/verbs.h"

#include <stdbool.h>

enum {
    INLINE_MOST = 128,
    SEND_QUEUE_DEPTH = 64,
    RECEIVE_QUEUE_DEPTH = 128,
    DATAGRAM_QKEY = 0x76666c6d,
    GRH_BYTES = 40 /* come before the payload of a received datagram */
};

/* Where queue pairs are made. */
struct site {
    const struct verbs *verbs;
    struct ibv_pd *domain;
    uint8_t port, gid_index;
    uint16_t pkey_index;
    uint8_t traffic_class, service_level;

    /* Learnt with the first reliable queue pair. */
    bool tried, extended; /* whether ibv_wr_start and its kin may be used */
    unsigned inline_bytes;
};

/* The other end of a reliable queue pair. */
struct far_end {
    struct ibv_ah_attr path;
    uint32_t queue_pair;
    uint32_t first_sent, first_received; /* this end's packet sequence numbers, of 24 bits */
    enum ibv_mtu mtu;
    uint8_t reads_served, reads_asked; /* at once, by this end */
    uint8_t ack_timeout;               /* 4.096 µs shifted by this; it tries seven times */
};

struct ibv_ah_attr site_path(const struct site *site, const uint8_t gid[16], uint16_t lid,
                             bool global);

/* It can send, write with and without immediate data, and read. Receives can be posted at once.
 * NULL with errno. */
struct ibv_qp *reliable_create(struct site *site, struct ibv_cq *completions);
/* Returns 0 or an errno. On Ethernet this resolves the other end's MAC, which can take a second. */
int reliable_join(const struct site *site, struct ibv_qp *pair, const struct far_end *end);

/* Ready to send. NULL with errno. */
struct ibv_qp *datagram_create(const struct site *site, struct ibv_cq *completions, unsigned sends,
                               unsigned receives);
