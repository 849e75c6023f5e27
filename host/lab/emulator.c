#include "host/lab/emulator.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/process.h"
#include "agent/shared/base/text.h"
#include "host/image/image.h"
#include "host/image/tools.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define EMULATOR LAB_IMAGE "/" IMAGE_EMULATOR
/* With -cpu max, nested guests have panicked and reset their hypervisor. */
#define EMULATED_CPU "qemu64,+svm,+npt,+ssse3,+sse4.1,+sse4.2,+popcnt,+x2apic,+rdtscp"
/* While the memory map changes, QEMU can send a CPU's access to the wrong device. That stops the
 * CPU if it was meant for the APIC, and the clock if for the HPET. With eim and a trusted TSC,
 * Linux uses registers of the CPU for both. */
#define IOMMU "intel-iommu,intremap=on,eim=on,caching-mode=on"
#define CLOCK "tsc=reliable"
#define CREDENTIAL "name=opt/io.systemd.credentials/"

enum {
    LAB_MIB = 11 * 1024,
    ROOMY_HOST_MIB = 4096,
    HOST_OWN_MIB = 640,
    /* For translated code. Left alone, each emulator would in time fill a GiB with it. */
    TRANSLATION_MIB = 256,
    GUEST_OVERHEAD_MIB = 128,
    LEAST_CPUS_PER_NODE = 2,
    FIRST_COMPLEX_BUS = 128,
    BUSES_PER_COMPLEX = 64,
};

static bool allows_nesting(const char *module)
{
    AUTO_FREE char *nested = attribute_read("/sys/module/%s/parameters/nested", module);

    return text_equal(nested, "1") || text_equal(nested, "Y");
}

bool emulator_can_use_kvm(void)
{
    AUTO_FREE char *cpus = file_read("/proc/cpuinfo", 16 << 20, NULL);
    bool nests = cpus && ((strstr(cpus, " vmx ") && allows_nesting("kvm_intel")) ||
                          (strstr(cpus, " svm ") && allows_nesting("kvm_amd")));
    AUTO_CLOSE int device = nests ? open("/dev/kvm", O_RDWR | O_CLOEXEC) : -1;

    return device >= 0;
}

/* An equal share of the lab's memory, unless the guests need more. QEMU takes only what is used. */
static unsigned memory_mib(const struct lab *lab)
{
    unsigned in_cluster = lab->hosts - lab->spare_hosts;
    unsigned guests = (lab->guests + in_cluster - 1) / in_cluster;
    unsigned needed = HOST_OWN_MIB + guests * (LAB_GUEST_MIB + GUEST_OVERHEAD_MIB);
    unsigned share = (LAB_MIB / lab->hosts - TRANSLATION_MIB) / 128 * 128;

    if (share > ROOMY_HOST_MIB)
        share = ROOMY_HOST_MIB;
    return share > needed ? share : needed;
}

static void add_option(struct strings *command, const char *option, char *value)
{
    strings_add(command, option);
    strings_take(command, value);
}

#define OPTION(command, option, ...) add_option((command), (option), text_format(__VA_ARGS__))

/* Enough for all the guests that moves can bring here to stay off the first CPU. QEMU's
 * cpu_clear_ignne rewrites that CPU's flags from other threads, which can undo a switch between
 * guest and hypervisor, and so reset either. */
static unsigned cpus_per_node(const struct lab *lab, unsigned nodes)
{
    unsigned guests = lab->guests < LAB_VFS_PER_HOST ? lab->guests : LAB_VFS_PER_HOST;
    unsigned needed = (1 + guests + nodes - 1) / nodes;

    return needed > LEAST_CPUS_PER_NODE ? needed : LEAST_CPUS_PER_NODE;
}

static void add_processors(struct strings *command, const struct lab *lab, unsigned host)
{
    unsigned nodes = lab_has_two_nodes(lab, host) ? 2 : 1, cpus = cpus_per_node(lab, nodes);

    if (lab->kvm)
        STRINGS_ADD(command, "-accel", "kvm");
    else
        OPTION(command, "-accel", "tcg,thread=multi,tb-size=%d", TRANSLATION_MIB);
    STRINGS_ADD(command, "-cpu", lab->kvm ? "host" : EMULATED_CPU);
    OPTION(command, "-smp", "%u,sockets=%u", nodes * cpus, nodes);
    OPTION(command, "-m", "%uM", memory_mib(lab));
    for (unsigned node = 0; nodes > 1 && node < nodes; node++) {
        OPTION(command, "-object", "memory-backend-ram,id=ram%u,size=%uM", node,
               memory_mib(lab) / nodes);
        OPTION(command, "-numa", "node,nodeid=%u,memdev=ram%u,cpus=%u-%u", node, node, node * cpus,
               (node + 1) * cpus - 1);
    }
}

static void add_system(struct strings *command, const char *name)
{
    STRINGS_ADD(command, "-kernel", LAB_IMAGE "/" IMAGE_KERNEL, "-initrd",
                LAB_IMAGE "/" IMAGE_INITRD);
    OPTION(command, "-append",
           IMAGE_CMDLINE " " CLOCK " panic=-1 intel_iommu=on iommu=pt mitigations=off "
                         "systemd.show_status=yes systemd.hostname=%s",
           name);
    OPTION(command, "-serial", "file:%s/console.log", name);
    OPTION(command, "-drive", "file=%s/" IMAGE_DISK ",format=qcow2,if=none,id=root,cache=unsafe",
           name);
    STRINGS_ADD(command, "-drive", "file=" TOOLS_FILE ",format=raw,if=none,id=tools,readonly=on",
                "-device", "virtio-blk-pci,drive=root", "-device", "virtio-blk-pci,drive=tools",
                "-device", "virtio-rng-pci", "-fw_cfg",
                CREDENTIAL "lab.host_key,file=" LAB_HOST_KEY, "-fw_cfg",
                CREDENTIAL "lab.user_key,file=" LAB_USER_KEY ".pub");
}

static void add_management(struct strings *command, const struct lab *lab, unsigned host)
{
    OPTION(command, "-netdev",
           "user,id=management,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:%u-:22",
           lab->ssh_ports[host]);
    STRINGS_ADD(command, "-device", "virtio-net-pci,netdev=management,romfile=");
}

static unsigned complex_bus(unsigned rail)
{
    return FIRST_COMPLEX_BUS + rail % 2 * BUSES_PER_COMPLEX;
}

char *emulator_adapter_address(const struct lab *lab, unsigned host, unsigned rail)
{
    return text_format("0000:%02x:00.0",
                       lab_has_two_nodes(lab, host) ? complex_bus(rail) + 1 + rail / 2 : 1 + rail);
}

static void add_adapter(struct strings *command, const struct lab *lab, unsigned host,
                        unsigned rail, int cable)
{
    bool has_nodes = lab_has_two_nodes(lab, host);
    AUTO_FREE char *bus = has_nodes ? text_format("complex%u", rail % 2) : xstrdup("pcie.0");

    OPTION(command, "-netdev", "dgram,id=rail%u,local.type=fd,local.str=%d", rail, cable);
    /* Only a root complex of its own gives an adapter a NUMA node. The first adapter is on the
     * second node, to catch code that assumes the first, and the others take turns. */
    if (has_nodes && rail < 2)
        OPTION(command, "-device", "pxb-pcie,bus=pcie.0,id=%s,bus_nr=%u,numa_node=%u", bus,
               complex_bus(rail), 1 - rail);
    OPTION(command, "-device", "pcie-root-port,id=riser%u,slot=%u,bus=%s", rail, rail + 1, bus);
    OPTION(command, "-device", "igb,bus=riser%u,netdev=rail%u,romfile=,mac=02:00:00:%02x:%02x:00",
           rail, rail, rail, host + 1);
}

/* For trying `devices:`. The first has an IOMMU group to itself, and the other two share one. */
static void add_spare_devices(struct strings *command)
{
    STRINGS_ADD(command, "-device", "edu,bus=pcie.0,addr=10.0", "-device",
                "pci-testdev,bus=pcie.0,addr=11.0,multifunction=on", "-device",
                "pci-testdev,bus=pcie.0,addr=11.1");
}

/* Keeps the log of the boot before, which tells why it ended. */
static void set_aside(const char *name, const char *log)
{
    AUTO_FREE char *current = text_format("%s/%s.log", name, log);
    AUTO_FREE char *previous = text_format("%s/%s.previous.log", name, log);

    rename(current, previous);
}

pid_t emulator_start(const struct lab *lab, unsigned host, const int *cables)
{
    int inherited[LAB_MAX_ADAPTERS];
    struct host_name name = lab_host_name(host);
    AUTO_FREE char *log_path = text_format("%s/emulator.log", name.text);
    AUTO_STRINGS struct strings command = {0};

    STRINGS_ADD(&command, "setpriv", "--pdeathsig", "TERM");
    strings_add(&command, EMULATOR "/ld-linux-x86-64.so.2");
    OPTION(&command, "--library-path", EMULATOR);
    strings_add(&command, EMULATOR "/qemu-system-x86_64");
    OPTION(&command, "-L", EMULATOR "/firmware");
    STRINGS_ADD(&command, "-name", name.text, "-no-user-config", "-nodefaults", "-no-reboot",
                "-display", "none", "-machine", "q35,kernel-irqchip=split,sata=off,smbus=off",
                "-device", IOMMU);
    add_processors(&command, lab, host);
    add_system(&command, name.text);
    add_spare_devices(&command);
    add_management(&command, lab, host);
    for (unsigned rail = 0; rail < lab->adapters; rail++) {
        /* Unlike the cable itself, the copy stays open in a child. */
        inherited[rail] = dup(cables[rail]);
        add_adapter(&command, lab, host, rail, inherited[rail]);
    }
    set_aside(name.text, "console");
    set_aside(name.text, "emulator");

    AUTO_CLOSE int log = open(log_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    pid_t pid = log < 0 ? -1
                        : process_start(strings_vector(&command),
                                        (struct process_streams){-1, log, log}, 0);

    for (unsigned rail = 0; rail < lab->adapters; rail++)
        close_descriptor(&inherited[rail]);
    return pid;
}
