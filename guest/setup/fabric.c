#include "guest/setup/fabric.h"

#include "agent/shared/base/address.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/text.h"
#include "agent/shared/net/address_probe.h"
#include "guest/setup/adapter.h"
#include "guest/setup/link.h"
#include "guest/setup/modules.h"
#include "guest/setup/waiting.h"

#define POLL_SECONDS 0.1

enum {
    DRIVER_SECONDS = 30,
    HOT_PLUG_SECONDS = 60,
    PORT_SECONDS = 60,
    FULL_MEMBER = 0x8000,
    ETHERNET_MTU = 1500,
    IPOIB_MTU = 2044,
};

struct fabric {
    const char *root, *sysfs;
    bool soft, infiniband;
    unsigned rail;        /* as in the configuration */
    bool address_is_ours; /* as the previous configuration or a probe has shown */
    const char *address_text;
    uint32_t address;
    unsigned prefix_length, pkey, mtu;
    uint64_t mac, node_guid, port_guid;

    char *pci;
    int index; /* of the interface that holds the address */
    char *modprobe_complaint;
    struct deadline deadline;
    struct findings *findings;
};

static char *driver_of(const struct fabric *fabric, const char *pci)
{
    return attribute_link("%s/bus/pci/devices/%s/driver", fabric->sysfs, pci);
}

static bool wait_until(struct fabric *fabric, bool (*ready)(struct fabric *), double seconds,
                       const char *what)
{
    struct deadline deadline = waiting_at_most(seconds, fabric->deadline);

    for (bool said = false; !ready(fabric); said = true) {
        if (!said && fabric->rail)
            waiting_for("%s, on rail %u", what, fabric->rail);
        else if (!said)
            waiting_for("%s", what);
        if (!deadline_pause(deadline, POLL_SECONDS))
            return false;
    }
    return true;
}

static char *rdma_device(const struct fabric *fabric)
{
    if (!fabric->soft)
        return adapter_rdma_device(fabric->sysfs, fabric->pci);
    AUTO_FREE char *interface = adapter_interface(fabric->sysfs, fabric->pci);

    return adapter_soft_device(fabric->sysfs, interface);
}

static void load_modules(struct fabric *fabric, const char *const *names)
{
    char *complaint = modules_load(names);

    if (complaint) {
        free(fabric->modprobe_complaint);
        fabric->modprobe_complaint = complaint;
    }
}

static struct finding *report_missing(struct fabric *fabric, const char *cause)
{
    struct finding *finding =
        findings_error(fabric->findings, FINDING_DEVICE_MISSING, NULL, "%s", cause);

    if (fabric->pci) {
        AUTO_FREE char *driver = driver_of(fabric, fabric->pci);

        finding_evidence(finding, "PCI device %s, driver %s", fabric->pci,
                         driver ? driver : "none");
    }
    finding_evidence_tail(finding, fabric->modprobe_complaint, 3);
    return finding;
}

/* For a fault that a module missing from the image would explain. */
static struct finding *report_unloaded(struct fabric *fabric, const char *cause, const char *fix)
{
    struct finding *finding = report_missing(fabric, cause);

    if (fabric->modprobe_complaint && strstr(fabric->modprobe_complaint, "not found"))
        finding_fix(finding, "the image lacks a kernel module; %s", modules_advice(fabric->root));
    else
        finding_fix(finding, "%s", fix);
    return finding;
}

static void load_drivers(struct fabric *fabric, const struct strings *adapters)
{
    AUTO_STRINGS struct strings names = {0};

    for (size_t i = 0; i < adapters->count; i++) {
        const char *pci = adapters->items[i];
        AUTO_FREE char *driver = driver_of(fabric, pci);
        AUTO_FREE char *alias =
            attribute_read("%s/bus/pci/devices/%s/modalias", fabric->sysfs, pci);

        if (!driver && alias)
            strings_add(&names, alias);
    }
    if (fabric->soft)
        strings_add(&names, "rdma_rxe");
    STRINGS_ADD(&names, "ib_uverbs", "rdma_ucm");
    load_modules(fabric, strings_vector(&names));
}

static bool has_our_identity(const struct fabric *fabric, const char *pci)
{
    AUTO_FREE char *interface = adapter_interface(fabric->sysfs, pci);
    AUTO_FREE char *device = adapter_rdma_device(fabric->sysfs, pci);
    AUTO_FREE char *text =
        interface ? attribute_read("%s/class/net/%s/address", fabric->sysfs, interface) : NULL;
    uint64_t mac;

    return (mac_parse(text, &mac) && mac == fabric->mac) ||
           (device && fabric->node_guid &&
            adapter_node_guid(fabric->sysfs, device) == fabric->node_guid) ||
           (device && fabric->infiniband && fabric->port_guid &&
            adapter_port_guid(fabric->sysfs, device) == fabric->port_guid);
}

/* A lone adapter is the only VF whatever it claims to be, so that a wrong identity can be named. */
static bool pick_adapter(struct fabric *fabric)
{
    AUTO_STRINGS struct strings adapters = {0};

    adapter_list(fabric->sysfs, &adapters);
    for (size_t i = 0; !fabric->pci && i < adapters.count; i++) {
        if ((adapters.count == 1 && !fabric->rail) || has_our_identity(fabric, adapters.items[i]))
            fabric->pci = xstrdup(adapters.items[i]);
    }
    return fabric->pci;
}

static bool has_driver(struct fabric *fabric)
{
    AUTO_FREE char *driver = driver_of(fabric, fabric->pci);

    return driver;
}

static bool has_any_adapter(struct fabric *fabric)
{
    AUTO_STRINGS struct strings adapters = {0};

    adapter_list(fabric->sysfs, &adapters);
    return adapters.count;
}

static bool find_adapter(struct fabric *fabric, bool had_one)
{
    AUTO_STRINGS struct strings adapters = {0};

    /* A VF that the host has just plugged back in takes some seconds to appear. */
    if (had_one)
        wait_until(fabric, has_any_adapter, HOT_PLUG_SECONDS, "its VF to appear");
    adapter_list(fabric->sysfs, &adapters);
    if (!adapters.count) {
        finding_fix(report_missing(fabric, "the guest's PCI bus has no network adapter"),
                    "give the guest its VF again: vfloom up");
        return false;
    }
    load_drivers(fabric, &adapters);
    if (!wait_until(fabric, pick_adapter,
                    had_one && fabric->rail ? HOT_PLUG_SECONDS : DRIVER_SECONDS,
                    "its VF to appear"))
        report_missing(fabric, "no adapter has the MAC or GUID that the guest's VF was given");
    else if (!wait_until(fabric, has_driver, DRIVER_SECONDS, "its VF's driver"))
        report_unloaded(fabric, "no driver took the guest's VF",
                        "use an image whose kernel has the adapter's driver, and read dmesg there");
    return fabric->pci && has_driver(fabric);
}

static bool has_rdma_device(struct fabric *fabric)
{
    AUTO_FREE char *device = rdma_device(fabric);

    return device;
}

static bool find_rdma_hardware(struct fabric *fabric)
{
    AUTO_FREE char *driver = driver_of(fabric, fabric->pci);
    const char *rdma_driver = modules_rdma_driver(driver);

    if (rdma_driver)
        load_modules(fabric, ARGV(rdma_driver));
    if (!wait_until(fabric, has_rdma_device, rdma_driver ? DRIVER_SECONDS : 1,
                    "its VF's RDMA device")) {
        report_unloaded(
            fabric, "the guest's VF has no RDMA device",
            "use an adapter with RDMA enabled on its VFs, or set fabric.type to soft-roce");
        return false;
    }
    AUTO_FREE char *device = rdma_device(fabric);
    AUTO_FREE char *layer =
        attribute_read("%s/class/infiniband/%s/ports/1/link_layer", fabric->sysfs, device);

    if (layer && fabric->infiniband != text_equal(layer, "InfiniBand")) {
        finding_fix(report_missing(fabric, fabric->infiniband
                                               ? "the guest's VF has no InfiniBand port"
                                               : "the guest's VF has no Ethernet port"),
                    "set fabric.type to suit the adapter, or change the adapter's link type");
        return false;
    }
    if (fabric->infiniband)
        load_modules(fabric, ARGV("ib_ipoib"));
    return true;
}

static bool confirm_guid(struct fabric *fabric, const char *kind, uint64_t seen, uint64_t given)
{
    if (!given || seen == given)
        return true;
    struct finding *finding = findings_error(fabric->findings, FINDING_GUID_INVALID, NULL,
                                             "the VF's %s GUID is not the one that was set", kind);

    finding_evidence(finding, "the guest sees %s; it was given %s", guid_text(seen).text,
                     guid_text(given).text);
    finding_fix(finding, "a VF takes a new GUID only when its driver binds, so restart the guest; "
                         "if it stays wrong, see whether the subnet manager refuses it");
    return false;
}

static bool confirm_guids(struct fabric *fabric)
{
    AUTO_FREE char *device = rdma_device(fabric);
    AUTO_FREE char *driver = driver_of(fabric, fabric->pci);

    /* mlx4 makes up a VF's node GUID; only the port's is set. */
    return (text_equal(driver, "mlx4_core") ||
            confirm_guid(fabric, "node", adapter_node_guid(fabric->sysfs, device),
                         fabric->node_guid)) &&
           confirm_guid(fabric, "port", adapter_port_guid(fabric->sysfs, device),
                        fabric->port_guid);
}

static bool has_interface(struct fabric *fabric)
{
    AUTO_FREE char *interface = adapter_interface(fabric->sysfs, fabric->pci);

    fabric->index = interface ? adapter_interface_index(fabric->sysfs, interface) : 0;
    return fabric->index;
}

static bool succeeded(struct fabric *fabric, const char *complaint, const char *action)
{
    if (complaint)
        findings_error(fabric->findings, FINDING_SYSTEM_ERROR, NULL, "cannot %s: %s", action,
                       complaint);
    return !complaint;
}

static bool port_is_active(struct fabric *fabric)
{
    AUTO_FREE char *device = rdma_device(fabric);

    return device && adapter_is_active(fabric->sysfs, device);
}

static bool await_port(struct fabric *fabric)
{
    if (wait_until(fabric, port_is_active, PORT_SECONDS, "its VF's port to become active"))
        return true;
    AUTO_FREE char *device = rdma_device(fabric);
    struct finding *finding = findings_error(fabric->findings, FINDING_PORT_DOWN, NULL,
                                             "the VF's port did not become active");

    for (const char *const *name = ARGV("state", "phys_state"); device && *name; name++) {
        AUTO_FREE char *value =
            attribute_read("%s/class/infiniband/%s/ports/1/%s", fabric->sysfs, device, *name);

        finding_evidence(finding, "%s: %s", *name, value ? value : "unknown");
    }
    finding_fix(finding, "find the likely reason with: vfloom check");
    return false;
}

static bool is_in_partition(struct fabric *fabric)
{
    AUTO_FREE char *device = rdma_device(fabric);

    return device && adapter_has_pkey(fabric->sysfs, device, fabric->pkey);
}

static bool has_partition_interface(struct fabric *fabric)
{
    AUTO_FREE char *parent = adapter_interface(fabric->sysfs, fabric->pci);
    AUTO_FREE char *pkey = text_format("0x%04x", fabric->pkey | FULL_MEMBER);

    fabric->index = parent ? adapter_partition_interface(fabric->sysfs, parent, fabric->pkey) : 0;
    if (parent && !fabric->index)
        attribute_write(pkey, "%s/class/net/%s/create_child", fabric->sysfs, parent);
    return fabric->index;
}

static bool join_partition(struct fabric *fabric)
{
    if (!wait_until(fabric, is_in_partition, DRIVER_SECONDS,
                    "the subnet manager to put its VF in the partition")) {
        findings_error(fabric->findings, FINDING_PKEY_MISMATCH, NULL,
                       "the subnet manager has not put the VF in partition 0x%04x", fabric->pkey);
        return false;
    }
    return wait_until(fabric, has_partition_interface, DRIVER_SECONDS,
                      "its partition's interface") ||
           succeeded(fabric, "the kernel refuses", "create the partition's IPoIB interface");
}

static bool prepare_infiniband(struct fabric *fabric)
{
    if (!succeeded(fabric, link_bring_up(fabric->index, 0), "bring IPoIB up"))
        return false;
    /* A port's GUID is final only once the subnet manager has seen it; but a wrong one is the
     * likeliest reason for a port that stays down, so it is named first. */
    wait_until(fabric, port_is_active, PORT_SECONDS, "its VF's port to become active");
    if (!port_is_active(fabric))
        fabric->deadline = deadline_in(0);
    return confirm_guids(fabric) && await_port(fabric) && (!fabric->pkey || join_partition(fabric));
}

static bool set_address(struct fabric *fabric, const struct fabric_config *previous)
{
    if (!succeeded(fabric, link_bring_up(fabric->index, 0), "bring the VF's interface up"))
        return false;
    if (!fabric->address_is_ours) {
        waiting_for("its VF's link, to ask whether %s is free", fabric->address_text);
        if (address_probe(fabric->index, fabric->address, "the guest",
                          waiting_at_most(PORT_SECONDS, fabric->deadline), fabric->findings) < 0)
            return false;
        fabric->address_is_ours = true;
    }
    if (previous &&
        (previous->address != fabric->address || previous->prefix_length != fabric->prefix_length))
        link_remove_address(fabric->index, address_text(previous->address).text,
                            previous->prefix_length);
    unsigned usual_mtu = fabric->infiniband ? IPOIB_MTU : ETHERNET_MTU;
    unsigned mtu = !fabric->mtu && previous && previous->mtu ? usual_mtu : fabric->mtu;
    const char *complaint = mtu ? link_bring_up(fabric->index, mtu) : NULL;

    if (complaint)
        finding_fix(findings_error(fabric->findings, FINDING_MTU_MISMATCH, NULL,
                                   "the VF refuses an MTU of %u: %s", mtu, complaint),
                    "lower fabric.mtu to what the adapter and the partition allow");
    return succeeded(fabric,
                     link_add_address(fabric->index, fabric->address_text, fabric->prefix_length),
                     "set the fabric address");
}

static bool add_soft_roce(struct fabric *fabric)
{
    AUTO_FREE char *name = text_format("rxe%u", fabric->rail ? fabric->rail - 1 : 0);
    const char *complaint = NULL;

    /* The request names the interface, which udev may rename under it. */
    for (int attempt = 0; attempt < 3; attempt++) {
        if (has_rdma_device(fabric) || !(complaint = link_add_soft_roce(fabric->index, name)))
            return true;
        sleep_seconds(POLL_SECONDS);
    }
    struct finding *finding = report_unloaded(fabric, "the guest's kernel cannot add Soft-RoCE",
                                              "use an image whose kernel has the module rdma_rxe");

    finding_evidence(finding, "rdma link add: %s", complaint);
    return false;
}

static bool has_address_gid(struct fabric *fabric)
{
    AUTO_FREE char *device = rdma_device(fabric);

    return device && adapter_has_address_gid(fabric->sysfs, device, fabric->address);
}

static bool open_to_users(struct fabric *fabric)
{
    return adapter_open_to_users(fabric->root);
}

static void bring_up(struct fabric *fabric, const struct fabric_config *previous)
{
    if (!find_adapter(fabric, previous) || (!fabric->soft && !find_rdma_hardware(fabric)))
        return;
    if (!wait_until(fabric, has_interface, DRIVER_SECONDS, "its VF's interface")) {
        report_unloaded(fabric, "the guest's VF has no network interface",
                        "read dmesg in the guest");
        return;
    }
    if ((fabric->infiniband && !prepare_infiniband(fabric)) || !set_address(fabric, previous) ||
        (fabric->soft && !add_soft_roce(fabric)) || !await_port(fabric))
        return;
    if (!fabric->infiniband &&
        !wait_until(fabric, has_address_gid, DRIVER_SECONDS, "its address's GID"))
        findings_error(fabric->findings, FINDING_GID_WRONG, NULL,
                       "the port has no GID for the fabric address %s", fabric->address_text);
    else if (!wait_until(fabric, open_to_users, DRIVER_SECONDS, "/dev/infiniband"))
        report_unloaded(fabric, "there is no /dev/infiniband/uverbs device",
                        "use an image whose kernel has the module ib_uverbs");
}

bool fabric_apply(const char *root, const struct fabric_config *config,
                  const struct fabric_config *previous, struct deadline deadline,
                  struct findings *findings)
{
    AUTO_FREE char *sysfs = text_format("%s/sys", root);
    struct identity_text address = address_text(config->address);
    struct fabric fabric = {
        .root = root,
        .sysfs = sysfs,
        .soft = text_equal(config->type, "soft-roce"),
        .infiniband = text_equal(config->type, "infiniband"),
        .rail = config->rail,
        .address_text = address.text,
        .address = config->address,
        .prefix_length = config->prefix_length,
        .pkey = config->pkey & (FULL_MEMBER - 1),
        .mtu = config->mtu,
        .mac = config->mac,
        .node_guid = config->node_guid,
        .port_guid = config->port_guid,
        .address_is_ours = previous && !previous->unproven && previous->address == config->address,
        .deadline = deadline,
        .findings = findings,
    };

    if (!fabric.soft && !fabric.infiniband && !text_equal(config->type, "roce")) {
        findings_error(findings, FINDING_AGENT_MISMATCH, NULL,
                       "the configuration's fabric has a type that is not known");
        return false;
    }
    size_t earlier = findings->count;

    bring_up(&fabric, previous);
    for (size_t i = earlier; config->rail && i < findings->count; i++) {
        AUTO_FREE char *cause = findings->items[i]->cause;

        findings->items[i]->cause = text_format("on rail %u, %s", config->rail, cause);
    }
    free(fabric.pci);
    free(fabric.modprobe_complaint);
    return fabric.address_is_ours;
}
