# The MPI library between guests, over Soft-RoCE on their VFs.
# shellcheck disable=SC2016 # ranks expand quoted text
load helper
load mpi_helper

# Runs the suite under a locked-memory limit in KiB. Root would be exempt from it.
limited() {
    across "$1" -n 2 --mpi bundled --no-preflight -x SUITE_ROUNDS=8 sh -c \
        '[ "$(id -u)" != 0 ] && ulimit -l "$0" && exec "$@"' "$2" "$COPY" "${@:3}"
}

setup_file() {
    export COPY=/tmp/mpi-suite-$$
    strip --strip-debug -o "$BATS_FILE_TMPDIR/suite" "$SUITE"
    strip --strip-debug -o "$BATS_FILE_TMPDIR/layers" "${SUITE%/*}/layers"
    for guest in vcn1 vcn2; do
        on_guest "$guest" "cat >$COPY && chmod 755 $COPY" <"$BATS_FILE_TMPDIR/suite"
        on_guest "$guest" "cat >$COPY-layers && chmod 755 $COPY-layers" <"$BATS_FILE_TMPDIR/layers"
        on_guest "$guest" "cat >$COPY-dynamic && chmod 755 $COPY-dynamic" <"$TEST_BUILD/tests/runtime/launch/dynamic_mpich"
    done
}

teardown_file() { for guest in vcn1 vcn2; do on_guest "$guest" "rm -f $COPY $COPY-*"; done; }

@test "messages from 0 bytes to 4 MiB cross by RDMA, verified, under the default limit" {
    [ "$(host_of vcn1)" != "$(host_of vcn2)" ]
    local sent received payload mtu
    sent=$(counter vcn1 sent_pkts) received=$(counter vcn2 rcvd_pkts)
    limited 0 8192 sizes
    uses_only_verbs 2
    [[ $output =~ each\ rank\ sent\ ([0-9]+)\ bytes.*sizes\ passed ]]
    payload=${BASH_REMATCH[1]}
    mtu=$(on_guest vcn1 ibv_devinfo | awk '$1 == "active_mtu:" && !seen++ { print $2 }')
    sent=$(($(counter vcn1 sent_pkts) - sent)) received=$(($(counter vcn2 rcvd_pkts) - received))
    echo "# $payload bytes, MTU $mtu: $sent packets sent, $received received" >&3
    ((payload > 8 << 20 && sent >= payload / mtu && received >= payload / mtu))
    (($(most pulled_bytes) > payload / 2 && $(most locked_bytes) <= 8 << 20))
}

@test "Debian's NetPIPE verifies its messages on the bundled library" {
    across 0 -n 2 --mpi bundled NPmpich2 -i -n 2 -u 70000 -o /dev/null
    uses_only_verbs 2
    [[ $output == *"65537 bytes"*"Integrity check passed"* && $output != *failed* ]]
}

@test "no stale page is sent after munmap, free, mremap, madvise or fork" {
    limited 0 8192 remapping
    (($(most registration_hits) > 0))
}

@test "it shrinks to a low limit, and names a limit that is too low" {
    limited 0 512 modes
    limited 1 64 ring
    [[ $output == *"[memlock-low]"*"can lock only 64 KiB"*"needs at least 512 KiB"* ]]
}

@test "no message is lost, repeated or reordered when the device is closed and opened again" {
    across 0 -n 2 "$COPY-layers" reopening
    uses_only_verbs 2
    [[ $output == *"reopening passed"* ]]
}

@test "a spawned rank in the other guest talks to its parent by RDMA" {
    across 0 -n 1 --mpi bundled "$COPY-dynamic" spawn 1
    [[ $output == *"child 0 of app 0 on vcn2"* && $output == *"2 talked"* ]]
    uses_only_verbs 2
}
