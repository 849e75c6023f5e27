#!/usr/bin/env bats
# Backups of a running cluster, and restores of a guest, of the home and of all. A backup takes an
# emulated host minutes, so all cases share two, which none changes. Each leaves the cluster up.
# ctest: slow timeout=3600 spare
# shellcheck disable=SC2016,SC2154
bats_require_minimum_version 1.5.0
load helper
load spare
load backup_helper

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    describe c 'g[1-2]' 'home: {size: 256MiB}' 'users: [{name: ada}]'
    vfloom up -f c.yaml --yes --no-check
    seed_folder
    back_up_under_job
    back_up_with_stopped_guest
}

setup() { cd "$BATS_FILE_TMPDIR" || return; }
teardown() { kill_after; }
teardown_file() { clear_spare; }

mark() { in_guest c.yaml g1 "echo $1 | tee mark >/var/tmp/mark" && in_guest c.yaml g2 "echo $1 >/var/tmp/mark"; }

# Those of the two disks, and of the home.
marks() { echo "$(in_guest c.yaml g1 'cat /var/tmp/mark') $(in_guest c.yaml g2 'cat /var/tmp/mark mark' | xargs)"; }

count() { in_guest c.yaml g2 'cat count'; }
counts_past() { (($(count) > $1)); }

back_up_under_job() {
    mark first
    in_guest c.yaml g1 'head -c 8M /dev/urandom >ballast'
    # Each number reaches the disk, and only then the home.
    vfloom exec -f c.yaml -g g1 -- sh -c 'put() { printf "%-9s" $n | dd of=$1 conv=notrunc,fsync status=none; }
        n=0; while [ ! -e /tmp/enough ]; do n=$((n + 1)); put /var/tmp/count; put count; done' 3>&- &
    wait_for 120 counts_past 1
    back_up 1
    wait_for 120 counts_past "$(($(home_file 1 count) + 2))"
    in_guest c.yaml g1 'touch /tmp/enough'
    wait $!
    moment_is_over
}

back_up_with_stopped_guest() {
    mark second
    vfloom stop -f c.yaml g2
    back_up 2
    guest_field c.yaml g2 state >state-after-2
    vfloom start -f c.yaml g2
}

@test "a backup under a running job is whole, private, and opens with standard tools" {
    result_is 1 '.number == 1 and .findings == [] and .home.sent_bytes < 32 * 1048576'
    [ "$(home_file 1 mark)" = first ]
    [ -z "$(find b -perm /077)" ]
    (cd b/1 && sha256sum --check SHA256SUMS && cmp cluster.yaml ../../c.yaml && qemu-img check g1.disk.qcow2)
}

@test "a later one sends only what changed, and takes a stopped guest as it is" {
    result_is 2 '.number == 2 and .sent_bytes > 0 and .home.sent_bytes < 4 * 1048576 and .sent_bytes < 32 * 1048576'
    [ "$(cat state-after-2)" = stopped ]
}

@test "wherever the host's side dies, the guests go on and no backup is spoilt" {
    # The snapshot is prepared; both guests are paused; both disks are captured; one guest runs.
    for steps in 1 3 5 6; do
        kill_after "$steps"
        run -1 --separate-stderr vfloom backup -f c.yaml --to b --json
        [ "$(finding_ids)" = backup-failed ]
        moment_is_over
    done
    kill_after
    for victim in command agent; do
        vfloom backup -f c.yaml --to b 2>log 3>&- &
        wait_for 300 grep -q captured log
        if [ $victim = command ]; then kill -KILL $!; else on_spare 'systemctl kill -s KILL vfloom-host'; fi
        wait $! && false
        wait_for 120 moment_is_over
    done
    [ ! -e b/3 ]
    vfloom restore b --verify
    wait_for 60 is_fine c.yaml
}

@test "one guest comes back, only with consent, and nothing else changes" {
    mark third
    run -1 --separate-stderr vfloom restore b g2 -f c.yaml --json </dev/null
    [ "$(finding_ids)" = change-declined ]
    run -0 --separate-stderr vfloom restore b g2 -f c.yaml --json --yes
    [ "$(actions)" = "restore g2" ]
    [ "$(marks)" = "third second third" ]
}

@test "up gives no empty disk to a guest whose restore was cut short" {
    mark sixth
    # By then the disk has been received, the guest is off, and its former disk is set aside.
    kill_after 6
    run -1 vfloom restore b g2 -f c.yaml --yes
    kill_after
    on_spare 'cd /var/lib/vfloom/guests/c.g2 && [ -e former.qcow2 ] && [ ! -e disk.qcow2 ]'
    run -1 vfloom up -f c.yaml --yes --no-check
    [[ $output == *"its restore was cut short"* ]]
    wait_for 400 guest_is c.yaml g2 running
    vfloom up -f c.yaml --yes --no-check
    [ "$(marks)" = "sixth sixth sixth" ]
}

@test "a restored disk that does not boot in time gives way to the former one" {
    mark fourth
    run -1 --separate-stderr vfloom restore b g1 -f c.yaml --json --yes --boot-timeout 1
    [ "$(finding_ids)" = guest-boot-failed ]
    vfloom up -f c.yaml --no-check
    [ "$(marks)" = "fourth fourth fourth" ]
}

@test "the home comes back from an earlier backup, and the guests restart on it" {
    mark fifth
    run -0 --separate-stderr vfloom restore b --home --number 1 -f c.yaml --json --yes
    [ "$(actions)" = "restart g1, restart g2, restore-home $SPARE" ]
    [ "$(marks)" = "fifth fifth first" ]
    on_spare '[ ! -e /var/lib/vfloom/homes/c.former ]'
    is_fine c.yaml
}

@test "a cluster that is gone comes back from the folder alone, as it was at one moment" {
    identities() { vfloom status -f c.yaml --json | jq -c '[.guests[] | [.name, .address, .mac]]'; }
    before=$(identities)
    vfloom down -f c.yaml --yes
    on_spare '[ -z "$(losetup --list --noheadings | grep vfloom/)" ] && ! dmsetup ls | grep vfloom'
    vfloom restore b/1 </dev/null
    [ "$(marks)" = "first first first" ]
    [ "$(identities)" = "$before" ]
    lead=$(($(in_guest c.yaml g1 'cat /var/tmp/count') - $(count)))
    ((lead == 0 || lead == 1))
    [ "$(vfloom plan -f c.yaml)" = "Nothing to change." ]
}
