/* An open transport. verbs.c carries its traffic, and trouble.c deals with what fails. */
#pragma once

#include "runtime/mpi/transport/network.h"
#include "runtime/mpi/transport/verbs/link.h"

struct verbs_transport {
    struct network network;
    struct mail *mail;
    struct links links[RAIL_LIMIT];
    struct rails rails;
    struct connection_events events;
    struct attendant *attendant;

    /* With several rails. */
    int channels;       /* a descriptor set */
    unsigned working;   /* the rails, when they were last looked at */
    unsigned cut_off;   /* those on which the user knows of a peer out of reach */
    bool needs_mending; /* some link has failed */

    _Alignas(8) char letter[PACKET_ROOM];
};

static inline struct verbs_transport *owner_of(const struct link *link)
{
    return (struct verbs_transport *)((char *)link->links->rails -
                                      offsetof(struct verbs_transport, rails));
}

/* The connections' event. Ends the job unless another rail reaches the peer or it has closed. */
void trouble_take_failure(void *failed, const char *reason);
/* Takes any link to a rank that mail_silent has named. Ends the job if it is time to give up. */
void trouble_explain_silence(struct link *any, struct silence silence);
/* Breaks the connections that have failed or have lost their rail. Not from an event of theirs. */
void trouble_mend(struct verbs_transport *verbs);
