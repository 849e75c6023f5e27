#!/usr/bin/env bats
# A cluster that the first release made, on that release's images, is upgraded to this tree.
# ctest: slow own-lab timeout=3000
# shellcheck disable=SC2016,SC2154
bats_require_minimum_version 1.5.0
load helper
load spare
load ../support/released

released() { VFLOOM_CACHE=$RELEASED/cache "$RELEASED/build/prefix/bin/$1" "${@:2}"; }

setup() {
    [ -z "${VFLOOM_TEST_LAB:-}" ] || skip "it starts a lab of its own"
    [ "$EUID" = 0 ] || skip "only root builds images"
    build_release
    cd "$BATS_TEST_TMPDIR" || return
    LAB=$PWD/lab CLUSTER=$PWD/lab/cluster.yaml
}

teardown() { if [ -e "$BATS_TEST_TMPDIR/lab/lab.json" ]; then vfloom lab down --dir "$BATS_TEST_TMPDIR/lab"; fi; }

# That release gives up when the emulator loses a CPU's timer during a boot.
start_released_lab() {
    run released vfloom lab up --dir "$LAB"
    [ "$status" != 0 ] || return 0
    [[ $output == *"the timer of an emulated CPU stopped"* ]]
    released vfloom lab down --dir "$LAB"
    released vfloom lab up --dir "$LAB"
}

identities() {
    vfloom status -f "$CLUSTER" --json | jq -c '.guests[] | [.name, .host, .vf, .address, .mac, .guid]'
    vfloom exec -f "$CLUSTER" --root -- sh -c 'echo $(cat /etc/machine-id /sys/class/dmi/id/product_uuid \
        /sys/bus/pci/drivers/igbvf/0000:*/net/*/address /etc/ssh/*.pub) $(findmnt -no SOURCE /home)' | sort
}

all_is_intact() {
    diff first-identities <(identities)
    [ "$(vfloom exec -f "$CLUSTER" -- cat on-home /var/tmp/on-disk | sort | xargs)" = \
        "vcn1: kept vcn1: vcn1 vcn2: kept vcn2: vcn2" ]
    vfloom run -f "$CLUSTER" --node-timeout 60 -n 2 ./ring
    on_guest vcn1 'vfloom run --node-timeout 60 -n 2 ./ring' </dev/null
}

has_tunnel() { on_guest --root vcn2 'ip link show vfloom-home' </dev/null; }

@test "identities, disks, the home and an old binary outlast the upgrade" {
    start_released_lab
    released vfloom up -f "$CLUSTER"
    released vfloom-mpicc -o ring "$RELEASED/source/host/lab/demo/ring.c"
    released vfloom cp -f "$CLUSTER" ring :
    released vfloom exec -f "$CLUSTER" -- sh -c 'echo kept >on-home; uname -n >/var/tmp/on-disk'
    identities >first-identities

    run -1 vfloom restart -f "$CLUSTER" --yes
    [[ $output == *"[agent-mismatch] hv1, hv2: its agent is too old"* ]]
    all_is_intact

    VFLOOM_TEST_LAB=$LAB "$TEST_SOURCE/tests/lab/sync" --hosts-only
    wait_for 60 is_fine "$CLUSTER"
    run -1 released vfloom restart -f "$CLUSTER"
    [[ $output == *"[agent-mismatch]"*"command is too old"* ]]
    run -0 vfloom up -f "$CLUSTER"
    [[ $output == *"[home-open]"* ]]
    run ! has_tunnel
    all_is_intact

    vfloom restart -f "$CLUSTER" --yes
    run -0 vfloom up -f "$CLUSTER"
    [[ $output != *"[home-open]"* ]]
    has_tunnel
    all_is_intact

    # The hypervisors now boot with this tree's programs, and `lab down` must lose nothing.
    on_guest --root vcn2 'sysctl vm.dirty_writeback_centisecs=0 && echo kept >/root/unsynced' </dev/null
    vfloom lab down --dir "$LAB"
    vfloom lab up --dir "$LAB"
    wait_for 600 is_fine "$CLUSTER"
    [ "$(on_guest --root vcn2 'cat /root/unsynced' </dev/null)" = kept ]
    all_is_intact
}
