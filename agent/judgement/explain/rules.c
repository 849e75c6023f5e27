#include "agent/judgement/explain/rules.h"

const struct rule rules[] = {
#include "agent/judgement/explain/rules/all.def"
};

const size_t rule_count = COUNT_OF(rules);

const struct rule hints[] = {
#include "agent/judgement/explain/rules/hints.def"
};

const size_t hint_count = COUNT_OF(hints);

static const char *const confirmations[FINDING_ID_COUNT] = {
    [FINDING_MEMLOCK_LOW] = "sh -c 'ulimit -l', started just as the job is (srun, mpirun)",
    [FINDING_NOFILE_LOW] = "sh -c 'ulimit -n', started just as the job is (srun, mpirun)",
    [FINDING_MTT_TOO_SMALL] = "grep . /sys/module/mlx4_core/parameters/log_*mtt*",
    [FINDING_QP_EXHAUSTED] = "rdma resource; ibv_devinfo -v | grep max_qp",
    [FINDING_DRIVER_MISMATCH] = "vfloom check --hosts LIST",
    [FINDING_PROVIDER_MISSING] = "ls /sys/class/infiniband /etc/libibverbs.d; ibv_devices",
    [FINDING_DEVICE_MISSING] = "ls /sys/class/infiniband; lspci -k",
    [FINDING_DEVICE_PERMISSION] = "ls -l /dev/infiniband; ibv_devinfo, as the job's user",
    [FINDING_PORT_DOWN] = "rdma link; ibv_devinfo",
    [FINDING_GUID_INVALID] = "ibv_devices; on the host, ip link show",
    [FINDING_GID_WRONG] = "ibv_devinfo -v | grep GID; ibv_rc_pingpong -g INDEX between two nodes",
    [FINDING_PKEY_MISMATCH] = "grep -v 0x0000 /sys/class/infiniband/*/ports/*/pkeys/*",
    [FINDING_MTU_MISMATCH] = "ibv_devinfo | grep active_mtu, on each node",
    [FINDING_PEER_UNREACHABLE] = "vfloom check --hosts LIST",
    [FINDING_NODE_UNREACHABLE] = "ssh -oBatchMode=yes NODE true",
    [FINDING_SHM_UNAVAILABLE] = "df -h /dev/shm; ls -ld /dev/shm",
    [FINDING_RANK_CRASHED] = "coredumpctl debug, on that node",
    [FINDING_RANK_OOM_KILLED] = "dmesg | grep -i 'killed process', on that node",
    [FINDING_RANK_MISSING] = "the same job with -n 1",
    [FINDING_MPI_MISMATCH] = "ldd PROGRAM | grep mpi; mpiexec --version, on each node",
    [FINDING_PROGRAM_MISSING] = "ls -l PROGRAM, on each node",
    [FINDING_KVM_OFF] = "virt-host-validate qemu",
    [FINDING_LIBVIRT_DOWN] = "systemctl status libvirtd virtqemud",
    [FINDING_MEMORY_SHORT] = "free -h",
    [FINDING_IOMMU_OFF] = "ls /sys/kernel/iommu_groups; cat /proc/cmdline",
    [FINDING_IOMMU_GROUP_SHARED] = "ls /sys/bus/pci/devices/ADDRESS/iommu_group/devices",
    [FINDING_VF_CREATE_FAILED] = "grep . /sys/bus/pci/devices/ADDRESS/sriov_*vfs; dmesg | tail",
    [FINDING_VF_IN_USE] = "fuser -v /dev/vfio/*; virsh list",
    [FINDING_HUGEPAGES_SHORT] = "grep Huge /sys/devices/system/node/node*/meminfo",
    [FINDING_LIBRARY_MISSING] = "ldd PROGRAM, started just as the job is (srun, mpirun)",
    [FINDING_LIBRARY_MISMATCH] = "ldd PROGRAM, started just as the job is (srun, mpirun)",
    [FINDING_NAME_UNRESOLVED] = "getent hosts NODE, on each node",
    [FINDING_INTERFACE_WRONG] = "ip -brief address, on each node",
    [FINDING_TRANSPORT_UNUSABLE] = "fi_info -l; ucx_info -d; ibv_devinfo",
    [FINDING_PROCESS_LIMIT] = "bash -c 'ulimit -u', started just as the job is (srun, mpirun)",
    [FINDING_STACK_SMALL] = "sh -c 'ulimit -s', started just as the job is (srun, mpirun)",
    [FINDING_GPU_UNAVAILABLE] = "nvidia-smi, started just as the job is (srun, mpirun)",
    [FINDING_GPUDIRECT_BLOCKED] = "lsmod | grep peermem; sudo lspci -vvv | grep ACSCtl",
    [FINDING_GUEST_NO_ADDRESS] = "virsh net-dhcp-leases default; virsh console GUEST",
    [FINDING_VFIO_UNAVAILABLE] = "ls -l /dev/vfio; lspci -k",
};

/* The catalogue's fixes for these suit only what vfloom made, and a log may come from anywhere. */
static const char *const general_fixes[FINDING_ID_COUNT] = {
    [FINDING_HOST_INCOMPLETE] = "on the host, install the package that has the program or module",
    [FINDING_GUEST_BOOT_FAILED] = "see where it stops, with virsh console GUEST",
    [FINDING_NETWORK_MISSING] = "start it, or name one from virsh net-list --all or ip link",
};

const char *fix_of(const struct rule *rule, enum finding_id id)
{
    if (rule->fix && id == rule->causes[0])
        return rule->fix;
    return general_fixes[id] ? general_fixes[id] : finding_kinds[id].fix;
}

const char *confirmation_of(enum finding_id id)
{
    return confirmations[id];
}
