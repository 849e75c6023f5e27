#include "agent/command/target/target.h"

#include "agent/command/target/host_link.h"
#include "agent/data/description/piped.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/hostlist.h"
#include "agent/shared/base/parallel.h"
#include "agent/shared/base/text.h"

#include <limits.h>
#include <unistd.h>

enum {
    ANSWER_SECONDS = 30
};

void target_clear(struct target *target)
{
    free(target->nodes);
    free(target->guests);
    description_free(target->description);
    findings_clear(&target->faults);
    strings_clear(&target->storage);
    *target = (struct target){0};
}

static const char *keep(struct target *target, const char *text)
{
    strings_add(&target->storage, text);
    return target->storage.items[target->storage.count - 1];
}

static int expand(const char *list, struct strings *names, struct findings *findings)
{
    const char *complaint = hostlist_expand(list, names);

    for (size_t i = 0; !complaint && i < names->count; i++) {
        if (names->items[i][0] == '-')
            complaint = "a name cannot start with a dash";
    }
    if (!complaint && names->count == 0)
        complaint = "it is empty";
    if (!complaint)
        return 0;
    finding_fix(findings_error(findings, FINDING_DESCRIPTION_INVALID, NULL,
                               "cannot use the list '%s': %s", list, complaint),
                "write names and ranges like this: node[01-04],login");
    return -1;
}

int target_name_machines(const char *list, const char *ssh_config, struct target *target,
                         struct findings *findings)
{
    AUTO_STRINGS struct strings names = {0};
    AUTO_MAP struct map seen = {0};

    if (expand(list, &names, findings) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++) {
        const char *name = keep(target, names.items[i]);

        if (map_put(&seen, name)->number++)
            continue;
        *APPEND(target->nodes, target->count) = (struct node){
            .name = name, .destination = node_destination(name), .ssh_config = ssh_config};
    }
    return 0;
}

int target_choose_guests(const struct description *description, const char *list,
                         struct map *chosen, struct findings *findings)
{
    AUTO_MAP struct map all = {0};
    AUTO_STRINGS struct strings names = {0}, known = {0};

    for (size_t i = 0; i < description->guest_count; i++) {
        map_put(list ? &all : chosen, description->guests[i].name)->number = i;
        strings_add(&known, description->guests[i].name);
    }
    if (list && expand(list, &names, findings) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++) {
        const struct map_entry *guest = map_find(&all, names.items[i]);

        if (!guest) {
            AUTO_FREE char *guests = hostlist_compress(&known);

            finding_fix(findings_error(findings, FINDING_DESCRIPTION_INVALID, NULL,
                                       "cluster %s has no guest named %s", description->name,
                                       names.items[i]),
                        "choose among %s", guests);
            return -1;
        }
        map_put(chosen, guest->key)->number = guest->number;
    }
    return 0;
}

struct node host_node(const struct host_description *host)
{
    return (struct node){.name = host->name,
                         .destination = node_destination(host->name),
                         .ssh_config = host->ssh_config};
}

struct host_answer {
    struct host_reply reply;
    struct findings findings;
    bool is_current;
};

struct guest_search {
    const struct description *description;
    bool judges;
    struct host_answer *answers;
};

static void ask_host(void *context, size_t index)
{
    struct guest_search *search = context;
    struct host_answer *answer = &search->answers[index];
    struct node host = host_node(&search->description->hosts[index]);
    struct host_link link;

    if (host_link_open(&link, &host, &answer->findings) < 0)
        return;
    answer->is_current = !link.lacks;
    host_link_call(&link,
                   (struct host_request){.op = "guests",
                                         .cluster = search->description->name,
                                         .judge = search->judges},
                   &answer->reply, ANSWER_SECONDS, &answer->findings);
    host_link_close(&link);
}

/* Those of the chosen guests, and those of their hosts. */
static void take_faults(struct target *target, const struct findings *faults, const char *host,
                        const struct map *chosen)
{
    for (size_t i = 0; i < faults->count; i++) {
        const struct finding *fault = faults->items[i];

        if (!fault->where.count || map_find(chosen, fault->where.items[0]))
            findings_add_copy(&target->faults, fault, host);
    }
}

struct location {
    struct target_guest guest; /* has no rails if no host has the guest */
    bool running;
    bool can_follow; /* its host's agent lets streams follow a move */
};

static const struct target_rail *keep_rails(struct target *target, const struct listed_guest *guest)
{
    struct target_rail *rails = xcalloc(1 + guest->further_rail_count, sizeof *rails);

    strings_take(&target->storage, (char *)rails);
    rails[0] = (struct target_rail){keep(target, guest->adapter), guest->address};
    for (size_t i = 0; i < guest->further_rail_count; i++)
        rails[i + 1] = (struct target_rail){keep(target, guest->further_rails[i].adapter),
                                            guest->further_rails[i].address};
    return rails;
}

/* Fills in the location of each chosen guest, by its place in the description. */
static void locate_guests(struct target *target, bool judges, const struct map *chosen,
                          struct location *locations, struct findings *findings)
{
    const struct description *description = target->description;
    AUTO_FREE struct host_answer *answers = xcalloc(description->host_count, sizeof *answers);

    parallel_for(description->host_count, PARALLEL_DEFAULT_FAN_OUT, ask_host,
                 &(struct guest_search){description, judges, answers});
    for (size_t host = 0; host < description->host_count; host++) {
        struct host_reply *reply = &answers[host].reply;
        bool has_chosen = false;

        for (size_t i = 0; !findings_failed(&answers[host].findings) && i < reply->guest_count;
             i++) {
            const struct listed_guest *guest = &reply->guests[i];
            const struct map_entry *place = map_find(chosen, guest->name);

            /* A move that was cut short can leave a copy behind. */
            if (!place || locations[place->number].running)
                continue;
            locations[place->number] = (struct location){
                {&description->guests[place->number], host_node(&description->hosts[host]),
                 guest->address, keep_rails(target, guest), 1 + guest->further_rail_count},
                guest->running,
                answers[host].is_current};
            has_chosen = true;
        }
        if (has_chosen)
            take_faults(target, &reply->faults, description->hosts[host].name, chosen);
        findings_move(findings, &answers[host].findings);
        host_reply_clear(reply);
    }
}

static void add_guest(struct target *target, const struct target_guest *guest, const char *path)
{
    struct node *node = &target->nodes[target->count];

    target->guests[target->count++] = *guest;
    *node = guest->host;
    node->name = guest->described->name;
    node->cluster = target->description->name;
    node->description = path;
}

static int resolve_cluster(const struct target_options *options, struct target *target,
                           struct findings *findings)
{
    const char *path = options->file ? options->file : DESCRIPTION_DEFAULT_PATH;
    const struct description *description = target->description = description_load(path, findings);
    AUTO_MAP struct map chosen = {0};
    AUTO_FINDINGS struct findings of_hosts = {0};

    if (!description || target_choose_guests(description, options->guests, &chosen, findings) < 0)
        return -1;
    AUTO_FREE struct location *locations = xcalloc(description->guest_count, sizeof *locations);

    locate_guests(target, options->judges, &chosen, locations, &of_hosts);
    const char *kept_path = keep(target, description_lasting_path(path));
    bool all_answered = !findings_failed(&of_hosts);

    target->nodes = xcalloc(description->guest_count, sizeof *target->nodes);
    target->guests = xcalloc(description->guest_count, sizeof *target->guests);
    for (size_t i = 0; i < description->guest_count; i++) {
        const char *name = description->guests[i].name;
        bool exists = locations[i].guest.rails;

        target->lacks_guest |= all_answered && !exists && map_find(&chosen, name);
        if (locations[i].running)
            add_guest(target, &locations[i].guest, locations[i].can_follow ? kept_path : NULL);
        else if (map_find(&chosen, name) && (exists || all_answered))
            findings_error(&of_hosts, FINDING_GUEST_DOWN, name, "the guest %s",
                           exists ? "is not running" : "has not been created");
    }
    /* A silent host does not matter when all the guests asked for are elsewhere. */
    if (target->count == chosen.count)
        return 0;
    findings_fold(&of_hosts);
    findings_move(findings, &of_hosts);
    return -1;
}

static int refuse(struct findings *findings, const char *cause, const char *fix)
{
    finding_fix(findings_error(findings, FINDING_DESCRIPTION_INVALID, NULL, "%s", cause), "%s",
                fix);
    return -1;
}

int target_resolve(const struct target_options *options, struct target *target,
                   struct findings *findings)
{
    char own_name[HOST_NAME_MAX + 1] = "localhost";

    *target = (struct target){0};
    if (options->hosts && (options->file || options->guests))
        return refuse(findings, "--hosts names machines instead of a cluster",
                      "leave out either --hosts, or --file and --guests");
    if (options->hosts)
        return target_name_machines(options->hosts, options->ssh_config, target, findings);
    if (options->ssh_config)
        return refuse(findings, "--ssh-config goes only with --hosts",
                      "for a cluster, put ssh_config under hosts in its description");
    if (options->file || options->guests || file_exists(DESCRIPTION_DEFAULT_PATH))
        return resolve_cluster(options, target, findings);
    gethostname(own_name, sizeof own_name - 1);
    *APPEND(target->nodes, target->count) = (struct node){.name = keep(target, own_name)};
    return 0;
}
