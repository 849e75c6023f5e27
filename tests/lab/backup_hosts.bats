#!/usr/bin/env bats
# A backup of guests on two hosts under an MPI job, and its restore where one of them is gone.
# ctest: slow timeout=1800 alone
# shellcheck disable=SC2016,SC2154
bats_require_minimum_version 1.5.0
load helper
load spare
load backup_helper

setup() { cd "$BATS_FILE_TMPDIR" || return; }
teardown() { clear_spare; }

# describe_on HOSTS: one for each guest, or one for both.
describe_on() {
    printf '%s\n' 'name: c' "hosts: [{names: '$1', ssh_config: $LAB/ssh_config, overcommit: true}]" \
        "guests: [{names: 'g[1-2]', host: '$1', cpus: 1, memory: 512MiB}]" 'home: {size: 256MiB}' >c.yaml
}

places() { vfloom status -f c.yaml --json | jq -r '[.guests[].host] | join(" ")'; }
identities() { vfloom status -f c.yaml --json | jq -c '[.guests[] | [.name, .address, .mac]]'; }

@test "a job outlives a backup across hosts, and the cluster comes back on other hosts" {
    describe_on "hv2,$SPARE"
    vfloom up -f c.yaml --yes --no-check
    [ "$(places)" = "hv2 $SPARE" ]
    before=$(identities)
    vfloom exec -f c.yaml -- sh -c 'hostname | tee "/var/tmp/mark" >"mark-$(hostname)"'
    vfloom-mpicc -O2 -o steady "$TEST_SOURCE/tests/adapter/steady.c"
    vfloom run -f c.yaml -n 2 --node-timeout 60 -x NAP=3 ./steady /tmp/enough >rounds </dev/null 3>&- &
    job=$!
    wait_for 200 grep -q round rounds
    seed_folder
    back_up 1
    result_is 1 '.findings == [] and (.guests | length) == 2'
    vfloom exec -f c.yaml -- touch /tmp/enough
    wait $job
    diff <(sed -n 's/^round //p' rounds) <(seq 0 $(($(sed -n 's/^rounds: //p' rounds) - 1)))

    vfloom down -f c.yaml --yes
    describe_on "$SPARE"
    vfloom restore b -f c.yaml </dev/null
    [ "$(places)" = "$SPARE $SPARE" ]
    [ "$(identities)" = "$before" ]
    [ "$(in_guest c.yaml g1 'cat /var/tmp/mark mark-g2' | xargs)" = "g1 g2" ]
    [ "$(in_guest c.yaml g2 'cat /var/tmp/mark mark-g1' | xargs)" = "g2 g1" ]
    vfloom check -f c.yaml
}
