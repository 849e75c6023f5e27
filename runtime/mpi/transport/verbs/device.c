#include "runtime/mpi/transport/verbs/device.h"

#include "agent/shared/base/deadline.h"
#include "agent/shared/base/text.h"
#include "agent/shared/rdma/marking.h"
#include "agent/shared/rdma/needs.h"
#include "runtime/mpi/core/report.h"
#include "runtime/mpi/startup/node.h"
#include "runtime/mpi/transport/statistics.h"
#include "runtime/mpi/transport/verbs/rails.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PKEY_MEMBERSHIP = 0x8000,
    READS_MOST = 16,
    PORT_LAG_SECONDS = 2,
    LOCK_MARGIN = 1 << 20
};

const char *device_name(const struct device *device)
{
    return device->context->device->name;
}

static bool is_exempt(void)
{
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

    syscall(SYS_capget, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, 0}, sets);
    return sets[0].effective & 1U << CAP_IPC_LOCK;
}

size_t locked_memory_limit(void)
{
    struct rlimit limit;

    getrlimit(RLIMIT_MEMLOCK, &limit);
    return limit.rlim_cur == RLIM_INFINITY || is_exempt() ? SIZE_MAX : limit.rlim_cur;
}

unsigned setting_number(const char *name, unsigned least, unsigned most, unsigned usual)
{
    const char *text = getenv(name);
    uint64_t number;

    if (!text || !*text)
        return usual;
    if (!text_to_number(text, text_starts_with(text, "0x") ? 16 : 10, most, &number) ||
        number < least)
        report_fatal(FINDING_MPI_SETTING, NULL, "%s is \"%s\", but must be a number from %u to %u",
                     name, text, least, most);
    return (unsigned)number;
}

void device_report_reset(const struct device *device, const char *evidence)
{
    report_fatal(FINDING_ADAPTER_RESET, evidence, "%s was reset or removed during the job",
                 device_name(device));
}

static int query_port(const struct device *device, struct ibv_port_attr *port)
{
    *port = (struct ibv_port_attr){0};
    return device->verbs->query_port(device->context, device->site.port, (void *)port);
}

bool device_is_up(const struct device *device)
{
    struct ibv_port_attr port;

    return !query_port(device, &port) && port.state >= IBV_PORT_ACTIVE;
}

void device_check(const struct device *device)
{
    struct ibv_port_attr port;
    int error = query_port(device, &port);

    if (error == EIO || error == ENODEV)
        device_report_reset(device, "it no longer answers");
    if (!error && port.state < IBV_PORT_ACTIVE)
        report_fatal(FINDING_PORT_DOWN, NULL, "port %d of %s lost its link during the job",
                     device->site.port, device_name(device));
}

/* When an interface goes down, the kernel drops its routes and GIDs before it marks the port. */
void device_suspect(const struct device *device)
{
    struct deadline settled = deadline_in(device->address.port.ethernet ? PORT_LAG_SECONDS : 0);

    do
        device_check(device);
    while (deadline_pause(settled, 0.02));
}

void device_fail(const struct device *device, const char *what)
{
    int error = errno;
    size_t limit = locked_memory_limit(), pinned = pinned_bytes();
    char *evidence = text_format("%s on %s: %s", what, device_name(device), strerror(error));

    device_check(device);
    if ((error == ENOMEM || error == EPERM) && limit < pinned + LOCK_MARGIN)
        report_fatal(FINDING_MEMLOCK_LOW, evidence, "ranks can lock only %s, and this one needs %s",
                     size_text(limit).text, size_text(pinned + LOCK_MARGIN).text);
    if ((error == ENOMEM || error == EAGAIN || error == ENOSPC) && strstr(what, "queue"))
        report_fatal(FINDING_QP_EXHAUSTED, evidence,
                     "%s has no room for another queue, with %d ranks on this node",
                     device_name(device), node.size);
    device_suspect(device);
    report_fatal(error == EMFILE ? FINDING_NOFILE_LOW : FINDING_SYSTEM_ERROR, evidence,
                 "the RDMA device refused an operation");
}

void device_abandon(const struct device *device, const char *what)
{
    int error = errno;

    if (rail_abandon(device, "has failed"))
        return;
    errno = error;
    device_fail(device, what);
}

/* The partition asked for, or else the first of which the port is a full member. */
static uint16_t choose_partition(const struct device *device)
{
    const char *text = getenv("VFLOOM_PKEY");
    uint64_t wanted = 0;

    if (text && *text &&
        !text_to_number(text, text_starts_with(text, "0x") ? 16 : 10, UINT16_MAX, &wanted))
        report_fatal(FINDING_MPI_SETTING, NULL,
                     "VFLOOM_PKEY is \"%s\", which is not a partition key such as 0x0010", text);
    if (device->address.port.ethernet)
        return 0;

    int limited = -1;

    for (int index = 0; index < device->port.pkey_tbl_len; index++) {
        __be16 raw;
        unsigned key = device->verbs->query_pkey(device->context, device->site.port, index, &raw)
                           ? 0
                           : ntohs(raw);

        if (!(key & ~PKEY_MEMBERSHIP) || (wanted && (key ^ wanted) & ~PKEY_MEMBERSHIP))
            continue;
        if (key & PKEY_MEMBERSHIP)
            return (uint16_t)index;
        limited = limited < 0 ? index : limited;
    }
    if (limited < 0)
        report_fatal(FINDING_PKEY_MISMATCH, NULL, "port %d of %s is not in %s%s", device->site.port,
                     device_name(device), wanted ? "partition " : "any partition",
                     wanted ? text : "");
    return (uint16_t)limited;
}

/* mlx5's provider reads these when the device is opened. Those that the user has set stay. */
static void spare_doorbells(const struct rdma_port *chosen)
{
    if (doorbells_suffice(chosen->doorbell_pages, (unsigned)node.size, DOORBELL_PAGES_USUAL))
        return;
    for (size_t i = 0; i < COUNT_OF(frugal_doorbells); i++) {
        if (getenv(frugal_doorbells[i].name))
            return;
    }
    for (size_t i = 0; i < COUNT_OF(frugal_doorbells); i++)
        setenv(frugal_doorbells[i].name, frugal_doorbells[i].value, 0);
}

static void open_context(struct device *device, const struct rdma_port *chosen)
{
    const char *error;
    const struct verbs *verbs = device->verbs = verbs_load(&error);

    if (!verbs)
        report_fatal(FINDING_PROVIDER_MISSING, error, "%s needs libibverbs, which cannot be loaded",
                     chosen->device);
    /* Before Linux 5.12, fork would part this process from the pages that hold its queues. */
    if (!verbs->is_fork_initialized || verbs->is_fork_initialized() == IBV_FORK_DISABLED)
        verbs->fork_init();
    spare_doorbells(chosen);
    device->context = verbs_open_device(verbs, chosen->device);
    if (device->context ? device->context->device->transport_type != IBV_TRANSPORT_IB
                        : errno == ENODEV)
        report_fatal(FINDING_PROVIDER_MISSING, "the kernel lists it in /sys/class/infiniband",
                     "libibverbs cannot use %s", chosen->device);
    if (!device->context && (errno == ENOMEM || errno == EAGAIN))
        report_errno(FINDING_QP_EXHAUSTED,
                     "%s has no room for another process, with %d ranks on "
                     "this node",
                     chosen->device, node.size);
    if (!device->context)
        report_errno(FINDING_DEVICE_PERMISSION, "this user cannot open %s", chosen->device);
}

static void describe_port(struct device *device, const struct rdma_port *chosen)
{
    struct verbs_address *address = &device->address;
    /* UCX prefers this too on ConnectX-3, which is slower with larger packets. */
    enum ibv_mtu best = text_equal(chosen->driver, "mlx4_core") ? IBV_MTU_2048 : IBV_MTU_4096;

    memcpy(address->port.gid, chosen->gid.raw, sizeof address->port.gid);
    address->port.lid = device->port.lid;
    address->port.ethernet = chosen->traits.ethernet;
    address->port.virtual_function = chosen->virtual_function;
    address->port.grh_required = device->port.flags & IBV_QPF_GRH_REQUIRED;
    address->mtu = (uint8_t)smaller(device->port.active_mtu, best);
    address->reads_served = (uint8_t)smaller((size_t)device->attributes.max_qp_rd_atom, READS_MOST);
}

void device_open(struct device *device, const struct rdma_port *chosen)
{
    unsigned usual_class =
        marking_traffic_class(&(struct marking){0}, chosen->gid.type == GID_ROCE_V2);

    open_context(device, chosen);
    device->site = (struct site){
        .verbs = device->verbs,
        .port = (uint8_t)chosen->number,
        .gid_index = (uint8_t)chosen->gid.index,
        .traffic_class =
            (uint8_t)setting_number("VFLOOM_TRAFFIC_CLASS", 0, TRAFFIC_CLASS_MOST, usual_class),
        .service_level = (uint8_t)setting_number("VFLOOM_SERVICE_LEVEL", 0, SERVICE_LEVEL_MOST, 0),
    };
    device->emulated = chosen->traits.software;
    if ((errno = device->verbs->query_device(device->context, &device->attributes)) ||
        (errno = query_port(device, &device->port)))
        device_fail(device, "querying the port");
    describe_port(device, chosen);
    device->site.pkey_index = choose_partition(device);
    if (!(device->site.domain = device->verbs->alloc_pd(device->context)))
        device_fail(device, "creating a protection domain");
}

void device_close(struct device *device)
{
    device->verbs->dealloc_pd(device->site.domain);
    device->verbs->close_device(device->context);
}

struct ibv_ah_attr device_path_to(const struct device *device, const struct verbs_address *address)
{
    return site_path(&device->site, address->port.gid, address->port.lid,
                     gid_needs_grh(&device->address.port, &address->port));
}

enum ibv_mtu device_mtu_to(const struct device *device, const struct verbs_address *address)
{
    return (enum ibv_mtu)smaller(address->mtu, device->address.mtu);
}

static struct ibv_comp_channel *new_channel(const struct device *device)
{
    struct ibv_comp_channel *channel = device->verbs->create_comp_channel(device->context);

    if (!channel || fcntl(channel->fd, F_SETFL, O_NONBLOCK) < 0)
        device_fail(device, "creating a completion channel");
    return channel;
}

/* Soft-RoCE's provider in rdma-core 44 ends a poll twice when it runs out of entries. */
struct ibv_cq_ex *device_new_extended_completions(const struct device *device, size_t count)
{
    if (device->emulated)
        return NULL;

    struct ibv_cq_init_attr_ex wanted = {.cqe = (uint32_t)count,
                                         .channel = new_channel(device),
                                         .wc_flags = IBV_WC_EX_WITH_IMM,
                                         .comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
                                         .flags = IBV_CREATE_CQ_ATTR_SINGLE_THREADED};
    struct ibv_cq_ex *completions = ibv_create_cq_ex(device->context, &wanted);

    if (!completions)
        device->verbs->destroy_comp_channel(wanted.channel);
    return completions;
}

struct ibv_cq *device_new_completions(const struct device *device, size_t count)
{
    struct ibv_cq *completions =
        device->verbs->create_cq(device->context, (int)count, NULL, new_channel(device), 0);

    if (!completions)
        device_fail(device, "creating a completion queue");
    return completions;
}

void device_free_completions(const struct device *device, struct ibv_cq *completions)
{
    struct ibv_comp_channel *channel = completions->channel;

    device->verbs->destroy_cq(completions);
    device->verbs->destroy_comp_channel(channel);
}

bool device_take_event(const struct device *device, struct ibv_cq *completions)
{
    if (device->verbs->get_cq_event(completions->channel, &completions, &(void *){NULL}))
        return false;
    device->verbs->ack_cq_events(completions, 1);
    return true;
}

struct ibv_mr *device_new_buffers(const struct device *device, size_t bytes, unsigned access)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, bytes, MADV_DONTFORK);

    struct ibv_mr *region =
        verbs_register(device->verbs, device->site.domain, memory, bytes, access);

    if (!region)
        munmap(memory, bytes);
    return region;
}

void device_free_buffers(const struct device *device, struct ibv_mr *region)
{
    void *memory = region->addr;
    size_t bytes = region->length;

    device->verbs->dereg_mr(region);
    munmap(memory, bytes);
}
