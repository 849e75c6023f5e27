#include "agent/data/backup/manifest.h"

#include "agent/shared/base/sha256.h"
#include "agent/shared/base/text.h"

#define RECORD struct backup_volume
static RECORD_TYPE(backup_volume_type, FIELD(BYTES, bytes), FIELD(BYTES, used_bytes),
                   FIELD(BYTES, sent_bytes), FIELD(REQUIRED, checksum));
#undef RECORD

#define RECORD struct backup_guest
static RECORD_TYPE(backup_guest_type, FIELD_PART(guest_spec_type, spec), FIELD(REQUIRED, host),
                   FIELD_PART(backup_volume_type, disk));
#undef RECORD

#define RECORD struct backup_manifest
RECORD_TYPE(backup_manifest_type, FIELD(COUNT, format, .required = true), FIELD(TEXT, release),
            FIELD(REQUIRED, time), FIELD(REAL, paused_seconds),
            FIELD(RAW, description_path, .required = true),
            FIELD_PART(cluster_spec_type, settings, .key = "cluster"),
            FIELD_OF(ssh_key_type, ssh_key), FIELD_LIST(backup_guest_type, guests, guest_count),
            FIELD_OF(backup_volume_type, home));
#undef RECORD

/* Guests' names and images' sums become the names of files. */
static bool names_only_its_own_files(const struct guest_spec *guest)
{
    const char *files[] = IMAGE_SPEC_FILES(&guest->image);

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (files[i] && (strlen(files[i]) != SHA256_DIGITS ||
                         strspn(files[i], "0123456789abcdef") != SHA256_DIGITS))
            return false;
    }
    return guest->image.disk && !strchr(guest->name, '/');
}

int backup_manifest_parse(struct backup_manifest *manifest, const char *text, const char *where,
                          struct findings *findings)
{
    const char *wrong = record_parse(&backup_manifest_type, manifest, text, strlen(text));

    if (manifest->format > BACKUP_FORMAT) {
        findings_error(findings, FINDING_BACKUP_TOO_NEW, where,
                       "it has format %u, and this release reads up to format %d", manifest->format,
                       BACKUP_FORMAT);
        return -1;
    }
    for (size_t i = 0; !wrong && i < manifest->guest_count; i++)
        wrong = names_only_its_own_files(&manifest->guests[i].spec) ? NULL : "guests";
    if (wrong)
        findings_error(findings, FINDING_BACKUP_DAMAGED, where,
                       "its manifest's '%s' is missing or wrong", wrong);
    return wrong ? -1 : 0;
}

const struct backup_guest *backup_find_guest(const struct backup_manifest *manifest,
                                             const char *name)
{
    for (size_t i = 0; manifest && i < manifest->guest_count; i++) {
        if (text_equal(manifest->guests[i].spec.name, name))
            return &manifest->guests[i];
    }
    return NULL;
}

void backup_list_images(const struct image_spec *image, struct strings *sha256s)
{
    const char *files[] = IMAGE_SPEC_FILES(image);

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (files[i] && !strings_contain(sha256s, files[i]))
            strings_add(sha256s, files[i]);
    }
}
