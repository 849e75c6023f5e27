#include "runtime/launch/common/environment.h"

#include "agent/shared/base/text.h"

#include <sys/stat.h>
#include <unistd.h>

static char **find(const struct strings *environment, const char *name, size_t length)
{
    for (size_t i = 0; i < environment->count; i++) {
        if (strncmp(environment->items[i], name, length) == 0 &&
            environment->items[i][length] == '=')
            return &environment->items[i];
    }
    return NULL;
}

const char *environment_get(const struct strings *environment, const char *name)
{
    char **entry = find(environment, name, strlen(name));

    return entry ? *entry + strlen(name) + 1 : NULL;
}

void environment_put(struct strings *environment, const char *assignment)
{
    char **entry = find(environment, assignment, strcspn(assignment, "="));

    if (entry) {
        free(*entry);
        *entry = xstrdup(assignment);
    } else {
        strings_add(environment, assignment);
    }
}

void environment_set(struct strings *environment, const char *name, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    AUTO_FREE char *value = text_vformat(format, arguments);
    va_end(arguments);
    AUTO_FREE char *assignment = text_format("%s=%s", name, value);

    environment_put(environment, assignment);
}

void environment_prepend(struct strings *environment, const char *name, const char *item)
{
    const char *rest = environment_get(environment, name);

    if (rest && *rest)
        environment_set(environment, name, "%s:%s", item, rest);
    else
        environment_set(environment, name, "%s", item);
}

void environment_search(const char *search_path, char **program)
{
    AUTO_STRINGS struct strings folders = {0};
    struct stat status;

    strings_split(&folders, search_path, ":");
    for (size_t i = 0; !strchr(*program, '/') && i < folders.count; i++) {
        AUTO_FREE char *path = text_format("%s/%s", folders.items[i], *program);

        if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode) && access(path, X_OK) == 0) {
            free(*program);
            *program = TAKE(path);
        }
    }
}
