/* What becomes of one request between two queue pairs. */
#include "tests/adapter/model/objects.h"

#include <sys/uio.h>

enum {
    PKEY_FULL_MEMBER = 0x8000,
    SEQUENCE_MASK = 0xffffff
};

struct data {
    struct iovec parts[PIECE_LIMIT + 1];
    unsigned count;
    size_t bytes;
};

struct transfer {
    const struct request *request;
    struct shared_queue_pair *from, *to;
    const struct port *from_port, *to_port;
    struct data local;
};

static bool find_data(uint32_t domain, const struct ibv_sge *pieces, int count, unsigned access,
                      struct data *data)
{
    for (int i = 0; i < count; i++) {
        struct iovec *part = &data->parts[data->count++];

        data->bytes += part->iov_len = pieces[i].length;
        if (!memory_find(domain, &pieces[i], access, &part->iov_base))
            return false;
    }
    return true;
}

/* Fails if the other process has ended. */
static bool copy(const struct transfer *transfer, const struct data *local,
                 const struct data *remote, bool reading)
{
    pid_t pid = ((struct user *)at(transfer->to->user))->pid;

    return !local->bytes || (reading ? process_vm_readv : process_vm_writev)(
                                pid, local->parts, local->count, remote->parts, remote->count, 0) ==
                                (ssize_t)local->bytes;
}

static bool share_partition(const struct transfer *transfer)
{
    unsigned own = transfer->from_port->pkeys[transfer->from->attributes.pkey_index];
    unsigned other = transfer->to_port->pkeys[transfer->to->attributes.pkey_index];

    return own & ~PKEY_FULL_MEMBER && !((own ^ other) & ~PKEY_FULL_MEMBER) &&
           (own | other) & PKEY_FULL_MEMBER;
}

static bool arrives(struct transfer *transfer, uint32_t number, size_t packet_bytes)
{
    struct shared_queue_pair *to = transfer->to = queue_pair_find(number);

    transfer->to_port = path_follow(transfer->from_port, &transfer->request->path);
    return to && transfer->to_port == &fabric->ports[((struct user *)at(to->user))->port] &&
           to->type == transfer->from->type &&
           (to->attributes.qp_state == IBV_QPS_RTR || to->attributes.qp_state == IBV_QPS_RTS) &&
           packet_bytes <= 128U << transfer->from_port->mtu &&
           packet_bytes <= 128U << transfer->to_port->mtu && share_partition(transfer);
}

static const struct receive *next_receive(const struct transfer *transfer)
{
    const struct ring *ring = &((struct shared_receives *)at(transfer->to->receives))->ring;

    return ring->taken < ring->added ? ring_item(ring, ring->taken) : NULL;
}

/* A packet's type is 0 for RoCE v1. RoCE v2 adds 8 to 1 for IPv6, or to 2 for IPv4. */
static uint8_t service_level_of(const struct ibv_ah_attr *path)
{
    static const uint8_t types[GID_COUNT] = {0, 9, 0, 10};

    return profile()->tells_packet_type ? types[path->grh.sgid_index] : path->sl;
}

static void complete_receive(const struct transfer *transfer, enum ibv_wc_status status,
                             size_t bytes)
{
    const struct ibv_send_wr *sent = &transfer->request->verbs;
    bool immediate = sent->opcode != IBV_WR_SEND;
    bool global = transfer->to->type == IBV_QPT_UD && transfer->request->path.is_global;
    struct completion completion = {
        .entry = {.wr_id = next_receive(transfer)->id,
                  .status = status,
                  .opcode = sent->opcode == IBV_WR_RDMA_WRITE_WITH_IMM ? IBV_WC_RECV_RDMA_WITH_IMM
                                                                       : IBV_WC_RECV,
                  .byte_len = (uint32_t)bytes,
                  .imm_data = immediate ? sent->imm_data : 0,
                  .qp_num = transfer->to->number,
                  .src_qp = transfer->from->number,
                  .wc_flags = (immediate ? IBV_WC_WITH_IMM : 0) | (global ? IBV_WC_GRH : 0),
                  .slid = transfer->from_port->lid,
                  .sl = service_level_of(&transfer->request->path)},
        .receives = transfer->to->receives,
    };

    ((struct shared_receives *)at(transfer->to->receives))->ring.taken++;
    completion_add(at(transfer->to->receive_completions), completion,
                   sent->send_flags & IBV_SEND_SOLICITED);
    if (status)
        queue_pair_break(transfer->to);
}

static int deliver(const struct transfer *transfer, const struct data *data)
{
    const struct receive *receive = next_receive(transfer);
    struct data room = {0};

    if (!receive)
        return WIRE_NOT_READY;
    if (!find_data(((struct shared_receives *)at(transfer->to->receives))->domain, receive->pieces,
                   receive->piece_count, IBV_ACCESS_LOCAL_WRITE, &room)) {
        complete_receive(transfer, IBV_WC_LOC_PROT_ERR, 0);
        return IBV_WC_REM_OP_ERR;
    }
    if (room.bytes < data->bytes) {
        complete_receive(transfer, IBV_WC_LOC_LEN_ERR, 0);
        return IBV_WC_REM_INV_REQ_ERR;
    }
    if (!copy(transfer, data, &room, false))
        return WIRE_NO_ANSWER;
    complete_receive(transfer, IBV_WC_SUCCESS, data->bytes);
    return IBV_WC_SUCCESS;
}

/* The sender hears nothing of what becomes of it. */
static int carry_datagram(struct transfer *transfer)
{
    const struct ibv_send_wr *sent = &transfer->request->verbs;
    uint8_t header[GRH_BYTES];
    struct data whole = {
        {{header, GRH_BYTES}}, transfer->local.count + 1, transfer->local.bytes + GRH_BYTES};
    uint32_t qkey =
        sent->wr.ud.remote_qkey >> 31 ? transfer->from->attributes.qkey : sent->wr.ud.remote_qkey;

    if (transfer->local.bytes > 128U << transfer->from_port->mtu)
        return IBV_WC_LOC_LEN_ERR;
    fabric->counters.datagrams++;
    if (erand48(fabric->random) < fabric->drop_share) {
        fabric->counters.dropped++;
    } else if (arrives(transfer, sent->wr.ud.remote_qpn, transfer->local.bytes) &&
               transfer->to->attributes.qkey == qkey) {
        path_write_header(transfer->from_port, &transfer->request->path, whole.bytes, header);
        memcpy(whole.parts + 1, transfer->local.parts, transfer->local.count * sizeof *whole.parts);
        fabric->counters.overflowed += deliver(transfer, &whole) == WIRE_NOT_READY;
    }
    return IBV_WC_SUCCESS;
}

static int reject(const struct transfer *transfer, enum ibv_wc_status status)
{
    raise_event(at(transfer->to->user),
                (struct ibv_async_event){.element.qp = (struct ibv_qp *)transfer->to->handle,
                                         .event_type = status == IBV_WC_REM_ACCESS_ERR
                                                           ? IBV_EVENT_QP_ACCESS_ERR
                                                           : IBV_EVENT_QP_REQ_ERR});
    queue_pair_break(transfer->to);
    return (int)status;
}

/* Atomic among requests, since they all hold the lock, but not against the target's CPUs. */
static bool change_word(const struct transfer *transfer, const struct data *remote)
{
    const struct ibv_send_wr *sent = &transfer->request->verbs;
    uint64_t word;
    struct data own = {{{&word, sizeof word}}, 1, sizeof word};

    if (!copy(transfer, &own, remote, true) || !copy(transfer, &transfer->local, remote, true))
        return false;
    if (sent->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
        word += sent->wr.atomic.compare_add;
    else if (word == sent->wr.atomic.compare_add)
        word = sent->wr.atomic.swap;
    return copy(transfer, &own, remote, false);
}

static int access_memory(const struct transfer *transfer)
{
    const struct ibv_send_wr *sent = &transfer->request->verbs;
    bool atomic = sent->opcode > IBV_WR_RDMA_READ, reading = sent->opcode == IBV_WR_RDMA_READ;
    bool immediate = sent->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
    unsigned access = atomic    ? IBV_ACCESS_REMOTE_ATOMIC
                      : reading ? IBV_ACCESS_REMOTE_READ
                                : IBV_ACCESS_REMOTE_WRITE;
    struct ibv_sge piece = {sent->wr.rdma.remote_addr, (uint32_t)transfer->local.bytes,
                            atomic ? sent->wr.atomic.rkey : sent->wr.rdma.rkey};
    struct data remote = {0};

    if (!(transfer->to->attributes.qp_access_flags & access) ||
        ((atomic || reading) && !transfer->to->attributes.max_dest_rd_atomic) ||
        (atomic && (piece.addr % 8 || piece.length != 8)))
        return reject(transfer, IBV_WC_REM_INV_REQ_ERR);
    if (!find_data(transfer->to->domain, &piece, 1, access, &remote))
        return reject(transfer, IBV_WC_REM_ACCESS_ERR);
    if (immediate && !next_receive(transfer))
        return WIRE_NOT_READY;
    if (!(atomic ? change_word(transfer, &remote)
                 : copy(transfer, &transfer->local, &remote, reading)))
        return WIRE_NO_ANSWER;
    fabric->counters.bytes_read += reading ? remote.bytes : 0;
    fabric->counters.bytes_written += sent->opcode == IBV_WR_RDMA_WRITE ? remote.bytes : 0;
    if (immediate)
        complete_receive(transfer, IBV_WC_SUCCESS, remote.bytes);
    return IBV_WC_SUCCESS;
}

static int carry_reliably(struct transfer *transfer)
{
    struct ibv_qp_attr *own = &transfer->from->attributes;
    enum ibv_wr_opcode opcode = transfer->request->verbs.opcode;
    size_t bytes = transfer->local.bytes, mtu = 128U << own->path_mtu;

    if (bytes > profile()->message_bytes)
        return IBV_WC_LOC_LEN_ERR;
    if (!arrives(transfer, own->dest_qp_num, bytes < mtu ? bytes : mtu))
        return WIRE_NO_ANSWER;

    struct ibv_qp_attr *other = &transfer->to->attributes;

    /* The acknowledgement needs a way back too. */
    if (other->dest_qp_num != transfer->from->number ||
        (other->rq_psn ^ own->sq_psn) & SEQUENCE_MASK ||
        path_follow(transfer->to_port, &other->ah_attr) != transfer->from_port)
        return WIRE_NO_ANSWER;
    if (other->path_mtu != own->path_mtu && (bytes > mtu || bytes > 128U << other->path_mtu))
        return reject(transfer, IBV_WC_REM_INV_REQ_ERR);

    int status = opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM
                     ? deliver(transfer, &transfer->local)
                     : access_memory(transfer);

    if (status == IBV_WC_SUCCESS)
        other->rq_psn = own->sq_psn = (own->sq_psn + 1) & SEQUENCE_MASK;
    return status;
}

int wire_carry(struct queue_pair *pair, const struct request *request, uint32_t *bytes)
{
    const struct ibv_sge *first = request->pieces;
    struct port *port = context_of(pair->verbs.qp_base.context)->port;
    struct transfer transfer = {.request = request, .from = pair->shared, .from_port = port};

    if (request->verbs.send_flags & IBV_SEND_INLINE)
        transfer.local =
            (struct data){{{(void *)(uintptr_t)first->addr, first->length}}, 1, first->length};
    else if (!find_data(pair->shared->domain, first, request->verbs.num_sge,
                        request->verbs.opcode >= IBV_WR_RDMA_READ ? IBV_ACCESS_LOCAL_WRITE : 0,
                        &transfer.local))
        return IBV_WC_LOC_PROT_ERR;
    if (port->unrouted) {
        port->down = true;
        return IBV_WC_LOC_QP_OP_ERR;
    }
    *bytes = (uint32_t)transfer.local.bytes;
    port->bytes += *bytes;
    return pair->shared->type == IBV_QPT_UD ? carry_datagram(&transfer) : carry_reliably(&transfer);
}
