#include "guest/setup/waiting.h"

#include "agent/data/protocol/guest_protocol.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/text.h"
#include "agent/shared/stream/message.h"

#include <unistd.h>

enum {
    SEND_SECONDS = 5
};

static int connection = -1;
static const char *obstacle_path;

void waiting_report_to(int host, const char *path)
{
    connection = host;
    obstacle_path = path;
}

void waiting_for(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    AUTO_FREE char *what = text_vformat(format, arguments);
    va_end(arguments);
    AUTO_FREE char *text = text_format("waiting for %s", what),
                   *obstacle = text_format("it is %s", text);
    const struct guest_reply message = {.protocol = GUEST_PROTOCOL, .waiting = text};

    waiting_end(obstacle);
    if (connection >= 0 &&
        message_send_record(connection, &guest_reply_type, &message, deadline_in(SEND_SECONDS)) < 0)
        connection = -1;
}

void waiting_end(const char *failure)
{
    if (obstacle_path && failure)
        file_replace(obstacle_path, failure, strlen(failure), 0600);
    else if (obstacle_path)
        unlink(obstacle_path);
}

struct deadline waiting_at_most(double seconds, struct deadline deadline)
{
    struct deadline own = deadline_in(seconds);

    return own.at < deadline.at ? own : deadline;
}
