# A job ends within 30 s of a fault, and says what it was. The slow cases run side by side.
# shellcheck disable=SC2016,SC2030,SC2031 # inner shells expand quoted text; tests set variables for themselves
load helper

# after_start NAME PATTERN SCRIPT: runs the script once the job is under way. Leaves the job's output
# in the file NAME, followed by its status and the seconds that it went on for.
after_start() {
    with "${PROFILE:-mlx5-ib}" bash -c 'vfloom-mpiexec -n 2 --transport verbs --timeout 100 --no-backtrace "$PATTERNS" $1 >"$0" 2>&1 &
        until [ "$(grep -sc ready "$0")" = 2 ] || ! kill -0 $!; do sleep 0.1; done
        eval "$2"; SECONDS=0
        wait $!; echo "$? $SECONDS" >>"$0"' "$BATS_FILE_TMPDIR/$1" "$2" "$3"
}

ended() {
    run -0 cat "$BATS_FILE_TMPDIR/$1"
    [[ ${lines[-1]% *} == "$2" && ${lines[-1]#* } -le 30 ]]
}

setup_file() {
    with mlx4 true 2>/dev/null || return 0
    after_start reset 'talking 60' 'adapter reset' &
    after_start idle-reset 'computing 60' 'adapter reset' &
    after_start down 'talking 60' 'adapter port-down' &
    after_start idle-down 'computing 60' 'adapter port-down' &
    after_start flap 'talking 13' 'adapter port-down; sleep 1; adapter port-up' &
    after_start stopped 'stopped 28' : &
    after_start stopped-down 'stopped 60' 'adapter port-down' &
    ADAPTER_DROP=100 with mlx4 timeout 30 vfloom-mpiexec -n 2 --transport verbs "$PATTERNS" small-pairs 1 \
        >"$BATS_FILE_TMPDIR/silent" 2>&1 &
    ADAPTER_ADDRESS_HANDLES=0 with irdma timeout 30 vfloom-mpiexec -n 2 --transport verbs "$PATTERNS" small-pairs 1 \
        >"$BATS_FILE_TMPDIR/handles" 2>&1 &
    (cd "$BATS_FILE_TMPDIR" && ADAPTER_DROP=100 with mlx4 vfloom check >checked 2>&1) &
    wait
}

@test "an adapter's reset, whether the ranks talk or compute" {
    for case in reset idle-reset; do
        ended "$case" 1
        [[ $output == *"[adapter-reset]"*"ibp0s0 was reset"* ]]
    done
}

@test "the loss of the port, whether the ranks talk or compute" {
    for case in down idle-down; do
        ended "$case" 1
        [[ $output == *"[port-down]"*"port 1 of ibp0s0 lost its link"* ]]
    done
}

@test "the loss of the port, when datagrams or connections fail before its state changes" {
    run -1 with irdma sh -c 'adapter unroute irdma0; exec "$@"' sh \
        vfloom-mpiexec -n 2 --transport verbs --no-preflight --timeout 100 "$PATTERNS" small-pairs 1
    [[ $output == *"error [port-down]"*"port 1 of irdma0 lost its link"* ]]
    PROFILE=irdma after_start unrouted 'talking 60' 'sleep 3; adapter unroute irdma0'
    ended unrouted 1
    [[ $output == *"error [port-down]"*"port 1 of irdma0 lost its link"* ]]
}

@test "a rank that is stopped is waited for, but not once its port is lost" {
    ended stopped 0
    ended stopped-down 1
    [[ $output == *"[port-down]"* ]]
}

@test "a link that comes back at once ends nothing" {
    ended flap 0
}

@test "where no datagram passes, a job names its peer, and check fails too" {
    grep 'peer-unreachable.*cannot reach rank' "$BATS_FILE_TMPDIR/silent"
    grep 'peer-unreachable.*datagrams do not pass' "$BATS_FILE_TMPDIR/checked"
}

@test "exhausted queue pairs, address handles and doorbell pages" {
    grep 'qp-exhausted.*address handle' "$BATS_FILE_TMPDIR/handles"
    ADAPTER_QUEUE_PAIRS=0 job 1 bnxt_re 2 "$PATTERNS"
    [[ $output == *"[qp-exhausted]"* ]]
    ADAPTER_DOORBELL_PAGES=4 job 1 mlx5-ib 4 "$PATTERNS"
    [[ $output == *"[doorbells-short]"*"[qp-exhausted]"* ]]
}
