#include "runtime/mpi/transport/verbs/budget.h"

#include "agent/shared/base/text.h"
#include "agent/shared/rdma/needs.h"
#include "runtime/mpi/core/report.h"
#include "runtime/mpi/startup/node.h"
#include "runtime/mpi/transport/verbs/rails.h"

#include <unistd.h>

enum {
    OWN_BYTES_MOST = 18 << 20,
    QUEUE_BYTES = 32 << 10, /* that a driver locks for a connection's queues and completions */
    RING_BYTES_LEAST = 32 << 10,
    RING_BYTES_MOST = 128 << 10,
    RINGS_WANTED = 16,
    CONNECTIONS_FOR_STRANGERS = 8,
    QUEUE_PAIRS_SETTABLE = 4096
};

static size_t within(size_t least, size_t value, size_t most)
{
    return larger(least, smaller(value, most));
}

/* The ranks of a node leave half of the adapter's queue pairs to others. */
static size_t connection_count(const struct device *device, size_t affordable)
{
    size_t share = (size_t)device->attributes.max_qp / 2 / (size_t)node.size;
    size_t usual = within(QUEUE_PAIRS_LEAST, smaller(share, affordable + 1), QUEUE_PAIRS_MOST);
    size_t pairs = setting_number("VFLOOM_QUEUE_PAIRS", QUEUE_PAIRS_LEAST, QUEUE_PAIRS_SETTABLE,
                                  (unsigned)usual);

    return smaller(pairs - 1, (size_t)job.size - 1 + CONNECTIONS_FOR_STRANGERS);
}

/* Locked pages cannot be reclaimed, so all of a node's ranks take at most a quarter of it. */
static size_t share_of_memory(size_t rails)
{
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);

    return within(LOCK_LIMIT_LEAST, memory / 4 / (size_t)node.size / rails, OWN_BYTES_MOST);
}

/* The library takes at most two fifths of the limit, and a tenth stays free for other libraries. */
struct budget budget_for(const struct device *device)
{
    size_t rails = (size_t)__builtin_popcount(device->rails->opened);
    size_t limit = locked_memory_limit() / rails;
    size_t own = smaller(limit / 5 * 2, share_of_memory(rails));
    size_t datagram = mtu_bytes(device->address.mtu) + 64, for_connections = own / 16 * 9;

    if (limit < LOCK_LIMIT_LEAST)
        report_fatal(FINDING_MEMLOCK_LOW,
                     text_format("ulimit -l is %zu in rank %d", limit / 1024, job.rank),
                     "ranks can lock only %s, and RDMA needs at least %s", size_text(limit).text,
                     size_text(LOCK_LIMIT_LEAST).text);

    struct budget budget = {
        .datagram_receives = within(8, own / 4 / datagram, 512),
        .datagram_sends = within(4, own / 16 / datagram, 64),
        .send_buffers = within(4, own / 8 / PACKET_ROOM, SEND_BUFFERS_MOST),
        .ring_bytes = RING_BYTES_MOST,
        .cache_bytes = limit - limit / 10 - own,
    };

    while (budget.ring_bytes > RING_BYTES_LEAST &&
           for_connections / (budget.ring_bytes + QUEUE_BYTES) < RINGS_WANTED)
        budget.ring_bytes /= 2;
    budget.connections =
        connection_count(device, for_connections / (budget.ring_bytes + QUEUE_BYTES));
    /* A small job cannot use all the connections that it could afford. */
    budget.cache_bytes +=
        for_connections -
        smaller(for_connections, budget.connections * (budget.ring_bytes + QUEUE_BYTES));
    return budget;
}
