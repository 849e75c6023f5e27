#include "runtime/mpi/dynamic/connect.h"

#include "runtime/mpi/collective/introduction.h"
#include "runtime/mpi/core/report.h"
#include "runtime/mpi/dynamic/lifeline.h"
#include "runtime/mpi/dynamic/socket.h"

#include <sys/stat.h>

/* A way by a socket. */
struct line {
    struct way way;
    int socket;
};

/* The other group's members may come at any time, so this has no deadline. */
static void swap(struct way *way, struct span out, struct span in)
{
    int error = socket_swap(((struct line *)way)->socket, out, in, DEADLINE_NEVER);

    if (error)
        report_fatal(FINDING_PEER_UNREACHABLE, strerror(error),
                     "rank %d lost the job that it was connecting to", job.rank);
}

int groups_connect(struct comm *comm, int root, struct contact *contact, struct comm **made)
{
    struct line line = {{swap}, contact->socket};
    struct process_name own = process_name(job.rank), other;
    uint64_t context;

    agree_broadcast(comm, &contact->complaint, sizeof contact->complaint, root);
    REQUIRE(!contact->complaint.class, contact->complaint.class, "%s", contact->complaint.text);

    struct group *remote = introduce_groups(comm, root, &line.way, &context);

    *made = comm_new(comm, context, group_keep(comm->local), remote);
    if (comm->local->rank != root)
        return NO_ERROR;
    swap(&line.way, span_of_bytes(&own, sizeof own), span_of_bytes(&other, sizeof other));
    if (contact->shares_launcher || other.job == job.id)
        close_descriptor(&contact->socket);
    else
        lifeline_add(contact->socket, process_number(other));
    return NO_ERROR;
}

/* Each end opens a port, and the one whose name sorts first accepts. */
int contact_through(int socket, struct complaint *complaint)
{
    char own[PORT_NAME_SIZE] = {0}, other[PORT_NAME_SIZE];
    struct stat status;

    if (fstat(socket, &status) < 0 || !S_ISSOCK(status.st_mode))
        return complain(complaint, ERROR_ARG, "fd is %d, which is not a socket", socket);
    if (port_open(own, complaint) < 0)
        return -1;

    int error = socket_swap(socket, span_of_bytes(own, sizeof own),
                            span_of_bytes(other, sizeof other), DEADLINE_NEVER);
    int contact;

    other[PORT_NAME_SIZE - 1] = '\0';
    if (error)
        contact = complain(complaint, ERROR_OTHER, "the socket fails: %s", strerror(error));
    else if (strcmp(own, other) < 0)
        contact = port_accept(own, complaint);
    else
        contact = port_connect(other, DEADLINE_NEVER, complaint);
    port_close(own, complaint);
    return contact;
}
