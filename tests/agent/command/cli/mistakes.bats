#!/usr/bin/env bats
# Command lines that would otherwise do less than they say, or something else.
bats_require_minimum_version 1.5.0

setup() { cd "$BATS_TEST_TMPDIR" || return; }

@test "only commands that boot a guest offer --boot-timeout, and only rebuild has --force" {
    [[ $(vfloom stop --help) != *--boot-timeout* && $(vfloom start --help) == *--boot-timeout* ]]
    run -2 vfloom stop -f absent.yaml --boot-timeout 5
    [[ $output == *description-invalid* ]]
    for command in stop start restart; do
        run -2 vfloom $command -f absent.yaml --force
        [[ $output == *"unknown option --force"* ]]
    done
    [[ $(vfloom rebuild --help) == *--force* ]]
}

@test "restore does not pass a list off as a verification" {
    run -2 vfloom restore backups --list --verify
    [[ $output == *"choose one of --list and --verify"* ]]
}

@test "cp takes no empty name for the root folder" {
    run -2 vfloom cp -f absent.yaml :results ''
    [[ $output == *"a local name is empty"* ]]
}

@test "partitions --merge does not wait without end for its lock" {
    printf '%s\n' 'name: physics' 'hosts: [{names: hv1}]' 'guests: [{names: vcn1}]' >cluster.yaml
    run -1 flock -o . timeout 40 vfloom partitions --merge partitions.conf
    [[ $output == *"cannot lock the folder of partitions.conf"* && ! -e partitions.conf ]]
}

@test "with --json, bad usage is a finding too, wherever the mistake stands" {
    for words in 'status --jsno --json' 'status --json --jsno' 'logs --json' 'statsu --json' \
        'lab up --json --hsots 2' 'image build --json --refersh'; do
        # shellcheck disable=SC2086
        run -2 --separate-stderr vfloom $words
        [ "$(jq -c '[.findings[] | .id, .severity]' <<<"$output")" = '["description-invalid","error"]' ]
        # shellcheck disable=SC2154
        [[ $stderr == *"$(jq -r '.findings[0].cause' <<<"$output")"* ]]
    done
    run -2 --separate-stderr vfloom exec --fodl -- tool --json
    [ -z "$output" ]
}
