#include "host/image/recipe.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/prefix.h"
#include "agent/shared/base/progress.h"
#include "agent/shared/base/text.h"
#include "host/image/cache.h"
#include "host/image/step.h"

#define RECIPES "share/vfloom/recipes"
#define SUITE "trixie"
#define BASE_FILE "tree.tar"

enum {
    LIST_LIMIT = 1 << 20
};

/* One of Debian's archives. The label is the one in its Release file. */
static const struct archive {
    const char *suite, *variable, *label, *default_mirror;
} archives[] = {
    {SUITE, "VFLOOM_MIRROR", "Label: Debian", "http://deb.debian.org/debian"},
    {SUITE "-security", "VFLOOM_SECURITY_MIRROR", "Label: Debian-Security",
     "http://deb.debian.org/debian-security"},
};

static int digest_parts(const char *const *parts, struct digest *digest, struct findings *findings)
{
    AUTO_FREE char *recipes = prefix_path(RECIPES);

    for (size_t i = 0; i < COUNT_OF(archives); i++)
        digest_add_text(digest, archives[i].suite);
    for (; *parts; parts++) {
        if (digest_add_tree(digest, recipes, *parts) < 0)
            return findings_errno(findings, NULL, "cannot read %s/%s", recipes, *parts);
    }
    return 0;
}

int recipe_digest(const char *recipe, const struct strings *extras, struct digest *digest,
                  struct findings *findings)
{
    const char *extend = extras && extras->count ? "extend" : NULL;

    for (size_t i = 0; extend && i < extras->count; i++)
        digest_add_text(digest, extras->items[i]);
    return digest_parts(ARGV("assemble", "base", recipe, extend), digest, findings);
}

/* The recipe's packages with spaces between them, or NULL with a finding. */
static char *read_packages(const char *recipe, struct findings *findings)
{
    AUTO_FREE char *recipes = prefix_path(RECIPES);
    AUTO_FREE char *path = text_format("%s/%s/packages", recipes, recipe);
    AUTO_FREE char *text = file_read(path, LIST_LIMIT, NULL);
    AUTO_STRINGS struct strings lines = {0}, packages = {0};

    if (!text) {
        findings_errno(findings, NULL, "cannot read %s", path);
        return NULL;
    }
    strings_split(&lines, text, "\n");
    for (size_t i = 0; i < lines.count; i++) {
        lines.items[i][strcspn(lines.items[i], "#")] = '\0';
        strings_split(&packages, lines.items[i], " \t\r");
    }
    return strings_join(&packages, " ");
}

/* The mirror that this machine's apt uses is known to be reachable from here. */
static char *choose_mirror(const struct archive *archive)
{
    const char *chosen = getenv(archive->variable);

    if (chosen && *chosen)
        return xstrdup(chosen);

    AUTO_RESULT struct process_result apt =
        process_run(ARGV("apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian",
                         archive->label),
                    NULL, deadline_in(60));

    if (apt.status == 0 && text_starts_with(apt.output, "http"))
        return xstrndup(apt.output, strcspn(apt.output, "\n"));
    return xstrdup(archive->default_mirror);
}

/* In namespaces of its own, packages' scripts can signal none of this machine's processes, and
 * leave no daemon or mount behind. A container may not allow that. */
static void add_installer(struct strings *command)
{
    static const char *const confined[] = {
        "unshare", "--pid", "--mount-proc", "--kill-child", "--uts", "--ipc", NULL};
    AUTO_STRINGS struct strings trial = {0};

    strings_extend(&trial, confined);
    strings_add(&trial, "true");

    AUTO_RESULT struct process_result result =
        process_run(strings_vector(&trial), NULL, deadline_in(60));

    if (result.status == 0)
        strings_extend(command, confined);
    STRINGS_ADD(command, "mmdebstrap", "--verbose", "--mode=root");
}

static int build_base(const char *entry, const char *scratch, void *context,
                      struct findings *findings)
{
    AUTO_FREE char *packages = read_packages("base", findings);
    AUTO_FREE char *dpkg_options = prefix_path(RECIPES "/base/dpkg.cfg");
    AUTO_FREE char *archive = text_format("%s/" BASE_FILE, entry);
    AUTO_STRINGS struct strings command = {0};

    (void)context;
    /* Without mount, mmdebstrap only warns, and a package's script fails a minute later. */
    if (!packages ||
        step_run("finding mmdebstrap", ARGV("mmdebstrap", "--version"), findings) < 0 ||
        step_run("finding mount", ARGV("mount", "--version"), findings) < 0)
        return -1;
    strings_add(&command, "env");
    strings_addf(&command, "TMPDIR=%s", scratch);
    add_installer(&command);
    STRINGS_ADD(&command, "--variant=apt", "--dpkgopt", dpkg_options, "--include", packages, SUITE,
                archive);
    for (size_t i = 0; i < COUNT_OF(archives); i++) {
        AUTO_FREE char *mirror = choose_mirror(&archives[i]);

        progress_step("Taking Debian's %s for the images from %s", archives[i].suite, mirror);
        strings_addf(&command, "deb %s %s main", mirror, archives[i].suite);
    }
    return step_run("installing Debian", strings_vector(&command), findings);
}

static char *ensure_base(bool renews, struct findings *findings)
{
    struct digest digest = digest_start();

    if (digest_parts(ARGV("base/packages", "base/dpkg.cfg"), &digest, findings) < 0)
        return NULL;

    struct cache_item item = {.kind = "base",
                              .key = digest_finish(&digest),
                              .root_command = RECIPE_BUILD_COMMAND,
                              .renews = renews,
                              .build = build_base};

    return cache_ensure(&item, findings);
}

int recipe_renew_base(struct findings *findings)
{
    AUTO_FREE char *base = ensure_base(true, findings);

    return base ? 0 : -1;
}

int recipe_install(const char *recipe, const struct strings *extras, const char *tree,
                   struct findings *findings)
{
    AUTO_FREE char *packages = read_packages(recipe, findings);
    AUTO_FREE char *base = packages ? ensure_base(false, findings) : NULL;

    if (!base)
        return -1;

    /* Hooks are shell text, so what varies reaches them in the environment. */
    static const char unpack_base[] =
        "tar -C \"$1\" -xpf \"$BASE\" --numeric-owner --xattrs --xattrs-include='*' "
        "--exclude='./dev/*'";
    AUTO_FREE char *recipes = prefix_path(RECIPES);
    AUTO_FREE char *doing = text_format("installing the %s's packages", recipe);
    AUTO_FREE char *added = extras && extras->count ? strings_join(extras, " ") : NULL;
    AUTO_STRINGS struct strings command = {0};

    strings_add(&command, "env");
    strings_addf(&command, "EXTRAS=%s", added ? added : "");
    strings_addf(&command, "BASE=%s/" BASE_FILE, base);
    strings_addf(&command, "RECIPES=%s", recipes);
    strings_addf(&command, "RECIPE=%s", recipe);
    strings_addf(&command, "PACKAGES=%s", packages);
    add_installer(&command);
    STRINGS_ADD(&command, "--variant=custom", "--format=directory", "--setup-hook", unpack_base,
                "--customize-hook", "bash \"$RECIPES/assemble\" \"$1\" \"$RECIPE\" $PACKAGES");
    if (added)
        STRINGS_ADD(&command, "--customize-hook", "bash \"$RECIPES/extend\" \"$1\" $EXTRAS");
    STRINGS_ADD(&command, "", tree);
    progress_step("Building the %s image%s%s", recipe, added ? " with " : "", added ? added : "");
    return step_run(doing, strings_vector(&command), findings);
}
