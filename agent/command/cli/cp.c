#include "agent/command/cli/commands.h"
#include "agent/command/cli/common_options.h"
#include "agent/command/reach/copy.h"
#include "agent/command/target/target.h"
#include "agent/shared/base/hostlist.h"
#include "agent/shared/finding/conclude.h"

/* What follows the colon, or NULL for a path on this machine. */
static const char *guest_path(const char *operand)
{
    size_t length = strcspn(operand, ":/");

    return operand[length] == ':' ? operand + length + 1 : NULL;
}

/* Leaves out, with a finding, the guests that are not running. */
static void resolve_operand(const char *file, const char *operand, bool as_root,
                            struct target *target, struct findings *findings)
{
    AUTO_FREE char *guests = xstrndup(operand, strcspn(operand, ":"));
    struct target_options where = {.file = file, .guests = *guests ? guests : NULL};

    target_resolve(&where, target, findings);
    for (size_t i = 0; i < target->count; i++)
        target->nodes[i].as_root = as_root;
}

static bool names_one_guest(const char *operand)
{
    AUTO_FREE char *guests = xstrndup(operand, strcspn(operand, ":"));

    return hostlist_count(guests) == 1;
}

int command_cp(int argc, char **argv)
{
    const char *path = DESCRIPTION_DEFAULT_PATH;
    bool as_root = false, as_json = false, recursive = false;
    const struct usage usage = {
        .command = "vfloom cp",
        .operands = "FILE... [GUESTS]:PATH | [GUESTS]:PATH FILE",
        .summary =
            "Copies files and folders to guests or from them. With nothing before the colon it "
            "takes all guests. What comes from several goes into a folder for each.",
        .example = "vfloom cp input.dat solver/ 'vcn[01-04]:/tmp'",
        .options =
            (const struct option_spec[]){
                DESCRIPTION_OPTION(path),
                ROOT_OPTION(as_root),
                {"recursive", 'r', .help = "Changes nothing: folders are always copied",
                 .flag = &recursive},
                {"json", .help = "Print the findings as JSON", .flag = &as_json},
                {0},
            },
    };
    AUTO_FINDINGS struct findings findings = {0};
    AUTO_TARGET struct target target = {0};
    int count = options_parse(&usage, argc, argv), in_guests = 0;

    for (int i = 0; i < count; i++)
        in_guests += guest_path(argv[i]) != NULL;
    const char *destination = count ? argv[count - 1] : "";
    bool sends = guest_path(destination);

    if (count < 2 || in_guests != 1 || (!sends && count != 2))
        usage_error(usage.command, "either the destination or the only source must be GUESTS:PATH; "
                                   "write ./ before a local name that has a colon");
    for (int i = 0; i < count; i++) {
        if (!*argv[i])
            usage_error(usage.command, "a local name is empty; write . for this folder");
    }
    resolve_operand(path, sends ? destination : argv[0], as_root, &target, &findings);
    if (target.count && sends)
        copy_to_nodes(&(struct strings){argv, (size_t)count - 1}, target.nodes, target.count,
                      guest_path(destination), &findings);
    else if (target.count)
        copy_from_nodes(target.nodes, target.count, guest_path(argv[0]), destination,
                        !names_one_guest(argv[0]), &findings);
    return findings_conclude(&findings, as_json, NULL);
}
