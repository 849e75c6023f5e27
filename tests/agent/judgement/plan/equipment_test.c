/* Devices, networks, mounts and users in a plan. */
#include "agent/shared/base/text.h"
#include "tests/agent/judgement/plan/fake_site.h"
#include "tests/host/agent/hardware/synthetic.h"
#include "tests/support/unit.h"

#define ONE_HOST "name: c\nhosts: [{names: hv1}]\n"
#define TWO_HOSTS "name: c\nhosts: [{names: 'hv[1-2]'}]\n"
#define GUEST ONE_HOST "guests: [{names: g}]\n"
#define GPU "10de:20b0"

static struct hardware *hardware_of(struct fake *fake, size_t host)
{
    return &fake->site.hosts[host].inventory.hardware;
}

static void assert_refused(struct fake *fake, const char *yaml, const char *finding)
{
    fake_describe(fake, yaml);
    assert_false(fake_plan_up(fake));
    assert_contains(fake_findings(fake), finding);
}

static void assert_changes(struct fake *fake, const char *yaml, const char *changes)
{
    fake_describe(fake, yaml);
    assert_true(fake_plan_up(fake));
    assert_string_equal(fake_changes(fake), changes);
}

TEST(guests_go_where_their_devices_are_and_each_gets_the_nearest_free_one)
{
    AUTO_FAKE struct fake fake = {0};

    fake_describe(&fake, TWO_HOSTS "guests: [{names: 'a,b', devices: ['" GPU "']}]");
    synthetic_host(hardware_of(&fake, 1), TWO_SOCKETS, 1);
    synthetic_device(hardware_of(&fake, 1), "0000:17:00.0", GPU, 0);
    synthetic_device(hardware_of(&fake, 1), "0000:98:00.0", GPU, 1);
    assert_true(fake_plan_up(&fake));
    assert_string_equal(fake_changes(&fake), "make-pool @hv2, create a@hv2, create b@hv2");
    assert_string_equal(fake.plan.guests[0].spec.equipment.devices->address, "0000:98:00.0");
    assert_string_equal(fake.plan.guests[1].spec.equipment.devices->address, "0000:17:00.0");
    fake_apply(&fake);

    assert_refused(&fake,
                   "name: other\nhosts: [{names: hv2}]\nguests: [{names: g, devices: '17:00.0'}]",
                   "device-unavailable@g: hv2 has no free device 0000:17:00.0");
    assert_contains(fake.findings.items[0]->evidence.items[0], "guest b of cluster c");
}

TEST(a_device_must_be_isolated_and_not_the_fabrics_adapter)
{
    AUTO_FAKE struct fake fake = {0};

    fake_describe(&fake, GUEST);
    struct hardware *hardware = hardware_of(&fake, 0);

    synthetic_host(hardware, TWO_SOCKETS, 0);
    strings_add(&synthetic_device(hardware, "0000:17:00.0", GPU, 0)->group_mates, "0000:17:00.1");
    strings_add(&synthetic_device(hardware, "0000:17:00.1", "10de:1aef", 0)->group_mates,
                "0000:17:00.0");
    synthetic_device(hardware, "0000:18:00.0", "1234:11e8", 0)->has_iommu_group = false;
    assert_refused(&fake, ONE_HOST "guests: [{names: g, devices: '17:00.0'}]",
                   "iommu-group-shared@g: 0000:17:00.0 on hv1 shares its IOMMU group with "
                   "0000:17:00.1");
    assert_refused(&fake, ONE_HOST "guests: [{names: g, devices: '18:00.0'}]", "iommu-off@g");
    assert_refused(&fake, ONE_HOST "guests: [{names: g, devices: '19:00.0'}]", "has no device");
    assert_refused(&fake, ONE_HOST "guests: [{names: g, devices: '" FAKE_ADAPTER "'}]",
                   "no free device");
    fake_up(&fake, ONE_HOST "guests: [{names: g, devices: ['17:00.0', '17:00.1']}]");
    assert_changes(&fake, GUEST, "restart g@hv1!");
}

TEST(a_network_must_be_on_the_host_and_gives_each_member_its_own_mac_and_address)
{
    AUTO_FAKE struct fake fake = {0};
    const char *yaml = ONE_HOST "guests: [{names: 'a,b,c'}]\nnetworks:\n"
                                "- {bridge: br0, guests: 'c,a', address: '198.51.100.[3,1]/24'}";

    assert_refused(&fake, yaml, "network-missing@a: hv1 has no bridge br0");
    strings_add(&hardware_of(&fake, 0)->bridges, "br0");
    fake_up(&fake, yaml);
    const struct network_spec *of_a = fake_record(&fake, "a")->spec.equipment.networks;
    const struct network_spec *of_c = fake_record(&fake, "c")->spec.equipment.networks;

    assert_string_equal(of_a->address, "198.51.100.1/24");
    assert_string_equal(of_c->address, "198.51.100.3/24");
    assert_int_not_equal(of_a->mac, of_c->mac);
    assert_int_equal(fake_record(&fake, "b")->spec.equipment.network_count, 0);
    assert_changes(&fake, yaml, "");
}

TEST(a_servers_mount_needs_no_restart_but_a_hosts_folder_does)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, GUEST);
    assert_changes(&fake, GUEST "mounts: [{path: /a, source: 'nfs:/a'}]", "reconfigure g@hv1");
    assert_changes(&fake, GUEST "mounts: [{path: /a, source: /srv/a}]", "restart g@hv1!");
}

static void assert_users(struct fake *fake, const char *yaml, const char *expected)
{
    AUTO_STRINGS struct strings users = {0};

    fake_up(fake, yaml);
    const struct cluster_spec *settings = site_settings(&fake->site);

    for (size_t i = 0; i < settings->user_count; i++)
        strings_addf(&users, "%s=%u:%u", settings->users[i].name, settings->users[i].uid,
                     settings->users[i].gid);
    AUTO_FREE char *text = strings_join(&users, " ");

    assert_string_equal(text, expected);
}

TEST(users_keep_their_uids_and_a_newcomer_never_gets_that_of_one_who_left)
{
    AUTO_FAKE struct fake fake = {0};

    assert_users(&fake, GUEST, "ada=1000:1000");
    fake.options.user = (struct cluster_user){.name = "admin", .uid = 2000, .gid = 20};
    assert_users(&fake, GUEST, "ada=1000:1000");
    assert_users(&fake, GUEST "users: [{name: 'bob,ada,admin'}, {name: eve, uid: 1001, gid: 100}]",
                 "bob=1002:1002 ada=1000:1000 admin=2000:20 eve=1001:100");
    assert_users(&fake, GUEST "users: [{name: ada}]", "ada=1000:1000");
    assert_users(&fake, GUEST "users: [{name: 'ada,zoe'}]", "ada=1000:1000 zoe=1003:1003");
    assert_refused(&fake, GUEST "users: [{name: ada, uid: 1700}]",
                   "the files of ada belong to uid 1000");
    assert_refused(&fake, GUEST "users: [{name: max, uid: 1003}, {name: zoe}]",
                   "uid 1003 belongs to zoe, and cannot be given to max");
}

TEST(a_dropped_users_uid_waits_for_them_unless_it_is_stated_for_another)
{
    AUTO_FAKE struct fake fake = {0};

    assert_users(&fake, GUEST "users: [{name: 'ada,bob'}, {name: eve, uid: 1003, gid: 100}]",
                 "ada=1000:1000 bob=1001:1001 eve=1003:100");
    assert_users(&fake, GUEST, "ada=1000:1000");
    assert_changes(&fake, GUEST, "");
    fake.options.user = (struct cluster_user){.name = "zoe", .uid = 1001, .gid = 1001};
    assert_users(&fake, GUEST "users: [{name: 'ada,max,zoe'}]",
                 "ada=1000:1000 max=1002:1002 zoe=1004:1004");
    assert_users(&fake, GUEST "users: [{name: 'eve,bob'}, {name: rob, uid: 1001}]",
                 "eve=1003:100 bob=1005:1005 rob=1001:1001");
}

TEST(of_the_devices_beside_its_rails_a_guest_gets_one_on_its_own_node)
{
    AUTO_FAKE struct fake fake = {0};
    const char *yaml = "name: c\nhosts: [{names: hv1, adapter: [mlx_0, mlx_1]}]\n"
                       "guests: [{names: g, devices: ['" GPU "']}]";

    fake_describe(&fake, yaml);
    struct hardware *hardware = hardware_of(&fake, 0);
    const char *second = fake_add_adapter(&fake, 0)->address;

    synthetic_host(hardware, TWO_SOCKETS, 1);
    hardware->devices->seat.pci_switch = xstrdup("near");
    synthetic_device(hardware, second, "15b3:1017", 0)->seat.pci_switch = xstrdup("far");
    synthetic_device(hardware, "0000:17:00.0", GPU, 0)->seat.pci_switch = xstrdup("far");
    synthetic_device(hardware, "0000:98:00.0", GPU, 1)->seat.pci_switch = xstrdup("near");
    assert_true(fake_plan_up(&fake));
    assert_string_equal(fake.plan.guests->spec.equipment.devices->address, "0000:98:00.0");
}

TEST(a_device_that_is_named_by_address_is_not_spent_on_one_named_by_model)
{
    AUTO_FAKE struct fake fake = {0};
    const char *yaml = ONE_HOST "guests: [{names: g, devices: ['" GPU "', '98:00.0']}]";

    fake_describe(&fake, yaml);
    synthetic_host(hardware_of(&fake, 0), TWO_SOCKETS, 1);
    synthetic_device(hardware_of(&fake, 0), "0000:17:00.0", GPU, 0);
    synthetic_device(hardware_of(&fake, 0), "0000:98:00.0", GPU, 1);
    assert_changes(&fake, yaml, "make-pool @hv1, create g@hv1");
}

TEST(a_guest_that_is_resized_keeps_its_devices)
{
    AUTO_FAKE struct fake fake = {0};

    fake_describe(&fake, GUEST);
    synthetic_host(hardware_of(&fake, 0), TWO_SOCKETS, 1);
    synthetic_device(hardware_of(&fake, 0), "0000:97:00.0", "144d:a80a", 1);
    synthetic_device(hardware_of(&fake, 0), "0000:98:00.0", "144d:a80a", 1);
    fake_up(&fake, ONE_HOST "guests: [{names: 'a,b', devices: ['144d:a80a']}]");
    assert_changes(&fake, ONE_HOST "guests: [{names: 'b,a', cpus: 4, devices: ['144d:a80a']}]",
                   "restart b@hv1!, restart a@hv1!");
    assert_string_equal(fake.plan.guests[0].spec.equipment.devices->address, "0000:98:00.0");
    assert_string_equal(fake.plan.guests[1].spec.equipment.devices->address, "0000:97:00.0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(guests_go_where_their_devices_are_and_each_gets_the_nearest_free_one),
        cmocka_unit_test(a_device_must_be_isolated_and_not_the_fabrics_adapter),
        cmocka_unit_test(
            a_network_must_be_on_the_host_and_gives_each_member_its_own_mac_and_address),
        cmocka_unit_test(a_servers_mount_needs_no_restart_but_a_hosts_folder_does),
        cmocka_unit_test(users_keep_their_uids_and_a_newcomer_never_gets_that_of_one_who_left),
        cmocka_unit_test(a_dropped_users_uid_waits_for_them_unless_it_is_stated_for_another),
        cmocka_unit_test(of_the_devices_beside_its_rails_a_guest_gets_one_on_its_own_node),
        cmocka_unit_test(a_device_that_is_named_by_address_is_not_spent_on_one_named_by_model),
        cmocka_unit_test(a_guest_that_is_resized_keeps_its_devices),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
