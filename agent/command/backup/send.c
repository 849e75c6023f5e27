#include "agent/command/backup/send.h"

#include "agent/command/backup/images.h"
#include "agent/command/backup/volume.h"
#include "agent/command/target/keepalive.h"
#include "agent/shared/base/parallel.h"
#include "agent/shared/base/progress.h"

#include <sys/stat.h>

enum {
    HOSTS_AT_ONCE = 4
};

void backup_offer_images(const struct backup_folder *folder, const struct backup_manifest *manifest,
                         struct image_set *images)
{
    AUTO_STRINGS struct strings sums = {0};
    struct stat status;

    for (size_t i = 0; i < manifest->guest_count; i++)
        backup_list_images(&manifest->guests[i].spec.image, &sums);
    for (size_t i = 0; i < sums.count; i++) {
        AUTO_FREE char *path = backup_image_path(folder, sums.items[i]);

        if (stat(path, &status) == 0)
            image_set_add_file(images, sums.items[i], path, (uint64_t)status.st_size);
    }
}

struct sending {
    const struct backup_folder *folder;
    unsigned number;
    struct plan *plan;
    struct host_link *links;
    struct findings *findings; /* one list for each host */
};

static int send_volume(const struct sending *sending, const struct guest_spec *guest,
                       struct host_link *link, struct findings *findings)
{
    if (volume_send(sending->folder, sending->number, guest, sending->plan->site->description->name,
                    link, findings) < 0)
        return -1;
    progress_step("%s: received %s", link->node.name, volume_name(guest));
    return 0;
}

static void send_to_host(void *context, size_t host)
{
    const struct sending *sending = context;
    struct host_plan *work = &sending->plan->hosts[host];
    struct host_link *link = &sending->links[host];
    struct findings *findings = &sending->findings[host];
    const struct site *site = sending->plan->site;

    for (size_t i = 0; i < work->send.count; i++) {
        const struct image_file *file = image_set_file(&site->images, work->send.items[i]);

        if (backup_image_send(file->path, file->sha256, link, findings) < 0)
            return;
    }
    strings_clear(&work->send);
    for (size_t i = 0; i < work->order.restore.count; i++) {
        const struct backup_guest *guest =
            backup_find_guest(site->backup, work->order.restore.items[i]);

        if (send_volume(sending, &guest->spec, link, findings) < 0)
            return;
    }
    if (work->order.restore_home)
        send_volume(sending, NULL, link, findings);
}

int backup_send(const struct backup_folder *folder, unsigned number, struct plan *plan,
                struct host_link *links, struct findings *findings)
{
    size_t count = plan->site->host_count;
    AUTO_FREE struct findings *each = xcalloc(count, sizeof *each);
    struct sending sending = {folder, number, plan, links, each};
    AUTO_KEEPALIVE *keepalive = keepalive_start(links, count, KEEPALIVE_SECONDS);

    parallel_for(count, HOSTS_AT_ONCE, send_to_host, &sending);
    progress_clear();
    for (size_t i = 0; i < count; i++)
        findings_move(findings, &each[i]);
    return findings_failed(findings) ? -1 : 0;
}
