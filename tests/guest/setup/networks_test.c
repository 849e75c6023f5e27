#include "guest/setup/networks.h"

#include "agent/shared/base/file.h"
#include "tests/support/scratch.h"
#include "tests/support/unit.h"

#include <sys/stat.h>

#define FOR_MANAGER "etc/NetworkManager/conf.d/zz-vfloom.conf"
#define FOR_RESOLVED "run/systemd/resolved.conf.d/zz-vfloom.conf"

static const struct guest_config equipped = {
    .fabric.mac = 0x020000000001,
    .further_rails = &(struct fabric_config){.mac = 0x020000000002},
    .further_rail_count = 1,
    .networks =
        (struct network_spec[]){
            {.mac = 0x020000000003},
            {.mac = 0x020000000004, .address = "192.0.2.4/24", .dns = 0xc0000235}},
    .network_count = 2};

static void tell(const struct guest_config *config)
{
    AUTO_FINDINGS struct findings findings = {0};

    scratch_write("bin/systemctl", "#!/bin/sh\necho \"$2\" >> reloaded\n");
    chmod("bin/systemctl", 0755);
    setenv("PATH", "bin", 1);
    networks_tell_services(".", config, deadline_in(60), &findings);
    assert_int_equal(findings.count, 0);
}

static void assert_holds(const char *path, const char *expected)
{
    AUTO_FREE char *text = attribute_read("%s", path);

    assert_non_null(text);
    assert_string_equal(text, expected);
}

TEST(an_image_without_those_services_is_left_alone)
{
    tell(&equipped);
    assert_false(file_exists("etc") || file_exists("run") || file_exists("reloaded"));
}

TEST(network_manager_keeps_only_the_interfaces_that_want_a_lease)
{
    scratch_write("usr/sbin/NetworkManager", "");
    tell(&equipped);
    tell(&equipped);
    assert_holds(FOR_MANAGER, "# Written by vfloom up.\n[keyfile]\nunmanaged-devices+="
                              "mac:02:00:00:00:00:01;mac:02:00:00:00:00:02;mac:02:00:00:00:00:04");
    assert_holds("reloaded", "NetworkManager.service");
}

TEST(systemd_resolved_has_a_name_server_for_as_long_as_it_is_stated)
{
    scratch_write("usr/lib/systemd/systemd-resolved", "");
    tell(&equipped);
    assert_holds(FOR_RESOLVED, "# Written by vfloom up.\n[Resolve]\nDNS=192.0.2.53");
    tell(&(struct guest_config){0});
    tell(&(struct guest_config){0});
    assert_false(file_exists(FOR_RESOLVED));
    assert_holds("reloaded", "systemd-resolved.service\nsystemd-resolved.service");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_image_without_those_services_is_left_alone),
        SCRATCH_TEST(network_manager_keeps_only_the_interfaces_that_want_a_lease),
        SCRATCH_TEST(systemd_resolved_has_a_name_server_for_as_long_as_it_is_stated),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
