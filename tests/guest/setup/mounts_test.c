#include "guest/setup/mounts.h"

#include "agent/shared/base/text.h"
#include "tests/support/scratch.h"
#include "tests/support/unit.h"

#include <unistd.h>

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

TEST(a_path_with_a_link_in_it_is_refused_and_the_link_is_named)
{
    static const struct {
        const char *path, *cause;
    } cases[] = {
        {"real/below", NULL},
        {"real/new/deeper", NULL},
        {"link-not", NULL},
        {"link", "/link is a symbolic link to real"},
        {"link/below", "/link is a symbolic link to real"},
        {"link/new/deeper", "/link is a symbolic link to real"},
        {"real/dangling", "/real/dangling is a symbolic link to nothing"},
    };
    AUTO_FREE char *here = getcwd(NULL, 0);

    scratch_folder("real/below");
    scratch_link("link", "real");
    scratch_link("real/dangling", "nothing");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FINDINGS struct findings findings = {0};
        AUTO_FREE char *path = text_format("%s/%s", here, cases[i].path);

        assert_int_equal(mount_path_is_direct(path, &findings), !cases[i].cause);
        assert_int_equal(findings.count, cases[i].cause != NULL);
        if (cases[i].cause)
            assert_true(text_ends_with(findings.items[0]->cause, cases[i].cause));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_mount_that_a_later_one_hides_is_not_in_place),
        SCRATCH_TEST(a_path_with_a_link_in_it_is_refused_and_the_link_is_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
