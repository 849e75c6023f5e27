/* Sending letters: their fragments are kept until they are acknowledged, and sent again if not. */
#include "agent/shared/base/deadline.h"
#include "runtime/mpi/transport/network.h"
#include "runtime/mpi/transport/statistics.h"
#include "runtime/mpi/transport/verbs/exchange.h"

#include <sys/eventfd.h>

enum {
    /* Of fragments kept until they are acknowledged. */
    KEPT_FOR_ONE = 64 << 10,
    KEPT_FOR_ALL = 4 << 20,
    WINDOW_MOST = 32,
    /* A receiver puts its answer off for up to two ticks, in case a letter can carry it. */
    FIRST_PATIENCE_TICKS = 3
};

static const double longest_patience = 0.5, longest_trust = 1;
static const double first_complaint = UNREACHABLE_SECONDS / 2.0, complaint_interval = 2;
/* A longer gap between two tries means that this process was stopped, and not the other. */
static const double longest_gap = 4;

/* On Ethernet, an address handle for a port out of reach takes a second to fail, and all mail waits
 * meanwhile. So once one has failed, a rail is kept to the ports that it already has handles for.
 */
static unsigned doubtful_rails(const struct mail *mail, const struct exchange *to)
{
    unsigned doubtful = to->correspondent.lost | to->correspondent.barred;

    FOR_EACH_RAIL(rail, mail->unresolved & to->correspondent.rails)
        doubtful |= to->destinations[rail]->handle ? 0 : 1U << rail;
    return doubtful;
}

/* What is known of the other rank's rails may be old. So it counts only while there is a choice,
 * and while that choice brings answers. */
static void choose_rail(const struct mail *mail, struct exchange *to)
{
    unsigned both = to->correspondent.rails, working = both & mail->rails->working;
    unsigned best = to->silence < longest_trust ? working & ~doubtful_rails(mail, to) : 0;

    to->rail = rail_from(best ? best : working ? working : both, to->rail);
}

static void wait_for_room(struct mail *mail, struct exchange *to)
{
    if (to->starved)
        return;
    to->starved = true;
    to->next_starved = NULL;
    *(mail->starved ? &mail->last_starved->next_starved : &mail->starved) = to;
    mail->last_starved = to;
}

static void send_datagram(struct mail *mail, const struct exchange *to, size_t bytes)
{
    struct destination *destination = to->destinations[to->rail];
    unsigned bit = destination->handle ? 0 : 1U << to->rail;

    datagrams_send(mail->datagrams[to->rail], destination, &to->correspondent.addresses[to->rail],
                   bytes);
    mail->unresolved = destination->handle ? mail->unresolved & ~bit : mail->unresolved | bit;
}

/* `fragment` is NULL for a bare answer. Returns false if there is no room. */
static bool transmit(struct mail *mail, struct exchange *to, const struct fragment *fragment,
                     unsigned flags)
{
    choose_rail(mail, to);
    if (mail->rails->ruined & 1U << to->rail)
        return false;

    struct label *label = datagrams_room(mail->datagrams[to->rail]);
    unsigned working = mail->rails->working;

    if (!label) {
        wait_for_room(mail, to);
        return false;
    }
    *label = (struct label){.secret = to->secret,
                            .from = {job.id, job.rank},
                            .expected = to->expected,
                            .lost = (uint8_t)(working ? ~working : 0),
                            .flags = (uint16_t)(flags | to->answer_flags)};
    if (fragment) {
        label->sequence = fragment->sequence;
        label->letter_bytes = fragment->letter_bytes;
        label->kind = fragment->kind;
        label->flags |= fragment->flags;
        memcpy(label + 1, fragment->content, fragment->bytes);
    }
    to->owes_answer = to->answer_has_waited = to->answer_is_urgent = false;
    to->answer_flags = 0;
    send_datagram(mail, to, sizeof *label + (fragment ? fragment->bytes : 0));
    return true;
}

/* It asks for an answer half way, so that the window keeps moving. */
void outbox_pump(struct mail *mail, struct exchange *to)
{
    for (; to->unacknowledged && to->unsent; to->unsent = to->unsent->next) {
        uint32_t in_flight = to->unsent->sequence - to->unacknowledged->sequence + 1;
        bool asks = in_flight == to->window || in_flight == to->window / 2 ||
                    (to->hurried && !to->unsent->next);

        if (in_flight > to->window || !transmit(mail, to, to->unsent, asks ? WANTS_ANSWER : 0))
            break;
    }
    if (to->answer_is_urgent)
        transmit(mail, to, NULL, 0);
}

/* One that finds no room again goes last. Its rail is full, so more completions will come. */
void outbox_use_room(struct mail *mail)
{
    while (mail->starved) {
        struct exchange *first = mail->starved;

        mail->starved = first->next_starved;
        first->starved = false;
        outbox_pump(mail, first);
        if (first->starved)
            return;
    }
}

/* The wait is random, or all the ranks that overran one receiver would do so again together. */
static void wait_for_answer(struct mail *mail, struct exchange *to, double patience)
{
    to->patience = patience < longest_patience ? patience : longest_patience;
    to->tried = clock_seconds();
    to->try_again = to->tried + to->patience * (1 + rand_r(&mail->random) / (double)RAND_MAX);
}

static void go_back(struct exchange *to, uint32_t window)
{
    to->unsent = to->unacknowledged;
    to->window = window ? window : 1;
    statistics.retries++;
}

static size_t cost_of(const struct fragment *fragment)
{
    return sizeof *fragment + fragment->bytes;
}

static void keep(struct mail *mail, struct exchange *to, struct fragment *fragment)
{
    if (!to->unacknowledged)
        to->try_again = 0;
    *(to->unacknowledged ? &to->last->next : &to->unacknowledged) = fragment;
    to->last = fragment;
    to->unsent = to->unsent ? to->unsent : fragment;
    to->kept += cost_of(fragment);
    mail->kept += cost_of(fragment);
}

bool mail_has_room(struct mail *mail, const struct correspondent *to)
{
    return ((const struct exchange *)to)->kept < KEPT_FOR_ONE && mail->kept < KEPT_FOR_ALL;
}

bool mail_fits_one_datagram(const struct correspondent *to, size_t bytes)
{
    return bytes <= ((const struct exchange *)to)->room;
}

void mail_send(struct mail *mail, struct correspondent *to, uint8_t kind, const void *content,
               size_t bytes)
{
    struct exchange *exchange = (struct exchange *)to;
    size_t done = 0;
    LOCK_TO_END_OF_SCOPE(mail);

    do {
        size_t card = exchange->introduced ? 0 : card_bytes(mail->card.count);
        size_t part = smaller(bytes - done, exchange->room - card);
        struct fragment *fragment = allocate(sizeof *fragment + card + part);

        *fragment = (struct fragment){.sequence = exchange->next_sequence++,
                                      .letter_bytes = (uint32_t)bytes,
                                      .bytes = (uint32_t)(card + part),
                                      .kind = kind,
                                      .flags = HAS_FRAGMENT | (card ? HAS_CARD : 0)};
        memcpy(mempcpy(fragment->content, &mail->card, card), (const char *)content + done, part);
        keep(mail, exchange, fragment);
        exchange->introduced = true;
        done += part;
    } while (done < bytes);
    exchange_make_busy(mail, exchange);
    outbox_pump(mail, exchange);
}

bool mail_is_delivered(struct mail *mail, struct correspondent *to)
{
    struct exchange *exchange = (struct exchange *)to;
    LOCK_TO_END_OF_SCOPE(mail);

    if (exchange->unacknowledged && !exchange->hurried && !exchange->unsent)
        transmit(mail, exchange, NULL, WANTS_ANSWER);
    exchange->hurried = exchange->unacknowledged != NULL;
    return !exchange->unacknowledged;
}

void outbox_take_answer(struct mail *mail, struct exchange *from, const struct label *label)
{
    bool advanced = false;

    from->silence = 0;
    from->next_complaint = 0;
    while (from->unacknowledged &&
           (int32_t)(label->expected - from->unacknowledged->sequence) > 0) {
        struct fragment *fragment = from->unacknowledged;

        from->unacknowledged = fragment->next;
        if (from->unsent == fragment)
            from->unsent = fragment->next;
        from->kept -= cost_of(fragment);
        mail->kept -= cost_of(fragment);
        from->window += from->window < WINDOW_MOST;
        advanced = true;
        free(fragment);
    }
    if (advanced)
        from->try_again = 0;
    if (from->unacknowledged && label->flags & SAW_GAP)
        go_back(from, from->window / 2);
}

void mail_abandon(struct mail *mail, struct correspondent *to)
{
    struct exchange *exchange = (struct exchange *)to;
    LOCK_TO_END_OF_SCOPE(mail);

    outbox_take_answer(mail, exchange, &(struct label){.expected = exchange->next_sequence});
}

/* A silence does not grow while its complaint waits, since the rank must get time to excuse it. */
static void count_silence(struct mail *mail, struct exchange *to, double now)
{
    if (to->silent)
        return;
    to->silence += now - to->tried < longest_gap ? now - to->tried : longest_gap;
    if (to->silence <= first_complaint || now <= to->next_complaint)
        return;
    to->silent = true;
    to->next_silent = mail->silent;
    mail->silent = to;
    eventfd_write(mail->wake_listener, 1);
}

static void try_again(struct mail *mail, struct exchange *to, double now)
{
    count_silence(mail, to, now);
    to->rail = rail_from(to->correspondent.rails, to->rail + 1);
    go_back(to, 1);
    wait_for_answer(mail, to, 2 * to->patience);
}

void outbox_tick_if_due(struct mail *mail)
{
    double now = clock_seconds();

    if (now < mail->next_tick)
        return;
    mail->next_tick = now + mail->tick;
    for (struct exchange **link = &mail->busy, *one; (one = *link);) {
        if (one->unacknowledged && one->try_again == 0)
            wait_for_answer(mail, one, FIRST_PATIENCE_TICKS * mail->tick);
        else if (one->unacknowledged && now > one->try_again)
            try_again(mail, one, now);
        one->answer_is_urgent |= one->answer_has_waited;
        one->answer_has_waited = one->owes_answer;
        outbox_pump(mail, one);
        one->busy = one->unacknowledged || one->owes_answer;
        if (one->busy)
            link = &one->next_busy;
        else
            *link = one->next_busy;
    }
}

static __attribute__((noinline)) struct correspondent *take_silent(struct mail *mail,
                                                                   struct silence *silence)
{
    LOCK_TO_END_OF_SCOPE(mail);
    struct exchange *silent = mail->silent;

    mail->silent = silent->next_silent;
    silent->silent = false;
    silent->next_complaint = clock_seconds() + complaint_interval;
    choose_rail(mail, silent);
    *silence = (struct silence){silent->silence, silent->destinations[silent->rail]->error};
    return &silent->correspondent;
}

struct correspondent *mail_silent(struct mail *mail, struct silence *silence)
{
    return LIKELY(!mail->silent) ? NULL : take_silent(mail, silence);
}

void mail_excuse(struct mail *mail, struct correspondent *silent)
{
    struct exchange *exchange = (struct exchange *)silent;
    LOCK_TO_END_OF_SCOPE(mail);

    exchange->silence = exchange->silence < first_complaint ? exchange->silence : first_complaint;
}
