#include "runtime/mpi/transport/verbs/mail.h"

#include "agent/shared/base/deadline.h"
#include "runtime/mpi/core/report.h"
#include "runtime/mpi/core/secret.h"
#include "runtime/mpi/transport/verbs/descriptor_set.h"
#include "runtime/mpi/transport/verbs/exchange.h"

#include <search.h>
#include <sys/eventfd.h>

enum {
    WINDOW_FIRST = 8,
    TICK_MILLISECONDS = 20,
    /* There a bare answer costs a CPU as much as a message, and is worth putting off for longer. */
    EMULATED_TICK_MILLISECONDS = 100,
    WAKE_LISTENER = RAIL_LIMIT, /* its number among the listener's descriptors */
    POLLS_A_GLANCE = 64         /* at the clock */
};

struct exchange *exchange_find(struct mail *mail, struct process_name name)
{
    struct exchange **found = tfind(&name, &mail->exchanges, process_name_compare);

    return found ? *found : NULL;
}

static void add_rail(struct mail *mail, struct exchange *to, unsigned rail)
{
    const struct verbs_address *address = &to->correspondent.addresses[rail];
    size_t mtu = mtu_bytes(device_mtu_to(&mail->rails->devices[rail], address));

    if (mtu <= sizeof(struct label) + card_bytes(mail->card.count))
        report_fatal(FINDING_MTU_MISMATCH, NULL, "an MTU of %zu is too small for %u rails", mtu,
                     mail->card.count);
    to->correspondent.rails |= 1U << rail;
    to->destinations[rail] = datagrams_destination(mail->datagrams[rail], &address->port);
    to->room = (uint32_t)smaller(to->room, mtu - sizeof(struct label));
}

static unsigned rails_of(const struct verbs_card *card)
{
    unsigned set = 0;

    for (unsigned rail = 0; rail < card->count; rail++)
        set |= card->rails[rail].mtu ? 1U << rail : 0;
    return set;
}

struct exchange *exchange_add(struct mail *mail, struct process_name name,
                              const struct verbs_card *card)
{
    size_t count = mail->rails->count;
    struct exchange *exchange =
        xcalloc(1, sizeof *exchange + count * (sizeof(struct destination *) + sizeof *card->rails));
    struct verbs_address *addresses = (void *)&exchange->destinations[count];

    memcpy(addresses, card->rails, smaller(count, card->count) * sizeof *addresses);
    exchange->correspondent.name = name;
    exchange->correspondent.addresses = addresses;
    exchange->correspondent.has_several_rails = rails_are_several(rails_of(card));
    exchange->secret = card->secret;
    exchange->rail = mail->rails->home;
    exchange->room = UINT32_MAX;
    exchange->window = WINDOW_FIRST;
    FOR_EACH_RAIL(rail, mail->rails->opened & rails_of(card))
        add_rail(mail, exchange, rail);
    if (!tsearch(exchange, &mail->exchanges, process_name_compare))
        report_errno(FINDING_SYSTEM_ERROR, "out of memory");
    return exchange;
}

struct correspondent *mail_find(struct mail *mail, struct process_name name)
{
    LOCK_TO_END_OF_SCOPE(mail);

    return (struct correspondent *)exchange_find(mail, name);
}

struct correspondent *mail_add(struct mail *mail, struct process_name name,
                               const struct verbs_card *card)
{
    LOCK_TO_END_OF_SCOPE(mail);
    struct exchange *known = exchange_find(mail, name);

    return (struct correspondent *)(known ? known : exchange_add(mail, name, card));
}

static void start_ticking(struct mail *mail)
{
    if (mail->ticking)
        return;
    mail->ticking = true;
    mail->next_tick = clock_seconds() + mail->tick;
    eventfd_write(mail->wake_attendant, 1);
}

void exchange_make_busy(struct mail *mail, struct exchange *exchange)
{
    mail->stirred = true;
    if (exchange->busy)
        return;
    exchange->busy = true;
    exchange->next_busy = mail->busy;
    mail->busy = exchange;
    start_ticking(mail);
}

static bool take_datagrams(struct mail *mail)
{
    bool any = false;

    FOR_EACH_RAIL(rail, rails_alive(mail->rails))
        any |= inbox_fill_from(mail, rail);
    return any;
}

/* A rank that spins here would keep the lock from the attendant, so it watches the clock too. */
bool mail_poll(struct mail *mail)
{
    if (LIKELY(!mail->ticking) || pthread_mutex_trylock(&mail->lock))
        return false;

    bool busy = take_datagrams(mail);

    mail->polled = true;
    if (++mail->polls % POLLS_A_GLANCE == 0)
        outbox_tick_if_due(mail);
    pthread_mutex_unlock(&mail->lock);
    return busy;
}

/* What came before a queue was armed raises no event. Returns whether there was any. */
static bool arm(struct mail *mail)
{
    bool any = false;

    FOR_EACH_RAIL(rail, rails_alive(mail->rails) & ~mail->armed) {
        mail->armed |= 1U << rail;
        ibv_req_notify_cq(datagrams_completions(mail->datagrams[rail]), 0);
        while (inbox_fill_from(mail, rail))
            any = true;
    }
    return any;
}

static void take_event(struct mail *mail, unsigned rail)
{
    if (device_take_event(&mail->rails->devices[rail],
                          datagrams_completions(mail->datagrams[rail])))
        mail->armed &= ~(1U << rail);
}

static int channel_of(const struct mail *mail, unsigned rail)
{
    return datagrams_completions(mail->datagrams[rail])->channel->fd;
}

int mail_listen(struct mail *mail)
{
    LOCK_TO_END_OF_SCOPE(mail);

    mail->listening = true;
    if (arm(mail))
        eventfd_write(mail->wake_listener, 1);
    return mail->listened;
}

void mail_stop_listening(struct mail *mail, bool readable)
{
    unsigned ready = readable ? descriptor_set_ready(mail->listened) : 0;

    mail->listening = false;
    if (ready & 1U << WAKE_LISTENER)
        eventfd_read(mail->wake_listener, &(eventfd_t){0});
    FOR_EACH_RAIL(rail, ready & mail->rails->opened) {
        LOCK_TO_END_OF_SCOPE(mail);

        take_event(mail, rail);
        start_ticking(mail);
    }
}

/* While the rank itself polls and listens, waking for each datagram would only take its CPU. */
int mail_attend(struct mail *mail, struct pollfd *descriptors)
{
    struct pollfd *channels = descriptors + 1;
    LOCK_TO_END_OF_SCOPE(mail);
    bool needed = !mail->polled || !mail->stirred;

    if (descriptors[0].revents)
        eventfd_read(mail->wake_attendant, &(eventfd_t){0});
    FOR_EACH_RAIL(rail, mail->rails->opened) {
        if (channels[rail].revents)
            take_event(mail, rail);
    }

    bool news = mail->listening || needed ? arm(mail) : false;

    news |= take_datagrams(mail);
    if (news && mail->listening)
        eventfd_write(mail->wake_listener, 1);
    outbox_tick_if_due(mail);
    mail->ticking = mail->busy || !needed;
    mail->polled = mail->stirred = false;
    descriptors[0] = (struct pollfd){mail->wake_attendant, POLLIN, 0};
    for (unsigned rail = 0; rail < mail->rails->count; rail++) {
        bool watched = needed && rails_alive(mail->rails) & 1U << rail;

        channels[rail] = (struct pollfd){watched ? channel_of(mail, rail) : -1, POLLIN, 0};
    }
    return mail->ticking ? (int)(mail->tick * 1e3) : -1;
}

struct mail *mail_open(struct rails *rails, const struct budget *budgets)
{
    struct mail *mail = xcalloc(1, sizeof *mail);

    pthread_mutex_init(&mail->lock, NULL);
    mail->rails = rails;
    mail->card.secret = random_secret();
    mail->card.count = rails->count;
    mail->tick = 1e-3 * (rails->devices[rails->home].emulated ? EMULATED_TICK_MILLISECONDS
                                                              : TICK_MILLISECONDS);
    mail->random = (unsigned)job.rank;
    mail->wake_attendant = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    mail->wake_listener = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (mail->wake_attendant < 0 || mail->wake_listener < 0)
        report_errno(FINDING_SYSTEM_ERROR, "cannot create an eventfd");
    mail->listened = descriptor_set_new();
    descriptor_set_add(mail->listened, mail->wake_listener, WAKE_LISTENER);
    FOR_EACH_RAIL(rail, rails->opened) {
        mail->datagrams[rail] = datagrams_open(&rails->devices[rail], &budgets[rail]);
        mail->card.rails[rail] = rails->devices[rail].address;
        descriptor_set_add(mail->listened, channel_of(mail, rail), rail);
    }
    return mail;
}

const struct verbs_card *mail_card(const struct mail *mail)
{
    return &mail->card;
}

static void free_exchange(void *argument)
{
    struct exchange *exchange = argument;

    for (struct fragment *fragment = exchange->unacknowledged, *next; fragment; fragment = next) {
        next = fragment->next;
        free(fragment);
    }
    free(exchange->growing);
    free(exchange);
}

void mail_close(struct mail *mail)
{
    for (struct letter *letter = mail->inbox, *next; letter; letter = next) {
        next = letter->next;
        free(letter);
    }
    tdestroy(mail->exchanges, free_exchange);
    close_descriptor(&mail->listened);
    FOR_EACH_RAIL(rail, mail->rails->opened)
        datagrams_close(mail->datagrams[rail]);
    close_descriptor(&mail->wake_attendant);
    close_descriptor(&mail->wake_listener);
    free(mail);
}
