#!/usr/bin/env bats
# Changes on an empty hypervisor. No test here waits for a guest to boot.
# ctest: alone
# shellcheck disable=SC2016,SC2154
bats_require_minimum_version 1.5.0
load helper
load spare

setup() { cd "$BATS_FILE_TMPDIR" || return; }

teardown() {
    clear_spare
    on_spare 'virsh undefine c.g; userdel -r operator1; true' >/dev/null 2>&1
    stand_in_unload "$SPARE"
}

@test "killed after every single step, up and down still converge, and leave the host as found" {
    describe c g 'fabric: {mtu: 4000, vlan: 5}'
    found=$(spare_snapshot)
    kill_after 1
    for ((steps = 0; steps < 40; steps++)); do
        up_without_boot c.yaml
        [ "$ended" = killed ] || break
    done
    ((steps >= 10 && steps < 40))
    run -1 --separate-stderr vfloom status -f c.yaml --json
    [ "$(finding_ids)" = guest-not-ready ]
    run -0 spare_snapshot
    [[ $output == *sriov_numvfs:3*mtu:4000*/run/libvirt/qemu/c.g.xml*c.g/disk.qcow2* ]]
    [[ $output == *"vf 0 "*"$(guest_field c.yaml g mac)"*"vlan 5, spoof checking on"* ]]

    for ((steps = 0; steps < 40; steps++)); do
        run --separate-stderr vfloom down -f c.yaml --yes --json
        [ "$(finding_ids)" = change-failed ] || break
    done
    ((status == 0 && steps >= 8))
    diff <(echo "$found") <(spare_snapshot)
}

@test "an InfiniBand guest's VF gets both GUIDs and the link policy, in an adopted pool" {
    stand_in_load "$SPARE"
    pf=/sys/bus/pci/devices/$(adapter_of "$SPARE")
    on_spare "echo 0 >$pf/sriov_drivers_autoprobe; echo 2 >$pf/sriov_numvfs"
    found=$(spare_snapshot)
    describe c g 'fabric: {type: infiniband, pkey: 0x0010}' 'home: {shared: false}'
    up_without_boot c.yaml
    read -r node port < <(vfloom validate c.yaml --json | jq -r '.guests[0] | "\(.node_guid) \(.guid)"')
    run -0 on_spare 'ip link show ib0 | grep "vf 0"'
    [[ $output == *"NODE_GUID $node, PORT_GUID $port, link-state auto"* ]]

    describe d h 'fabric: {pkey: 0x0010}' 'home: {shared: false}'
    run -1 vfloom up -f d.yaml
    [[ $output == *"cluster c holds P_Key 0x0010"* ]]

    vfloom down -f c.yaml --yes
    diff <(echo "$found") <(spare_snapshot)
    on_spare "echo 0 >$pf/sriov_numvfs; echo 1 >$pf/sriov_drivers_autoprobe"
}

@test "a foreign domain with a guest's name is refused, or set aside on request and put back" {
    describe c g
    on_host "$SPARE" 'virsh define /dev/stdin' <<<"<domain type='kvm'><name>c.g</name>
        <memory>65536</memory><os><type machine='q35'>hvm</type></os></domain>"
    foreign=$(on_spare 'virsh dumpxml c.g')
    found=$(spare_snapshot)
    run -1 --separate-stderr vfloom up -f c.yaml --json
    [ "$(finding_ids)" = domain-foreign ]
    vfloom down -f c.yaml --yes
    diff <(echo "$found") <(spare_snapshot)

    run -1 vfloom up -f c.yaml --adopt --boot-timeout 1
    [[ $output == *"started g with VF"*"[guest-boot-failed] g"* ]]
    vfloom down -f c.yaml --yes
    [ "$(on_spare 'virsh dumpxml c.g')" = "$foreign" ]
}

@test "cores that a foreign domain pins are left to it" {
    on_host "$SPARE" 'virsh define /dev/stdin' <<<"<domain type='kvm'><name>c.g</name><vcpu>2</vcpu>
        <cputune><vcpupin vcpu='0' cpuset='2'/><vcpupin vcpu='1' cpuset='2-3'/></cputune>
        <memory>65536</memory><os><type machine='q35'>hvm</type></os></domain>"
    describe d h
    run -0 --separate-stderr vfloom plan -f d.yaml --json
    [ "$(jq -r '.guests[0].host_cpus' <<<"$output")" = 1 ]
}

@test "preflight names too few VFs, too little memory and a stopped libvirt, and changes nothing" {
    found=$(spare_snapshot)
    describe c g
    sed -i 's/vfs: 3/vfs: 8/' c.yaml
    run -1 --separate-stderr vfloom up -f c.yaml --json
    [ "$(finding_ids)" = vf-short ]
    describe c g
    sed -i s/512MiB/64GiB/ c.yaml
    run -1 --separate-stderr vfloom up -f c.yaml --json
    [ "$(finding_ids)" = memory-short ]
    on_spare 'systemctl stop "libvirtd*"'
    run -1 --separate-stderr vfloom up -f c.yaml --json
    [ "$(finding_ids)" = libvirt-down ]
    diff <(echo "$found") <(spare_snapshot)
}

@test "a member of the group vfloom goes from init to down with no root login; others are refused" {
    on_spare 'useradd -m operator1'
    run -1 vfloom init --hosts "operator1@$SPARE" --ssh-config "$LAB/ssh_config" -f own.yaml
    [[ $output == *"[access-denied]"*"usermod -aG vfloom operator1"* ]]
    on_spare 'usermod -aG vfloom operator1'
    vfloom init --hosts "operator1@$SPARE" --ssh-config "$LAB/ssh_config" -f own.yaml
    up_without_boot own.yaml
    [ "$ended" = finished ]

    on_spare 'gpasswd -d operator1 vfloom'
    run -1 --separate-stderr vfloom down -f own.yaml --yes --json
    [ "$(finding_ids)" = access-denied ]
    run -1 --separate-stderr vfloom exec -f own.yaml --json -- true
    [ "$(finding_ids)" = access-denied ]
    on_spare 'usermod -aG vfloom operator1'
    run -0 --separate-stderr vfloom down -f own.yaml --yes --json
    [[ $(actions) == "remove vcn01"* ]]
}

@test "hosts shows each host's clusters and room without a description, and names a silent host" {
    cd "$BATS_TEST_TMPDIR"
    { printf 'Host closed\n  HostName 127.0.0.1\n  Port 1\n' && cat "$LAB/ssh_config"; } >ssh_config
    run -1 --separate-stderr vfloom hosts --hosts hv1,closed --json --ssh-config ssh_config
    jq -e '.hosts[0] | .clusters == [{name: "lab", guests: ["vcn1"], has_home: true, drained: false}] and
        .free_vfs == .vfs - 1 and .free_cpus < .cpus and .free_memory_bytes > 0' <<<"$output"
    jq -e '.hosts[1].reachable == false and .findings[0].where == ["closed"]' <<<"$output"
    run -0 vfloom hosts -f "$CLUSTER"
    [[ ${lines[2]} == hv2*" of "*"lab (vcn2)" ]]
}
