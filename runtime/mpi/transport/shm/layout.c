#include "runtime/mpi/transport/shm/layout.h"

enum {
    FRAGMENT_LEAST = 4 << 10,
    FRAGMENT_MOST = 32 << 10,
    FRAGMENTS_PER_RING = 4,
    EAGER_MOST = 128 << 10,
    INBOX_MOST = 256 << 10,
    INBOX_LEAST = FRAGMENTS_PER_RING * PAYLOAD_LEAST
};

_Static_assert(FRAGMENT_MOST <= UINT16_MAX, "a cell holds its payload's size");

/* Long messages cross fastest through a ring that is no smaller than a core's own cache. But a rank
 * has many rings, and the first lap of each faults on every page. */
static unsigned ring_bytes_for(size_t ranks)
{
    if (ranks <= 8)
        return 512 << 10;
    if (ranks <= 16)
        return 256 << 10;
    return ranks <= 64 ? 64 << 10 : 32 << 10;
}

static struct layout layout_with(size_t ranks, size_t channels, unsigned inbox_ring_bytes)
{
    unsigned ring = ring_bytes_for(ranks), inbox = channels < ranks - 1 ? inbox_ring_bytes : 0;
    struct layout layout = {
        .ranks = ranks,
        .channels = channels,
        .ring_bytes = ring,
        .inbox_ring_bytes = inbox,
        .limits = {.payload = smaller(smaller(ring, inbox ? inbox : ring) / FRAGMENTS_PER_RING,
                                      FRAGMENT_MOST),
                   .eager = smaller(ring / 2, EAGER_MOST),
                   .fragment_least = FRAGMENT_LEAST},
        .mailbox_bytes = round_up(sizeof(struct mailbox) + ranks * sizeof(atomic_bool), PAGE),
        .inbox_bytes = inbox ? round_up(sizeof(struct channel) + inbox, PAGE) : 0,
        .channel_bytes = round_up(sizeof(struct channel) + ring, PAGE),
    };

    layout.bytes =
        ranks * (layout.mailbox_bytes + layout.inbox_bytes + channels * layout.channel_bytes);
    return layout;
}

struct layout layout_for(size_t ranks, size_t budget)
{
    struct layout layout = layout_with(ranks, smaller(ranks - 1, CHANNELS_MOST), INBOX_MOST);

    while (layout.bytes > budget && layout.channels)
        layout = layout_with(ranks, layout.channels - 1, INBOX_MOST);
    while (layout.bytes > budget && layout.inbox_ring_bytes > INBOX_LEAST)
        layout = layout_with(ranks, 0, layout.inbox_ring_bytes / 2);
    return layout;
}

struct mailbox *layout_mailbox(const struct layout *layout, char *memory, int rank)
{
    return (struct mailbox *)(memory + (size_t)rank * layout->mailbox_bytes);
}

struct channel *layout_inbox(const struct layout *layout, char *memory, int rank)
{
    return (struct channel *)(memory + layout->ranks * layout->mailbox_bytes +
                              (size_t)rank * layout->inbox_bytes);
}

struct channel *layout_channel(const struct layout *layout, char *memory, int rank, int slot)
{
    return (
        struct channel *)(memory + layout->ranks * (layout->mailbox_bytes + layout->inbox_bytes) +
                          ((size_t)rank * layout->channels + (size_t)slot) * layout->channel_bytes);
}
