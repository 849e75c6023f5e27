# Three jobs that check every message run through each of these tests: one started from outside, one
# from a guest, and a batch job that writes to /home.
# ctest: slow timeout=3600
# shellcheck disable=SC2016,SC2154 # guests' shells expand the quoted text, and bats sets $output
bats_require_minimum_version 1.5.0
load helper
load move_helper

in_first() { vf ssh "$A" "$1" </dev/null; }
nodes_are_idle() { [ "$(in_first 'sinfo --noheader --Node --format=%t' | xargs)" = 'idle idle' ]; }
# The job and its step have their limits back, and these have grown.
slurm_is_as_usual() {
    [[ $(in_first 'scontrol show reservations; scontrol show config; squeue -h -o job=%l; squeue -h -s -o step=%l') == \
        'No reservations'*'SlurmdTimeout '*' = 300 sec'*job=[3-9]:??:??*step=[2-9]:??:??* ]] &&
        [[ $(in_first 'squeue -h -s -o %l') != *2:00:00* ]]
}

# start NAME COMMAND...: leaves its output, errors and status in files.
start() {
    (
        status=0
        "${@:2}" >"$1.out" 2>"$1.errors" </dev/null || status=$?
        echo $status >"$1.status"
    ) >/dev/null 2>&1 3>&- &
}

rounds() {
    in_first 'cat batch.out' >batch.out
    grep -c '^round ' outside.out inside.out batch.out | cut -d: -f2 | xargs
}

have_passed() {
    local now
    read -ra now < <(rounds)
    [ -e outside.status ] || [ -e inside.status ] || ((now[0] > $1 && now[1] > $2 && now[2] > $3))
}

all_go_on() {
    local before
    read -ra before < <(rounds)
    wait_for 400 have_passed $((before[0] + 1)) $((before[1] + 1)) $((before[2] + 1)) || status=1
    tail -n 12 ./*.errors batch.out
    [ "${status:-0}" = 0 ] && [ ! -e outside.status ] && [ ! -e inside.status ]
}

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    learn_cluster
    export PLAIN=$CLUSTER CLUSTER=$PWD/cluster.yaml
    sed -E "s|ssh_config: ssh_config|ssh_config: $LAB/ssh_config|; \$a scheduler: slurm" "$PLAIN" >"$CLUSTER"
    vf up --no-check
    vfloom-mpicc -O2 -o steady "$TEST_SOURCE/tests/adapter/steady.c" -Wl,-rpath,/opt/vfloom/lib/vfloom
    vf ssh "$A" 'cat >steady && chmod +x steady' <steady
}

teardown_file() {
    in_first 'rm -f steady batch.out' || true
    CLUSTER=$PLAIN put_cluster_back
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    CLUSTER=$BATS_FILE_TMPDIR/cluster.yaml
    vf exec -- rm -f /tmp/enough
    wait_for 200 nodes_are_idle
    # First and alone, since ssh between emulated guests is slow to log in.
    start inside vf ssh "$A" 'vfloom run -n 2 --node-timeout 60 --transport tcp -x NAP=3 ./steady /tmp/enough'
    wait_for 200 grep -q round inside.out
    start outside vf run -n 2 --node-timeout 60 -x NAP=3 "$BATS_FILE_TMPDIR/steady" /tmp/enough
    in_first ': >batch.out; NAP=3 sbatch --nodes=2 --time=180 --output=batch.out \
        --wrap "srun --time=120 ./steady /tmp/enough && echo well"'
    all_go_on
}

teardown() {
    in_first 'touch /tmp/enough; scancel --me' || true
    wait_for 100 test -e outside.status -a -e inside.status || true
}

all_end_well_with_no_line_missing() {
    wait_for 200 slurm_is_as_usual
    in_first 'touch /tmp/enough'
    wait_for 200 test -e outside.status -a -e inside.status
    wait_for 200 in_first 'grep -qx well batch.out'
    rounds
    [ "$(cat outside.status inside.status | xargs)" = '0 0' ]
    for job in outside inside batch; do
        diff <(sed -n 's/^round //p' $job.out) <(seq 0 $(($(sed -n 's/^rounds: //p' $job.out) - 1)))
    done
    grep job-paused outside.errors
}

is_kept_empty() {
    local output status
    [ "$(vf hosts --json | jq -c --arg host "$1" '.hosts[] | select(.name == $host).clusters[] |
        [.drained, .guests, .has_home]')" = '[true,[],false]' ]
    run -1 --separate-stderr vf move "$B" --to "$1" --json
    [ "$(finding_ids)" = host-drained ]
}

@test "the jobs outlive a suspension of the cluster, and a host's reboot meanwhile" {
    vf suspend --yes
    reboot_host "$HOST_B"
    vf resume
    all_go_on
    all_end_well_with_no_line_missing
}

@test "a resumed guest answers a call from the port of one that the pause cut off" {
    on_guest --root "$B" 'echo $PPID >/run/cut_off; kill -STOP $PPID' </dev/null >/dev/null 2>&1 3>&- &
    wait_for 60 inside "$B" 'grep -q stopped "/proc/$(cat /run/cut_off)/status"'
    vf suspend --yes
    vf resume
    port=$(inside "$B" 'ss -Hap --vsock | grep "pid=$(cat /run/cut_off),"' | sed -nE 's/.*UNCONN.* 2:([0-9]+) .*/\1/p')
    # The file has two bytes for each guest, with the last port that was used.
    last=$(printf '\\x%02x' $(((${port:?} - 1) % 256)) $(((port - 1) / 256)))
    run on_host "$HOST_B" -n "printf '$last%.0s' {1..99} >/run/vfloom/port-turns && vfloom-host enter $NAME $B true"
    inside "$B" 'kill -KILL "$(cat /run/cut_off)"; rm /run/cut_off'
    [ "$status" = 0 ]
}

@test "the jobs outlive a rolling reboot, which also moves the home, the controller and a launcher" {
    word=$(mark "$A")
    for host in "$HOST_B" "$HOST_A"; do
        vf drain "$host" --yes
        reboot_host "$host"
        is_kept_empty "$host"
        vf drain "$host" --undo
        all_go_on
    done
    is_marked "$A" "$word"
    all_end_well_with_no_line_missing
}
