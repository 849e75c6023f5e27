/* Backs up a plain file as if it were a host's home, with the real qemu-nbd. */
#include "agent/command/backup/upkeep.h"
#include "agent/command/backup/volume.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/process.h"
#include "agent/shared/base/text.h"
#include "agent/shared/disk/disk_view.h"
#include "tests/support/scratch.h"
#include "tests/support/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LIVE "live.raw"
#define MIB (1 << 20)

static void run(const char *const *argv)
{
    AUTO_RESULT struct process_result result = process_run(argv, NULL, deadline_in(60));

    if (result.status != 0)
        fail_msg("%s: %s%s", argv[0], result.output, result.errors);
}

static void fill(unsigned block, unsigned count, int byte)
{
    static char content[BLOCK_BYTES];
    AUTO_CLOSE int fd = open(LIVE, O_WRONLY | O_CREAT, 0600);

    memset(content, byte, sizeof content);
    for (unsigned i = block; i < block + count; i++)
        assert_int_equal(pwrite(fd, content, BLOCK_BYTES, (off_t)i * BLOCK_BYTES), BLOCK_BYTES);
}

/* `cut` points to how many bytes of the stream arrive, or is NULL. */
static int pull(void *cut, int sums, uint64_t *bytes, block_taker *take, void *context,
                struct findings *findings)
{
    AUTO_CLOSE int fd = open(LIVE, O_RDONLY), stream = memfd_create("stream", 0);
    struct block_source source = blocks_of_file(&fd);
    bool in_step;

    (void)findings;
    *bytes = source.bytes;
    assert_int_equal(blocks_send_changes(&source, sums, stream), 0);
    assert_true(!cut || ftruncate(stream, *(off_t *)cut) == 0);
    lseek(stream, 0, SEEK_SET);
    return blocks_receive(stream, take, context, &in_step);
}

/* Returns the blocks that were sent, or -1. Keeps a copy of the content as N.raw. */
static int back_up(off_t *cut, unsigned keep, struct findings *findings)
{
    AUTO_BACKUP_FOLDER struct backup_folder folder = BACKUP_FOLDER_NONE;
    struct backup_manifest manifest = {.format = BACKUP_FORMAT,
                                       .time = "2026-01-01T00:00:00Z",
                                       .description_path = "/cluster.yaml",
                                       .settings = {.name = "c", .fabric = "roce"}};

    assert_int_equal(backup_folder_claim(&folder, "b", "c", findings), 0);
    unsigned number = backup_folder_next_number(&folder);
    int result = volume_write(&folder, NULL, number - 1, pull, cut, &manifest.home, findings);
    AUTO_FREE char *checksum = manifest.home.checksum, *copy = text_format("%u.raw", number);

    if (result < 0)
        return -1;
    assert_int_equal(backup_folder_commit(&folder, &manifest, "name: c\n", 8, findings), 0);
    run(ARGV("cp", LIVE, copy));
    if (keep && backup_prune(&folder, keep, &(struct description){0}, findings) < 0)
        return -1;
    return (int)((manifest.home.sent_bytes + BLOCK_BYTES - 1) / BLOCK_BYTES);
}

static int blocks_sent(unsigned keep)
{
    AUTO_FINDINGS struct findings findings = {0};
    int sent = back_up(NULL, keep, &findings);

    assert_int_equal(findings.count, 0);
    return sent;
}

/* Its own verification and qemu-img must agree. */
static bool is_whole(unsigned number)
{
    AUTO_BACKUP_FOLDER struct backup_folder folder = BACKUP_FOLDER_NONE;
    AUTO_RECORD(backup_manifest) manifest = {0};
    AUTO_FINDINGS struct findings findings = {0};
    AUTO_FREE char *path = text_format("b/%u/home.qcow2", number),
                   *copy = text_format("%u.raw", number);
    AUTO_RESULT struct process_result compared =
        process_run(ARGV("qemu-img", "compare", "-F", "raw", path, copy), NULL, deadline_in(60));

    assert_int_equal(backup_folder_open(&folder, "b", &number, &findings), 0);
    assert_int_equal(backup_folder_load(&folder, number, &manifest, &findings), 0);
    bool verifies = backup_verify(&folder, number, &manifest, NULL, true, &findings) == 0;

    assert_int_equal(verifies, compared.status == 0);
    assert_int_equal(verifies, !findings_find(&findings, FINDING_BACKUP_DAMAGED));
    return verifies;
}

/* qemu-img puts the last block that was written at the file's end. */
static void flip_last_byte(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY);

    assert_int_equal(pwrite(fd, "!", 1, lseek(fd, 0, SEEK_END) - 1), 1);
}

TEST(later_backups_send_only_what_changed_and_never_holes)
{
    fill(0, 3, 'a');
    fill(3, 2, 0);
    fill(900, 2, 'b');
    assert_int_equal(blocks_sent(0), 5);
    assert_int_equal(blocks_sent(0), 0);
    fill(1, 1, 'c');
    fill(2, 1, 0);
    fill(500, 1, 'd');
    assert_int_equal(blocks_sent(0), 2);
    assert_true(is_whole(1) && is_whole(2) && is_whole(3));
}

TEST(a_volume_may_shrink_and_grow_between_backups)
{
    fill(0, 8, 'a');
    assert_int_equal(blocks_sent(0), 8);
    assert_int_equal(truncate(LIVE, 2 * BLOCK_BYTES + 512), 0);
    assert_int_equal(blocks_sent(0), 1);
    assert_int_equal(truncate(LIVE, MIB), 0);
    fill(7, 1, 'a');
    assert_int_equal(blocks_sent(0), 2);
    assert_true(is_whole(2) && is_whole(3));
}

TEST(one_that_is_cut_short_spoils_neither_the_earlier_nor_the_next)
{
    AUTO_FINDINGS struct findings findings = {0};

    fill(0, 4, 'a');
    blocks_sent(0);
    fill(0, 4, 'b');
    assert_int_equal(back_up(&(off_t){(off_t)3 * BLOCK_BYTES}, 0, &findings), -1);
    assert_true(findings_failed(&findings) && !file_exists("b/2") && is_whole(1));
    assert_int_equal(blocks_sent(0), 4);
    assert_true(is_whole(2));
}

TEST(damage_is_found_through_the_chain_and_is_not_inherited)
{
    AUTO_FINDINGS struct findings findings = {0};

    fill(0, 4, 'a');
    blocks_sent(0);
    blocks_sent(0);
    flip_last_byte("b/1/home.qcow2");
    assert_false(is_whole(2));
    assert_int_equal(blocks_sent(0), 1);
    assert_true(is_whole(3));

    assert_int_equal(folder_remove("b/1"), 0);
    assert_false(is_whole(3));
    assert_int_equal(back_up(NULL, 0, &findings), 4);
    assert_int_equal(findings_find(&findings, FINDING_BACKUP_DAMAGED)->severity, SEVERITY_WARNING);
    assert_true(is_whole(4));
}

TEST(pruning_merges_first_and_deletes_nothing_for_a_damaged_survivor)
{
    AUTO_FINDINGS struct findings findings = {0};

    fill(0, 4, 'a');
    blocks_sent(2);
    fill(0, 1, 0);
    blocks_sent(2);
    fill(1, 1, 'b');
    scratch_write("b/images/unused", "");
    assert_int_equal(blocks_sent(2), 1);
    assert_false(file_exists("b/1") || file_exists("b/images/unused") || file_exists("b/partial"));
    assert_true(is_whole(2) && is_whole(3));

    flip_last_byte("b/3/home.qcow2");
    assert_int_equal(back_up(NULL, 2, &findings), -1);
    assert_true(is_whole(2) && is_whole(4));
}

TEST(damage_is_not_merged_so_mending_the_file_mends_the_later_backups)
{
    AUTO_FINDINGS struct findings findings = {0};

    fill(0, 4, 'a');
    blocks_sent(0);
    blocks_sent(0);
    run(ARGV("cp", "b/1/home.qcow2", "whole"));
    flip_last_byte("b/1/home.qcow2");
    assert_int_equal(back_up(NULL, 2, &findings), -1);
    run(ARGV("cp", "whole", "b/1/home.qcow2"));
    assert_true(is_whole(2) && is_whole(3));
}

static bool lacks_locks;

/* Takes the place of the C library's. */
int flock(int fd, int operation)
{
    errno = ENOLCK;
    return lacks_locks ? -1 : (int)syscall(SYS_flock, fd, operation);
}

TEST(a_folder_that_cannot_be_locked_is_read_but_not_written)
{
    AUTO_BACKUP_FOLDER struct backup_folder folder = BACKUP_FOLDER_NONE;
    AUTO_FINDINGS struct findings findings = {0};

    fill(0, 1, 'a');
    blocks_sent(0);
    scratch_write("b/partial/of-another-backup", "");
    lacks_locks = true;
    int claimed = backup_folder_claim(&folder, "b", "c", &findings);
    bool is_read = is_whole(1);

    lacks_locks = false;
    assert_true(claimed < 0 && is_read && file_exists("b/partial/of-another-backup"));
}

static struct block_source disk;
static unsigned blocks_read;

static int count_read(void *context, void *content, size_t size, uint64_t offset)
{
    blocks_read++;
    return disk.read(context, content, size, offset);
}

/* As a host reads a guest's disk. */
static int pull_disk(void *path, int sums, uint64_t *bytes, block_taker *take, void *context,
                     struct findings *findings)
{
    AUTO_DISK_VIEW struct disk_view *view =
        disk_view_open(path, "qcow2", DISK_READ, "/tmp", findings);
    AUTO_DISK_VIEW struct disk_view *own =
        disk_view_open(path, "qcow2", DISK_FIND_WRITTEN, "/tmp", findings);
    AUTO_CLOSE int stream = memfd_create("stream", 0);
    bool in_step;

    assert_true(view && own);
    struct block_source written = disk_view_blocks(own), counted = disk = disk_view_blocks(view);

    counted.read = count_read;
    counted.written = &written;
    blocks_read = 0;
    *bytes = disk.bytes;
    assert_int_equal(blocks_send_changes(&counted, sums, stream), 0);
    lseek(stream, 0, SEEK_SET);
    return blocks_receive(stream, take, context, &in_step);
}

static void back_up_disk(unsigned expected_reads, unsigned expected_sends)
{
    const struct guest_spec guest = {.name = "g", .image = {.disk = "base", .format = "raw"}};
    AUTO_BACKUP_FOLDER struct backup_folder folder = BACKUP_FOLDER_NONE;
    AUTO_FINDINGS struct findings findings = {0};
    AUTO_FREE char *path = realpath("disk.qcow2", NULL);
    struct backup_volume volume = {0};

    assert_int_equal(backup_folder_claim(&folder, "b", "c", &findings), 0);
    unsigned number = backup_folder_next_number(&folder);
    AUTO_FREE char *place = backup_path(&folder, number, NULL);

    run(ARGV("cp", LIVE, "b/images/base"));
    assert_int_equal(volume_write(&folder, &guest, number - 1, pull_disk, path, &volume, &findings),
                     0);
    assert_int_equal(blocks_read, expected_reads);
    assert_int_equal(volume.sent_bytes / BLOCK_BYTES, expected_sends);
    assert_int_equal(volume_verify(&folder, BACKUP_DRAFT, &guest, &volume, &findings), 0);
    free(volume.checksum);
    run(ARGV("qemu-img", "compare", "b/partial/g.disk.qcow2", path));
    assert_int_equal(rename("b/partial", place), 0);
}

TEST(a_base_is_read_only_where_it_differs_from_the_backup_before)
{
    const char *const *make_disk =
        ARGV("qemu-img", "create", "-f", "qcow2", "-b", LIVE, "-F", "raw", "disk.qcow2", "1G");

    fill(0, 40, 'a');
    run(make_disk);
    run(ARGV("qemu-io", "-c", "write 65k 1k", "-c", "write -z 640k 64k", "-c", "write 900M 64k",
             "disk.qcow2"));
    back_up_disk(3, 2);
    /* Rebuilt, it has the base's blocks again. */
    run(make_disk);
    back_up_disk(3, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(later_backups_send_only_what_changed_and_never_holes),
        SCRATCH_TEST(a_volume_may_shrink_and_grow_between_backups),
        SCRATCH_TEST(one_that_is_cut_short_spoils_neither_the_earlier_nor_the_next),
        SCRATCH_TEST(damage_is_found_through_the_chain_and_is_not_inherited),
        SCRATCH_TEST(pruning_merges_first_and_deletes_nothing_for_a_damaged_survivor),
        SCRATCH_TEST(damage_is_not_merged_so_mending_the_file_mends_the_later_backups),
        SCRATCH_TEST(a_folder_that_cannot_be_locked_is_read_but_not_written),
        SCRATCH_TEST(a_base_is_read_only_where_it_differs_from_the_backup_before),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
