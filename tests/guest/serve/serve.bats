#!/usr/bin/env bats
# The agent runs in its own mount and host-name namespaces, on a copy of the account files.
# shellcheck disable=SC2016

bats_require_minimum_version 1.5.0
load ../../runtime/launch/eventually

CONFIG='{"id": "one", "name": "vcn1", "users": [{"name": "ada", "uid": 4321, "gid": 4322}],
         "peers": [{"name": "vcn1", "address": "192.0.2.1"}, {"name": "vcn2", "address": "192.0.2.2"}]}'

start_agent() {
    rm -rf socket run
    unshare --mount --uts --net bash -ec '
        mount --bind etc /etc
        mount --bind home /mnt
        mount --bind empty /sys/bus/pci/devices 2> /dev/null || true
        exec vfloom-guest serve --socket socket --state state --runtime run' 3>&- &
    echo $! > agent.pid
    eventually test -S socket
}

ask() { "$TEST_PROGRAMS/guest_client" socket "$(jq -c '{protocol: 1} + .' <<< "$1")"; }
configure() { ask "$(jq "{op: \"configure\", config: (. | ${1:-.})}" <<< "$CONFIG")"; }
start_request() { jq -cn '{protocol: 1, op: "start", user: "ada", argv: $ARGS.positional}' --args -- "$@"; }
as_ada() { "$TEST_PROGRAMS/guest_client" socket "$(start_request "$@")"; }
status_is() { ask '{"op": "status"}' | jq -e "$1" > /dev/null; }
is_gone() { ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }

setup_file() {
    unshare --mount --uts --net true || skip "needs root, for namespaces"
    cd "$BATS_FILE_TMPDIR" || return
    mkdir -p etc/security/limits.d home empty
    cp -a /etc/{passwd,group,shadow,gshadow,login.defs,nsswitch.conf,ld.so.cache,alternatives} etc
    echo "127.0.0.1 localhost" > etc/hosts
    mkdir etc/default
    echo HOME=/mnt > etc/default/useradd
    printf '* - memlock 48\nada soft nofile 321\n' > etc/security/limits.d/test.conf
    echo "render:x:4400:ada" >> etc/group
    start_agent
    configure > first-reply
}

teardown_file() { if [ -f agent.pid ]; then kill "$(< agent.pid)"; fi; }
setup() { cd "$BATS_FILE_TMPDIR" || return; }

@test "configure sets the name, the peers and the users" {
    jq -e '.findings == []' first-reply
    status_is '.config_id == "one"'
    [ "$(as_ada uname -n)" = vcn1 ]
    [[ $(as_ada getent hosts vcn2) == 192.0.2.2* ]]
    grep -qx "127.0.0.1 localhost" etc/hosts
}

@test "a process gets what a login would" {
    run -0 as_ada bash -c 'echo $(id -u) $(id -G) $PWD $USER $(ulimit -l) $(ulimit -n) ${PATH%%:*} > /dev/stdout'
    [ "$output" = "4321 4322 4400 /mnt/ada ada 48 321 /opt/vfloom/bin" ]
}

@test "the same configuration again rewrites nothing" {
    before=$(stat -c %i etc/{hosts,hostname,passwd} state/config.json)
    configure | jq -e '.findings == []'
    [ "$(stat -c %i etc/{hosts,hostname,passwd} state/config.json)" = "$before" ]
}

@test "streams stay apart, and the exit status comes back" {
    run -7 --separate-stderr as_ada sh -c 'cat; echo bad >&2; exit 7' <<< good
    # shellcheck disable=SC2154
    [ "$output $stderr" = "good bad" ]
    run -139 as_ada sh -c 'kill -SEGV $$'
    run -127 as_ada no-such-program
    [ "$output" = "no-such-program: command not found" ]
}

@test "far more than a window passes both ways unchanged" {
    head -c 20M /dev/urandom > data
    as_ada cat < data > echoed
    cmp data echoed
}

@test "output that nobody reads holds up neither input nor errors" {
    mkfifo stalled
    exec 8<> stalled
    head -c 4M /dev/zero | as_ada sh -c 'yes & wc -c >&2; wait' > stalled 2> count 8>&- 3>&- &
    eventually grep -q 4194304 count
    exec 8>&-
    wait $!
}

@test "a process that does not read its input still ends" {
    yes | as_ada true
}

@test "the whole group ends when the near end goes away" {
    request=$(start_request sh -c '(trap "" TERM; exec sleep 600) & echo $!; wait')
    "$TEST_PROGRAMS/guest_client" socket "$request" > pid 3>&- &
    eventually test -s pid
    status_is '.jobs | any(. == "ada: sleep, sh")'
    kill -KILL $!
    eventually is_gone "$(< pid)"
    eventually status_is '.jobs | all(startswith("ada:") | not)'
}

@test "a silent process ends when its readers go, as they do when ssh is cut" {
    pid=$(as_ada sh -c 'echo $$; exec sleep 600' 2>&1 | head -1)
    eventually is_gone "$pid"
}

@test "bad requests get findings" {
    for request in '{"op": "dance"}' '{"op": "status", "protocol": 2}' '{"op": "configure"}' \
        '{"op": "start", "user": "ada", "argv": [1]}'; do
        ask "$request" | jq -e '.findings[0].id == "agent-mismatch"'
    done
    ask '{"op": "start", "user": "eve", "argv": ["true"]}' | jq -e '.findings[0].id == "access-denied"'
    status_is '.config_id == "one"'
}

@test "a guest without its VF says so, and still lets users in" {
    configure '.id = "two" | .fabric = {type: "soft-roce", address: "192.0.2.1", prefix_length: 24}' |
        jq -e '[.findings[].id] == ["device-missing"]'
    status_is '.config_id == null and (.obstacle | test("adapter"))'
    as_ada true
    configure
}

@test "the saved configuration is applied at boot" {
    kill "$(< agent.pid)"
    start_agent
    eventually status_is '.config_id == "one"'
    [ "$(as_ada uname -n)" = vcn1 ]
}
