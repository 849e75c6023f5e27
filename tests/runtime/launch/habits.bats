# Options and variables that scripts for other launchers use. placements.bats has those of placement.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # ranks expand quoted text; bats sets variables
load helper

setup() { enter_scratch; }

SAY='echo out $PMI_RANK; echo err $PMI_RANK >&2'

@test "a file of programs stands for the command line" {
    printf '%s\r\n' '# two programs' '-genv ALL yes' "-n 2 sh -c 'echo \$PMI_RANK \$ALL'" '' \
        "-np 1 OWN='a b' \\" '  sh -c "echo $PMI_RANK $ALL $OWN" # the last' >programs
    run -0 vfloom-mpiexec -l -configfile programs
    prints '[0] 0 yes' '[1] 1 yes' '[2] 2 yes a b'
    echo '--app programs' >programs
    run -2 vfloom-mpiexec --app programs
    [[ $output == *'names another file'* ]]
}

@test "variables can be held back" {
    export ONE=1 TWO=2
    local show=(sh -c 'echo ${ONE-no} ${TWO-no} ${THREE-no} ${HOME:+home}')
    [ "$(vfloom-mpiexec -genvnone -genv THREE 3 "${show[@]}")" = 'no no 3 home' ]
    [ "$(vfloom-mpiexec -envlist TWO,THREE "${show[@]}")" = 'no 2 no home' ]
    [ "$(vfloom-mpiexec -genvexcl TWO THREE=3 "${show[@]}")" = '1 no 3 home' ]
}

@test "variables come from files and lists, and can be extended" {
    local show=(sh -c 'echo "$OMPI_MCA_btl/$OMPI_MCA_pml/$A/$B"')
    printf '%s\r\n' '# tuned' '-x A=1 --mca btl self,tcp' 'pml = ob1' >tuning
    [ "$(vfloom-mpiexec --mca pml ucx --tune tuning "${show[@]}")" = self,tcp/ucx/1/ ]
    [ "$(vfloom-mpiexec -am tuning "${show[@]}")" = self,tcp/ob1/1/ ]
    printf 'A=1\nB="2 3"\n' >variables
    [ "$(vfloom-mpiexec -paramfile variables "${show[@]}")" = '//1/2 3' ]
    [ "$(vfloom-mpiexec --mca mca_base_env_list 'A=1;B=2' "${show[@]}")" = //1/2 ]
    [ "$(A=1 B=2 vfloom-mpiexec --prepend-env A 0 --append-env 'B[,]' 3 "${show[@]}")" = //0:1/2,3 ]
    echo '--bind-to core' >tuning
    run -2 vfloom-mpiexec --tune tuning true
    [[ $output == *"tuning: expected NAME=VALUE, not '--bind-to'"* ]]
}

@test "-trace preloads Intel's collector where there is one, and otherwise says so" {
    mkdir slib
    echo 'int collector;' | cc -shared -o slib/libVT.so -xc -
    VT_ROOT=$PWD vfloom-mpiexec -trace grep -q libVT.so /proc/self/maps
    run -0 vfloom-mpiexec -trace true
    [[ $output == *'a profile but no trace'*libVT.so* ]]
    run -2 vfloom-mpiexec -check_mpi true
    [[ $output == *libVTmc.so* ]]
}

@test "--report-pid gives the launcher's process" {
    vfloom-mpiexec --report-pid pid true &
    wait $!
    [ "$(cat pid)" = $! ]
}

@test "-path and --prefix find the program" {
    mkdir -p site/bin
    printf '#!/bin/sh\necho "found ${LD_LIBRARY_PATH%%%%:*}"\n' >site/bin/mine && chmod +x site/bin/mine
    [[ $(vfloom-mpiexec -path "/absent:$PWD/site/bin" mine) == found* ]]
    [ "$(vfloom-mpiexec --prefix "$PWD/site" mine)" = "found $PWD/site/lib" ]
}

@test "output goes to a file for each rank, or for each node" {
    run -0 vfloom-mpiexec -n 2 -outfile-pattern 'logs/%r.out' -errfile-pattern '%h.err' sh -c "$SAY"
    [ "$output$(cat logs/1.out)" = 'out 1' ]
    [ "$(sort "$(uname -n).err")" = $'err 0\nerr 1' ]
    run -0 vfloom-mpiexec -n 2 --output-filename '100%r' sh -c "$SAY"
    prints {out,err}' '{0,1}
    [ "$(cat 100%r/1/rank.1/std{out,err})" = $'out 1\nerr 1' ]
    run -0 vfloom-mpiexec --output tag,merge,file=job:nocopy sh -c "$SAY"
    [ "$output$(cat job.1.0.out)" = $'[0] out 0\n[0] err 0' ]
    run -1 vfloom-mpiexec -outfile-pattern logs/1.out/x touch ran
    [[ $output == *'cannot write'* && ! -e ran ]]
}

@test "lines get patterns and times, and bindings and exit codes are reported" {
    run -0 --separate-stderr vfloom-mpiexec -n 2 -prepend-pattern '%r%% ' --timestamp-output \
        --merge-stderr-to-stdout --report-bindings --bind-to none -print-all-exitcodes sh -c "$SAY"
    [ "$(grep -cE '^[0-9-]{10} [0-9:]{8} ([01])% (out|err) \1$' <<<"$output")" = 4 ]
    [ "$stderr" = "$(printf "rank %s on $(uname -n): %s\n" 0 'not bound' 1 'not bound' 0 'exit code 0' 1 'exit code 0')" ]
}

@test "input goes to any one rank, or to all" {
    seq 100000 >input
    run -0 vfloom-mpiexec -n 2 -l --stdin 1 wc -l <input
    prints '[0] 0' '[1] 100000'
    run -0 timeout 60 vfloom-mpiexec -launcher fork -H a:2,b:2,c -s all -l \
        sh -c 'if [ $((PMI_RANK % 2)) = 0 ]; then head -1; else wc -l; fi' <input
    prints '['{0,2,4}'] 1' '['{1,3}'] 100000'
    [ "$(vfloom-mpiexec -s echo copied)" = copied ]
}

@test "a prompt passes through a pipe, but a line that is only slow stays whole" {
    local prompt
    coproc timeout 60 vfloom-mpiexec -n 2 sh -c '[ $PMI_RANK = 1 ] || { printf "name? "; head -1; }' 3>&-
    read -r -t 30 -N 6 prompt <&"${COPROC[0]}"
    [ "$prompt" = 'name? ' ]
    echo Ada >&"${COPROC[1]}"
    wait
    [ -r "/proc/$$/syscall" ] || skip "this kernel does not show what a process waits for"
    mkfifo silent
    run -0 vfloom-mpiexec -n 2 sh -c 'printf $PMI_RANK; sleep 0.$((6 - 2 * PMI_RANK)); echo .' <>silent
    prints 0. 1.
}

@test "MPIEXEC_TIMEOUT ends a job" {
    MPIEXEC_TIMEOUT=0.2 job sleep 60
    blames job-timeout 1
    MPIEXEC_TIMEOUT=-1 vfloom-mpiexec true
}

@test "the others go on after a failure if that is asked for" {
    job -n 2 -disable-auto-cleanup sh -c '[ $PMI_RANK = 0 ] || exit 3; sleep 0.6; echo finished'
    blames rank-failed 3 1
    [ "$output" = finished ]
}

@test "options that change nothing are accepted, and the rest are refused with advice" {
    run -0 vfloom-mpiexec -q -iface ib0 -bootstrap ssh -usize SYSTEM -genvall --oversubscribe -IB echo ran
    [ "$output" = ran ]
    run -2 vfloom-mpiexec -gdb true
    [[ $output == *'-gdb is not supported'*--where* ]]
    run -2 vfloom-mpiexec --map-by ppr:2:rack true
    [[ $output == *'ppr:N:WHAT'* ]]
    run -2 vfloom-mpiexec -z true
    [[ $output != *'did you mean'* ]]
}

@test "Slurm's task prolog sets variables for ranks only, and keeps the user's" {
    local prolog=$VFLOOM_PREFIX/libexec/vfloom/slurm-task-prolog
    [ -z "$("$prolog")" ]
    PMIX_RANK=0 OMPI_MCA_btl_sm_backing_directory=/mine run -0 "$prolog"
    [[ $output == *'export OMPI_MCA_orte_bound_at_launch=1'* && $output != *btl_sm_backing* ]]
}

@test "a job may have more output files than the launcher can keep open" {
    run -0 bash -c 'ulimit -n 128; "$@"' - vfloom-mpiexec -launcher fork -H a,b,c,d -n 72 \
        --output-filename logs:nocopy sh -c "$SAY; sleep 0.1; echo more"
    [ "$(cat logs/1/rank.71/std{out,err})" = $'out 71\nmore\nerr 71' ]
    [ "$(cat logs/1/*/* | wc -l)" = 216 ]
}

@test "a file that is the launcher's own stream keeps what is in it" {
    {
        echo before
        vfloom-mpiexec --report-pid /dev/stdout --report /dev/stdout -errfile-pattern /dev/stdout sh -c "$SAY"
        echo after
    } >log
    [ "$(grep -cxE 'before|[0-9]+|out 0|err 0|  "ranks": 1,|after' log)" = 6 ]
}

@test "-path passes over a folder with the program's name" {
    mkdir -p site/echo
    [ "$(vfloom-mpiexec -path "$PWD/site" echo ran)" = ran ]
}
