#include "agent/command/backup/take.h"

#include "agent/command/backup/images.h"
#include "agent/command/backup/volume.h"
#include "agent/command/change/ssh_key.h"
#include "agent/command/target/gate.h"
#include "agent/command/target/keepalive.h"
#include "agent/command/transfer/transfer.h"
#include "agent/judgement/plan/backup.h"
#include "agent/shared/base/parallel.h"
#include "agent/shared/base/progress.h"
#include "agent/shared/base/text.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <time.h>

enum {
    FLUSH_SECONDS = 120,
    STEP_SECONDS = 600,
    /* Each has a qemu-nbd, and all write to one folder. */
    HOSTS_AT_ONCE = 4,
};

struct taking {
    struct survey *survey;
    const struct backup_folder *folder;
    struct backup_manifest *manifest;
    struct backup_manifest previous;
    unsigned previous_number;  /* 0 unless the latest backup can be built on */
    struct findings *findings; /* one list for each host, and then for each guest */
    const char *step;
    atomic_bool has_failed;
};

static size_t host_index(const struct taking *taking, const char *name)
{
    size_t index = 0;

    while (!text_equal(taking->survey->site.hosts[index].name, name))
        index++;
    return index;
}

static bool keeps_home(const struct taking *taking, size_t host)
{
    return taking->manifest->home.bytes &&
           text_equal(taking->manifest->settings.home_host, taking->survey->site.hosts[host].name);
}

static bool takes_part(const struct taking *taking, size_t host)
{
    const struct site *site = &taking->survey->site;

    return site_cluster(site, &site->hosts[host]) || keeps_home(taking, host);
}

/* What was written before the command began is then in the backup, on a disk or in the home. */
static void flush_guest(void *context, size_t index)
{
    const struct taking *taking = context;
    const struct site *site = &taking->survey->site;
    const struct backup_guest *guest = &taking->manifest->guests[index];
    size_t host = host_index(taking, guest->host);
    const struct guest_state *state =
        &cluster_find_guest(site_cluster(site, &site->hosts[host]), guest->spec.name)->state;
    struct node node = taking->survey->links[host].node;

    if (!state->running)
        return;
    node.name = guest->spec.name;
    node.cluster = site->description->name;
    node.as_root = true;
    AUTO_RESULT struct process_result result = state->answers
                                                   ? gate_run(&node, ARGV("sync"), FLUSH_SECONDS)
                                                   : (struct process_result){.status = -1};

    if (result.status != 0)
        finding_fix(findings_warning(&taking->findings[site->host_count + index],
                                     FINDING_BACKUP_PARTIAL, node.name,
                                     "it did not flush its files, so its latest writes may be "
                                     "missing"),
                    "see why with vfloom status, and back up again");
}

static void ask(struct taking *taking, size_t host, const char *step)
{
    const struct host_request request = {
        .op = "moment", .cluster = taking->survey->site.description->name, .step = (char *)step};

    if (takes_part(taking, host) && host_link_call(&taking->survey->links[host], request, NULL,
                                                   STEP_SECONDS, &taking->findings[host]) < 0)
        taking->has_failed = true;
}

static void take_step(void *context, size_t host)
{
    struct taking *taking = context;

    ask(taking, host, taking->step);
}

/* All at once, since the guests wait for the slowest. */
static bool on_all_hosts(struct taking *taking, const char *step)
{
    size_t count = taking->survey->site.host_count;

    taking->step = step;
    parallel_for(count, count, take_step, taking);
    return !taking->has_failed;
}

/* No disk is captured before every guest has stopped, and none goes on before all are captured. So
 * the backup holds no effect without its cause. */
static bool seize_moment(struct taking *taking)
{
    char text[sizeof "2000-01-01T00:00:00Z"];
    struct tm parts;

    progress_update("flushing the guests' files");
    parallel_for(taking->manifest->guest_count, PARALLEL_DEFAULT_FAN_OUT, flush_guest, taking);
    if (!on_all_hosts(taking, HOST_MOMENT_PREPARE))
        return false;
    double start = clock_seconds();

    strftime(text, sizeof text, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &parts));
    taking->manifest->time = xstrdup(text);
    if (!on_all_hosts(taking, HOST_MOMENT_PAUSE) || !on_all_hosts(taking, HOST_MOMENT_CAPTURE) ||
        !on_all_hosts(taking, HOST_MOMENT_RESUME))
        return false;
    taking->manifest->paused_seconds = clock_seconds() - start;
    progress_step("captured the cluster, whose guests were paused for %.1f s",
                  taking->manifest->paused_seconds);
    return true;
}

struct reading {
    struct host_request request;
    struct host_link *link;
    block_taker *take;
    void *context;
    int error; /* of the taker */
};

/* When the folder is full, the rest of the volume is not waited for. The host then drops its
 * snapshots. */
static int take_or_hang_up(void *context, const struct block_frame *frame, const void *content)
{
    struct reading *reading = context;

    if (reading->take(reading->context, frame, content) == 0)
        return 0;
    reading->error = errno;
    shutdown(reading->link->fd, SHUT_RDWR);
    return -1;
}

static int pull(void *source, int sums, uint64_t *bytes, block_taker *take, void *context,
                struct findings *findings)
{
    struct reading *reading = source;
    AUTO_FINDINGS struct findings of_link = {0};

    reading->take = take;
    reading->context = context;
    int result = transfer_pull(reading->link, reading->request, sums, bytes, take_or_hang_up,
                               reading, &of_link);

    if (reading->error)
        host_link_close(reading->link);
    else
        findings_move(findings, &of_link);
    errno = reading->error ? reading->error : errno;
    return result;
}

static void copy_volume(struct taking *taking, size_t host, const struct guest_spec *guest,
                        bool has_parent, struct backup_volume *volume)
{
    struct reading reading = {.link = &taking->survey->links[host],
                              .request = {.op = "read-moment",
                                          .cluster = taking->manifest->settings.name,
                                          .file = guest ? HOST_FILE_DISK : HOST_FILE_HOME,
                                          .guest = guest ? guest->name : NULL}};

    if (taking->has_failed)
        return;
    if (volume_write(taking->folder, guest, has_parent ? taking->previous_number : 0, pull,
                     &reading, volume, &taking->findings[host]) < 0)
        taking->has_failed = true;
    else
        progress_step("copied %s: %s sent", volume_name(guest), size_text(volume->sent_bytes).text);
}

static void copy_from_host(void *context, size_t host)
{
    struct taking *taking = context;
    struct backup_manifest *manifest = taking->manifest;

    if (keeps_home(taking, host))
        copy_volume(taking, host, NULL, taking->previous.home.checksum != NULL, &manifest->home);
    for (size_t i = 0; i < manifest->guest_count; i++) {
        struct backup_guest *guest = &manifest->guests[i];

        if (!text_equal(guest->host, taking->survey->site.hosts[host].name))
            continue;
        const struct backup_guest *before = backup_find_guest(&taking->previous, guest->spec.name);

        copy_volume(taking, host, &guest->spec,
                    before && text_equal(before->spec.image.disk, guest->spec.image.disk),
                    &guest->disk);
    }
    ask(taking, host, HOST_MOMENT_END);
}

/* They never change, so they are copied before the moment, which then need not be held for them. */
static int copy_images(const struct taking *taking, uint64_t *sent, struct findings *findings)
{
    AUTO_STRINGS struct strings images = {0};
    int result = 0;

    for (size_t i = 0, done = 0; result == 0 && i < taking->manifest->guest_count; i++) {
        const struct backup_guest *guest = &taking->manifest->guests[i];
        struct host_link *link = &taking->survey->links[host_index(taking, guest->host)];

        backup_list_images(&guest->spec.image, &images);
        while (result == 0 && done < images.count)
            result = backup_image_fetch(taking->folder, images.items[done++], link, sent, findings);
    }
    return result;
}

/* As after a dead host has come back. Both disks would be written to one file. */
static int refuse_namesakes(const struct backup_manifest *manifest, struct findings *findings)
{
    for (size_t i = 0; i < manifest->guest_count; i++) {
        const struct backup_guest *guest = &manifest->guests[i],
                                  *first = backup_find_guest(manifest, guest->spec.name);

        if (first != guest)
            finding_fix(findings_error(findings, FINDING_BACKUP_FAILED, guest->spec.name,
                                       "both %s and %s have this guest", first->host, guest->host),
                        "see how to settle that with vfloom plan, and back up then");
    }
    return findings_failed(findings) ? -1 : 0;
}

static void find_previous(struct taking *taking, struct findings *findings)
{
    unsigned number = backup_folder_next_number(taking->folder) - 1;
    AUTO_FINDINGS struct findings why = {0};

    if (number && backup_folder_load(taking->folder, number, &taking->previous, &why) == 0)
        taking->previous_number = number;
    for (size_t i = 0; i < why.count; i++)
        findings_add_copy(findings, why.items[i], NULL)->severity = SEVERITY_WARNING;
}

static int copy_volumes(struct taking *taking, uint64_t *sent, struct findings *findings)
{
    const struct backup_manifest *manifest = taking->manifest;
    size_t host_count = taking->survey->site.host_count;
    size_t list_count = host_count + manifest->guest_count;

    taking->findings = xcalloc(list_count, sizeof *taking->findings);
    find_previous(taking, findings);
    if (seize_moment(taking))
        parallel_for(host_count, HOSTS_AT_ONCE, copy_from_host, taking);
    else
        on_all_hosts(taking, HOST_MOMENT_END);
    backup_manifest_clear(&taking->previous);
    for (size_t i = 0; i < list_count; i++)
        findings_move(findings, &taking->findings[i]);
    free(TAKE(taking->findings));
    *sent += manifest->home.sent_bytes;
    for (size_t i = 0; i < manifest->guest_count; i++)
        *sent += manifest->guests[i].disk.sent_bytes;
    return taking->has_failed ? -1 : 0;
}

int backup_take(struct survey *survey, const struct backup_folder *folder,
                struct backup_manifest *manifest, uint64_t *sent, struct findings *findings)
{
    struct taking taking = {.survey = survey, .folder = folder, .manifest = manifest};
    AUTO_KEEPALIVE *keepalive =
        keepalive_start(survey->links, survey->site.host_count, KEEPALIVE_SECONDS);

    if (plan_backup(&survey->site, manifest, findings) < 0 ||
        refuse_namesakes(manifest, findings) < 0 ||
        ssh_key_obtain(survey, &manifest->ssh_key, findings) < 0)
        return -1;
    return copy_images(&taking, sent, findings) < 0 ? -1 : copy_volumes(&taking, sent, findings);
}
