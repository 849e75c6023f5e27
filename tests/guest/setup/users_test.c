#include "guest/setup/users.h"

#include "agent/shared/base/file.h"
#include "tests/support/unit.h"

#include <unistd.h>

static bool server_is_away;

__typeof__(file_exists) __wrap_file_exists;

bool __wrap_file_exists(const char *path)
{
    (void)path;
    while (server_is_away)
        pause();
    return true;
}

TEST(homes_whose_server_is_away_are_named_at_the_deadline)
{
    AUTO_FINDINGS struct findings findings = {0};
    const struct guest_config config = {.users = &(struct cluster_user){.name = "root"},
                                        .user_count = 1,
                                        .mounts = &(struct mount_config){.path = "/root"},
                                        .mount_count = 1};

    users_make_homes(&config, deadline_in(60), &findings);
    assert_int_equal(findings.count, 0);
    server_is_away = true;
    users_make_homes(&config, deadline_in(0), &findings);
    assert_int_equal(findings.count, 1);
    assert_contains(findings.items[0]->cause, "homes does not answer");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(homes_whose_server_is_away_are_named_at_the_deadline),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
