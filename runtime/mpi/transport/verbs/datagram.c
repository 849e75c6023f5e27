#include "runtime/mpi/transport/verbs/datagram.h"

#include "agent/shared/base/deadline.h"
#include "runtime/mpi/core/report.h"
#include "runtime/mpi/transport/statistics.h"
#include "runtime/mpi/transport/verbs/rails.h"

#include <search.h>

enum {
    POLL_BATCH = 16,
    /* This share of the receives may wait to be posted again together. */
    UNPOSTED_SHARE = 16
};

/* A send's id is its count with this bit, and a receive's is its buffer's index. */
static const uint64_t send_bit = 1ULL << 63;
static const double resolve_pause = 1;

struct datagrams {
    const struct device *device;
    struct ibv_cq *completions;
    struct ibv_qp *pair;
    struct ibv_mr *region; /* the buffers for receiving, then those for sending */
    size_t buffer_bytes, receive_count, send_count;
    uint64_t sent, finished;
    uint64_t unposted[POLL_BATCH];
    size_t unposted_count, repost_batch;
    void *destinations; /* a tree */
};

static char *buffer_at(const struct datagrams *datagrams, size_t index)
{
    return (char *)datagrams->region->addr + index * datagrams->buffer_bytes;
}

static void post_receives(struct datagrams *datagrams, const uint64_t *indexes, size_t count)
{
    struct ibv_recv_wr requests[POLL_BATCH], *refused;
    struct ibv_sge pieces[POLL_BATCH];

    for (size_t i = 0; i < count; i++) {
        pieces[i] = (struct ibv_sge){(uintptr_t)buffer_at(datagrams, indexes[i]),
                                     (uint32_t)datagrams->buffer_bytes, datagrams->region->lkey};
        requests[i] = (struct ibv_recv_wr){indexes[i], i + 1 < count ? &requests[i + 1] : NULL,
                                           &pieces[i], 1};
    }
    if ((errno = ibv_post_recv(datagrams->pair, requests, &refused)))
        device_abandon(datagrams->device, "posting receives");
}

struct datagrams *datagrams_open(struct device *device, const struct budget *budget)
{
    struct datagrams *datagrams = allocate(sizeof *datagrams);
    size_t count = budget->datagram_receives + budget->datagram_sends;

    *datagrams = (struct datagrams){
        .device = device,
        .completions = device_new_completions(device, count),
        .buffer_bytes = round_up(GRH_BYTES + mtu_bytes(device->address.mtu), 64),
        .receive_count = budget->datagram_receives,
        .send_count = budget->datagram_sends,
        .repost_batch = smaller(1 + budget->datagram_receives / UNPOSTED_SHARE, POLL_BATCH),
    };
    datagrams->region =
        device_new_buffers(device, count * datagrams->buffer_bytes, IBV_ACCESS_LOCAL_WRITE);
    if (!datagrams->region)
        device_fail(device, "registering memory");
    datagrams->pair =
        datagram_create(&device->site, datagrams->completions, (unsigned)datagrams->send_count,
                        (unsigned)datagrams->receive_count);
    if (!datagrams->pair)
        device_fail(device, "creating a queue pair");
    device->address.queue_pair = datagrams->pair->qp_num;
    statistics.queue_pairs = larger(statistics.queue_pairs, 1);
    for (uint64_t index = 0; index < datagrams->receive_count; index++)
        post_receives(datagrams, &index, 1);
    return datagrams;
}

static void destroy_handle(const void *node, VISIT visit, void *verbs)
{
    const struct destination *destination = *(struct destination *const *)node;

    if ((visit == postorder || visit == leaf) && destination->handle)
        ((const struct verbs *)verbs)->destroy_ah(destination->handle);
}

void datagrams_close(struct datagrams *datagrams)
{
    const struct device *device = datagrams->device;

    device->verbs->destroy_qp(datagrams->pair);
    twalk_r(datagrams->destinations, destroy_handle, (void *)device->verbs);
    tdestroy(datagrams->destinations, free);
    device_free_completions(device, datagrams->completions);
    device_free_buffers(device, datagrams->region);
    free(datagrams);
}

struct ibv_cq *datagrams_completions(const struct datagrams *datagrams)
{
    return datagrams->completions;
}

static int compare_ports(const void *left, const void *right)
{
    const struct gid_port *one = left, *other = right;

    return one->lid != other->lid ? one->lid - other->lid
                                  : memcmp(one->gid, other->gid, sizeof one->gid);
}

struct destination *datagrams_destination(struct datagrams *datagrams, const struct gid_port *port)
{
    struct destination **found = tfind(port, &datagrams->destinations, compare_ports);

    if (found)
        return *found;

    struct destination *destination = xcalloc(1, sizeof *destination);

    destination->port = *port;
    if (!tsearch(destination, &datagrams->destinations, compare_ports))
        report_errno(FINDING_SYSTEM_ERROR, "out of memory");
    return destination;
}

void *datagrams_room(struct datagrams *datagrams)
{
    if (datagrams->sent - datagrams->finished == datagrams->send_count)
        return NULL;
    return buffer_at(datagrams, datagrams->receive_count + datagrams->sent % datagrams->send_count);
}

/* On Ethernet the kernel resolves the MAC here, and takes a second to fail. */
static bool resolve(const struct device *device, struct destination *destination,
                    const struct verbs_address *address)
{
    struct ibv_ah_attr path = device_path_to(device, address);

    if (clock_seconds() < destination->next_try)
        return false;
    destination->handle = device->verbs->create_ah(device->site.domain, &path);
    destination->error = destination->handle ? 0 : errno;
    destination->next_try = clock_seconds() + resolve_pause;
    return destination->handle;
}

void datagrams_send(struct datagrams *datagrams, struct destination *destination,
                    const struct verbs_address *address, size_t bytes)
{
    if (!destination->handle && !resolve(datagrams->device, destination, address))
        return;

    struct ibv_sge piece = {(uintptr_t)datagrams_room(datagrams), (uint32_t)bytes,
                            datagrams->region->lkey};
    uint64_t count = ++datagrams->sent;
    struct ibv_send_wr *refused;
    struct ibv_send_wr request = {
        .wr_id = count | send_bit,
        .sg_list = &piece,
        .num_sge = 1,
        .opcode = IBV_WR_SEND,
        .send_flags = count % (datagrams->send_count / 2) ? 0 : IBV_SEND_SIGNALED,
        .wr.ud = {destination->handle, address->queue_pair, DATAGRAM_QKEY},
    };

    statistics.datagrams++;
    if ((errno = ibv_post_send(datagrams->pair, &request, &refused)))
        device_abandon(datagrams->device, "sending a datagram");
}

bool datagrams_poll(struct datagrams *datagrams, datagram_handler *handler, void *owner)
{
    const struct device *device = datagrams->device;
    struct ibv_wc done[POLL_BATCH];
    int count = ibv_poll_cq(datagrams->completions, POLL_BATCH, done);

    if (count < 0)
        device_abandon(device, "polling for completions");
    for (const struct ibv_wc *one = done; one < done + count; one++) {
        if (one->status != IBV_WC_SUCCESS) {
            if (rail_abandon(device, "has failed"))
                return false;
            device_suspect(device);
            report_fatal(FINDING_SYSTEM_ERROR, device->verbs->wc_status_str(one->status),
                         "a datagram on %s failed", device_name(device));
        }
        if (one->wr_id & send_bit) {
            datagrams->finished = one->wr_id & ~send_bit;
            continue;
        }
        if (one->byte_len > GRH_BYTES)
            handler(owner, buffer_at(datagrams, one->wr_id) + GRH_BYTES, one->byte_len - GRH_BYTES);
        datagrams->unposted[datagrams->unposted_count++] = one->wr_id;
        if (datagrams->unposted_count == datagrams->repost_batch) {
            post_receives(datagrams, datagrams->unposted, datagrams->unposted_count);
            datagrams->unposted_count = 0;
        }
    }
    return count > 0;
}
