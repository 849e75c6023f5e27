#!/usr/bin/env bats
# What the lab does about the emulator's faults, which docs/lab.md lists.
# ctest: spare
bats_require_minimum_version 1.5.0
load helper

setup_file() {
    on_host hv3 'cat >/run/count && install /run/count /root/count_interrupts' <"$TEST_PROGRAMS/count_interrupts"
}

teardown_file() { on_host hv3 -n 'rm -f /run/count /root/count_interrupts'; }

@test "a guest takes each interrupt once while the memory map changes" {
    run -0 on_host hv3 -n './count_interrupts 1000 /sys/bus/pci/devices/0000:00:10.0/config'
    [ "$output" = 1000 ]
}

@test "a hypervisor reaches neither its APIC nor its clock through memory" {
    on_host hv3 -n 'journalctl -k' | grep 'x2apic.* enabled'
    run -0 on_host hv3 -n 'cat /sys/devices/system/clocksource/clocksource0/current_clocksource'
    [ "$output" != hpet ]
}

@test "each hypervisor can run all of the lab's guests without its first CPU" {
    guests=$(vfloom validate -f "$CLUSTER" --json | jq '.guests | length')
    for host in $(lab_hosts); do
        [ "$(on_host "$host" -n nproc)" -gt "$guests" ]
    done
}
