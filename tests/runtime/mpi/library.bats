# The library on this machine, in a few seconds. thorough.bats goes further.
# shellcheck disable=SC2030,SC2031 # each test sets variables for itself
load helper

setup() { export SUITE_ROUNDS=24; }

@test "a program that no launcher started is a job of one rank" {
    run -0 "$SUITE" all threads
    [ "${lines[-1]}" = "threads passed" ]
}

@test "the suite passes over shared memory" {
    passes 2 -- all flood boards
    passes 3 -- all threads boards
}

@test "a sender that laps or rewinds its ring overwrites nothing unread" {
    VFLOOM_CROWDED=0 passes 2 -- bursts
    VFLOOM_CROWDED=1 passes 2 -- bursts
}

@test "the suite passes over TCP" {
    passes 3 --transport tcp -- all flood threads
}

@test "collectives pass on nodes of unequal size" {
    VFLOOM_SIMULATE_NODES='(vector,(0,1,3),(1,1,1),(2,1,2))' passes 6 -- collectives windows
}

@test "a bad argument ends the job, and names the call, the argument and the rank" {
    run -1 vfloom-mpiexec -n 2 "$SUITE" fatal
    [[ $output == *"[mpi-error]"*"MPI_Send on rank 1: invalid rank: dest is 99, but comm has 2 ranks"* ]]
}

@test "a bad setting is a finding" {
    VFLOOM_TRANSPORT=pigeon run -1 "$SUITE" ring
    [[ $output == *'[mpi-setting]'*'must be shm, tcp or verbs'* ]]
}

@test "verbs never become TCP by themselves" {
    VFLOOM_TRANSPORT=verbs VFLOOM_DEVICE=absent0 run -1 "$SUITE" ring
    [[ $output == *'[device-missing]'*absent0* ]]
}

@test "ranks whose releases send different packets do not talk" {
    cd "$BATS_TEST_TMPDIR"
    LC_ALL=C sed 's/wire[0-9]:/wire0:/g' "$VFLOOM_PREFIX/lib/vfloom/libmpi.so.12" >libmpi.so.12
    run -1 vfloom-mpiexec --timeout 60 --transport tcp -n 1 "$SUITE" ring : -n 1 env LD_LIBRARY_PATH="$PWD" "$SUITE" ring
    [[ $output == *'[mpi-mismatch]'*'different releases'*'vfloom restart'* ]]
}

@test "a rank keeps state only for those it talks to" {
    VFLOOM_STATISTICS=1 VFLOOM_CROWDED=0 passes 9 --transport tcp -- ring
    [ "$(most peers)" = 6 ] # the ring and a barrier
    VFLOOM_STATISTICS=1 passes 9 --transport tcp -- everyone
    [ "$(most peers)" = 8 ]
}

@test "MPICH's launcher starts it too" {
    run -0 timeout 100 mpiexec.mpich -n 3 "$SUITE" ring communicators
    [ "${lines[-1]}" = "communicators passed" ]
}

@test "a program built for MPICH runs on it unchanged" {
    [ "$TEST_SANITIZE" != ON ] || skip "a sanitized library cannot be preloaded into other programs"
    run -0 vfloom-mpiexec -n 2 --timeout 100 --mpi bundled NPmpich2 -i -n 3 -u 300000 -o "$BATS_TEST_TMPDIR/np"
    [[ $output == *"262145 bytes"*"Integrity check passed"* && $output != *failed* ]]
}
