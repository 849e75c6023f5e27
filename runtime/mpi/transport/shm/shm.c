/* Packets through the channels that layout.h describes. */
#include "runtime/mpi/transport/shm/shm.h"

#include "agent/shared/base/deadline.h"
#include "runtime/mpi/core/habits.h"
#include "runtime/mpi/core/report.h"
#include "runtime/mpi/core/segment.h"
#include "runtime/mpi/startup/node.h"
#include "runtime/mpi/transport/shm/bypass.h"
#include "runtime/mpi/transport/shm/direct.h"
#include "runtime/mpi/transport/shm/layout.h"

#include <unistd.h>

enum {
    PACKETS_FOR_CHANNEL = 32, /* that a sender puts in an inbox before it asks for a channel */
    OTHERS_BYTES = 64 << 10,  /* room for what the layers above keep in the same segment */
    REWIND_LEAST = 2 << 10,
    CLAIM_MOST = 64 << 10,
    CLAIM_LINES = 16 /* between two polls */
};

/* While it has no channel of its own, it seems to have no room, and find_room reserves a place in
 * the inbox for each packet. */
struct sending {
    struct channel *channel;
    struct mailbox *mailbox;
    unsigned cells, cells_limit;
    unsigned bytes, bytes_limit, bytes_after;
    unsigned claimed, wanted; /* a position, and bytes; see plan_claim */
    uint16_t note;            /* for the next cell */
    bool wants_channel, owns_channel, claiming;
    bool tuned;        /* it owns its channel, and the two ranks have a CPU each */
    bool rewinds;      /* it owns its channel, and they have not */
    bool long_message; /* the packet in the making came through copy_in */
    int rank;
    size_t inbox_packets;
    struct sending *next, *next_claiming;
    struct bypass bypass;
    struct direct direct;
};

struct receiving {
    struct channel *channel;
    struct route *route; /* for the inbox, that of the latest packet */
    unsigned cells, bytes, ring_bytes;
    bool is_inbox;
};

struct shm {
    struct transport transport;
    struct layout layout;
    char *memory;
    struct mailbox *mailbox;
    atomic_int *newcomer; /* the mailbox's first sender that is not yet among these */
    struct receiving senders[1 + CHANNELS_MOST], *senders_end; /* the inbox, if any, comes first */
    const struct receiving *latest;                            /* the sender of the latest packet */
    unsigned expected;              /* bytes of its ring; see fetch_expected */
    const struct sending *answered; /* where this rank has sent last since then, or NULL */
    struct sending *claiming, *links;
    int doorbell;
    unsigned polls;
    size_t exposures;
    struct habits habits;
    const char *to_demote, *demotion_end;
};

static const double patience_per_byte = 50e-12;

static struct layout layout_of_node(void)
{
    static size_t room; /* asked only once, since the answer may change */

    if (!room)
        room =
            larger(1, segment_room(layout_for((size_t)node.size, SIZE_MAX).bytes + OTHERS_BYTES));
    return layout_for((size_t)node.size, room - smaller(room, OTHERS_BYTES));
}

size_t shm_bytes_needed(void)
{
    return layout_of_node().bytes;
}

static struct mailbox *mailbox_of(struct shm *shm, int rank)
{
    return layout_mailbox(&shm->layout, shm->memory, rank);
}

static __attribute__((noinline)) struct sending *make_link(struct shm *shm, struct route *route)
{
    struct sending *link = xcalloc(1, sizeof *link);

    link->rank = node_rank_of(route->process);
    link->channel = layout_inbox(&shm->layout, shm->memory, link->rank);
    link->mailbox = mailbox_of(shm, link->rank);
    link->wants_channel = !shm->layout.inbox_ring_bytes;
    link->next = shm->links;
    return route->link = shm->links = link;
}

static struct sending *link_of(struct shm *shm, struct route *route)
{
    return LIKELY(route->link) ? route->link : make_link(shm, route);
}

static __attribute__((noinline)) void ring(struct shm *shm, struct mailbox *mailbox)
{
    if (atomic_exchange(&mailbox->sleeping, false))
        sendto(shm->doorbell, "", 1, MSG_DONTWAIT, (struct sockaddr *)&mailbox->doorbell,
               mailbox->doorbell_length);
}

static inline bool is_sleeping(const struct mailbox *mailbox)
{
    return atomic_load_explicit(&mailbox->sleeping, memory_order_relaxed);
}

/* No fence orders this check after the packet. Instead a sleeper, once it has said so, polls for
 * longer than a store takes to show, and never sleeps without a timeout. */
static inline void wake(struct shm *shm, struct mailbox *mailbox)
{
    if (UNLIKELY(is_sleeping(mailbox)))
        ring(shm, mailbox);
}

/* Where a payload goes in the ring of bytes. Both ends work it out; a payload never wraps. */
static inline unsigned place(unsigned ring_bytes, unsigned *position, size_t bytes)
{
    unsigned size = (unsigned)round_up(bytes, LINE), offset = *position & (ring_bytes - 1);

    if (offset + size > ring_bytes) {
        *position += ring_bytes - offset;
        offset = 0;
    }
    *position += size;
    return offset;
}

/* The place of a packet's payload, given the positions before it. Moves *position past it. */
static inline char *payload_at(struct channel *channel, unsigned ring_bytes, unsigned cell,
                               unsigned *position, size_t bytes)
{
    return bytes > CELL_PAYLOAD ? channel->data + place(ring_bytes, position, bytes)
                                : channel->cells[cell % CELL_COUNT].payload;
}

static inline bool is_before(unsigned position, unsigned other)
{
    return (int)(other - position) > 0;
}

static inline bool has_room(const struct sending *link)
{
    return link->cells != link->cells_limit && (int)(link->bytes_limit - link->bytes_after) >= 0;
}

static inline char *next_payload(struct shm *shm, struct sending *link, size_t bytes)
{
    link->bytes_after = link->bytes;
    return payload_at(link->channel, shm->layout.ring_bytes, link->cells, &link->bytes_after,
                      bytes);
}

/* A channel is never given back. */
static void ask_for_channel(struct shm *shm, struct sending *link)
{
    int slot = atomic_fetch_add(&link->mailbox->channels_asked, 1);

    if ((size_t)slot >= shm->layout.channels)
        return;
    link->channel = layout_channel(&shm->layout, shm->memory, link->rank, slot);
    link->channel->follows = link->cells;
    link->cells = link->cells_limit = link->bytes = link->bytes_limit = 0;
    link->owns_channel = true;
    link->tuned = !job.crowded;
    link->rewinds = job.crowded;
    atomic_store(&link->mailbox->senders[slot], node.rank + 1);
}

/* The reader's positions are loaded first, so they can only be too early. */
static void *reserve_in_inbox(struct shm *shm, struct sending *link, size_t bytes)
{
    struct channel *inbox = link->channel;
    unsigned ring_bytes = shm->layout.inbox_ring_bytes;
    struct positions limit = {atomic_load(&inbox->cells_read) + CELL_COUNT,
                              atomic_load(&inbox->bytes_read) + ring_bytes};
    struct positions before = atomic_load(&inbox->reserved), after;
    char *payload;

    do {
        after = (struct positions){before.cells + 1, before.bytes};
        payload = payload_at(inbox, ring_bytes, before.cells, &after.bytes, bytes);
        if (is_before(limit.cells, after.cells) || is_before(limit.bytes, after.bytes))
            return NULL;
    } while (!atomic_compare_exchange_weak(&inbox->reserved, &before, after));
    link->cells = before.cells;
    link->cells_limit = after.cells;
    link->note = (uint16_t)(node.rank + 1);
    if (++link->inbox_packets == PACKETS_FOR_CHANNEL)
        link->wants_channel = true;
    return payload;
}

static void *reserve_in_channel(struct shm *shm, struct sending *link, size_t bytes)
{
    char *payload = next_payload(shm, link, bytes);
    unsigned limit = atomic_load(&link->channel->bytes_read) + shm->layout.ring_bytes;

    link->cells_limit = atomic_load(&link->channel->cells_read) + CELL_COUNT;
    /* The reader may not have learnt of a rewind. */
    if (is_before(link->bytes_limit, limit))
        link->bytes_limit = limit;
    return has_room(link) ? payload : NULL;
}

static __attribute__((noinline)) void *find_room(struct shm *shm, struct sending *link,
                                                 size_t bytes)
{
    if (link->wants_channel)
        ask_for_channel(shm, link);
    link->wants_channel = false;

    void *payload = link->owns_channel ? reserve_in_channel(shm, link, bytes)
                                       : reserve_in_inbox(shm, link, bytes);

    if (!payload && is_sleeping(shm->mailbox)) {
        if (!link->owns_channel)
            atomic_store(&link->mailbox->wants_room[node.rank], true);
        atomic_store(&link->channel->wants_room, true);
    }
    return payload;
}

/* Ranks that share a CPU share its cache, which cannot hold all their rings. So they keep to the
 * start of each, and the next cell tells the reader to follow. */
static void rewind_if_empty(struct shm *shm, struct sending *link)
{
    if ((link->bytes & (shm->layout.ring_bytes - 1)) < REWIND_LEAST ||
        atomic_load(&link->channel->bytes_read) != link->bytes)
        return;
    link->bytes = (unsigned)round_up(link->bytes, shm->layout.ring_bytes);
    link->bytes_limit = link->bytes + shm->layout.ring_bytes;
    link->note = 1;
}

static inline void *take_room(struct shm *shm, struct sending *link, size_t bytes)
{
    char *payload = next_payload(shm, link, bytes);

    return LIKELY(has_room(link)) ? payload : find_room(shm, link, bytes);
}

static __attribute__((noinline)) void *prepare_and_reserve(struct shm *shm, struct route *to,
                                                           size_t bytes)
{
    struct sending *link = link_of(shm, to);

    if (link->rewinds)
        rewind_if_empty(shm, link);
    return take_room(shm, link, bytes);
}

/* Every call in it is a tail call, so it needs no stack frame. */
static void *reserve(struct transport *transport, struct route *to, size_t bytes)
{
    struct shm *shm = (struct shm *)transport;
    struct sending *link = to->link;

    if (UNLIKELY(!link || (bytes > CELL_PAYLOAD && link->rewinds)))
        return prepare_and_reserve(shm, to, bytes);
    return take_room(shm, link, bytes);
}

static void copy_in(struct route *to, void *payload, const void *from, size_t bytes)
{
    struct sending *link = to->link;

    link->long_message = true;
    /* Ranks that take turns often run on the same CPU, whose cache then has the data. */
    if (!link->tuned)
        memcpy(payload, from, bytes);
    else
        bypass_copy(&link->bypass, payload, from, bytes, is_before(link->bytes, link->claimed));
}

/* Stores that bypass the caches end each packet with a fence. */
static bool wants_long_packets(const struct route *to)
{
    const struct sending *link = to->link;

    return link && link->bypass.chosen;
}

/* A reader's cache still holds the lines of the ring that come next. A sender that has nothing else
 * to do takes them back, as many as it has just written, which spares its next message the wait. */
static inline void plan_claim(struct shm *shm, struct sending *link, size_t bytes)
{
    if (is_before(link->claimed, link->bytes))
        link->claimed = link->bytes;
    if (link->long_message && bypass_wants_lines_left(&link->bypass)) {
        link->wanted = 0;
        return;
    }
    if (!link->claiming) {
        link->claiming = true;
        link->next_claiming = shm->claiming;
        shm->claiming = link;
        link->wanted = 0;
    }
    link->wanted = (unsigned)smaller(link->wanted + bytes, CLAIM_MOST);
}

static void claim_some(struct shm *shm, struct sending *link)
{
    unsigned end = link->bytes + link->wanted;

    if (is_before(link->bytes_limit, end))
        link->bytes_limit = atomic_load(&link->channel->bytes_read) + shm->layout.ring_bytes;
    if (is_before(link->bytes_limit, end))
        end = link->bytes_limit;
    for (int i = 0; i < CLAIM_LINES && is_before(link->claimed, end); i++, link->claimed += LINE)
        prefetch_for_writing(link->channel->data + (link->claimed & (shm->layout.ring_bytes - 1)));
    if (!is_before(link->claimed, end)) {
        link->claiming = false;
        shm->claiming = link->next_claiming;
    }
}

static inline bool is_watched(const struct shm *shm, size_t bytes)
{
    return bytes > CELL_PAYLOAD && bytes <= shm->habits.watched;
}

/* Takes back the lines for a like packet after the next two. The reader may be watching earlier
 * ones, and would only fetch them again. */
static inline void claim_ahead(const struct shm *shm, const struct sending *link, size_t bytes)
{
    size_t size = is_watched(shm, bytes) ? round_up(bytes, LINE) : 0;

    prefetch_for_writing(&link->channel->cells[(link->cells + 2) % CELL_COUNT]);
    for (size_t ahead = 2 * size; ahead < 3 * size; ahead += LINE)
        prefetch_for_writing(link->channel->data +
                             ((link->bytes + ahead) & (shm->layout.ring_bytes - 1)));
}

/* It would slow a stream, so it waits until this rank has nothing else to do. */
static inline void plan_demotion(struct shm *shm, const struct sending *link, size_t bytes)
{
    size_t size = bytes <= shm->habits.demoted ? round_up(bytes, LINE) : 0;

    shm->to_demote = link->channel->data + ((link->bytes - size) & (shm->layout.ring_bytes - 1));
    shm->demotion_end = shm->to_demote + size;
}

static void commit(struct transport *transport, struct route *to, const struct header *header,
                   size_t bytes)
{
    struct shm *shm = (struct shm *)transport;
    struct sending *link = to->link;
    struct cell *cell = &link->channel->cells[link->cells % CELL_COUNT];

    cell->bytes = (uint16_t)bytes;
    cell->note = link->note;
    cell->header = *header;
    atomic_store_explicit(&cell->sequence, ++link->cells, memory_order_release);
    link->bytes = link->bytes_after;
    wake(shm, link->mailbox);
    if (link->tuned) {
        shm->answered = link;
        claim_ahead(shm, link, bytes);
        if (bytes > CELL_PAYLOAD && !is_watched(shm, bytes)) {
            plan_claim(shm, link, bytes);
            plan_demotion(shm, link, bytes);
        }
    }
    link->long_message = false;
    link->note = 0;
}

static __attribute__((noinline)) void heed_note(struct shm *shm, struct receiving *from,
                                                unsigned note)
{
    if (from->is_inbox)
        from->route = shm->transport.events->route_to(node.members[note - 1]);
    else
        from->bytes = (unsigned)round_up(from->bytes, from->ring_bytes);
}

static __attribute__((noinline)) void announce_room(struct shm *shm, const struct receiving *from)
{
    atomic_store(&from->channel->wants_room, false);
    if (!from->is_inbox)
        wake(shm, mailbox_of(shm, node_rank_of(from->route->process)));
    for (int rank = 0; from->is_inbox && rank < node.size; rank++) {
        atomic_bool *wants = &shm->mailbox->wants_room[rank];

        if (atomic_load(wants) && atomic_exchange(wants, false))
            wake(shm, mailbox_of(shm, rank));
    }
}

/* A rank that sent last is likely to do so again once it has this packet. The lines for that, which
 * their reader is watching, can come back meanwhile. */
static inline void claim_next(const struct shm *shm, const struct sending *link, size_t bytes)
{
    prefetch_for_writing(&link->channel->cells[link->cells % CELL_COUNT]);
    for (unsigned done = 0; bytes > CELL_PAYLOAD && done < bytes; done += LINE)
        prefetch_for_writing(link->channel->data +
                             ((link->bytes + done) & (shm->layout.ring_bytes - 1)));
}

static void take_packet(struct shm *shm, struct receiving *from, struct cell *cell)
{
    struct channel *channel = from->channel;
    size_t bytes = cell->bytes;

    if (shm->answered && (bytes <= CELL_PAYLOAD || bytes <= shm->habits.answered))
        claim_next(shm, shm->answered, bytes);
    if (UNLIKELY(cell->note))
        heed_note(shm, from, cell->note);

    const char *payload = bytes > CELL_PAYLOAD
                              ? channel->data + place(from->ring_bytes, &from->bytes, bytes)
                              : cell->payload;

    from->cells++;
    shm->latest = from;
    shm->expected = shm->answered && is_watched(shm, bytes) ? (unsigned)bytes : 0;
    shm->answered = NULL;
    shm->transport.events->arrived(from->route, &cell->header, payload, bytes);
    atomic_store_explicit(&channel->bytes_read, from->bytes, memory_order_release);
    atomic_store_explicit(&channel->cells_read, from->cells, memory_order_release);
    if (UNLIKELY(atomic_load_explicit(&channel->wants_room, memory_order_relaxed)))
        announce_room(shm, from);
}

/* Returns false while the inbox still has earlier packets of the newcomer. */
static __attribute__((noinline)) bool admit(struct shm *shm, int rank)
{
    struct channel *channel = layout_channel(&shm->layout, shm->memory, node.rank,
                                             (int)(shm->newcomer - shm->mailbox->senders));

    if (shm->layout.inbox_ring_bytes && is_before(shm->senders[0].cells, channel->follows))
        return false;
    shm->newcomer++;
    *shm->senders_end++ =
        (struct receiving){.channel = channel,
                           .route = shm->transport.events->route_to(node.members[rank]),
                           .ring_bytes = shm->layout.ring_bytes};
    return true;
}

static inline void show_attention(struct shm *shm)
{
    atomic_store_explicit(&shm->mailbox->polls, ++shm->polls, memory_order_relaxed);
}

/* Where ranks send in turns, a short payload is often followed by a like one. If the reader watches
 * those lines as well as the cell, all of them cross at once. In a stream it would only take them
 * from the sender too early. */
static inline void fetch_expected(const struct shm *shm)
{
    const struct receiving *from = shm->latest;

    for (unsigned done = 0; done < shm->expected; done += LINE)
        __builtin_prefetch(from->channel->data + ((from->bytes + done) & (from->ring_bytes - 1)));
}

static bool poll_channels(struct transport *transport)
{
    struct shm *shm = (struct shm *)transport;
    int newcomer = atomic_load_explicit(shm->newcomer, memory_order_acquire);
    bool busy = UNLIKELY(newcomer) && admit(shm, newcomer - 1);

    show_attention(shm);
    fetch_expected(shm);
    for (struct receiving *from = shm->senders; from < shm->senders_end; from++) {
        struct cell *cell = &from->channel->cells[from->cells % CELL_COUNT];

        if (atomic_load_explicit(&cell->sequence, memory_order_acquire) == from->cells + 1) {
            take_packet(shm, from, cell);
            busy = true;
        }
    }
    if (busy)
        return true;
    for (; shm->to_demote != shm->demotion_end; shm->to_demote += LINE)
        demote_line(shm->to_demote);
    if (UNLIKELY(shm->exposures) && direct_is_asked(shm->mailbox))
        direct_help(shm->mailbox);
    else if (shm->claiming)
        claim_some(shm, shm->claiming);
    return false;
}

static void arm(struct transport *transport, struct pollfd descriptors[TRANSPORT_DESCRIPTORS])
{
    struct shm *shm = (struct shm *)transport;

    atomic_store(&shm->mailbox->sleeping, true);
    descriptors[0].fd = shm->doorbell;
}

static void disarm(struct transport *transport,
                   const struct pollfd descriptors[TRANSPORT_DESCRIPTORS])
{
    struct shm *shm = (struct shm *)transport;

    atomic_store(&shm->mailbox->sleeping, false);
    if (descriptors[0].revents)
        recv(shm->doorbell, &(char){0}, 1, MSG_DONTWAIT);
}

/* Whether a rank is polling for packets, or starts to before the kernel could have copied much. */
static bool is_attentive(struct shm *shm, const struct mailbox *mailbox, size_t bytes)
{
    unsigned before = atomic_load_explicit(&mailbox->polls, memory_order_relaxed);
    struct deadline patience = deadline_in(patience_per_byte * (double)bytes);

    while (!deadline_passed(patience)) {
        show_attention(shm); /* the other may be asking the same */
        if (atomic_load_explicit(&mailbox->polls, memory_order_relaxed) != before)
            return true;
    }
    return false;
}

static void *expose(struct transport *transport, struct route *to UNUSED, const void *base,
                    size_t bytes UNUSED, struct remote_memory *name)
{
    ((struct shm *)transport)->exposures++;
    name->address = (uintptr_t)base;
    return transport;
}

static void conceal(void *exposure)
{
    ((struct shm *)exposure)->exposures--;
}

static enum pull_result pull(struct transport *transport, struct route *from, void *to,
                             struct remote_memory memory, size_t bytes, void *token UNUSED)
{
    struct shm *shm = (struct shm *)transport;
    struct sending *link = link_of(shm, from);

    /* An inbox is too small to stream through, since its other senders would wait. */
    bool streams = !job.crowded && (link->owns_channel || !shm->layout.inbox_ring_bytes);
    /* Where ranks exchange messages, each has its own to copy. */
    bool wants_help = !job.crowded && !shm->exposures;

    if (link->direct.is_refused || node.pids_differ ||
        (streams && !direct_is_promising(&link->direct, bytes) &&
         is_attentive(shm, link->mailbox, bytes)))
        return PULL_REFUSED;
    return direct_copy(&link->direct, link->mailbox, to, memory.address, bytes,
                       wants_help ? shm->mailbox : NULL)
               ? PULL_DONE
               : PULL_REFUSED;
}

/* Binding to no name makes the kernel pick an abstract one, which vanishes with the process. */
static void open_doorbell(struct shm *shm, struct mailbox *mailbox)
{
    struct sockaddr *address = (struct sockaddr *)&mailbox->doorbell;

    mailbox->doorbell.sun_family = AF_UNIX;
    mailbox->doorbell_length = sizeof mailbox->doorbell;
    shm->doorbell = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (shm->doorbell < 0 || bind(shm->doorbell, address, sizeof(sa_family_t)) < 0 ||
        getsockname(shm->doorbell, address, &mailbox->doorbell_length) < 0)
        report_errno(FINDING_SYSTEM_ERROR, "cannot open the socket that wakes this rank");
}

static void close_shm(struct transport *transport)
{
    struct shm *shm = (struct shm *)transport;

    while (shm->links) {
        AUTO_FREE struct sending *link = shm->links;

        shm->links = link->next;
    }
    close_descriptor(&shm->doorbell);
    free(shm);
}

struct transport *shm_open_in(void *memory, const struct transport_events *events)
{
    struct shm *shm = xcalloc(1, sizeof *shm);

    shm->layout = layout_of_node();
    shm->transport = (struct transport){
        .name = "shm",
        .events = events,
        .limits = shm->layout.limits,
        .reserve = reserve,
        .copy_in = copy_in,
        .wants_long_packets = wants_long_packets,
        .commit = commit,
        .poll = poll_channels,
        .arm = arm,
        .disarm = disarm,
        .expose = expose,
        .conceal = conceal,
        .pull = pull,
        .close = close_shm,
    };
    shm->memory = memory;
    shm->habits = habits_of_processor();
    shm->mailbox = mailbox_of(shm, node.rank);
    shm->mailbox->pid = getpid();
    shm->newcomer = shm->mailbox->senders;
    shm->senders_end = shm->senders;
    if (shm->layout.inbox_ring_bytes)
        *shm->senders_end++ =
            (struct receiving){.channel = layout_inbox(&shm->layout, memory, node.rank),
                               .ring_bytes = shm->layout.inbox_ring_bytes,
                               .is_inbox = true};
    open_doorbell(shm, shm->mailbox);
    direct_admit_siblings();
    return &shm->transport;
}
