#include "runtime/mpi/transport/self.h"

enum {
    PAYLOAD_LIMIT = 65536
};

struct letter {
    struct letter *next;
    struct route *route;
    struct header header;
    size_t bytes;
    char payload[];
};

struct self {
    struct transport transport;
    struct letter *first, **last, *draft;
};

static void *reserve(struct transport *transport, struct route *to UNUSED, size_t bytes)
{
    struct self *self = (struct self *)transport;

    self->draft = allocate(sizeof *self->draft + bytes);
    return self->draft->payload;
}

static void commit(struct transport *transport, struct route *to, const struct header *header,
                   size_t bytes)
{
    struct self *self = (struct self *)transport;

    *self->draft = (struct letter){.route = to, .header = *header, .bytes = bytes};
    *self->last = self->draft;
    self->last = &self->draft->next;
    transport->events->stirred();
}

static struct letter *take_letter(struct self *self)
{
    struct letter *letter = self->first;

    if (!(self->first = letter->next))
        self->last = &self->first;
    return letter;
}

static bool poll_letters(struct transport *transport)
{
    struct self *self = (struct self *)transport;

    if (!self->first)
        return false;

    AUTO_FREE struct letter *letter = take_letter(self);

    transport->events->arrived(letter->route, &letter->header, letter->payload, letter->bytes);
    return true;
}

static void *expose(struct transport *transport, struct route *to UNUSED, const void *base,
                    size_t bytes UNUSED, struct remote_memory *name)
{
    name->address = (uintptr_t)base;
    return transport;
}

static enum pull_result pull(struct transport *transport UNUSED, struct route *from UNUSED,
                             void *to, struct remote_memory memory, size_t bytes,
                             void *token UNUSED)
{
    memmove(to, (const void *)(uintptr_t)memory.address, bytes);
    return PULL_DONE;
}

static void close_self(struct transport *transport)
{
    struct self *self = (struct self *)transport;

    while (self->first)
        free(take_letter(self));
    free(self);
}

struct transport *self_open(const struct transport_events *events)
{
    struct self *self = xcalloc(1, sizeof *self);

    self->transport = (struct transport){
        .name = "self",
        .events = events,
        .limits = {.payload = PAYLOAD_LIMIT,
                   .eager = PAYLOAD_LIMIT,
                   .fragment_least = PAYLOAD_LIMIT},
        .reserve = reserve,
        .commit = commit,
        .poll = poll_letters,
        .expose = expose,
        .pull = pull,
        .close = close_self,
    };
    self->last = &self->first;
    return &self->transport;
}
