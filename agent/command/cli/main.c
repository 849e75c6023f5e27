#include "agent/command/cli/commands.h"
#include "agent/command/target/follow.h"
#include "agent/shared/base/options.h"
#include "agent/shared/base/text.h"
#include "agent/shared/finding/usage.h"
#include "agent/shared/stream/node.h"

#include <signal.h>

static const struct subcommand commands[] = {
#define COMMAND(name, summary) {#name, summary, command_##name},
#include "agent/command/cli/commands.def"
#undef COMMAND
    {0},
};

int main(int argc, char **argv)
{
    /* Inherited as ignored, it would hide the exit status of every child. */
    signal(SIGCHLD, SIG_DFL);
    if (argc > 1 && text_equal(argv[1], NODE_FOLLOW_OPTION))
        return follow_command(argc - 2, argv + 2);
    findings_cover_usage(argv);
    return subcommand_run("vfloom",
                          "Turns one YAML file into a cluster of KVM guests with SR-IOV, checks "
                          "it, and runs MPI jobs on it.",
                          commands, argc, argv);
}
