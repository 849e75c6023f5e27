/* Finding, opening and asking about devices, and their events. */
#include "tests/adapter/model/objects.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#undef ibv_query_port

static struct ibv_device devices[DEVICE_LIMIT];
static bool fork_prepared, opened;
static unsigned harmful_forks;

static struct port *port_of(const struct ibv_device *device)
{
    return &fabric->ports[device - devices];
}

/* Before Linux 5.12, the parent's next write moves it to a copy of the pages that hold its queues,
 * while the adapter keeps the old ones. ibv_fork_init keeps them out of the child. */
static void note_fork(void)
{
    harmful_forks += fabric->old_kernel && !fork_prepared;
}

static void start(void)
{
    if (!fabric_attach())
        return;
    /* Others must be able to reach this process's memory, even after it has changed its user. */
    prctl(PR_SET_DUMPABLE, 1);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pthread_atfork(NULL, note_fork, NULL);
    fork_prepared = getenv("RDMAV_FORK_SAFE") || getenv("IBV_FORK_SAFE");
    for (unsigned i = 0; i < fabric->port_count; i++) {
        struct ibv_device *device = &devices[i];

        device->node_type = IBV_NODE_CA;
        device->transport_type = IBV_TRANSPORT_IB;
        snprintf(device->name, sizeof device->name, "%s", fabric->ports[i].name);
        snprintf(device->dev_name, sizeof device->dev_name, "uverbs%u", i);
        snprintf(device->ibdev_path, sizeof device->ibdev_path, "/sys/class/infiniband/%s",
                 fabric->ports[i].name);
    }
}

static bool is_there(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, start);
    return fabric;
}

EXPORTED enum ibv_fork_status ibv_is_fork_initialized(void)
{
    if (!is_there() || !fabric->old_kernel)
        return IBV_FORK_UNNEEDED;
    return fork_prepared ? IBV_FORK_ENABLED : IBV_FORK_DISABLED;
}

EXPORTED int ibv_fork_init(void)
{
    if (ibv_is_fork_initialized() == IBV_FORK_DISABLED && opened)
        return EINVAL;
    fork_prepared = true;
    return 0;
}

bool context_is_heard(const struct context *context)
{
    return !context->port->dead && context->forks_seen == harmful_forks;
}

EXPORTED struct ibv_device **ibv_get_device_list(int *num_devices)
{
    if (!is_there())
        return refuse(ENOSYS);

    struct ibv_device **list = calloc(DEVICE_LIMIT + 1, sizeof(struct ibv_device *));

    for (unsigned i = 0; i < fabric->port_count; i++)
        list[i] = &devices[i];
    if (num_devices)
        *num_devices = (int)fabric->port_count;
    return list;
}

EXPORTED void ibv_free_device_list(struct ibv_device **list)
{
    free(list);
}

EXPORTED const char *ibv_get_device_name(struct ibv_device *device)
{
    return device->name;
}

EXPORTED __be64 ibv_get_device_guid(struct ibv_device *device)
{
    return port_of(device)->gids[0].global.interface_id;
}

static unsigned setting(const char *name, unsigned usual)
{
    const char *text = getenv(name);

    return text ? (unsigned)strtoul(text, NULL, 10) : usual;
}

/* As get_total_uuars and get_num_low_lat_uuars in providers/mlx5/mlx5.c read them. */
static bool plan_doorbells(struct context *context)
{
    unsigned total = (setting("MLX5_TOTAL_UUARS", 16) + 1) / 2 * 2;
    unsigned dedicated = setting("MLX5_NUM_LOW_LAT_UUARS", 4);

    if (total > 12 && dedicated < total - 12)
        dedicated = total - 12;
    context->most_dedicated = dedicated;
    context->most_shared = total - dedicated;
    return dedicated < total;
}

EXPORTED struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    struct context model = {.port = port_of(device), .forks_seen = harmful_forks};
    unsigned events;
    LOCKED;

    if (model.port->dead)
        return refuse(EIO);
    if (profile()->doorbell_pages && !plan_doorbells(&model))
        return refuse(ENOMEM);

    int descriptor = mailbox_open(&events);

    if (descriptor < 0)
        return NULL;

    struct context *context = malloc(sizeof *context);

    *context = model;
    context->user = block_new(sizeof *context->user);
    *context->user = (struct user){.next = fabric->users,
                                   .pid = getpid(),
                                   .port = (unsigned)(device - devices),
                                   .events = events,
                                   .doorbell_pages = profile()->doorbell_pages != 0};
    fabric->users = place_of(context->user);
    context->verbs.sz = sizeof context->verbs;
    context->verbs.create_qp_ex = queue_pair_create;
    context->verbs.create_cq_ex = profile()->extended_polling ? extended_completions_create : NULL;
    context->verbs.context = (struct ibv_context){
        .device = device,
        .ops = {.poll_cq = completions_poll,
                .req_notify_cq = completions_arm,
                .post_send = sends_post,
                .post_recv = receives_post,
                .post_srq_recv = receives_post_shared},
        .cmd_fd = -1,
        .async_fd = descriptor,
        .num_comp_vectors = 1,
        .abi_compat = __VERBS_ABI_IS_EXTENDED,
    };
    sem_init(&context->alarm, 0, 0);
    opened = true;
    return &context->verbs.context;
}

static void leave(struct context *context)
{
    LOCKED;

    context->closing = true;
    context->user->pid = 0;
    mailbox_close(context->user->events, context->verbs.context.async_fd);
}

EXPORTED int ibv_close_device(struct ibv_context *context)
{
    struct context *own = context_of(context);

    leave(own);
    sem_post(&own->alarm);
    if (own->engine_started)
        pthread_join(own->engine, NULL);
    free(own);
    return 0;
}

EXPORTED int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
    const struct profile *kind = profile();

    *device_attr = (struct ibv_device_attr){
        .node_guid = ibv_get_device_guid(context->device),
        .sys_image_guid = ibv_get_device_guid(context->device),
        .max_mr_size = UINT64_MAX,
        .page_size_cap = PAGE_BYTES,
        .vendor_id = kind->vendor,
        .vendor_part_id = kind->part,
        .max_qp = kind->queue_pairs,
        .max_qp_wr = kind->queue_depth,
        .device_cap_flags = IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_PORT_ACTIVE_EVENT,
        .max_sge = kind->pieces,
        .max_sge_rd = kind->pieces,
        .max_cq = 2 * kind->queue_pairs,
        .max_cqe = kind->completions,
        .max_mr = REGION_SLOTS / 2,
        .max_pd = kind->queue_pairs,
        .max_qp_rd_atom = kind->reads,
        .max_res_rd_atom = kind->reads * kind->queue_pairs,
        .max_qp_init_rd_atom = kind->reads,
        .atomic_cap = kind->atomics ? IBV_ATOMIC_HCA : IBV_ATOMIC_NONE,
        .max_ah = INT32_MAX,
        .max_srq = kind->shared_queues,
        .max_srq_wr = kind->shared_queues ? kind->queue_depth : 0,
        .max_srq_sge = kind->shared_queues ? kind->pieces : 0,
        .max_pkeys = PKEY_COUNT,
        .phys_port_cnt = 1,
    };
    snprintf(device_attr->fw_ver, sizeof device_attr->fw_ver, "%s", kind->firmware);
    return 0;
}

static bool looks_down(struct port *port)
{
    LOCKED;

    if (!port->down || !port->stale)
        return port->down;
    port->stale--;
    return false;
}

EXPORTED int ibv_query_port(struct ibv_context *context, uint8_t port_num,
                            struct _compat_ibv_port_attr *port_attr)
{
    struct port *port = context_of(context)->port;
    bool ethernet = profile()->ethernet, down = looks_down(port);
    struct ibv_port_attr whole = {
        .state = down ? IBV_PORT_DOWN : IBV_PORT_ACTIVE,
        .max_mtu = IBV_MTU_4096,
        .active_mtu = port->mtu,
        .gid_tbl_len = ethernet ? GID_COUNT : 1,
        .max_msg_sz = profile()->message_bytes,
        .pkey_tbl_len = ethernet ? 1 : PKEY_COUNT,
        .lid = port->lid,
        .sm_lid = !ethernet,
        .max_vl_num = 1,
        .active_width = 2,  /* four lanes */
        .active_speed = 32, /* of 25 Gb/s */
        .phys_state = down ? 3 : 5,
        .link_layer = ethernet ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND,
        .flags = ethernet || profile()->grh_required ? IBV_QPF_GRH_REQUIRED : 0,
    };

    if (port_num != 1)
        return EINVAL;
    /* This call's struct ends where libibverbs' once did. */
    memcpy(port_attr, &whole, offsetof(struct ibv_port_attr, port_cap_flags2));
    return port->dead ? EIO : 0;
}

EXPORTED int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port_num, uint32_t gid_index,
                               struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size)
{
    if (port_num != 1 || flags || entry_size < sizeof *entry ||
        gid_index >= (profile()->ethernet ? GID_COUNT : 1))
        return EINVAL;
    *entry = (struct ibv_gid_entry){
        .gid = context_of(context)->port->gids[gid_index],
        .gid_index = gid_index,
        .port_num = port_num,
        .gid_type = profile()->ethernet ? IBV_GID_TYPE_ROCE_V1 + gid_index % 2 : IBV_GID_TYPE_IB,
    };
    return 0;
}

EXPORTED int ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index,
                           union ibv_gid *gid)
{
    struct ibv_gid_entry entry;

    if (ibv_query_gid_ex(context, port_num, (uint32_t)index, &entry, 0))
        return -1;
    *gid = entry.gid;
    return 0;
}

/* Private to rdma-core, whose ibv_devinfo uses it. The type is 1 for RoCE v2, and otherwise 0. */
EXPORTED int ibv_query_gid_type(struct ibv_context *context, uint8_t port_num, unsigned index,
                                int *type)
{
    struct ibv_gid_entry entry;

    if (ibv_query_gid_ex(context, port_num, index, &entry, 0))
        return -1;
    *type = entry.gid_type == IBV_GID_TYPE_ROCE_V2;
    return 0;
}

EXPORTED int ibv_query_pkey(struct ibv_context *context, uint8_t port_num, int index, __be16 *pkey)
{
    if (port_num != 1 || index < 0 || index >= (profile()->ethernet ? 1 : PKEY_COUNT))
        return -1;
    *pkey = htons(context_of(context)->port->pkeys[index]);
    return 0;
}

EXPORTED int ibv_read_sysfs_file(const char *folder, const char *name, char *text, size_t size)
{
    char path[2 * IBV_SYSFS_PATH_MAX];

    snprintf(path, sizeof path, "%s/%s", folder, name);

    int file = open(path, O_RDONLY | O_CLOEXEC);

    if (file < 0)
        return -1;

    ssize_t length = read(file, text, size - 1);

    close(file);
    if (length > 0 && text[length - 1] == '\n')
        length--;
    if (length >= 0)
        text[length] = '\0';
    return (int)length;
}

void raise_event(const struct user *user, struct ibv_async_event event)
{
    mailbox_post(user->events, &event, sizeof event);
}

EXPORTED int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
    return read(context->async_fd, event, sizeof *event) == sizeof *event ? 0 : -1;
}

EXPORTED const char *ibv_event_type_str(enum ibv_event_type event)
{
    return event == IBV_EVENT_DEVICE_FATAL ? "local catastrophic error"
           : event == IBV_EVENT_PORT_ERR   ? "port error"
                                           : "another event";
}

EXPORTED const char *ibv_node_type_str(enum ibv_node_type node_type)
{
    return node_type == IBV_NODE_CA ? "InfiniBand channel adapter" : "unknown";
}

EXPORTED void ibv_ack_async_event(struct ibv_async_event *event)
{
    (void)event;
}
