# Two rails. Even ranks have the devices 0 and 1, and odd ranks 2 and 3.
# shellcheck disable=SC2016,SC2030,SC2031 # inner shells expand quoted text; tests set variables for themselves
load helper

export ADAPTER_DEVICES=4 ADAPTER_RAIL=1,2,1,2
export OWN_RAILS='first=$((PMI_RANK % 2 * 2)); VFLOOM_RAILS=ibp0s$first,ibp0s$((first + 1)) exec "$@"'

on_rails() { job "$1" mlx5-ib "$2" --no-preflight sh -c "$OWN_RAILS" sh "${@:3}"; }

# disturbed RANKS SCRIPT: runs the script at a random moment of a busy job, and then lets the job end.
# The script in $BEFORE runs before the job.
disturbed() {
    local moment=0.$((RANDOM % 3))$((RANDOM % 10))$((RANDOM % 10)) folder
    folder=$(mktemp -d -p "$BATS_FILE_TMPDIR")
    echo "after $moment s: $2"
    STOP_FILE=$folder/stop VFLOOM_STATISTICS=1 counted mlx5-ib bash -c '
        eval "${BEFORE-}"
        vfloom-mpiexec -n "$1" --transport verbs --no-preflight --timeout 60 --no-backtrace \
            sh -c "$OWN_RAILS" sh "$PATTERNS" until-told 10 >"$0" 2>&1 &
        until grep -sq ready "$0" || ! kill -0 $!; do sleep 0.05; done
        sleep "$3"; eval "$2"; touch "$STOP_FILE"
        wait $!; status=$?; cat "$0"; exit $status' "$folder/output" "$1" "$2" "$moment"
}

@test "each rail carries at least a third of a 1 MiB message, even of the first" {
    on_rails 0 2 "$PATTERNS" mebibytes 1
    (($(counter bytes_of_2) * 3 >= 1 << 20 && $(counter bytes_of_3) * 3 >= 1 << 20))
}

@test "large puts and gets are striped too" {
    on_rails 0 2 "$PATTERNS" access-stopped 4
    (($(counter bytes_of_0) > 4 * 300000 && $(counter bytes_of_1) > 4 * 300000))
}

@test "ranks spread over equally near rails, and otherwise send on the nearest" {
    on_rails 0 4 "$PATTERNS" small-pairs 1
    (($(total rail) == 2 * 1 + 2 * 2))
    [ -e /sys/devices/system/node/node0/cpulist ] || skip "this kernel knows no NUMA nodes"
    ADAPTER_NUMA_NODE=999,0,999,0 on_rails 0 4 taskset -c "$(cat /sys/devices/system/node/node0/cpulist)" \
        "$PATTERNS" small-pairs 20
    (($(total rail) == 4 * 2 && $(counter bytes_of_1) > 10 * $(counter bytes_of_0)))
}

@test "the MPI suite passes on two rails" {
    SUITE_ROUNDS=6 on_rails 0 3 "$SUITE" all threads
    (($(counter stalls) == 0))
    on_rails 0 3 "$LAYERS" reopening
}

@test "a job loses nothing when a port goes down or an adapter is reset, and says so" {
    local recoveries=0 round
    for ((round = 0; round < ${RAIL_ROUNDS:-2}; round++)); do
        for fault in port-down reset; do
            ADAPTER_DELAY=$((round % 2 * 100)) VFLOOM_QUEUE_PAIRS=$((round % 4 < 2 ? 64 : 2)) \
                run -0 disturbed 3 "adapter $fault ibp0s$((RANDOM % 4))"
            [[ $output == *"[rail-lost]"*"goes on over the other rails"* ]]
            recoveries=$((recoveries + $(total recoveries)))
        done
    done
    ((recoveries > 0))
}

@test "a rail that has come back takes over when the other goes" {
    run -0 disturbed 2 'adapter port-down ibp0s0; sleep 0.2; adapter port-up ibp0s0; sleep 0.2
        adapter port-down ibp0s3'
    [[ $output == *"rail 1 (port 1 of ibp0s0) lost"*"rail 2 (port 1 of ibp0s3) lost"* ]]
}

@test "so does one that comes back late and unannounced" {
    run -0 disturbed 2 'adapter port-down ibp0s0; sleep 11; adapter mend ibp0s0; sleep 6
        adapter port-down ibp0s3'
}

@test "a rank with one rail loses nothing when that flaps at a peer that has two" {
    BEFORE='adapter port-down ibp0s3' ADAPTER_DELAY=100 run -0 disturbed 2 'for _ in {1..6}; do
        adapter port-down ibp0s0; sleep 0.1; adapter port-up ibp0s0; sleep 0.5; done'
    (($(total recoveries) > 0))
}

@test "a job survives a rail that loses packets while its ports look active" {
    run -0 disturbed 2 "adapter cut ibp0s$((RANDOM % 4))"
    [[ $output == *"[rail-lost]"*"no longer reaches rank"* ]]
}

@test "the loss of the last rail ends the job" {
    run -1 disturbed 2 'adapter port-down ibp0s0; adapter reset ibp0s1'
    [[ $output == *"[adapter-reset]"*"ibp0s1 was reset"* ]]
}

@test "a job starts without a rail that is down, but not without any that both ranks have" {
    local start=(vfloom-mpiexec -n 2 --transport verbs --no-preflight --timeout 60 sh -c "$OWN_RAILS" sh "$PATTERNS" mebibytes 2)
    run -0 with mlx5-ib sh -c 'adapter port-down ibp0s0; exec "$@"' sh "${start[@]}"
    [[ $output == *"[rail-lost]"*"rail 1 is down"* ]]
    run -1 with mlx5-ib sh -c 'adapter port-down ibp0s0; adapter port-down ibp0s3; exec "$@"' sh "${start[@]}"
    [[ $output == *"[peer-unreachable]"*"no rail is usable at both ends"* ]]
}

@test "the least locked memory means one rail, and a warning" {
    on_rails 0 2 "${LEAST_MEMORY[@]}" "$PATTERNS" large-pairs 2
    [[ $output == *"[memlock-low]"*"1 of 2 rails"* ]]
    (($(counter most_locked_bytes) <= 524288))
}
