#include "runtime/mpi/message/buffered.h"

#include "runtime/mpi/message/deputy.h"
#include "runtime/mpi/object/session.h"

struct send_buffer *process_send_buffer;

void send_buffer_close(struct send_buffer **slot)
{
    struct send_buffer *buffer = TAKE(*slot);

    WAIT_UNTIL(!buffer || !buffer->used);
    free(buffer);
}

struct request *send_buffer_flush(struct send_buffer *buffer)
{
    if (!buffer || !buffer->used)
        return NULL;

    struct request *request = request_new(ROLE_OTHER);

    request->context = buffer->begun;
    request->remaining = buffer->pending;
    request->next = buffer->flushes;
    return buffer->flushes = request;
}

/* A copy's `context` is its number, and a flush waits for the `remaining` ones below its own. */
static int release_copy(struct request *request)
{
    struct send_buffer *buffer = request->detail;

    free(request->span.base);
    buffer->used -= request->span.bytes + buffer->overhead;
    buffer->pending--;
    for (struct request **link = &buffer->flushes, *flush; (flush = *link);) {
        if (request->context < flush->context && --flush->remaining == 0) {
            *link = flush->next;
            request_release(flush);
        } else {
            link = &flush->next;
        }
    }
    return NO_ERROR;
}

static bool fits(const struct send_buffer *buffer, size_t bytes)
{
    return buffer->unlimited || buffer->used + bytes <= buffer->size;
}

int buffered_send(struct comm *comm, int to, const struct span *span, struct envelope envelope)
{
    static const struct request_methods methods = {.destroy = release_copy};
    struct send_buffer *buffer =
        comm_send_buffer(comm) ? comm_send_buffer(comm) : process_send_buffer;

    REQUIRE(buffer, ERROR_BUFFER, "no buffer is attached");

    size_t needed = span->bytes + buffer->overhead;

    if (!fits(buffer, needed))
        progress_poke();
    REQUIRE(fits(buffer, needed), ERROR_BUFFER,
            "the message needs %zu bytes, but the attached buffer has %zu free", needed,
            buffer->size - buffer->used);

    struct request *holder = request_new(ROLE_OTHER);

    holder->methods = &methods;
    holder->detail = buffer;
    holder->span = span_of_bytes(allocate(span->bytes), span->bytes);
    holder->abandoned = true;
    holder->context = buffer->begun++;
    buffer->pending++;
    buffer->used += needed;
    span_copy(&holder->span, span);
    request_adopt(holder, message_send(to, &holder->span, envelope, 0));
    request_release(holder);
    deputy_expect(span->bytes);
    return NO_ERROR;
}
