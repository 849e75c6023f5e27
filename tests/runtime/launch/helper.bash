# What the launcher's tests share.
# shellcheck disable=SC2034,SC2154 # the tests use these variables, and bats sets $output
bats_require_minimum_version 1.5.0
# shellcheck source=eventually.bash
source "$TEST_SOURCE/tests/runtime/launch/eventually.bash"

SCENARIOS=$TEST_BUILD/tests/runtime/launch
MPICH=$SCENARIOS/scenario_mpich
OPEN_MPI=$SCENARIOS/scenario_open_mpi

enter_scratch() {
    cd "$BATS_TEST_TMPDIR" || return
    export XDG_STATE_HOME=$PWD/state JOB_MARK=$BATS_TEST_TMPDIR
    unset SLURM_JOB_ID PBS_NODEFILE LSB_MCPU_HOSTS LSB_DJOB_HOSTFILE LSB_HOSTS PE_HOSTFILE
}

# Other MPIs would use this machine's network between simulated nodes.
stay_on_loopback() {
    export UCX_NET_DEVICES=lo OMPI_MCA_btl_tcp_if_include=lo FI_PROVIDER=tcp FI_TCP_IFACE=lo \
        VFLOOM_ADDRESS=127.0.0.1
}

# job ARGUMENT...: runs `vfloom run` under bats' run, with its report in report.json.
job() { run --separate-stderr timeout "${JOB_SECONDS:-120}" vfloom run --report report.json "$@"; }

# first FIELD: of the report's first finding.
first() { jq -r ".findings[0].$1 | if type == \"array\" then join(\"\n\") else . end" report.json; }

# blames ID STATUS [RANK [NODE]]
blames() {
    jq -c '.findings[]' report.json
    [ "$(first id)" = "$1" ] && [ "$(first severity)" = error ] && [ "$status" = "$2" ] &&
        { [ $# -lt 3 ] || [ "$(first rank)" = "$3" ]; } &&
        { [ $# -lt 4 ] || [ "$(first where)" = "$4" ]; }
}

# prints LINE...: the output, in any order.
prints() { diff <(printf '%s\n' "$@" | sort) <(sort <<<"$output"); }

# greets RANKS [RANKS_ON_EACH_NODE]: the output is that of `scenario hello`.
greets() {
    local rank expected=()
    for ((rank = 0; rank < $1; rank++)); do
        expected+=("rank $rank of $1: sum $(($1 * ($1 - 1) / 2)), ${2:-$1} here, app 0")
    done
    [ "$status" = 0 ] && prints "${expected[@]}"
}

has_lines() { [ "$(grep -c "$2" "$3")" -ge "$1" ]; }

# The processes that a proxy started for this test, and their descendants.
job_processes() {
    grep -lsz "^JOB_MARK=$JOB_MARK\$" /proc/[0-9]*/environ |
        xargs -r grep -lsz '^VFLOOM_LAUNCHER=' | cut -d/ -f3
}

no_job_processes() { [ -z "$(job_processes)" ]; }

# The files in /dev/shm that the job's processes map, and the job's own folders.
job_shared_files() {
    local pid
    for pid in $(job_processes); do
        grep -oh '/dev/shm/[^ ]*' "/proc/$pid/maps" || true
        grep -zo '/dev/shm/vfloom-job\.[^/]*' "/proc/$pid/environ" | tr '\0' '\n'
    done | sort -u
}

none_exist() {
    local path
    for path in "$@"; do [ ! -e "$path" ] || return 1; done
}

# start_job ARGUMENT...: in the background, with its output in the file `log`. Sets $launcher.
start_job() {
    vfloom run --report report.json "$@" >log 2>&1 </dev/null 3>&- &
    launcher=$!
}

await_job() {
    status=0
    wait "$launcher" || status=$?
    launcher=
    cat log
}

end_stray_job() { if [ -n "${launcher:-}" ]; then kill -KILL "$launcher" || true; fi; }

# interrupt_hang ARGUMENT...: Ctrl-C, once the scenario hangs.
interrupt_hang() {
    start_job "$@"
    eventually has_lines 1 'will hang' log
    sleep 0.5
    kill -INT "$launcher"
    await_job
    blames job-interrupted 130
}

# leaves_nothing_when_killed ARGUMENT... SCENARIO_PROGRAM
leaves_nothing_when_killed() {
    local files
    start_job "$@" chatter
    eventually has_lines 2 talking log
    mapfile -t files < <(job_shared_files)
    [ "${#files[@]}" -gt 0 ]
    kill -KILL "$launcher"
    await_job
    eventually no_job_processes
    eventually none_exist "${files[@]}"
}
