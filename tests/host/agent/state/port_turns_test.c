#include "host/agent/state/port_turns.h"
#include "tests/support/scratch.h"
#include "tests/support/unit.h"

#include <sys/wait.h>
#include <unistd.h>

TEST(a_port_comes_back_to_a_guest_only_after_all_others_whichever_process_asks)
{
    int status;

    if (fork() == 0)
        _exit(port_take_turn("turns", 3));
    assert_true(wait(&status) > 0);
    assert_int_equal(WEXITSTATUS(status), 1);
    for (int port = 2; port <= PRIVILEGED_PORTS; port++) {
        assert_int_equal(port_take_turn("turns", 4), port - 1);
        assert_int_equal(port_take_turn("turns", 3), port);
    }
    assert_int_equal(port_take_turn("turns", 3), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_port_comes_back_to_a_guest_only_after_all_others_whichever_process_asks),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
