#!/usr/bin/env bats
# Running guests of two tenants, through what happens to a hypervisor.
# ctest: slow timeout=1800 spare
# shellcheck disable=SC2016,SC2154
bats_require_minimum_version 1.5.0
load helper
load spare

setup() { cd "$BATS_FILE_TMPDIR" || return; }
teardown_file() { clear_spare; }

# Boots are what costs time here, so a test takes over whichever guests an earlier one left.
# have_two_tenants GUESTS: cluster a has these, running. Cluster b has one, stopped.
have_two_tenants() {
    describe a "$1" 'fabric: {vlan: 10}'
    vfloom up -f a.yaml --yes --no-check
    describe b b1 'fabric: {vlan: 20}'
    if guest_is b.yaml b1 absent; then vfloom up -f b.yaml --yes --no-check; fi
    vfloom stop -f b.yaml --yes
}

boot_of() { in_guest "$1" "$2" 'cat /proc/sys/kernel/random/boot_id'; }

# reaches FILE GUEST ADDRESS: whether the guest gets an answer from that address's sshd.
reaches() { in_guest "$1" "$2" "timeout 8 bash -c '</dev/tcp/$3/22'"; }

@test "guests of two clusters reach each other until each cluster has its VLAN" {
    clear_spare
    describe a a1
    describe b b1
    vfloom up -f a.yaml --no-check
    boot=$(boot_of a.yaml a1)
    describe a 'a[1-2]'
    vfloom up -f a.yaml --no-check
    vfloom up -f b.yaml --no-check
    [ "$(boot_of a.yaml a1)" = "$boot" ]
    mate=$(guest_field a.yaml a2 address)
    stranger=$(guest_field b.yaml b1 address)
    reaches a.yaml a1 "$stranger"

    describe a 'a[1-2]' 'fabric: {vlan: 10}'
    vfloom up -f a.yaml --yes --no-check
    describe b b1 'fabric: {vlan: 10}'
    run -1 vfloom up -f b.yaml --yes
    [[ $output == *"cluster a holds VLAN 10"* ]]
    describe b b1 'fabric: {vlan: 20}'
    vfloom up -f b.yaml --yes --no-check
    wait_for 60 reaches a.yaml a1 "$mate"
    run ! reaches a.yaml a1 "$stranger"
    run ! reaches b.yaml b1 "$mate"
}

@test "removing a guest disturbs no other" {
    have_two_tenants 'a[1-2]'
    boot=$(boot_of a.yaml a1)
    describe a a1 'fabric: {vlan: 10}'
    vfloom up -f a.yaml --yes --no-check
    [ "$(boot_of a.yaml a1)" = "$boot" ]
    [[ $(spare_snapshot) != *a.a2* ]]
}

has_its_vf() {
    [ "$(in_guest a.yaml a1 'cat /sys/bus/pci/drivers/igbvf/0000:*/net/*/address')" = \
        "$(guest_field a.yaml a1 mac)" ] && guest_is a.yaml a1 running &&
        on_spare 'ip link' | grep -q "$(guest_field a.yaml a1 mac).*vlan 10"
}

@test "after the adapter's driver is reloaded, a running guest gets its VF back" {
    have_two_tenants a1
    boot=$(boot_of a.yaml a1)
    on_spare 'rmmod igb && modprobe igb'
    wait_for 180 has_its_vf
    [ "$(boot_of a.yaml a1)" = "$boot" ]
    wait_for 120 vfloom check -f a.yaml
}

@test "after a power cut the guest returns with its identity and files; a stopped one stays off" {
    have_two_tenants a1
    in_guest a.yaml a1 'echo kept >/var/tmp/mark && sync'
    reboot_host "$SPARE" 'echo b >/proc/sysrq-trigger'
    wait_for 400 has_its_vf
    [ "$(in_guest a.yaml a1 'cat /var/tmp/mark')" = kept ]
    guest_is b.yaml b1 stopped
    run -0 --separate-stderr vfloom status -f a.yaml --json
    [ "$(finding_ids)" = "" ]
}

@test "a lost journal is rebuilt from libvirt" {
    have_two_tenants a1
    in_guest a.yaml a1 'echo kept >/var/tmp/mark'
    on_spare 'echo "{" >/var/lib/vfloom/journal.json'
    run -1 --separate-stderr vfloom down -f a.yaml --yes --json
    [ "$(finding_ids)" = journal-unreadable ]
    on_spare 'rm /var/lib/vfloom/journal.json'
    guest_is a.yaml a1 running
    vfloom up -f a.yaml --no-check
    [ "$(in_guest a.yaml a1 'cat /var/tmp/mark')" = kept ]
    # Only the journal knew that it was stopped on purpose.
    guest_is b.yaml b1 down
}
