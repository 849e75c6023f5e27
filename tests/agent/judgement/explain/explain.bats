#!/usr/bin/env bats
bats_require_minimum_version 1.5.0

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    cat > job.log <<'END'
[vcn01:70] mca_btl_tcp_frag_recv: readv failed: Connection reset by peer (104)
mpirun noticed that process rank 5 with PID 81 on node vcn02 exited on signal 11 (Segmentation fault).
END
}

@test "a decided log is an error on standard output, from a file or a pipe" {
    run -1 --separate-stderr vfloom explain job.log
    [[ ${lines[0]} == "error [rank-crashed] vcn02, rank 5: "* ]]
    [ "$(vfloom explain - < job.log)" = "$output" ]
    [ "$(vfloom explain < job.log)" = "$output" ]
}

@test "JSON names the place" {
    run -1 vfloom explain --json job.log
    jq -e '.lines == 2 and (.findings | length) == 1' <<< "$output"
    jq -e '.findings[0] | .id == "rank-crashed" and .where == ["vcn02"] and .rank == 5' <<< "$output"
}

@test "an undecided, healthy or empty log is no error" {
    run -0 vfloom explain --json <(head -1 job.log)
    jq -e '[.findings[].severity] | unique == ["warning"]' <<< "$output"
    run -0 vfloom explain <(echo 'Hello from rank 0')
    [[ $output == "No known failure in 1 line."* ]]
    run -0 vfloom explain --json /dev/null
    jq -e '.findings == []' <<< "$output"
}

@test "a fault that no rule knows may get a guess, which says that it is one" {
    run -0 vfloom explain <(echo 'ERROR: no license for the solver')
    [[ ${lines[0]} == "warning [license-unavailable]: a guess"* ]]
}

@test "a log that cannot be read is bad usage" {
    run -2 vfloom explain absent.log
    [[ $output == *"cannot read absent.log: No such file"* ]]
    run -2 vfloom explain .
}

@test "every encoding and line end gives the same findings" {
    vfloom explain --json job.log > plain.json || true
    for encoding in UTF-8 UTF-16LE UTF-16BE; do
        for mark in '' $'\xef\xbb\xbf'; do
            { printf %s "$mark"; sed 's/$/\r/' job.log; } | iconv -f UTF-8 -t $encoding > saved.log
            run -1 vfloom explain --json saved.log
            [ "$output" = "$(cat plain.json)" ]
        done
    done
}

@test "logs of different encodings can be joined, and may hold any character" {
    {
        printf 'caf\351 starts\n'
        printf '\357\273\2773: \033[31mcouldn\342\200\231t create CQ\n' | iconv -f UTF-8 -t UTF-16BE
    } > joined.log
    run -0 vfloom explain --json joined.log
    jq -e '.findings[0] | .id == "memlock-low" and (.evidence[0] | startswith("line 2: 3: couldn"))' <<< "$output"
}

@test "a log cannot steer the terminal or break the JSON" {
    printf '\033]0;title\007\233 \377 Too many open files\n' > job.log
    run -1 vfloom explain job.log
    [[ $output != *$'\e'* && $output != *$'\a'* && $output == *'\xff'* ]]
    run -1 vfloom explain --json job.log
    jq -e '.findings[0].id == "nofile-low"' <<< "$output"
}

@test "a log is streamed in bounded memory" {
    if [ "$TEST_SANITIZE" = ON ]; then skip "the sanitizers reserve terabytes of address space"; fi
    # shellcheck disable=SC2016
    run -1 bash -c '{ yes "$(cat job.log)" | head -c 40M; head -c 80M /dev/zero | tr "\0" x; } |
        { ulimit -d 32768 && vfloom explain -; }'
    [[ ${lines[0]} == "error [rank-crashed] vcn02, rank 5: "* ]]
}
