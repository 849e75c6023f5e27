#include "agent/judgement/plan/backup.h"
#include "agent/judgement/plan/restore.h"
#include "agent/shared/base/text.h"
#include "tests/agent/judgement/plan/fake_site.h"
#include "tests/support/unit.h"

#define ON(hosts, guests)                                                                          \
    "name: c\nhosts: [{names: '" hosts "'}]\nguests: [{names: '" guests "'}]\nscheduler: slurm\n"
#define CLUSTER ON("hv[1-2]", "a,b") "home: {size: 1GiB}\n"

static struct backup_manifest back_up(struct fake *fake)
{
    struct backup_manifest backup = {0};

    findings_clear(&fake->findings);
    assert_int_equal(plan_backup(&fake->site, &backup, &fake->findings), 0);
    backup.home.checksum = backup.home.bytes ? xstrdup("sum") : NULL;
    for (size_t i = 0; i < backup.guest_count; i++)
        backup.guests[i].spec.image.disk[0] = 'B';
    return backup;
}

/* `guest` is an index into the description, or -1. Gives the changes, or the findings. */
static const char *restore(struct fake *fake, const struct backup_manifest *backup, int guest,
                           bool home)
{
    CLEANUP(restoration_clear) struct restoration restoration = {.home = home};

    findings_clear(&fake->findings);
    fake->site.backup = backup;
    if (guest >= 0)
        map_put(&restoration.guests, fake->description->guests[guest].name)->number = (size_t)guest;
    if (restoration_choose(&restoration, fake->description, backup, &fake->findings) == 0)
        restoration_complete(&restoration, &fake->site, fake->description, &fake->findings);
    if (!findings_failed(&fake->findings))
        plan_restore(&fake->site, &restoration, &fake->options, &fake->plan, &fake->findings);
    return findings_failed(&fake->findings) ? fake_findings(fake) : fake_changes(fake);
}

TEST(one_guest_is_overwritten_with_consent_and_edits_stay_out_of_it)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, CLUSTER);
    AUTO_RECORD(backup_manifest) backup = back_up(&fake);

    fake_describe(&fake, ON("hv[1-2]", "new,b") "home: {size: 1GiB}\n");
    assert_string_equal(restore(&fake, &backup, 1, false), "restore b@hv2!!");
    assert_string_equal(fake.plan.hosts[1].order.guests->image.disk, "Bisk");
    assert_string_equal(fake.plan.hosts[1].order.wipe.items[0], "b");
    assert_contains(fake_consent(&fake, (struct consent){0}), "change-declined");
    assert_string_equal(fake_consent(&fake, (struct consent){.yes = true}), "go");

    strings_add(&fake_record(&fake, "b")->state.jobs, "solver");
    restore(&fake, &backup, 1, false);
    assert_contains(fake_consent(&fake, (struct consent){.yes = true}), "job-running");
    assert_contains(restore(&fake, &backup, 0, false), "backup-partial@new");
    assert_contains(restore(&fake, &backup, -1, true), "a: it uses the home");
}

TEST(the_home_restarts_the_guests_that_run)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, CLUSTER);
    AUTO_RECORD(backup_manifest) backup = back_up(&fake);

    fake_plan_power(&fake, ACTION_STOP, "a");
    fake_apply(&fake);
    assert_contains(restore(&fake, &backup, -1, true), "restart b@hv2!, restore-home");
    assert_true(fake.plan.hosts[0].order.restore_home && !fake.plan.hosts[0].order.guest_count);
    assert_contains(fake_consent(&fake, (struct consent){0}), "deletes the shared home");

    backup.home.bytes = 2 * GIB;
    assert_contains(restore(&fake, &backup, -1, true), "cannot shrink");
    backup.home.bytes = GIB;
    backup.home.used_bytes = fake.site.hosts[0].inventory.free_disk_bytes + 1;
    assert_contains(restore(&fake, &backup, -1, true), "disk-short@hv1");
}

TEST(a_cluster_that_is_gone_gets_its_identities_back_on_other_hosts)
{
    AUTO_FAKE struct fake old = {0}, fake = {0};

    fake_up(&old, ON("hv[1-2]", "x,b") "home: {size: 1GiB}\nusers: [{name: gone}, {name: eve}]");
    fake_up(&old, CLUSTER "users: [{name: eve}]");
    AUTO_RECORD(backup_manifest) backup = back_up(&old);

    fake_describe(&fake, ON("other", "b,a") "home: {shared: true}\nusers: [{name: eve}]");
    strcpy(fake.options.home_secret, "another");
    assert_contains(restore(&fake, &backup, 0, false),
                    "restore b@other, restore a@other, restore-home");
    assert_contains(fake_findings(&fake), "a: it is gone as well");
    assert_string_equal(fake_consent(&fake, (struct consent){0}), "go");
    for (size_t i = 0; i < 2; i++) {
        const struct guest_spec *spec = &fake.plan.hosts[0].order.guests[i];

        assert_int_equal(spec->address, fake_record(&old, spec->name)->spec.address);
        assert_string_equal(spec->image.disk, "Bisk");
    }
    assert_int_equal(fake.plan.settings.users[0].uid, 1001);
    assert_string_equal(fake.plan.settings.home_secret, backup.settings.home_secret);
    assert_int_equal(fake.plan.hosts[0].order.home.bytes, GIB);
}

TEST(an_old_description_costs_no_guest_and_files_keep_their_owners)
{
    AUTO_FAKE struct fake fake = {0}, remade = {0};

    fake_up(&fake, CLUSTER "users: [{name: bob}, {name: eve}]");
    AUTO_RECORD(backup_manifest) backup = back_up(&fake);

    fake_up(&fake, ON("hv[1-2]", "a,new") "home: {size: 1GiB}\nusers: [{name: bob}, {name: eve}]");
    fake_describe(&fake, CLUSTER "users: [{name: bob}, {name: eve}]");
    assert_contains(restore(&fake, &backup, 1, false), "change-impossible@new");

    fake_up(&remade, CLUSTER "users: [{name: eve}]");
    assert_contains(restore(&remade, &backup, -1, false), "belong to eve as uid 1001");
}

TEST(a_backup_says_what_it_leaves_out)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, CLUSTER);
    fake_record(&fake, "a")->state.has_disk = false;
    AUTO_RECORD(backup_manifest) backup = back_up(&fake), refused = {0};

    assert_int_equal(backup.guest_count, 1);
    assert_contains(fake_findings(&fake), "backup-partial@a");
    fake_record(&fake, "b")->arriving = true;
    assert_int_equal(plan_backup(&fake.site, &refused, &fake.findings), -1);
    assert_contains(fake_findings(&fake), "move-unfinished@b");
}

TEST(lost_disks_are_restored_along_with_what_has_to_be_made_anew)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, CLUSTER);
    AUTO_RECORD(backup_manifest) backup = back_up(&fake);

    struct guest_state *lost = &fake_record(&fake, "a")->state;

    lost->running = lost->holds_vf = lost->answers = lost->has_disk = false;
    fake.site.hosts[0].inventory.homes->has_file = false;
    assert_contains(restore(&fake, &backup, -1, false), "restore a@hv1, restore b@hv2!!");
    assert_contains(restore(&fake, &backup, -1, true), "restore a@hv1, restart b@hv2!");
    assert_contains(fake_findings(&fake), "a: it is gone as well");
    assert_true(strings_contain(&fake.plan.hosts[0].order.restore, "a"));
    backup.guests[0].spec.name[0] = 'x';
    assert_contains(restore(&fake, &backup, -1, true), "a: its disk is gone");
}

TEST(the_restore_of_a_guest_makes_no_empty_home)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, CLUSTER);
    AUTO_RECORD(backup_manifest) backup = back_up(&fake);
    struct home_record *home = fake.site.hosts[0].inventory.homes;

    home->serving = home->has_file = false;
    assert_contains(restore(&fake, &backup, 1, false), "the shared home is gone");
    assert_contains(restore(&fake, &backup, 1, true), "restore-home");
    free(TAKE(backup.home.checksum));
    fake_record(&fake, "b")->creating = true;
    assert_contains(restore(&fake, &backup, 1, false), "the shared home is gone");
}

TEST(a_former_address_that_another_guest_has_is_not_taken_back)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, ON("hv[1-2]", "a,b"));
    AUTO_RECORD(backup_manifest) backup = back_up(&fake);

    fake_up(&fake, ON("hv[1-2]", "new,b"));
    fake_describe(&fake, ON("hv[1-2]", "a,new,b"));
    assert_contains(restore(&fake, &backup, 0, false), "restore a@");
    assert_int_equal(fake.plan.guests[1].spec.address, backup.guests[0].spec.address);
    assert_int_equal(fake.plan.guests[0].spec.address, backup.guests[0].spec.address + 2);
}

/* A search of all hosts for each pair of guests would outlast the test's time limit. */
TEST(a_thousand_hosts_get_their_guests_back)
{
    AUTO_FAKE struct fake old = {0}, fake = {0};
    const char *yaml = ON("hv[1-1000]", "g[1-8000]");

    fake_up(&old, yaml);
    AUTO_RECORD(backup_manifest) backup = back_up(&old);

    fake_describe(&fake, yaml);
    assert_contains(restore(&fake, &backup, -1, false), "restore g8000@");
    assert_int_equal(fake.plan.guests[7999].spec.address, fake_record(&old, "g8000")->spec.address);
}

TEST(only_saved_memory_keeps_a_cluster_that_was_suspended_from_a_restore)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, ON("hv1", "a") "home: {size: 1GiB}");
    AUTO_RECORD(backup_manifest) backup = back_up(&fake);

    plan_suspend(&fake.site, false, &fake.plan, &fake.findings);
    fake_apply(&fake);
    assert_contains(restore(&fake, &backup, 0, false), "a: it is suspended");
    fake_record(&fake, "a")->vacated = false;
    assert_contains(restore(&fake, &backup, -1, true), "a: it is suspended");
    fake_record(&fake, "a")->vacated = true;
    fake_plan_power(&fake, ACTION_STOP, "a");
    fake_apply(&fake);
    assert_string_equal(restore(&fake, &backup, 0, false), "restore a@hv1!!");
    assert_string_equal(restore(&fake, &backup, -1, true), "restore-home @hv1!!");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_guest_is_overwritten_with_consent_and_edits_stay_out_of_it),
        cmocka_unit_test(the_home_restarts_the_guests_that_run),
        cmocka_unit_test(a_cluster_that_is_gone_gets_its_identities_back_on_other_hosts),
        cmocka_unit_test(an_old_description_costs_no_guest_and_files_keep_their_owners),
        cmocka_unit_test(a_backup_says_what_it_leaves_out),
        cmocka_unit_test(lost_disks_are_restored_along_with_what_has_to_be_made_anew),
        cmocka_unit_test(the_restore_of_a_guest_makes_no_empty_home),
        cmocka_unit_test(a_former_address_that_another_guest_has_is_not_taken_back),
        cmocka_unit_test(a_thousand_hosts_get_their_guests_back),
        cmocka_unit_test(only_saved_memory_keeps_a_cluster_that_was_suspended_from_a_restore),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
