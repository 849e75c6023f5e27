#!/usr/bin/env bats
# hosts.bats resumes each interrupted command. This file changes its mind instead.
# ctest: slow timeout=1800 spare
# shellcheck disable=SC2154
bats_require_minimum_version 1.5.0
load helper
load spare

setup() { cd "$BATS_FILE_TMPDIR" || return; }
teardown() { clear_spare; }

@test "down leaves nothing behind, wherever up was killed" {
    describe c g 'fabric: {mtu: 4000, vlan: 5}'
    found=$(spare_snapshot)
    for ((step = 1; step < 40; step++)); do
        kill_after $step
        up_without_boot c.yaml
        kill_after
        vfloom down -f c.yaml --yes
        diff <(echo "$found") <(spare_snapshot)
        [ "$ended" = killed ] || break
    done
    ((step > 10 && step < 40))
}
