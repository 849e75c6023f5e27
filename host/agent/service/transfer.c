#include "host/agent/service/transfer.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/text.h"
#include "agent/shared/stream/message.h"
#include "host/agent/home/extents.h"
#include "host/agent/home/file_system.h"
#include "host/agent/state/arrivals.h"
#include "host/agent/state/images.h"
#include "host/agent/state/journal.h"
#include "host/agent/state/names.h"
#include "host/agent/state/step.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

struct paths {
    char *own, *arrival;
};

static void paths_clear(struct paths *paths)
{
    free(paths->own);
    free(paths->arrival);
}

#define AUTO_PATHS CLEANUP(paths_clear) struct paths

static struct paths locate(const struct host_request *request, struct findings *findings)
{
    const char *kind = request->file, *cluster = request->cluster, *guest = request->guest;
    bool names_guest = name_is_safe(cluster) && name_is_safe(guest);

    if (text_equal(kind, HOST_FILE_IMAGE) && sha256_is_safe(request->sha256))
        return (struct paths){image_path(IMAGE_FOLDER, request->sha256),
                              image_draft_path(IMAGE_FOLDER, request->sha256)};
    if (text_equal(kind, HOST_FILE_HOME) && name_is_safe(cluster))
        return (struct paths){home_file_path(cluster), arrival_path(kind, cluster, NULL)};
    if (text_equal(kind, HOST_FILE_DISK) && names_guest)
        return (struct paths){guest_disk_path(cluster, guest), arrival_path(kind, cluster, guest)};
    if (text_equal(kind, HOST_FILE_MEMORY) && names_guest)
        return (struct paths){guest_memory_path(cluster, guest),
                              arrival_path(kind, cluster, guest)};
    findings_error(findings, FINDING_AGENT_MISMATCH, NULL,
                   "the request names no file that can be copied");
    return (struct paths){0};
}

static int begin_stream(int socket, uint64_t bytes)
{
    return message_send_record(socket, &host_reply_type, &(struct host_reply){.bytes = bytes},
                               deadline_in(BLOCK_SILENCE_SECONDS));
}

static int receive(int socket, block_taker *take, void *context)
{
    bool in_step;
    int result = blocks_receive(socket, take, context, &in_step), error = errno;

    /* What is left of the stream must not be read as requests. */
    if (!in_step)
        shutdown(socket, SHUT_RD);
    errno = error;
    return result;
}

void transfer_give_sums(int socket, const struct host_request *request, struct findings *findings)
{
    AUTO_PATHS paths = locate(request, findings);

    if (!paths.arrival)
        return;
    AUTO_CLOSE int fd = open(paths.arrival, O_RDONLY | O_CLOEXEC);
    bool is_known = fd >= 0 || errno == ENOENT;
    struct block_source source = blocks_of_file(&fd);

    if (!is_known || begin_stream(socket, 0) < 0 || blocks_send_sums(&source, socket) < 0)
        findings_errno(findings, NULL, "cannot read %s", paths.arrival);
}

void transfer_give_changes(int socket, const struct block_source *source, const char *path,
                           struct findings *findings)
{
    AUTO_CLOSE int sums = open(HOST_STATE_FOLDER, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

    if (sums < 0 || begin_stream(socket, source->bytes) < 0) {
        findings_errno(findings, NULL, "cannot read %s", path);
    } else if (receive(socket, blocks_pass_on, &sums) < 0) {
        findings_errno(findings, NULL, "cannot keep the sums of a copy of %s", path);
        blocks_put(socket, &(struct block_frame){.kind = BLOCK_FAILED}, NULL);
    } else if (blocks_send_changes(source, sums, socket) < 0) {
        findings_errno(findings, NULL, "cannot send %s", path);
    }
}

int transfer_take_changes(int socket, block_taker *take, void *context, const char *path,
                          struct findings *findings)
{
    if (begin_stream(socket, 0) == 0 && receive(socket, take, context) == 0)
        return 0;
    /* A sender that fails says why itself. */
    return errno == ECANCELED ? -1 : findings_errno(findings, NULL, "cannot write %s", path);
}

void transfer_read(int socket, const struct host_request *request, struct findings *findings)
{
    AUTO_PATHS paths = locate(request, findings);

    if (!paths.own)
        return;
    AUTO_CLOSE int fd = open(paths.own, O_RDONLY | O_CLOEXEC);

    if (fd < 0) {
        findings_errno(findings, NULL, "cannot read %s", paths.own);
        return;
    }
    struct home_extents extents = {0};
    struct block_source source = text_equal(request->file, HOST_FILE_HOME)
                                     ? home_extents_note(&extents, fd, fd)
                                     : blocks_of_file(&fd);

    transfer_give_changes(socket, &source, paths.own, findings);
    free(extents.written);
}

static int record_image(const char *sha256, struct findings *findings)
{
    AUTO_JOURNAL struct journal journal = {0};

    if (journal_load(JOURNAL_PATH, &journal, findings) < 0)
        return -1;
    if (!strings_contain(&journal.images, sha256))
        strings_add(&journal.images, sha256);
    return journal_save(JOURNAL_PATH, &journal, findings);
}

void transfer_write(int socket, const struct host_request *request, struct findings *findings)
{
    AUTO_PATHS paths = locate(request, findings);
    bool is_image = text_equal(request->file, HOST_FILE_IMAGE);

    if (!paths.arrival || (is_image && record_image(request->sha256, findings) < 0))
        return;
    AUTO_CLOSE int fd = folder_make(is_image ? IMAGE_FOLDER : ARRIVALS_FOLDER, 0755) < 0
                            ? -1
                            : open(paths.arrival, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    if (fd < 0) {
        findings_errno(findings, NULL, "cannot write %s", paths.arrival);
        return;
    }
    if (text_equal(request->file, HOST_FILE_HOME))
        home_file_write_in_place(fd);
    if (transfer_take_changes(socket, blocks_apply, &fd, paths.arrival, findings) < 0)
        return;
    step_detail("received %s", paths.arrival);
    if (is_image) {
        AUTO_PULSE struct pulse *pulse = pulse_start(NULL, "verifying an image");

        image_admit_draft(IMAGE_FOLDER, request->sha256, findings);
    }
}

void transfer_store(int socket, const struct host_request *request, struct findings *findings)
{
    if (!sha256_is_safe(request->sha256) || !request->bytes)
        findings_error(findings, FINDING_AGENT_MISMATCH, NULL,
                       "the image has no proper checksum or size");
    else if (record_image(request->sha256, findings) == 0 && begin_stream(socket, 0) == 0)
        image_receive(IMAGE_FOLDER, request->sha256, socket, request->bytes, findings);
}
