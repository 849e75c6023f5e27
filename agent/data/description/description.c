#include "agent/data/description/description.h"

#include "agent/data/description/attachments.h"
#include "agent/data/description/conflicts.h"
#include "agent/data/description/identity.h"
#include "agent/data/description/piped.h"
#include "agent/data/description/rails.h"
#include "agent/shared/base/address.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/text.h"

#include <errno.h>
#include <libgen.h>
#include <unistd.h>

/* NULL if the working directory is needed but gone. */
static char *folder_of(const char *path)
{
    AUTO_FREE char *copy = xstrdup(path);
    const char *folder = description_is_descriptor(path) ? "." : dirname(copy);
    char *resolved = realpath(folder, NULL);

    if (resolved || folder[0] == '/')
        return resolved ? resolved : xstrdup(folder);
    AUTO_FREE char *here = getcwd(NULL, 0);

    return here ? text_format("%s/%s", here, folder) : NULL;
}

static void fill_defaults(struct reader *reader, const struct value *root, struct draft *draft)
{
    struct description *description = &draft->description;
    struct guest_description *guests = draft->guests.items;
    const struct value *home = value_get(root, "home");

    if (!value_get(root, "hosts")) {
        struct host_description *host = xcalloc(1, sizeof *host);

        host->name = reader_keep(reader, "localhost");
        draft->hosts.items = host;
        draft->hosts.count = 1;
    }
    description->home.states_size = home && value_get(home, "size");
    if (!description->name)
        return;
    /* No name has a plus in it, so no two clusters arrive at the same text. */
    AUTO_FREE char *seeded =
        description->seed ? text_format("%s+%s", description->name, description->seed) : NULL;

    description->identity_root = seeded ? reader_keep(reader, seeded) : description->name;
    for (size_t i = 0; i < draft->guests.count; i++) {
        if (guests[i].name)
            identity_derive(description->identity_root, &guests[i]);
    }
}

static void read_draft(struct source *source, struct draft *draft)
{
    AUTO_DOCUMENT struct document document = document_read(source);
    AUTO_FREE char *folder = folder_of(source->path);
    struct reader reader = {.source = source, .texts = &draft->description.texts, .folder = folder};

    if (!document.root)
        return;
    draft->description.path = reader_keep(&reader, source->path);
    if (!schema_knows_version(source, document.root))
        return;
    read_section(&reader, &schema_root, document.root, draft);
    if (source->abandoned)
        return;
    fill_defaults(&reader, document.root, draft);
    conflicts_check(source, document.root, draft);
    rails_settle(source, document.root, draft);
    attachments_check(source, draft);
}

static void refuse_size(const char *path, struct findings *findings)
{
    finding_fix(findings_error(findings, FINDING_DESCRIPTION_INVALID, path,
                               "the file is larger than the limit of %s",
                               size_text(DESCRIPTION_LARGEST_FILE).text),
                "check that this is the description; write guests that are alike as one range");
}

static void *take_items(struct entries *entries, size_t *count)
{
    free(entries->origins);
    *count = entries->count;
    return entries->items;
}

struct description *description_parse(const char *path, const char *text, size_t size,
                                      struct findings *findings)
{
    struct draft draft = {.hosts.item_size = sizeof(struct host_description),
                          .guests.item_size = sizeof(struct guest_description),
                          .users.item_size = sizeof(struct user_description),
                          .mounts.item_size = sizeof(struct mount_description),
                          .networks.item_size = sizeof(struct network_description)};
    struct source source;

    if (size > DESCRIPTION_LARGEST_FILE) {
        refuse_size(path, findings);
        return NULL;
    }
    source_open(&source, path, text, size);
    read_draft(&source, &draft);
    bool good = source.fault_count == 0;
    AUTO_DESCRIPTION struct description *description = xcalloc(1, sizeof *description);

    source_close(&source, findings);
    *description = draft.description;
    description->hosts = take_items(&draft.hosts, &description->host_count);
    description->guests = take_items(&draft.guests, &description->guest_count);
    description->users = take_items(&draft.users, &description->user_count);
    description->mounts = take_items(&draft.mounts, &description->mount_count);
    description->networks = take_items(&draft.networks, &description->network_count);
    return good ? TAKE(description) : NULL;
}

struct description *description_load(const char *path, struct findings *findings)
{
    size_t size;
    const char *lasting = description_lasting_path(path);
    AUTO_FREE char *text = lasting ? file_read(lasting, DESCRIPTION_LARGEST_FILE, &size) : NULL;

    if (text)
        return description_parse(path, text, size, findings);
    if (errno == EFBIG)
        refuse_size(path, findings);
    else
        finding_fix(findings_error(findings, FINDING_DESCRIPTION_INVALID, path,
                                   "cannot read the description: %s", strerror(errno)),
                    "name the file with -f FILE, or write one with: vfloom init --hosts LIST");
    return NULL;
}

void description_free(struct description *description)
{
    if (!description)
        return;
    strings_clear(&description->texts);
    free(description->hosts);
    free(description->guests);
    free(description->users);
    free(description->mounts);
    free(description->networks);
    free(description);
}
