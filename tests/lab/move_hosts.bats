# ctest: slow timeout=3000
# Moving a guest that is off or suspended, and suspending across reboots.
bats_require_minimum_version 1.5.0
load helper
load move_helper

setup_file() { learn_cluster; }

teardown() { put_cluster_back; }

@test "an offline move boots the guest from its own disk, and a stopped guest stays stopped" {
    word=$(mark "$B")
    vf move "$B" --to "$HOST_A" --offline
    [ "$(inside "$B" 'cat /root/mark; test ! -e /run/mark')" = "$word" ]
    vf stop "$B"
    vf move "$B" --to "$HOST_B"
    [ "$(guest_has "$B" '.host + " " + .state')" = "$HOST_B stopped" ]
    vf start "$B"
    [ "$(inside "$B" 'cat /root/mark')" = "$word" ]
}

@test "a suspended cluster frees its hosts, outlasts their reboot, and can move meanwhile" {
    first=$(mark "$A") second=$(mark "$B")
    inside "$B" "echo $second >/home/kept"
    vf suspend
    vf hosts --json | jq -e 'all(.hosts[]; .free_vfs == .vfs)'
    run -1 --separate-stderr vf status --json
    [ "$(finding_ids)" = guest-suspended ]
    reboot_host "$HOST_A"
    reboot_host "$HOST_B"
    vf move "$B" --to "$HOST_A"
    [ "$(guest_has "$B" '.host + " " + .state')" = "$HOST_A suspended" ]
    vf move --home --to "$HOST_B" --yes
    vf resume
    [ "$(inside "$A" 'cat /home/kept && rm /home/kept')" = "$second" ]
    is_marked "$A" "$first"
    is_marked "$B" "$second"
    vf check
}

@test "saved memory is not put back on a disk that has been used since" {
    mark "$B"
    vf suspend
    on_host "$HOST_B" -n "touch /var/lib/vfloom/guests/$NAME.$B/disk.qcow2"
    vf resume
    inside "$B" 'test ! -e /run/mark'
}

@test "a home whose restore was cut short does not move, so the former one can come back" {
    local stem=/var/lib/vfloom/homes/$NAME
    inside "$A" 'echo precious >/home/kept && sync /home/kept'
    # What a killed restore leaves, had the backup held a home that cannot be served.
    on_host "$HOST_A" -n "systemctl stop vfloom-home-$NAME && mv $stem.img $stem.former &&
        truncate -r $stem.former $stem.img"
    run -1 vf move --home --to "$HOST_B" --yes
    [[ $output == *"its restore was cut short"* && $output == *"the former one is back"* ]]
    vf up --yes --no-check
    [ "$(inside "$B" 'cat /home/kept && rm /home/kept')" = precious ]
}
