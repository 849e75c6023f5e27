#include "runtime/mpi/transport/verbs/attendant.h"

#include "agent/shared/base/deadline.h"
#include "runtime/mpi/core/report.h"
#include "runtime/mpi/core/thread.h"

#include <fcntl.h>
#include <sys/eventfd.h>

enum {
    /* A link that flaps is usually back by then. */
    PORT_GRACE_SECONDS = 10,
    PORT_CHECK_SECONDS = 5 /* from then on */
};

struct attendant {
    const struct rails *rails;
    struct mail *mail;
    pthread_t thread;
    int quit;
    struct deadline port_check;
};

static void lose_adapter(const struct device *device, const char *evidence)
{
    if (!rail_abandon(device, "was reset or removed"))
        device_report_reset(device, evidence);
}

/* A queue pair's own errors show in its completions. */
static void take_event(struct attendant *attendant, const struct device *device,
                       struct pollfd *descriptor)
{
    struct ibv_async_event event;

    if (device->verbs->get_async_event(device->context, &event)) {
        if (descriptor->revents & (POLLHUP | POLLERR) || errno == EIO) {
            lose_adapter(device, "its driver has let go of it");
            descriptor->fd = -1;
        }
        return;
    }
    device->verbs->ack_async_event(&event);
    if (event.event_type == IBV_EVENT_DEVICE_FATAL)
        lose_adapter(device, "it raised IBV_EVENT_DEVICE_FATAL");
    if (event.event_type == IBV_EVENT_CQ_ERR && !rail_abandon(device, "has failed"))
        report_fatal(FINDING_SYSTEM_ERROR, "it raised IBV_EVENT_CQ_ERR",
                     "a completion queue of %s has failed", device_name(device));
    if (event.event_type == IBV_EVENT_PORT_ERR && event.element.port_num == device->site.port) {
        rail_went_down(device);
        attendant->port_check = deadline_in(PORT_GRACE_SECONDS);
    }
    if (event.event_type == IBV_EVENT_PORT_ACTIVE && event.element.port_num == device->site.port)
        rail_came_back(device);
}

/* A driver need not announce that a port is back. Returns when to check again. */
static struct deadline check_ports(const struct rails *rails)
{
    unsigned down = rails_alive(rails) & ~rails->working;

    FOR_EACH_RAIL(rail, down) {
        if (device_is_up(&rails->devices[rail]))
            rail_came_back(&rails->devices[rail]);
    }
    FOR_EACH_RAIL(rail, rails->working ? 0 : down)
        device_check(&rails->devices[rail]);
    return down ? deadline_in(PORT_CHECK_SECONDS) : DEADLINE_NEVER;
}

static void *attend(void *argument)
{
    struct attendant *attendant = argument;
    const struct rails *rails = attendant->rails;
    struct pollfd descriptors[2 + 2 * RAIL_LIMIT] = {{attendant->quit, POLLIN, 0}};
    struct pollfd *events = descriptors + 1;

    for (unsigned rail = 0; rail < rails->count; rail++) {
        const struct ibv_context *context = rails->devices[rail].context;

        events[rail] = (struct pollfd){context ? context->async_fd : -1, POLLIN, 0};
    }
    while (!descriptors[0].revents) {
        FOR_EACH_RAIL(rail, rails->opened) {
            if (events[rail].revents)
                take_event(attendant, &rails->devices[rail], &events[rail]);
        }
        if (deadline_passed(attendant->port_check))
            attendant->port_check = check_ports(rails);

        int timeout = mail_attend(attendant->mail, events + rails->count);

        poll(descriptors, 2 + 2 * rails->count,
             timeout < 0 ? deadline_poll_timeout(attendant->port_check) : timeout);
    }
    return NULL;
}

struct attendant *attendant_start(const struct rails *rails, struct mail *mail)
{
    struct attendant *attendant = allocate(sizeof *attendant);
    bool failed = false;

    *attendant = (struct attendant){.rails = rails,
                                    .mail = mail,
                                    .quit = eventfd(0, EFD_CLOEXEC),
                                    .port_check = DEADLINE_NEVER};
    FOR_EACH_RAIL(rail, rails->opened)
        failed |= fcntl(rails->devices[rail].context->async_fd, F_SETFL, O_NONBLOCK) < 0;
    if (failed || attendant->quit < 0 ||
        (errno = thread_start(&attendant->thread, attend, attendant)))
        report_errno(FINDING_SYSTEM_ERROR, "cannot start the thread that attends to RDMA");
    return attendant;
}

void attendant_stop(struct attendant *attendant)
{
    eventfd_write(attendant->quit, 1);
    pthread_join(attendant->thread, NULL);
    close_descriptor(&attendant->quit);
    free(attendant);
}
