#include "host/agent/service/gather.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/parallel.h"
#include "agent/shared/base/process.h"
#include "agent/shared/base/text.h"
#include "host/agent/adapter/firmware.h"
#include "host/agent/adapter/scan.h"
#include "host/agent/hardware/devices.h"
#include "host/agent/hardware/topology.h"
#include "host/agent/home/store.h"
#include "host/agent/service/departure.h"
#include "host/agent/service/guest_call.h"
#include "host/agent/service/marks.h"
#include "host/agent/service/restore.h"
#include "host/agent/service/tidy.h"
#include "host/agent/state/images.h"
#include "host/agent/state/saved_memory.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    STATUS_SECONDS = 15,
    DISK_BLOCK = 512,
};

static uint64_t meminfo_bytes(const char *meminfo, const char *label)
{
    const char *line = meminfo ? strstr(meminfo, label) : NULL;

    return line ? strtoull(line + strlen(label), NULL, 10) << 10 : 0;
}

static void gather_capacity(struct inventory *inventory)
{
    AUTO_FREE char *meminfo = attribute_read("/proc/meminfo");
    AUTO_FREE char *qemu_img = process_find("qemu-img");
    struct statvfs disk;

    inventory->has_kvm = file_exists(SYSFS "/class/misc/kvm");
    /* The node exists before its module is loaded, and opening it loads the module. */
    inventory->has_vsock = file_exists("/dev/vhost-vsock");
    inventory->has_qemu_img = qemu_img != NULL;
    inventory->cpus = (unsigned)sysconf(_SC_NPROCESSORS_ONLN);
    inventory->memory_bytes = meminfo_bytes(meminfo, "MemTotal:");
    inventory->available_memory_bytes = meminfo_bytes(meminfo, "MemAvailable:");
    if (statvfs(HOST_STATE_FOLDER, &disk) == 0 || statvfs("/var/lib", &disk) == 0)
        inventory->free_disk_bytes = (uint64_t)disk.f_bavail * disk.f_frsize;
}

static uint64_t image_bytes(const struct image_spec *image)
{
    const char *files[] = IMAGE_SPEC_FILES(image);
    uint64_t bytes = 0;

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        AUTO_FREE char *path = files[i] ? image_path(IMAGE_FOLDER, files[i]) : NULL;
        struct stat status;

        if (path && stat(path, &status) == 0)
            bytes += (uint64_t)status.st_blocks * DISK_BLOCK;
    }
    return bytes;
}

static void gather_guest(const struct host *host, const struct inventory *inventory,
                         const char *cluster, struct guest_record *guest)
{
    const struct guest_spec *spec = &guest->spec;
    const struct domain_view *domain = host_guest_domain(host, cluster, spec->name);
    AUTO_STRINGS struct strings vfs = {0};
    AUTO_FREE char *disk = guest_disk_path(cluster, spec->name);
    AUTO_FREE char *tools = spec->image.tools ? image_path(IMAGE_FOLDER, spec->image.tools) : NULL;
    struct guest_state *state = &guest->state;
    struct stat status;

    state->has_disk = stat(disk, &status) == 0;
    state->disk_used_bytes = state->has_disk ? (uint64_t)status.st_blocks * DISK_BLOCK : 0;
    state->is_new = guest_has_mark(cluster, spec->name, MARK_NEW);
    state->awaits_start =
        !guest->stopped && !guest->vacated && (guest->restarting || !host_is_restored());
    state->image_bytes = image_bytes(&spec->image);
    state->has_memory = !(domain && domain->running) && saved_memory_exists(cluster, spec->name);
    if (state->has_memory)
        record_copy(&guest_run_type, &state->run, &guest->saved_run);
    else if (domain && domain->running)
        guest_run_read(domain, &state->run);
    if (!domain)
        return;
    state->exports_writable = domain->running && !domain_shape_has_views(&domain->live, spec);
    state->defined = true;
    state->running = domain->running;
    state->paused = domain->paused;
    for (size_t i = 0; i < guest_rail_count(spec); i++) {
        const struct vf_facts *vf = inventory_find_vf(inventory, spec, i);
        bool holds = vf && strings_contain(&domain->live.devices, vf->address);

        if (vf)
            strings_add(&vfs, vf->address);
        if (i == 0)
            state->holds_vf = holds;
        else if (!holds)
            state->lost_rails |= 1U << i;
    }
    state->definition_edited = !domain_shape_fits(&domain->defined, spec, strings_vector(&vfs));
    state->runs_resized = domain->running && !domain_shape_fits(&domain->live, spec, NULL);
    state->runs_older_tools =
        domain->running && tools && !strings_contain(&domain->live.files, tools);
}

struct questioning {
    const struct host *host;
    struct cluster_record *cluster;
};

static void question_guest(void *context, size_t index)
{
    const struct questioning *round = context;
    struct guest_record *guest = &round->cluster->guests[index];
    const struct domain_view *domain =
        host_guest_domain(round->host, round->cluster->spec.name, guest->spec.name);

    if (domain && domain->running && !domain->paused)
        guest_ask_status(domain->live.vsock_cid, true, STATUS_SECONDS, &guest->state);
}

static void gather_records(const struct host *host, const char *asked, struct inventory *inventory)
{
    const struct journal *journal = &host->journal;

    for (size_t i = 0; i < journal->pool_count; i++)
        record_copy(&pool_record_type, APPEND(inventory->pools, inventory->pool_count),
                    &journal->pools[i]);
    for (size_t i = 0; i < journal->cluster_count; i++) {
        struct cluster_record *cluster = APPEND(inventory->clusters, inventory->cluster_count);

        record_copy(&cluster_record_type, cluster, &journal->clusters[i]);
        for (size_t j = 0; j < cluster->guest_count; j++)
            gather_guest(host, inventory, cluster->spec.name, &cluster->guests[j]);
        if (text_equal(cluster->spec.name, asked))
            parallel_for(cluster->guest_count, PARALLEL_DEFAULT_FAN_OUT, question_guest,
                         &(struct questioning){host, cluster});
    }
}

static void gather_networks(const struct host *host, struct hardware *hardware)
{
    AUTO_FREE virNetworkPtr *networks = NULL;
    int count = host->libvirt ? virConnectListAllNetworks(host->libvirt, &networks,
                                                          VIR_CONNECT_LIST_NETWORKS_ACTIVE)
                              : 0;

    for (int i = 0; i < count; i++) {
        strings_add(&hardware->networks, virNetworkGetName(networks[i]));
        virNetworkFree(networks[i]);
    }
}

static void gather_hardware(const struct host *host, struct hardware *hardware)
{
    topology_gather(SYSFS, hardware);
    devices_scan(SYSFS, hardware);
    gather_networks(host, hardware);
    for (size_t i = 0; i < hardware->device_count; i++) {
        struct host_device *device = &hardware->devices[i];

        for (size_t j = 0; !device->holder && j < host->domains.count; j++) {
            const struct domain_view *domain = &host->domains.items[j];

            if (!domain_is_ours(domain) &&
                (strings_contain(&domain->live.devices, device->address) ||
                 strings_contain(&domain->defined.devices, device->address)))
                device->holder = text_format("domain %s", domain->name);
        }
    }
}

static void add_foreign_domain(const struct domain_view *domain, struct inventory *inventory)
{
    struct foreign_domain *foreign =
        APPEND(inventory->foreign_domains, inventory->foreign_domain_count);

    *foreign = (struct foreign_domain){
        .name = xstrdup(domain->name), .uuid = xstrdup(domain->uuid), .running = domain->running};
    strings_extend(&foreign->pinned_cpus, strings_vector(&domain->defined.pinned_cpus));
    strings_extend(&foreign->pinned_cpus, strings_vector(&domain->live.pinned_cpus));
}

void inventory_gather_state(const struct host *host, const char *cluster,
                            struct inventory *inventory)
{
    adapters_scan(SYSFS, inventory);
    for (size_t i = 0; i < inventory->adapter_count; i++)
        host_attribute_vfs(host, &inventory->adapters[i]);
    homes_gather(inventory);
    gather_records(host, cluster, inventory);
}

void inventory_gather(const struct host *host, const char *cluster, struct inventory *inventory)
{
    gather_capacity(inventory);
    inventory->libvirt_error = xstrdup(host->libvirt_error);
    for (size_t i = 0; i < host->domains.count; i++) {
        if (!domain_is_ours(&host->domains.items[i]))
            add_foreign_domain(&host->domains.items[i], inventory);
    }
    gather_hardware(host, &inventory->hardware);
    inventory_gather_state(host, cluster, inventory);
    /* It is slow, and a cluster that is already here has got past the firmware. */
    if (!clusters_find(inventory->clusters, inventory->cluster_count, cluster))
        firmware_read(inventory);
    folder_list(IMAGE_FOLDER, &inventory->images);
    strings_extend(&inventory->drained, strings_vector(&host->journal.drained));
    inventory->has_leftovers = host_has_leftovers(host);
}
