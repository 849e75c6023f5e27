/* Letters to any rank, delivered once and in order, over datagrams.
 *
 * A letter is cut into numbered fragments. The receiver takes only the next in line and says how
 * far it has come; the sender goes back to there when it hears of a gap, or nothing for a while.
 * The attendant's thread does all this too, so a letter arrives though both ranks compute.
 *
 * The numbering is the same on all rails. A rank answers on the rail on which it last heard, and
 * tries the next one whenever it has to send again. */
#pragma once

#include "runtime/mpi/transport/verbs/budget.h"
#include "runtime/mpi/transport/verbs/rails.h"

struct mail;

/* A rank that letters have gone to or come from. It lasts until mail_close. */
struct correspondent {
    struct process_name name;              /* first, as the key of a tree */
    const struct verbs_address *addresses; /* by rail */
    unsigned rails;                        /* that both ranks have */
    bool has_several_rails;                /* whether or not this rank has them too */
    atomic_uint lost;                      /* those that it last said do not work */
    atomic_uint barred;                    /* the caller's: where a connection has failed */
    void *owner;                           /* the caller's, and NULL at first */
};

struct letter {
    struct letter *next;
    struct correspondent *from;
    uint32_t kind, bytes;
    _Alignas(8) char content[];
};

/* Takes a budget for each rail. */
struct mail *mail_open(struct rails *rails, const struct budget *budgets);
void mail_close(struct mail *mail);
const struct verbs_card *mail_card(const struct mail *mail);

/* NULL if there has been no letter. */
struct correspondent *mail_find(struct mail *mail, struct process_name name);
struct correspondent *mail_add(struct mail *mail, struct process_name name,
                               const struct verbs_card *card);

/* Whether few enough letters are on their way. A letter is taken even if not. */
bool mail_has_room(struct mail *mail, const struct correspondent *to);
bool mail_fits_one_datagram(const struct correspondent *to, size_t bytes);
/* Copies at most PACKET_ROOM bytes. */
void mail_send(struct mail *mail, struct correspondent *to, uint8_t kind, const void *content,
               size_t bytes);
/* Whether all letters are where the other rank's mail_take finds them. If not, it hurries them. */
bool mail_is_delivered(struct mail *mail, struct correspondent *to);

/* Returns whether anything happened. Costs next to nothing while there is no mail. */
bool mail_poll(struct mail *mail);
/* The letters that have come, oldest first. The caller frees each. */
struct letter *mail_take(struct mail *mail);

struct silence {
    double seconds;
    int error; /* why datagrams cannot even leave, or 0 */
};

/* The next rank that has not answered for half of UNREACHABLE_SECONDS, or NULL. Each is named again
 * every few seconds, and so several times before its silence reaches the whole. */
struct correspondent *mail_silent(struct mail *mail, struct silence *silence);
/* Its silence so far has a harmless reason. */
void mail_excuse(struct mail *mail, struct correspondent *silent);

/* For a caller that is about to sleep: a descriptor that is readable when there is news. */
int mail_listen(struct mail *mail);
void mail_stop_listening(struct mail *mail, bool readable);

/* For the attendant. Does what is due, given the descriptors as poll left them, and fills them in:
 * one, and another for each rail. Returns how many milliseconds may pass before the next call, or
 * -1. */
int mail_attend(struct mail *mail, struct pollfd *descriptors);

/* Stops trying to deliver to a process that has ended. */
void mail_abandon(struct mail *mail, struct correspondent *to);
