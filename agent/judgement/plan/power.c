/* Plans that take guests as their hosts record them, whatever the description now says. */
#include "agent/judgement/plan/copies.h"
#include "agent/judgement/plan/home.h"
#include "agent/judgement/plan/orders.h"
#include "agent/judgement/plan/saving.h"

void plan_down(const struct site *site, struct plan *plan, struct findings *findings)
{
    plan_begin(plan, site);
    for (size_t i = 0; i < site->host_count; i++) {
        const struct cluster_record *cluster = site_cluster(site, &site->hosts[i]);

        if (site_need_libvirt(&site->hosts[i], findings) < 0)
            continue;
        for (size_t j = 0; cluster && j < cluster->guest_count; j++)
            plan_remove(plan, i, &cluster->guests[j]);
        plan->hosts[i].order.for_good = true;
        home_plan_removal(plan, i);
        if (site_is_drained(site, &site->hosts[i]))
            plan_add(plan, ACTION_UNDRAIN, i, NULL, NULL);
    }
    plan_finish(plan, findings);
}

static void plan_stop(struct plan *plan, size_t host, const struct guest_record *guest)
{
    if (guest->stopped && !guest->state.running && !guest->state.has_memory)
        return;
    change_interrupts(plan_add(plan, ACTION_STOP, host, guest->spec.name, NULL), guest);
    strings_add(&plan->hosts[host].order.stop, guest->spec.name);
}

static void plan_start(struct plan *plan, enum action action, size_t host,
                       const struct guest_record *guest, const struct guest_description *described,
                       struct findings *findings)
{
    const struct guest_state *state = &guest->state;
    struct host_order *order = &plan->hosts[host].order;
    struct guest_spec spec = guest->spec;

    if (action == ACTION_START && state->answers && state->config_id && !state->released)
        return;
    if (guest->vacated && !site_place_is_free(plan->site, &plan->site->hosts[host], guest)) {
        finding_fix(findings_error(findings, FINDING_VF_IN_USE, spec.name,
                                   "its VF or its cores went to another while it was suspended"),
                    "give it others: vfloom resume, or vfloom up");
        return;
    }
    if (action != ACTION_REBUILD && !state->has_disk && !guest->creating) {
        refuse_lost_disk(spec.name, findings);
        return;
    }
    struct change *change = plan_add(plan, action, host, spec.name, NULL);

    if (action == ACTION_REBUILD) {
        change_deletes(change, plan->site, guest);
        strings_add(&order->wipe, spec.name);
        plan_fresh_image(plan, described, &spec, findings);
    } else if (action == ACTION_RESTART) {
        change_interrupts(change, guest);
        strings_add(&order->stop, spec.name);
    }
    plan_fresh_tools(plan, &spec);
    plan_run(plan, host, &spec);
}

void plan_power(const struct site *site, enum action action, const struct map *chosen,
                struct plan *plan, struct findings *findings)
{
    const struct description *description = site->description;
    AUTO_FREE bool *seen = xcalloc(description->guest_count, sizeof *seen);

    plan_begin(plan, site);
    for (size_t i = 0; i < site->host_count; i++) {
        const struct cluster_record *cluster = site_cluster(site, &site->hosts[i]);

        for (size_t j = 0; cluster && j < cluster->guest_count; j++) {
            const struct guest_record *guest = &cluster->guests[j];
            const struct map_entry *place = map_find(chosen, guest->spec.name);

            if (guest->removing || site_is_spare_copy(site, guest) || !place || seen[place->number])
                continue;
            const struct guest_description *described = &description->guests[place->number];

            seen[place->number] = true;
            if (site_need_libvirt(&site->hosts[i], findings) < 0)
                continue;
            if (guest_is_moving(guest))
                findings_error(findings, FINDING_MOVE_UNFINISHED, guest->spec.name,
                               "its move was cut short");
            else if (action == ACTION_STOP)
                plan_stop(plan, i, guest);
            else
                plan_start(plan, action, i, guest, described, findings);
        }
    }
    for (size_t i = 0; action != ACTION_STOP && i < site->host_count; i++)
        home_plan_resumption(plan, i, findings);
    for (size_t i = 0; i < chosen->count; i++) {
        if (!seen[chosen->entries[i]->number])
            findings_error(findings, FINDING_GUEST_DOWN, chosen->entries[i]->key,
                           "no host that answers has this guest");
    }
    plan_finish(plan, findings);
}
