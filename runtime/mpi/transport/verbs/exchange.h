/* The state of the mail, which three files share. mail.c keeps the correspondents and decides who
 * polls, outbox.c sends and sends again, and inbox.c puts letters together. */
#pragma once

#include "runtime/mpi/transport/verbs/datagram.h"
#include "runtime/mpi/transport/verbs/mail.h"

#include <pthread.h>

enum {
    HAS_FRAGMENT = 1,
    HAS_CARD = 2, /* the sender's, before the fragment */
    WANTS_ANSWER = 4,
    SAW_GAP = 8
};

/* Begins every datagram. */
struct label {
    uint64_t secret; /* the receiver's */
    struct process_name from;
    uint32_t sequence, expected;
    uint32_t letter_bytes;
    uint16_t flags;
    uint8_t kind;
    uint8_t lost; /* the sender's rails that do not work, if any does */
};

struct fragment {
    struct fragment *next;
    uint32_t sequence, letter_bytes, bytes;
    uint8_t kind, flags;
    char content[];
};

struct exchange {
    struct correspondent correspondent;
    uint64_t secret;
    unsigned rail;
    uint32_t room; /* for a fragment, on every rail */
    struct exchange *next_busy, *next_starved, *next_silent;
    bool busy, starved, silent; /* it is in those lists */
    bool introduced, hurried;

    struct fragment *unacknowledged, *unsent, *last;
    uint32_t next_sequence, window;
    _Atomic size_t kept;
    double patience, tried, silence, next_complaint;
    double try_again; /* 0 until the next tick, which spares each letter a look at the clock */

    struct letter *growing;
    uint32_t expected, filled;
    bool owes_answer, answer_has_waited, answer_is_urgent, gap_is_known;
    uint16_t answer_flags;

    struct destination *destinations[]; /* by rail, and followed by the addresses */
};

struct mail {
    _Atomic(struct letter *) inbox;
    _Atomic(struct exchange *) silent; /* those that mail_silent has yet to name */
    /* While it is false the completion queues are armed, and the attendant watches them. */
    atomic_bool ticking;
    atomic_bool listening;
    _Atomic size_t kept;
    unsigned polls;

    pthread_mutex_t lock;
    const struct rails *rails;
    struct datagrams *datagrams[RAIL_LIMIT];
    struct verbs_card card;
    void *exchanges;                         /* a tree */
    struct exchange *busy;                   /* those with something to send, now or later */
    struct exchange *starved, *last_starved; /* of room for datagrams, in their turn */
    struct letter *inbox_last;
    size_t inbox_bytes;
    unsigned armed;       /* rails */
    unsigned unresolved;  /* rails on which the last new address handle was refused */
    bool polled, stirred; /* since the attendant last looked */
    double tick, next_tick;
    unsigned random;
    int wake_attendant, wake_listener, listened;
};

static inline struct mail *take_lock(struct mail *mail)
{
    pthread_mutex_lock(&mail->lock);
    return mail;
}

static inline void release_lock(struct mail **mail)
{
    pthread_mutex_unlock(&(*mail)->lock);
}

#define LOCK_TO_END_OF_SCOPE(mail) CLEANUP(release_lock) UNUSED struct mail *held = take_lock(mail)

/* The caller of any of these holds the lock. */

struct exchange *exchange_find(struct mail *mail, struct process_name name);
struct exchange *exchange_add(struct mail *mail, struct process_name name,
                              const struct verbs_card *card);
/* Ticks will look after it until it has nothing more to send. */
void exchange_make_busy(struct mail *mail, struct exchange *exchange);

/* Sends what the window allows, and an answer if one is urgent. */
void outbox_pump(struct mail *mail, struct exchange *to);
/* After datagrams have left: pumps those that found no room. */
void outbox_use_room(struct mail *mail);
void outbox_take_answer(struct mail *mail, struct exchange *from, const struct label *label);
/* Sends again what has had no answer, and the answers that no letter has carried. */
void outbox_tick_if_due(struct mail *mail);

/* Takes a rail's datagrams, and returns whether there were any completions. */
bool inbox_fill_from(struct mail *mail, unsigned rail);
