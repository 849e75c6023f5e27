/* Whole logs: which of several messages is the root, how sure that is, and where it happened. */
#include "agent/shared/base/text.h"
#include "tests/agent/judgement/explain/explained.h"
#include "tests/support/unit.h"

#define RESET "[vcn01:70] mca_btl_tcp_frag_recv: readv failed: Connection reset by peer (104)\n"
#define RETRY "[vcn01:70 :0:70] Transport retry count exceeded on mlx5_0:1/IB\n"
#define SEGFAULT                                                                                   \
    "mpirun noticed that process rank 5 with PID 81 on node vcn02 exited on signal 11 "            \
    "(Segmentation fault).\n"
#define MEMLOCK "the memlock limits are set too low. It occurred here:\n\n  Local host: vcn03\n"
#define NO_QP "[vcn04][[77,1],9][connect.c:4] error creating qp errno says Cannot allocate memory\n"
#define NO_PORTS "but there are no active ports detected (or Open MPI was unable\n"
#define ABORT "MPI_ABORT was invoked on rank 2 in communicator MPI_COMM_WORLD\n"
#define NO_MESH "solver: mesh.dat: No such file or directory\n"
#define NO_PMI "but OMPI was not built with SLURM's PMI support and therefore cannot\n"
#define NO_MODULES "couldn't read file \"/opt/modulecmd.tcl\": no such file or directory\n"
#define DEVICE(name, firmware, guid, model)                                                        \
    "hca_id:\t" name "\n\tfw_ver:\t" firmware "\n\tnode_guid:\t0200:0000:0000:" guid               \
    "\n\tvendor_part_id:\t" model "\n"
#define PORT(state, mtu, lid)                                                                      \
    "\t\tport:\t1\n\t\t\tstate:\tPORT_" state " (4)\n\t\t\tactive_mtu:\t" mtu                      \
    " (5)\n\t\t\tport_lid:\t" lid "\n\t\t\tlink_layer:\tInfiniBand\n"
#define HEALTHY DEVICE("mlx5_0", "20.1", "0001", "4123") PORT("ACTIVE", "4096", "7")

/* "id@node#rank" for each finding, after ! for an error or ~ for a note. */
static char *summary_of(const char *log)
{
    static const char *const marks[SEVERITY_COUNT] = {"!", "", "~"};
    AUTO_FINDINGS struct findings findings = explained(log, strlen(log), 4096);
    AUTO_STRINGS struct strings words = {0};

    for (size_t i = 0; i < findings.count; i++) {
        const struct finding *finding = findings.items[i];
        AUTO_FREE char *where = strings_join(&finding->where, ",");
        AUTO_FREE char *rank = finding->rank < 0 ? xstrdup("") : text_format("#%d", finding->rank);

        strings_addf(&words, "%s%s%s%s%s", marks[finding->severity], finding_kinds[finding->id].id,
                     *where ? "@" : "", where, rank);
    }
    return strings_join(&words, " ");
}

static void assert_summaries(const char *const (*cases)[2], size_t count)
{
    size_t wrong = 0;

    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *summary = summary_of(cases[i][0]);

        if (!text_equal(summary, cases[i][1])) {
            print_error("%s\ngave \"%s\", not \"%s\"\n", cases[i][0], summary, cases[i][1]);
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}

TEST(the_root_comes_first_wherever_it_stands)
{
    static const char *const cases[][2] = {
        {RESET RETRY SEGFAULT RESET, "!rank-crashed@vcn02#5"},
        {"[vcn02:81   :0:81] Caught signal 11 (Segmentation fault)\n" RESET, "!rank-crashed@vcn02"},
        {SEGFAULT NO_QP RESET MEMLOCK, "!memlock-low@vcn03"},
        {NO_QP RESET RETRY SEGFAULT, "qp-exhausted@vcn04 memlock-low@vcn04"},
        {SEGFAULT NO_QP, "!rank-crashed@vcn02#5 qp-exhausted@vcn04"},
        {NO_PORTS SEGFAULT, "!rank-crashed@vcn02#5 port-down"},
        {NO_PORTS "processes are unable to reach each other for\n", "!port-down"},
        {"slurmstepd: error: Detected 1 oom-kill event(s)\nsrun: error: vcn02: task 3: Out Of "
         "Memory\n" RESET,
         "!rank-oom-killed@vcn02#3"},
        {"accept() failed: Too many open files\n--------\n" MEMLOCK,
         "!nofile-low memlock-low@vcn03"},
        {"=   RANK 0 PID 70 RUNNING AT vcn01\n=   KILLED BY SIGNAL: 9 (Killed)\n"
         "=   RANK 1 PID 71 RUNNING AT vcn02\n=   KILLED BY SIGNAL: 11 (Segmentation fault)\n",
         "!rank-crashed@vcn02#1"},
        {"> mpirun noticed that process rank 5 with PID\n> 81 on node vcn02 exited on\n> signal 11",
         "!rank-crashed@vcn02#5"},
    };

    assert_summaries(cases, COUNT_OF(cases));
}

TEST(what_the_log_does_not_decide_is_no_error)
{
    static const char *const cases[][2] = {
        {RESET, "rank-crashed rank-oom-killed peer-unreachable"},
        {RETRY "[vcn01:70] Signal: Aborted (6)\n",
         "peer-unreachable@vcn01 gid-wrong@vcn01 pkey-mismatch@vcn01 rank-crashed"},
        {RESET ABORT, "rank-aborted#2"},
        {SEGFAULT DEVICE("mlx5_0", "20.1", "0001", "4123") PORT("INIT", "4096", "0"),
         "port-down rank-crashed@vcn02#5"},
        {NO_PORTS ABORT, "port-down rank-aborted#2"},
        {MEMLOCK "  Memlock limit: unlimited\n", "mtt-too-small driver-mismatch"},
        {"^C" SEGFAULT RESET, "peer-unreachable gid-wrong driver-mismatch"},
        {SEGFAULT "^C\n" NO_QP, "!rank-crashed@vcn02#5"},
        {"^C\n" MEMLOCK, "memlock-low@vcn03"},
        {"srun: error: vcn01: task 0: Exited with exit code 1\n", "cause-unknown"},
    };

    assert_summaries(cases, COUNT_OF(cases));
}

TEST(the_first_stated_fault_beats_the_crash_that_follows)
{
    static const char *const cases[][2] = {
        {"The value of the MCA parameter \"plm_rsh_agent\" was set to a path\n" SEGFAULT,
         "!tool-missing"},
        {"*** MPI_ERR_TRUNCATE: message truncated\n" SEGFAULT, "mpi-error"},
        {"  File \"a.py\", line 7\nKeyError: 'mesh'\n" RETRY SEGFAULT,
         "program-error rank-crashed@vcn02#5"},
        {"ERROR: the mesh has no cells\n" SEGFAULT, "cause-unknown rank-crashed@vcn02#5"},
        {"ERROR: the mesh has no cells\n" ABORT, "program-error rank-aborted#2"},
        {"[7] a.c:9 UCX  ERROR bad thing\n" ABORT, "cause-unknown rank-aborted#2"},
        {SEGFAULT "ERROR: the mesh has no cells\n", "!rank-crashed@vcn02#5"},
        {RESET "ERROR: a neighbour went away\n" SEGFAULT, "!rank-crashed@vcn02#5"},
        {"cannot find a restart file, so starting anew\n" SEGFAULT, "!rank-crashed@vcn02#5"},
        {"ERROR: the mesh has no cells\n" MEMLOCK, "!memlock-low@vcn03"},
    };
    AUTO_FREE char *long_ago = text_format("ERROR: the mesh has no cells\n%03000d\n" SEGFAULT, 0);
    AUTO_FREE char *summary = summary_of(long_ago);

    assert_summaries(cases, COUNT_OF(cases));
    assert_string_equal(summary, "!rank-crashed@vcn02#5");
}

TEST(a_message_with_several_causes_is_no_error)
{
    static const char *const cases[][2] = {
        {"error: unsupported configuration: host doesn't support passthrough of host PCI devices\n",
         "iommu-off vfio-unavailable"},
        {"forrtl: severe (174): SIGSEGV, segmentation fault occurred\n",
         "stack-small rank-crashed"},
        {"ibv_create_qp failed: No space left on device\n", "qp-exhausted memlock-low"},
    };

    assert_summaries(cases, COUNT_OF(cases));
}

TEST(an_error_needs_a_place_and_no_rival)
{
    static const char *const cases[][2] = {
        {"Segmentation fault (core dumped)\n", "rank-crashed"},
        {"BAD TERMINATION OF ONE\nPID 70 RUNNING AT vcn01\nEXIT CODE: 139\n",
         "rank-crashed@vcn01 mpi-mismatch@vcn01 library-defect@vcn01"},
        {"[proxy:0:1@vcn02] execvp error on file app (No such file or directory)\n",
         "!program-missing@vcn02"},
        {NO_PORTS, "!port-down"},
        {NO_PORTS "ERROR: the mesh has no cells\n", "port-down"},
        {"slurmstepd: error: Exceeded step memory limit at some point.\n", "rank-oom-killed"},
        {NO_PMI, "!mpi-mismatch"},
        {NO_MODULES NO_PMI, "mpi-mismatch file-unavailable"},
        {NO_PMI NO_MODULES, "!mpi-mismatch"},
        {"slurmstepd: error: execve(): app: No such file or directory\n", "!program-missing"},
        {"slurmstepd: error: execve(): nil: No such file or directory\n", "job-invalid"},
        {"slurmstepd: error: execve(): /spool/job7/slurm_script: No such file or directory\n",
         "file-unavailable scheduler-down"},
        {SEGFAULT "[ 1] /lib/libmpi.so.40(+0x2e)\n",
         "rank-crashed@vcn02#5 library-defect gpu-support-missing"},
        {"a.c:9 UCX  ERROR odd\nCaught signal 11\n",
         "library-defect transport-unusable rank-crashed"},
    };

    assert_summaries(cases, COUNT_OF(cases));
}

TEST(general_wording_counts_only_where_nothing_says_more)
{
    static const char *const cases[][2] = {
        {NO_MESH, "file-unavailable"},
        {"WARNING: " NO_MESH, ""},
        {"WARNING: slow disk; ERROR: " NO_MESH, "file-unavailable"},
        {"this build was compiled without CUDA\n", ""},
        {NO_MESH MEMLOCK, "!memlock-low@vcn03"},
        {NO_MESH SEGFAULT, "file-unavailable rank-crashed@vcn02#5"},
        {"ERROR STOP " NO_MESH, "file-unavailable program-error"},
        {NO_MESH ABORT, "file-unavailable"},
        {"connect failed: Connection refused\n" SEGFAULT, "!rank-crashed@vcn02#5"},
        {"qemu-kvm: /srv/a: Permission denied\n", "hypervisor-denied"},
    };
    static const char *const endings[][2] = {
        {SEGFAULT, "!rank-crashed@vcn02#5"},
        {ABORT, "rank-aborted#2"},
        {"ERROR: the mesh has no cells\n", "cause-unknown file-unavailable"},
    };

    assert_summaries(cases, COUNT_OF(cases));
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        AUTO_FREE char *long_ago = text_format(NO_MESH "%03000d\n%s", 0, endings[i][0]);
        AUTO_FREE char *summary = summary_of(long_ago);

        assert_string_equal(summary, endings[i][1]);
    }
}

TEST(a_phrase_does_not_claim_a_longer_message)
{
    static const char *const cases[][2] = {
        {"CUDA error: invalid device function\n", "library-mismatch"},
        {"CUDA error: invalid device pointer\n", "cause-unknown"},
        {"solver: Unable to open file descriptor\n", "cause-unknown"},
        {"It looks like pmix_init failed for some reason\n  pmix_progress_thread_start failed\n",
         "container-restricted process-limit"},
        {"export MPI_TYPE_DEPTH=20\n", ""},
    };

    assert_summaries(cases, COUNT_OF(cases));
}

TEST(a_failed_job_always_gets_a_finding)
{
    static const char *const cases[][2] = {
        {"Reason: runtime_kvs_put failed: 5\n", "cause-unknown"},
        {"warning: ERROR the grid is odd\n", "cause-unknown"},
        {"step 7\nKilled\n", "cause-unknown"},
        {"the solver crashed\n", "cause-unknown"},
        {"the step ended with exit status 2\n", "cause-unknown"},
        {"the step ended with exit status 0\n", ""},
        {"ERROR:\nthe grid has an odd size\n", "cause-unknown"},
        {"Error:\n  1.5e-08\nthe grid has converged\n", ""},
        {"mesh.rb:3:in `new': the grid is odd (GridError)\n", "cause-unknown"},
        {"checking (ArgumentError) is handled\n", ""},
        {"odd: probe of 0000:3b:00.0 failed\n", "cause-unknown"},
        {"rank 0 failed\n", "cause-unknown"},
        {"12 passed 0 failed\n", ""},
        {"socket error\n", "cause-unknown"},
        {"step  residual  relative error\n", ""},
        {"size: 1 rank: 0\nsize: 1 rank: 0\n", "mpi-mismatch"},
        {"size: 1 rank: 0\n", ""},
    };

    assert_summaries(cases, COUNT_OF(cases));
}

TEST(a_fault_is_known_by_its_form)
{
    static const char *const cases[][2] = {
        {"{\"level\":\"error\",\"msg\":\"the grid is odd\"}\n", "cause-unknown"},
        {"{\"info\": {}, \"error\": \"the grid is odd\"}\n", "cause-unknown"},
        {"out: \"{\\\"error\\\": \\\"the grid is odd\\\"}\"\n", "cause-unknown"},
        {"time=7 level=fatal msg=\"the grid is odd\"\n", "cause-unknown"},
        {"E0102 10:00:00.000001 7 main.cc:9] the grid is odd\n", "cause-unknown"},
        {"FATA[0003] the grid is odd\n", "cause-unknown"},
        {"mesh.rb:3:in `new': the grid is odd (Mesh::Error) from run.rb:9\n", "cause-unknown"},
        {"OddGridError\n", "cause-unknown"},
        {"MESH: error refining the grid\n", "cause-unknown"},
        {"Error: EOF\n", "cause-unknown"},
        {"the step ended with exit code 42\n", "cause-unknown"},
        {"make: *** [run] Error 3\n", "cause-unknown"},
        {"Traceback (most recent call last):\n  File \"a.py\", line 7\n", "cause-unknown"},
        {"qemu-system-x86_64: the grid is odd\n", "domain-unsupported"},
    };

    assert_summaries(cases, COUNT_OF(cases));
}

TEST(slight_wording_counts_only_where_the_log_ends)
{
    static const char *const cases[][2] = {
        {"step 1\nwhich: no gnuplot in (/usr/bin)\n", "cause-unknown"},
        {"step 1\nMESH error at cell 7, so leaving\n", "cause-unknown"},
        {"step 1\nsplice: Illegal seek\n", "cause-unknown"},
        {"step 1\nlisten: Protocol not available\n", "cause-unknown"},
        {"step 1\nread: Bad file descriptor\n", "cause-unknown"},
        {"step 1\nthe grid must have an even size\n", "cause-unknown"},
        {"the grid must have an even size\nstep 1\nstep 2\nstep 3\n", ""},
        {"the grid must have an even size\nfinished\n", ""},
    };

    assert_summaries(cases, COUNT_OF(cases));
}

TEST(a_guess_gives_way_to_any_message_that_is_known)
{
    static const char *const cases[][2] = {
        {"ERROR: no license for the solver\n", "license-unavailable"},
        {"ERROR: the step is over\nERROR: no license for the solver\n", "license-unavailable"},
        {"cannot reach the license server, trying again\nERROR: the grid is odd\n",
         "cause-unknown"},
        {"ERROR: no license for the solver\n" MEMLOCK, "!memlock-low@vcn03"},
        {"ERROR: no license for the solver\n" ABORT, "license-unavailable rank-aborted#2"},
        {"ERROR: license.dat: No such file or directory\n", "file-unavailable"},
        {ABORT "ERROR: the grid is odd\n", "program-error rank-aborted#2"},
        {"terminate called after throwing an instance of 'Odd'\n  what():  the grid is odd\n",
         "program-error rank-crashed rank-aborted"},
    };

    assert_summaries(cases, COUNT_OF(cases));
}

TEST(an_unknown_fault_is_shown_with_its_writer)
{
    static const char *const cases[][3] = {
        {"step 1\nsolver: cannot factor the matrix\n", "from solver", "line 2: solver: cannot"},
        {"srun: error: vcn01: task 0: Exited with exit code 1\n[7] a.c:9 UCX  ERROR bad thing\n",
         "from UCX", "line 2: [7] a.c:9"},
        {"    raise OddError(\"no\")\nOddError: the grid is odd\n", "from Python",
         "line 2: OddError"},
        {"[0]PETSC ERROR: ------\n[0]PETSC ERROR: The grid is odd\n", "from PETSc", "line 2: "},
        {"ERROR:\nsolver: the grid is odd\n", "from solver", "line 2: solver"},
        {"FATAL: the grid is odd\nERROR: so we stop here\n", "does not name itself",
         "line 1: FATAL"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FINDINGS struct findings findings = explained(cases[i][0], strlen(cases[i][0]), 5);

        assert_int_equal(findings.count, 1);
        assert_int_equal(findings.items[0]->id, FINDING_CAUSE_UNKNOWN);
        assert_int_equal(findings.items[0]->severity, SEVERITY_WARNING);
        assert_contains(findings.items[0]->cause, "the cause is not known");
        assert_contains(findings.items[0]->cause, cases[i][1]);
        assert_contains(findings.items[0]->evidence.items[0], cases[i][2]);
    }
}

TEST(listings_are_judged_as_a_whole)
{
    static const char *const cases[][2] = {
        {HEALTHY, ""},
        {HEALTHY PORT("DOWN", "256", "0"), ""},
        {HEALTHY DEVICE("mlx5_1", "20.1", "0002", "4123") PORT("DOWN", "256", "0"), "~port-down"},
        {HEALTHY DEVICE("mlx5_2", "20.1", "0002", "4124") PORT("DOWN", "256", "0"), "!port-down"},
        {DEVICE("mlx5_0", "20.1", "0001", "4123") PORT("INIT", "4096", "0"), "!port-down"},
        {HEALTHY DEVICE("mlx5_2", "20.1", "0002", "4124") PORT("ACTIVE", "4096", "7"),
         "~gid-wrong"},
        {HEALTHY DEVICE("mlx5_0", "20.1", "0002", "4123") PORT("ACTIVE", "1024", "8"),
         "mtu-mismatch"},
        {HEALTHY DEVICE("mlx5_0", "20.2", "0002", "4123") PORT("ACTIVE", "4096", "8"),
         "driver-mismatch"},
        {"> hca_id: mlx5_2 node_guid:\n> 0000:0000:0000:0000 port: 1 state:\n> port_down (1)",
         "!guid-invalid port-down"},
        {"CA 'mlx5_0'\n CA type: MT4123\n Port 1:\n  State: Initializing\n  Physical state: "
         "LinkUp\n",
         "!port-down"},
        {"Infiniband device 'mlx5_0' port 1 status:\n state: 1: DOWN\n phys state: 2: Polling\n",
         "!port-down"},
    };

    assert_summaries(cases, COUNT_OF(cases));
}

TEST(a_finding_has_its_lines_its_echoes_and_a_command)
{
    static const char log[] = "\n" RESET SEGFAULT RESET RESET;
    AUTO_FINDINGS struct findings findings = explained(log, strlen(log), 1);
    const struct finding *root = findings.items[0];

    assert_int_equal(root->evidence.count, 2);
    assert_contains(root->evidence.items[0], "line 3: mpirun noticed");
    assert_contains(root->evidence.items[1], "echo, line 2: [vcn01:70]");
    assert_contains(root->evidence.items[1], "(and 2 like it)");
    assert_contains(root->fix, "to confirm, run: coredumpctl");
}

TEST(of_a_huge_line_only_the_match_is_quoted)
{
    AUTO_FREE char *log = text_format("%0100000d Too many open files %0100000d", 0, 0);
    AUTO_FINDINGS struct findings findings = explained(log, strlen(log), 65536);

    assert_contains(findings.items[0]->evidence.items[0], "0 Too many open files 0");
    assert_in_range(strlen(findings.items[0]->evidence.items[0]), 1, 300);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_root_comes_first_wherever_it_stands),
        cmocka_unit_test(what_the_log_does_not_decide_is_no_error),
        cmocka_unit_test(the_first_stated_fault_beats_the_crash_that_follows),
        cmocka_unit_test(a_message_with_several_causes_is_no_error),
        cmocka_unit_test(an_error_needs_a_place_and_no_rival),
        cmocka_unit_test(general_wording_counts_only_where_nothing_says_more),
        cmocka_unit_test(a_phrase_does_not_claim_a_longer_message),
        cmocka_unit_test(a_failed_job_always_gets_a_finding),
        cmocka_unit_test(a_fault_is_known_by_its_form),
        cmocka_unit_test(slight_wording_counts_only_where_the_log_ends),
        cmocka_unit_test(a_guess_gives_way_to_any_message_that_is_known),
        cmocka_unit_test(an_unknown_fault_is_shown_with_its_writer),
        cmocka_unit_test(listings_are_judged_as_a_whole),
        cmocka_unit_test(a_finding_has_its_lines_its_echoes_and_a_command),
        cmocka_unit_test(of_a_huge_line_only_the_match_is_quoted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
