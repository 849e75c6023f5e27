# A running guest goes to another host and comes back.
# shellcheck disable=SC2016 # the guests' shells expand their own words
bats_require_minimum_version 1.5.0
load helper
load move_helper

setup_file() { learn_cluster; }

teardown() { [ -n "${BATS_TEST_COMPLETED:-}" ] || put_cluster_back; }

@test "a guest moves with its memory, its disk and its identities, and comes back when its host is edited" {
    identities=$(guest_has "$B" '[.mac, .guid, .address]')
    word=$(mark "$B")
    run -0 --separate-stderr vf move "$B" --to "$HOST_A" --json
    jq -e --arg to "$HOST_A" '.moves[0] | .to == $to and .paused_seconds > 0 and .sent_bytes < 600e6' <<<"$output"
    [ "$(holders_of "$B")" = "$HOST_A" ]
    [ "$(guest_has "$B" '[.mac, .guid, .address]')" = "$identities" ]
    is_marked "$B" "$word"
    huge=$(on_host "$HOST_A" -n "grep AnonHugePages /proc/\$(cat /run/libvirt/qemu/$NAME.$B.pid)/smaps_rollup")
    ((${huge//[!0-9]/} > 460 << 10))
    vf check

    sed -E "s|ssh_config: ssh_config|ssh_config: $LAB/ssh_config|; /^guests:/,\$d" "$CLUSTER" >"$BATS_TEST_TMPDIR/tied.yaml"
    echo "guests: [{names: $A, cpus: 1, memory: 512MiB}, {names: $B, host: $HOST_B, cpus: 1, memory: 512MiB}]" \
        >>"$BATS_TEST_TMPDIR/tied.yaml"
    vfloom up -f "$BATS_TEST_TMPDIR/tied.yaml"
    [ "$(holders_of "$B")" = "$HOST_B" ]
    is_marked "$B" "$word"
    [ "$(vf plan)" = "Nothing to change." ]
}

@test "a process that has the adapter open is named, and nothing moves" {
    inside "$B" 'setsid ibv_rc_pingpong -g 1 >/dev/null 2>&1 </dev/null & echo $! >/run/holder; sleep 2'
    run -1 --separate-stderr vf move "$B" --to "$HOST_A" --json
    inside "$B" 'kill "$(cat /run/holder)"'
    [ "$(finding_ids)" = job-running ]
    [[ $output = *ibv_rc_pingpong* ]]
    [ "$(holders_of "$B")" = "$HOST_B" ]
}
