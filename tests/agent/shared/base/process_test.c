#include "agent/shared/base/process.h"

#include "agent/shared/base/io.h"
#include "agent/shared/base/text.h"
#include "tests/support/unit.h"

#include <signal.h>
#include <unistd.h>

static struct process_result shell(const char *script, const char *input)
{
    return process_run(ARGV("sh", "-c", script), input, deadline_in(60));
}

TEST(streams_and_status_come_back_apart)
{
    AUTO_FREE char *input = text_format("%0300000d", 1);
    AUTO_RESULT struct process_result result = shell("cat; echo oops >&2; exit 3", input);
    AUTO_RESULT struct process_result without_input = shell("cat", NULL);

    assert_int_equal(result.status, 3);
    assert_false(result.timed_out);
    assert_string_equal(result.output, input);
    assert_string_equal(result.errors, "oops\n");
    assert_int_equal(without_input.status, 0);
}

TEST(a_child_does_not_inherit_an_ignored_signal)
{
    signal(SIGUSR1, SIG_IGN);
    AUTO_RESULT struct process_result result = shell("kill -USR1 $$", NULL);

    assert_int_equal(result.status, 128 + SIGUSR1);
}

TEST(a_missing_program_is_named)
{
    AUTO_RESULT struct process_result result =
        process_run(ARGV("/nonexistent/program"), NULL, DEADLINE_NEVER);
    AUTO_FREE char *found = process_find("sh");

    assert_int_equal(result.status, 127);
    assert_contains(result.errors, "/nonexistent/program: No such file");
    assert_true(text_ends_with(found, "/sh"));
    assert_null(process_find("/etc"));
    assert_null(process_find("/etc/passwd"));
}

TEST(a_program_is_ended_at_its_deadline)
{
    AUTO_RESULT struct process_result result =
        process_run(ARGV("sleep", "100"), NULL, deadline_in(0.05));

    assert_true(result.timed_out);
    assert_int_equal(result.status, -1);
}

TEST(endless_output_is_cut_and_does_not_block)
{
    AUTO_RESULT struct process_result result = shell("yes | head -c 20000000", NULL);

    assert_int_equal(result.status, 0);
    assert_in_range(strlen(result.output), 16 << 20, 17 << 20);
}

TEST(a_child_that_ignores_the_request_is_killed)
{
    int ready[2];

    assert_int_equal(pipe(ready), 0);
    pid_t pid = process_start(ARGV("sh", "-c", "trap '' TERM; echo; exec sleep 100"),
                              (struct process_streams){-1, ready[1], -1}, PROCESS_OWN_GROUP);

    assert_true(pid > 0);
    assert_int_equal(io_read_all(ready[0], &(char){0}, 1, deadline_in(60)), 0);
    assert_int_equal(getpgid(pid), pid);
    assert_int_equal(process_wait(pid, deadline_in(0.01)), -1);
    assert_int_equal(process_end(pid, 0.05), 128 + SIGKILL);
}

TEST(a_child_in_our_group_keeps_the_protection_of_nohup)
{
    const char *const *hang_up = ARGV("sh", "-c", "kill -HUP $$");
    const struct process_streams none = {-1, -1, -1};

    signal(SIGHUP, SIG_IGN);
    pid_t near = process_start(hang_up, none, 0);
    pid_t apart = process_start(hang_up, none, PROCESS_OWN_GROUP);

    signal(SIGHUP, SIG_DFL);
    assert_int_equal(process_wait(near, deadline_in(60)), 0);
    assert_int_equal(process_wait(apart, deadline_in(60)), 128 + SIGHUP);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streams_and_status_come_back_apart),
        cmocka_unit_test(a_child_does_not_inherit_an_ignored_signal),
        cmocka_unit_test(a_missing_program_is_named),
        cmocka_unit_test(a_program_is_ended_at_its_deadline),
        cmocka_unit_test(endless_output_is_cut_and_does_not_block),
        cmocka_unit_test(a_child_that_ignores_the_request_is_killed),
        cmocka_unit_test(a_child_in_our_group_keeps_the_protection_of_nohup),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
