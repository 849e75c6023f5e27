# Images other than the plain appliance, and what a bad one does to the guests beside it.
# ctest: slow timeout=1500 spare
# shellcheck disable=SC2016,SC2154
bats_require_minimum_version 1.5.0
load helper
load spare

CLOUD='{names: cloud, cpus: 1, memory: 512MiB, image: cloud.qcow2, disk: 5GiB}'
TREE='{names: tree, cpus: 1, memory: 512MiB, packages: [tree], disk: 9GiB}'

# with_guests GUEST_LINE...: the two that work, and these.
with_guests() {
    {
        echo "name: images"
        echo "hosts: [{names: $SPARE, ssh_config: $LAB/ssh_config, vfs: 3}]"
        echo "guests:"
        printf '  - %s\n' "$CLOUD" "$TREE" "$@"
    } >images.yaml
}

with_bad() { with_guests "{names: bad, cpus: 1, memory: 128MiB, image: $1}"; }

images() { vfloom "$1" -f images.yaml "${@:2}"; }

boots() { images exec -g cloud,tree -- cat /proc/sys/kernel/random/boot_id | sort; }

stored_images() { on_spare 'cd /var/lib/vfloom/images && stat -c "%n %i %Y" *'; }

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    cp "$(cloud_image)" cloud.qcow2
    # A boot sector that hands straight back to the BIOS, by interrupt 18h.
    { printf '\315\030' && head -c 508 /dev/zero && printf '\125\252'; } >bad.raw
    truncate -s 1M bad.raw
    with_guests
    images up
    boots >first-boots
}

teardown_file() { clear_spare; }

setup() { cd "$BATS_FILE_TMPDIR" || return; }

# No test may have restarted the two that work.
teardown() {
    on_spare 'rm -f /var/lib/ballast'
    with_guests
    images up --yes --no-check && [ "$(boots)" = "$(cat first-boots)" ]
}

@test "a cloud image and an appliance with more packages make one cluster" {
    images check
    [ "$(wc -l <first-boots)" = 2 ]
}

@test "disk sets the size of the root file system in both" {
    run -0 --separate-stderr images exec -- sh -c 'df -BG --output=size / | tail -n 1'
    [ "$(sort <<<"$output" | xargs)" = "cloud: 5G tree: 9G" ]
}

@test "the package is there, and the cloud guest has the home, logins and vfloom" {
    run -0 images ssh tree 'tree --version >~/said && ssh -o BatchMode=yes cloud \
        "cut -c 1-4 said; ls /var/lib/cloud/instances"'
    [ "${lines[*]}" = "tree vfloom" ]
    run -0 --separate-stderr images ssh cloud 'ssh localhost vfloom run -n 2 hostname | sort'
    [ "${lines[*]}" = "cloud tree" ]
}

@test "a missing image and a corrupt one are named, and nothing is changed" {
    with_bad nowhere.qcow2
    run -1 --separate-stderr images up --json
    [ "$(finding_ids)" = image-missing ]
    [[ $output == *"nowhere.qcow2: No such file"* ]]

    head -c 20M cloud.qcow2 >cut.qcow2
    with_bad cut.qcow2
    run -1 --separate-stderr images up --json
    [ "$(finding_ids)" = image-corrupt ]
    with_bad images.yaml
    run -1 --separate-stderr images up --json
    [ "$(finding_ids)" = image-corrupt ]
    guest_is images.yaml bad absent
}

@test "a full disk is named, and a guest that it paused goes on once there is room" {
    with_bad bad.raw
    on_spare 'fallocate -l $(($(df -B1 --output=avail /var/lib | tail -n 1) - (1 << 20))) \
        /var/lib/ballast'
    run -1 --separate-stderr images up --json
    [ "$(finding_ids)" = disk-short ]

    images ssh tree 'setsid -f dd if=/dev/zero of=/var/tmp/big bs=1M count=8 oflag=direct &>/dev/null'
    wait_for 120 guest_is images.yaml tree paused
    run -1 images status
    [[ $output == *"[disk-short] $SPARE"*"tree is paused"* ]]
    on_spare 'rm /var/lib/ballast'
    with_guests
    images up --no-check
    wait_for 120 images ssh tree '[ $(stat -c %s /var/tmp/big) = $((8 << 20)) ]'
}

@test "a guest that never boots is named with the end of its console; no image is sent twice" {
    before=$(stored_images)
    with_bad bad.raw
    run -1 --separate-stderr images up --json --boot-timeout 90
    [ "$(finding_ids)" = guest-boot-failed ]
    jq -e '.findings[] | select(.where == ["bad"]).evidence | any(test("No bootable device"))' \
        <<<"$output"
    [ "$(stored_images | grep -vxF "$before" | cut -c 1-64)" = "$(sha256sum <bad.raw | cut -c 1-64)" ]
}

@test "a changed image leaves its guest alone" {
    before=$(sha256sum <cloud.qcow2 | cut -c 1-64)
    cp cloud.qcow2 changed.qcow2
    qemu-img resize -q changed.qcow2 +1G
    sed -i s/cloud.qcow2/changed.qcow2/ images.yaml
    run -0 images up --yes --no-check
    [[ $output == *"[guest-outdated] cloud"*"vfloom rebuild"* ]]
    stored_images | grep "^$before"
}
