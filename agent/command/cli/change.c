/* The commands that plan a change and carry it out: plan, up, down, and those for power. */
#include "agent/command/change/caller.h"
#include "agent/command/cli/change_request.h"
#include "agent/command/cli/commands.h"
#include "agent/command/target/target.h"
#include "agent/shared/base/options.h"
#include "agent/shared/base/text.h"

/* clang-format off */
#define UP_OPTIONS(request)                                                                        \
    {"adopt", .help = "Take over the names of domains that vfloom did not make",                   \
     .flag = &(request).up.adopt},                                                                 \
    {"remove-orphans", .help = "Delete the guests of hosts that the description dropped",          \
     .flag = &(request).up.remove_orphans},                                                        \
    {"delete-home", .help = "Delete a shared home that the description no longer uses",            \
     .flag = &(request).up.delete_home}
/* clang-format on */

int command_plan(int argc, char **argv)
{
    struct request request = REQUEST(.only_plan = true, .needs_images = true, .plan = plan_for_up,
                                     .up.user = cluster_default_user());
    const struct usage usage = {
        .command = "vfloom plan",
        .summary = "Shows what vfloom up would change, and what stands in its way.",
        .example = "vfloom plan -f physics.yaml",
        .options = (const struct option_spec[]){COMMON_OPTIONS(request), UP_OPTIONS(request), {0}},
    };

    options_parse(&usage, argc, argv);
    return carry_out(&request);
}

int command_up(int argc, char **argv)
{
    struct request request = REQUEST(.needs_images = true, .ends_with_check = true,
                                     .plan = plan_for_up, .up.user = cluster_default_user());
    const struct usage usage = {
        .command = "vfloom up",
        .summary = "Makes the hosts match the description, and then checks the cluster. Asks "
                   "before it interrupts or deletes a guest.",
        .example = "vfloom up -f physics.yaml",
        .options =
            (const struct option_spec[]){
                COMMON_OPTIONS(request),
                YES_OPTION(request),
                FORCE_OPTION(request, "Remove busy guests, and end what a move cannot pause"),
                UP_OPTIONS(request),
                BOOT_OPTION(request),
                {"no-check", .help = "Leave out the check", .flag = &request.skips_check},
                {0},
            },
    };

    options_parse(&usage, argc, argv);
    return carry_out(&request);
}

static void plan_for_down(const struct request *request, const struct site *site, struct plan *plan,
                          struct findings *findings)
{
    (void)request;
    plan_down(site, plan, findings);
}

int command_down(int argc, char **argv)
{
    struct request request = REQUEST(.plan = plan_for_down);
    const struct usage usage = {
        .command = "vfloom down",
        .summary = "Removes the cluster's guests with their disks and the shared home, and leaves "
                   "the hosts as they "
                   "were found. Lists the disks and asks first.",
        .example = "vfloom down -f physics.yaml --yes",
        .options =
            (const struct option_spec[]){
                COMMON_OPTIONS(request),
                YES_OPTION(request),
                FORCE_OPTION(request, "Even while jobs run, or some hosts do not answer"),
                {0},
            },
    };

    options_parse(&usage, argc, argv);
    request.tolerates_silent_hosts = request.consent.force;
    return carry_out(&request);
}

static void plan_for_power(const struct request *request, const struct site *site,
                           struct plan *plan, struct findings *findings)
{
    AUTO_MAP struct map chosen = {0};

    target_choose_guests(site->description, request->guests, &chosen, findings);
    plan_power(site, request->power, &chosen, plan, findings);
}

static int power_command(enum action action, const char *summary, int argc, char **argv)
{
    struct request request =
        REQUEST(.plan = plan_for_power, .power = action, .tolerates_silent_hosts = true,
                .needs_images = action != ACTION_STOP, .consent.expects_interruptions = true);
    AUTO_FREE char *command = text_format("vfloom %s", action_names[action]);
    AUTO_FREE char *example = text_format("%s 'vcn[01-04]'", command);
    const struct option_spec force = FORCE_OPTION(request, "Even while jobs run in them");
    struct option_spec boot = BOOT_OPTION(request);

    /* stop boots nothing, but scripts may pass what the first release's manual showed. */
    if (action == ACTION_STOP)
        boot.help = NULL;

    const struct usage usage = {
        .command = command,
        .operands = "[GUESTS...]",
        .summary = summary,
        .example = example,
        .options =
            (const struct option_spec[]){
                COMMON_OPTIONS(request),
                YES_OPTION(request),
                boot,
                action == ACTION_REBUILD ? force : (struct option_spec){0},
                {0},
            },
    };
    struct strings operands = {.count = (size_t)options_parse(&usage, argc, argv), .items = argv};
    AUTO_FREE char *guests = request.guests = operands.count ? strings_join(&operands, ",") : NULL;

    return carry_out(&request);
}

int command_stop(int argc, char **argv)
{
    return power_command(
        ACTION_STOP,
        "Shuts guests down, by default all. They keep their disks, VFs and "
        "identities, and stay off when their host reboots. Asks first if one is busy.",
        argc, argv);
}

int command_start(int argc, char **argv)
{
    return power_command(ACTION_START,
                         "Starts guests, by default all, and returns when they can be used.", argc,
                         argv);
}

int command_restart(int argc, char **argv)
{
    return power_command(ACTION_RESTART,
                         "Shuts guests down, by default all, starts them, and returns when they "
                         "can be used. Asks first if one is busy.",
                         argc, argv);
}

int command_rebuild(int argc, char **argv)
{
    return power_command(ACTION_REBUILD,
                         "Gives guests, by default all, a fresh disk from the present image. "
                         "Lists the disks and asks first.",
                         argc, argv);
}
