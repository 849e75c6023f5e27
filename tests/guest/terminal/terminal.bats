#!/usr/bin/env bats

setup() { cd "$BATS_TEST_TMPDIR" || return; }

@test "a reader that stalls as the program ends still gets all of its output" {
    # A little more than the pipe holds, so that the rest is in the terminal at the end.
    vfloom-guest terminal head -c 76000 /dev/zero < /dev/null |
        { sleep 1 && head -c 4096 && sleep 2 && cat; } > output
    [ "$(tr -cd '\0' < output | wc -c)" = 76000 ]
}
