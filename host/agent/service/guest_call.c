#include "host/agent/service/guest_call.h"

#include "agent/data/protocol/guest_protocol.h"
#include "agent/data/protocol/host_protocol.h"
#include "agent/shared/base/io.h"
#include "agent/shared/stream/message.h"
#include "host/agent/state/port_turns.h"
#include "host/agent/state/step.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/vm_sockets.h>

enum {
    PORTS_TO_TRY = 16
};

/* Any user of the host can open a vsock; a source port below 1024 shows the guest that this is
 * root. */
static int bind_privileged(int fd, unsigned cid)
{
    for (unsigned i = 0; i < PRIVILEGED_PORTS; i++) {
        int port = port_take_turn(HOST_RUN_FOLDER "/port-turns", cid);
        struct sockaddr_vm local = {
            .svm_family = AF_VSOCK, .svm_cid = VMADDR_CID_ANY, .svm_port = (unsigned)port};

        if (port > 0 && bind(fd, (struct sockaddr *)&local, sizeof local) == 0)
            return 0;
        if (errno != EADDRINUSE)
            break;
    }
    return -1;
}

static int connect_from_next_port(unsigned cid, struct deadline deadline)
{
    struct sockaddr_vm guest = {
        .svm_family = AF_VSOCK, .svm_cid = cid, .svm_port = GUEST_VSOCK_PORT};
    struct timeval patience = {.tv_sec = deadline_poll_timeout(deadline) / 1000 + 1};
    int fd = socket(AF_VSOCK, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd >= 0 &&
        (setsockopt(fd, AF_VSOCK, SO_VM_SOCKETS_CONNECT_TIMEOUT, &patience, sizeof patience) < 0 ||
         bind_privileged(fd, cid) < 0 || connect(fd, (struct sockaddr *)&guest, sizeof guest) < 0))
        close_descriptor(&fd);
    return fd;
}

/* A guest that was moved or resumed refuses the port of each call that the pause cut off, until its
 * agent closes that socket. One with no agent yet refuses every port in the same way. */
static int connect_to_guest(unsigned cid, struct deadline deadline)
{
    int fd = connect_from_next_port(cid, deadline);

    for (int tried = 1; fd < 0 && errno == ECONNRESET && tried < PORTS_TO_TRY; tried++)
        fd = connect_from_next_port(cid, deadline);
    return fd;
}

static int call(unsigned cid, const char *name, const struct guest_request *request,
                struct guest_reply *reply, struct deadline deadline, int *stream)
{
    struct guest_request sent = *request;

    errno = ENODEV;
    AUTO_CLOSE int fd = cid > VMADDR_CID_HOST ? connect_to_guest(cid, deadline) : -1;

    sent.protocol = GUEST_PROTOCOL;
    if (fd < 0 || message_send_record(fd, &guest_request_type, &sent, deadline) < 0)
        return -1;
    for (;;) {
        if (message_receive_record(fd, &guest_reply_type, reply, GUEST_REPLY_LIMIT, deadline) < 0)
            return -1;
        if (!reply->waiting)
            break;
        step_waiting("%s is %.200s", name, reply->waiting);
        guest_reply_clear(reply);
        /* A guest could otherwise keep talking for ever. */
        errno = ETIMEDOUT;
        if (!deadline_pause(deadline, 0.05))
            return -1;
    }
    if (stream) {
        *stream = fd;
        fd = -1;
    }
    return 0;
}

int guest_call(unsigned cid, const struct guest_request *request, struct guest_reply *reply,
               struct deadline deadline, int *stream)
{
    return call(cid, "a guest", request, reply, deadline, stream);
}

int guest_call_slow(unsigned cid, const char *name, struct guest_request request,
                    struct guest_reply *reply, double seconds)
{
    request.progress = true;
    return call(cid, name, &request, reply, deadline_in(seconds), NULL);
}

bool guest_ask_status(unsigned cid, bool judges, double seconds, struct guest_state *state)
{
    AUTO_RECORD(guest_reply) reply = {0};

    if (guest_call(cid, &(struct guest_request){.op = "status", .judge = judges}, &reply,
                   deadline_in(seconds), NULL) < 0)
        return false;
    state->answers = true;
    state->config_id = TAKE(reply.status.config_id);
    state->obstacle = TAKE(reply.status.obstacle);
    state->unset_rails = reply.status.unset_rails;
    state->released = reply.status.released;
    state->processes = reply.status.processes;
    state->sent_bytes = reply.status.sent_bytes;
    state->received_bytes = reply.status.received_bytes;
    strings_extend(&state->jobs, strings_vector(&reply.status.jobs));
    strings_extend(&state->capabilities, strings_vector(&reply.status.capabilities));
    return true;
}

int guest_reply_findings(const struct guest_reply *reply, const char *guest,
                         struct findings *findings)
{
    for (size_t i = 0; i < reply->findings.count; i++) {
        struct finding *copy = findings_add_copy(findings, reply->findings.items[i], NULL);

        strings_clear(&copy->where);
        strings_add(&copy->where, guest);
    }
    return findings_failed(&reply->findings) ? -1 : 0;
}
