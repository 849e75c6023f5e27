#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154
bats_require_minimum_version 1.5.0
load ../../../support/sshd

setup_file() { sshd_start; }
teardown_file() { sshd_stop; }
setup() { cd "$BATS_TEST_TMPDIR" || return; }

on_two() { vfloom exec --hosts 'node[1-2]' --ssh-config "$SSH_CONFIG" "$@"; }

@test "lines carry their node's name, and arguments stay words" {
    run -0 --separate-stderr on_two -- printf '%s\n%s' '$HOME; *' 'no newline'
    [ "$(sort <<<"$output")" = "$(printf 'node%s\n' '1: $HOME; *' '1: no newline' '2: $HOME; *' '2: no newline')" ]
    [ "$stderr" = "exit 0 on node[1-2]" ]
}

@test "-b shows identical output once, and --stdin reaches every node" {
    run -0 --separate-stderr on_two -b --stdin -- cat <<<same
    [ "${lines[*]}" = "--------------- node[1-2] (2) --------------- same" ]
}

@test "a failure and a lost node are told apart" {
    run -1 --separate-stderr vfloom exec --hosts localhost,refused --ssh-config "$SSH_CONFIG" \
        --json -- sh -c 'echo out; echo err >&2; exit 3'
    [ "$(jq -c '.nodes[0] | [.status, .stdout, .stderr]' <<<"$output")" = '[3,"out\n","err\n"]' ]
    [ "$(jq -c '[.findings[] | .id, .where[0]]' <<<"$output")" = \
        '["command-failed","localhost","node-unreachable","refused"]' ]
    run -1 on_two -- sh -c 'exit 255'
    [[ $output == *"[command-failed] node1, node2: the command ended with status 255"* ]]
}

@test "without a description or --hosts, nothing runs on this machine" {
    run -2 vfloom exec -- touch ran
    [[ $output == *cluster.yaml* && ! -e ran ]]
}

@test "--timeout ends the command" {
    run -1 vfloom exec --hosts localhost --timeout 1 -- sh -c 'echo $$ >pid; exec sleep 60'
    [[ $output == *"did not end in time"* ]]
    run ! kill -0 "$(cat pid)"
}

@test "a reader that leaves ends the commands" {
    run -0 timeout 60 sh -c 'vfloom exec --hosts localhost -- yes | head -n 1'
    [ "$output" = "localhost: y" ]
}

@test "output that cannot be written is an error, in every form" {
    for form in --fold --no-fold --json; do
        run -1 sh -c 'vfloom exec --hosts localhost "$0" -- echo lost >/dev/full' $form
        [[ $output == *"cannot write the results: No space left on device"* ]]
    done
}

@test "a command is needed, and --root is only for guests" {
    run -2 vfloom exec
    run -2 vfloom exec --hosts localhost --root -- id
}
