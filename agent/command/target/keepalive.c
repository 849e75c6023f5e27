#include "agent/command/target/keepalive.h"

#include "agent/shared/base/io.h"
#include "agent/shared/base/parallel.h"

#include <poll.h>
#include <sys/eventfd.h>

struct keepalive {
    struct host_link *links;
    size_t count;
    double seconds;
    int stop; /* an eventfd, or -1 if there is no thread */
    pthread_t thread;
};

static void greet(void *links, size_t index)
{
    host_link_greet_if_idle((struct host_link *)links + index);
}

static void *greet_until_stopped(void *context)
{
    const struct keepalive *keepalive = context;

    while (io_wait(keepalive->stop, POLLIN, deadline_in(keepalive->seconds)) < 0)
        parallel_for(keepalive->count, PARALLEL_DEFAULT_FAN_OUT, greet, keepalive->links);
    return NULL;
}

struct keepalive *keepalive_start(struct host_link *links, size_t count, double seconds)
{
    struct keepalive *keepalive = xcalloc(1, sizeof *keepalive);

    *keepalive = (struct keepalive){
        .links = links, .count = count, .seconds = seconds, .stop = eventfd(0, EFD_CLOEXEC)};
    /* Without the thread, only what takes hours fails. */
    if (keepalive->stop >= 0 &&
        pthread_create(&keepalive->thread, NULL, greet_until_stopped, keepalive) != 0)
        close_descriptor(&keepalive->stop);
    return keepalive;
}

void keepalive_stop(struct keepalive **keepalive)
{
    if ((*keepalive)->stop >= 0) {
        eventfd_write((*keepalive)->stop, 1);
        pthread_join((*keepalive)->thread, NULL);
        close_descriptor(&(*keepalive)->stop);
    }
    free(TAKE(*keepalive));
}
