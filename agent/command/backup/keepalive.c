#include "agent/command/backup/keepalive.h"

#include "agent/shared/base/io.h"
#include "agent/shared/base/parallel.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

enum {
    ANSWER_SECONDS = 300
};

struct kept_link {
    pthread_mutex_t in_use;
    struct findings of_loss;
};

struct keepalive {
    struct host_link *links;
    struct kept_link *kept;
    size_t count;
    double seconds;
    int stop; /* an eventfd, or -1 if there is no thread */
    pthread_t thread;
};

static void greet(void *context, size_t index)
{
    const struct keepalive *keepalive = context;
    struct kept_link *kept = &keepalive->kept[index];

    if (pthread_mutex_trylock(&kept->in_use) != 0)
        return;
    host_link_call(&keepalive->links[index], (struct host_request){.op = "hello"}, NULL,
                   ANSWER_SECONDS, &kept->of_loss);
    pthread_mutex_unlock(&kept->in_use);
}

static void *greet_until_stopped(void *context)
{
    const struct keepalive *keepalive = context;

    while (io_wait(keepalive->stop, POLLIN, deadline_in(keepalive->seconds)) < 0)
        parallel_for(keepalive->count, PARALLEL_DEFAULT_FAN_OUT, greet, context);
    return NULL;
}

struct keepalive *keepalive_start(struct host_link *links, size_t count, double seconds)
{
    struct keepalive *keepalive = xcalloc(1, sizeof *keepalive);

    *keepalive = (struct keepalive){.links = links,
                                    .kept = xcalloc(count, sizeof *keepalive->kept),
                                    .count = count,
                                    .seconds = seconds,
                                    .stop = eventfd(0, EFD_CLOEXEC)};
    for (size_t i = 0; i < count; i++)
        pthread_mutex_init(&keepalive->kept[i].in_use, NULL);
    /* Without the thread, only what takes hours fails. */
    if (keepalive->stop >= 0 &&
        pthread_create(&keepalive->thread, NULL, greet_until_stopped, keepalive) != 0)
        close_descriptor(&keepalive->stop);
    return keepalive;
}

int keepalive_stop(struct keepalive *keepalive, struct findings *findings)
{
    int result = 0;

    if (keepalive->stop >= 0) {
        eventfd_write(keepalive->stop, 1);
        pthread_join(keepalive->thread, NULL);
        close_descriptor(&keepalive->stop);
    }
    for (size_t i = 0; i < keepalive->count; i++) {
        if (findings_failed(&keepalive->kept[i].of_loss))
            result = -1;
        findings_move(findings, &keepalive->kept[i].of_loss);
        pthread_mutex_destroy(&keepalive->kept[i].in_use);
    }
    free(keepalive->kept);
    free(keepalive);
    return result;
}

struct host_link *keepalive_borrow(struct keepalive *keepalive, size_t index,
                                   struct findings *findings)
{
    pthread_mutex_lock(&keepalive->kept[index].in_use);
    findings_move(findings, &keepalive->kept[index].of_loss);
    return &keepalive->links[index];
}

void keepalive_return(struct keepalive *keepalive, size_t index)
{
    pthread_mutex_unlock(&keepalive->kept[index].in_use);
}
