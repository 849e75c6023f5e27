#include "runtime/mpi/io/background.h"

#include "runtime/mpi/core/thread.h"

#include <semaphore.h>

/* The thread uses nothing of the library but the errand, and the datatypes that this keeps. */
struct errand {
    struct errand *next;
    struct file file; /* a copy, since the program may change the view meanwhile */
    struct transfer transfer;
    struct request *request;
    int error;
    atomic_bool done;
};

/* The queue always ends in a blank errand. Posting `given` for it makes the thread end. */
struct background {
    struct task task;
    pthread_t thread;
    sem_t given;
    struct errand *oldest, *blank;
    struct errand *current; /* the thread's own */
};

/* Marks the requests that are made here. Their `token` is the id of the file. */
static const struct request_methods of_file = {0};

static void *run_errands(void *argument)
{
    struct background *background = argument;

    for (;;) {
        struct errand *errand = background->current;

        if (sem_wait(&background->given) < 0)
            continue;
        if (!errand->request)
            return NULL;
        errand->error = transfer_alone(&errand->transfer);
        background->current = errand->next;
        errand->done = true;
    }
}

static bool is_idle(const struct background *background)
{
    return background->oldest == background->blank;
}

static bool conclude_errands(struct task *task)
{
    struct background *background = (struct background *)task;

    while (background->oldest->done) {
        AUTO_FREE struct errand *errand = background->oldest;
        struct outcome *outcome = &errand->request->outcome;

        background->oldest = errand->next;
        outcome->bytes = errand->transfer.done;
        if (errand->error)
            outcome->error = file_error(errand->file.path,
                                        errand->transfer.writes ? "write" : "read", errand->error);
        datatype_release(errand->file.view.tile);
        span_release(&errand->transfer.memory);
        request_release(errand->request);
        progress_activity++;
    }
    return is_idle(background);
}

static void destroy(struct background *background)
{
    sem_destroy(&background->given);
    free(background->blank);
    free(background);
}

static struct background *create(void)
{
    struct background *background = xcalloc(1, sizeof *background);

    background->task.run = conclude_errands;
    background->oldest = background->current = background->blank =
        xcalloc(1, sizeof(struct errand));
    sem_init(&background->given, 0, 0);
    if (thread_start(&background->thread, run_errands, background) == 0)
        return background;
    destroy(background);
    return NULL;
}

struct request *background_start(const struct transfer *transfer)
{
    struct file *file = transfer->file;

    if (!file->background && !(file->background = create()))
        return NULL;

    struct background *background = file->background;
    struct errand *errand = background->blank;

    if (is_idle(background))
        progress_add_task(&background->task);
    background->blank = errand->next = xcalloc(1, sizeof *errand);
    errand->file = *file;
    errand->transfer = *transfer;
    errand->transfer.file = &errand->file;
    errand->request = request_new(ROLE_OTHER);
    errand->request->methods = &of_file;
    errand->request->token = file->object.id;
    datatype_keep(file->view.tile);
    span_keep(&transfer->memory);
    sem_post(&background->given);
    return errand->request;
}

int background_file_id(const struct request *request)
{
    return request->methods == &of_file ? request->token : 0;
}

void background_wait(const struct file *file)
{
    WAIT_UNTIL(!file->background || is_idle(file->background));
}

void background_finish(struct file *file)
{
    background_wait(file);
    if (!file->background)
        return;
    sem_post(&file->background->given);
    pthread_join(file->background->thread, NULL);
    destroy(TAKE(file->background));
}
