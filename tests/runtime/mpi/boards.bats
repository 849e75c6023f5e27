# Collectives through shared memory, on synthetic machines.
# shellcheck disable=SC2030,SC2031 # each test sets variables for itself
load helper

setup() { export SUITE_ROUNDS=12 VFLOOM_STATISTICS=1 VFLOOM_CROWDED=0; }

@test "ranks that take turns on the CPUs" {
    VFLOOM_CROWDED=1 passes 11 -- boards
    (($(most board_lines) > 0))
}

@test "two ranks reduce a long vector in each other's trays" {
    passes 2 -- boards
    VFLOOM_CROWDED=1 passes 2 -- boards
    VFLOOM_CROWDED=1 run -0 vfloom-mpiexec -n 2 --timeout 100 "$TEST_PROGRAMS/traffic" allreduce 600000 1
    (($(most board_copied_bytes) * 2 / 600000 == 3))
}

@test "a tree of three levels, with uneven cells and with ranks dealt round the caches" {
    HWLOC_SYNTHETIC='pack:3 l3:4 core:2 pu:1' passes 19 --map-by l3cache --bind-to core -- boards
    (($(most board_distant_lines) > 0))
}

@test "a node whose caches are unknown, beside a smaller one" {
    VFLOOM_SIMULATE_NODES='(vector,(0,1,10),(1,1,3))' passes 13 -- boards
    (($(most board_lines) > 0))
}

@test "ranks that may not share memory have no board" {
    passes 3 --transport tcp -- boards
    (($(most board_lines) == 0))
}

@test "members that differ in the size of a reduction get a finding" {
    run -1 vfloom-mpiexec -n 2 --timeout 100 "$SUITE" unequal_counts
    [[ $output == *'[mpi-error]'*'MPI_Allreduce on rank '[01]' has '[48]' bytes, but the matching'* ]]
}

# costs OPERATION BYTES: four calls and one barrier, on 32 ranks that share 4 caches.
costs() {
    HWLOC_SYNTHETIC='pack:2 l3:2 core:8 pu:1' run -0 vfloom-mpiexec -n 32 --timeout 250 \
        --map-by l3cache --bind-to core "$TEST_PROGRAMS/traffic" "$1" "$2" 4
}

@test "only leaders read small values from another cache" {
    costs allreduce 8
    (($(most board_lines) == 5 * (7 + 3) && $(total board_distant_lines) == 5 * 4 * 3))
}

@test "a rank copies a large vector twice, and reads less than three times its lines" {
    local bytes=$((256 << 10))
    costs allreduce $bytes
    (($(most board_copied_bytes) == 4 * 2 * bytes && $(most board_lines) < 4 * 3 * bytes / 64))
}

@test "a large broadcast enters each other cache once" {
    local bytes=$((256 << 10))
    costs bcast $bytes
    (($(total board_distant_lines) / (4 * bytes / 64) == 3))
}
