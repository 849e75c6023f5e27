#include "agent/command/logs/entries.h"

#include "agent/command/logs/fetch.h"
#include "agent/shared/base/process.h"
#include "agent/shared/base/text.h"
#include "tests/support/json.h"
#include "tests/support/unit.h"

/* The message, and what follows it, is JSON. */
#define ENTRY(boot, second, since_boot, message)                                                   \
    "{\"__CURSOR\":\"" #boot #since_boot "\",\"_BOOT_ID\":\"" #boot                                \
    "\",\"__REALTIME_TIMESTAMP\":\"" #second "000250\",\"__MONOTONIC_TIMESTAMP\":\"" #since_boot   \
    "\",\"_COMM\":\"p\",\"MESSAGE\":" message "}\n"

static void add(struct log *log, const char *lines, bool newest_first)
{
    AUTO_FREE char *text = xstrdup(lines);

    log_add_lines(log, text, newest_first);
}

static void assert_prints(struct log *log, size_t most, const char *expected)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);

    log_settle(log, most);
    log_print(stream, log);
    fclose(stream);
    assert_string_equal(text, expected);
}

TEST(the_hosts_copy_fills_in_what_a_crash_lost)
{
    AUTO_LOG struct log log = {0};

    add(&log,
        "AGE\":\"cut\"}\n" ENTRY(z, 10, 2, "\"saved\"")
            ENTRY(z, 11, 3, "\"lost\"") "{\"__CUR\n" ENTRY(a, 60, 1, "\"again\""),
        false);
    add(&log,
        ENTRY(a, 61, 2, "\"newest\"") ENTRY(a, 60, 1, "\"again\"") ENTRY(z, 10, 2, "\"saved\"")
            ENTRY(z, 9, 1, "\"oldest\""),
        true);
    assert_string_equal(log.cursor, "a2");
    assert_prints(&log, 4,
                  "1970-01-01 00:00:10 p: saved\n1970-01-01 00:00:11 p: lost\n"
                  "-- The guest started again --\n"
                  "1970-01-01 00:01:00 p: again\n1970-01-01 00:01:01 p: newest\n");
}

TEST(entries_keep_their_order_when_the_clock_goes_back_or_stands)
{
    AUTO_LOG struct log log = {0};

    add(&log,
        ENTRY(a, 5, 2, "\"a third\"") ENTRY(a, 5, 2, "\"second\"") ENTRY(a, 9, 1, "\"first\""),
        true);
    assert_prints(&log, 9,
                  "1970-01-01 00:00:09 p: first\n1970-01-01 00:00:05 p: second\n"
                  "1970-01-01 00:00:05 p: a third\n");
}

TEST(any_message_stays_text)
{
    AUTO_LOG struct log log = {0};

    add(&log,
        ENTRY(a, 1, 1, "[27,91,255,0,33]") ENTRY(a, 1, 2, "[\"one\",\"two\"]")
            ENTRY(a, 1, 3, "\"up\\ndown\\n\"") ENTRY(a, 1, 4, "{}") "[1]\n7\nnull\n",
        false);
    assert_prints(&log, 9,
                  "1970-01-01 00:00:01 p: \\x1b[\\xff !\n1970-01-01 00:00:01 p: one\n"
                  "1970-01-01 00:00:01 p: up\n    down\n");
}

TEST(a_unit_has_its_own_entries_and_those_about_it)
{
    AUTO_LOG struct log log = {.unit = "slurmd"};

    add(&log,
        ENTRY(a, 1, 1, "\"other\",\"_SYSTEMD_UNIT\":\"slurmdbd.service\"")
            ENTRY(a, 1, 2, "\"own\",\"_SYSTEMD_UNIT\":\"slurmd.service\",\"_PID\":\"7\"")
                ENTRY(a, 1, 3, "\"about\",\"UNIT\":\"slurmd.service\",\"PRIORITY\":\"3\""),
        false);
    assert_prints(&log, 9, "1970-01-01 00:00:01 p[7]: own\n1970-01-01 00:00:01 p: about\n");
    AUTO_JSON json_t *last = record_to_json(&log_entry_type, &log.entries[1]);

    assert_string_equal(json_get_text(last, "time"), "1970-01-01T00:00:01.000250Z");
    assert_int_equal(json_get_integer(last, "priority"), 3);
}

/* Each entry takes a little more than 1 MiB. */
static void take_answer(struct log *log, unsigned entries, struct findings *findings)
{
    AUTO_FREE char *answer = xstrdup("");

    for (unsigned i = entries; i > 0; i--) {
        AUTO_FREE char *newer = answer;

        answer = text_format("%s{\"_BOOT_ID\":\"a\",\"__REALTIME_TIMESTAMP\":\"1\","
                             "\"__MONOTONIC_TIMESTAMP\":\"%u\",\"MESSAGE\":\"%*s\"}\n",
                             newer, i, 1 << 20, "x");
    }
    AUTO_RESULT struct process_result result = process_run(ARGV("cat"), answer, DEADLINE_NEVER);

    log_add_answer(log, result.output, 100, "g", findings);
}

TEST(an_answer_that_was_cut_gives_its_newest_entries_and_a_warning)
{
    AUTO_FINDINGS struct findings findings = {0};
    AUTO_LOG struct log whole = {0}, cut = {0};

    take_answer(&whole, 2, &findings);
    assert_int_equal(whole.count, 2);
    assert_int_equal(findings.count, 0);

    take_answer(&cut, 18, &findings);
    assert_in_range(cut.count, 15, 16);
    assert_int_equal(cut.entries[cut.count - 1].since_boot, 18);
    assert_int_equal(findings.count, 1);
    assert_int_equal(findings.items[0]->id, FINDING_JOURNAL_UNREAD);
    assert_false(findings_failed(&findings));
}

TEST(following_prints_a_long_entry_and_tells_of_one_past_the_limit)
{
    const int long_size = 2 << 20;
    AUTO_FREE char *message = xcalloc((size_t)long_size + 1, 1), *text = NULL;

    memset(message, 'x', (size_t)long_size);
    AUTO_FREE char *input =
        text_format(ENTRY(a, 1, 1, "\"%s\"") ENTRY(a, 1, 2, "\"%*s\"") ENTRY(a, 1, 3, "\"last\""),
                    message, 2 * PROCESS_CAPTURE_LIMIT, "x");
    AUTO_FREE char *expected = text_format("1970-01-01 00:00:01 p: %s\n"
                                           "-- An entry of more than 16 MiB is left out --\n"
                                           "1970-01-01 00:00:01 p: last\n",
                                           message);
    size_t size;
    FILE *lines = fmemopen(input, strlen(input), "r"), *stream = open_memstream(&text, &size);

    log_print_as_they_come(stream, lines);
    fclose(lines);
    fclose(stream);
    assert_true(text_equal(text, expected));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_hosts_copy_fills_in_what_a_crash_lost),
        cmocka_unit_test(entries_keep_their_order_when_the_clock_goes_back_or_stands),
        cmocka_unit_test(any_message_stays_text),
        cmocka_unit_test(a_unit_has_its_own_entries_and_those_about_it),
        cmocka_unit_test(an_answer_that_was_cut_gives_its_newest_entries_and_a_warning),
        cmocka_unit_test(following_prints_a_long_entry_and_tells_of_one_past_the_limit),
    };

    setenv("TZ", "UTC", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
