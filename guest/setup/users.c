#include "guest/setup/users.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/process.h"
#include "agent/shared/base/text.h"
#include "guest/setup/files.h"
#include "guest/setup/waiting.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#define SUDOERS "/etc/sudoers.d/vfloom"

static bool run_tool(const char *const *argv, const char *user, struct deadline deadline,
                     struct findings *findings)
{
    AUTO_RESULT struct process_result result = process_run(argv, NULL, deadline);

    if (result.status != 0)
        finding_evidence_tail(findings_error(findings, FINDING_SYSTEM_ERROR, NULL,
                                             "cannot set up the user %s: %s %s", user, argv[0],
                                             result.timed_out ? "took too long" : "failed"),
                              result.errors, 3);
    return result.status == 0;
}

static bool ensure_group(const char *user, gid_t gid, const char *gid_text,
                         struct deadline deadline, struct findings *findings)
{
    AUTO_FREE char *group = getgrnam(user) ? text_format("group%u", gid) : xstrdup(user);

    return getgrgid(gid) ||
           run_tool(ARGV("groupadd", "--gid", gid_text, "--", group), user, deadline, findings);
}

static void change_group(const char *name, gid_t gid, struct deadline deadline,
                         struct findings *findings)
{
    AUTO_FREE char *gid_text = text_format("%u", gid);

    if (ensure_group(name, gid, gid_text, deadline, findings))
        run_tool(ARGV("usermod", "--gid", gid_text, "--", name), name, deadline, findings);
}

static void create_user(const char *name, uid_t uid, gid_t gid, struct deadline deadline,
                        struct findings *findings)
{
    AUTO_FREE char *uid_text = text_format("%u", uid), *gid_text = text_format("%u", gid);

    if (!ensure_group(name, gid, gid_text, deadline, findings))
        return;
    /* The uid must match shared files even if the image has used it. The password "*" matches
     * nothing, yet unlike the default does not lock the account against ssh keys. */
    run_tool(ARGV("useradd", "--uid", uid_text, "--non-unique", "--gid", gid_text,
                  "--no-create-home", "--no-log-init", "--shell", "/bin/bash", "--password", "*",
                  "--", name),
             name, deadline, findings);
}

static void apply_user(const struct cluster_user *user, struct deadline deadline,
                       struct findings *findings)
{
    const char *name = user->name;
    uid_t uid = user->uid;
    const struct passwd *present = getpwnam(name);

    if (!present)
        create_user(name, uid, user->gid, deadline, findings);
    else if (present->pw_uid != uid)
        finding_fix(findings_warning(findings, FINDING_SYSTEM_ERROR, NULL,
                                     "the user %s already has uid %u in the guest, not %u", name,
                                     present->pw_uid, uid),
                    "in the guest, run: usermod --uid %u %s", uid, name);
    else if (present->pw_gid != user->gid)
        change_group(name, user->gid, deadline, findings);
}

char *users_sudoers(const struct guest_config *config)
{
    AUTO_STRINGS struct strings lines = {0};

    strings_add(&lines, "# Rewritten by vfloom up, from the description's users.\n");
    /* Without quotes, a name in capitals would be an alias. */
    for (size_t i = 0; i < config->user_count; i++) {
        if (config->users[i].sudo && !strpbrk(config->users[i].name, "\"\\\n%+#"))
            strings_addf(&lines, "\"%s\" ALL=(ALL:ALL) NOPASSWD: ALL\n", config->users[i].name);
    }
    return lines.count > 1 ? strings_join(&lines, "") : NULL;
}

static void apply_sudo(const struct guest_config *config, struct findings *findings)
{
    AUTO_FREE char *rules = users_sudoers(config);

    if (!rules && unlink(SUDOERS) < 0 && file_exists(SUDOERS))
        findings_errno(findings, NULL, "cannot remove %s", SUDOERS);
    else if (rules && file_exists("/usr/bin/sudo"))
        files_update(SUDOERS, rules, 0440, findings);
    else if (rules)
        finding_fix(
            findings_warning(findings, FINDING_TOOL_MISSING, NULL,
                             "a user is to have sudo, which the guest's image lacks"),
            "install sudo in the guest, or give it the current appliance with vfloom rebuild");
}

void users_apply(const struct guest_config *config, struct deadline deadline,
                 struct findings *findings)
{
    for (size_t i = 0; i < config->user_count; i++)
        apply_user(&config->users[i], deadline, findings);
    apply_sudo(config, findings);
}

static void make_home(const struct passwd *user, struct deadline deadline,
                      struct findings *findings)
{
    AUTO_FREE char *owner = text_format("%u:%u", user->pw_uid, user->pw_gid);
    AUTO_FREE char *draft = text_format("%s.XXXXXX", user->pw_dir);

    /* Guests that share the home all get here at once; the first to finish wins. */
    if (!mkdtemp(draft)) {
        finding_fix(findings_warning(findings, FINDING_SYSTEM_ERROR, NULL, "cannot create %s: %s",
                                     user->pw_dir, strerror(errno)),
                    "create the user's home on the file server");
        return;
    }
    if ((file_exists("/etc/skel") &&
         !run_tool(ARGV("cp", "-RT", "/etc/skel", draft), user->pw_name, deadline, findings)) ||
        !run_tool(ARGV("chown", "-Rh", owner, draft), user->pw_name, deadline, findings) ||
        rename(draft, user->pw_dir) < 0)
        folder_remove(draft);
}

/* A look at a file whose server is away ends only for a fatal signal, so a child looks first. */
static bool homes_answer(const struct guest_config *config, struct deadline deadline)
{
    const double usual_seconds = 5;
    pid_t scout = fork();

    if (scout == 0) {
        for (size_t i = 0; i < config->user_count; i++) {
            const struct passwd *user = getpwnam(config->users[i].name);

            if (user)
                file_exists(user->pw_dir);
        }
        _exit(0);
    }
    if (scout < 0 || process_wait(scout, deadline_in(usual_seconds)) >= 0)
        return true;
    waiting_for("the server of the users' homes");
    if (process_wait(scout, deadline) >= 0)
        return true;
    process_end(scout, 1);
    return false;
}

void users_make_homes(const struct guest_config *config, struct deadline deadline,
                      struct findings *findings)
{
    if (config->mount_count && !homes_answer(config, deadline)) {
        finding_fix(findings_error(findings, FINDING_MOUNT_FAILED, NULL,
                                   "the server of the users' homes does not answer"),
                    "bring that server back; the guest then carries on by itself");
        return;
    }
    for (size_t i = 0; i < config->user_count; i++) {
        const struct passwd *user = getpwnam(config->users[i].name);

        if (user && !file_exists(user->pw_dir))
            make_home(user, deadline, findings);
    }
}
