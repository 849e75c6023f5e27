#include "runtime/launch/job/count.h"

#include "agent/shared/base/text.h"
#include "runtime/launch/common/wire.h"

bool count_parse(const char *text, unsigned *count)
{
    uint64_t number;

    if (!text_to_number(text, 10, WIRE_RANK_LIMIT, &number) || number == 0)
        return false;
    *count = (unsigned)number;
    return true;
}

char *count_read(const char *text, unsigned *count)
{
    return count_parse(text, count)
               ? NULL
               : text_format("'%s' is not a whole number from 1 to %d", text, WIRE_RANK_LIMIT);
}
