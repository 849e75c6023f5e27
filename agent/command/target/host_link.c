#include "agent/command/target/host_link.h"

#include "agent/data/protocol/capabilities.h"
#include "agent/data/protocol/host_protocol.h"
#include "agent/shared/base/io.h"
#include "agent/shared/base/process.h"
#include "agent/shared/base/progress.h"
#include "agent/shared/base/text.h"
#include "agent/shared/stream/message.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    GREETING_SECONDS = 14,
    TRANSFER_SILENCE_SECONDS = 300,
    TRANSFER_CHUNK = 1 << 20,
    ERRORS_KEPT = 4096,
};

static void set_idle(struct host_link *link, bool is_idle)
{
    pthread_mutex_lock(&link->turn);
    link->is_idle = is_idle;
    pthread_mutex_unlock(&link->turn);
}

static void release(struct host_link *link)
{
    close_descriptor(&link->fd);
    close_descriptor(&link->errors);
    free(TAKE(link->machine));
    free(TAKE(link->lacks));
    link->pid = 0;
}

void host_link_close(struct host_link *link)
{
    if (link->pid <= 0)
        return;
    set_idle(link, false);
    shutdown(link->fd, SHUT_RDWR);
    process_end(link->pid, 1);
    release(link);
}

void host_link_lose(struct host_link *link, int error, struct findings *findings)
{
    bool ended = error == EPIPE || error == ECONNRESET;
    int status = ended ? process_wait(link->pid, deadline_in(2)) : -1;
    off_t size = lseek(link->errors, 0, SEEK_END);
    char errors[ERRORS_KEPT + 1] = {0};

    if (pread(link->errors, errors, ERRORS_KEPT, size > ERRORS_KEPT ? size - ERRORS_KEPT : 0) < 0)
        errors[0] = '\0';
    if (error == EMSGSIZE || error == EBADMSG) {
        finding_fix(findings_error(findings, FINDING_AGENT_MISMATCH, link->node.name,
                                   "what came back is not the host agent's answer"),
                    "make sure that logins print nothing: 'ssh %s true' must be silent",
                    link->node.name);
    } else if (status == 0) {
        finding_fix(findings_error(findings, FINDING_CHANGE_FAILED, link->node.name,
                                   "the host agent ended before it had answered"),
                    "run the command again, which takes up where this one stopped; "
                    "'journalctl -u vfloom-host' on the host may say why");
    } else {
        node_explain_loss(&link->node, status, errors, findings);
    }
    if (status < 0)
        process_end(link->pid, 0.2);
    release(link);
}

static bool show_progress(const struct host_link *link, const json_t *message)
{
    AUTO_RECORD(host_progress) progress = {0};

    record_from_json(&host_progress_type, &progress, message);
    if (progress.step)
        progress_step("%s: %s", link->node.name, progress.step);
    if (progress.waiting)
        progress_update("%s: %s", link->node.name, progress.waiting);
    return progress.step || progress.waiting;
}

static int take_reply(const struct host_link *link, const json_t *message, struct host_reply *reply,
                      struct findings *findings)
{
    const char *wrong = record_from_json(&host_reply_type, reply, message);

    if (wrong && !findings_failed(&reply->findings))
        findings_error(&reply->findings, FINDING_AGENT_MISMATCH, NULL,
                       "the host's answer has a '%s' that makes no sense", wrong);
    findings_copy(findings, &reply->findings, link->node.name);
    return findings_failed(&reply->findings) ? -1 : 0;
}

static int receive_reply(struct host_link *link, struct host_reply *reply, double silence_seconds,
                         struct findings *findings)
{
    AUTO_RECORD(host_reply) unwanted = {0};

    for (;;) {
        AUTO_JSON json_t *message =
            message_receive(link->fd, MESSAGE_LIMIT, deadline_in(silence_seconds));

        if (!message) {
            host_link_lose(link, errno, findings);
            return -1;
        }
        if (!show_progress(link, message))
            return take_reply(link, message, reply ? reply : &unwanted, findings);
    }
}

int host_link_await(struct host_link *link, struct host_reply *reply, double silence_seconds,
                    struct findings *findings)
{
    int result = receive_reply(link, reply, silence_seconds, findings);

    set_idle(link, link->pid > 0);
    return result;
}

static int send_request(struct host_link *link, const struct record_type *type, const void *request,
                        double silence_seconds, struct findings *findings)
{
    if (link->pid <= 0) {
        if (!findings_failed(findings))
            findings_error(findings, FINDING_NODE_UNREACHABLE, link->node.name,
                           "the connection to it was lost in an earlier step");
        return -1;
    }
    set_idle(link, false);
    /* If the far end has gone, what it said before going is the better explanation. */
    if (message_send_record(link->fd, type, request, deadline_in(silence_seconds)) == 0 ||
        errno == EPIPE)
        return 0;
    host_link_lose(link, errno, findings);
    return -1;
}

int host_link_call(struct host_link *link, struct host_request request, struct host_reply *reply,
                   double silence_seconds, struct findings *findings)
{
    request.protocol = HOST_PROTOCOL;
    if (send_request(link, &host_request_type, &request, silence_seconds, findings) < 0)
        return -1;
    return host_link_await(link, reply, silence_seconds, findings);
}

int host_link_begin(struct host_link *link, struct host_request request, struct host_reply *reply,
                    double silence_seconds, struct findings *findings)
{
    request.protocol = HOST_PROTOCOL;
    if (send_request(link, &host_request_type, &request, silence_seconds, findings) == 0 &&
        receive_reply(link, reply, silence_seconds, findings) == 0)
        return 0;
    set_idle(link, link->pid > 0);
    return -1;
}

void host_link_greet_if_idle(struct host_link *link)
{
    const struct host_request hello = {.protocol = HOST_PROTOCOL, .op = "hello"};
    struct deadline deadline = deadline_in(TRANSFER_SILENCE_SECONDS);
    AUTO_RECORD(host_reply) reply = {0};

    pthread_mutex_lock(&link->turn);
    if (link->is_idle &&
        (message_send_record(link->fd, &host_request_type, &hello, deadline) < 0 ||
         message_receive_record(link->fd, &host_reply_type, &reply, MESSAGE_LIMIT, deadline) < 0)) {
        /* A late answer must not be taken for that of the next request. */
        shutdown(link->fd, SHUT_RDWR);
        link->is_idle = false;
    }
    pthread_mutex_unlock(&link->turn);
}

int host_link_stage(struct host_link *link, struct stage_request request, double silence_seconds,
                    struct findings *findings)
{
    AUTO_STRINGS struct strings capabilities = {0};

    capabilities_own(&capabilities);
    request.protocol = HOST_PROTOCOL;
    request.capabilities = capabilities;
    if (send_request(link, &stage_request_type, &request, silence_seconds, findings) < 0)
        return -1;
    return host_link_await(link, NULL, silence_seconds, findings);
}

int host_link_open(struct host_link *link, const struct node *host, struct findings *findings)
{
    AUTO_STRINGS struct strings command = {0};
    int ends[2] = {-1, -1};

    *link = (struct host_link){.node = *host, .errors = memfd_create("errors", MFD_CLOEXEC)};
    node_tool_command(host, ARGV("vfloom-host", "connect"), &command);
    if (link->errors >= 0 && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0)
        link->pid = process_start(strings_vector(&command),
                                  (struct process_streams){ends[1], ends[1], link->errors}, 0);
    link->fd = ends[0];
    close_descriptor(&ends[1]);
    if (link->pid <= 0) {
        AUTO_FREE char *why = text_format("cannot start %s: %s", command.items[0], strerror(errno));

        node_explain_loss(host, errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN, why,
                          findings);
        release(link);
        return -1;
    }

    AUTO_RECORD(host_reply) reply = {0};

    if (host_link_call(link, (struct host_request){.op = "hello"}, &reply, GREETING_SECONDS,
                       findings) < 0) {
        host_link_close(link);
        return -1;
    }
    link->machine = TAKE(reply.machine);
    link->lacks = capabilities_lacking(&reply.capabilities);
    return 0;
}

static int send_content(struct host_link *link, int file, const char *path, uint64_t size,
                        struct findings *findings)
{
    AUTO_FREE char *chunk = xcalloc(TRANSFER_CHUNK, 1);

    for (uint64_t sent = 0; sent < size;) {
        size_t length = size - sent < TRANSFER_CHUNK ? size - sent : TRANSFER_CHUNK;

        if (io_read_all(file, chunk, length, DEADLINE_NEVER) < 0) {
            findings_errno(findings, NULL, "cannot read %s", path);
            host_link_close(link);
            return -1;
        }
        if (io_write_all(link->fd, chunk, length, deadline_in(TRANSFER_SILENCE_SECONDS)) < 0) {
            host_link_lose(link, errno, findings);
            return -1;
        }
        sent += length;
        progress_update("%s: sent %s of %s", link->node.name, size_text(sent).text,
                        size_text(size).text);
    }
    return 0;
}

int host_link_store(struct host_link *link, const char *path, const char *sha256,
                    struct findings *findings)
{
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;

    if (file < 0 || fstat(file, &status) < 0)
        return findings_errno(findings, NULL, "cannot read %s", path);

    struct host_request request = {
        .op = "store", .sha256 = (char *)sha256, .bytes = (uint64_t)status.st_size};

    if (host_link_begin(link, request, NULL, TRANSFER_SILENCE_SECONDS, findings) < 0 ||
        send_content(link, file, path, request.bytes, findings) < 0)
        return -1;
    return host_link_await(link, NULL, TRANSFER_SILENCE_SECONDS, findings);
}
