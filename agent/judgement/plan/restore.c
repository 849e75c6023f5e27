#include "agent/judgement/plan/restore.h"

#include "agent/data/cluster/readiness.h"
#include "agent/judgement/plan/home.h"
#include "agent/judgement/plan/orders.h"
#include "agent/shared/base/text.h"

#include <stdio.h>

/* The backup's files belong to numbers, not to names. */
static void refuse_other_uids(const struct cluster_spec *now, const struct cluster_spec *then,
                              struct findings *findings)
{
    for (size_t i = 0; i < now->user_count; i++) {
        for (size_t j = 0; j < then->user_count; j++) {
            const struct cluster_user *user = &now->users[i], *had = &then->users[j];

            if (text_equal(user->name, had->name) != (user->uid == had->uid))
                finding_fix(findings_error(findings, FINDING_CHANGE_IMPOSSIBLE, NULL,
                                           "the backup's files belong to %s as uid %u, and the "
                                           "cluster now has %s as uid %u",
                                           had->name, had->uid, user->name, user->uid),
                            "remove the present cluster with vfloom down, and restore all of it");
        }
    }
}

static void refuse_unsettled(const struct site *site, const struct restoration *restoration,
                             struct findings *findings)
{
    for (size_t i = 0; i < site->host_count; i++) {
        const struct cluster_record *cluster = site_cluster(site, &site->hosts[i]);

        for (size_t j = 0; cluster && j < cluster->guest_count; j++) {
            const struct guest_record *guest = &cluster->guests[j];

            if (guest_is_moving(guest))
                readiness_report_move(guest->spec.name, findings);
            else if (guest->state.has_memory && (restoration->home || restoration->creates))
                finding_fix(findings_error(findings, FINDING_CHANGE_IMPOSSIBLE, guest->spec.name,
                                           "it is suspended"),
                            "run vfloom resume, and restore then");
        }
        if (cluster)
            site_need_libvirt(&site->hosts[i], findings);
    }
}

/* An edit that was never carried out, or an old description, must not cost a guest. */
static void plan_creation(const struct site *site, const struct restoration *restoration,
                          struct up_options options, struct plan *plan, struct findings *findings)
{
    const struct cluster_spec *then = &site->backup->settings;

    options.restores_home = restoration->home;
    if (then->secret)
        snprintf(options.secret, sizeof options.secret, "%s", then->secret);
    if (then->home_secret)
        snprintf(options.home_secret, sizeof options.home_secret, "%s", then->home_secret);
    plan_up(site, &options, plan, findings);
    for (const struct change *change = plan->changes; change < plan->changes + plan->change_count;
         change++) {
        if (change->action == ACTION_MOVE || change->action == ACTION_MOVE_HOME ||
            (site->hosts[change->host].described &&
             (change->action == ACTION_REMOVE || change->action == ACTION_KEEP_HOME)))
            finding_fix(findings_error(findings, FINDING_CHANGE_IMPOSSIBLE,
                                       change->guest ? change->guest : "/home",
                                       "the description asks for a change that is no part of a "
                                       "restore: %s",
                                       action_names[change->action]),
                        "name with --file a description of the cluster as it is now");
    }
}

/* The one that `up` has planned for the guest, or for the home, is taken over. */
static struct change *replace_change(struct plan *plan, enum action action, size_t host,
                                     const char *guest, const char *detail)
{
    for (struct change *change = plan->changes; change < plan->changes + plan->change_count;
         change++) {
        bool is_of_home = change->action == ACTION_MAKE_HOME || change->action == ACTION_SERVE_HOME;

        if (change->host != host || change->action == ACTION_ADOPT ||
            !(guest ? text_equal(change->guest, guest) : is_of_home))
            continue;
        free(change->detail);
        strings_clear(&change->jobs);
        *change = (struct change){
            .action = action, .host = host, .guest = guest, .detail = xstrdup(detail)};
        return change;
    }
    return plan_add(plan, action, host, guest, detail);
}

/* Has it end up running, as `up` has planned or else as it is recorded. */
static struct guest_spec *ordered_spec(struct plan *plan, size_t host, size_t index,
                                       const struct guest_record *record)
{
    struct host_order *order = &plan->hosts[host].order;
    const struct guest_spec *spec = plan->guests ? &plan->guests[index].spec : &record->spec;

    for (size_t i = 0; i < order->guest_count; i++) {
        if (text_equal(order->guests[i].name, spec->name))
            return &order->guests[i];
    }
    struct guest_spec *added = APPEND(order->guests, order->guest_count);

    *added = *spec;
    return added;
}

static void restore_guest(struct plan *plan, size_t index, struct findings *findings)
{
    const struct guest_description *described = &plan->site->description->guests[index];
    size_t host;
    const struct guest_record *record = restoration_find_guest(plan->site, described->name, &host);

    host = plan->guests ? plan->guests[index].host : host;
    struct guest_spec *spec = ordered_spec(plan, host, index, record);
    struct change *change = replace_change(plan, ACTION_RESTORE, host, described->name, NULL);

    plan_fresh_image(plan, described, spec, findings);
    const char *files[] = IMAGE_SPEC_FILES(&spec->image);

    for (size_t i = 0; i < COUNT_OF(files); i++)
        plan_send(plan, host, files[i]);
    strings_add(&plan->hosts[host].order.restore, described->name);
    if (!record)
        return;
    change_deletes(change, plan->site, record);
    strings_add(&plan->hosts[host].order.wipe, described->name);
}

/* What a guest remembers of the home's files would be wrong for the restored ones. */
static void restart_for_home(struct plan *plan, const struct restoration *restoration,
                             struct strings *jobs)
{
    const struct description *description = plan->site->description;

    for (size_t i = 0; i < description->guest_count; i++) {
        const char *name = description->guests[i].name;
        size_t host;
        const struct guest_record *record = restoration_find_guest(plan->site, name, &host);

        if (!record || map_find(&restoration->guests, name) ||
            !(record->state.running || record->state.awaits_start))
            continue;
        struct change *change =
            replace_change(plan, ACTION_RESTART, host, name, "its /home is restored");

        change_interrupts(change, record);
        for (size_t j = 0; j < change->jobs.count; j++)
            strings_addf(jobs, "%s: %s", name, change->jobs.items[j]);
        ordered_spec(plan, host, i, record);
        strings_add(&plan->hosts[host].order.stop, name);
    }
}

static void refuse_undescribed_users_of_home(const struct plan *plan, struct findings *findings)
{
    const struct site *site = plan->site;

    for (size_t i = 0; i < site->host_count; i++) {
        const struct cluster_record *cluster = site_cluster(site, &site->hosts[i]);

        for (size_t j = 0; cluster && j < cluster->guest_count; j++) {
            const struct guest_record *guest = &cluster->guests[j];

            if (guest->state.running && !order_stops_guest(&plan->hosts[i].order, guest->spec.name))
                finding_fix(findings_error(findings, FINDING_CHANGE_IMPOSSIBLE, guest->spec.name,
                                           "it uses the home, and the description lacks it"),
                            "name with --file a description of the cluster as it is now");
        }
    }
}

static void restore_home(struct plan *plan, const struct restoration *restoration,
                         struct findings *findings)
{
    const struct site *site = plan->site;
    size_t host = 0;

    if (!plan->guests)
        restoration_find_home(site, &host);
    while (plan->guests && !text_equal(site->hosts[host].name, plan->settings.home_host))
        host++;
    const struct home_record *had = site_home(site, &site->hosts[host]);
    struct host_order *order = &plan->hosts[host].order;
    AUTO_FREE char *path = home_file_path(site->description->name);
    struct strings jobs = {0};

    if (!order->home.cluster)
        record_copy(&home_spec_type, &order->home, &had->spec);
    if (order->home.bytes < site->backup->home.bytes)
        order->home.bytes = site->backup->home.bytes;
    order->restore_home = true;
    restart_for_home(plan, restoration, &jobs);
    refuse_undescribed_users_of_home(plan, findings);

    struct change *change = replace_change(plan, ACTION_RESTORE_HOME, host, NULL, path);

    change->deletes = had && had->has_file;
    change->jobs = jobs;
}

/* What is restored lies beside what it replaces until it has been proven. */
static void judge_room(const struct plan *plan, size_t index, struct findings *findings)
{
    const struct site *site = plan->site;
    const struct site_host *host = &site->hosts[index];
    const struct host_plan *work = &plan->hosts[index];
    uint64_t need = 0;

    for (size_t i = 0; i < work->send.count; i++)
        need += image_set_file(&site->images, work->send.items[i])->bytes;
    for (size_t i = 0; i < work->order.restore.count; i++)
        need += backup_find_guest(site->backup, work->order.restore.items[i])->disk.used_bytes;
    if (work->order.restore_home)
        need += site_home(site, host) ? site->backup->home.used_bytes : work->order.home.bytes;
    if (need > host->inventory.free_disk_bytes)
        findings_error(findings, FINDING_DISK_SHORT, host->name,
                       "what is restored needs %s under " HOST_STATE_FOLDER ", and %s is free",
                       size_text(need).text, size_text(host->inventory.free_disk_bytes).text);
}

void plan_restore(const struct site *site, const struct restoration *restoration,
                  const struct up_options *options, struct plan *plan, struct findings *findings)
{
    plan_begin(plan, site);
    refuse_unsettled(site, restoration, findings);
    refuse_other_uids(site_settings(site), &site->backup->settings, findings);
    if (restoration->creates && !findings_failed(findings))
        plan_creation(site, restoration, *options, plan, findings);
    if (findings_failed(findings))
        return;
    for (size_t i = 0; i < restoration->guests.count; i++)
        restore_guest(plan, restoration->guests.entries[i]->number, findings);
    if (restoration->home)
        restore_home(plan, restoration, findings);
    for (size_t i = 0; i < site->host_count; i++) {
        if (!restoration->creates && !restoration->home)
            home_plan_resumption(plan, i, findings);
        judge_room(plan, i, findings);
    }
    if (!findings_failed(findings))
        plan_finish(plan, findings);
}
