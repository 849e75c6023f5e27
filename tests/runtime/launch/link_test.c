#include "runtime/launch/job/link.h"

#include "agent/shared/base/process.h"
#include "tests/support/unit.h"

enum {
    LIMIT = 9
};

static void note_loss(void *is_lost)
{
    *(bool *)is_lost = true;
}

/* This machine's proxy never speaks. Returns the beat at which it is lost, or 0. */
static unsigned beats_until_lost(bool ready, struct findings *losses)
{
    const struct layout_node here = {.node.name = "here"};
    struct ev_loop *loop = ev_loop_new(EVFLAG_NOENV);
    struct node_stream stream;
    bool is_lost = false;
    struct link link = {.node = &here,
                        .stream = &stream,
                        .losses = losses,
                        .on_lost = note_loss,
                        .owner = &is_lost,
                        .ready = ready};
    unsigned beats = 0;

    assert_int_equal(node_stream_open(&here.node, ARGV("sleep", "300"), &stream, losses), 0);
    link_open(&link, loop);
    for (; !is_lost && beats < 2 * LIMIT; beats++)
        link_beat(&link, LIMIT);
    link_close(&link);
    link_clear(&link);
    process_end(stream.pid, 1);
    close_descriptor(&stream.socket);
    close_descriptor(&stream.errors);
    ev_loop_destroy(loop);
    return is_lost ? beats : 0;
}

TEST(a_preflight_that_hangs_on_this_machine_ends)
{
    AUTO_FINDINGS struct findings losses = {0};

    assert_int_equal(beats_until_lost(false, &losses), LIMIT);
    assert_int_equal(losses.count, 1);
    assert_string_equal(losses.items[0]->cause, "it did not answer in time");
    assert_non_null(strstr(losses.items[0]->fix, "file system"));
}

TEST(this_machine_may_be_silent_once_it_is_ready)
{
    AUTO_FINDINGS struct findings losses = {0};

    assert_int_equal(beats_until_lost(true, &losses), 0);
    assert_int_equal(losses.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_preflight_that_hangs_on_this_machine_ends),
        cmocka_unit_test(this_machine_may_be_silent_once_it_is_ready),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
