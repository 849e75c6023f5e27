#include "host/agent/service/guest_up.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/text.h"
#include "host/agent/domain/definition.h"
#include "host/agent/domain/power.h"
#include "host/agent/domain/tsc.h"
#include "host/agent/service/guest_power.h"
#include "host/agent/service/marks.h"
#include "host/agent/service/read_only.h"
#include "host/agent/state/disk.h"
#include "host/agent/state/images.h"
#include "host/agent/state/step.h"

enum {
    /* VIR_DOMAIN_UNDEFINE_KEEP_TPM. A libvirt before 8.9 refuses it, rather than delete the TPM. */
    KEEP_TPM = 1 << 6,
    FOREIGN_SHUTDOWN_SECONDS = 60
};

char *guest_adopted_path(const char *cluster, const char *guest)
{
    AUTO_FREE char *folder = guest_folder(cluster, guest);

    return text_format("%s/adopted.xml", folder);
}

int guest_make_folder(const char *cluster, const char *guest, struct findings *findings)
{
    AUTO_FREE char *folder = guest_folder(cluster, guest);

    /* QEMU's own user must pass through it. */
    if (folder_make(folder, 0711) < 0)
        return findings_errno(findings, guest, "cannot create %s", folder);
    return 0;
}

int guest_adopt_name(struct host *host, const char *cluster, const char *guest,
                     struct findings *findings)
{
    AUTO_FREE char *name = guest_domain_name(cluster, guest);
    AUTO_FREE char *path = guest_adopted_path(cluster, guest);
    const struct domain_view *view = domain_views_find(&host->domains, name);

    if (!view || domain_is_ours(view))
        return 0;

    AUTO_DOMAIN virDomainPtr domain = virDomainLookupByName(host->libvirt, name);
    AUTO_FREE char *xml =
        domain ? virDomainGetXMLDesc(domain, VIR_DOMAIN_XML_INACTIVE | VIR_DOMAIN_XML_SECURE)
               : NULL;
    bool persistent = domain && virDomainIsPersistent(domain) == 1;

    if (!xml)
        return virt_failure(findings, guest, "read domain %s", name);
    if (guest_make_folder(cluster, guest, findings) < 0)
        return -1;
    if (file_replace(path, xml, strlen(xml), 0600) < 0)
        return findings_errno(findings, guest, "cannot write %s", path);
    if (domain_shut_down(domain, name, deadline_in(FOREIGN_SHUTDOWN_SECONDS), findings) < 0)
        return -1;
    if (persistent && virDomainUndefineFlags(domain, VIR_DOMAIN_UNDEFINE_KEEP_NVRAM |
                                                         (strstr(xml, "<tpm") ? KEEP_TPM : 0)))
        return virt_failure(findings, guest, "undefine domain %s", name);
    step_done("set the foreign domain %s aside in %s", name, path);
    return host_reread_domains(host, findings);
}

static int ensure_disk(const char *cluster, const struct guest_spec *guest,
                       struct findings *findings)
{
    const struct image_spec *image = &guest->image;
    const char *files[] = IMAGE_SPEC_FILES(image);
    AUTO_FREE char *disk = guest_disk_path(cluster, guest->name);
    AUTO_FREE char *base = image_path(IMAGE_FOLDER, image->disk);

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        AUTO_FREE char *path = files[i] ? image_path(IMAGE_FOLDER, files[i]) : NULL;

        if (!path || file_exists(path))
            continue;
        finding_fix(findings_error(findings, FINDING_IMAGE_MISSING, guest->name,
                                   "%s, which the guest is built on, is gone", path),
                    "copy that file from another host, or delete the guest's disk for a fresh one: "
                    "vfloom rebuild %s",
                    guest->name);
        return -1;
    }
    if (guest_make_folder(cluster, guest->name, findings) < 0 ||
        (!file_exists(disk) && guest_set_mark(cluster, guest->name, MARK_NEW, true, findings) < 0))
        return -1;
    return disk_ensure(disk, base, image_format(image), guest->disk_bytes, findings);
}

int guest_check_folders(const struct guest_spec *guest, struct findings *findings)
{
    for (size_t i = 0; i < guest->equipment.mount_count; i++) {
        const struct mount_spec *mount = &guest->equipment.mounts[i];
        AUTO_FREE char *inside = text_format("%s/.", mount->source);

        if (!mount_is_virtiofs(mount) || file_exists(inside))
            continue;
        finding_fix(findings_error(findings, FINDING_MOUNT_FAILED, guest->name,
                                   "its host has no folder %s", mount->source),
                    "create it there, or correct the mount's source");
        return -1;
    }
    return 0;
}

static int ensure_definition(const struct host *host, const struct cluster_spec *cluster,
                             const struct guest_spec *guest, const char *const *vfs,
                             struct findings *findings)
{
    const struct domain_view *view = host_guest_domain(host, cluster->name, guest->name);
    AUTO_FREE char *metadata = metadata_text(cluster, guest);
    uint64_t hertz = tsc_of_host(host->libvirt);

    if (view && tsc_is_near(view->defined.tsc_hertz, hertz) &&
        text_equal(view->defined.metadata, metadata) &&
        domain_shape_fits(&view->defined, guest, vfs) &&
        domain_shape_has_views(&view->defined, guest))
        return 0;

    AUTO_FREE char *plain = definition_domain(cluster, guest, vfs), *xml = tsc_state(plain, hertz);
    AUTO_DOMAIN virDomainPtr domain = virDomainDefineXML(host->libvirt, xml);

    if (!domain)
        return virt_failure(findings, guest->name, "define the guest");
    step_detail("defined %s", virDomainGetName(domain));
    return 0;
}

int guest_define(struct host *host, const struct cluster_spec *cluster, struct guest_record *guest,
                 struct adapter_facts *adapter, struct strings *vfs, struct findings *findings)
{
    const struct guest_spec *spec = &guest->spec;
    AUTO_FREE char *name = guest_domain_name(cluster->name, spec->name);
    const struct domain_view *view = domain_views_find(&host->domains, name);

    if (view && !domain_is_ours(view)) {
        findings_error(findings, FINDING_DOMAIN_FOREIGN, spec->name, "domain %s is not vfloom's",
                       name);
        return -1;
    }
    /* First, since a rail that has changed adapters takes its identity along. */
    if (!(view && view->running))
        guest_vfs_release_former(host, cluster, guest, findings);
    if (guest_check_folders(spec, findings) < 0 ||
        guest_vfs_prepare(host, cluster, guest, adapter, vfs, findings) < 0 ||
        (!(view && view->running) && ensure_disk(cluster->name, spec, findings) < 0) ||
        read_only_views_ensure(spec, findings) < 0)
        return -1;
    return ensure_definition(host, cluster, spec, strings_vector(vfs), findings);
}

int guest_bring_up(struct host *host, const struct cluster_spec *cluster,
                   struct guest_record *guest, struct adapter_facts *adapter, bool *changed,
                   struct findings *findings)
{
    AUTO_STRINGS struct strings vfs = {0};

    if (guest_define(host, cluster, guest, adapter, &vfs, findings) < 0 ||
        guest_power_on(host, cluster->name, guest, &vfs, changed, findings) < 0)
        return -1;
    guest->creating = false;
    return host_save(host, findings);
}
