# Spawning, connecting and names: with the bundled library, and with the stock MPIs.
# shellcheck disable=SC2154 # bats sets $stderr
load helper

DYNAMIC=$SCENARIOS/dynamic_mpich
TWO_NODES=(--launcher fork --hosts 'a:2,b:2')

setup() { enter_scratch && stay_on_loopback && mkdir here there && cd here || return; }
teardown() { end_stray_job; }

bundled() { job --mpi bundled --timeout 60 "$@"; }
succeeds() { [ "$status" = 0 ] && prints "$@"; }

# alone ARGUMENT...: with no launcher.
alone() {
    local bin
    bin=$(dirname "$(command -v vfloom-mpiexec)")
    run --separate-stderr timeout 60 env LD_LIBRARY_PATH="$bin/../lib/vfloom" "$DYNAMIC" "$@"
}

@test "children fill the free slots, in both ABIs" {
    for program in "$DYNAMIC" "$SCENARIOS/dynamic_open_mpi"; do
        bundled -n 1 "${TWO_NODES[@]}" "$program" spawn 2
        succeeds 'child 0 of app 0 on a in here' 'child 1 of app 0 on b in here' '3 talked'
    done
    bundled -n 1 "${TWO_NODES[@]}" "$DYNAMIC" universe 4
    [ "$status" = 0 ]
}

@test "hints choose the host, the folder and where the program is found" {
    cp "$DYNAMIC" ../there/copy
    bundled -n 2 "${TWO_NODES[@]}" bash -c 'exec -a copy "$@"' - "$DYNAMIC" spawn 1 host=a wdir=../there \
        path="$BATS_TEST_TMPDIR/there"
    succeeds 'child 0 of app 0 on a in there' '3 talked'
}

@test "several programs become one job, and their arguments arrive unchanged" {
    bundled -n 2 --launcher fork --hosts a "$DYNAMIC" multiple $'5%41 =\nendcmd'
    succeeds 'child 0 of app 0 on a in here' 'child '{1,2}' of app 1 on a in here with 5%41 =' endcmd endcmd '5 talked'
}

@test "children spawn too, and jobs that were spawned apart can be joined" {
    bundled -n 1 --launcher fork --hosts a "$DYNAMIC" nested
    succeeds 'child 0 of app 0 on a in here' '3 talked' '3 talked'
    bundled -n 1 "$DYNAMIC" cousins
    succeeds '5 talked' '5 talked'
}

@test "a merged communicator has shared windows and files" {
    bundled -n 2 "$DYNAMIC" share file
    succeeds '4 of 4 share memory'
    [ "$(cat file)" = abcd ]
    VFLOOM_SIMULATE_NODES='(vector,(0,2,1))' bundled -n 2 "$DYNAMIC" share file
    succeeds '2 of 4 share memory'
}

@test "a parent keeps no descriptors for children that have gone" {
    bundled -n 1 "$DYNAMIC" often 20
    [ "$status" = 0 ]
    [ "$(sed -n 's/ more descriptors//p' <<<"$output")" -lt 16 ]
}

@test "a spawn that fails is an error in every parent, and the job goes on" {
    bundled -n 2 "$DYNAMIC" fail no-such-program
    [ "$status" = 0 ]
    [ "$(grep -c 'there is no program no-such-program' <<<"$output")" = 2 ]
    bundled -n 1 "$DYNAMIC" fail false
    [[ $status = 0 && $output == *'exited with status 1'* ]]
    bundled -n 1 "$DYNAMIC" fail "$DYNAMIC" host=-x
    [[ $status = 0 && $output == *'cannot start with a dash'* ]]
}

@test "a child's crash ends everything, and is the one finding" {
    bundled -n 2 "$DYNAMIC" ill crash
    blames rank-crashed 139 1
    [[ $(first cause) == "in the spawned job $DYNAMIC, rank 1 died of SIGSEGV"* ]]
    [ "$(jq '.findings | length' report.json)" = 1 ]
    no_job_processes
}

@test "the launcher waits for children, and returns their status" {
    bundled -n 1 "$DYNAMIC" ill late
    blames rank-failed 5 1
    prints late
}

@test "an interrupted job says where its children were" {
    interrupt_hang --mpi bundled -n 1 "$DYNAMIC" ill hang
    [[ $(first evidence) == *'in the spawned job'*MPI_Recv* ]]
    no_job_processes
}

@test "children end when the launcher is killed" {
    start_job --mpi bundled -n 1 "$DYNAMIC" ill hang
    eventually has_lines 1 'will hang' log
    kill -KILL "$launcher"
    await_job
    eventually no_job_processes
}

@test "a program that no launcher started spawns, and shares its children's fate" {
    alone spawn 2
    [[ $status = 0 && $output == *'3 talked'* ]]
    alone ill late
    [[ $status = 5 && $output = late ]]
    alone ill crash
    [[ $status != 0 && $stderr == *'rank 1 died of SIGSEGV'* ]]
    eventually no_job_processes
}

@test "other jobs, and lone programs, find a server by its name" {
    start_job --mpi bundled -n 3 "${TWO_NODES[@]}" "$DYNAMIC" serve 'my service' 2
    eventually has_lines 1 serving log
    bundled -n 2 "$DYNAMIC" call 'my service'
    [ "$status" = 0 ]
    alone call 'my service'
    [ "$status" = 0 ]
    await_job
    [ "$status" = 0 ]
    [ "$(grep talked log | xargs)" = '5 talked 4 talked' ]
    alone call 'my service'
    [[ $status != 0 && $stderr == *'no running job has published this name'* ]]
}

@test "a server turns away a caller without the secret, and does not wait for a dead client" {
    start_job --mpi bundled -n 1 "$DYNAMIC" serve name 1
    eventually has_lines 1 serving log
    echo 'not the secret' >"/dev/tcp/127.0.0.1/$(cut -d: -f4 log)"
    alone call name die
    await_job
    blames peer-unreachable 1
}

@test "a killed launcher's names no longer count" {
    start_job --mpi bundled -n 1 "$DYNAMIC" serve name 1
    eventually has_lines 1 serving log
    kill -KILL "$launcher"
    await_job
    alone call name
    [[ $status != 0 && $stderr == *'no running job has published this name'* ]]
}

@test "bad ports are errors in every rank, and two ranks can join by a socket" {
    bundled -n 2 "$DYNAMIC" refusals timeout=0.1
    [ "$status" = 0 ]
    bundled -n 2 "$DYNAMIC" join
    succeeds '2 talked'
}

@test "MPICH's launcher spawns for the bundled library" {
    bin=$(dirname "$(command -v vfloom-mpiexec)")
    run -0 timeout 60 mpiexec.mpich -genv LD_LIBRARY_PATH "$bin/../lib/vfloom" -n 2 "$DYNAMIC" spawn 2
    [[ $output == *'4 talked'* ]]
}

@test "Open MPI spawns across nodes" {
    job --timeout 60 -n 3 "${TWO_NODES[@]}" "$SCENARIOS/dynamic_open_mpi" spawn 2
    succeeds 'child 0 of app 0 on b in here' 'child 1 of app 0 on a in here' '5 talked'
}

@test "MPICH and Open MPI publish names across nodes" {
    for program in "$DYNAMIC" "$SCENARIOS/dynamic_open_mpi"; do
        job --timeout 60 -n 3 "${TWO_NODES[@]}" "$program" names service
        succeeds somewhere somewhere somewhere
    done
}

@test "children use the hosts of every program or of the rankfile, within max-slots" {
    bundled --launcher fork -H a:1 "$DYNAMIC" spawn 1 : -H b:2 "$DYNAMIC" spawn 1
    succeeds 'child 0 of app 0 on b in here' '3 talked'
    echo 'rank 0=a slot=0' >ranks
    bundled --launcher fork -rf ranks "$DYNAMIC" spawn 1
    succeeds 'child 0 of app 0 on a in here' '2 talked'
    printf 'a max-slots=1\nb slots=1 max-slots=2\n' >hosts
    bundled -n 1 --launcher fork --hostfile hosts "$DYNAMIC" spawn 2
    succeeds 'child '{0,1}' of app 0 on b in here' '3 talked'
    bundled -n 3 --launcher fork --hostfile hosts "$DYNAMIC" fail true
    [[ $status = 0 && $output == *max-slots* ]]
}
