#!/usr/bin/env bats
# What runs on machines that have no cluster, tried on the empty hypervisor.
# ctest: slow spare
# shellcheck disable=SC2154
bats_require_minimum_version 1.5.0
load helper

teardown() {
    on_host hv3 'rdma link delete plain0; ip link delete plain; userdel -rf visitor' 2>/dev/null || true
}

@test "check --hosts proves RDMA as a user without root, through a copied helper" {
    on_host hv3 'set -e; useradd -m -p "*" visitor; modprobe -a rdma_rxe ib_uverbs
        ip link add plain type dummy; ip address add 198.51.100.1/24 dev plain; ip link set plain up
        rdma link add plain0 type rxe netdev plain; udevadm settle'
    run -0 --separate-stderr vfloom check --hosts visitor@hv3,hv3 --ssh-config "$LAB/ssh_config" --json
    jq -e '.nodes[0].user == "visitor" and .findings == []
           and .traffic == [{nodes: ["visitor@hv3", "hv3"], rail: 1, passed: true}]' <<<"$output"
    on_host hv3 'ls ~visitor/.cache/vfloom/*/bin/vfloom-guest'
}

@test "selftest proves and times RDMA on an empty hypervisor, and leaves it empty" {
    local report=$BATS_TEST_TMPDIR/report.tar.gz
    run -0 --separate-stderr vfloom selftest --hosts hv3 --ssh-config "$LAB/ssh_config" \
        --memory 384MiB -o "$report" --json
    jq -e '[.steps[].result] == [range(5) | "passed"]
           and .speed.latency_microseconds > 0 and .speed.bytes_per_second > 0' <<<"$output"
    tar -xzOf "$report" vfloom-report/check.json | jq -e '.traffic[0].passed'
    tar -xzOf "$report" vfloom-report/selftest.json | jq -e .speed
    [ -z "$(on_host hv3 'virsh list --all --name; ls /var/lib/vfloom/guests')" ]
    [ "$(on_host hv3 "cat /sys/bus/pci/devices/$(adapter_of hv3)/sriov_numvfs")" = 0 ]
}
