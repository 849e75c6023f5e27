/* What a host remembers about a guest's disk, as empty files beside it. */
#pragma once

#include "agent/shared/finding/finding.h"

enum guest_mark {
    MARK_NEW,           /* it was never configured, so no user can have come in */
    MARK_AWAITS_BACKUP, /* it is set aside, and a backup's is to take its place */
};

bool guest_has_mark(const char *cluster, const char *guest, enum guest_mark mark);
int guest_set_mark(const char *cluster, const char *guest, enum guest_mark mark, bool is_set,
                   struct findings *findings);
