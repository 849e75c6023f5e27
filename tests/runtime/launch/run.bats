# Jobs on this machine: the command line, streams and ranks' surroundings.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # ranks expand quoted text; bats sets variables
load helper

setup() { enter_scratch; }
teardown() { end_stray_job; }

@test "more ranks than CPUs start, each with its number" {
    job -n 9 --no-backtrace printenv PMI_RANK
    [ "$status" = 0 ]
    prints 0 1 2 3 4 5 6 7 8
    jq -e '.findings == [] and .ranks == 9' report.json
}

@test "programs between colons get their own ranks, variables and folders" {
    mkdir elsewhere
    export PASSED=on
    run vfloom-mpiexec -genv ALL 'a b' -x PASSED -np 2 -env OWN one sh -c 'echo $PMI_RANK $ALL $OWN $PASSED' \
        : -n 1 -wdir elsewhere -x ALSO=yes sh -c 'echo $PMI_RANK $ALL ${OWN-unset} $ALSO ${PWD##*/}'
    prints '0 a b one on' '1 a b one on' '2 a b unset yes elsewhere'
}

@test "arguments arrive byte for byte" {
    job -n 1 -- printf '[%s]' '' 'a  b' '$(x)' : $'\xff%41' -n
    [ "$output" = $'[][a  b][$(x)][:][\xff%41][-n]' ]
}

@test "standard input goes to rank 0 only, whole" {
    head -c 3000000 /dev/urandom >input
    job -n 2 -l cksum <input
    prints "[0] $(cksum <input)" "[1] $(cksum </dev/null)"
}

@test "lines written in pieces are never torn, and the streams stay apart" {
    job -n 4 sh -c 'for i in $(seq 200); do printf a$PMI_RANK; printf b$PMI_RANK; echo; done
                    head -c 300000 /dev/zero | tr "\0" $PMI_RANK; echo; printf last >&2'
    [ "$(grep -cE '^a(.)b\1$' <<<"$output")" = 800 ]
    [ "$(awk 'length == 300000' <<<"$output" | tr -s 0-3 | sort | xargs)" = '0 1 2 3' ]
    [ "$stderr" = $'last\nlast\nlast\nlast' ]
}

@test "a reader that takes nothing holds the job back" {
    mkfifo pipe
    vfloom run -n 1 sh -c 'touch started; head -c 50000000 /dev/zero | tr "\0" "\n"; touch ended' \
        >pipe 3>&- &
    launcher=$!
    exec 7<pipe
    eventually test -e started
    sleep 0.7
    [ ! -e ended ]
    [ "$(wc -c <&7)" = 50000000 ]
    wait "$launcher"
    launcher=
}

@test "a reader that leaves ends the job quietly, and a full disk is an error" {
    run bash -c 'vfloom run -n 2 yes | head -1; echo ${PIPESTATUS[0]}'
    [ "$output" = $'y\n141' ]
    run -1 bash -c 'vfloom run echo words >/dev/full'
    [[ $output == *'No space left'* ]]
}

@test "ranks get cores of their own, unless there are too few or the user says not" {
    [ "$(lscpu -p=core | grep -v '^#' | sort -u | wc -l)" -ge 2 ] && [ "$(nproc)" -ge 2 ] ||
        skip "needs two cores"
    local cpus=(grep Cpus_allowed_list /proc/self/status)
    job -n 2 "${cpus[@]}"
    [ "${lines[0]}" != "${lines[1]}" ]
    job -n 2 --bind-to none "${cpus[@]}"
    [ "$(sort -u <<<"$output")" = "$("${cpus[@]}")" ]
    job -n $(($(nproc) + 1)) "${cpus[@]}"
    [ "$(sort -u <<<"$output")" = "$("${cpus[@]}")" ]
}

@test "soft limits are raised, and a hard one that is too low stops the job before it starts" {
    run bash -c 'ulimit -Sl 0; vfloom run sh -c "ulimit -l"'
    [ "$output" = "$(ulimit -Hl)" ]
    run bash -c 'ulimit -n 64; vfloom run --report report.json -n 30 touch ran'
    blames nofile-low 1
    [ ! -e ran ]
}

@test "--dry-run shows settings, keeps the user's, and starts nothing" {
    UCX_TLS=mine job -n 2 --dry-run --transport tcp "$OPEN_MPI" hello
    [ "$status" = 0 ]
    [[ $output == *'Open MPI'*UCX_TLS=mine*OMPI_MCA_btl=self,tcp* ]]
    [[ $output != *sum* ]]
}

@test "--json leaves standard output to the findings" {
    job --json sh -c 'echo words; exit 3'
    [ "$status" = 3 ]
    jq -e '.findings[0].id == "rank-failed" and .exit_status == 3' <<<"$output"
    [ "$stderr" = words ]
}

@test "bad usage says what is wrong and exits 2" {
    refuses() {
        run -2 vfloom-mpiexec "${@:2}"
        [[ $output == *"$1"* ]]
    }
    printf 'a slots=2\nb slots=many\n' >hosts
    refuses 'name a program' -n 2
    refuses "'0' is not a whole number" -n 0 true
    refuses 'did you mean --timeout' --timeuot 3 true
    refuses 'hosts:2:' -f hosts true
    refuses 'cannot read absent' --hostfile absent true
    refuses 'shm, tcp, verbs' --transport pigeon true
    refuses 'name a program' true :
}

@test "a hostfile that is not UTF-8 is refused with a command that converts it" {
    for encoding in UTF-16:1 UTF-16BE:1 UTF-32LE:1 WINDOWS-1252:2; do
        printf 'localhost:2\r\n# café\r\nlocalhost\r\n' | iconv -f UTF-8 -t "${encoding%:*}" >hosts
        run -2 vfloom-mpiexec -f hosts true
        [[ ${lines[0]} == *"hosts:${encoding#*:}: "*iconv* ]]
        sh -c "${lines[0]##*run: }"
        run -0 vfloom-mpiexec -f hosts printenv PMI_RANK
        prints 0 1 2
    done
}

@test "a hostfile's long runs of blanks are read once" {
    printf 'localhost%8000000sslots%4000000s= 2\n' '' '' >hosts
    run -0 timeout 60 vfloom-mpiexec -f hosts printenv PMI_RANK
    prints 0 1
}

@test "a missing program, library or folder is named before any rank starts" {
    job touch ran : ./absent
    blames program-missing 1
    job -wdir absent touch ran
    blames job-invalid 1
    sed 's/libmpich\.so/libmpicX.so/' "$MPICH" >broken && chmod +x broken
    job touch ran : ./broken
    blames library-missing 1
    [[ $(first evidence) == *libmpicX.so.12* ]]
    [ ! -e ran ]
}

@test "a failed rank ends the others, and its report is saved" {
    run -5 --separate-stderr vfloom run -n 3 sh -c \
        'if [ $PMI_RANK = 1 ]; then echo no input >&2; exit 5; fi; trap "" TERM; sleep 300'
    cp "${stderr##*report is in }" report.json
    blames rank-failed 5 1 "$(uname -n)"
    [[ $(first evidence) == *'no input'* ]]
    no_job_processes
}

@test "Ctrl-C leaves no process, not even one that left its session" {
    start_job -n 2 sh -c 'setsid sleep 300 & echo ready; sleep 300'
    eventually has_lines 2 ready log
    [ "$(job_processes | wc -l)" -ge 4 ]
    kill -INT "$launcher"
    await_job
    blames job-interrupted 130
    no_job_processes
}

@test "a filter that still holds a rank's output is waited for, and named" {
    job bash -c 'seq 1000 > >({ sleep 2; gzip; } >out.gz)'
    [ "$status" = 0 ]
    [ "$(zcat out.gz | wc -l)" = 1000 ]
    [[ $stderr == *"[output-held]"*"waiting for"*sleep* && $stderr != *process-killed* ]]
}

@test "--timeout ends that wait, and names what it killed" {
    job --timeout 1.5 sh -c 'sleep 300 &'
    [ "$status" = 1 ]
    [[ $stderr == *"[job-timeout]"*"[process-killed]"*"left running: sleep"* ]]
    no_job_processes
}

@test "what a rank leaves running is killed and reported, and a clean job says nothing" {
    job sh -c 'sleep 300 >/dev/null 2>&1 &'
    [ "$status" = 0 ]
    [ "$(first id) $(first cause)" = "process-killed killed what the ranks left running: sleep" ]
    [[ $stderr == *"[process-killed]"* ]]
    no_job_processes
    job bash -c 'seq 1000 > >(gzip >out.gz)'
    [ "$status$stderr" = 0 ]
}

@test "Debian's MPICH runs" {
    job -n 3 "$MPICH" hello
    greets 3
}

@test "Slurm's PMI-2 client exchanges values" {
    job -n 3 "$SCENARIOS/pmi2_client"
    [ "$status" = 0 ]
    prints {'0 got from;1','1 got from;2','2 got from;0'}', leader 0, mapping (vector,(0,1,3))'
}

@test "PWD names the rank's folder, whatever the launcher's says" {
    [ "$(env PWD=/ vfloom-mpiexec printenv PWD)" -ef . ]
}
