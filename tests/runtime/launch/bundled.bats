# Jobs on the bundled library, linked or swapped in.
# shellcheck disable=SC2016,SC2154 # ranks' shells expand the quoted text, and bats sets $stderr
load helper
load ../../support/sshd

setup_file() {
    sshd_start
    export BUNDLED=$BATS_FILE_TMPDIR/scenario
    vfloom-mpicc -g -o "$BUNDLED" "$BATS_TEST_DIRNAME/scenario.c"
}
teardown_file() { sshd_stop; }
setup() { enter_scratch && stay_on_loopback; }
teardown() { end_stray_job; }

@test "a program keeps its MPI unless --mpi bundled swaps ours in" {
    job "$MPICH" library
    [[ $output == MPICH* ]]
    job --mpi bundled "$MPICH" library
    [[ $output == vfloom* ]]
    job -n 3 --mpi bundled sh -c '"$0" hello' "$MPICH"
    greets 3
}

@test "the swap finds the ABI by itself, also behind a script" {
    job --mpi bundled "$OPEN_MPI" library
    [[ $output == 'vfloom '*'Open MPI ABI'* ]]
    job -n 3 --mpi bundled sh -c '"$0" hello' "$OPEN_MPI"
    greets 3
}

@test "a swap that a wrapper undoes, or that no rank confirms, is a mismatch" {
    job -n 2 --mpi bundled env -u LD_AUDIT "$MPICH" hello
    blames mpi-mismatch 1
    job --mpi bundled true
    blames mpi-mismatch 1
}

@test "other machines get the library with the proxy" {
    local across=(--ssh-config "$SSH_CONFIG" --hosts 'node[1-2]' --transport tcp)
    job "${across[@]}" "$BUNDLED" transfer 1000000
    [ "$output" = '1000000 bytes intact' ]
    job "${across[@]}" --dry-run "$BUNDLED"
    [[ $output == *"$SSH_HOME/.cache/vfloom/"*/lib/vfloom/libvfloom-swap.so* ]]
    job "${across[@]}" --mpi bundled "$OPEN_MPI" transfer 1000000
    [ "$output" = '1000000 bytes intact' ]
}

@test "a transport that cannot serve the job is refused" {
    job --ssh-config "$SSH_CONFIG" --hosts 'node[1-2]' --transport shm "$BUNDLED"
    blames job-invalid 1
    [ ! -e /sys/class/infiniband ] || skip "this machine may have RDMA"
    job -n 2 --transport verbs "$BUNDLED"
    blames device-missing 1
}

@test "a crash, an abort and an early exit are told apart, whatever the peers then say" {
    for transport in shm tcp; do
        job -n 4 --transport $transport "$BUNDLED" crash 2
        blames rank-crashed 139 2
        [[ $(first evidence) == *'write_through at scenario.c:'* ]]
        job -n 4 --transport $transport "$BUNDLED" abort 1 7
        blames rank-aborted 7 1
        job -n 4 --transport $transport "$BUNDLED" exit 3 0
        blames rank-missing 1 3
    done
}

@test "a hang shows the call, the peer and the tag" {
    interrupt_hang -n 4 "$BUNDLED" hang 2
    [[ $(first evidence) == *'rank 2 on '*': in MPI_Recv, peer 0, tag 42'* ]]
    [[ $(first evidence) == *'ranks 0-1,3 on '*': in MPI_Barrier'* ]]
}

@test "a receive that hangs for any tag still shows its peer" {
    interrupt_hang -n 2 "$BUNDLED" hang-for-any-tag 1
    [[ $(first evidence) == 'rank 0 on '*$': in MPI_Barrier\nrank 1 on '*': in MPI_Recv, peer 0'$'\na cycle of waits'* ]]
}

@test "kill -9 of the launcher leaves no rank and no shared memory" {
    leaves_nothing_when_killed -n 2 "$BUNDLED"
}

@test "a wrapper script written for Open MPI's launcher learns its rank" {
    # shellcheck disable=SC2016 # the ranks expand it
    job -n 2 --mpi bundled sh -c 'echo $OMPI_COMM_WORLD_RANK $OMPI_COMM_WORLD_SIZE $OMPI_COMM_WORLD_LOCAL_RANK; "$0" hello >/dev/null' "$OPEN_MPI"
    [ "$status" = 0 ]
    prints '0 2 0' '1 2 1'
}
