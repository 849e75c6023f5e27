#!/usr/bin/env bats
# A guest's data and its home, through reboots, a full host and changes that fail.
# ctest: slow timeout=2400 spare
# shellcheck disable=SC2016,SC2154
bats_require_minimum_version 1.5.0
load helper
load spare

HOME_LOG='journalctl -b -o cat -u vfloom-home-c'

setup() {
    cd "$BATS_FILE_TMPDIR" || return
    describe c g 'home: {size: 128MiB}'
    vfloom up -f c.yaml --yes --no-check
    mark=mark-$RANDOM
    in_guest c.yaml g "echo $mark | tee on-home >/var/tmp/on-disk"
}

teardown() {
    remove_stranger
    on_spare "rm -f /var/lib/vfloom/filler; ip link set $(spare_interface) up"
}

teardown_file() { clear_spare; }

has_both_marks() { [ "$(in_guest c.yaml g 'cat on-home /var/tmp/on-disk' | xargs)" = "$mark $mark" ]; }

@test "a clean reboot shuts the guest down and then the home, even after the journal was lost" {
    vfloom exec -f c.yaml --root -- sh -c "sysctl vm.dirty_writeback_centisecs=0 && echo $mark >/root/unsynced"
    reboot_host "$SPARE" 'rm /var/lib/vfloom/journal.json && systemctl reboot'
    run -1 vfloom status -f c.yaml
    [[ $output != *"vfloom did not stop it"* ]]
    wait_for 400 is_fine c.yaml
    has_both_marks
    vfloom exec -f c.yaml --root -- grep "$mark" /root/unsynced
    [[ $(on_spare "$HOME_LOG") != *checking* ]]
}

@test "after a power cut the home is checked before it is served" {
    in_guest c.yaml g sync
    reboot_host "$SPARE" 'echo b >/proc/sysrq-trigger'
    wait_for 400 is_fine c.yaml
    [[ $(on_spare "$HOME_LOG") == *"not unmounted cleanly"*"c.img: "*files* ]]
    has_both_marks
}

guest_says() { [[ $(vfloom status -f c.yaml 2>&1) == *"$1"* ]]; }

@test "a guest whose port comes up minutes after its boot joins the fabric by itself" {
    vfloom stop -f c.yaml
    vfloom start -f c.yaml >log 2>&1 &
    wait_for 120 grep -q 'started g' log
    on_spare "ip link set $(spare_interface) down"
    wait $! || true
    guest_says '[guest-not-ready] g'
    on_spare "ip link set $(spare_interface) up"
    wait_for 300 is_fine c.yaml
    has_both_marks
}

@test "on a full host the home still takes all that it promised" {
    # The guest's own disk has no such promise, and a write to its journal would pause it.
    on_spare 'd=/var/lib/vfloom/guests/c.g/disk.qcow2 && fallocate --keep-size -l $(($(stat -c %s $d) + (64 << 20))) $d'
    on_spare 'cd /var/lib/vfloom && { fallocate -l $(($(stat -f -c "%f * %S" .) - (32 << 20))) filler
        head -c 64M /dev/zero >>filler; sync; true; }'
    in_guest c.yaml g 'yes | head -c 16M >large && sync large && rm large'
    [[ $(on_spare dmesg) != *"I/O error"* ]]
}

@test "a rebuild whose fresh disk does not boot puts the former one back" {
    run -1 vfloom rebuild -f c.yaml --yes --boot-timeout 1
    [[ $output == *"[guest-boot-failed] g"*"has its former one back"* ]]
    wait_for 400 is_fine c.yaml
    has_both_marks
}

@test "a guest that was to be replaced keeps its disk until its successor works" {
    describe c h 'home: {size: 128MiB}'
    run -1 vfloom up -f c.yaml --yes --boot-timeout 1
    [[ $output == *"g: its files are still there"* ]]
    describe c g 'home: {size: 128MiB}'
    vfloom up -f c.yaml --yes --no-check
    has_both_marks
}

@test "up replaces no lost home, and undoes a restored one that cannot be served" {
    on_spare 'systemctl stop vfloom-home-c && cd /var/lib/vfloom/homes && mv c.img c.former'
    run -1 vfloom up -f c.yaml --yes --no-check
    [[ $output == *"the shared home is gone"* ]]
    on_spare 'truncate -s 128M /var/lib/vfloom/homes/c.img'
    run -1 vfloom up -f c.yaml --yes --no-check
    [[ $output == *"the former one is back"* ]]
    vfloom up -f c.yaml --yes --no-check
    wait_for 300 is_fine c.yaml
    has_both_marks
}

@test "a missing folder is found before the guest is stopped for it" {
    describe c g 'home: {size: 128MiB}' 'mounts: [{path: /data, source: /srv/absent}]'
    run -1 vfloom up -f c.yaml --yes
    [[ $output == *"[mount-failed] g"* && $output != *"stopped g"* ]]
    has_both_marks
}

@test "a guest does not take an address that another machine has, and keeps its own" {
    own=$(guest_field c.yaml g address)
    add_stranger 172.29.0.77/32
    sed -i 's/cpus: 1/address: 172.29.0.77, &/' c.yaml
    run -1 --separate-stderr vfloom up -f c.yaml --yes --json
    remove_stranger
    [ "$(finding_ids)" = identity-taken ]
    addresses=$(vfloom exec -f c.yaml --root -- ip -4 -brief address)
    [[ $addresses == *" $own/"* && $addresses != *172.29.0.77* ]]
    # The home still serves it at that address, also once its agent has tried again.
    sleep 12
    in_guest c.yaml g 'cd /home/vfloom && echo more >after && sync after'
    has_both_marks

    # Now that the address is free the guest moves to it, and its home follows at once.
    vfloom up -f c.yaml --yes --no-check
    vfloom exec -f c.yaml --timeout 20 -- sh -c 'cd /home/vfloom && echo moved >after && sync after'
}

@test "growing asks first and reserves the new space, and --delete-home deletes" {
    describe d h 'fabric: {vlan: 7}' 'home: {size: 64MiB}'
    up_without_boot d.yaml
    sed -i s/64MiB/256MiB/ d.yaml
    run -1 vfloom up -f d.yaml </dev/null
    [[ $output == *"drops file locks"*"[change-declined]"* ]]
    vfloom up -f d.yaml --yes --no-check
    (($(on_spare "stat -c '%b * %B >= 256 << 20' /var/lib/vfloom/homes/d.img")))
    (($(in_guest d.yaml h 'stat -f -c "%b * %S" .') > 200 << 20))

    describe d h 'fabric: {vlan: 7}' 'home: {shared: false}'
    vfloom up -f d.yaml --yes --no-check --delete-home
    on_spare '[ ! -e /var/lib/vfloom/homes/d.img ]'
    vfloom down -f d.yaml --yes
}
