#!/usr/bin/env bats
# Programs that were built for other MPIs, on the bundled library.
# shellcheck disable=SC2016 # ranks' shells expand the quoted text
bats_require_minimum_version 1.5.0

setup() {
    export XDG_STATE_HOME=$BATS_TEST_TMPDIR SUITE_ROUNDS=24
    programs=$BATS_TEST_DIRNAME/programs
    cd "$BATS_TEST_TMPDIR" || return
}

swapped() { vfloom-mpiexec --timeout 100 --mpi bundled "$@"; }

sums() {
    run -0 swapped -n 3 "$@"
    [ "$output" = 'sum 6' ]
}

@test "the suite passes when it is built with Open MPI's header" {
    mpicc.openmpi -w -D_GNU_SOURCE -I "$TEST_SOURCE" -include "$programs/open_mpi_and_more.h" -o suite \
        "$TEST_SOURCE"/tests/runtime/mpi/suite/*.c -lm -Wl,--no-as-needed "$VFLOOM_PREFIX/lib/vfloom/libmpi.so.40"
    run -0 swapped -n 3 ./suite all threads
    [ "${lines[-1]}" = "threads passed" ]
}

@test "the suite passes when it is built for the standard ABI" {
    vfloom-mpicc -mpi-abi -D_GNU_SOURCE -o suite "$TEST_SOURCE"/tests/runtime/mpi/suite/*.c -lm
    readelf -d suite | grep -F '[libmpi_abi.so.1]'
    run -0 vfloom-mpiexec -n 3 --timeout 100 ./suite all threads
    [ "${lines[-1]}" = "threads passed" ]
}

@test "Open MPI's programs run, with mpif.h, mpi, mpi_f08 and the MPI:: classes" {
    for source in fixed_form.f module.f90 conversions.f90 modern.f90; do
        mpifort.openmpi -w -fallow-argument-mismatch -o program "$programs/$source"
        sums ./program
    done
    mpicxx.openmpi -no-pie -fno-pie -o program "$programs/habits.cc"
    VFLOOM_CROWDED=0 sums ./program
    mpicxx.openmpi -w -o program "$programs/callbacks.cc"
    sums ./program
    mpifort.openmpi -o program "$programs/spawning.f90"
    run -0 swapped -n 1 ./program
    [ "$output" = 'sum 6' ]
}

@test "datatypes have the bounds that the program's own MPI gives them" {
    mpicc.mpich -o program "$programs/bounds.c"
    diff <(mpiexec.mpich -n 1 ./program) <(swapped -n 1 ./program)

    mpicc.openmpi -o program "$programs/bounds.c"
    mpiexec.openmpi --allow-run-as-root -n 1 ./program >standard
    [ "$(wc -l <standard)" = 3000 ]
    diff standard <(swapped -n 1 ./program)
    vfloom-mpicc -mpi-abi -o program "$programs/bounds.c"
    diff standard <(swapped -n 1 ./program)
}

@test "a library that a program loads later is swapped, by any of its names" {
    cat >late.c <<'END'
#include <dlfcn.h>
#include <stdio.h>
int main(int count, char **arguments) {
    void *mpi = dlopen(arguments[1], RTLD_NOW);
    char version[8192];
    ((int (*)())dlsym(mpi, "MPI_Init"))(NULL, NULL);
    ((int (*)())dlsym(mpi, "MPI_Get_library_version"))(version, &count);
    puts(version);
    return ((int (*)())dlsym(mpi, "MPI_Finalize"))();
}
END
    cc -w -o late late.c
    ln -s "$(cc -print-file-name=libmpi.so.40)" libmpi.so
    while read -r name abi; do
        run -0 swapped ./late "$name" </dev/null
        [[ $output == "vfloom "*"($abi ABI;"* ]]
    done <<END
libmpich.so.12 MPICH
libmpi.so.40 Open MPI
$PWD/libmpi.so Open MPI
libmpi_abi.so.1 standard
END
}

@test "a profiling tool sees the calls, whether it is preloaded or linked" {
    echo '#include <mpi.h>
          int puts(const char *);
          int MPI_Barrier(MPI_Comm comm) { puts("seen"); return PMPI_Barrier(comm); }' >tool.c
    echo '#include <mpi.h>
          int main(void) { MPI_Init(0, 0); MPI_Barrier(MPI_COMM_WORLD); return MPI_Finalize(); }' >main.c
    for mpi in mpich openmpi; do
        "mpicc.$mpi" -shared -fPIC -o libtool.so tool.c
        "mpicc.$mpi" -o plain main.c
        "mpicc.$mpi" -o linked main.c -L. -ltool -Wl,-rpath,"$PWD"
        [ "$(swapped -x LD_PRELOAD="$PWD/libtool.so" ./plain)" = seen ]
        [ "$(swapped ./linked)" = seen ]
    done
}

@test "a library with much static thread-local storage still loads" {
    echo '__thread char big[100000] __attribute__((tls_model("initial-exec")));
          int touch(void) { return big[99999]; }' >big.c
    echo '#include <mpi.h>
          int touch(void);
          int main(void) { MPI_Init(0, 0); return MPI_Finalize() + touch(); }' >main.c
    cc -shared -fPIC -o libbig.so big.c
    mpicc.mpich -o main main.c -L. -lbig -Wl,-rpath,"$PWD"
    swapped ./main
}

@test "a symbol that the library lacks is named before any rank starts" {
    echo 'int puts(const char *), MPI_Init(), ompi_info_dup();
          int main(int count) { puts("started"); return count > 5 ? ompi_info_dup() : MPI_Init(0, 0); }' >main.c
    mpicc.openmpi -w -o main main.c
    run -1 swapped ./main
    [[ $output == *'[mpi-mismatch]'*'symbols that the bundled library lacks'*ompi_info_dup* ]]
    [[ $output != *started* ]]
}

@test "a static program is refused, with the reason" {
    echo 'int MPI_Init(void) { return 0; } int main(void) { return MPI_Init(); }' >main.c
    for kind in -static -static-pie; do
        cc $kind -o main main.c
        run -1 swapped ./main
        [[ $output == *'[mpi-mismatch]'*'cannot be swapped, because it is linked statically'* ]]
    done
}

@test "hardware splits follow the CPUs that ranks are bound to" {
    taskset -c 0 true && taskset -c 1 true || skip "it needs CPUs 0 and 1"
    vfloom-mpicc -o program "$programs/hardware.c"
    export HWLOC_SYNTHETIC='package:1 l2:2 core:1 pu:1'
    asked=(./program hwloc://Package hwloc://Core hwthread hwloc://L3Cache)
    run -0 swapped -n 4 --bind-to none sh -c 'exec taskset -c $((PMI_RANK % 2)) "$@"' - "${asked[@]}"
    [ "$(uniq <<<"$output")" = '4 true, 2 true, 2 -, 0 -, hwloc://L2Cache 2, end' ]
    VFLOOM_SIMULATE_NODES='(vector,(0,2,2))' run -0 swapped -n 4 --bind-to none taskset -c 0,1 "${asked[@]}"
    [ "$(uniq <<<"$output")" = '2 true, 0 false, 0 -, 0 -, hwloc://Machine 2, end' ]
}
