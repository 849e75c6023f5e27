#include "guest/setup/mounts.h"

#include "tests/support/scratch.h"
#include "tests/support/unit.h"

#define DATA "data /home/data virtiofs rw 0 0\n"
#define HOME "192.0.2.9:/ /home nfs4 rw 0 0\n"

TEST(a_mount_that_a_later_one_hides_is_not_in_place)
{
    static const struct {
        const char *table;
        bool is_visible;
    } cases[] = {
        {HOME, false},
        {HOME DATA, true},
        {DATA HOME, false},
        {DATA HOME DATA, true},
        {DATA "/dev/vda / ext4 rw 0 0\n", true},
        {DATA "tmpfs /home/dat tmpfs rw 0 0\n", true},
        {DATA "tmpfs /home/data/below tmpfs rw 0 0\n", true},
        {"tmpfs /home/data tmpfs rw 0 0\n", false},
    };
    const struct mount_config data = {.path = "/home/data", .type = "virtiofs"};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scratch_write("mounts", cases[i].table);
        assert_int_equal(mount_is_visible("mounts", &data), cases[i].is_visible);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_mount_that_a_later_one_hides_is_not_in_place),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
