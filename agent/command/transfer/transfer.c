#include "agent/command/transfer/transfer.h"

#include "agent/shared/base/deadline.h"
#include "agent/shared/base/progress.h"
#include "agent/shared/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define SECONDS_BETWEEN_UPDATES 0.2

static int begin(struct host_link *link, struct host_request file, char *op,
                 struct findings *findings)
{
    file.op = op;
    return host_link_begin(link, file, NULL, BLOCK_SILENCE_SECONDS, findings);
}

static int conclude(struct host_link *link, struct findings *findings)
{
    return link->pid > 0 ? host_link_await(link, NULL, BLOCK_SILENCE_SECONDS, findings) : -1;
}

/* Reads the link's stream to its end, or loses the link. */
static int receive(struct host_link *link, block_taker *take, void *context,
                   struct findings *findings)
{
    bool in_step;
    int result = blocks_receive(link->fd, take, context, &in_step);

    if (!in_step)
        host_link_lose(link, errno, findings);
    return result;
}

static const char *scratch_folder(void)
{
    return getenv("TMPDIR") ? getenv("TMPDIR") : "/var/tmp";
}

static int open_scratch(struct findings *findings)
{
    int fd = open(scratch_folder(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

    return fd < 0 ? findings_errno(findings, NULL, "cannot make a file in %s", scratch_folder())
                  : fd;
}

int transfer_fetch_sums(struct host_link *to, struct host_request file, struct findings *findings)
{
    AUTO_CLOSE int sums = open_scratch(findings);

    if (sums < 0 || begin(to, file, "sums", findings) < 0)
        return -1;
    int error = receive(to, blocks_pass_on, &sums, findings) < 0 ? errno : 0;

    if (conclude(to, findings) < 0)
        return -1;
    errno = error;
    return error ? findings_errno(findings, NULL, "cannot write to a file in %s", scratch_folder())
                 : fcntl(sums, F_DUPFD_CLOEXEC, 0);
}

struct passage {
    struct host_link *to;
    const char *what;
    uint64_t sent;
    struct deadline next_update;
    struct findings *findings;
};

static int pass_on(void *context, const struct block_frame *frame, const void *content)
{
    struct passage *passage = context;

    if (blocks_put(passage->to->fd, frame, content) < 0) {
        host_link_lose(passage->to, errno, passage->findings);
        errno = EPIPE;
        return -1;
    }
    passage->sent += content ? frame->size : 0;
    if (deadline_passed(passage->next_update)) {
        progress_update("copying %s to %s: at %s, and %s sent", passage->what,
                        passage->to->node.name, size_text(frame->offset).text,
                        size_text(passage->sent).text);
        passage->next_update = deadline_in(SECONDS_BETWEEN_UPDATES);
    }
    return 0;
}

static int give_sums(struct host_link *from, int sums, struct findings *findings)
{
    bool in_step;

    if (sums < 0 ? blocks_put(from->fd, &(struct block_frame){.kind = BLOCK_END}, NULL) == 0
                 : lseek(sums, 0, SEEK_SET) == 0 &&
                       blocks_receive(sums, blocks_pass_on, &from->fd, &in_step) == 0)
        return 0;
    host_link_lose(from, errno, findings);
    return -1;
}

int transfer_changes(struct host_link *from, struct host_link *to, struct host_request file,
                     int sums, const char *what, uint64_t *sent, struct findings *findings)
{
    struct passage passage = {.to = to, .what = what, .findings = findings};

    if (begin(to, file, "write", findings) < 0)
        return -1;
    bool is_read = begin(from, file, "read", findings) == 0 && give_sums(from, sums, findings) == 0;

    if (is_read)
        receive(from, pass_on, &passage, findings);
    /* The stream has had no end of its own. */
    if ((!is_read || from->pid <= 0) && to->pid > 0)
        pass_on(&passage, &(struct block_frame){.kind = BLOCK_FAILED}, NULL);
    is_read = is_read && conclude(from, findings) == 0;
    *sent += passage.sent;

    bool is_written = conclude(to, findings) == 0;

    progress_clear();
    return is_read && is_written ? 0 : -1;
}

int transfer_file(struct host_link *from, struct host_link *to, struct host_request file,
                  const char *what, uint64_t *sent, struct findings *findings)
{
    AUTO_CLOSE int sums = transfer_fetch_sums(to, file, findings);

    return sums < 0 ? -1 : transfer_changes(from, to, file, sums, what, sent, findings);
}

/* A source that shows how far it has been read. */
struct watched {
    const struct block_source *source;
    const char *doing;
    struct deadline next_update;
};

static uint64_t find_watched_data(void *context, uint64_t offset)
{
    const struct block_source *source = ((struct watched *)context)->source;

    return source->find_data(source->context, offset);
}

static int read_watched(void *context, void *content, size_t size, uint64_t offset)
{
    struct watched *watched = context;

    if (deadline_passed(watched->next_update)) {
        progress_update("%s: at %s of %s", watched->doing, size_text(offset).text,
                        size_text(watched->source->bytes).text);
        watched->next_update = deadline_in(SECONDS_BETWEEN_UPDATES);
    }
    return watched->source->read(watched->source->context, content, size, offset);
}

static struct block_source watch(struct watched *watched)
{
    return (struct block_source){watched->source->bytes, find_watched_data, read_watched, watched,
                                 NULL};
}

int transfer_sum(const struct block_source *source, const char *doing, struct findings *findings)
{
    AUTO_CLOSE int sums = open_scratch(findings);
    struct block_source shown = watch(&(struct watched){.source = source, .doing = doing});

    if (sums < 0)
        return -1;
    return blocks_send_sums(&shown, sums) < 0 ? findings_errno(findings, NULL, "%s failed", doing)
                                              : fcntl(sums, F_DUPFD_CLOEXEC, 0);
}

int transfer_pull(struct host_link *from, struct host_request request, int sums, uint64_t *bytes,
                  block_taker *take, void *context, struct findings *findings)
{
    AUTO_RECORD(host_reply) reply = {0};

    if (host_link_begin(from, request, &reply, BLOCK_SILENCE_SECONDS, findings) < 0 ||
        give_sums(from, sums, findings) < 0)
        return -1;
    *bytes = reply.bytes;
    int error = receive(from, take, context, findings) < 0 ? errno : 0;

    if (conclude(from, findings) < 0)
        return -1;
    errno = error;
    return error ? -1 : 0;
}

int transfer_push(struct host_link *to, struct host_request request,
                  const struct block_source *source, int sums, const char *what,
                  struct findings *findings)
{
    AUTO_FREE char *doing = text_format("copying %s to %s", what, to->node.name);
    struct block_source shown = watch(&(struct watched){.source = source, .doing = doing});

    if (host_link_begin(to, request, NULL, BLOCK_SILENCE_SECONDS, findings) < 0)
        return -1;
    int error = blocks_send_changes(&shown, sums, to->fd) < 0 ? errno : 0;

    if (conclude(to, findings) < 0)
        return -1;
    errno = error;
    return error ? findings_errno(findings, NULL, "%s failed", doing) : 0;
}
