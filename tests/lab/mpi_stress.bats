# ctest: slow timeout=2400
# The MPI library's suite over verbs, and under stress.
# shellcheck disable=SC2016 # guests expand quoted text
load helper
load mpi_helper

teardown() {
    if [ -n "${cut:-}" ]; then on_guest --root vcn2 "ip neighbour del $cut"; fi
}

@test "the suite passes over verbs between guests" {
    across 0 -n 2 -x SUITE_ROUNDS=8 "$SUITE" all flood threads
    uses_only_verbs 2
}

@test "collectives and windows pass over shared memory and verbs together" {
    across 0 -n 3 -x SUITE_ROUNDS=8 -x SUITE_SEED=2 "$SUITE" collectives windows
    uses_only_verbs 3
}

@test "48 ranks on a node all reach each other with a few queue pairs, and lock under 8 MiB each" {
    across 0 -n 48 --guests vcn1 --transport verbs "$SUITE" everyone
    uses_only_verbs 48
    echo "# most queue pairs $(most queue_pairs), most locked bytes $(most locked_bytes)" >&3
    (($(most queue_pairs) <= 32 && $(most locked_bytes) < 8 << 20))
}

@test "a peer that becomes unreachable is named within 30 s" {
    local log=$BATS_TEST_TMPDIR/log job start status=0
    vfloom run -f "$CLUSTER" -n 2 --timeout 300 -x SUITE_ROUNDS=50 "$SUITE" patience >"$log" 2>&1 3>&- &
    job=$!
    wait_for 120 grep -q connected "$log"
    # A queue pair keeps its route, but not its neighbour.
    cut=$(on_guest vcn2 'ip neighbour show $(getent ahostsv4 vcn1 | grep -om1 "^[0-9.]*")' | cut -d ' ' -f 1-3)
    on_guest --root vcn2 "ip neighbour replace $cut lladdr 02:00:00:00:00:01 nud permanent"
    start=$SECONDS
    wait "$job" || status=$?
    cat "$log"
    echo "# named after $((SECONDS - start)) s" >&3
    ((status == 1 && SECONDS - start <= 30))
    grep -E 'peer-unreachable.*rank . on vcn. cannot reach rank . on vcn. over verbs' "$log"
}

@test "Fortran and C++ programs that a guest builds run on the library" {
    local folder=/tmp/mpi-languages-$$ program
    tar -C "$TEST_SOURCE/tests/runtime/conformance/programs" -c module.f90 classes.cc |
        on_guest vcn1 "mkdir $folder && cd $folder && tar -x && vfloom-mpifort -o fortran module.f90 &&
            vfloom-mpicxx -o cxx classes.cc && tar -c fortran cxx && rm -r $folder" |
        tar -C "$BATS_TEST_TMPDIR" -x
    for program in fortran cxx; do
        across 0 -n 3 "$BATS_TEST_TMPDIR/$program"
        uses_only_verbs 3
        grep -qx 'sum 6' <<<"$output"
    done
}

@test "a program that vfloom-mpicc linked here finds a guest's library by itself" {
    vfloom-mpicc -o "$BATS_TEST_TMPDIR/plain" -xc "$TEST_SOURCE/tests/runtime/conformance/programs/plain.cc"
    run -0 on_guest vcn1 'f=$(mktemp) && cat >$f && chmod +x $f && ldd $f && rm $f' <"$BATS_TEST_TMPDIR/plain"
    [[ $output == *"libmpi.so.12 => /opt/vfloom/lib/vfloom/"* ]]
}

@test "Debian's ScaLAPACK for Open MPI gives Open MPI's results between guests" {
    local folder=/tmp/scalapack-$$ tests=/usr/lib/x86_64-linux-gnu/scalapack/openmpi-tests guest
    verdicts() { awk '$1 == "WALL" { print $2, $3, $4, $7, $8, $NF } /tests completed/'; }
    cd "$BATS_TEST_TMPDIR"
    # Two ranks, and one kind of right-hand side.
    sed -E 's/^[0-9]+(.*of (NRHS|NBRHS|process grids).*)/1\1/; s/^[0-9 ]+(\s+values of Q)/2\1/' $tests/LU.dat >LU.dat
    cp $tests/xdlu /usr/lib/x86_64-linux-gnu/{libscalapack-openmpi.so.2.2,liblapack.so.3,libblas.so.3} .
    mpiexec.openmpi --allow-run-as-root --oversubscribe --mca btl self,vader -n 2 ./xdlu | verdicts >theirs
    for guest in vcn1 vcn2; do tar -c LU.dat xdlu lib* | on_guest $guest "mkdir $folder && tar -x -C $folder"; done
    across 0 -n 2 --mpi bundled --no-preflight -wdir $folder -x LD_LIBRARY_PATH=$folder $folder/xdlu
    for guest in vcn1 vcn2; do on_guest $guest "rm -r $folder"; done
    uses_only_verbs 2
    [ "$(grep -c '1 2 PASSED$' theirs)" = 12 ]
    verdicts <<<"$output" | diff theirs -
}
