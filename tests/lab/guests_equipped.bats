# One cluster with all that a description can give guests. Boots are what costs time here, so a test
# takes over the guest that an earlier one left.
# hv3 has CPUs 0-1 on node 0, and CPUs 2-3 and the adapter on node 1.
# ctest: slow timeout=1500 spare
# shellcheck disable=SC2016,SC2154
bats_require_minimum_version 1.5.0
load helper
load spare

# write_description LINE...
write_description() {
    printf '%s\n' "name: rich" "hosts: [{names: $SPARE, ssh_config: $LAB/ssh_config, vfs: 2}]" \
        "users: [{name: alice, uid: 1500, gid: 100, ssh_keys: ['$(cat key.pub)']}, {name: bob}]" \
        "$@" >rich.yaml
}

set_huge_pages() {
    on_spare "echo $1 | tee /sys/devices/system/node/node?/hugepages/hugepages-2048kB/nr_hugepages"
}

# Neither node will have the pages for it alone. More CPUs would spin for minutes here.
describe_wide() {
    write_description 'guests:
  - {names: wide, cpus: 2, memory: 768MiB, hugepages: 2MiB, devices: "1234:11e8"}
mounts:
  - {path: /software, source: /srv/rich/software, read_only: true}
  - {path: /projects, source: "198.51.100.1:/srv/rich/projects"}
networks: [{bridge: rich0}]'
}

give_huge_pages() {
    set_huge_pages 256
    on_spare 'mountpoint -q /dev/hugepages ||
        { mount -m -t hugetlbfs -o pagesize=2M none /dev/hugepages && systemctl restart libvirtd; }'
}

have_wide() {
    give_huge_pages
    describe_wide
    rich up --yes --no-check
}

have_small() {
    write_description 'guests: [{names: small, cpus: 1, memory: 512MiB}]' \
        'networks: [{network: rich, address: 203.0.113.2/24}]'
    rich up --yes --no-check
}

have_bare_host() {
    clear_spare
    set_huge_pages 0
    on_spare '! mountpoint -q /dev/hugepages || { umount /dev/hugepages && systemctl restart libvirtd; }'
}

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    ssh-keygen -q -t ed25519 -N '' -f key
    describe_wide
    on_host "$SPARE" sh -e <<'SCRIPT'
mkdir -p /srv/rich/software /srv/rich/projects /run/systemd/network
echo on-the-host >/srv/rich/software/file
chmod 777 /srv/rich/*
ip link add rich0 type bridge
printf '%s\n' [Match] Name=rich0 [Network] Address=198.51.100.1/24 DHCPServer=yes \
    ConfigureWithoutCarrier=yes >/run/systemd/network/rich0.network
systemctl start systemd-networkd.service nfs-server.service
exportfs -o rw 198.51.100.0/24:/srv/rich/projects
echo '<network><name>rich</name><bridge name="rich1"/></network>' | virsh net-create /dev/stdin
ip address add 203.0.113.1/24 dev rich1
SCRIPT
}

teardown_file() {
    have_bare_host
    on_spare 'virsh net-destroy rich; systemctl stop nfs-server.service "systemd-networkd.*"
        ip link delete rich0; rm -r /srv/rich /run/systemd/network/rich0.network'
}

setup() { cd "$BATS_FILE_TMPDIR" || return; }

rich() { vfloom "$1" -f rich.yaml "${@:2}"; }

@test "a shortage of huge pages is named before anything starts, and so is a missing hugetlbfs" {
    have_bare_host
    describe_wide
    before=$(spare_snapshot)
    run -1 --separate-stderr rich up --json
    [ "$(finding_ids)" = hugepages-short ]
    [[ $output == *"384 free huge pages of 2 MiB"* ]]
    [ "$(spare_snapshot)" = "$before" ]
    set_huge_pages 256
    run -1 rich up
    [[ $output == *"no hugetlbfs with pages of 2 MiB is mounted"* ]]
}

@test "up shows the placement, and makes a cluster that passes its check" {
    clear_spare
    give_huge_pages
    describe_wide
    run -0 rich up
    [[ $output == *"host CPUs 1-2 on nodes 0-1, 2 MiB pages"*"device 0000:00:10.0"* ]]
}

@test "the host runs a guest on its own cores, with huge pages from their nodes" {
    have_wide
    run -0 on_spare 'cd /proc/$(cat /run/libvirt/qemu/rich.wide.pid)
        for task in task/*; do
            echo "$(cat $task/comm) on $(sed -n "s/^Cpus_allowed_list:\s*//p" $task/status)."
        done
        grep " huge " numa_maps'
    [[ $output == *"qemu-system-x86 on 0."* ]]
    [[ $output == *"CPU 0/KVM on 1."*"CPU 1/KVM on 2."* ]]
    grep 'bind:0 .* N0=192 kernelpagesize_kB=2048' <<<"$output"
    grep 'bind:1 .* N1=192 kernelpagesize_kB=2048' <<<"$output"
}

@test "a guest that spans nodes sees them, with its VF and its device each on the right one" {
    have_wide
    run -0 rich ssh wide 'cat /sys/devices/system/node/node?/cpulist
        cat /sys/bus/pci/drivers/igbvf/0000:*/numa_node
        cat /sys/bus/pci/devices/$(lspci -Dn -d 1234:11e8 | cut -d " " -f 1)/numa_node'
    [ "${lines[*]}" = "0 1 1 0" ]
}

@test "a host's folder arrives by virtiofs, and a server's by NFS" {
    have_wide
    run -0 rich ssh wide 'cat /software/file; findmnt -no FSTYPE /software
        findmnt -no FSTYPE /projects; echo from-wide >/projects/file; ! touch /software/new 2>&-'
    [ "${lines[*]}" = "on-the-host virtiofs nfs4" ]
    [ "$(on_spare 'cd /srv/rich/projects && stat -c %u:%g file && cat file' | xargs)" = \
        "1500:100 from-wide" ]
}

@test "not even the guest's root can write to a read-only folder" {
    have_wide
    run ! rich exec --root -- sh -c 'mount -o remount,rw /software && touch /software/new'
    [[ $output == *"/software/new"*"Read-only file system"* ]]
    on_spare '[ ! -e /srv/rich/software/new ]'
}

@test "the home outlives the removal of a guest, whose device goes back to the host" {
    have_wide
    rich ssh wide 'echo kept >from-wide'
    have_small
    [ "$(rich ssh small 'cat from-wide')" = kept ]
    on_spare '[ ! -e /sys/bus/pci/devices/0000:00:10.0/driver ] && [ ! -e /run/vfloom/read-only ]'
}

@test "the appliance compiles C++ and Fortran" {
    have_small
    printf '#include <cstdio>\nint main() { std::puts("C++"); }\n' >hello.cpp
    printf 'print "(a)", "Fortran"\nend\n' >hello.f90
    rich cp hello.cpp hello.f90 small:
    run -0 rich ssh small 'g++ hello.cpp && ./a.out && gfortran hello.f90 && ./a.out'
    [ "${lines[*]}" = "C++ Fortran" ]
}

@test "a user's key lets her in over a libvirt network, and into no other account" {
    have_small
    login() {
        ssh -F none -i key -o IdentitiesOnly=yes -o BatchMode=yes -o StrictHostKeyChecking=no \
            -o UserKnownHostsFile=/dev/null -o LogLevel=error \
            -o ProxyCommand="ssh -F '$LAB/ssh_config' -W %h:%p $SPARE" "$1@203.0.113.2" "$2"
    }
    run -0 login alice 'id -u; id -g; id -u bob; stat -c %U ~bob; command -v vfloom'
    [ "${lines[*]}" = "1500 100 1000 bob /opt/vfloom/bin/vfloom" ]
    run -255 login bob true
    [[ $output == *"Permission denied"* ]]
    run -255 rich ssh small 'ssh small echo in; ssh -o BatchMode=yes bob@small true'
    [[ $output == in*"Permission denied"* ]]
}

@test "rebuild asks first, gives a fresh disk, and keeps the home" {
    have_small
    rich ssh small 'echo kept >in-home && touch /var/tmp/on-its-disk'
    run -1 --separate-stderr rich rebuild --json </dev/null
    [ "$(finding_ids)" = change-declined ]
    rich rebuild --yes
    [ "$(rich ssh small '[ ! -e /var/tmp/on-its-disk ] && cat in-home')" = kept ]
}

@test "down lists the home before it deletes it" {
    have_small
    run -0 rich down --yes
    [[ $output == *"remove-home"*"[deletes] the shared home"* ]]
    on_spare '[ ! -e /var/lib/vfloom/homes ] && [ -z "$(losetup -l)" ]'
}
