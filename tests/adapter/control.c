/* Usage: adapter create PROFILE                     Sets the model up. `with` runs this.
 *        adapter reset|port-down|port-up [DEVICE]   Makes that happen, by default to all devices.
 *        adapter mend DEVICE                        Brings its port up, and tells nobody.
 *        adapter cut DEVICE                         Loses its packets, and tells nobody.
 *        adapter unroute DEVICE                     Fails its sends, and only later shows it down.
 *        adapter swap                               Gives the ports new LIDs, if no process has one
 *                                                   open, as a move to another host does.
 *        adapter counters                           Prints what the model has seen. */
#include "agent/shared/base/file.h"
#include "agent/shared/base/text.h"
#include "tests/adapter/model/fabric.h"

#include <arpa/inet.h>
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The setting's item for one device. The last of a list with commas serves the rest. */
static double setting(const char *name, unsigned device, double usual)
{
    const char *text = getenv(name);
    char *end;

    if (!text || !*text)
        return usual;
    for (; device && strchr(text, ','); device--)
        text = strchr(text, ',') + 1;

    double value = strtod(text, &end);

    if (end == text || (*end && *end != ',') || !(value >= 0 && value <= UINT32_MAX))
        errx(2, "%s is \"%s\", which is not a number", name, getenv(name));
    return value;
}

static void write_file(const char *path, const char *text, mode_t mode)
{
    AUTO_FREE char *folder = xstrndup(path, (size_t)(strrchr(path, '/') - path));

    if (folder_make(folder, 0755) < 0 || file_replace(path, text, strlen(text), mode) < 0)
        err(1, "%s", path);
}

static PRINTF(3) void show(const struct port *port, const char *name, const char *format, ...)
{
    AUTO_FREE char *path = text_format("/sys/class/infiniband/%s/%s", port->name, name);
    va_list arguments;

    va_start(arguments, format);
    AUTO_FREE char *text = text_vformat(format, arguments);

    va_end(arguments);
    write_file(path, text, 0444);
}

static void show_state(const struct port *port)
{
    show(port, "ports/1/state", port->down ? "1: DOWN\n" : "4: ACTIVE\n");
    show(port, "ports/1/phys_state", port->down ? "3: Disabled\n" : "5: LinkUp\n");
}

static void show_gid(const struct port *port, unsigned index)
{
    AUTO_FREE char *name = text_format("ports/1/gids/%u", index);
    AUTO_FREE char *type = text_format("ports/1/gid_attrs/types/%u", index);
    const uint8_t *raw = port->gids[index].raw;
    char text[41];

    for (size_t i = 0; i < 8; i++)
        snprintf(text + 5 * i, 6, "%02x%02x:", raw[2 * i], raw[2 * i + 1]);
    show(port, name, "%.39s\n", text);
    show(port, type, index % 2 ? "RoCE v2\n" : "IB/RoCE v1\n");
    if (index == 0)
        show(port, "node_guid", "%.19s\n", text + 20);
}

static void show_device(const struct port *port)
{
    const struct profile *kind = profile();
    AUTO_FREE char *link = text_format("/sys/class/infiniband/%s/device/driver", port->name);
    AUTO_FREE char *driver = text_format(FABRIC_FOLDER "/drivers/%s", kind->driver);
    uint64_t base = 0xfc000000, pages = kind->doorbell_pages ? fabric->doorbell_pages : 256;

    show(port, "node_type", "1: CA\n");
    show(port, "device/numa_node", "%.0f\n",
         setting("ADAPTER_NUMA_NODE", (unsigned)(port - fabric->ports), 0));
    show(port, "fw_ver", "%s\n", kind->firmware);
    show(port, "device/vendor", "0x%04x\n", kind->vendor == 0x2c9 ? 0x15b3 : kind->vendor);
    show(port, "device/device", "0x%04x\n", kind->part);
    show(port, "device/resource", "0x%016" PRIx64 " 0x%016" PRIx64 " 0x000000000014220c\n", base,
         base + pages * PAGE_BYTES - 1);
    show(port, "ports/1/link_layer", kind->ethernet ? "Ethernet\n" : "InfiniBand\n");
    show(port, "ports/1/rate", "100 Gb/sec (4X EDR)\n");
    show(port, "ports/1/lid", "0x%x\n", port->lid);
    show(port, "ports/1/sm_lid", "0x%x\n", !kind->ethernet);
    show(port, "ports/1/pkeys/0", "0x%04x\n", port->pkeys[0]);
    if (!kind->ethernet)
        show(port, "ports/1/pkeys/1", "0x%04x\n", port->pkeys[1]);
    for (unsigned i = 0; i < (kind->ethernet ? GID_COUNT : 1); i++)
        show_gid(port, i);
    show_state(port);
    if (folder_make(driver, 0755) < 0 || symlink(driver, link) < 0)
        err(1, "%s", link);
}

static void add_port(unsigned index)
{
    struct port *port = &fabric->ports[index];
    double mtu = setting("ADAPTER_MTU", index, 128 << profile()->mtu);
    uint16_t pkey = (uint16_t)setting("ADAPTER_PKEY", index, 0);
    uint8_t host = (uint8_t)(index + 1);

    snprintf(port->name, sizeof port->name, "%s%u", profile()->device_prefix, index);
    for (port->mtu = IBV_MTU_256; 128 << port->mtu != mtu; port->mtu++) {
        if (port->mtu == IBV_MTU_4096)
            errx(2, "ADAPTER_MTU must be 256, 512, 1024, 2048 or 4096");
    }
    port->rail = (unsigned)setting("ADAPTER_RAIL", index, 1);
    port->lid = profile()->ethernet ? 0 : 10 + host;
    /* A tenant's port is only a limited member of the default partition. */
    port->pkeys[0] = pkey && !profile()->ethernet ? 0x7fff : 0xffff;
    port->pkeys[1] = pkey;
    port->gids[0] = port->gids[1] = (union ibv_gid){{0xfe, 0x80, [8] = 2, [15] = host}};
    port->gids[2] = port->gids[3] = (union ibv_gid){{[10] = 0xff, 0xff, 192, 0, 2, host}};
    show_device(port);

    AUTO_FREE char *entry = text_format("/sys/class/infiniband_verbs/uverbs%u/ibdev", index);
    AUTO_FREE char *file = text_format("/dev/infiniband/uverbs%u", index);

    write_file(entry, port->name, 0444);
    /* It is only looked at, but UCX wants a character device. */
    if (folder_make("/dev/infiniband", 0755) < 0 || symlink("/dev/null", file) < 0)
        err(1, "%s", file);
}

static void create(const char *name)
{
    unsigned index = 0;

    while (profiles[index].name && !text_equal(profiles[index].name, name))
        index++;
    if (!profiles[index].name)
        errx(2, "%s is no profile; use mlx5-ib, mlx5-roce, mlx4, bnxt_re or irdma", name);
    umask(0);
    if (!fabric_create())
        err(1, FABRIC_FOLDER);
    fabric->profile = index;
    fabric->port_count = (unsigned)setting("ADAPTER_DEVICES", 0, 1);
    fabric->queue_pair_quota = (unsigned)setting("ADAPTER_QUEUE_PAIRS", 0, UINT32_MAX);
    fabric->path_quota = (unsigned)setting("ADAPTER_ADDRESS_HANDLES", 0, UINT32_MAX);
    fabric->doorbell_pages =
        (unsigned)setting("ADAPTER_DOORBELL_PAGES", 0, profile()->doorbell_pages);
    fabric->delay_microseconds = (unsigned)setting("ADAPTER_DELAY", 0, 0);
    fabric->drop_share = setting("ADAPTER_DROP", 0, 0) / 100;
    fabric->old_kernel = setting("ADAPTER_OLD_KERNEL", 0, 0) != 0;
    fabric->random[1] = 1;
    if (fabric->port_count > DEVICE_LIMIT)
        errx(2, "ADAPTER_DEVICES can be at most %d", DEVICE_LIMIT);
    for (unsigned i = 0; i < fabric->port_count; i++)
        add_port(i);
}

/* After a reset nothing completes, not even with an error: mlx5_ib_handle_internal_error in
 * drivers/infiniband/hw/mlx5/main.c leaves user programs only the event. */
static void cause(enum ibv_event_type type, const char *device)
{
    struct ibv_async_event event = {.element.port_num = 1, .event_type = type};
    bool found = false;
    LOCKED;

    for (unsigned i = 0; i < fabric->port_count; i++) {
        struct port *port = &fabric->ports[i];

        if (device && !text_equal(device, port->name))
            continue;
        found = true;
        port->dead |= type == IBV_EVENT_DEVICE_FATAL;
        port->down = type != IBV_EVENT_PORT_ACTIVE;
        show_state(port);
        for (const struct user *user = at(fabric->users); user; user = at(user->next)) {
            if (user->port == i && user->pid)
                mailbox_post(user->events, &event, sizeof event);
        }
    }
    if (!found)
        errx(2, "there is no such device");
}

static struct port *port_named(const char *device)
{
    for (struct port *port = fabric->ports; port < fabric->ports + fabric->port_count; port++) {
        if (text_equal(device, port->name))
            return port;
    }
    errx(2, "there is no such device");
}

static void cut(struct port *port)
{
    LOCKED;

    port->cut = true;
}

/* rxe_prepare in drivers/infiniband/sw/rxe/rxe_net.c fails once the route has gone, which can be
 * before rxe_notify hears that the interface is down. */
static void unroute(struct port *port)
{
    LOCKED;

    port->unrouted = true;
    port->stale = 8;
}

static void mend(struct port *port)
{
    LOCKED;

    port->down = false;
    show_state(port);
}

static void swap_ports(void)
{
    LOCKED;

    for (const struct user *user = at(fabric->users); user; user = at(user->next)) {
        if (user->pid && kill(user->pid, 0) == 0)
            errx(1, "process %d has the adapter open", user->pid);
    }
    for (struct port *port = fabric->ports; port < fabric->ports + fabric->port_count; port++) {
        port->lid += profile()->ethernet ? 0 : DEVICE_LIMIT;
        show(port, "ports/1/lid", "0x%x\n", port->lid);
    }
}

static void print_used(const char *name, const uint64_t *counts, size_t size)
{
    const char *separator = "";

    printf(" %s=", name);
    for (size_t i = 0; i < size; i++) {
        if (counts[i]) {
            printf("%s%zu", separator, i);
            separator = ",";
        }
    }
}

static void print_counters(void)
{
    printf("adapter:");
#define X(name) printf(" " #name "=%" PRIu64, fabric->counters.name);
    COUNTERS(X)
#undef X
    print_used("traffic_classes", fabric->by_traffic_class, COUNT_OF(fabric->by_traffic_class));
    print_used("service_levels", fabric->by_service_level, COUNT_OF(fabric->by_service_level));
    for (unsigned i = 0; i < fabric->port_count; i++)
        printf(" bytes_of_%u=%" PRIu64, i, fabric->ports[i].bytes);
    putchar('\n');
}

int main(int count, char **arguments)
{
    const char *verb = arguments[1], *object = count > 2 ? arguments[2] : NULL;

    if (text_equal(verb, "create") && object)
        create(object);
    else if (!fabric_attach())
        errx(2, "run this under tests/adapter/with");
    else if (text_equal(verb, "reset"))
        cause(IBV_EVENT_DEVICE_FATAL, object);
    else if (text_equal(verb, "port-down"))
        cause(IBV_EVENT_PORT_ERR, object);
    else if (text_equal(verb, "port-up"))
        cause(IBV_EVENT_PORT_ACTIVE, object);
    else if (text_equal(verb, "cut") && object)
        cut(port_named(object));
    else if (text_equal(verb, "unroute") && object)
        unroute(port_named(object));
    else if (text_equal(verb, "mend") && object)
        mend(port_named(object));
    else if (text_equal(verb, "swap"))
        swap_ports();
    else if (text_equal(verb, "counters"))
        print_counters();
    else
        errx(2, "usage: adapter reset|port-down|port-up [DEVICE], cut|unroute|mend DEVICE, swap or "
                "counters");
    return 0;
}
