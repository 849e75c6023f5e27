#include "runtime/launch/job/placement.h"

#include "runtime/launch/proxy/kvs.h"
#include "tests/support/unit.h"

static void assert_slots(const struct slot_list *list, const char *expected)
{
    AUTO_STRINGS struct strings words = {0};

    for (size_t i = 0; i < list->count; i++)
        strings_addf(&words, "%s:%u", list->entries[i].name, list->entries[i].slots);
    AUTO_FREE char *text = strings_join(&words, " ");

    assert_string_equal(text, expected);
}

TEST(hostfiles_of_every_launcher_are_read)
{
    static const char *const cases[][2] = {
        {"a:2\nb\n", "a:2 b:0"},
        {"a:2 ifhn=a-ib binding=user:0,1\n", "a:2"},
        {"# mine\r\n\r\n  a slots=4 max_slots=8 # big\r\nb\tslots=1", "a:4 b:1"},
        {"a slots = 4\n", "a:4"},
        {"a\r# old\rb\xc2\xa0slots=2\r", "a:0 b:2"},
        {"\xef\xbb\xbf"
         "a\n",
         "a:0"},
        {"n[08-10]*2,z\n", "n08:2 n09:2 n10:2 z:0"},
        {"me@a slots=2\n", "me@a:2"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_SLOTS struct slot_list list = {0};
        AUTO_FREE char *complaint =
            slots_parse_file(&list, "hosts", cases[i][0], strlen(cases[i][0]));

        assert_string_equal(complaint ? complaint : "", "");
        assert_slots(&list, cases[i][1]);
    }
}

TEST(a_binary_hostfile_is_refused)
{
    static const char binary[] = "abcd\n\0z\n";
    AUTO_SLOTS struct slot_list list = {0};
    AUTO_FREE char *complaint = slots_parse_file(&list, "hosts", binary, sizeof binary - 1);

    assert_contains(complaint, "hosts:2: this is not plain text");
}

TEST(a_bad_hostfile_is_refused_with_its_line)
{
    static const char *const cases[][2] = {
        {"a\nb:0\n", "hosts:2: '0' is not a whole number from 1"},
        {"a 4\n", "write slots=4"},
        {"slots=4\n", "must follow"},
        {"a slotz=4\n", "expected slots=N"},
        {"a,,b\n", "hosts:1:"},
        {"n[3-\n", "hosts:1:"},
        {"-oProxyCommand\n", "hosts:1:"},
        {"# none\n", "names no host"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_SLOTS struct slot_list list = {0};
        AUTO_FREE char *complaint =
            slots_parse_file(&list, "hosts", cases[i][0], strlen(cases[i][0]));

        assert_contains(complaint, cases[i][1]);
    }
}

TEST(slurms_allocation_is_read)
{
    AUTO_SLOTS struct slot_list list = {0};

    assert_null(slots_parse_slurm(&list, "n[1-3],z", "4(x2),3,1"));
    assert_slots(&list, "n1:4 n2:4 n3:3 z:1");
}

TEST(ranks_follow_slots_and_policy)
{
    static const struct {
        const char *hosts;
        struct placement_policy policy;
        const char *places;
    } cases[] = {
        {"a,b,c", {.per_node = 0, .by_node = false}, "aaabbcc"},
        {"a,b,c", {.per_node = 0, .by_node = false}, "ab"},
        {"a,b,c", {.per_node = 0, .by_node = true}, "abcabca"},
        {"a:1,b:3", {.per_node = 0, .by_node = false}, "abbbab"},
        {"a:1,b:3", {.per_node = 0, .by_node = true}, "abbba"},
        {"a:1,b:3", {.per_node = 2, .by_node = false}, "aabba"},
        {"a,b,a", {.per_node = 0, .by_node = false}, "abaa"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_SLOTS struct slot_list hosts = {0};
        size_t size = strlen(cases[i].places);
        char places[16] = {0};
        unsigned entries[16];

        assert_null(slots_parse_list(&hosts, cases[i].hosts));
        placement_choose(&hosts, cases[i].policy, size, entries);
        for (size_t rank = 0; rank < size; rank++)
            places[rank] = *hosts.entries[entries[rank]].name;
        assert_string_equal(places, cases[i].places);
    }
}

TEST(the_process_mapping_fits_a_pmi_line)
{
    unsigned nodes[4096];

    for (unsigned rank = 0; rank < COUNT_OF(nodes); rank++)
        nodes[rank] = rank / 16;
    AUTO_FREE char *blocks = kvs_process_mapping(nodes, COUNT_OF(nodes) - 1);

    for (unsigned rank = 0; rank < COUNT_OF(nodes); rank++)
        nodes[rank] = rank % 3;
    AUTO_FREE char *dealt = kvs_process_mapping(nodes, COUNT_OF(nodes));

    nodes[COUNT_OF(nodes) - 1] = 7;
    AUTO_FREE char *irregular = kvs_process_mapping(nodes, COUNT_OF(nodes));

    assert_string_equal(blocks, "(vector,(0,255,16),(255,1,15))");
    assert_string_equal(dealt, "(vector,(0,3,1))");
    assert_string_equal(irregular, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hostfiles_of_every_launcher_are_read),
        cmocka_unit_test(a_binary_hostfile_is_refused),
        cmocka_unit_test(a_bad_hostfile_is_refused_with_its_line),
        cmocka_unit_test(slurms_allocation_is_read),
        cmocka_unit_test(ranks_follow_slots_and_policy),
        cmocka_unit_test(the_process_mapping_fits_a_pmi_line),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
