# Legal programs that could hang, starve or die.
# shellcheck disable=SC2030,SC2031 # each test sets variables for itself
load helper

setup() { export SUITE_ROUNDS=24 SUITE_FOLDER=$BATS_TEST_TMPDIR SUITE_TIMEOUT=${SUITE_TIMEOUT:-60}; }

# limited KIB RANKS CASE...: the ranks may write no file larger than that.
limited() {
    run -0 "${surroundings[@]}" vfloom-mpiexec -n "$2" --timeout "$SUITE_TIMEOUT" --no-backtrace \
        prlimit --fsize=$(($1 * 1024)) "$SUITE" "${@:3}"
    [[ $output == *"${!#} passed"* ]]
}

@test "shared locks do not starve an exclusive one" {
    passes 4 -- fairness
    VFLOOM_SIMULATE_NODES='(vector,(0,3,1))' passes 3 -- fairness
}

@test "epochs that lock all ranks do not deadlock behind exclusive locks" {
    passes 4 -- crossed_locks
    VFLOOM_SIMULATE_NODES='(vector,(0,4,1))' passes 4 -- crossed_locks
}

@test "a blocking probe never loses its message to another thread" {
    VFLOOM_CROWDED=1 passes 1 -- rivals threads
}

@test "every call that a program may poll with drives progress" {
    VFLOOM_PROGRESS_THREAD=0 passes 2 -- polling
}

@test "nothing waits for a rank that stays out of MPI" {
    passes 2 -- absence
    passes 2 -- absence threads
    VFLOOM_SIMULATE_NODES='(vector,(0,2,1))' passes 2 -- absence
}

@test "the progress thread runs an operation of the program where the user allows it" {
    VFLOOM_PROGRESS_THREAD=2 passes 2 -- absent_operation
}

@test "large non-blocking file accesses are made by another thread" {
    passes 1 -- background
}

@test "long queues match in order, and long arrays of requests complete in few calls" {
    passes 3 -- queues
}

@test "a limit on the size of files does not keep ranks from sharing memory" {
    limited 50000 16 everyone
    limited 8 3 ring windows
}

@test "where shared memory has to be a file, it fits under that limit" {
    local surroundings=(unshare --user --map-root-user --ipc
        sh -c 'echo 0 >/proc/sys/kernel/shmmni && exec "$@"' -)
    "${surroundings[@]}" true || skip "this kernel lets no namespace set its own limits"
    limited 50000 16 everyone
    limited 4400 5 bursts crowd # a channel and an inbox each
    VFLOOM_CROWDED=0 limited 2000 2 sizes bursts crowd
    limited 300 4 sizes bursts crowd large_window # only the smallest inboxes
}

@test "a window that is larger than memory is refused" {
    passes 2 -- oversize
}

# disagree VARIABLE FIRST OTHERS
disagree() {
    run -1 vfloom-mpiexec --timeout "$SUITE_TIMEOUT" -n 1 -env "$1" "$2" "$SUITE" ring : \
        -n 2 -env "$1" "$3" "$SUITE" ring
    [[ $output == *'[mpi-setting]'*"differ in $1"* ]]
}

@test "ranks that disagree on a setting get a finding" {
    disagree VFLOOM_TRANSPORT tcp shm
    disagree VFLOOM_TRANSPORT shm tcp
    disagree VFLOOM_CROWDED 1 0
}
