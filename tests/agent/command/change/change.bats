#!/usr/bin/env bats
# What the commands that change hosts do before any host answers.
bats_require_minimum_version 1.5.0

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    # The peer hangs up only after ssh's greeting, so that ssh words every failure alike.
    printf 'Host *\n  ProxyCommand sh -c "head -n 1 >>%s/reached"\n' "$PWD" >ssh_config
    printf 'name: c\nhosts: [{names: "hv[1-2]", ssh_config: ssh_config}]\nguests: [{names: g}]\n' \
        >cluster.yaml
}

@test "a bad description exits 2 with its cause, and no host is reached" {
    echo 'fabrik: {}' >>cluster.yaml
    for command in plan up down status stop start restart rebuild; do
        run -2 vfloom "$command"
        [[ $output == *"cluster.yaml:4:1: unknown key 'fabrik'"* ]]
        run -2 --separate-stderr vfloom "$command" --json
        [ "$(jq -r '.findings[0].id' <<<"$output")" = description-invalid ]
    done
    [ ! -e reached ]
}

@test "a guest that is not described is refused before any host is reached" {
    run -2 vfloom rebuild --yes g gg
    [[ $output == *gg* ]]
    [ ! -e reached ]
}

@test "hosts that cannot be reached are named, and their guests' state is unknown" {
    run -1 --separate-stderr vfloom status --json
    [ -e reached ]
    [ "$(jq -c '[.findings[0] | .id, .where]' <<<"$output")" = '["node-unreachable",["hv1","hv2"]]' ]
    [ "$(jq -r '.guests[0].state' <<<"$output")" = unknown ]
    run -1 --separate-stderr vfloom up --json
    [ "$(jq -c .changes <<<"$output")" = '[]' ]
}

@test "init keeps a file that exists, and writes none for hosts that it cannot reach" {
    cp cluster.yaml before
    run -2 vfloom init --hosts hv1 --ssh-config ssh_config
    run -1 vfloom init --hosts hv1 --ssh-config ssh_config --force
    cmp cluster.yaml before
}

@test "the relative paths of a piped description start from the working folder" {
    run -1 vfloom status -f <(cat cluster.yaml)
    [ -e reached ]
    rm reached
    run -1 vfloom status -f /dev/stdin <cluster.yaml
    [ -e reached ]
}

@test "a page gets its mode from the umask" {
    for modes in 077:600 002:664; do
        umask "${modes%:*}"
        run -1 vfloom status --html "$modes.html"
        [ "$(stat -c %a "$modes.html")" = "${modes#*:}" ]
    done
}
