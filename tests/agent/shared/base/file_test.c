#include "agent/shared/base/file.h"

#include "agent/shared/base/text.h"
#include "tests/agent/shared/base/child.h"
#include "tests/support/scratch.h"
#include "tests/support/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static void assert_holds(const char *path, const char *content)
{
    AUTO_FREE char *found = file_read(path, 100, NULL);

    assert_non_null(found);
    assert_string_equal(found, content);
}

static void assert_entries(const char *folder, const char *expected)
{
    AUTO_STRINGS struct strings names = {0};

    assert_int_equal(folder_list(folder, &names), 0);
    AUTO_FREE char *joined = strings_join(&names, " ");

    assert_string_equal(joined, expected);
}

static mode_t mode_of(const char *path)
{
    struct stat status;

    assert_int_equal(stat(path, &status), 0);
    return status.st_mode & 0777;
}

TEST(a_file_is_read_whole_up_to_its_limit)
{
    static const char content[8192] = {[8191] = 'z'};
    size_t size = 0;

    assert_int_equal(file_replace("file", content, sizeof content, 0640), 0);
    AUTO_FREE char *found = file_read("file", sizeof content, &size);

    assert_int_equal(size, sizeof content);
    assert_string_equal(found + 8191, "z");
    assert_int_equal(mode_of("file"), 0640);
    assert_true(!file_read("file", sizeof content - 1, NULL) && errno == EFBIG);
    assert_true(!file_read("/dev/zero", 100000, NULL) && errno == EFBIG);
    assert_true(!file_read("absent", 1, NULL) && errno == ENOENT);
    assert_true(!file_read(".", 1, NULL) && errno == EISDIR);
}

static int replace_without_room(void *path)
{
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, 4});
    return file_replace(path, "new content", 11, 0644) < 0 ? errno : 0;
}

TEST(a_failed_replacement_keeps_the_old_content_and_leaves_no_draft)
{
    scratch_write("folder/file", "old");
    AUTO_RESULT struct process_result result = in_child(replace_without_room, "folder/file", "");

    assert_int_equal(result.status, EFBIG);
    assert_holds("folder/file", "old");
    assert_entries("folder", "file");
}

TEST(a_result_goes_through_a_link_or_a_pipe)
{
    char received[4] = "";

    scratch_write("target", "a longer text");
    scratch_link("link", "target");
    assert_int_equal(file_deliver("link", "new", 3, 0600), 0);
    assert_holds("target", "new");
    assert_int_equal(mode_of("target"), 0600);

    assert_int_equal(mkfifo("pipe", 0600), 0);
    AUTO_CLOSE int reader = open("pipe", O_RDONLY | O_NONBLOCK);

    assert_int_equal(file_deliver("pipe", "new", 3, 0600), 0);
    assert_int_equal(read(reader, received, 3), 3);
    assert_string_equal(received, "new");
}

TEST(a_result_obeys_the_umask_and_opens_no_file_further)
{
    umask(027);
    assert_int_equal(file_deliver("result", "1", 1, 0666), 0);
    assert_int_equal(mode_of("result"), 0640);
    assert_int_equal(umask(0), 027);

    scratch_link("link", "result");
    assert_int_equal(file_deliver("result", "2", 1, 0666), 0);
    assert_int_equal(file_deliver("link", "3", 1, 0666), 0);
    assert_int_equal(mode_of("result"), 0640);
    assert_int_equal(file_deliver("result", "4", 1, 0600), 0);
    assert_int_equal(mode_of("result"), 0600);
    umask(022);
}

TEST(only_the_last_folder_gets_the_mode)
{
    umask(022);
    for (int again = 0; again < 2; again++)
        assert_int_equal(folder_make("outer/inner", 0700), 0);
    assert_int_equal(mode_of("outer"), 0755);
    assert_int_equal(mode_of("outer/inner"), 0700);
    assert_int_equal(folder_make("outer/slashed/", 0700), 0);
    assert_int_equal(mode_of("outer/slashed"), 0700);
    scratch_write("file", "");
    assert_true(folder_make("file", 0700) < 0 && errno == ENOTDIR);
    assert_true(folder_make("", 0700) < 0 && errno == ENOENT);
}

TEST(removal_follows_no_link)
{
    scratch_write("kept/file", "data");
    scratch_link("doomed/deep/link", "../../kept");
    scratch_link("link", "kept");
    assert_int_equal(folder_remove("doomed"), 0);
    assert_int_equal(folder_remove("link"), 0);
    assert_int_equal(folder_remove("absent"), 0);
    assert_entries(".", "kept");
    assert_holds("kept/file", "data");
}

TEST(attributes_are_read_as_sysfs_writes_them)
{
    uint64_t number = 0;

    scratch_write("virtfn10/vendor", "0x15b3\n");
    scratch_write("virtfn2/count", "016\n");
    scratch_link("virtfn2/driver", "../../bus/pci/drivers/vfio-pci");
    AUTO_FREE char *driver = attribute_link("virtfn%d/driver", 2);

    assert_entries(".", "virtfn2 virtfn10");
    assert_string_equal(driver, "vfio-pci");
    assert_true(attribute_number(&number, "virtfn10/vendor") && number == 0x15b3);
    assert_true(attribute_number(&number, "virtfn2/count") && number == 16);
    assert_false(attribute_number(&number, "absent"));
    assert_int_equal(attribute_write("4", "virtfn2/count"), 0);
    assert_holds("virtfn2/count", "4");
    assert_true(attribute_write("4", "absent") < 0 && errno == ENOENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_file_is_read_whole_up_to_its_limit),
        SCRATCH_TEST(a_failed_replacement_keeps_the_old_content_and_leaves_no_draft),
        SCRATCH_TEST(a_result_goes_through_a_link_or_a_pipe),
        SCRATCH_TEST(a_result_obeys_the_umask_and_opens_no_file_further),
        SCRATCH_TEST(only_the_last_folder_gets_the_mode),
        SCRATCH_TEST(removal_follows_no_link),
        SCRATCH_TEST(attributes_are_read_as_sysfs_writes_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
