#include "runtime/launch/job/report.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/io.h"
#include "agent/shared/base/text.h"
#include "runtime/launch/job/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    REPORTS_KEPT = 200
};

int report_check_path(const char *path, struct findings *findings)
{
    AUTO_FREE char *copy = xstrdup(path);
    struct stat status;
    bool exists = stat(path, &status) == 0;

    if (exists && S_ISDIR(status.st_mode))
        errno = EISDIR;
    else if (*path && access(exists ? path : dirname(copy), W_OK) == 0)
        return 0;
    return findings_errno(findings, NULL, "cannot write the report to '%s'", path);
}

static void remove_oldest(const char *folder)
{
    AUTO_STRINGS struct strings names = {0};

    folder_list(folder, &names);
    for (size_t i = 0; i + REPORTS_KEPT <= names.count; i++) {
        AUTO_FREE char *path = text_format("%s/%s", folder, names.items[i]);

        if (text_starts_with(names.items[i], "job-"))
            unlink(path);
    }
}

/* In place, since the path may be a link, a pipe or /dev/stdout. Takes the descriptor. */
static int write_document(int descriptor, const char *text)
{
    AUTO_CLOSE int fd = descriptor;

    if (fd < 0 || io_write_all(fd, text, strlen(text), DEADLINE_NEVER) < 0)
        return -1;
    return io_write_all(fd, "\n", 1, DEADLINE_NEVER);
}

static char *save_in(const char *folder, const char *text)
{
    time_t now = time(NULL);
    char date[32];

    strftime(date, sizeof date, "%Y%m%d-%H%M%S", localtime(&now));
    AUTO_FREE char *path = text_format("%s/job-%s-XXXXXX.json", folder, date);

    return write_document(mkostemps(path, strlen(".json"), O_CLOEXEC), text) == 0 ? TAKE(path)
                                                                                  : NULL;
}

char *report_state_folder(void)
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");

    if (state && *state == '/')
        return text_format("%s/vfloom", state);
    return home ? text_format("%s/.local/state/vfloom", home) : NULL;
}

static char *save_by_default(const char *text)
{
    AUTO_FREE char *state = report_state_folder();
    AUTO_FREE char *folder = state ? text_format("%s/reports", state) : NULL;
    char *path = NULL;

    if (folder && folder_make(folder, 0700) == 0) {
        remove_oldest(folder);
        path = save_in(folder, text);
    }
    return path ? path : save_in("/tmp", text);
}

char *report_save(const char *path, const json_t *summary, struct findings *findings)
{
    AUTO_JSON json_t *document = json_deep_copy(summary);

    json_object_set_new(document, "findings", findings_to_json(findings));
    AUTO_FREE char *text = json_dumps(document, JSON_INDENT(2));

    if (path) {
        if (write_document(output_open(path), text) == 0)
            return xstrdup(path);
        findings_errno(findings, NULL, "cannot write the report to '%s'", path);
    }
    char *saved = save_by_default(text);

    if (!saved)
        findings_errno(findings, NULL, "cannot save the report");
    return saved;
}
