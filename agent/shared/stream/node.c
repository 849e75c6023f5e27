#include "agent/shared/stream/node.h"

#include "agent/shared/base/prefix.h"
#include "agent/shared/base/process.h"
#include "agent/shared/base/text.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

const char *node_destination(const char *name)
{
    return text_equal(name, "localhost") ? NULL : name;
}

/* ssh has no argument vector: the far end's login shell splits one string. In csh no quotes protect
 * a newline or an exclamation mark, so a line that has one goes to sh in octal escapes. */
static char *login_shell_line(const struct strings *remote)
{
    AUTO_STRINGS struct strings words = {0};

    for (size_t i = 0; i < remote->count; i++)
        strings_take(&words, text_shell_word(remote->items[i]));
    AUTO_FREE char *line = strings_join(&words, " ");

    if (!strpbrk(line, "\n!"))
        return TAKE(line);
    AUTO_FREE char *escaped = xcalloc(strlen(line) + 1, sizeof "\\0NNN" - 1);
    char *end = escaped;

    for (const char *letter = line; *letter; letter++) {
        if (strchr("\n!\\", *letter))
            end += sprintf(end, "\\0%03o", (unsigned char)*letter);
        else
            *end++ = *letter;
    }
    AUTO_FREE char *word = text_shell_word(escaped);

    return text_format("sh -c 'eval \"exec $(printf %%b \"$1\")\"' sh %s", word);
}

static void add_ssh(const struct node *node, const struct strings *remote, struct strings *command)
{
    STRINGS_ADD(command, "ssh", "-T", "-oBatchMode=yes",
                node->is_patient ? "-oServerAliveInterval=0" : "-oServerAliveInterval=3",
                "-oServerAliveCountMax=3");
    strings_addf(command, "-oConnectTimeout=%d", NODE_CONNECT_SECONDS);
    if (node->ssh_config)
        STRINGS_ADD(command, "-F", node->ssh_config);
    STRINGS_ADD(command, "--", node->destination);
    strings_take(command, login_shell_line(remote));
}

static char *tool_path(const struct node *node, const char *tool)
{
    AUTO_FREE char *relative = text_format("bin/%s", tool);

    return node->destination ? xstrdup(tool) : prefix_path(relative);
}

static void add_way(const struct node *node, const char *const *enter_options,
                    const char *const *argv, struct strings *command)
{
    AUTO_STRINGS struct strings remote = {0};

    if (node->cluster) {
        strings_take(&remote, tool_path(node, "vfloom-host"));
        strings_add(&remote, "enter");
        strings_extend(&remote, enter_options);
        if (node->as_root)
            strings_add(&remote, "--root");
        STRINGS_ADD(&remote, "--", node->cluster, node->name);
    }
    strings_extend(&remote, argv);
    if (node->destination)
        add_ssh(node, &remote, command);
    else
        strings_extend(command, strings_vector(&remote));
}

void node_carrier_command(const struct node *node, const char *session, const char *const *argv,
                          struct strings *command)
{
    add_way(node, ARGV("--frames", session ? "--session" : NULL, session), argv, command);
}

int node_from_words(int count, char **words, struct node *node)
{
    const int used = 6;

    if (count <= used)
        return -1;
    *node = (struct node){.description = words[0],
                          .cluster = words[1],
                          .name = words[2],
                          .as_root = text_equal(words[3], "root"),
                          .destination = node_destination(words[4]),
                          .ssh_config = *words[5] ? words[5] : NULL};
    return used;
}

void node_command(const struct node *node, const char *const *argv, struct strings *command)
{
    char self[PATH_MAX] = {0};

    if (!node->cluster || !node->description ||
        readlink("/proc/self/exe", self, sizeof self - 1) < 0 || access(self, X_OK) < 0) {
        add_way(node, ARGV(NULL), argv, command);
        return;
    }
    STRINGS_ADD(command, self, NODE_FOLLOW_OPTION, node->description, node->cluster, node->name,
                node->as_root ? "root" : "user",
                node->destination ? node->destination : "localhost",
                node->ssh_config ? node->ssh_config : "");
    strings_extend(command, argv);
}

void node_tool_command(const struct node *node, const char *const *argv, struct strings *command)
{
    AUTO_STRINGS struct strings tool = {0};

    strings_take(&tool, node->cluster ? text_format(GUEST_PREFIX "/bin/%s", argv[0])
                                      : tool_path(node, argv[0]));
    strings_extend(&tool, argv + 1);
    node_command(node, strings_vector(&tool), command);
}

static const struct {
    const char *message, *cause, *fix;
} ssh_failures[] = {
    {"Could not resolve hostname", "its name does not resolve",
     "correct the name, or add it to DNS, /etc/hosts or your ssh configuration"},
    {"Host key verification failed", "ssh does not know or does not trust its host key",
     "log in once with ssh, and verify the key"},
    {"Permission denied (", "ssh cannot log in without a prompt",
     "install your public key there with ssh-copy-id, or load it into ssh-agent"},
    {"Connection refused", "nothing listens on its ssh port", "start the machine's sshd"},
    {"Can't open user config file", "its ssh_config cannot be read",
     "correct ssh_config in the description"},
    {"cannot start ssh", "this machine has no ssh client", "install openssh-client"},
};

struct finding *node_explain_loss(const struct node *node, int status, const char *errors,
                                  struct findings *findings)
{
    const char *machine = node->destination ? node->destination : "this machine";
    struct finding *finding = NULL;

    errors = errors ? errors : "";
    for (size_t i = 0; node->destination && !finding && i < COUNT_OF(ssh_failures); i++) {
        if (!strstr(errors, ssh_failures[i].message))
            continue;
        finding = findings_error(findings, FINDING_NODE_UNREACHABLE, node->name,
                                 "cannot reach %s: %s", machine, ssh_failures[i].cause);
        finding_fix(finding, "%s", ssh_failures[i].fix);
    }
    if (!finding && status == STATUS_NOT_FOUND && strstr(errors, "vfloom-host"))
        finding = findings_error(findings, FINDING_AGENT_MISSING, node->name,
                                 "vfloom-host is not installed on %s", machine);
    if (!finding)
        finding = findings_error(findings, FINDING_NODE_UNREACHABLE, node->name, "%s",
                                 status < 0 ? "it did not answer in time"
                                            : "the connection to it failed or was lost");
    if (node->cluster && !strstr(finding->cause, machine))
        finding_fix(finding, "see whether the guest and its host are running: vfloom status");
    finding_evidence_tail(finding, errors, 5);
    return finding;
}
