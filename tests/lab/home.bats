#!/usr/bin/env bats
# The common cluster's home, through edits that must not lose it, and a stranger on its network.
# ctest: alone
# shellcheck disable=SC2016,SC2154
bats_require_minimum_version 1.5.0
load helper
load spare

IMAGE=/var/lib/vfloom/homes/lab.img

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    on_guest vcn1 'echo precious >mark' </dev/null
}

teardown() {
    remove_stranger
    clear_spare
    vfloom up -f "$CLUSTER" --yes --no-check
    wait_for 120 is_fine "$CLUSTER"
    reclaim_address
    on_guest vcn1 'rm mark' </dev/null
}

# Neighbours keep the stranger's MAC for vcn2's address, until vcn2 broadcasts a question.
reclaim_address() { on_guest --root vcn2 'ip neighbour flush all && ping -c 1 -w 30 vcn1' </dev/null; }

home_is_whole() { [ "$(on_guest vcn2 'cat mark' </dev/null)" = precious ]; }
home_address() { on_host hv1 -n cat "${IMAGE%img}json" | jq -r .address; }

@test "a /home mount whose server exports nothing fails, and the old home stays in use" {
    variant '' "mounts: [{path: /home, source: '$(guest_field "$CLUSTER" vcn1 address):/nothing'}]"
    run -1 --separate-stderr vfloom up --yes --json
    [ "$(finding_ids)" = mount-failed ]
    home_is_whole
}

@test "a mount is refused if its path has a link in it, and the link is named" {
    variant '' "mounts: [{path: /var/run/data, source: '$(home_address):/'}]"
    run -1 vfloom up --yes
    [[ $output == *"[mount-failed]"*"/var/run is a symbolic link to /run"* ]]
    on_guest vcn1 '[ ! -e /run/data ]' </dev/null
}

@test "turning the home off keeps its files and says where, and turning it on brings them back" {
    variant '' 'home: {shared: false}'
    run -1 vfloom up </dev/null
    [[ $output == *"[change-declined]"* ]]
    run -0 vfloom up --yes --no-check
    [[ $output == *"[home-kept] hv1"*"$IMAGE"* ]]
    on_guest vcn2 '[ ! -e mark ] && touch local && rm local' </dev/null
    vfloom up -f "$CLUSTER" --no-check
    home_is_whole
}

@test "all of its space is taken from the host, and stays taken when users delete files" {
    reserved() { on_host hv1 -n "stat -c '%b * %B >= %s' $IMAGE"; }
    on_guest vcn1 'head -c 4M /dev/zero >large && sync large && rm large' </dev/null
    on_host hv1 -n sync
    (($(reserved)))
}

# With vcn2's address, from the spare host.
stranger_reads_home() {
    add_stranger "$(guest_field "$CLUSTER" vcn2 address)/24"
    wait_for 30 on_spare "ip netns exec stranger ping -c 1 -W 1 $(home_address)" >/dev/null
    on_spare "ip netns exec stranger sh -c 'mount -t nfs4 -o soft,retry=0 $(home_address):/ /mnt 2>&1 &&
        cat /mnt/*/mark; umount -l /mnt 2>/dev/null'; true"
    remove_stranger
}

@test "a stranger with a guest's address is refused, though it gets in without the tunnel" {
    run stranger_reads_home
    [[ $output == *"Connection refused"* && $output != *precious* ]]
    variant '' 'home: {tunnel: false}'
    vfloom up --yes --no-check
    run stranger_reads_home
    [ "$output" = precious ]
}

@test "a second cluster finds out on the wire that the home's address is taken" {
    describe twin g 'fabric: {subnet: 192.0.2.0/24}'
    mv twin.yaml "$BATS_FILE_TMPDIR"
    run -1 --separate-stderr vfloom up -f "$BATS_FILE_TMPDIR/twin.yaml" --json
    [ "$(finding_ids)" = identity-taken ]
    [[ $output == *"the shared home cannot have $(home_address)"* ]]
    home_is_whole
}
