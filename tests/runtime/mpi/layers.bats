# The library's layers, driven from below the calls.
load helper

setup() { export SUITE=$TEST_PROGRAMS/layers; }

@test "no message is lost, repeated or reordered when the transports are closed and opened again" {
    passes 1 -- reopening
    VFLOOM_CROWDED=0 passes 2 -- reopening
    passes 3 --transport tcp -- reopening
    VFLOOM_SIMULATE_NODES='(vector,(0,2,2))' passes 4 -- reopening
}

@test "a connection that is lost while a pause drains ends the job" {
    run -1 vfloom-mpiexec -n 2 --transport tcp --timeout "${SUITE_TIMEOUT:-100}" --no-backtrace "$SUITE" lost-answer
    [[ $output == *'[peer-unreachable]'*'lost rank 1 while the job was pausing'* ]]
}

@test "a rank holds its guest before the ranks agree that all are back" {
    VFLOOM_RELEASE_FOLDER=$BATS_TEST_TMPDIR passes 2 --transport tcp -- early-hold
}

@test "start-up is counted, and needs no MPI_COMM_WORLD" {
    passes 3 -- without-world
}

@test "a transport that cannot wake a sleeper leaves the others able to" {
    passes 1 -- unarmed
}

@test "the table of processes grows by those of other jobs" {
    passes 2 -- strangers
}

@test "the child of a fork can ask whether MPI is started, whoever held the lock" {
    passes 2 -- forked
}

@test "a sender that waits writes the second half of a large message" {
    passes 1 -- errands
}

@test "where the kernel copies slowly, it is only tried now and then" {
    passes 1 -- slow-copies
}

@test "a node's shared memory is linear in its ranks" {
    passes 1 -- linear-memory
}
