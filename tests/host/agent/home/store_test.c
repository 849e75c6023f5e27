/* The files of a home that is being restored, in a mount namespace that hides the machine's own. */
#include "agent/shared/base/file.h"
#include "agent/shared/base/text.h"
#include "host/agent/home/store.h"
#include "host/agent/state/arrivals.h"
#include "tests/support/unit.h"

#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#define HOME HOST_HOMES_FOLDER "/c.img"
#define FORMER HOST_HOMES_FOLDER "/c.former"
#define ARRIVAL ARRIVALS_FOLDER "/home.c"

static bool has_namespace;

static bool enter_namespace(void)
{
    AUTO_FREE char *user = text_format("0 %u 1", geteuid()),
                   *group = text_format("0 %u 1", getegid());

    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
           attribute_write("deny", "/proc/self/setgroups") == 0 &&
           attribute_write(user, "/proc/self/uid_map") == 0 &&
           attribute_write(group, "/proc/self/gid_map") == 0 &&
           mount("test", "/var/lib", "tmpfs", 0, NULL) == 0 &&
           mount("test", "/run", "tmpfs", 0, NULL) == 0 && setenv("PATH", "/run", 1) == 0;
}

static void put(const char *folder, const char *path, const char *text)
{
    assert_int_equal(folder_make(folder, 0700), 0);
    assert_int_equal(file_replace(path, text, strlen(text), 0600), 0);
}

static void begin_with_home(const char *text)
{
    if (!has_namespace) {
        print_message("this needs a user namespace\n");
        skip();
    }
    folder_remove(HOST_STATE_FOLDER);
    put(HOST_HOMES_FOLDER, HOME, text);
}

static void swap_in(const char *text, struct findings *findings)
{
    put(ARRIVALS_FOLDER, ARRIVAL, text);
    assert_int_equal(home_swap("c", ARRIVAL, findings), 0);
}

static bool home_holds(const char *text)
{
    AUTO_FREE char *content = attribute_read(HOME);

    return text_equal(content, text);
}

static bool is_leaving(void)
{
    struct home_record home;

    assert_true(home_load("c", &home));
    bool leaves = home.spec.moving_to != NULL;

    record_clear(&home_record_type, &home);
    return leaves;
}

TEST(the_home_that_was_used_outlasts_tidying_and_a_second_restore)
{
    begin_with_home("used");
    AUTO_FINDINGS struct findings findings = {0};

    swap_in("first", &findings);
    arrivals_discard(&findings);
    swap_in("second", &findings);
    assert_true(home_holds("second"));
    home_swap_back("c", &findings);
    assert_true(home_holds("used"));
    assert_non_null(findings_find(&findings, FINDING_CHANGE_FAILED));
    assert_false(findings_failed(&findings));
}

TEST(a_home_that_has_been_served_stays)
{
    begin_with_home("used");
    AUTO_FINDINGS struct findings findings = {0};

    swap_in("restored", &findings);
    assert_int_equal(unlink(FORMER), 0);
    home_swap_back("c", &findings);
    assert_true(home_holds("restored"));
    assert_int_equal(findings.count, 0);
}

TEST(a_restored_home_leaves_its_host_only_once_it_has_been_served)
{
    begin_with_home("used");
    AUTO_FINDINGS struct findings findings = {0};

    assert_int_equal(home_save(&(struct home_spec){.cluster = "c", .adapter = "a"}, &findings), 0);
    swap_in("restored", &findings);
    assert_int_equal(home_leave("c", "other", &findings), -1);
    assert_non_null(findings_find(&findings, FINDING_MOVE_IMPOSSIBLE));
    assert_false(is_leaving());

    assert_int_equal(unlink(FORMER), 0);
    assert_int_equal(home_leave("c", "other", &findings), 0);
    assert_true(is_leaving());
}

TEST(removing_a_home_leaves_no_former_one)
{
    begin_with_home("used");
    AUTO_FINDINGS struct findings findings = {0};

    swap_in("restored", &findings);
    assert_int_equal(home_remove("c", &findings), 0);
    assert_int_equal(rmdir(HOST_HOMES_FOLDER), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_home_that_was_used_outlasts_tidying_and_a_second_restore),
        cmocka_unit_test(a_home_that_has_been_served_stays),
        cmocka_unit_test(a_restored_home_leaves_its_host_only_once_it_has_been_served),
        cmocka_unit_test(removing_a_home_leaves_no_former_one),
    };

    has_namespace = enter_namespace();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
