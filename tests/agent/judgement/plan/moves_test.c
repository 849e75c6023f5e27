/* Planning moves, drains and suspensions, and what follows one that was cut short. */
#include "agent/judgement/plan/room.h"
#include "agent/shared/base/text.h"
#include "tests/agent/judgement/plan/fake_site.h"
#include "tests/host/agent/hardware/synthetic.h"
#include "tests/support/unit.h"

#define HOSTS "name: c\nhosts: [{names: 'hv[1-3]'}]\n"
#define THREE HOSTS "guests: [{names: [a, b, c], cpus: 4}]\n"
#define WITH_HOME THREE "home: {size: 1GiB}\n"

/* The changes, or the findings if planning failed. */
static const char *ask(struct fake *fake, struct relocation asked, const char *guest)
{
    static struct map chosen;

    map_clear(&chosen);
    if (guest)
        map_put(&chosen, guest);
    asked.guests = &chosen;
    asked.only_places = true;
    fake->options.relocation = asked;
    bool planned = fake_plan_up(fake);

    fake->options.relocation = (struct relocation){0};
    map_clear(&chosen);
    return planned ? fake_changes(fake) : fake_findings(fake);
}

#define MOVE(fake, guest, ...) ask(fake, (struct relocation){.to = __VA_ARGS__}, guest)
#define DRAIN(fake, ...) ask(fake, (struct relocation){.drain = __VA_ARGS__}, NULL)
#define RESUME(fake) ask(fake, (struct relocation){.resumes = true}, NULL)

static struct inventory *inventory_of(const struct fake *fake, size_t host)
{
    return &fake->site.hosts[host].inventory;
}

static const char *suspend(struct fake *fake)
{
    findings_clear(&fake->findings);
    plan_suspend(&fake->site, false, &fake->plan, &fake->findings);
    return findings_failed(&fake->findings) ? fake_findings(fake) : fake_changes(fake);
}

static void up_on_two_sockets(struct fake *fake, const char *yaml)
{
    fake_describe(fake, yaml);
    for (size_t i = 0; i < fake->site.host_count; i++)
        synthetic_host(&inventory_of(fake, i)->hardware, TWO_SOCKETS, 1);
    fake_up(fake, yaml);
}

TEST(a_guest_moves_with_its_memory_and_keeps_its_identities)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, THREE);
    struct guest_spec before = fake_record(&fake, "a")->spec;

    assert_string_equal(MOVE(&fake, "a", "hv1"), "");
    assert_string_equal(MOVE(&fake, "a", "hv2"), "move a@hv2");
    assert_true(fake.plan.guests[0].keeps_memory);
    fake_apply(&fake);
    const struct guest_spec *after = &fake_record(&fake, "a")->spec;

    assert_int_equal(after->address, before.address);
    assert_int_equal(after->mac, before.mac);
    assert_int_equal(after->port_guid, before.port_guid);
    assert_int_equal(after->vf, 1);
    assert_int_equal(after->moves, 1);
    assert_string_equal(fake_up_changes(&fake, THREE), "");
    assert_string_equal(MOVE(&fake, "a", "hv3", .offline = true), "move a@hv3!");
    assert_contains(MOVE(&fake, "a", "hv9"), "has no host named hv9");
}

TEST(editing_the_host_is_a_move_which_boots_the_guest_only_for_another_edit)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, HOSTS "guests: [{names: a, host: hv1}]");
    assert_string_equal(fake_up_changes(&fake, HOSTS "guests: [{names: a, host: hv2}]"),
                        "make-pool @hv2, move a@hv2");
    assert_string_equal(fake_up_changes(&fake, HOSTS "guests: [{names: a, host: hv2, cpus: 3}]"),
                        "make-pool @hv2, move a@hv2!");
    assert_contains(fake.plan.changes[1].detail, "CPUs from");
    fake_describe(&fake, HOSTS "guests: [{names: a, host: hv1}]");
    assert_string_equal(MOVE(&fake, "a", "hv3"), "make-pool @hv3, move a@hv3");
    assert_contains(fake_findings(&fake), "vfloom up will move it there");
}

TEST(a_move_carries_out_no_edit_and_starts_no_guest)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, THREE);
    fake_plan_power(&fake, ACTION_STOP, "b");
    fake_apply(&fake);
    assert_string_equal(MOVE(&fake, "a", "hv3"), "move a@hv3");
    assert_string_equal(MOVE(&fake, "b", "hv3"), "move b@hv3");
    assert_true(fake.plan.moves->stays_off);
    fake_describe(&fake, HOSTS "guests: [{names: [a, b], cpus: 4}]");
    assert_contains(MOVE(&fake, "a", "hv2"), "change-impossible@c: the description asks");
    fake_describe(&fake, HOSTS "guests: [{names: [b, c], cpus: 4}, {names: a, cpus: 2}]");
    assert_contains(MOVE(&fake, "a", "hv2"), "change-impossible@a");
}

TEST(what_cannot_work_is_refused_beforehand)
{
    AUTO_FAKE struct fake fake = {0};

    up_on_two_sockets(&fake, THREE);
    inventory_of(&fake, 1)->hardware.cpu_model = xstrdup("AuthenticAMD family 25 model 1");
    assert_contains(MOVE(&fake, "a", "hv2"), "hv2 has another model of processor");
    assert_string_equal(MOVE(&fake, "a", "hv2", .offline = true), "move a@hv2!");

    inventory_of(&fake, 2)->available_memory_bytes = GIB / 2;
    assert_contains(MOVE(&fake, "a", "hv3"), "memory-short@hv3");
    inventory_of(&fake, 2)->available_memory_bytes = 100 * GIB;
    inventory_of(&fake, 0)->free_disk_bytes = GIB / 2;
    assert_contains(MOVE(&fake, "a", "hv3"), "disk-short@hv1");
    inventory_of(&fake, 0)->free_disk_bytes = 100 * GIB;
    fake_record(&fake, "a")->state.disk_used_bytes = 2000 * GIB;
    assert_contains(MOVE(&fake, "a", "hv3"), "disk-short@hv3");

    strings_clear(&fake_record(&fake, "b")->state.capabilities);
    assert_contains(MOVE(&fake, "b", "hv3"), "too old to pause jobs");
    assert_contains(suspend(&fake), "too old to pause jobs");
}

TEST(a_hosts_folder_keeps_a_guest_from_being_saved)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, HOSTS "guests: [{names: a}]\nmounts: [{path: /data, source: /srv/data}]");
    assert_contains(MOVE(&fake, "a", "hv2"),
                    "move-impossible@a: it has the host's folder /srv/data");
    assert_string_equal(MOVE(&fake, "a", "hv2", .offline = true), "make-pool @hv2, move a@hv2!");
}

TEST(a_guest_keeps_its_memory_only_where_it_gets_the_same_numa_nodes)
{
    AUTO_FAKE struct fake fake = {0};

    up_on_two_sockets(&fake, HOSTS
                      "guests: [{names: a, cpus: 8, host: hv1}, {names: b, cpus: 4, host: hv2}]");
    assert_contains(MOVE(&fake, "a", "hv2"), "other threads or NUMA nodes");
    assert_string_equal(DRAIN(&fake, "hv1"), "make-pool @hv3, move a@hv3, drain @hv1");
}

TEST(a_drained_host_gets_no_guest_until_that_is_undone)
{
    AUTO_FAKE struct fake fake = {0};
    const char *more =
        HOSTS "guests: [{names: [a, b, c], cpus: 4}, {names: d, host: hv1}]\nhome: {size: 1GiB}";

    fake_up(&fake, WITH_HOME);
    uint32_t address = inventory_of(&fake, 0)->homes->spec.address;
    uint64_t mac = inventory_of(&fake, 0)->homes->spec.mac;

    inventory_of(&fake, 2)->free_disk_bytes *= 2;
    assert_string_equal(
        DRAIN(&fake, "hv1"),
        "move a@hv2, reconfigure b@hv2, reconfigure c@hv3, move-home @hv3!, drain @hv1");
    fake_apply(&fake);
    assert_int_equal(inventory_of(&fake, 0)->cluster_count + inventory_of(&fake, 0)->home_count, 0);
    assert_int_equal(inventory_of(&fake, 2)->homes->spec.address, address);
    assert_int_equal(inventory_of(&fake, 2)->homes->spec.mac, mac);
    assert_string_equal(DRAIN(&fake, "hv1"), "");
    assert_string_equal(fake_up_changes(&fake, WITH_HOME), "");
    assert_contains(MOVE(&fake, "b", "hv1"), "host-drained@hv1");
    assert_contains(fake_up_changes(&fake, more), "create d@hv3");
    fake_apply(&fake);

    plan_undrain(&fake.site, "hv1", &fake.plan, &fake.findings);
    fake_apply(&fake);
    assert_string_equal(fake_up_changes(&fake, more), "move d@hv1");
}

TEST(the_last_host_cannot_be_drained)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, "name: c\nhosts: [{names: hv1}]\nguests: [{names: a}]");
    assert_contains(DRAIN(&fake, "hv1"), "no host that is not drained");
}

/* Leaves guest a on hv1, saved and leaving, and on hv2 with one more move. */
static struct guest_record *cut_move_short(struct fake *fake)
{
    struct guest_record left = {0};

    fake_up(fake, HOSTS "guests: [{names: [a, d], host: hv1}, {names: b, host: hv2}]");
    fake_describe(fake, HOSTS "guests: [{names: [a, d, b]}]");
    record_copy(&guest_spec_type, &left.spec, &fake_record(fake, "a")->spec);
    left.leaving_for = xstrdup("hv2");
    left.state = (struct guest_state){.defined = true, .has_disk = true, .has_memory = true};
    MOVE(fake, "a", "hv2");
    fake_apply(fake);
    struct guest_record *arrived = fake_record(fake, "a");
    struct cluster_record *cluster = inventory_of(fake, 0)->clusters;

    *APPEND(cluster->guests, cluster->guest_count) = left;
    return arrived;
}

TEST(of_two_copies_the_one_that_may_have_run_is_the_guest)
{
    AUTO_FAKE struct fake fake = {0};
    struct guest_record *arrived = cut_move_short(&fake);

    assert_string_equal(MOVE(&fake, "a", "hv2"), "tidy a@hv1");
    assert_contains(fake_status(&fake), "hv1 has a spare copy");
    assert_true(fake_plan_power(&fake, ACTION_RESTART, "a"));
    assert_string_equal(fake_changes(&fake), "restart a@hv2!");

    arrived->arriving = true;
    assert_string_equal(MOVE(&fake, "a", "hv2"), "tidy a@hv2, move a@hv2");
    assert_string_equal(MOVE(&fake, "a", "hv1"), "tidy a@hv2, resume a@hv1");
    assert_false(fake_plan_power(&fake, ACTION_START, "a"));
    assert_contains(fake_findings(&fake), "move-unfinished@a");
}

TEST(a_copy_that_was_leaving_waits_for_word_from_the_other_host)
{
    AUTO_FAKE struct fake fake = {0};
    const char *without = "name: c\nhosts: [{names: hv1}]\nguests: [{names: [a, d]}]";

    cut_move_short(&fake);
    record_clear(&inventory_type, inventory_of(&fake, 1));
    fake.site.hosts[1].answered = false;
    assert_contains(fake_up_changes(&fake, without), "hv2, which may have it, was not reached");
    fake.options.remove_orphans = true;
    assert_contains(fake_up_changes(&fake, without), "resume a@hv1");
}

TEST(of_two_homes_the_later_one_with_a_file_is_served)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, WITH_HOME);
    struct home_record *left = inventory_of(&fake, 0)->homes;
    struct home_record *arrived =
        APPEND(inventory_of(&fake, 1)->homes, inventory_of(&fake, 1)->home_count);

    left->serving = false;
    left->spec.off = true;
    record_copy(&home_spec_type, &arrived->spec, &left->spec);
    left->spec.moving_to = xstrdup("hv2");
    arrived->spec.moving_to = xstrdup(HOME_HAS_ARRIVED);
    arrived->spec.moves = 1;
    assert_string_equal(fake_up_changes(&fake, WITH_HOME), "serve-home @hv1, tidy @hv2");
    assert_contains(fake_status(&fake), "move-unfinished@/home: vfloom has not finished");

    arrived->has_file = true;
    assert_contains(fake_up_changes(&fake, WITH_HOME), "tidy @hv1, serve-home @hv2");
    assert_int_equal(fake.plan.settings.home_address, left->spec.address);
}

TEST(a_suspended_cluster_frees_its_places_and_resumes_in_them_or_in_others)
{
    AUTO_FAKE struct fake fake = {0};
    const char *one = "name: c\nhosts: [{names: hv1}]\nguests: [{names: a, cpus: 4}]";

    up_on_two_sockets(&fake, one);
    assert_string_equal(suspend(&fake), "suspend a@hv1");
    fake_apply(&fake);
    assert_string_equal(suspend(&fake), "");
    assert_contains(fake_status(&fake), "guest-suspended@a");
    AUTO_RECORD(host_room) room = room_measure(fake.site.hosts);

    assert_int_equal(room.free_vfs, room.vfs);
    assert_string_equal(RESUME(&fake), "resume a@hv1");
    assert_false(fake.plan.guests->relocates);
    assert_string_equal(
        fake_up_changes(&fake, "name: c\nhosts: [{names: hv1}]\nguests: [{names: a, cpus: 2}]"),
        "restart a@hv1!");

    fake_up(&fake,
            "name: other\nhosts: [{names: hv1}]\nguests: [{names: x, cpus: 4}]\nfabric: {vlan: 5}");
    assert_int_equal(fake_record(&fake, "x")->spec.vf, 0);
    fake_describe(&fake, one);
    assert_false(fake_plan_power(&fake, ACTION_START, "a"));
    assert_string_equal(RESUME(&fake), "resume a@hv1");
    assert_int_equal(fake.plan.guests->spec.vf, 1);
    assert_contains(fake.plan.changes->detail, "host CPUs 6-7,14-15");
}

TEST(moving_and_resuming_take_nothing_away_from_jobs)
{
    const char *services[] = {WITH_HOME "scheduler: slurm",
                              WITH_HOME "users: [{name: ada}, {name: bob}]",
                              WITH_HOME "mounts: [{path: /data, source: 'nas:/data'}]"};

    for (size_t i = 0; i < COUNT_OF(services); i++) {
        AUTO_FAKE struct fake fake = {0};

        fake_up(&fake, services[i]);
        assert_string_equal(MOVE(&fake, "b", "hv3"), "move b@hv3");
        fake_describe(&fake, WITH_HOME);
        assert_contains(MOVE(&fake, "b", "hv3"), "change-impossible@b");
        suspend(&fake);
        fake_apply(&fake);
        assert_contains(RESUME(&fake), "change-impossible@b");
        fake_describe(&fake, services[i]);
        assert_contains(RESUME(&fake), "resume b@hv2");
    }
}

TEST(the_jobs_in_saved_memory_count_as_work)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, THREE);
    suspend(&fake);
    fake_apply(&fake);
    strings_add(&fake_record(&fake, "a")->state.run.jobs, "solver, of ada");
    assert_string_equal(MOVE(&fake, "a", "hv2"), "move a@hv2");
    assert_true(fake.plan.moves->stays_off && fake.plan.guests->keeps_memory);
    fake_plan_power(&fake, ACTION_STOP, "a");
    assert_contains(fake_consent(&fake, (struct consent){.expects_interruptions = true}),
                    "change-declined");
    fake_plan_down(&fake);
    assert_contains(fake_consent(&fake, (struct consent){.yes = true}), "job-running@a");
}

TEST(a_guest_that_spans_nodes_keeps_that_shape_on_a_host_with_more_room)
{
    AUTO_FAKE struct fake fake = {0};

    up_on_two_sockets(&fake, HOSTS
                      "guests: [{names: b, cpus: 6, host: hv1}, {names: a, cpus: 8, host: hv1}]");
    const struct placement_spec *before = &fake_record(&fake, "a")->spec.equipment.placement;

    assert_int_equal(before->cell_count, 2);
    assert_string_equal(MOVE(&fake, "a", "hv2"), "make-pool @hv2, move a@hv2");
    const struct placement_spec *after = &fake.plan.guests[1].spec.equipment.placement;

    assert_int_equal(after->cell_count, 2);
    assert_int_equal(after->threads, 2);
    assert_int_not_equal(after->cells[0].node, after->cells[1].node);
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(after->cells[i].cpus.count, before->cells[i].cpus.count);
        assert_int_equal(after->cells[i].memory_bytes, before->cells[i].memory_bytes);
        assert_string_equal(after->cells[i].distances.items[i], "10");
    }
    MOVE(&fake, "a", "hv2", .offline = true);
    assert_int_equal(fake.plan.guests[1].spec.equipment.placement.cell_count, 1);
}

TEST(a_guest_that_shares_cores_can_move_to_a_host_that_has_free_ones)
{
    AUTO_FAKE struct fake fake = {0};

    up_on_two_sockets(&fake,
                      "name: c\nhosts: [{names: 'hv[1-2]', overcommit: true}]\n"
                      "guests: [{names: b, cpus: 14, host: hv1}, {names: a, cpus: 4, host: hv1},"
                      " {names: c, cpus: 8, host: hv1}]");
    assert_string_equal(MOVE(&fake, "a", "hv2"), "make-pool @hv2, move a@hv2");
    assert_int_equal(fake.plan.guests[1].spec.equipment.placement.threads, 1);
    assert_string_equal(MOVE(&fake, "c", "hv2"), "make-pool @hv2, move c@hv2");
    assert_true(fake.plan.guests[2].spec.equipment.placement.shared_cpus.count);
}

TEST(memory_that_no_longer_fits_its_host_is_given_up_in_the_way_that_the_finding_says)
{
    AUTO_FAKE struct fake fake = {0};
    const char *one = "name: c\nhosts: [{names: hv1}]\nguests: [{names: a, cpus: 8}]";

    up_on_two_sockets(&fake, one);
    suspend(&fake);
    fake_apply(&fake);
    fake_up(&fake,
            "name: other\nhosts: [{names: hv1}]\nguests: [{names: x, cpus: 4}]\nfabric: {vlan: 5}");
    fake_describe(&fake, one);
    assert_contains(RESUME(&fake), "other threads or NUMA nodes");
    assert_contains(fake.findings.items[0]->fix, "vfloom stop a, and then vfloom up");
    assert_true(fake_plan_power(&fake, ACTION_STOP, "a"));
    fake_apply(&fake);
    assert_string_equal(fake_up_changes(&fake, one), "start a@hv1");
}

TEST(hosts_whose_guests_are_all_off_learn_where_the_home_has_gone)
{
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, WITH_HOME);
    suspend(&fake);
    fake_apply(&fake);
    ask(&fake, (struct relocation){.to = "hv2", .home = true}, NULL);
    fake_apply(&fake);
    for (size_t i = 0; i < fake.site.host_count; i++)
        assert_string_equal(inventory_of(&fake, i)->clusters->spec.home_host, "hv2");
}

TEST(a_move_records_no_edit_of_the_fabric_for_guests_that_are_off)
{
    static const char *const edits[] = {WITH_HOME "fabric: {vlan: 5}",
                                        WITH_HOME "fabric: {type: soft-roce}",
                                        WITH_HOME "fabric: {subnet: 10.1.0.0/16}"};
    AUTO_FAKE struct fake fake = {0};

    fake_up(&fake, WITH_HOME);
    suspend(&fake);
    fake_apply(&fake);
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        fake_describe(&fake, edits[i]);
        assert_contains(ask(&fake, (struct relocation){.to = "hv2", .home = true}, NULL),
                        "change-impossible@c");
    }
}

TEST(a_guest_whose_removal_failed_keeps_its_disk_wherever_the_description_wants_it)
{
    AUTO_FAKE struct fake fake = {0};
    const char *tied = HOSTS "guests: [{names: a, host: hv1}, {names: b, host: hv2}]";

    fake_up(&fake, tied);
    MOVE(&fake, "a", "hv2");
    fake_apply(&fake);
    suspend(&fake);
    fake_apply(&fake);
    fake_record(&fake, "a")->removing = true;
    assert_contains(DRAIN(&fake, "hv2"), "change-impossible@a");
    assert_string_equal(fake_up_changes(&fake, tied), "start a@hv2, resume b@hv2");
    assert_true(strings_contain(&fake.plan.hosts[1].order.stop, "a"));
    fake_apply(&fake);
    assert_string_equal(fake_up_changes(&fake, tied), "move a@hv1");
}

TEST(an_orphan_keeps_its_address_while_a_spare_copy_beside_it_is_discarded)
{
    AUTO_FAKE struct fake fake = {0};

    cut_move_short(&fake);
    assert_contains(
        fake_up_changes(&fake, "name: c\nhosts: [{names: hv2}]\nguests: [{names: [a, b, new]}]"),
        "tidy a@hv1");
    assert_int_not_equal(fake.plan.guests[2].spec.address, fake_record(&fake, "d")->spec.address);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_guest_moves_with_its_memory_and_keeps_its_identities),
        cmocka_unit_test(editing_the_host_is_a_move_which_boots_the_guest_only_for_another_edit),
        cmocka_unit_test(a_move_carries_out_no_edit_and_starts_no_guest),
        cmocka_unit_test(what_cannot_work_is_refused_beforehand),
        cmocka_unit_test(a_hosts_folder_keeps_a_guest_from_being_saved),
        cmocka_unit_test(a_guest_keeps_its_memory_only_where_it_gets_the_same_numa_nodes),
        cmocka_unit_test(a_drained_host_gets_no_guest_until_that_is_undone),
        cmocka_unit_test(the_last_host_cannot_be_drained),
        cmocka_unit_test(of_two_copies_the_one_that_may_have_run_is_the_guest),
        cmocka_unit_test(a_copy_that_was_leaving_waits_for_word_from_the_other_host),
        cmocka_unit_test(of_two_homes_the_later_one_with_a_file_is_served),
        cmocka_unit_test(a_suspended_cluster_frees_its_places_and_resumes_in_them_or_in_others),
        cmocka_unit_test(moving_and_resuming_take_nothing_away_from_jobs),
        cmocka_unit_test(the_jobs_in_saved_memory_count_as_work),
        cmocka_unit_test(a_guest_that_spans_nodes_keeps_that_shape_on_a_host_with_more_room),
        cmocka_unit_test(a_guest_that_shares_cores_can_move_to_a_host_that_has_free_ones),
        cmocka_unit_test(
            memory_that_no_longer_fits_its_host_is_given_up_in_the_way_that_the_finding_says),
        cmocka_unit_test(hosts_whose_guests_are_all_off_learn_where_the_home_has_gone),
        cmocka_unit_test(a_move_records_no_edit_of_the_fabric_for_guests_that_are_off),
        cmocka_unit_test(
            a_guest_whose_removal_failed_keeps_its_disk_wherever_the_description_wants_it),
        cmocka_unit_test(an_orphan_keeps_its_address_while_a_spare_copy_beside_it_is_discarded),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
