#include "runtime/launch/job/host_choice.h"

#include "agent/shared/base/map.h"
#include "agent/shared/base/text.h"
#include "runtime/launch/job/mapping.h"

static char *read_binding(struct request *request, const struct slot_entry *host)
{
    struct binding_policy of_job = request->binding;

    request->binding = (struct binding_policy){.bind_to = LEVEL_DEFAULT, .map_by = LEVEL_DEFAULT};
    AUTO_FREE char *complaint = mapping_read_binding(request, host->binding);

    *APPEND(request->node_bindings, request->node_binding_count) =
        (struct node_binding){xstrdup(host->name), request->binding};
    request->binding = of_job;
    return complaint ? text_format("binding= of %s: %s", host->name, complaint) : NULL;
}

/* A host keeps the file's slots, unless -H counts them. */
static char *choose_among(struct slot_list *file, struct slot_list *named)
{
    AUTO_MAP struct map places = {0};

    slots_merge(file);
    slots_merge(named);
    for (size_t i = 0; i < file->count; i++)
        map_put(&places, file->entries[i].name)->number = i;
    for (struct slot_entry *host = named->entries; host < named->entries + named->count; host++) {
        const struct map_entry *place = map_find(&places, host->name);

        if (!place)
            return text_format("-H chooses among the hostfile's hosts, and %s is not one of them. "
                               "To add it, use --add-host",
                               host->name);
        host->slots = host->slots ? host->slots : file->entries[place->number].slots;
        host->most = file->entries[place->number].most;
    }
    return NULL;
}

static bool are_the_same(const struct slot_list *one, const struct slot_list *other)
{
    bool same = one->count == other->count;

    for (size_t i = 0; same && i < one->count; i++)
        same = text_equal(one->entries[i].name, other->entries[i].name) &&
               one->entries[i].slots == other->entries[i].slots &&
               one->entries[i].most == other->entries[i].most;
    return same;
}

/* Starting again at the first slot would crowd some nodes, and leave others idle. */
static void share_slots(const struct request *request, struct app_request *app)
{
    const struct placement_policy *policy = &request->placement;

    if (app == request->apps || app->hosts.count < 2 || policy->by_line ||
        !(request->binding.per_object || placement_has_slots(&app->hosts, *policy)))
        return;
    for (size_t i = 0; &request->apps[i] < app; i++) {
        if (are_the_same(&request->apps[i].hosts, &app->hosts)) {
            slots_clear(&app->hosts);
            app->lender = i;
            return;
        }
    }
}

char *host_choice_settle(struct request *request, struct app_request *app)
{
    char *complaint = NULL;

    for (size_t i = 0; !complaint && i < app->hostfile.count; i++) {
        if (app->hostfile.entries[i].binding)
            complaint = read_binding(request, &app->hostfile.entries[i]);
    }
    if (app->hosts.count == 0)
        slots_move(&app->hosts, &app->hostfile);
    else if (!complaint && app->hostfile.count > 0)
        complaint = choose_among(&app->hostfile, &app->hosts);
    share_slots(request, app);
    return complaint;
}
