#include "runtime/launch/proxy/program.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/hash.h"
#include "agent/shared/base/text.h"
#include "runtime/launch/common/environment.h"
#include "runtime/launch/common/mapped_file.h"
#include "runtime/launch/stack/stack.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    COPY_KEPT_SECONDS = 7 * 24 * 3600
};

/* A name that ends in _ stands for all that start with it. */
static const char *const of_the_machine[] = {
    "HOME", "USER",   "LOGNAME", "SHELL", "HOSTNAME", "HOST",    "MAIL",       "TMPDIR", "DISPLAY",
    "PATH", "OLDPWD", "SSH_",    "XDG_",  "SLURM_",   "SLURMD_", "KRB5CCNAME", "DBUS_",  NULL};
/* Left by, or meant for, another launcher. */
static const char *const of_another_job[] = {"PMI_",
                                             "PMIX_NAMESPACE",
                                             "PMIX_RANK",
                                             "PMIX_SERVER_",
                                             "OMPI_COMM_WORLD_",
                                             "I_MPI_PMI_LIBRARY",
                                             STACK_FILE_VARIABLE,
                                             NULL};

static bool is_one_of(const char *assignment, const char *const *names)
{
    for (; *names; names++) {
        if (text_starts_with(assignment, *names) &&
            (text_ends_with(*names, "_") || assignment[strlen(*names)] == '='))
            return true;
    }
    return false;
}

/* The launcher's variables over the node's, but for those that describe a machine; then those
 * from the command line. */
static void build_environment(const struct proxy *proxy, struct node_app *app)
{
    bool local = proxy->node.local;
    const struct strings *inherited = &proxy->job.environment,
                         *stated = &app->described->environment;

    for (char **variable = environ; *variable; variable++) {
        if (!is_one_of(*variable, of_another_job))
            strings_add(&app->environment, *variable);
    }
    for (size_t i = 0; !local && i < inherited->count; i++) {
        if (!is_one_of(inherited->items[i], of_the_machine) &&
            !is_one_of(inherited->items[i], of_another_job))
            environment_put(&app->environment, inherited->items[i]);
    }
    if (!local && environment_get(inherited, "PATH"))
        environment_prepend(&app->environment, "PATH", environment_get(inherited, "PATH"));
    for (size_t i = 0; i < stated->count; i++)
        environment_put(&app->environment, stated->items[i]);
    environment_set(&app->environment, "VFLOOM_LAUNCHER", "1");
    environment_set(&app->environment, "VFLOOM_NODE", "%s", proxy->name);
}

static bool is_usable(const char *path, mode_t type)
{
    struct stat status;

    return path && stat(path, &status) == 0 && (status.st_mode & S_IFMT) == type &&
           access(path, X_OK) == 0;
}

static void choose_folder(struct proxy *proxy, struct node_app *app)
{
    const char *inherited = proxy->job.folder;
    const char *stated = app->described->folder;
    const char *base = is_usable(inherited, S_IFDIR) ? inherited : getenv("HOME");

    base = is_usable(base, S_IFDIR) ? base : "/";
    if (!stated)
        app->folder = xstrdup(base);
    else
        app->folder = *stated == '/' ? xstrdup(stated) : text_format("%s/%s", base, stated);
    if (!is_usable(app->folder, S_IFDIR))
        finding_fix(findings_error(&proxy->findings, FINDING_JOB_INVALID, proxy->name,
                                   "%s is not a folder that ranks can enter", app->folder),
                    "create it on every node, or correct -wdir");
    environment_set(&app->environment, "PWD", "%s", app->folder);
}

static char *find_on_node(const struct node_app *app, const char *name)
{
    const char *search = environment_get(&app->environment, "PATH");
    AUTO_STRINGS struct strings folders = {0};

    if (*name == '/')
        return is_usable(name, S_IFREG) ? xstrdup(name) : NULL;
    if (!strchr(name, '/'))
        strings_split(&folders, search ? search : "/usr/bin:/bin", ":");
    strings_add(&folders, ".");
    for (size_t i = 0; i < folders.count; i++) {
        const char *folder = folders.items[i];
        AUTO_FREE char *path = *folder == '/' ? text_format("%s/%s", folder, name)
                                              : text_format("%s/%s/%s", app->folder, folder, name);

        if (is_usable(path, S_IFREG))
            return TAKE(path);
    }
    return NULL;
}

static bool has_hash(const char *path, const char *hash)
{
    if (!is_usable(path, S_IFREG))
        return false;
    AUTO_MAPPED struct mapped_file file = mapped_file_open(path);

    return file.bytes && text_equal(content_hash(file.bytes, file.size).text, hash);
}

static char *copies_folder(const struct proxy *proxy)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");

    if (cache && *cache == '/')
        return text_format("%s/vfloom/programs", cache);
    return text_format("%s/.cache/vfloom/programs", home ? home : proxy->scratch);
}

static char *copy_path(const char *folder, const struct node_app *app)
{
    return text_format("%s/%s/%s", folder, app->described->hash, basename(app->argv.items[0]));
}

static bool adopt_if_identical(struct node_app *app, const char *path)
{
    if (!has_hash(path, app->described->hash))
        return false;
    app->path = xstrdup(path);
    return true;
}

static void choose_file(struct proxy *proxy, struct node_app *app)
{
    AUTO_FREE char *launcher_path = xstrdup(app->described->path);
    AUTO_FREE char *found = find_on_node(app, app->argv.items[0]);
    AUTO_FREE char *copies = copies_folder(proxy);

    if (launcher_path && proxy->node.local) {
        app->path = TAKE(launcher_path);
    } else if (!app->described->hash || (found && app->described->of_system)) {
        app->path = TAKE(found);
    } else if (!adopt_if_identical(app, launcher_path) && !adopt_if_identical(app, found)) {
        AUTO_FREE char *copy = copy_path(copies, app);

        app->awaited = !adopt_if_identical(app, copy);
        *strrchr(copy, '/') = '\0';
        utimensat(AT_FDCWD, copy, NULL, 0);
    }
}

void program_locate(struct proxy *proxy, struct node_app *app)
{
    strings_extend(&app->argv, strings_vector(&app->described->argv));
    build_environment(proxy, app);
    choose_folder(proxy, app);
    choose_file(proxy, app);
    if (app->path || app->awaited)
        return;
    const char *name = app->argv.items[0];
    AUTO_FREE char *plain = *name == '/' ? xstrdup(name) : text_format("%s/%s", app->folder, name);
    struct finding *finding = findings_error(
        &proxy->findings, FINDING_PROGRAM_MISSING, proxy->name,
        file_exists(plain) ? "%s is not an executable file" : "there is no program %s", name);

    if (file_exists(plain))
        finding_fix(finding, "name a program, and make it executable with chmod +x");
}

/* Every rebuild of a program leaves a copy, so those that no job has used lately go. */
static void remove_old_copies(const char *copies)
{
    AUTO_STRINGS struct strings names = {0};
    struct stat status;

    folder_list(copies, &names);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = text_format("%s/%s", copies, names.items[i]);

        if (lstat(path, &status) == 0 && status.st_mtime < time(NULL) - COPY_KEPT_SECONDS)
            folder_remove(path);
    }
}

void program_store(struct proxy *proxy, struct node_app *app, const char *content, size_t size)
{
    AUTO_FREE char *copies = copies_folder(proxy);
    AUTO_FREE char *path = copy_path(copies, app);
    AUTO_FREE char *folder = xstrndup(path, (size_t)(strrchr(path, '/') - path));

    app->awaited = false;
    remove_old_copies(copies);
    if (folder_make(folder, 0700) == 0 && file_replace(path, content, size, 0700) == 0) {
        app->path = TAKE(path);
        return;
    }
    finding_fix(findings_error(&proxy->findings, FINDING_SYSTEM_ERROR, proxy->name,
                               "cannot copy the program to %s: %s", copies, strerror(errno)),
                "make room there, or put the program where every node sees it");
}

void program_clear(struct node_app *app)
{
    strings_clear(&app->argv);
    strings_clear(&app->environment);
    strings_clear(&app->settings);
    linkage_clear(&app->linkage);
    free(app->path);
    free(app->folder);
}
