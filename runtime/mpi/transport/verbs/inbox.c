/* Receiving letters: their fragments are taken in order, and wait here until the rank polls. */
#include "runtime/mpi/transport/verbs/exchange.h"

enum {
    INBOX_BYTES = 4 << 20, /* of letters not yet taken */
    BATCHES_MOST = 64
};

/* Returns false if the inbox is full. A letter that has begun always gets the rest. */
static bool add_to_letter(struct mail *mail, struct exchange *from, const struct label *label,
                          const char *content, size_t bytes)
{
    struct letter *letter = from->growing;

    if (!letter) {
        if (mail->inbox_bytes >= INBOX_BYTES || label->letter_bytes > PACKET_ROOM)
            return false;
        letter = from->growing = allocate(sizeof *letter + label->letter_bytes);
        *letter = (struct letter){NULL, &from->correspondent, label->kind, label->letter_bytes};
        from->filled = 0;
        mail->inbox_bytes += sizeof *letter + letter->bytes;
    }
    if (bytes > letter->bytes - from->filled)
        return false;
    memcpy(letter->content + from->filled, content, bytes);
    if ((from->filled += (uint32_t)bytes) < letter->bytes)
        return true;
    if (mail->inbox)
        mail->inbox_last->next = letter;
    else
        mail->inbox = letter;
    mail->inbox_last = TAKE(from->growing);
    return true;
}

static void take_fragment(struct mail *mail, struct exchange *from, const struct label *label,
                          const char *content, size_t bytes)
{
    int32_t ahead = (int32_t)(label->sequence - from->expected);

    from->owes_answer = true;
    if (ahead == 0) {
        /* A sender that was refused must wait, and so is not told of the gap that follows. */
        from->gap_is_known = !add_to_letter(mail, from, label, content, bytes);
        from->expected += !from->gap_is_known;
    } else if (ahead > 0 && !from->gap_is_known) {
        from->gap_is_known = from->answer_is_urgent = true;
        from->answer_flags = SAW_GAP;
    }
}

struct delivery {
    struct mail *mail;
    unsigned rail;
};

static void take_datagram(void *context, const void *datagram, size_t bytes)
{
    const struct delivery *delivery = context;
    struct mail *mail = delivery->mail;
    const struct label *label = datagram;
    const struct verbs_card *card = (const void *)(label + 1);
    size_t skipped = sizeof *label;

    if (bytes < sizeof *label || label->secret != mail->card.secret)
        return;
    if (label->flags & HAS_CARD) {
        if (bytes < skipped + card_bytes(0) || card->count > RAIL_LIMIT)
            return;
        skipped += card_bytes(card->count);
    }

    struct exchange *from = exchange_find(mail, label->from);

    if (bytes < skipped || (!from && !(label->flags & HAS_CARD)))
        return;
    from = from ? from : exchange_add(mail, label->from, card);
    if (!(from->correspondent.rails & 1U << delivery->rail))
        return;
    from->rail = delivery->rail;
    atomic_store_explicit(&from->correspondent.lost, label->lost, memory_order_relaxed);
    outbox_take_answer(mail, from, label);
    if (label->flags & HAS_FRAGMENT)
        take_fragment(mail, from, label, (const char *)datagram + skipped, bytes - skipped);
    if (label->flags & WANTS_ANSWER)
        from->owes_answer = from->answer_is_urgent = true;
    exchange_make_busy(mail, from);
    outbox_pump(mail, from);
}

bool inbox_fill_from(struct mail *mail, unsigned rail)
{
    struct delivery delivery = {mail, rail};
    int batches = 0;

    for (;
         batches < BATCHES_MOST && datagrams_poll(mail->datagrams[rail], take_datagram, &delivery);
         batches++)
        outbox_use_room(mail);
    return batches > 0;
}

struct letter *mail_take(struct mail *mail)
{
    if (LIKELY(!mail->inbox))
        return NULL;
    LOCK_TO_END_OF_SCOPE(mail);

    for (const struct letter *letter = mail->inbox; letter; letter = letter->next)
        mail->inbox_bytes -= sizeof *letter + letter->bytes;
    return atomic_exchange(&mail->inbox, NULL);
}
