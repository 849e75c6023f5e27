# How jobs on Debian's MPICH and Open MPI end when something goes wrong.
# shellcheck disable=SC2016,SC2154 # ranks' shells expand the quoted text, and bats sets $stderr
load helper

setup() { enter_scratch && stay_on_loopback; }
teardown() { end_stray_job; }

@test "a crash names the rank, the signal and the line, behind a wrapper too" {
    for program in "$MPICH" "$OPEN_MPI"; do
        job -n 3 "$program" crash 1
        blames rank-crashed 139 1
        [[ $(first cause) == *SIGSEGV* ]]
        [[ $(first evidence) == *'write_through at scenario.c:'*'main at scenario.c:'* ]]
    done
    job -n 2 sh -c '"$0" crash 1; exit $?' "$OPEN_MPI"
    blames rank-crashed 139 1
}

@test "an abort passes its code on" {
    for program in "$MPICH" "$OPEN_MPI"; do
        job -n 3 "$program" abort 2 7
        blames rank-aborted 7 2
    done
}

@test "a rank that leaves without MPI_Finalize, or never starts MPI, is missing" {
    for program in "$MPICH" "$OPEN_MPI"; do
        job -n 2 "$program" exit 1 0
        blames rank-missing 1 1
        job -n 1 "$program" : -n 1 true
        blames rank-missing 1 1
    done
    no_job_processes
}

@test "singletons are a mismatch, and a program that never starts MPI is not" {
    job -n 2 env -u PMI_FD -u PMI_RANK -u PMI_SIZE "$MPICH" hello
    blames mpi-mismatch 1
    job -n 2 "$MPICH" usage
    [ "$status" = 0 ]
}

@test "the crash comes first even if its echoes arrive sooner" {
    job -n 4 "$MPICH" echoes 2
    blames rank-crashed 139 2
    [[ $(first evidence) == *'failed too'* ]]
    [ "$(jq '.findings | length' report.json)" = 1 ]
}

@test "another library's error goes through explain's rules" {
    job -n 2 sh -c '[ $PMI_RANK = 0 ] || {
        echo "libibverbs: Warning: RLIMIT_MEMLOCK is 65536 bytes."
        echo "ib_mlx5_dv.c:160 UCX ERROR ibv_reg_mr(address=0x7f00, length=2097152, access=0xf)" \
             "failed: Cannot allocate memory. Please set max locked memory (ulimit -l) to" \
             "unlimited (current: 64 kbytes)"
        exit 3; }'
    blames memlock-low 3 1
    [ "$(jq -r '.findings[1].id' report.json)" = rank-failed ]
}

@test "a hang shows each rank's call, the odd one first" {
    for program in "$MPICH" "$OPEN_MPI"; do
        interrupt_hang -n 3 sh -c '"$0" hang 1; exit $?' "$program"
        [[ $(first evidence) == 'rank 1 on '*': in MPI_Recv'*'ranks 0,2 on '*': in MPI_Barrier' ]]
    done
}

@test "--timeout ends the job" {
    job -n 2 --timeout 0.3 sleep 300
    blames job-timeout 1
    no_job_processes
}

@test "kill -9 of the launcher leaves no rank and no shared memory" {
    for program in "$MPICH" "$OPEN_MPI"; do
        leaves_nothing_when_killed -n 2 "$program"
    done
}

@test "kill -9 of the proxy ends the job, and leaves no rank" {
    start_job -n 2 sh -c 'setsid sleep 300 & echo proxy $PPID; sleep 300'
    eventually has_lines 2 proxy log
    kill -KILL "$(awk '{ print $2; exit }' log)"
    await_job
    blames node-unreachable 1
    eventually no_job_processes
}

@test "SIGUSR1 reaches every rank" {
    start_job -n 2 sh -c 'trap "echo got it; exit" USR1; echo ready; sleep 300 & wait; :'
    eventually has_lines 2 ready log
    kill -USR1 "$launcher"
    await_job
    has_lines 2 'got it' log
}

@test "a batch system's warning to all of a job's processes does not end the proxy" {
    start_job sh -c 'echo proxy $PPID; until [ -e end ]; do sleep 0.1; done'
    eventually has_lines 1 proxy log
    proxy=$(awk '{ print $2; exit }' log)
    reaper=$(awk '$1 == "PPid:" { print $2 }' "/proc/$proxy/status")
    kill -USR1 "$reaper" "$proxy"
    kill -USR2 "$reaper" "$proxy"
    touch end
    await_job
    [ "$status" = 0 ]
}
