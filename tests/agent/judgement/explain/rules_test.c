/* Runs the example of every rule, as written and as people paste it. */
#include "agent/judgement/explain/rules.h"

#include "agent/shared/base/text.h"
#include "agent/shared/finding/print.h"
#include "tests/agent/judgement/explain/explained.h"
#include "tests/support/unit.h"

#include <ctype.h>
#include <stdio.h>

struct mangling {
    const char *name;
    const char *line_start, *line_end;
    int words_in_a_line; /* 0 keeps the lines, and -1 joins them */
    bool lower_case, coloured, utf16;
};

static const struct mangling manglings[] = {
    {"as written", "", .line_end = "\n"},
    {"quoted, wrapped and labelled", "> > 12: ", "\r\n", .words_in_a_line = 3},
    {"joined, in lower case, colour and UTF-16", "[1,3]<stderr>:", "\r\n", -1, true, true, true},
};

static char *mangle(const char *text, const struct mangling *how, size_t *size)
{
    char *plain = NULL;
    FILE *log = open_memstream(&plain, size);
    int words = 0;

    fprintf(log, "step 1 of 9%s%s", how->line_end, how->line_start);
    for (const char *letter = text; *letter; letter++) {
        bool ends_word = isspace((unsigned char)*letter);

        if (how->words_in_a_line ? ends_word && ++words == how->words_in_a_line : *letter == '\n') {
            fprintf(log, "%s%s", how->line_end, how->line_start);
            words = 0;
        } else if (ends_word) {
            fputs(how->coloured ? "\033[0m \033[1;31m" : " ", log);
        } else {
            fputc(how->lower_case ? tolower((unsigned char)*letter) : *letter, log);
        }
    }
    fclose(log);
    if (!how->utf16)
        return plain;
    char *wide = xcalloc(*size, 2);

    for (size_t i = 0; i < *size; i++)
        wide[2 * i] = plain[i];
    *size *= 2;
    free(plain);
    return wide;
}

TEST(every_example_gives_its_cause_first)
{
    size_t wrong = 0;

    for (size_t i = 0; i < rule_count * COUNT_OF(manglings); i++) {
        const struct rule *rule = &rules[i / COUNT_OF(manglings)];
        const struct mangling *how = &manglings[i % COUNT_OF(manglings)];
        size_t size;
        AUTO_FREE char *log = mangle(rule->example, how, &size);
        AUTO_FINDINGS struct findings findings = explained(log, size, 7);

        if (findings.count && findings.items[0]->id == rule->causes[0] &&
            strstr(findings.items[0]->cause, rule->meaning) && findings.items[0]->evidence.count &&
            (rule->cause_count == 1 || !findings_failed(&findings)))
            continue;
        print_error("%s: %s\n", how->name, rule->example);
        findings_print(stderr, &findings);
        wrong++;
    }
    assert_int_equal(wrong, 0);
}

TEST(every_hint_gives_its_cause_as_a_guess)
{
    size_t wrong = 0;

    for (const struct rule *hint = hints; hint < hints + hint_count; hint++) {
        AUTO_FINDINGS struct findings findings = explained(hint->example, strlen(hint->example), 7);

        if (hint->cause_count == 1 && findings.count == 1 && !findings_failed(&findings) &&
            findings.items[0]->id == hint->causes[0] &&
            strstr(findings.items[0]->cause, "a guess") &&
            strstr(findings.items[0]->cause, hint->meaning))
            continue;
        print_error("%s\n", hint->example);
        findings_print(stderr, &findings);
        wrong++;
    }
    assert_int_equal(wrong, 0);
}

/* The log may come from a cluster that vfloom did not make. */
TEST(no_fix_installs_vfloom_or_rebuilds_a_guest)
{
    for (size_t i = 0; i < rule_count + hint_count; i++) {
        const struct rule *rule = i < rule_count ? &rules[i] : &hints[i - rule_count];

        for (size_t cause = 0; cause < rule->cause_count; cause++) {
            const char *fix = fix_of(rule, rule->causes[cause]);

            if (strstr(fix, "packaging/") || strstr(fix, "vfloom up") ||
                strstr(fix, "vfloom rebuild"))
                fail_msg("%s: %s", rule->meaning, fix);
        }
    }
}

/* Each stands last in its log, where the least is enough to count as a fault. */
TEST(a_healthy_ending_gives_nothing)
{
    static const char *const endings[] = {
        "Hello from rank 3 out of 4 processors",
        "No Errors",
        "the run ended with no errors",
        "# Out of bounds values : 0 OK\n# Avg bus bandwidth : 41.2",
        "Dangerous builds not checked\nTotal wall time: 0:00:12",
        "the restart file is not needed\nDone.",
        "the step exited with code 0",
        "JobState=COMPLETED Reason=None ExitCode=0:0",
        "cache: not used",
        "make: Nothing to be done for 'all'.",
        "NOTE: there is no restart file, so the run starts anew",
        "Memory usage: 512 MB [peak]",
        "Usage: 35%",
        "error checking is on",
        "relative error using 64 cells",
        "the error after 7 steps was 0.003",
        "error at the last step 1.5e-08",
        "built with gfortran -fallow-invalid-boz -fallow-argument-mismatch",
        "installing libpsm-infinipath1",
        "loss=MeanSquaredError()",
        "{\"level\":\"info\",\"msg\":\"up\",\"error\":null,\"errors\":[],\"failed\":false}",
        "{\"step\": 7, \"error\": 1.5e-08, \"exit_code\": 0, \"exception\": \"\"}",
        "ok=12 changed=3 unreachable=0 failed=0",
        "I0102 10:00:00.000001 7 main.cc:9] serving",
        "E1234 is the name of the mesh",
        "Vulnerability Tsx async abort: Not affected",
        "qemu-system-x86_64 -device virtio-net-pci -m 4096",
        "qemu-system-x86_64: warning: the host lacks a feature",
        "qemu-system-x86_64: terminating on signal 15 from pid 7",
        "qemu-kvm: 8.2.0 installed",
        "rank 0 uses GPU 0, version 3, license server up, hugepages on, ssh ready",
    };

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        AUTO_FINDINGS struct findings findings = explained(endings[i], strlen(endings[i]), 100);

        findings_print(stderr, &findings);
        assert_int_equal(findings.count, 0);
    }
}

TEST(ordinary_output_gives_nothing)
{
    static const char log[] =
        "UCX_ERROR_SIGNALS=SIGILL,SIGSEGV,SIGBUS,SIGFPE\n"
        "UCX_IB_PKEY=auto UCX_IB_GID_INDEX=3 UCX_IB_PATH_MTU=default\n"
        "max locked memory       (kbytes, -l) unlimited\n"
        "DMAR: IOMMU enabled\nmlx5_core 0000:3b:00.0: E-Switch: Enable: mode(LEGACY), nvfs(8)\n"
        "# echo 8 > /sys/class/net/ib0/device/sriov_numvfs\n"
        "pcieport 0000:00:1c.0: PCIe Bus Error: severity=Corrected\n"
        "Note: The following floating-point exceptions are signalling: IEEE_UNDERFLOW_FLAG\n"
        "Data unpack would read past end of buffer in file ../orte/util/show_help.c at line 501\n"
        "Id: 3  Name: vcn01  State: down\n"
        "signal 77 of the detector: relative error 1e-12, the room killed the mood\n"
        "L2 error: 1.5e-08, max error = 3, Error: 0\n12 passed, 0 failed\ntests failed: 0\n"
        "WARNING: could not find a cache, so one is made\nnode:7 [0] NCCL INFO Failed to open "
        "libnccl-net.so\n"
        "Hello from rank 0 of 1\nHello from rank 0 of 16\nHello from rank 0 of 16\n";
    AUTO_FINDINGS struct findings findings = explained(log, strlen(log), 100);

    findings_print(stderr, &findings);
    assert_int_equal(findings.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_example_gives_its_cause_first),
        cmocka_unit_test(every_hint_gives_its_cause_as_a_guess),
        cmocka_unit_test(no_fix_installs_vfloom_or_rebuilds_a_guest),
        cmocka_unit_test(a_healthy_ending_gives_nothing),
        cmocka_unit_test(ordinary_output_gives_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
