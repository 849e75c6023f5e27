#include "tests/agent/judgement/plan/fake_site.h"
#include "tests/support/unit.h"

#define TWO_HOSTS "name: c\nhosts: [{names: 'hv[1-2]'}]\n"
#define GUEST "name: c\nhosts: [{names: hv1}]\nguests: [{names: g}]\n"
#define HOME "home: {size: 10G}\nfabric: {subnet: 192.0.2.0/24}\n"
#define DEFAULT_HOME GUEST "home: {shared: true}\n"
#define NO_HOME GUEST "home: {shared: false}\n"
#define GONE "home-failed@hv1: the shared home is gone"

#define assert_changes(fake, yaml, changes)                                                        \
    assert_string_equal(fake_up_changes(fake, yaml), changes)

static struct home_record *home_of(struct fake *fake)
{
    return fake->site.hosts->inventory.homes;
}

static const struct home_spec *ordered(const struct fake *fake)
{
    return &fake->plan.hosts->order.home;
}

static void lose_file(struct fake *fake)
{
    home_of(fake)->serving = home_of(fake)->has_file = false;
}

static void lose_record(struct fake *fake)
{
    struct inventory *inventory = &fake->site.hosts->inventory;

    record_remove(&home_record_type, inventory->homes, &inventory->home_count, inventory->homes);
}

TEST(the_home_stays_on_its_host_when_every_guest_there_goes)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, TWO_HOSTS HOME "guests: [{names: 'a,b'}]");
    assert_int_equal(site_home(&fake.site, &fake.site.hosts[0])->spec.address, 0xc00002fe);
    assert_changes(&fake, TWO_HOSTS HOME "guests: [{names: 'a,b'}]", "");
    assert_true(fake_plan_power(&fake, ACTION_REBUILD, "a"));
    assert_string_equal(fake_changes(&fake), "rebuild a@hv1!!");
    assert_changes(&fake, TWO_HOSTS HOME "guests: [{names: b}]",
                   "remove a@hv1!!, reconfigure b@hv2");
    fake_apply(&fake);

    const struct strings *clients = &site_home(&fake.site, &fake.site.hosts[0])->spec.clients;

    assert_int_equal(clients->count, 1);
    assert_string_equal(clients->items[0], "192.0.2.2");
    assert_changes(&fake, TWO_HOSTS HOME "guests: [{names: b}]", "");
    assert_true(fake_plan_down(&fake));
    assert_string_equal(fake_changes(&fake), "remove-home @hv1!!, remove b@hv2!!");
}

TEST(a_home_whose_server_stopped_is_served_again_by_start)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, GUEST HOME);
    fake.site.hosts->inventory.homes->serving = false;
    assert_true(fake_plan_power(&fake, ACTION_START, "g"));
    assert_string_equal(fake_changes(&fake), "serve-home @hv1");
}

TEST(a_lost_home_is_replaced_only_after_it_was_given_up)
{
    void (*const losses[])(struct fake *) = {lose_file, lose_record};

    for (size_t i = 0; i < COUNT_OF(losses); i++) {
        AUTO_FAKE struct fake fake = {0};

        fake_up(&fake, DEFAULT_HOME);
        losses[i](&fake);
        assert_contains(fake_up_changes(&fake, DEFAULT_HOME), GONE);
        assert_true(fake_plan_down(&fake));
        fake_up(&fake, NO_HOME);
        assert_changes(&fake, DEFAULT_HOME, "reconfigure g@hv1, make-home @hv1");
    }
}

TEST(a_home_is_missed_on_a_host_without_guests_and_while_it_is_off)
{
    AUTO_FAKE struct fake alone = {0}, off = {0};

    fake_up(&alone, TWO_HOSTS HOME "guests: [{names: 'a,b'}]");
    fake_up(&alone, TWO_HOSTS HOME "guests: [{names: b}]");
    lose_record(&alone);
    assert_contains(fake_up_changes(&alone, TWO_HOSTS HOME "guests: [{names: b}]"), GONE);
    alone.options.remove_orphans = true;
    assert_contains(
        fake_up_changes(&alone, "name: c\nhosts: [{names: hv2}]\n" HOME "guests: [{names: b}]"),
        "make-home @hv2");

    fake_up(&off, DEFAULT_HOME);
    fake_up(&off, NO_HOME);
    lose_file(&off);
    assert_contains(fake_up_changes(&off, DEFAULT_HOME), GONE);
}

TEST(a_home_whose_making_was_cut_short_is_made_although_other_hosts_went_ahead)
{
    const char *yaml = TWO_HOSTS HOME "guests: [{names: 'a,b'}]";
    AUTO_FAKE struct fake fake = {0}, added = {0};

    fake_describe(&fake, yaml);
    assert_true(fake_plan_up(&fake));
    fake.plan.hosts->order.guest_count = 0;
    fake_apply(&fake);
    lose_file(&fake);
    assert_contains(fake_up_changes(&fake, yaml), "make-home @hv1");
    lose_record(&fake);
    assert_contains(fake_up_changes(&fake, yaml), "make-home @hv1");

    fake_up(&added, yaml);
    free(TAKE(site_cluster(&added.site, added.site.hosts)->spec.home_host));
    lose_file(&added);
    assert_contains(fake_up_changes(&added, yaml), "make-home @hv1");
}

TEST(start_refuses_a_home_that_is_lost_or_half_moved)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, GUEST HOME);
    lose_file(&fake);
    assert_false(fake_plan_power(&fake, ACTION_START, "g"));
    assert_contains(fake_findings(&fake), GONE);
    home_of(&fake)->has_file = home_of(&fake)->spec.off = true;
    home_of(&fake)->spec.moving_to = xstrdup("hv2");
    assert_false(fake_plan_power(&fake, ACTION_START, "g"));
    assert_contains(fake_findings(&fake), "move-unfinished@/home");
    assert_true(fake_plan_power(&fake, ACTION_STOP, "g"));
}

TEST(growing_interrupts_and_shrinking_is_refused)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, GUEST "home: {size: 10G}");
    assert_changes(&fake, GUEST "home: {size: 20G}", "serve-home @hv1!");
    assert_contains(fake.plan.changes->detail, "drops file locks");
    assert_contains(fake_consent(&fake, (struct consent){0}),
                    "interrupts all that use the shared home");
    assert_contains(fake_up_changes(&fake, GUEST "home: {size: 5G}"), "cannot shrink");
    assert_contains(fake_up_changes(&fake, GUEST "home: {size: 2T}"), "disk-short@hv1");
}

TEST(a_home_that_is_no_longer_described_is_kept_and_comes_back)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, DEFAULT_HOME);
    assert_changes(&fake, DEFAULT_HOME "mounts: [{path: /home, source: 'nfs:/home'}]",
                   "reconfigure g@hv1, turn-home-off @hv1!");
    assert_changes(&fake, NO_HOME, "reconfigure g@hv1, turn-home-off @hv1!");
    fake_apply(&fake);
    assert_changes(&fake, NO_HOME, "");
    assert_contains(fake_findings(&fake), "home-kept@hv1: a shared home that is turned off keeps "
                                          "its files in /var/lib/vfloom/homes/c.");
    assert_true(fake_plan_power(&fake, ACTION_RESTART, "g"));
    assert_string_equal(fake_changes(&fake), "restart g@hv1!");
    assert_changes(&fake, DEFAULT_HOME, "reconfigure g@hv1, serve-home @hv1");
}

TEST(only_the_flag_that_names_it_deletes_the_home_and_not_one_in_use)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, DEFAULT_HOME);
    fake.options.delete_home = true;
    assert_contains(fake_up_changes(&fake, DEFAULT_HOME), "change-impossible");
    assert_changes(&fake, NO_HOME, "reconfigure g@hv1, remove-home @hv1!!");
    strings_add(&fake_record(&fake, "g")->state.jobs, "ada: solver");
    fake_plan_up(&fake);
    assert_contains(fake_consent(&fake, (struct consent){.yes = true}), "job-running@/home");
}

TEST(a_dropped_host_keeps_its_home_even_when_orphans_are_removed)
{
    AUTO_FAKE struct fake fake = {0};
    const char *without = "name: c\nhosts: [{names: hv2}]\n" HOME "guests: [{names: b}]";

    fake_up(&fake, TWO_HOSTS HOME "guests: [{names: 'a,b'}]");
    fake_up(&fake, TWO_HOSTS HOME "guests: [{names: b}]");
    assert_changes(&fake, without, "");
    assert_contains(fake_findings(&fake), "home-failed@hv1: the description dropped this host");
    fake.options.remove_orphans = true;
    assert_changes(&fake, without, "reconfigure b@hv2, make-home @hv2, turn-home-off @hv1!");
    assert_int_not_equal(ordered(&fake)->address, fake.site.hosts[1].inventory.homes->spec.address);
    assert_int_not_equal(ordered(&fake)->mac, fake.site.hosts[1].inventory.homes->spec.mac);
    assert_string_equal(fake.plan.settings.hosts, "hv[1-2]");
    fake_apply(&fake);
    fake.options.remove_orphans = false;
    assert_changes(&fake, without, "");
}

TEST(a_new_home_fits_its_host_and_keeps_its_size_afterwards)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up_changes(&fake, DEFAULT_HOME);
    assert_int_equal(ordered(&fake)->bytes, 100 * GIB);
    fake.site.hosts->inventory.free_disk_bytes = 40 * GIB;
    assert_contains(fake_up_changes(&fake, GUEST "home: {size: 100G}"), "disk-short@hv1");
    fake_up(&fake, DEFAULT_HOME);
    assert_int_equal(home_of(&fake)->spec.bytes, 10 * GIB);
    assert_true(home_of(&fake)->spec.reserved);
    fake.site.hosts->inventory.free_disk_bytes = 0;
    assert_changes(&fake, DEFAULT_HOME, "");
}

TEST(a_sparse_home_is_never_refused_and_is_reserved_once_there_is_room)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, DEFAULT_HOME);
    home_of(&fake)->spec.reserved = false;
    home_of(&fake)->used_bytes = GIB;
    fake.site.hosts->inventory.free_disk_bytes = 50 * GIB;
    assert_changes(&fake, DEFAULT_HOME, "");
    assert_contains(fake_status(&fake), "disk-overcommitted@hv1: the shared home and");
    assert_false(findings_failed(&fake.findings));
    fake.site.hosts->inventory.free_disk_bytes = 500 * GIB;
    assert_changes(&fake, DEFAULT_HOME, "serve-home @hv1");
    assert_true(ordered(&fake)->reserved);
}

TEST(the_tunnel_is_the_default_wherever_the_network_is_shared)
{
    static const struct {
        const char *yaml, *secret;
    } cases[] = {
        {DEFAULT_HOME, FAKE_HOME_SECRET},
        {DEFAULT_HOME "fabric: {vlan: 5}", "none"},
        {DEFAULT_HOME "fabric: {type: infiniband, pkey: 0x10}", "none"},
        {GUEST "home: {tunnel: false}", "none"},
        {GUEST "home: {tunnel: true}\nfabric: {vlan: 5}", FAKE_HOME_SECRET},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FAKE struct fake fake = {0};

        fake_up(&fake, cases[i].yaml);
        assert_string_equal(home_of(&fake)->spec.secret ? home_of(&fake)->spec.secret : "none",
                            cases[i].secret);
        fake.options.home_secret[0] = 'X';
        assert_changes(&fake, cases[i].yaml, "");
    }
}

TEST(an_existing_cluster_gets_the_tunnel_once_all_its_guests_can)
{
    const char *yaml = TWO_HOSTS "guests: [{names: 'a,b'}]\nhome: {shared: true}";
    AUTO_FAKE struct fake fake = {0};
    AUTO_STRINGS struct strings none = {0};

    fake_up(&fake, TWO_HOSTS "guests: [{names: 'a,b'}]\nhome: {tunnel: false}");
    struct strings *of_b = &fake_record(&fake, "b")->state.capabilities, all = *of_b;

    *of_b = none;
    assert_changes(&fake, yaml, "");
    assert_contains(fake_findings(&fake), "home-open@b");
    assert_contains(fake_status(&fake), "home-open@hv1");
    *of_b = all;
    assert_changes(&fake, yaml, "reconfigure a@hv1, reconfigure b@hv2, serve-home @hv1");
    strings_add(&fake_record(&fake, "b")->state.jobs, "ada: solver");
    assert_changes(&fake, yaml, "reconfigure a@hv1, reconfigure b@hv2, serve-home @hv1!");
}

TEST(jobs_in_saved_memory_lose_their_home_only_with_consent)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, "name: c\nguests: [{names: a}]\nhome: {size: 1GiB}");
    plan_suspend(&fake.site, false, &fake.plan, &fake.findings);
    fake_apply(&fake);
    strings_add(&fake_record(&fake, "a")->state.run.jobs, "solver, of ada");
    fake_up_changes(&fake, "name: c\nguests: [{names: a}]\nhome: {size: 2GiB}");
    assert_contains(fake_consent(&fake, (struct consent){0}), "change-declined");
    fake_up_changes(&fake, "name: c\nguests: [{names: a}]\nhome: {shared: false}");
    assert_contains(fake_consent(&fake, (struct consent){0}), "change-declined");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_home_stays_on_its_host_when_every_guest_there_goes),
        cmocka_unit_test(a_home_whose_server_stopped_is_served_again_by_start),
        cmocka_unit_test(a_lost_home_is_replaced_only_after_it_was_given_up),
        cmocka_unit_test(a_home_is_missed_on_a_host_without_guests_and_while_it_is_off),
        cmocka_unit_test(a_home_whose_making_was_cut_short_is_made_although_other_hosts_went_ahead),
        cmocka_unit_test(start_refuses_a_home_that_is_lost_or_half_moved),
        cmocka_unit_test(growing_interrupts_and_shrinking_is_refused),
        cmocka_unit_test(a_home_that_is_no_longer_described_is_kept_and_comes_back),
        cmocka_unit_test(only_the_flag_that_names_it_deletes_the_home_and_not_one_in_use),
        cmocka_unit_test(a_dropped_host_keeps_its_home_even_when_orphans_are_removed),
        cmocka_unit_test(a_new_home_fits_its_host_and_keeps_its_size_afterwards),
        cmocka_unit_test(a_sparse_home_is_never_refused_and_is_reserved_once_there_is_room),
        cmocka_unit_test(the_tunnel_is_the_default_wherever_the_network_is_shared),
        cmocka_unit_test(an_existing_cluster_gets_the_tunnel_once_all_its_guests_can),
        cmocka_unit_test(jobs_in_saved_memory_lose_their_home_only_with_consent),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
