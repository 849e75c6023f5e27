# What ties the model of adapters to a real driver, and the marking as it is on the wire.
# ctest: alone
load helper
load mpi_helper

setup_file() { export COPY=/tmp/adapters-$$; }

teardown_file() { for guest in vcn1 vcn2; do on_guest --root "$guest" "rm -f $COPY-*"; done; }

# lend PROGRAM: copies it from tests/adapter into both guests.
lend() {
    for guest in vcn1 vcn2; do
        on_guest "$guest" "cat >$COPY-$1 && chmod 755 $COPY-$1" <"$TEST_BUILD/tests/adapter/$1"
    done
}

@test "the conformance program prints on Soft-RoCE what it prints on the model" {
    lend conformance
    on_guest vcn1 "$COPY-conformance rxe0 1" |
        diff "$TEST_SOURCE/tests/adapter/conformance.expected" -
}

@test "a get from a rank that computes for 20 s takes under 2 s, and windows use the adapter" {
    lend patterns
    across 0 -n 2 --mpi bundled "$COPY-patterns" windows 1 get-from-busy 20
    [[ $output =~ the\ get\ took\ ([0-9]+)\ ms ]]
    echo "# ${BASH_REMATCH[0]}" >&3
    ((BASH_REMATCH[1] < 2000 && $(most window_bytes) > 600000))
}

@test "a job waits for a rank that is stopped" {
    lend patterns
    across 0 -n 2 --mpi bundled "$COPY-patterns" stopped 30
}

@test "a job's packets carry the traffic class" {
    lend capture
    lend patterns
    on_guest --root vcn2 "$COPY-capture 20" >"$BATS_TEST_TMPDIR/classes" 3>&- &
    wait_for 60 grep -q listening "$BATS_TEST_TMPDIR/classes"
    across 0 -n 2 --mpi bundled "$COPY-patterns" small-pairs 20
    wait $!
    run -0 sort -u "$BATS_TEST_TMPDIR/classes"
    [ "${lines[*]}" = "106 listening" ]
}
