#include "runtime/mpi/collective/introduction.h"

#include "runtime/mpi/core/report.h"
#include "runtime/mpi/message/strangers.h"

/* What a leader tells the other leader, and then its own group. The members' names follow. */
struct summary {
    uint64_t context;
    size_t size;
};

struct meeting {
    struct comm *comm;
    int leader;
    struct way *way; /* NULL but in the leader */
    size_t other_size;
};

/* The leader has an item for each of its group. All get the other group's items. Caller frees. */
static void *trade(const struct meeting *meeting, const void *ours, size_t each)
{
    size_t bytes = meeting->other_size * each;
    void *theirs = xcalloc(1, bytes);

    if (meeting->way)
        meeting->way->swap(meeting->way,
                           span_of_bytes(ours, (size_t)meeting->comm->local->size * each),
                           span_of_bytes(theirs, bytes));
    agree_broadcast(meeting->comm, theirs, bytes, meeting->leader);
    return theirs;
}

/* The same, where each member has its own item. */
static void *gather_and_trade(const struct meeting *meeting, const void *own, size_t each)
{
    AUTO_FREE void *ours = agree_allgather(meeting->comm, own, each);

    return trade(meeting, ours, each);
}

/* The last round is a barrier, so that no packet comes from a process that is not yet known. */
static void introduce_strangers(const struct meeting *meeting, const struct group *other)
{
    struct identity own = identity_of_self();
    AUTO_FREE struct identity *identities = gather_and_trade(meeting, &own, sizeof own);
    struct addresses ours = strangers_prepare(identities, meeting->other_size);
    AUTO_FREE struct addresses *addresses = gather_and_trade(meeting, &ours, sizeof ours);

    for (int i = 0; i < other->size; i++)
        stranger_introduce(other->members[i], &identities[i], &addresses[i]);
    free(gather_and_trade(meeting, &(char){0}, 1));
}

static struct group *trade_names(const struct meeting *meeting)
{
    const struct group *own = meeting->comm->local;
    AUTO_FREE struct process_name *ours = allocate((size_t)own->size * sizeof *ours);
    AUTO_FREE int *members = allocate(meeting->other_size * sizeof *members);

    for (int i = 0; i < own->size; i++)
        ours[i] = process_name(own->members[i]);

    AUTO_FREE struct process_name *names = trade(meeting, ours, sizeof *ours);

    for (size_t i = 0; i < meeting->other_size; i++) {
        if ((members[i] = process_number(names[i])) < 0)
            report_fatal(FINDING_MPI_MISMATCH, NULL, "another group names a rank that cannot be");
    }
    return group_new(members, (int)meeting->other_size);
}

struct group *introduce_groups(struct comm *comm, int leader, struct way *way, uint64_t *context)
{
    struct summary ours = {comm_new_context(), (size_t)comm->local->size}, theirs = {0};
    struct meeting meeting = {comm, leader, comm->local->rank == leader ? way : NULL, 0};
    bool spans_jobs = comm->has_strangers;

    if (meeting.way)
        way->swap(way, span_of_bytes(&ours, sizeof ours), span_of_bytes(&theirs, sizeof theirs));
    theirs.context = smaller(ours.context, theirs.context);
    agree_broadcast(comm, &theirs, sizeof theirs, leader);
    if (!(meeting.other_size = theirs.size))
        return NULL;

    struct group *other = trade_names(&meeting);

    for (int i = 0; i < other->size; i++)
        spans_jobs |= other->members[i] >= job.size;
    if (spans_jobs)
        introduce_strangers(&meeting, other);
    *context = theirs.context;
    return other;
}
