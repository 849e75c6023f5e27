#include "agent/data/description/identity.h"
#include "agent/judgement/rules/crossing.h"
#include "tests/agent/judgement/rules/verdict.h"

enum {
    RAILS = 2,
    MOST_HOSTS = 4
};

/* `wiring` has two letters for each host: the switch of each rail's cable, or '-' for a dead one.
 */
struct bench {
    const char *wiring;
    struct subject subjects[RAILS * MOST_HOSTS];
    struct trial trials[RAILS * MOST_HOSTS * MOST_HOSTS];
    size_t count, trial_count;
};

static void plug(struct bench *bench, size_t host, unsigned rail)
{
    static const char *const hosts[] = {"hv1", "hv2", "hv3", "hv4"};
    static const char *const guests[] = {"vcn1", "vcn2", "vcn3", "vcn4"};
    size_t own = bench->count++;

    bench->subjects[own] =
        (struct subject){.name = guests[host],
                         .host_name = hosts[host],
                         .rail = rail + 1,
                         .address = (uint32_t)bench->wiring[RAILS * host + rail]};
    for (size_t other = 0; other < own; other++) {
        uint32_t cable = bench->subjects[own].address;
        bool passes = cable != '-' && cable == bench->subjects[other].address;

        bench->trials[bench->trial_count++] = (struct trial){
            .nodes = {other, own}, .ends[0].failed = passes ? PROBE_PASSED : PROBE_SMALL_SEND};
    }
}

static size_t host_index(const struct subject *subject)
{
    return (size_t)(subject->host_name[2] - '1');
}

/* "hv3: the cause" for each finding. Caller frees. */
static char *verdict_on(const char *wiring)
{
    struct bench rails[RAILS] = {{.wiring = wiring}, {.wiring = wiring}};
    struct rail_trials tried[RAILS];
    struct suspicion suspicions[CROSSING_MOST_SUSPECTS];
    AUTO_FINDINGS struct findings findings = {0};
    AUTO_STRINGS struct strings lines = {0};

    for (unsigned rail = 0; rail < RAILS; rail++) {
        for (size_t host = 0; host < strlen(wiring) / RAILS; host++)
            plug(&rails[rail], host, rail);
        tried[rail] =
            (struct rail_trials){rails[rail].subjects, rails[rail].trials, rails[rail].trial_count};
    }
    for (size_t i = 0, count = crossing_suspect(tried, RAILS, suspicions); i < count; i++) {
        struct bench across = {.wiring = wiring};

        for (unsigned rail = 0; rail < RAILS; rail++) {
            plug(&across, host_index(suspicions[i].suspect), rail);
            plug(&across, host_index(suspicions[i].witness), rail);
        }
        crossing_judge(&suspicions[i],
                       &(struct rail_trials){across.subjects, across.trials, across.trial_count},
                       &findings);
    }
    for (size_t i = 0; i < findings.count; i++) {
        AUTO_FREE char *where = strings_join(&findings.items[i]->where, ",");

        strings_addf(&lines, "%s%s", where, strchr(findings.items[i]->cause, ':'));
    }
    return strings_join(&lines, "\n");
}

TEST(crossed_cables_are_told_from_dead_ones_and_blamed_on_the_odd_host)
{
    static const struct {
        const char *wiring, *verdict;
    } cases[] = {
        {"ABABAB", ""},
        {"AAAAAA", ""},
        {"ABA-AB", ""},
        {"AAA-AA", ""},
        {"A-AA", ""},
        {"AAA-", ""},
        {"ABBA",
         "hv2,hv1: rail 1 of hv2 reaches rail 2 of hv1, and rail 2 of hv2 reaches rail 1 of hv1"},
        {"BAABAB",
         "hv1: rail 1 of hv1 reaches rail 2 of hv2, and rail 2 of hv1 reaches rail 1 of hv2"},
        {"ABABAA", "hv3: rail 2 of hv3 reaches rail 1 of hv1"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *verdict = verdict_on(cases[i].wiring);

        assert_string_equal(verdict, cases[i].verdict);
    }
}

TEST(a_finding_names_its_rail_unless_all_have_it)
{
    struct findings each[RAILS] = {0};
    AUTO_FINDINGS struct findings all = {0};

    for (size_t rail = 0; rail < RAILS; rail++)
        findings_error(&each[rail], FINDING_MEMLOCK_LOW, "vcn1", "too little");
    findings_error(&each[1], FINDING_PORT_DOWN, "vcn1", "the port is not active");
    rules_join_rails(each, RAILS, &all);
    assert_int_equal(all.count, 2);
    assert_string_equal(all.items[0]->cause, "too little");
    assert_string_equal(all.items[1]->cause, "on rail 2, the port is not active");
}

TEST(a_rail_is_judged_on_its_own_port_or_on_none)
{
    AUTO_FLEET struct fleet fleet = fleet_make(1, 1);
    struct node_facts *guest = fleet.guests;

    strcpy(fleet.described->uuid, "c5a1f100-76f1-4c00-9d3b-76666c6f6f6d");
    fleet.subjects->rail = 1;
    expect_healthy(&fleet);
    fleet.subjects->rail = 2;
    assert_contains(expect(&fleet, ERROR, DEVICE_MISSING, "vcn1")->fix, "vfloom up");
    guest->ports->node_guid = identity_on_rail(fleet.described, 1).node_guid;
    expect(&fleet, ERROR, GUID_INVALID, "vcn1");
}

TEST(a_fault_of_all_rails_is_named_for_each_if_each_has_its_own_fix)
{
    struct findings each[RAILS] = {0};
    AUTO_FINDINGS struct findings all = {0};

    for (size_t rail = 0; rail < RAILS; rail++)
        finding_fix(findings_error(&each[rail], FINDING_DOORBELLS_SHORT, "vcn1", "too few"),
                    "set adapter %zu", rail + 1);
    rules_join_rails(each, RAILS, &all);
    assert_int_equal(all.count, 2);
    assert_string_equal(all.items[1]->fix, "set adapter 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(crossed_cables_are_told_from_dead_ones_and_blamed_on_the_odd_host),
        cmocka_unit_test(a_finding_names_its_rail_unless_all_have_it),
        cmocka_unit_test(a_rail_is_judged_on_its_own_port_or_on_none),
        cmocka_unit_test(a_fault_of_all_rails_is_named_for_each_if_each_has_its_own_fix),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
