#!/usr/bin/env bats
# The agent has a pid namespace and a /dev/infiniband of its own, so that it sees and ends only what
# these tests start.
# shellcheck disable=SC2016

bats_require_minimum_version 1.5.0
load ../../runtime/launch/eventually

ask() { "$TEST_PROGRAMS/guest_client" socket "$(jq -c '{protocol: 1} + .' <<< "$1")"; }
succeeds() { ask "$1" | jq -e '.findings == []'; }
is_released() { ask '{"op": "status"}' | jq -e '.released' > /dev/null; }
none_is_parked() { [ -z "$(ls run/parked)" ]; }
request() { jq -cn '{protocol: 1, op: "start", user: "root", argv: $ARGS.positional}' --args -- "$@"; }
movable() { "$TEST_PROGRAMS/guest_client" socket "$(request "$@")" session 3>&-; }

setup() {
    unshare --pid --fork --mount-proc true || skip "needs root, for namespaces"
    cd "$BATS_TEST_TMPDIR" || return
    unshare --pid --kill-child --mount-proc bash -ec '
        mkdir dev dev/infiniband run
        touch dev/null dev/infiniband/uverbs0
        mount --bind /dev/null dev/null
        mount --rbind dev /dev
        exec vfloom-guest serve --socket socket --state state --runtime run' 3>&- &
    agent=$!
    disown
    eventually test -S socket
}

teardown() { if [ -n "${agent-}" ]; then kill -KILL "$agent"; fi; }

@test "release and regain may be repeated, and regain alone does nothing" {
    succeeds '{"op": "regain"}'
    run ! is_released
    succeeds '{"op": "release"}'
    succeeds '{"op": "release"}'
    is_released
    succeeds '{"op": "regain"}'
    run ! is_released
}

@test "streams that are parked in full flow lose no byte, and the status comes back" {
    until [ -e enough ]; do head -c 300000 /dev/urandom; done 3>&- | tee sent 3>&- |
        movable sh -c 'tee /proc/self/fd/2; exit 7' > output 2> errors &
    client=$!
    eventually test -s output
    for _ in 1 2 3; do
        rm -f session
        succeeds '{"op": "release"}'
        eventually test -s session
        succeeds '{"op": "regain"}'
        eventually none_is_parked
    done
    touch enough
    wait $client || status=$?
    [ "$status" = 7 ]
    cmp sent output
    cmp sent errors
}

@test "a parked stream is only for its user, and only after the regain" {
    movable sh -c 'echo ready; until [ -e "$0" ]; do sleep 0.1; done; echo last' "$PWD/end" > output &
    client=$!
    eventually test -s output
    succeeds '{"op": "release"}'
    eventually test -s session
    touch end
    rejoin() { ask "{\"op\": \"rejoin\", \"user\": \"$1\", \"session\": \"$2\"}" | jq -r '.findings[0].id'; }
    [ "$(rejoin root "$(< session)")" = guest-down ]
    kill -STOP "$(pgrep -P $client)"
    succeeds '{"op": "regain"}'
    refusals="$(rejoin daemon "$(< session)") $(rejoin root 12ab) $(rejoin root ../../socket)"
    kill -CONT "$(pgrep -P $client)"
    [ "$refusals" = "session-gone session-gone session-gone" ]
    wait $client
    [ "$(xargs < output)" = "ready last" ]
}

# A moved guest refuses calls from the port of a vsock that is still open in it.
@test "a parked stream has closed its connection" {
    movable sh -c 'echo ready; until [ -e "$0" ]; do sleep 0.1; done' "$PWD/end" > output &
    client=$!
    eventually test -s output
    relay=$(ps -o ppid= "$(pgrep --oldest --full "^sh -c .* $PWD/end")" | xargs)
    sockets() { find "/proc/$relay/fd" -lname 'socket:*' -printf '%l\n' | sort; }
    has_closed_one() { sockets | comm -23 before - | grep .; }
    sockets > before
    succeeds '{"op": "release"}'
    eventually test -s session
    eventually has_closed_one
    touch end
    succeeds '{"op": "regain"}'
    wait $client
}

@test "what cannot pause is named, and ends only by force" {
    movable sh -c 'trap "" TERM; exec 9< /dev/infiniband/uverbs0; echo ready; exec sleep 600' > device &
    with_device=$!
    "$TEST_PROGRAMS/guest_client" socket "$(request sh -c 'echo ready; exec tail -f /dev/null')" > fixed 3>&- &
    with_fixed_stream=$!
    eventually test -s device -a -s fixed
    run -0 ask '{"op": "holders"}'
    jq -e '.holders | length == 2 and (.[0] | test("^sleep .pid [0-9]+, of root. has an RDMA device"))
        and (.[1] | test("^tail .* cannot follow a move"))' <<< "$output"
    ask '{"op": "release"}' | jq -e '.findings[0] | .id == "job-running" and (.evidence | length == 2)'
    run ! is_released
    kill -0 $with_device $with_fixed_stream
    succeeds '{"op": "release", "force": true}'
    ask '{"op": "holders"}' | jq -e '.holders == null'
    succeeds '{"op": "regain"}'
    wait $with_device || statuses=$?
    wait $with_fixed_stream || statuses+=" $?"
    [ "$statuses" = "137 143" ]
}
