#!/usr/bin/env bats
# vfloom report, status --html and selftest, as far as they go without a hypervisor.
# shellcheck disable=SC2154
bats_require_minimum_version 1.5.0

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    mkdir tmp
    export TMPDIR=$PWD/tmp
    printf 'Host *\n    ProxyCommand false\n' >ssh_config
}

member() { tar -xzOf out.tar.gz "vfloom-report/$1"; }

describe_unreachable_cluster() {
    printf '%s\n' '# the IPMI login is MARKER' 'name: physics' \
        'hosts: [{names: hv1, ssh_config: ssh_config}]' 'guests: [{names: "vcn[1-2]"}]' >cluster.yaml
}

@test "a report has facts, findings and logs, and no secret from the environment or a file" {
    printf 'rank 3 failed\nexport API_TOKEN=MARKER\n' >job.out
    SITE_VALUE=MARKER run -0 --separate-stderr vfloom report --no-traffic -o out.tar.gz --attach job.out
    [ "$output" = out.tar.gz ]
    [ "$(stat -c %a out.tar.gz)" = 600 ]
    member check.json | jq -e --arg kernel "$(uname -r)" '.nodes[0].facts.kernel == $kernel and .findings != []'
    member "node-$(hostname).log" | grep -F "$(uname -r)"
    member attached-job.out | grep 'rank 3 failed'
    run -1 grep MARKER <(tar -xzOf out.tar.gz)
    [ -z "$(ls tmp)" ]
}

@test "a cluster that cannot be reached still gets its report and its page" {
    describe_unreachable_cluster
    run -0 --separate-stderr vfloom report -o out.tar.gz --json
    jq -e '.files | contains(["status.html", "host-hv1.log"])' <<<"$output"
    member summary.txt | grep 'node-unreachable'
    run -1 grep MARKER <(tar -xzOf out.tar.gz)
    run -1 --separate-stderr vfloom status --html
    [[ $output == "<!DOCTYPE html>"*"did not answer"*vcn2*"</html>" ]]
    run -1 vfloom status --html page.html
    grep -q '</html>' page.html
    ln -s /proc/self/fd/1 stdout
    run -1 --separate-stderr vfloom status --html stdout
    [[ -L stdout && $output == *"</html>" ]]
}

@test "what cannot be read or written is refused before the work, and an old report is kept" {
    echo old >out.tar.gz
    run -1 vfloom report -o out.tar.gz --attach missing.log
    printf 'a\0b' >binary
    run -1 vfloom report -o out.tar.gz --attach binary
    [ "$(cat out.tar.gz)" = old ]
    run -1 vfloom report -o missing/out.tar.gz
    [[ $output == *"cannot write missing/out.tar.gz"* ]]
    run -1 vfloom selftest --hosts hv1 --ssh-config ssh_config -o tmp
    [[ $output == *"cannot write tmp: Is a directory"* && $output != *preflight* ]]
}

@test "a signal while logs are collected ends the command, and no report is written" {
    mkdir bin
    printf '#!/bin/sh\nkill -TERM "%s"\nexec sleep 60\n' "\$REPORTER" >bin/journalctl
    chmod +x bin/journalctl
    PATH=$PWD/bin:$PATH run -143 sh -c "REPORTER=\$\$ exec vfloom report --no-traffic -o out.tar.gz"
    [ ! -e out.tar.gz ]
}

@test "a self-test that fails its preflight goes no further, and still writes its report" {
    run -1 --separate-stderr vfloom selftest --hosts hv1 --ssh-config ssh_config -o out.tar.gz --json
    [ "$(jq -r '.steps[].result' <<<"$output" | xargs)" = "failed skipped skipped skipped skipped" ]
    member selftest.json | jq -e '.findings[0].id == "node-unreachable"'
    [ -z "$(ls tmp)" ]
}

@test "a self-test's bad options reach no host" {
    run -2 vfloom selftest --hosts 'hv[1-3]' --ssh-config ssh_config
    run -2 vfloom selftest --hosts hv1 --ssh-config ssh_config --memory 4
    [[ $output == *memory* ]]
}

@test "a self-test under nohup outlasts a hangup" {
    printf 'Host *\n    ProxyCommand sh -c "kill -HUP %s"\n' "\$SELFTEST" >ssh_config
    run -1 sh -c "SELFTEST=\$\$ exec nohup vfloom selftest --hosts hv1 --ssh-config ssh_config -o out.tar.gz"
    [[ $output == *node-unreachable* && $output != *interrupted* ]]
}
