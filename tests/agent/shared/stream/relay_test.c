#include "agent/shared/stream/relay.h"

#include "agent/shared/base/io.h"
#include "agent/shared/base/text.h"
#include "agent/shared/stream/node.h"
#include "tests/agent/shared/base/child.h"
#include "tests/support/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

/* Starts the far end for a shell script, and gives the near end's socket. */
static pid_t serve(const char *script, int *near)
{
    int pair[2], pipes[3][2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair), 0);
    pid_t server = fork();

    assert_true(server >= 0);
    close(pair[server != 0]);
    *near = pair[0];
    if (server)
        return server;
    for (int i = 0; i < 3; i++) {
        if (pipe2(pipes[i], O_CLOEXEC) < 0)
            _exit(1);
    }
    pid_t child = process_start(ARGV("sh", "-c", script),
                                (struct process_streams){pipes[0][0], pipes[1][1], pipes[2][1]},
                                PROCESS_OWN_GROUP);

    if (child < 0)
        _exit(1);
    for (int i = 0; i < 3; i++)
        close(pipes[i][i > 0]);
    relay_serve(pair[1], child, (struct process_streams){pipes[0][1], pipes[1][0], pipes[2][0]},
                NULL);
    _exit(0);
}

static int attach(void *socket)
{
    return relay_attach(*(int *)socket, NULL);
}

static struct process_result relayed(const char *script, const char *input)
{
    int near;
    pid_t server = serve(script, &near);
    struct process_result result = in_child(attach, &near, input);

    close(near);
    assert_int_equal(process_wait(server, deadline_in(60)), 0);
    return result;
}

TEST(many_windows_of_data_pass_both_ways_with_the_status)
{
    AUTO_FREE char *input = xcalloc(3000001, 1);

    for (size_t i = 0; i < 3000000; i++)
        input[i] = (char)(1 + i % 251);
    AUTO_RESULT struct process_result result = relayed("cat; echo done >&2; exit 7", input);

    assert_int_equal(result.status, 7);
    assert_true(text_equal(result.output, input));
    assert_string_equal(result.errors, "done\n");
}

TEST(unread_input_holds_up_neither_output_nor_a_signals_status)
{
    AUTO_FREE char *input = text_format("%02000000d", 0);
    AUTO_RESULT struct process_result result =
        relayed("yes | head -c 1000000; kill -TERM $$", input);

    assert_int_equal(result.status, 128 + SIGTERM);
    assert_int_equal(strlen(result.output), 1000000);
}

TEST(the_process_ends_when_the_near_end_goes)
{
    char frame[32] = "";
    int near;
    pid_t server = serve("echo $$; exec sleep 100", &near);

    assert_true(io_read_some(near, frame, sizeof frame - 1, deadline_in(60)) > 4);
    pid_t child = (pid_t)strtol(frame + 4, NULL, 10);

    assert_true(child > 0 && kill(child, 0) == 0);
    close(near);
    assert_int_equal(process_wait(server, deadline_in(60)), 0);
    assert_true(kill(child, 0) < 0 && errno == ESRCH);
}

TEST(a_far_end_that_breaks_the_protocol_is_lost)
{
    static const struct {
        char frame[8];
        int status;
    } cases[] = {
        {{99, 9, 0, 2, 'o', 'k'}, 3},             /* a later release's type */
        {{1, 3, 0, 1, 'x'}, NODE_LOST_STATUS},    /* no such stream */
        {{1, 0, 0, 1, 'x'}, NODE_LOST_STATUS},    /* data for our input */
        {{3, 0, 0, 2, 127, 0}, NODE_LOST_STATUS}, /* credit beyond the window */
        {{5, 0, 0, 2, 0, 0}, NODE_LOST_STATUS},   /* a status of two bytes */
    };
    static const char exit_3[] = {5, 0, 0, 1, 3};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int pair[2];

        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
        io_write_all(pair[1], cases[i].frame, 4 + cases[i].frame[3], DEADLINE_NEVER);
        io_write_all(pair[1], exit_3, sizeof exit_3, DEADLINE_NEVER);
        AUTO_RESULT struct process_result result = in_child(attach, pair, "");

        assert_int_equal(result.status, cases[i].status);
        assert_string_equal(result.output, "");
    }
}

static int attach_to_full_disk(void *socket)
{
    dup2(open("/dev/full", O_WRONLY), STDOUT_FILENO);
    return attach(socket);
}

TEST(output_that_cannot_be_written_is_no_success)
{
    int near;
    pid_t server = serve("echo lost", &near);
    AUTO_RESULT struct process_result result = in_child(attach_to_full_disk, &near, "");

    close(near);
    assert_int_equal(process_wait(server, deadline_in(60)), 0);
    assert_int_equal(result.status, 1);
    assert_contains(result.errors, "No space left on device");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_windows_of_data_pass_both_ways_with_the_status),
        cmocka_unit_test(unread_input_holds_up_neither_output_nor_a_signals_status),
        cmocka_unit_test(the_process_ends_when_the_near_end_goes),
        cmocka_unit_test(a_far_end_that_breaks_the_protocol_is_lost),
        cmocka_unit_test(output_that_cannot_be_written_is_no_success),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
