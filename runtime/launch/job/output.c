#include "runtime/launch/job/output.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/map.h"
#include "agent/shared/base/text.h"
#include "runtime/launch/common/limits.h"
#include "runtime/launch/job/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

static char *expand(const char *pattern, const struct layout *layout, unsigned rank)
{
    unsigned node = layout->node_of_rank[rank];
    AUTO_STRINGS struct strings pieces = {0};

    for (const char *letter = pattern; *letter; letter++) {
        if (*letter != '%' || !letter[1] || !strchr("rRhpg%", letter[1])) {
            strings_addf(&pieces, "%c", *letter);
            continue;
        }
        letter++;
        if (*letter == 'h' || *letter == '%')
            strings_add(&pieces, *letter == 'h' ? layout->nodes[node].node.name : "%");
        else if (*letter == 'R')
            strings_addf(&pieces, "%0*u", snprintf(NULL, 0, "%zu", layout->size), rank);
        else
            strings_addf(&pieces, "%u", *letter == 'r' ? rank : *letter == 'p' ? node : 0);
    }
    return strings_join(&pieces, "");
}

int output_own_stream(const char *path)
{
    struct stat named, own;

    if (stat(path, &named) < 0 || !(S_ISREG(named.st_mode) || S_ISSOCK(named.st_mode)))
        return -1;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fstat(fd, &own) == 0 && own.st_dev == named.st_dev && own.st_ino == named.st_ino)
            return fd;
    }
    return -1;
}

int output_open(const char *path)
{
    int own = output_own_stream(path);

    return own >= 0 ? fcntl(own, F_DUPFD_CLOEXEC, 0)
                    : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
}

/* The nodes' connections need descriptors too. A pipe's reader would take a close for the end. */
static bool stays_open(const struct output_plan *plan, const char *path, int fd)
{
    struct stat status;

    return plan->file_count < limits_raise_open_files() / 4 || fstat(fd, &status) < 0 ||
           !S_ISREG(status.st_mode) || output_own_stream(path) >= 0;
}

/* Ranks whose patterns give one name share the file. Returns 0 after adding a finding. */
static size_t open_file(struct output_plan *plan, struct map *opened, const char *path,
                        struct findings *findings)
{
    struct map_entry *file = map_put(opened, path);
    AUTO_FREE char *folder = xstrdup(path);

    if (file->number)
        return file->number;
    int fd = folder_make(dirname(folder), 0777) < 0 ? -1 : output_open(path);

    if (fd < 0) {
        finding_fix(findings_error(findings, FINDING_JOB_INVALID, NULL,
                                   "cannot write the ranks' output to %s: %s", path,
                                   strerror(errno)),
                    "name a place that you can write to on the launcher's machine");
        return 0;
    }
    if (!stays_open(plan, path, fd))
        close_descriptor(&fd);
    *APPEND(plan->files, plan->file_count) = (struct output_file){xstrdup(path), fd};
    return file->number = plan->file_count;
}

int output_plan_make(struct output_plan *plan, const struct output_style *style,
                     const struct layout *layout, struct findings *findings)
{
    AUTO_MAP struct map opened = {0};

    *plan = (struct output_plan){.copies = style->copies, .has_times = style->has_times};
    if (!style->label && !style->files[0] && !style->files[1])
        return 0;
    for (unsigned rank = 0; rank < layout->size; rank++) {
        struct rank_output *output = APPEND(plan->ranks, plan->rank_count);

        output->label = style->label ? expand(style->label, layout, rank) : NULL;
        for (size_t i = 0; i < COUNT_OF(style->files); i++) {
            AUTO_FREE char *path = style->files[i] ? expand(style->files[i], layout, rank) : NULL;

            if (path && !(output->files[i] = open_file(plan, &opened, path, findings)))
                return -1;
        }
    }
    return 0;
}

void output_plan_clear(struct output_plan *plan)
{
    for (size_t i = 0; i < plan->rank_count; i++)
        free(plan->ranks[i].label);
    for (size_t i = 0; i < plan->file_count; i++) {
        free(plan->files[i].path);
        close_descriptor(&plan->files[i].fd);
    }
    free(plan->ranks);
    free(plan->files);
    *plan = (struct output_plan){0};
}
