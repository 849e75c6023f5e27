/* Looking at messages before they are received. */
#include "runtime/mpi/api/support/requests.h"
#include "runtime/mpi/message/point.h"

/* With a `message` to fill, it takes what it finds out of the queue. */
static int probe(struct comm *comm, int source, int tag, bool waits, int *flag,
                 MPI_Message *message, MPI_Status *status)
{
    struct envelope envelope = {comm->context, rank_in(source), tag_in(tag)};

    TRY(source_check(comm, source, tag));
    NEED(flag);
    NEED(status);
    if (source == MPI_PROC_NULL) {
        status_fill(status, &outcome_of_nobody);
        if (message)
            *message = MPI_MESSAGE_NO_PROC;
        ANSWER(flag, true);
    }
    point_note(comm, source, tag);
    /* Not later: it may let another thread take the message that was waited for. */
    progress_nudge();
    if (waits)
        WAIT_UNTIL(message_probe(envelope, false));
    else if (!message_probe(envelope, false))
        progress_poke();

    struct arrival *arrival = message_probe(envelope, message != NULL);

    if (arrival) {
        struct outcome outcome = arrival_outcome(arrival);

        status_fill(status, &outcome);
    }
    if (arrival && message) {
        struct probed *probed = allocate(sizeof *probed);

        *probed = (struct probed){arrival, comm_keep(comm)};
        *message = handle_of(KIND_MESSAGE, registry_add(KIND_MESSAGE, probed));
    } else if (message) {
        *message = MPI_MESSAGE_NULL;
    }
    ANSWER(flag, arrival != NULL);
}

API(Probe, int source, int tag, MPI_Comm comm, MPI_Status *status)
{
    ENTER_COMM(comm_find);
    return probe(self, source, tag, true, &(int){0}, NULL, status);
}

API(Iprobe, int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status)
{
    ENTER_COMM(comm_find);
    return probe(self, source, tag, false, flag, NULL, status);
}

API(Mprobe, int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status)
{
    ENTER_COMM(comm_find);
    NEED(message);
    return probe(self, source, tag, true, &(int){0}, message, status);
}

API(Improbe, int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message,
    MPI_Status *status)
{
    ENTER_COMM(comm_find);
    NEED(message);
    return probe(self, source, tag, false, flag, message, status);
}
