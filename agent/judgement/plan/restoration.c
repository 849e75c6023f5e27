#include "agent/judgement/plan/restoration.h"

#include "agent/shared/base/address.h"
#include "agent/shared/base/text.h"

void restoration_clear(struct restoration *restoration)
{
    map_clear(&restoration->guests);
}

static void choose_all(struct restoration *restoration, const struct description *description,
                       const struct backup_manifest *backup, struct findings *findings)
{
    for (size_t i = 0; i < description->guest_count; i++) {
        const char *name = description->guests[i].name;

        if (backup_find_guest(backup, name))
            map_put(&restoration->guests, name)->number = i;
        else
            findings_note(findings, FINDING_BACKUP_PARTIAL, name, "it is not in the backup");
    }
    restoration->home = backup->home.checksum && description->home.shared;
    for (size_t i = 0; i <= backup->guest_count; i++) {
        const char *name = i < backup->guest_count ? backup->guests[i].spec.name : NULL;

        if (name ? !map_find(&restoration->guests, name)
                 : backup->home.checksum && !restoration->home)
            finding_fix(findings_warning(findings, FINDING_BACKUP_PARTIAL, name ? name : "/home",
                                         "the description lacks it, so it is not restored"),
                        "describe it, and restore it then");
    }
    if (!restoration->guests.count && !restoration->home)
        findings_error(findings, FINDING_BACKUP_PARTIAL, NULL,
                       "the backup holds nothing that is described");
}

int restoration_choose(struct restoration *restoration, const struct description *description,
                       const struct backup_manifest *backup, struct findings *findings)
{
    if (!text_equal(description->name, backup->settings.name)) {
        finding_fix(findings_error(findings, FINDING_BACKUP_FOLDER_UNFIT, NULL,
                                   "the backup is of cluster %s, and the description of %s",
                                   backup->settings.name, description->name),
                    "name that cluster's description, or leave --file out");
        return -1;
    }
    if (!restoration->guests.count && !restoration->home)
        choose_all(restoration, description, backup, findings);
    for (size_t i = 0; i <= restoration->guests.count; i++) {
        const char *name =
            i < restoration->guests.count ? restoration->guests.entries[i]->key : NULL;

        if (name ? !backup_find_guest(backup, name) : restoration->home && !backup->home.checksum)
            finding_fix(findings_error(findings, FINDING_BACKUP_PARTIAL, name ? name : "/home",
                                       "it is not in the backup"),
                        "find one that has it with --list, and choose that with --number");
    }
    if (restoration->home && !description->home.shared)
        finding_fix(findings_error(findings, FINDING_BACKUP_PARTIAL, "/home",
                                   "the description has no shared home"),
                    "describe it, and restore it then");
    return findings_failed(findings) ? -1 : 0;
}

const struct guest_record *restoration_find_guest(const struct site *site, const char *name,
                                                  size_t *host)
{
    for (*host = 0; *host < site->description->host_count; ++*host) {
        const struct guest_record *record =
            cluster_find_guest(site_cluster(site, &site->hosts[*host]), name);

        if (record)
            return record;
    }
    return NULL;
}

static bool guest_is_gone(const struct site *site, const char *name)
{
    size_t host;
    const struct guest_record *record = restoration_find_guest(site, name, &host);

    return !record || record->creating || record->removing || record->vacated;
}

const struct home_record *restoration_find_home(const struct site *site, size_t *host)
{
    for (*host = 0; *host < site->description->host_count; ++*host) {
        const struct home_record *home = site_home(site, &site->hosts[*host]);

        if (home && home->has_file && !home->spec.off)
            return home;
    }
    return NULL;
}

/* Maps each address that a described guest has, or is to have, to that guest's name. */
static void list_addresses(const struct site *site, struct map *holders)
{
    const struct description *description = site->description;

    for (const struct guest_description *guest = description->guests;
         guest < description->guests + description->guest_count; guest++) {
        size_t host;
        const struct guest_record *record = restoration_find_guest(site, guest->name, &host);

        if (record)
            map_set_text(holders, address_text(record->spec.address).text, "%s", guest->name);
        if (guest->address)
            map_set_text(holders, address_text(guest->address).text, "%s", guest->name);
    }
}

/* Chooses each guest that has no disk, and to which `up` would give an empty one or none. */
static void recall_guests(struct restoration *restoration, const struct site *site,
                          struct description *description, struct findings *findings)
{
    const struct fabric_description *fabric = &description->fabric;
    AUTO_MAP struct map holders = {0};

    list_addresses(site, &holders);
    for (size_t i = 0; i < description->guest_count; i++) {
        struct guest_description *guest = &description->guests[i];
        const struct backup_guest *saved = backup_find_guest(site->backup, guest->name);
        size_t host;
        const struct guest_record *record = restoration_find_guest(site, guest->name, &host);

        if (!saved || (record && record->state.has_disk))
            continue;
        if (!map_find(&restoration->guests, guest->name))
            finding_fix(findings_note(findings, FINDING_BACKUP_PARTIAL, guest->name,
                                      "it is gone as well, so it is restored too"),
                        "to do without it, take it out of the description");
        map_put(&restoration->guests, guest->name)->number = i;

        uint32_t address = saved->spec.address;
        const char *holder = map_text(&holders, address_text(address).text);

        if (!guest->address && (!holder || text_equal(holder, guest->name)) &&
            (address & ~(UINT32_MAX >> fabric->prefix_length)) == fabric->subnet)
            guest->address = address;
    }
}

static bool any_host_has_home(const struct site *site)
{
    for (size_t i = 0; i < site->host_count; i++) {
        const struct home_record *home = site_home(site, &site->hosts[i]);

        if (home && home->has_file)
            return true;
    }
    return false;
}

static void fit_home(const struct site *site, struct home_description *home,
                     struct findings *findings)
{
    size_t host;
    const struct home_record *had = restoration_find_home(site, &host);
    uint64_t bytes = site->backup->home.bytes;

    if (home->states_size && home->bytes < bytes)
        finding_fix(findings_error(findings, FINDING_CHANGE_IMPOSSIBLE, "/home",
                                   "the backup's has %s, and cannot shrink to %s",
                                   size_text(bytes).text, size_text(home->bytes).text),
                    "describe a home of at least that size");
    if (!home->states_size)
        home->bytes = had && had->spec.bytes > bytes ? had->spec.bytes : bytes;
    home->states_size = true;
}

void restoration_complete(struct restoration *restoration, const struct site *site,
                          struct description *description, struct findings *findings)
{
    size_t host;

    restoration->creates = restoration->home && !restoration_find_home(site, &host);
    for (size_t i = 0; i < restoration->guests.count; i++)
        restoration->creates |= guest_is_gone(site, restoration->guests.entries[i]->key);
    if (restoration->creates)
        recall_guests(restoration, site, description, findings);
    if (restoration->creates && !restoration->home && description->home.shared &&
        site->backup->home.checksum && !any_host_has_home(site)) {
        finding_fix(findings_note(findings, FINDING_BACKUP_PARTIAL, "/home",
                                  "it is gone as well, so it is restored too"),
                    "to do without it, describe home: {shared: false}");
        restoration->home = true;
    }
    if (restoration->home)
        fit_home(site, &description->home, findings);
}
