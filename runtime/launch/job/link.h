/* The launcher's connection to one node's proxy. It passes frames on, and makes a finding of the
 * node's loss: a stream that ends, a long silence, or a proxy of another version. */
#pragma once

#include "runtime/launch/common/absence.h"
#include "runtime/launch/job/guest_query.h"
#include "runtime/launch/job/layout.h"

struct link {
    /* Set by the owner before link_open. */
    const struct layout_node *node;
    struct node_stream *stream; /* borrowed; its pid becomes 0 if the link has reaped it */
    struct findings *losses;
    void (*on_frame)(void *owner, const struct frame *frame);
    void (*on_lost)(void *owner); /* the finding has been added, and the link closed */
    void *owner;

    bool ready; /* set by the owner once the node has reported its preflight */

    struct channel channel;
    ev_io error_watcher;
    struct buffer errors; /* the last that the node's command wrote there */
    unsigned silent_seconds;
    struct absence absence;
    bool may_have_moved; /* so that its first host knows nothing about it */
    struct guest_query query;
    struct finding *loss;
};

void link_open(struct link *link, struct ev_loop *loop);
/* Call it once a second. A node is lost after so many calls without a sign of life; this machine,
 * only until it is ready. */
void link_beat(struct link *link, unsigned limit);
static inline void link_forget_silence(struct link *link)
{
    link->silent_seconds = 0;
}
/* Whether this machine is a guest that is being released. Returns whether the node has yet to hear
 * of that. */
bool link_tell_absence(struct link *link, bool is_away);
static inline bool link_is_paused(const struct link *link)
{
    return link->channel.open && absence_excuses(&link->absence);
}
/* As if the stream had ended. */
void link_lose(struct link *link);
/* May be repeated, and called from the callbacks. Leaves the stream open. */
void link_close(struct link *link);

/* Waits for a lost guest's host to say what became of it, and adds that to the finding. */
void link_explain_loss(struct link *link);
/* For a closed link. */
void link_clear(struct link *link);
