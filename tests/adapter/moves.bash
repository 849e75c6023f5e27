# Usage: moves.bash CASE RANKS [ARGUMENT...], on the adapter model and in a pid namespace.
# Two guest agents run in the folders 0 and 1. Even ranks of a job obey one, and odd ranks the other.
# shellcheck disable=SC2016 # the ranks' shells expand it
set -eu
ranks=$2
arguments=("${@:3}")
trap 'tail -n 20 output errors' ERR
set -o errtrace
# shellcheck source=../runtime/launch/eventually.bash
source "$TEST_SOURCE/tests/runtime/launch/eventually.bash"

ask() { "$TEST_BUILD/tests/guest/serve/guest_client" "$1/socket" "{\"protocol\": 1, \"op\": \"$2\"${3-}}"; }
succeeds() {
    local reply
    reply=$(ask "$@")
    [[ $reply == *'"findings": []'* ]] || { echo "$*: $reply" && false; }
}
rounds() { grep -c '^round ' output || true; }
has_passed() { (($(rounds) > $1)); }
goes_on() { eventually has_passed $(($(rounds) + 2)); }
all_compute() { [ "$(grep -c computes errors)" = "$ranks" ]; }

start_job() {
    : >output
    vfloom-mpiexec -n "$ranks" --no-backtrace "${arguments[@]}" sh -c \
        'VFLOOM_RELEASE_FOLDER=$PWD/$((PMI_RANK % 2)) exec "$0" end' "$TEST_BUILD/tests/adapter/steady" \
        >output 2>errors </dev/null &
    job=$!
}

ends_well() {
    touch end
    wait "$job"
    [ "$(grep -v '^round ' output)" = "rounds: $(rounds)" ]
    rm end
}

# move GUEST...: all at once.
move() {
    local guest releases=()
    for guest; do
        succeeds "$guest" release &
        releases+=($!)
    done
    for guest in "${releases[@]}"; do wait "$guest"; done
    adapter swap
    for guest; do succeeds "$guest" regain; done
}

at_random() {
    local count choices=(0 1 '0 1' '1 0')
    start_job
    goes_on
    for ((count = 0; count < ${MOVES:-4}; count++)); do
        # shellcheck disable=SC2086 # one or two guests
        move ${choices[count % 4]}
        # The next release may come while the ranks still reconnect.
        sleep "0.0$((RANDOM % 10))"
    done
    goes_on
    ends_well
}

while_computing() {
    touch end.compute
    start_job
    eventually all_compute
    if adapter swap; then false; fi
    succeeds 1 release
    succeeds 0 release
    succeeds 1 release
    succeeds 1 regain
    rm end.compute
    sleep 1
    adapter swap
    [ "$(rounds)" = 0 ]
    succeeds 0 regain
    succeeds 0 regain
    goes_on
    ends_well
}

at_both_ends() {
    local delay
    succeeds 1 release
    start_job
    sleep 1
    [ "$(rounds)" = 0 ]
    succeeds 1 regain
    goes_on
    ends_well
    for delay in 0.0$((RANDOM % 10)) 0.$((RANDOM % 3))$((RANDOM % 10)); do
        touch end
        start_job
        sleep "$delay"
        succeeds $((RANDOM % 2)) release
        succeeds 0 regain
        succeeds 1 regain
        ends_well
    done
}

unable() {
    start_job
    goes_on
    [[ $(ask 0 holders) == *'steady (pid '*', of root) '*'no progress thread'* ]]
    [[ $(ask 0 release) == *job-running*'steady (pid '* ]]
    goes_on
    succeeds 0 release ', "force": true'
    adapter swap
    if wait "$job"; then false; fi
}

for guest in 0 1; do
    mkdir "$guest"
    vfloom-guest serve --socket "$guest/socket" --state "$guest/state" --runtime "$guest" &
    eventually test -S "$guest/socket"
done
"$1"
