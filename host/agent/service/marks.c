#include "host/agent/service/marks.h"

#include "agent/data/cluster/model.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/text.h"

#include <unistd.h>

static char *mark_path(const char *cluster, const char *guest, enum guest_mark mark)
{
    static const char *const names[] = {
        [MARK_NEW] = "unconfigured", [MARK_AWAITS_BACKUP] = "awaits-backup"};
    AUTO_FREE char *folder = guest_folder(cluster, guest);

    return text_format("%s/%s", folder, names[mark]);
}

bool guest_has_mark(const char *cluster, const char *guest, enum guest_mark mark)
{
    AUTO_FREE char *path = mark_path(cluster, guest, mark);

    return file_exists(path);
}

int guest_set_mark(const char *cluster, const char *guest, enum guest_mark mark, bool is_set,
                   struct findings *findings)
{
    AUTO_FREE char *path = mark_path(cluster, guest, mark);

    if (file_exists(path) != is_set && (is_set ? file_replace(path, "", 0, 0600) < 0
                                               : unlink(path) < 0 || file_sync_parent(path) < 0))
        return findings_errno(findings, guest, "cannot change %s", path);
    return 0;
}
