/* Whole backups, with the real qemu-img, and a process that answers as a host's agent does. Its
 * guests' disks are the files NAME.raw, and its home is home.raw. */
#include "agent/command/backup/take.h"
#include "agent/command/backup/upkeep.h"
#include "agent/command/backup/volume.h"
#include "agent/command/target/keepalive.h"
#include "agent/command/transfer/transfer.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/process.h"
#include "agent/shared/base/text.h"
#include "agent/shared/stream/message.h"
#include "tests/agent/judgement/plan/fake_site.h"
#include "tests/support/scratch.h"
#include "tests/support/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Its name has all that QEMU could take for more than a name. */
#define FOLDER "b, json:1"
#define CLUSTER(hosts, guests)                                                                     \
    "name: c\nhosts: [{names: '" hosts "'}]\nguests: [{names: '" guests "'}]\nhome: {size: "       \
    "1GiB}\n"

static void run(const char *const *argv)
{
    AUTO_RESULT struct process_result result = process_run(argv, NULL, deadline_in(60));

    if (result.status != 0)
        fail_msg("%s: %s%s", argv[0], result.output, result.errors);
}

static void fill(const char *path, unsigned block, unsigned count, int byte)
{
    static char content[BLOCK_BYTES];
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT, 0600);

    memset(content, byte, sizeof content);
    for (unsigned i = block; i < block + count; i++)
        assert_int_equal(pwrite(fd, content, BLOCK_BYTES, (off_t)i * BLOCK_BYTES), BLOCK_BYTES);
}

static bool reply(int socket, struct host_reply answer)
{
    return message_send_record(socket, &host_reply_type, &answer, deadline_in(60)) == 0;
}

static bool give_file(int socket, const struct host_request *request)
{
    AUTO_FREE char *path = text_format("%s.raw", request->guest ? request->guest : request->file);
    AUTO_CLOSE int fd = open(path, O_RDONLY), sums = memfd_create("sums", 0);
    struct block_source source = blocks_of_file(&fd);
    bool in_step;

    return reply(socket, (struct host_reply){.bytes = source.bytes}) &&
           blocks_receive(socket, blocks_pass_on, &sums, &in_step) == 0 &&
           blocks_send_changes(&source, sums, socket) == 0;
}

/* As a host's disk reads like its base until it is written, so does this one's arrival. */
static bool take_file(int socket, const struct host_request *request)
{
    AUTO_FREE char *path = text_format("%s.arrival", request->guest ? request->guest : "home");
    bool in_step;

    if (request->guest)
        run(ARGV("cp", "image.raw", path));
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT, 0600);
    struct block_source source = blocks_of_file(&fd);

    return reply(socket, (struct host_reply){0}) &&
           (text_equal(request->op, "sums")
                ? blocks_send_sums(&source, socket)
                : blocks_receive(socket, blocks_apply, &fd, &in_step)) == 0;
}

static void serve(int socket, double idle_seconds)
{
    for (;;) {
        AUTO_RECORD(host_request) request = {0};

        if (message_receive_record(socket, &host_request_type, &request, MESSAGE_LIMIT,
                                   deadline_in(idle_seconds)) < 0)
            return;
        bool reads = text_starts_with(request.op, "read");

        if ((request.file || request.guest) && !(reads ? give_file : take_file)(socket, &request)) {
            file_replace("cut-short", "", 0, 0600);
            return;
        }
        reply(socket, (struct host_reply){.key = {"private", "public"}});
    }
}

static struct host_link start_host(double idle_seconds)
{
    int ends[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    pid_t pid = fork();

    if (pid == 0) {
        close(ends[0]);
        serve(ends[1], idle_seconds);
        _exit(0);
    }
    close(ends[1]);
    return (struct host_link){.node.name = "hv1",
                              .pid = pid,
                              .fd = ends[0],
                              .errors = memfd_create("errors", MFD_CLOEXEC)};
}

/* The guests are stopped, so none is asked to flush its files. */
static void make_cluster(struct fake *fake, const char *yaml)
{
    fill("image.raw", 0, 4, 'i');
    fill("home.raw", 0, 4, 'h');
    fake_up(fake, yaml);
    for (size_t i = 0; i < fake->description->guest_count; i++) {
        struct guest_record *guest = fake_record(fake, fake->description->guests[i].name);
        AUTO_FREE char *disk = text_format("%s.raw", guest->spec.name);

        guest->state.running = false;
        record_clear(&image_spec_type, &guest->spec.image);
        guest->spec.image.disk = file_sha256("image.raw");
        guest->spec.image.format = xstrdup("raw");
        fill(disk, 0, 4, 'i');
        fill(disk, 99, 1, 'd');
    }
}

/* As the command does. Gives the findings. */
static const char *back_up(struct fake *fake, unsigned keep)
{
    AUTO_BACKUP_FOLDER struct backup_folder folder = BACKUP_FOLDER_NONE;
    AUTO_RECORD(backup_manifest) manifest = {.description_path = xstrdup("/cluster.yaml")};
    struct host_link links[2] = {start_host(600)};
    struct findings *findings = &fake->findings;
    uint64_t sent = 0;

    findings_clear(findings);
    assert_int_equal(backup_folder_claim(&folder, FOLDER, "c", findings), 0);
    if (backup_take(&(struct survey){fake->site, links}, &folder, &manifest, &sent, findings) < 0) {
        backup_folder_drop_draft(&folder);
    } else {
        assert_int_equal(backup_folder_commit(&folder, &manifest, "name: c\n", 8, findings), 0);
        if (keep)
            backup_prune(&folder, keep, fake->description, findings);
        backup_shorten_chains(&folder, &manifest, findings);
    }
    host_link_close(links);
    assert_false(file_exists(FOLDER "/partial"));
    return fake_findings(fake);
}

static void assert_whole(unsigned number)
{
    AUTO_BACKUP_FOLDER struct backup_folder folder = BACKUP_FOLDER_NONE;
    AUTO_RECORD(backup_manifest) manifest = {0};
    AUTO_FINDINGS struct findings findings = {0};

    assert_int_equal(backup_folder_open(&folder, FOLDER, &number, &findings), 0);
    assert_int_equal(backup_folder_load(&folder, number, &manifest, &findings), 0);
    assert_int_equal(backup_verify(&folder, number, &manifest, NULL, true, &findings), 0);
}

/* By qemu-img, and with every earlier backup gone. */
static void assert_stands_alone(unsigned number)
{
    AUTO_FREE char *disk = text_format("./" FOLDER "/%u/a.disk.qcow2", number),
                   *home = text_format("./" FOLDER "/%u/home.qcow2", number);

    for (unsigned i = 1; i < number; i++) {
        AUTO_FREE char *earlier = text_format(FOLDER "/%u", i);

        assert_int_equal(folder_remove(earlier), 0);
    }
    run(ARGV("qemu-img", "compare", "-F", "raw", disk, "a.raw"));
    run(ARGV("qemu-img", "compare", "-F", "raw", home, "home.raw"));
    run(ARGV("qemu-img", "check", disk));
    assert_whole(number);
}

/* Makes the folder a file system of its own, which only this process sees. */
static bool mount_folder(void)
{
    scratch_folder(FOLDER);
    if (unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
        mount("backups", FOLDER, "tmpfs", 0, "size=256M") == 0)
        return true;
    print_message("a full disk cannot be tried without root: %s\n", strerror(errno));
    return false;
}

static void leave_room(unsigned mib)
{
    struct statvfs disk;

    assert_int_equal(statvfs(FOLDER, &disk), 0);
    AUTO_FREE char *size = text_format(
        "size=%ju", (uintmax_t)(disk.f_blocks - disk.f_bfree) * disk.f_frsize + (mib << 20));

    assert_int_equal(mount(NULL, FOLDER, NULL, MS_REMOUNT, size), 0);
}

static int unmount_and_leave(void **state)
{
    umount2(FOLDER, MNT_DETACH);
    return scratch_leave(state);
}

static void take_31_backups(struct fake *fake)
{
    for (unsigned i = 1; i < 32; i++) {
        /* Blocks are added, overwritten, emptied, and made the base's again. */
        fill("a.raw", i, 1, (int)i);
        fill("a.raw", i % 4, 1, i % 3 ? 0 : 'i');
        fill("home.raw", 2 * i, 1, (int)i);
        fill("home.raw", i, 1, 0);
        assert_string_equal(back_up(fake, 0), "");
    }
}

TEST(the_32nd_backup_is_merged_or_else_kept_as_it_is_until_there_is_room)
{
    AUTO_FAKE struct fake fake = {0};
    bool can_fill = mount_folder();

    make_cluster(&fake, CLUSTER("hv1", "a"));
    fill("home.raw", 100, 256, 'x');
    take_31_backups(&fake);
    if (can_fill) {
        leave_room(8);
        assert_contains(back_up(&fake, 0), "could not be merged");
        assert_contains(fake.findings.items[0]->evidence.items[0], "No space left");
        assert_false(findings_failed(&fake.findings));
        assert_whole(32);
        leave_room(64);
        assert_string_equal(back_up(&fake, 0), "");
        assert_whole(33);
        assert_int_equal(folder_remove(FOLDER "/33"), 0);
        assert_int_equal(folder_remove(FOLDER "/32"), 0);
    }
    assert_string_equal(back_up(&fake, 0), "");
    assert_whole(31);
    assert_stands_alone(32);
}

TEST(a_full_folder_ends_the_copy_at_once_and_costs_no_backup)
{
    AUTO_FAKE struct fake fake = {0};

    if (!mount_folder())
        skip();
    make_cluster(&fake, CLUSTER("hv1", "a"));
    assert_string_equal(back_up(&fake, 1), "");
    leave_room(2);
    fill("home.raw", 0, 256, 'x');
    assert_contains(back_up(&fake, 1), "home.qcow2: No space left");
    assert_int_equal(fake.findings.count, 1);
    assert_true(file_exists("cut-short") && !file_exists(FOLDER "/2"));
    assert_whole(1);
}

TEST(a_merge_without_room_deletes_nothing_and_gives_the_room_back)
{
    AUTO_FAKE struct fake fake = {0};
    struct statvfs disk;

    if (!mount_folder())
        skip();
    make_cluster(&fake, CLUSTER("hv1", "a"));
    fill("home.raw", 0, 256, 'x');
    assert_string_equal(back_up(&fake, 1), "");
    leave_room(8);
    assert_contains(back_up(&fake, 1), "none was deleted");
    assert_true(findings_failed(&fake.findings));
    assert_true(statvfs(FOLDER, &disk) == 0 && disk.f_bfree * disk.f_frsize > 6 << 20);
    assert_whole(1);
    assert_whole(2);
    leave_room(32);
    assert_string_equal(back_up(&fake, 1), "");
    assert_false(file_exists(FOLDER "/1") || file_exists(FOLDER "/2"));
    assert_stands_alone(3);
}

TEST(the_last_backup_of_a_guest_that_has_lost_its_disk_is_kept)
{
    AUTO_FAKE struct fake fake = {0};

    make_cluster(&fake, CLUSTER("hv1", "a,b"));
    back_up(&fake, 0);
    back_up(&fake, 0);
    fake_record(&fake, "b")->state.has_disk = false;
    assert_contains(back_up(&fake, 1), "b: backup 2 is the last that holds it");
    assert_false(file_exists(FOLDER "/1"));
    assert_whole(2);

    fake_describe(&fake, CLUSTER("hv1", "a"));
    assert_string_equal(back_up(&fake, 1), "");
    assert_false(file_exists(FOLDER "/2"));
    assert_stands_alone(4);
}

TEST(an_earlier_backup_arrives_exactly_even_over_what_a_restore_has_left)
{
    AUTO_BACKUP_FOLDER struct backup_folder folder = BACKUP_FOLDER_NONE;
    AUTO_FAKE struct fake fake = {0};
    unsigned number = 2;

    make_cluster(&fake, CLUSTER("hv1", "a"));
    back_up(&fake, 0);
    fill("a.raw", 1, 2, 0);
    fill("home.raw", 1, 1, 0);
    back_up(&fake, 0);
    run(ARGV("cp", "a.raw", "a.then"));
    run(ARGV("cp", "home.raw", "home.then"));
    fill("a.raw", 0, 9, 'z');
    fill("home.raw", 0, 9, 'z');
    back_up(&fake, 2);
    fill("home.arrival", 0, 20, 'z');

    struct host_link link = start_host(600);

    assert_int_equal(backup_folder_open(&folder, FOLDER, &number, &fake.findings), 0);
    assert_int_equal(
        volume_send(&folder, number, &fake_record(&fake, "a")->spec, "c", &link, &fake.findings),
        0);
    assert_int_equal(volume_send(&folder, number, NULL, "c", &link, &fake.findings), 0);
    host_link_close(&link);
    run(ARGV("cmp", "a.arrival", "a.then"));
    run(ARGV("cmp", "home.arrival", "home.then"));
}

TEST(a_guest_that_two_hosts_have_is_refused)
{
    AUTO_FAKE struct fake fake = {0};

    make_cluster(&fake, CLUSTER("hv[1-2]", "a,b"));
    fake_record(&fake, "b")->spec.name[0] = 'a';
    assert_contains(back_up(&fake, 0), "a: both hv1 and hv2 have this guest");
    assert_false(file_exists(FOLDER "/1"));
}

TEST(a_host_that_waits_is_kept_from_hanging_up_and_its_loss_is_told)
{
    const struct host_request hello = {.op = "hello"};
    struct host_link links[] = {start_host(3), start_host(3)};
    AUTO_KEEPALIVE *keepalive = keepalive_start(links, 2, 0.1);
    AUTO_FINDINGS struct findings findings = {0}, later = {0};

    for (size_t i = 0; i < 2; i++)
        assert_int_equal(host_link_call(&links[i], hello, NULL, 60, &findings), 0);
    kill(links[1].pid, SIGKILL);
    sleep_seconds(4);
    assert_int_equal(host_link_call(&links[0], hello, NULL, 60, &findings), 0);
    assert_int_equal(findings.count, 0);
    assert_int_equal(host_link_call(&links[1], hello, NULL, 60, &findings), -1);
    assert_int_equal(host_link_call(&links[1], hello, NULL, 60, &later), -1);
    assert_true(findings_failed(&findings) && findings_failed(&later));
    host_link_close(links);
}

static int take_slowly(void *file, const struct block_frame *frame, const void *content)
{
    sleep_seconds(0.05);
    return blocks_apply(file, frame, content);
}

TEST(no_greeting_falls_into_a_copy)
{
    struct host_link link = start_host(600);
    AUTO_KEEPALIVE *keepalive = keepalive_start(&link, 1, 0.001);
    AUTO_FINDINGS struct findings findings = {0};
    AUTO_CLOSE int copy = open("copy", O_WRONLY | O_CREAT, 0600);
    uint64_t bytes;

    fill("home.raw", 0, 4, 'h');
    for (int i = 0; i < 3; i++)
        assert_int_equal(transfer_pull(&link, (struct host_request){.op = "read", .file = "home"},
                                       -1, &bytes, take_slowly, &copy, &findings),
                         0);
    run(ARGV("cmp", "copy", "home.raw"));
    host_link_close(&link);
}

#define FOLDER_TEST(name) cmocka_unit_test_setup_teardown(name, scratch_enter, unmount_and_leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(the_32nd_backup_is_merged_or_else_kept_as_it_is_until_there_is_room),
        FOLDER_TEST(a_full_folder_ends_the_copy_at_once_and_costs_no_backup),
        FOLDER_TEST(a_merge_without_room_deletes_nothing_and_gives_the_room_back),
        SCRATCH_TEST(the_last_backup_of_a_guest_that_has_lost_its_disk_is_kept),
        SCRATCH_TEST(an_earlier_backup_arrives_exactly_even_over_what_a_restore_has_left),
        SCRATCH_TEST(a_guest_that_two_hosts_have_is_refused),
        cmocka_unit_test(a_host_that_waits_is_kept_from_hanging_up_and_its_loss_is_told),
        SCRATCH_TEST(no_greeting_falls_into_a_copy),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
