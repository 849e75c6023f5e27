/* Both ends are this machine, and the scratch folder stands for the home. */
#include "agent/command/reach/copy.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/text.h"
#include "tests/support/scratch.h"
#include "tests/support/unit.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static const struct node nodes[] = {{.name = "a"}, {.name = "b"}};

/* Each returns the first finding's cause and evidence, valid until the next call; or "". */
static const char *complaint(struct findings *findings)
{
    static char text[4096];
    AUTO_FREE char *evidence =
        findings->count ? strings_join(&findings->items[0]->evidence, " ") : NULL;

    *text = '\0';
    if (evidence)
        snprintf(text, sizeof text, "%s: %s", findings->items[0]->cause, evidence);
    findings_clear(findings);
    return text;
}

static const char *send_all(const char *destination, const char *const *names)
{
    AUTO_STRINGS struct strings sources = {0};
    struct findings findings = {0};

    strings_extend(&sources, names);
    copy_to_nodes(&sources, nodes, 1, destination, &findings);
    return complaint(&findings);
}

#define SEND(destination, ...) send_all((destination), (const char *const[]){__VA_ARGS__, NULL})

static const char *fetch(size_t count, const char *source, const char *destination)
{
    struct findings findings = {0};

    copy_from_nodes(nodes, count, source, destination, count > 1, &findings);
    return complaint(&findings);
}

#define assert_done(call) assert_string_equal((call), "")

static void assert_holds(const char *path, const char *expected)
{
    AUTO_FREE char *content = file_read(path, 4096, NULL);

    if (!text_equal(content, expected))
        fail_msg("%s holds \"%s\", not \"%s\"", path, content ? content : "(nothing)", expected);
}

static void assert_lists(const char *folder, const char *expected)
{
    AUTO_STRINGS struct strings names = {0};

    folder_list(folder, &names);
    AUTO_FREE char *text = strings_join(&names, " ");

    assert_string_equal(text, expected);
}

TEST(odd_names_stay_names_both_ways)
{
    static const char *const names[] = {
        "two words", "-rf",    "$(touch ran)", "it's \"so\"", "back\\nslash", "*",        "[ab]",
        "line\nend", "ends\n", ".hidden",      "..dots",      "a:b",          "\xff\xfe", "~x"};

    scratch_folder("there");
    scratch_folder("back");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_FREE char *there = text_format("there/%s", names[i]);
        AUTO_FREE char *back = text_format("back/%s", names[i]);
        AUTO_FREE char *folder = text_format("back/in/%s", names[i]);
        AUTO_FREE char *inside = text_format("%s/new", folder);

        scratch_write(names[i], names[i]);
        assert_done(SEND("there", names[i]));
        assert_done(fetch(1, there, "back"));
        assert_holds(back, names[i]);
        scratch_folder(folder);
        assert_done(SEND(inside, names[i]));
        assert_holds(inside, names[i]);
    }
    assert_false(file_exists("ran"));
}

TEST(a_file_takes_a_new_name_and_keeps_its_mode)
{
    struct stat status;

    scratch_write("from/tool", "new");
    scratch_write("-renamed", "old");
    chmod("from/tool", 0700);
    assert_done(SEND("~/-renamed", "from/tool"));
    assert_holds("-renamed", "new");
    assert_int_equal(stat("-renamed", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0700);
    assert_done(SEND("", "from/tool"));
    assert_lists(".", "-renamed from tool");
}

TEST(a_folder_is_made_or_merged_as_by_cp)
{
    scratch_write("from/data/deep/file", "new");
    scratch_link("from/data/link", "deep/file");
    assert_done(SEND("fresh", "from/data/"));
    assert_holds("fresh/deep/file", "new");
    AUTO_FREE char *target = attribute_link("fresh/link");

    assert_string_equal(target, "file");
    scratch_write("there/data/deep/file", "old");
    scratch_write("there/data/deep/other", "kept");
    assert_done(SEND("there", "from/data"));
    assert_holds("there/data/deep/file", "new");
    assert_holds("there/data/deep/other", "kept");
    assert_lists("there", "data");
}

TEST(a_link_that_is_named_is_followed_and_lends_its_name)
{
    scratch_write("runs/42/result", "found");
    scratch_link("latest", "runs/42");
    scratch_link("last-result", "runs/42/result");
    scratch_folder("there");
    scratch_folder("back");
    assert_done(SEND("there", "latest", "last-result"));
    assert_holds("there/latest/result", "found");
    assert_holds("there/last-result", "found");
    assert_done(fetch(1, "la*", "back"));
    assert_holds("back/latest/result", "found");
    assert_holds("back/last-result", "found");
}

TEST(a_folder_with_a_dot_after_it_gives_its_content)
{
    scratch_write("from/data/.hidden", "1");
    scratch_write("from/data/deep/file", "2");
    scratch_write("there/own", "3");
    assert_done(SEND("there", "from/data/."));
    assert_lists("there", ".hidden deep own");
    assert_done(fetch(1, "there/.", "back"));
    assert_lists("back", ".hidden deep own");
}

TEST(a_pattern_takes_what_matches_into_a_folder_for_each_node)
{
    scratch_write("out/1.log", "1");
    scratch_write("out/2 b.log", "2");
    scratch_write("out/3.dat", "3");
    assert_done(fetch(2, "out/*.log", "logs"));
    assert_lists("logs", "a b");
    assert_lists("logs/b", "1.log 2 b.log");
}

TEST(mistakes_are_named_and_overwrite_nothing)
{
    scratch_write("one/file", "1");
    scratch_write("two/file", "2");
    scratch_write("two/other", "3");
    scratch_write("kept", "kept");
    assert_contains(SEND("kept", "absent"), "cannot read absent");
    assert_contains(SEND("kept", "one/file", "two/other"), "is not a folder");
    assert_contains(SEND("kept", "one"), "cannot write kept");
    assert_contains(SEND(".", "one/file", "two/file"), "two/file");
    assert_contains(SEND("absent/", "one/file"), "is not a folder");
    assert_contains(SEND("no/such/place", "one/file"), "No such file");
    assert_contains(fetch(1, "absent", "kept"), "cannot read absent");
    assert_contains(fetch(1, "two/*", "kept"), "is not a folder");
    assert_holds("kept", "kept");
    assert_lists(".", "kept one two");
}

static void assert_has(const char *path, const char *expected)
{
    struct stat status;

    assert_int_equal(lstat(path, &status), 0);
    AUTO_FREE char *actual =
        text_format("%u:%u %o", status.st_uid, status.st_gid, status.st_mode & 07777);

    assert_string_equal(actual, expected);
}

static void give(const char *path, uid_t uid, gid_t gid, mode_t mode)
{
    assert_int_equal(chown(path, uid, gid) || chmod(path, mode), 0);
}

TEST(as_root_owners_and_modes_travel_both_ways_but_no_guests_set_id_bit)
{
    const struct node root = {.name = "a", .as_root = true};
    AUTO_STRINGS struct strings sources = {0};
    struct findings findings = {0};

    if (geteuid() != 0) {
        print_message("only root can give files away\n");
        skip();
    }
    scratch_write("tree/team/tool", "tool");
    scratch_write("there/tree/old", "old");
    give("tree/team", 1500, 100, 02770);
    give("tree/team/tool", 1501, 101, 04750);
    give("there/tree", 7, 7, 0711);
    strings_add(&sources, "tree");
    copy_to_nodes(&sources, &root, 1, "there", &findings);
    assert_done(complaint(&findings));
    assert_has("there/tree", "7:7 711");
    assert_has("there/tree/team", "1500:100 2770");
    assert_has("there/tree/team/tool", "1501:101 4750");

    copy_from_nodes(&root, 1, "there/tree", "back", false, &findings);
    assert_contains(complaint(&findings), "took the set-ID bits from tree/team/tool");
    assert_has("back", "7:7 711");
    assert_has("back/team", "1500:100 2770");
    assert_has("back/team/tool", "1501:101 750");
    assert_holds("back/old", "old");
}

TEST(a_pipe_or_a_stream_is_not_replaced_by_a_file)
{
    struct stat status;

    scratch_write("file", "new");
    scratch_link("stdout", "/proc/self/fd/1");
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_contains(SEND("pipe", "file"), "no ordinary file");
    assert_contains(fetch(1, "file", "pipe"), "no ordinary file");
    assert_contains(fetch(1, "file", "stdout"), "no ordinary file");
    assert_true(lstat("pipe", &status) == 0 && S_ISFIFO(status.st_mode));
    assert_true(lstat("stdout", &status) == 0 && S_ISLNK(status.st_mode));
}

TEST(no_device_is_copied_out_of_a_guest)
{
    scratch_write("tree/file", "kept");
    if (mknod("tree/device", S_IFCHR | 0666, makedev(1, 3)) < 0) {
        print_message("devices cannot be made here\n");
        skip();
    }
    assert_contains(fetch(1, "tree", "back"), "left out the device tree/device");
    assert_lists("back", "file");
}

TEST(a_link_from_an_earlier_copy_leads_no_later_one_elsewhere)
{
    scratch_folder("back/tree");
    scratch_folder("elsewhere");
    scratch_link("back/tree/results", "../../elsewhere");
    scratch_write("tree/results/file", "new");
    for (int as_root = 0; as_root < 2; as_root++) {
        struct findings findings = {0};

        copy_from_nodes(&(struct node){.name = "a", .as_root = as_root}, 1, "tree", "back", false,
                        &findings);
        assert_contains(complaint(&findings), "cannot write back");
        assert_lists("elsewhere", "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(odd_names_stay_names_both_ways),
        SCRATCH_TEST(a_file_takes_a_new_name_and_keeps_its_mode),
        SCRATCH_TEST(a_folder_is_made_or_merged_as_by_cp),
        SCRATCH_TEST(a_link_that_is_named_is_followed_and_lends_its_name),
        SCRATCH_TEST(a_folder_with_a_dot_after_it_gives_its_content),
        SCRATCH_TEST(a_pattern_takes_what_matches_into_a_folder_for_each_node),
        SCRATCH_TEST(mistakes_are_named_and_overwrite_nothing),
        SCRATCH_TEST(as_root_owners_and_modes_travel_both_ways_but_no_guests_set_id_bit),
        SCRATCH_TEST(a_pipe_or_a_stream_is_not_replaced_by_a_file),
        SCRATCH_TEST(no_device_is_copied_out_of_a_guest),
        SCRATCH_TEST(a_link_from_an_earlier_copy_leads_no_later_one_elsewhere),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
