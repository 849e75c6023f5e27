# Jobs on several machines, all played by a private sshd.
# shellcheck disable=SC2016,SC2154 # ranks' shells expand the quoted text, and bats sets $stderr
load helper
load ../../support/sshd

setup_file() { sshd_start; }
teardown_file() { sshd_stop; }
setup() { enter_scratch && stay_on_loopback; }
teardown() { end_stray_job; }

across() { job --ssh-config "$SSH_CONFIG" "$@"; }

# The nodes of ranks 0, 1 and so on.
places() {
    vfloom-mpiexec --ssh-config "$SSH_CONFIG" -l "$@" printenv VFLOOM_NODE | sort -V |
        sed 's/.*node//' | xargs
}

@test "ranks go in even blocks, unless slots or a mapping say otherwise" {
    [ "$(places -n 5 -hosts 'node[1-2]')" = '1 1 1 2 2' ]
    [ "$(places -N 2 -H node1,node2)" = '1 1 2 2' ]
    [ "$(places -n 4 --map-by node -H node1,node2)" = '1 2 1 2' ]
    printf 'node1 slots=1 # Open MPI\nnode2:2\nnode3\nnode3\n' >hosts
    [ "$(places -f hosts)" = '1 2 2 3 3' ]
}

@test "MPICH, Open MPI and a PMI-2 client run across nodes" {
    for program in "$MPICH" "$OPEN_MPI"; do
        across -n 4 --hosts node1,node2 "$program" hello
        greets 4 2
    done
    across -n 3 --hosts node1,node2 "$SCENARIOS/pmi2_client"
    [ "$status" = 0 ]
    [[ $output == *'2 got from;0, leader 2, mapping (vector,(0,1,2),(1,1,1))'* ]]
}

@test "each program between colons learns its number" {
    for program in "$MPICH" "$OPEN_MPI"; do
        across --hosts node1,node2 "$program" hello : "$program" hello
        prints 'rank 0 of 2: sum 1, 1 here, app 0' 'rank 1 of 2: sum 1, 1 here, app 1'
    done
}

@test "ranks get the user's variables, the node's home, and standard input" {
    MINE='a "b"' across -n 2 --hosts node1,node2 sh -c 'echo "$MINE $HOME $(cat)"' <<<typed
    prints "a \"b\" $SSH_HOME typed" "a \"b\" $SSH_HOME "
}

@test "a crash on another node is blamed there" {
    across -n 4 --hosts node1,node2 "$MPICH" crash 3
    blames rank-crashed 139 3 node2
}

@test "a node that cannot be reached stops the job before it starts" {
    across -n 2 --hosts node1,refused touch ran
    blames node-unreachable 1 null refused
    [ ! -e ran ]
}

@test "a cut connection is a lost node, and its ranks end" {
    start_job --ssh-config "$SSH_CONFIG" -n 2 --hosts node1,node2 sh -c 'echo ready; sleep 300'
    eventually has_lines 2 ready log
    kill -KILL "$(pgrep -P "$launcher" -f -- '-- node2 ')"
    await_job
    blames node-unreachable 1 null node2
    eventually no_job_processes
}

@test "a node that falls silent is lost" {
    start_job --ssh-config "$SSH_CONFIG" -n 2 --hosts node1,node2 --node-timeout 4 \
        sh -c 'echo ready; sleep 300'
    eventually has_lines 2 ready log
    kill -STOP "$(pgrep -P "$launcher" -f -- '-- node2 ')"
    await_job
    blames node-unreachable 1 null node2
    [[ $(first cause) == *silent* ]]
    eventually no_job_processes
}

@test "no limit counts the time for which the launcher's guest is away" {
    mkdir guest
    VFLOOM_RELEASE_FOLDER=$PWD/guest start_job --ssh-config "$SSH_CONFIG" -n 2 --hosts node1,node2 \
        --node-timeout 3 --timeout 9 sh -c 'echo ready; until [ -e "$0" ]; do sleep 0.2; done' "$PWD/end"
    eventually has_lines 2 ready log
    touch guest/pausing
    eventually has_lines 1 job-paused log
    carrier=$(pgrep -P "$launcher" -f -- '-- node2 ')
    kill -STOP "$carrier"
    sleep 11
    rm guest/pausing
    kill -CONT "$carrier"
    touch end
    await_job
    [ "$status" = 0 ]
}

@test "a node that is silent while another is away gets its whole time afterwards" {
    mkdir guest bin
    cat >bin/ssh <<END
#!/bin/bash
[[ \$* != *' node1 '* ]] || set -- "\${@:1:\$#-1}" "export VFLOOM_RELEASE_FOLDER=$PWD/guest; \${!#}"
exec $(command -v ssh) "\$@"
END
    chmod +x bin/ssh
    PATH=$PWD/bin:$PATH start_job --ssh-config "$SSH_CONFIG" -n 2 --hosts node1,node2 --node-timeout 7 \
        sh -c 'echo ready; until [ -e "$0" ]; do sleep 0.2; done' "$PWD/end"
    eventually has_lines 2 ready log
    touch guest/pausing
    eventually has_lines 1 job-paused log
    carrier=$(pgrep -P "$launcher" -f -- '-- node2 ')
    kill -STOP "$carrier"
    sleep 8
    rm guest/pausing
    sleep 4
    kill -CONT "$carrier" || true
    touch end
    await_job
    [ "$status" = 0 ]
}

@test "kill -9 of the launcher leaves nothing on any node" {
    leaves_nothing_when_killed --ssh-config "$SSH_CONFIG" -n 4 --hosts node1,node2 "$OPEN_MPI"
}
