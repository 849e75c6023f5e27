#include "agent/judgement/plan/moves.h"

#include "agent/judgement/plan/difference.h"
#include "agent/judgement/plan/equipment_text.h"
#include "agent/judgement/plan/orders.h"
#include "agent/judgement/plan/saving.h"
#include "agent/shared/base/text.h"

bool plan_avoids_host(const struct plan *plan, const struct site_host *host)
{
    return site_is_drained(plan->site, host) || text_equal(host->name, plan->relocation.drain);
}

static const struct site_host *need_host(const struct site *site, const char *name,
                                         struct findings *findings)
{
    const struct site_host *host = site_find_host(site, name);

    if (!host)
        finding_fix(findings_error(findings, FINDING_DESCRIPTION_INVALID, NULL,
                                   "cluster %s has no host named %s", site->description->name,
                                   name),
                    "correct the name, or add the host to the description");
    return host;
}

static int judge_request(const struct plan *plan, struct findings *findings)
{
    const struct relocation *asked = &plan->relocation;
    const struct site *site = plan->site;
    const char *name = asked->to ? asked->to : asked->drain;
    const struct site_host *host = name ? need_host(site, name, findings) : NULL;
    size_t usable = 0;

    for (size_t i = 0; i < site->description->host_count; i++)
        usable += !plan_avoids_host(plan, &site->hosts[i]);
    if (host && asked->to && plan_avoids_host(plan, host))
        findings_error(findings, FINDING_HOST_DRAINED, host->name, "it is drained");
    else if (!usable)
        finding_fix(findings_error(findings, FINDING_HOST_DRAINED, NULL,
                                   "the cluster would have no host that is not drained"),
                    "add a host to the description, or give one back: vfloom drain --undo HOST");
    return findings_failed(findings) ? -1 : 0;
}

static void refuse_edits(const char *where, struct findings *findings)
{
    finding_fix(findings_error(findings, FINDING_CHANGE_IMPOSSIBLE, where,
                               "the description asks for a change here that has not been made"),
                "see it with vfloom plan, and make it with vfloom up; or undo the edit");
}

static void relocate(struct plan *plan, struct planned_guest *guest, const char *to,
                     struct findings *findings)
{
    const struct guest_record *record = guest->record;
    struct host_plan *work = &plan->hosts[guest->from];
    bool leaves = !text_equal(to, plan->site->hosts[guest->from].name);
    bool must_boot = guest_must_boot(plan, guest);
    AUTO_FREE char *otherwise = text_format("give --offline, which shuts it down first%s",
                                            plan->relocation.only_places ? "" : ", to vfloom move");

    guest->placed = false;
    guest->relocates = true;
    guest->wanted_host = to;
    guest->keeps_memory = (record->state.running || record->state.has_memory) && !must_boot &&
                          !(leaves && plan->relocation.offline);
    guest->spec.moves += leaves;
    strings_add(record->vacated ? &work->displaced : &work->leaving, record->spec.name);
    if (must_boot && plan->relocation.only_places)
        refuse_edits(record->spec.name, findings);
    else if (leaves && (record->creating || record->former_image.disk || !record->state.has_disk))
        finding_fix(findings_error(findings, FINDING_MOVE_IMPOSSIBLE, record->spec.name,
                                   "its disk is gone, or has not been finished"),
                    "leave it on %s until vfloom up or vfloom rebuild has mended it",
                    plan->site->hosts[guest->from].name);
    else if (guest->keeps_memory && record->state.running)
        guest_can_be_saved(record, otherwise, findings);
}

static void choose_for_existing(struct plan *plan, struct planned_guest *guest,
                                struct findings *findings)
{
    const struct relocation *asked = &plan->relocation;
    const struct site_host *home = &plan->site->hosts[guest->from];
    const char *name = guest->spec.name, *described = guest->wanted_host;
    bool is_named = asked->guests && map_find(asked->guests, name);
    const char *to = is_named ? asked->to : asked->only_places ? NULL : described;

    if (asked->only_places && guest_loses_a_service(plan, guest))
        refuse_edits(name, findings);
    if (is_named && described && !text_equal(described, to))
        finding_fix(
            findings_warning(findings, FINDING_GUEST_DRIFTED, name,
                             "the description ties it to %s, so vfloom up will move it there",
                             described),
            "set its host to %s in the description", to);
    if (text_equal(home->name, asked->drain))
        relocate(plan, guest, described, findings);
    else if (to && !text_equal(to, home->name))
        relocate(plan, guest, to, findings);
    else if (guest->record->vacated && !site_place_is_free(plan->site, home, guest->record))
        relocate(plan, guest, home->name, findings);
}

void moves_choose(struct plan *plan, struct findings *findings)
{
    const struct site *site = plan->site;
    AUTO_MAP struct map avoided = {0};

    if (judge_request(plan, findings) < 0)
        return;
    for (size_t i = 0; i < site->description->host_count; i++) {
        if (plan_avoids_host(plan, &site->hosts[i]))
            map_put(&avoided, site->hosts[i].name);
    }
    for (struct planned_guest *guest = plan->guests;
         guest < plan->guests + site->description->guest_count; guest++) {
        const char *described = guest->described->host;

        guest->wanted_host = described && !map_find(&avoided, described) ? described : NULL;
        if (guest->placed) {
            choose_for_existing(plan, guest, findings);
        } else if (guest->record) { /* its removal was cut short, and its disk ties it */
            guest->wanted_host = site->hosts[guest->from].name;
            if (plan->relocation.only_places)
                refuse_edits(guest->spec.name, findings);
        }
    }
}

static bool stays_off(const struct plan *plan, const struct guest_record *guest)
{
    return plan->relocation.only_places && !guest->state.running &&
           (guest->stopped || (guest->vacated && !plan->relocation.resumes));
}

static void add_move(struct plan *plan, const struct planned_guest *guest)
{
    const struct guest_record *record = guest->record;
    const char *files[] = IMAGE_SPEC_FILES(&guest->spec.image),
               *tools = guest->keeps_memory ? record->state.run.tools : NULL;
    struct move *move = APPEND(plan->moves, plan->move_count);

    *move = (struct move){.guest = guest,
                          .from = guest->from,
                          .to = guest->host,
                          .stays_off = stays_off(plan, record)};
    for (size_t i = 0; i <= COUNT_OF(files); i++) {
        const char *file = i < COUNT_OF(files) ? files[i] : tools;

        if (!plan_send(plan, move->to, file) && !strings_contain(&move->images, file))
            strings_add(&move->images, file);
    }
    plan->hosts[move->from].has_work = true;
}

void plan_relocated_guest(struct plan *plan, struct planned_guest *guest, struct findings *findings)
{
    const struct guest_record *record = guest->record;
    bool leaves = guest->host != guest->from, is_off = stays_off(plan, record);
    AUTO_STRINGS struct strings phrases = {0};
    bool interrupts = guest_list_edits(plan, guest, &phrases, findings);
    AUTO_FREE char *place = equipment_summary(&guest->spec.equipment);

    if (!leaves && is_off)
        return;
    if (interrupts && plan->relocation.only_places)
        refuse_edits(record->spec.name, findings);
    plan_fresh_tools(plan, &guest->spec);

    AUTO_FREE char *edits = strings_join(&phrases, "; ");
    AUTO_FREE char *detail = text_format(
        "%s%s%s to VF %u%s%s%s%s", leaves ? "from " : "its place was taken, so it goes",
        leaves ? plan->site->hosts[guest->from].name : "",
        !leaves               ? ""
        : guest->keeps_memory ? ", with its memory,"
                              : ", with its disk only,",
        guest->spec.vf, place ? "; " : "", place ? place : "", *edits ? "; " : "", edits);
    enum action action = leaves ? ACTION_MOVE : guest->keeps_memory ? ACTION_RESUME : ACTION_START;
    struct change *change = plan_add(plan, action, guest->host, record->spec.name, detail);

    if (interrupts || !guest->keeps_memory)
        change_interrupts(change, record);
    if (leaves) {
        add_move(plan, guest);
        return;
    }
    if (!guest->keeps_memory)
        strings_add(&plan->hosts[guest->host].order.stop, record->spec.name);
    plan_run(plan, guest->host, &guest->spec);
}

bool moves_concern(const struct plan *plan, const struct guest_record *guest, enum action action)
{
    const struct guest_state *state = &guest->state;

    if (!plan->relocation.only_places)
        return true;
    if (!state->running)
        return !stays_off(plan, guest) &&
               (guest_is_moving(guest) || state->has_memory || guest->vacated || guest->restarting);
    return action != ACTION_MEND || guest_is_moving(guest) || state->released || state->paused ||
           (state->answers && !state->holds_vf);
}

static bool is_an_edit(const struct change *change)
{
    switch (change->action) {
    case ACTION_MOVE:
    case ACTION_MOVE_HOME:
        return false;
    case ACTION_CREATE:
    case ACTION_REMOVE:
    case ACTION_MAKE_HOME:
    case ACTION_KEEP_HOME:
        return true;
    default:
        return change->interrupts || change->deletes;
    }
}

static void add_undrain(struct plan *plan, size_t host)
{
    plan_add(plan, ACTION_UNDRAIN, host, NULL, "guests may be placed there again");
    plan->hosts[host].order.undrain = true;
}

/* A guest that stays off gets no order, but its host must still record the settings: later commands
 * read from any one host where the home is, and which ids the users have. An edit of the fabric
 * would then count as made, although that guest has not had it. */
static void inform_idle_hosts(struct plan *plan, struct findings *findings)
{
    const struct site *site = plan->site;

    for (size_t i = 0; i < site->description->host_count; i++) {
        const struct cluster_record *cluster = site_cluster(site, &site->hosts[i]);

        if (cluster && !plan->hosts[i].has_work)
            plan->hosts[i].has_work =
                !record_equal(&cluster_spec_type, &cluster->spec, &plan->settings);
    }
    for (const struct planned_guest *guest = plan->guests;
         guest < plan->guests + site->description->guest_count; guest++) {
        if (guest->record && guest->host == guest->from &&
            !moves_concern(plan, guest->record, ACTION_START) && guest_has_fabric_edit(plan, guest))
            refuse_edits(guest->spec.name, findings);
    }
}

void moves_finish(struct plan *plan, struct findings *findings)
{
    const struct site *site = plan->site;

    for (size_t i = 0; plan->relocation.only_places && i < plan->change_count; i++) {
        if (is_an_edit(&plan->changes[i]))
            refuse_edits(plan->changes[i].guest ? plan->changes[i].guest : "/home", findings);
    }
    for (size_t i = 0; i < site->host_count; i++) {
        bool is_drained = site_is_drained(site, &site->hosts[i]);

        if (is_drained && !site->hosts[i].described)
            add_undrain(plan, i);
        if (is_drained || !text_equal(site->hosts[i].name, plan->relocation.drain))
            continue;
        plan_add(plan, ACTION_DRAIN, i, NULL, "no guest of the cluster is placed there any more");
        plan->hosts[i].order.drain = true;
    }
    if (plan->relocation.only_places && plan->change_count)
        inform_idle_hosts(plan, findings);
}

void plan_undrain(const struct site *site, const char *name, struct plan *plan,
                  struct findings *findings)
{
    const struct site_host *host = need_host(site, name, findings);

    plan_begin(plan, site);
    if (host && site_is_drained(site, host))
        add_undrain(plan, (size_t)(host - site->hosts));
    plan_finish(plan, findings);
}
