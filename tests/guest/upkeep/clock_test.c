#include "guest/upkeep/clock.h"

#include "tests/support/unit.h"

#include <math.h>

enum {
    BOOTED = 1800000000,
    HOURS = 5 * 3600,
    NO_SUCH_CLOCK = 1000,
};

static void assert_corrects(struct clock_history *history, struct clock_reading reading,
                            double seconds, bool at_once)
{
    struct clock_correction correction = clock_decide(history, &reading);

    assert_true(fabs(correction.seconds - seconds) < 1e-6);
    assert_true(fabs(seconds) < 1e-6 || correction.at_once == at_once);
}

TEST(drift_is_slewed_away_and_a_pause_is_stepped_over)
{
    struct clock_history history = {0};

    assert_corrects(&history, (struct clock_reading){50e-6, 0, BOOTED, false}, 0, false);
    assert_corrects(&history, (struct clock_reading){-0.004, 0, BOOTED, false}, -0.004, false);
    assert_corrects(&history, (struct clock_reading){HOURS, 0, BOOTED + HOURS, false}, HOURS, true);
    /* On a new host, whose clock is behind the former's. */
    assert_corrects(&history, (struct clock_reading){-40, 0, BOOTED + HOURS - 40, false}, -40,
                    true);
}

TEST(a_coarse_clock_corrects_only_what_it_is_sure_of)
{
    struct clock_history history = {0};

    assert_corrects(&history, (struct clock_reading){0.9, 1, BOOTED, false}, 0, false);
    assert_corrects(&history, (struct clock_reading){-0.9, 1, BOOTED, false}, 0, false);
    assert_corrects(&history, (struct clock_reading){1.25, 1, BOOTED, false}, 0.25, false);
    assert_corrects(&history, (struct clock_reading){30, 1, BOOTED + 30, false}, 30, true);
}

TEST(a_time_service_is_helped_over_a_pause_and_never_fought)
{
    struct clock_history history = {0};

    /* The host's clock is 100 s fast. */
    assert_corrects(&history, (struct clock_reading){100, 0, BOOTED, true}, 0, false);
    assert_corrects(&history, (struct clock_reading){100 + HOURS, 0, BOOTED + HOURS, true}, HOURS,
                    true);
    assert_corrects(&history, (struct clock_reading){100, 0, BOOTED + HOURS, false}, 0, false);
    /* The service saw this pause first. */
    assert_corrects(&history, (struct clock_reading){0, 0, BOOTED + 2 * HOURS, true}, 0, false);
}

TEST(a_clock_that_has_gone_is_seldom_tried_and_used_again_when_it_is_back)
{
    struct exact_clock clock = {.id = NO_SUCH_CLOCK};
    unsigned tries = 0, now = 0;

    for (; now < HOURS; now += 2) {
        tries += now >= clock.next_try;
        assert_true(exact_clock_read(&clock, now) <= 0);
    }
    assert_in_range(tries, 5, 20);
    clock.id = CLOCK_REALTIME;
    assert_true(exact_clock_read(&clock, now + 3600) > 0);
    assert_true(exact_clock_read(&clock, now + 3602) > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drift_is_slewed_away_and_a_pause_is_stepped_over),
        cmocka_unit_test(a_coarse_clock_corrects_only_what_it_is_sure_of),
        cmocka_unit_test(a_time_service_is_helped_over_a_pause_and_never_fought),
        cmocka_unit_test(a_clock_that_has_gone_is_seldom_tried_and_used_again_when_it_is_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
