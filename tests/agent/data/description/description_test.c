#include "agent/data/description/description.h"

#include "agent/data/description/piped.h"
#include "agent/shared/base/process.h"
#include "agent/shared/base/text.h"
#include "agent/shared/finding/print.h"
#include "tests/support/unit.h"

#include <unistd.h>

#define GIB (UINT64_C(1) << 30)
#define GUEST "name: c\nguests:\n- names: g\n"

static struct description *parse(const char *format, ...) PRINTF(1);
static struct description *parse(const char *format, ...)
{
    AUTO_FINDINGS struct findings findings = {0};
    va_list arguments;

    va_start(arguments, format);
    AUTO_FREE char *text = text_vformat(format, arguments);
    va_end(arguments);
    struct description *description =
        description_parse("/no/where/cluster.yaml", text, strlen(text), &findings);

    findings_print(stderr, &findings);
    assert_non_null(description);
    assert_int_equal(findings.count, 0);
    return description;
}

TEST(defaults_fill_a_minimal_file)
{
    AUTO_DESCRIPTION struct description *cluster = parse(GUEST);

    assert_int_equal(cluster->host_count, 1);
    assert_string_equal(cluster->hosts[0].name, "localhost");
    assert_int_equal(cluster->fabric.type, FABRIC_OF_ADAPTER);
    assert_int_equal(cluster->fabric.subnet, 0xac1d0000);
    assert_int_equal(cluster->fabric.prefix_length, 16);
    assert_true(cluster->fabric.spoof_check && !cluster->fabric.trust);
    assert_int_equal(marking_traffic_class(&cluster->fabric.marking, true), 106);
    assert_int_equal(cluster->guests[0].cpus, 2);
    assert_int_equal(cluster->guests[0].memory_bytes, 2 * GIB);
    assert_int_equal(cluster->guests[0].disk_bytes, 20 * GIB);
    assert_null(cluster->guests[0].image);
    assert_null(cluster->guests[0].host);
    assert_int_equal(cluster->require.driver, DRIVER_CONSISTENT);
    assert_int_equal(cluster->require.memlock_bytes, 0);
}

TEST(every_key_reaches_its_field)
{
    AUTO_DESCRIPTION struct description *cluster =
        parse("version: 1\nname: physics\n"
              "hosts:\n- {names: 'hv[01-02]', ssh_config: ./ssh, adapter: '3B:00.1', vfs: '8'}\n"
              "fabric: {type: Soft_RoCE, subnet: 192.0.2.0/255.255.255.0, vlan: 7, mtu: 9000,\n"
              "         spoof_check: OFF, trust: Yes, traffic_class: 0, service_level: 3}\n"
              "guests:\n- names: a, b\n  host: HV[01-02]\n  cpus: 16\n  disk: 1T\n  image: /i.raw\n"
              "  address: 192.0.2.[5-6]\n  guid: [0x11, 0x21]\n  node_guid: 0x10,0x20\n"
              "  mac:\n  - 02:00:00:00:00:01\n  - 0200.0000.0002\n"
              "- {names: [c, 'd[1-2]'], host: hv01}\n"
              "require: {driver: 24.10, memlock: Unlimited}\n");
    const struct guest_description *second = &cluster->guests[1];

    assert_string_equal(cluster->hosts[1].name, "hv02");
    assert_string_equal(cluster->hosts[1].ssh_config, "/no/where/ssh");
    assert_string_equal(cluster->hosts[1].adapters.items[0], "0000:3b:00.1");
    assert_int_equal(cluster->hosts[1].vfs, 8);
    assert_string_equal(fabric_type_name(cluster->fabric.type), "soft-roce");
    assert_int_equal(cluster->fabric.prefix_length, 24);
    assert_int_equal(cluster->fabric.vlan, 7);
    assert_int_equal(cluster->fabric.mtu, 9000);
    assert_int_equal(marking_traffic_class(&cluster->fabric.marking, true), 0);
    assert_int_equal(cluster->fabric.marking.service_level, 3);
    assert_true(!cluster->fabric.spoof_check && cluster->fabric.trust);
    assert_string_equal(second->host, "hv02");
    assert_int_equal(second->cpus, 16);
    assert_int_equal(second->disk_bytes, 1024 * GIB);
    assert_string_equal(second->image, "/i.raw");
    assert_int_equal(second->address, 0xc0000206);
    assert_int_equal(second->port_guid, 0x21);
    assert_int_equal(second->node_guid, 0x20);
    assert_int_equal(second->mac, 0x020000000002);
    assert_int_equal(cluster->guest_count, 5);
    assert_string_equal(cluster->guests[4].host, "hv01");
    assert_int_equal(cluster->require.driver, DRIVER_EXACT);
    assert_string_equal(cluster->require.driver_version, "24.10");
    assert_int_equal(cluster->require.memlock_bytes, LIMIT_UNLIMITED);
}

TEST(equipment_reaches_its_fields)
{
    AUTO_DESCRIPTION struct description *cluster =
        parse(GUEST "  smt: no\n  hugepages: true\n  packages: [git, g++]\n"
                    "  devices: ['3B:00.0', 10DE:20b0]\n"
                    "users: [{name: 's[1-2]', uid: [600, 601], gid: 100,\n"
                    "         ssh_keys: ['ssh-ed25519 AAAAC3 a, b']}]\n"
                    "networks: [{network: n, address: 198.51.100.9/255.255.255.0,\n"
                    "            dns: 198.51.100.1}]");
    const struct guest_description *guest = cluster->guests;

    assert_false(guest->smt);
    assert_int_equal(guest->page_bytes, 2 << 20);
    assert_string_equal(guest->packages.items[1], "g++");
    assert_string_equal(guest->devices.items[0], "0000:3b:00.0");
    assert_string_equal(guest->devices.items[1], "10de:20b0");
    assert_int_equal(cluster->users[1].uid, 601);
    assert_int_equal(cluster->users[1].gid, 100);
    assert_string_equal(cluster->users[1].ssh_keys.items[0], "ssh-ed25519 AAAAC3 a, b");
    assert_string_equal(cluster->networks->addresses.items[0], "198.51.100.9/24");
    assert_int_equal(cluster->networks->dns, 0xc6336401);
    assert_true(cluster->home.shared);
}

TEST(a_mounts_source_tells_its_type_and_one_on_home_replaces_the_shared_home)
{
    AUTO_DESCRIPTION struct description *cluster =
        parse(GUEST "mounts:\n- {path: /home/, source: 'files:/home', options: 'hard, vers=4'}\n"
                    "- {path: /a, source: '192.0.2.1@o2ib:192.0.2.2@o2ib:/scratch'}\n"
                    "- {path: /b, source: /srv/a@b}");

    assert_int_equal(cluster->mounts[0].type, MOUNT_NFS);
    assert_int_equal(cluster->mounts[1].type, MOUNT_LUSTRE);
    assert_int_equal(cluster->mounts[2].type, MOUNT_VIRTIOFS);
    assert_string_equal(cluster->mounts[0].options, "hard,vers=4");
    assert_false(cluster->home.shared);
}

TEST(sizes_in_every_spelling)
{
    static const char *const spellings[] = {
        "32GiB",      "32G",          "32 gb",      "32Gi",      "32768M",
        "'32 GiB'",   "32.0GB",       "0.03125TiB", "33554432k", "34359738368 bytes",
        "32\u00a0GB", "34359738367B",
    };

    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        AUTO_DESCRIPTION struct description *cluster = parse(GUEST "  memory: %s", spellings[i]);

        assert_int_equal(cluster->guests[0].memory_bytes, 32 * GIB);
    }
}

TEST(pkeys_lose_their_membership_bit)
{
    static const struct {
        const char *text;
        unsigned pkey;
    } cases[] = {{"0x0010", 16}, {"0X8010", 16}, {"16", 16},
                 {"32784", 16},  {"0xffff", 0},  {"0x7fff", 0}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_DESCRIPTION struct description *cluster =
            parse(GUEST "fabric:\n  pkey: %s", cases[i].text);

        assert_int_equal(cluster->fabric.pkey, cases[i].pkey);
    }
}

TEST(own_keys_beat_merged_ones_and_earlier_merges_beat_later)
{
    AUTO_DESCRIPTION struct description *cluster =
        parse("name: c\nx-small: &small {cpus: 1, memory: 1G}\n"
              "x-big: &big {<<: *small, cpus: &many 8, disk: 9G}\n"
              "guests:\n- &first {<<: [*small, *big], names: a}\n"
              "- {cpus: *many, <<: *first, names: b}\n");

    assert_int_equal(cluster->guests[0].cpus, 1);
    assert_int_equal(cluster->guests[0].disk_bytes, 9 * GIB);
    assert_string_equal(cluster->guests[1].name, "b");
    assert_int_equal(cluster->guests[1].cpus, 8);
    assert_int_equal(cluster->guests[1].memory_bytes, GIB);
}

TEST(harmless_oddities_are_accepted)
{
    static const char *const texts[] = {
        ("%YAML 1.1\n---\n" GUEST "...\n"),
        ("---\n" GUEST "---\n"),
        (GUEST "\t\n\t# a comment\nfabric:\n#  vlan: 1\nrequire:"),
        "name: c\rguests:\r- names:\tg\r",
        ("# a\u00a0comment\n" GUEST),
        "name: c\xc2\x85guests:\u2028- names: g\u2029",
        "name: !!str c\nguests:\n\u00a0\u00a0- names:\u00a0g\u200b\n",
        "{\n\t\"name\": \"c\",\n\t\"guests\": [{\"names\": \"g\"}]\n}",
    };

    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        AUTO_DESCRIPTION struct description *cluster = parse("%s", texts[i]);

        assert_string_equal(cluster->guests[0].name, "g");
    }
}

TEST(a_tilde_is_the_home_folder)
{
    setenv("HOME", "/home/user", 1);
    AUTO_DESCRIPTION struct description *cluster = parse(GUEST "  image: ~/my image.raw");
    AUTO_DESCRIPTION struct description *doubled = parse(GUEST "  image: ~//a.raw");

    assert_string_equal(cluster->guests[0].image, "/home/user/my image.raw");
    assert_string_equal(doubled->guests[0].image, "/home/user/a.raw");
}

TEST(adding_a_guest_changes_no_other_identity)
{
    AUTO_DESCRIPTION struct description *before = parse(GUEST);
    AUTO_DESCRIPTION struct description *after = parse("name: c\nguests:\n- names: f,g");

    assert_string_equal(before->guests[0].uuid, after->guests[1].uuid);
    assert_int_equal(before->guests[0].mac, after->guests[1].mac);
    assert_int_not_equal(after->guests[0].mac, after->guests[1].mac);
}

TEST(a_large_cluster_loads)
{
    AUTO_DESCRIPTION struct description *cluster =
        parse("name: c\nhosts:\n- {names: 'hv[0001-1000]', vfs: 8}\nguests:\n- names: g[1-8000]");

    assert_int_equal(cluster->guest_count, 8000);
    assert_string_equal(cluster->hosts[999].name, "hv1000");
}

TEST(a_piped_description_can_be_read_again_and_by_a_child)
{
    AUTO_FINDINGS struct findings findings = {0};
    int ends[2];

    assert_int_equal(pipe(ends), 0);
    AUTO_CLOSE int reader = ends[0];
    AUTO_FREE char *path = text_format("/dev/fd/%d", reader);

    assert_int_equal(write(ends[1], GUEST, strlen(GUEST)), strlen(GUEST));
    close(ends[1]);
    for (int again = 0; again < 2; again++) {
        AUTO_DESCRIPTION struct description *cluster = description_load(path, &findings);

        assert_non_null(cluster);
        assert_string_equal(cluster->path, path);
    }
    AUTO_RESULT struct process_result child =
        process_run(ARGV("cat", description_lasting_path(path)), NULL, DEADLINE_NEVER);

    assert_string_equal(child.output, GUEST);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_fill_a_minimal_file),
        cmocka_unit_test(every_key_reaches_its_field),
        cmocka_unit_test(equipment_reaches_its_fields),
        cmocka_unit_test(a_mounts_source_tells_its_type_and_one_on_home_replaces_the_shared_home),
        cmocka_unit_test(sizes_in_every_spelling),
        cmocka_unit_test(pkeys_lose_their_membership_bit),
        cmocka_unit_test(own_keys_beat_merged_ones_and_earlier_merges_beat_later),
        cmocka_unit_test(harmless_oddities_are_accepted),
        cmocka_unit_test(a_tilde_is_the_home_folder),
        cmocka_unit_test(adding_a_guest_changes_no_other_identity),
        cmocka_unit_test(a_large_cluster_loads),
        cmocka_unit_test(a_piped_description_can_be_read_again_and_by_a_child),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
