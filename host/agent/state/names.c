#include "host/agent/state/names.h"

#include "agent/shared/base/sha256.h"
#include "agent/shared/rdma/rails.h"

#include <ctype.h>

enum {
    LONGEST_NAME = 100,
};

bool name_is_safe(const char *name)
{
    if (!name || !isalnum((unsigned char)name[0]) || strlen(name) > LONGEST_NAME)
        return false;
    while (isalnum((unsigned char)*name) || (*name && strchr("-_.:", *name)))
        name++;
    return *name == '\0';
}

bool sha256_is_safe(const char *sha256)
{
    return sha256 && strlen(sha256) == SHA256_DIGITS &&
           strspn(sha256, "0123456789abcdef") == SHA256_DIGITS;
}

bool guest_spec_is_safe(const struct guest_spec *guest)
{
    const char *files[] = IMAGE_SPEC_FILES(&guest->image);

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (files[i] && !sha256_is_safe(files[i]))
            return false;
    }
    for (size_t i = 0; i < guest_rail_count(guest); i++) {
        if (i == RAILS_MOST || !name_is_safe(guest_rail(guest, i).adapter))
            return false;
    }
    return name_is_safe(guest->name) && guest->image.disk;
}
