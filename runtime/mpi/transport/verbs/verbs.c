/* Packets go by mail to any rank, and by connections to the busiest. link.h says how they meet. */
#include "runtime/mpi/transport/verbs/verbs.h"

#include "runtime/mpi/core/report.h"
#include "runtime/mpi/transport/statistics.h"
#include "runtime/mpi/transport/verbs/attendant.h"
#include "runtime/mpi/transport/verbs/descriptor_set.h"
#include "runtime/mpi/transport/verbs/exposure.h"
#include "runtime/mpi/transport/verbs/instance.h"
#include "runtime/mpi/transport/verbs/transfer.h"

enum {
    /* Where there are not connections for all, a peer gets one after this many packets. */
    FIRST_TRY_HEAT = 8
};

static void publish_card(struct verbs_transport *verbs, const char *key)
{
    const struct verbs_card *card = mail_card(verbs->mail);
    char text[CARD_SIZE];

    _Static_assert(2 * sizeof *card < CARD_SIZE, "a card fits");
    for (size_t i = 0; i < card_bytes(card->count); i++)
        snprintf(text + 2 * i, 3, "%02x", ((const unsigned char *)card)[i]);
    network_publish(&verbs->network, key, text);
}

static struct verbs_card read_card(const struct network *network, int process)
{
    struct verbs_card card = {0};
    char text[CARD_SIZE];

    network_read_card(network, process, text);

    size_t bytes = strlen(text) / 2;

    for (size_t i = 0; i < smaller(bytes, sizeof card); i++)
        ((unsigned char *)&card)[i] =
            (unsigned char)strtoul((char[]){text[2 * i], text[2 * i + 1], '\0'}, NULL, 16);
    if (card.count > RAIL_LIMIT || bytes != card_bytes(card.count))
        report_fatal(FINDING_MPI_MISMATCH, NULL, "rank %d published a malformed address", process);
    return card;
}

static __attribute__((noinline)) void get_to_know(struct verbs_transport *verbs,
                                                  struct route *route)
{
    struct process_name name = process_name(route->process);
    struct correspondent *correspondent = mail_find(verbs->mail, name);

    if (!correspondent) {
        struct verbs_card card = read_card(&verbs->network, route->process);

        correspondent = mail_add(verbs->mail, name, &card);
    }
    if (!correspondent->rails)
        network_give_up(&verbs->network, route->process, "no rail is usable at both ends");
    links_add(verbs->links, route, correspondent);
}

static struct link *link_to(struct transport *transport, struct route *route)
{
    if (!route->link)
        get_to_know((struct verbs_transport *)transport, route);
    return route->link;
}

/* The link on the first rail. */
static struct link *link_from(struct verbs_transport *verbs, struct correspondent *correspondent)
{
    if (correspondent->owner)
        return correspondent->owner;

    int process = process_number(correspondent->name);

    if (process < 0)
        report_fatal(FINDING_MPI_MISMATCH, NULL, "a packet on %s names no known sender",
                     device_name(&verbs->rails.devices[verbs->rails.home]));
    links_add(verbs->links, verbs->network.transport.events->route_to(process), correspondent);
    return correspondent->owner;
}

/* Soft-RoCE acknowledges each packet of a connection with one of its own, which costs a CPU as
 * much. So packets stay with the mail until the first that one datagram cannot hold. */
static bool prefers_mail(const struct link *link, size_t bytes)
{
    return link->state == LINK_SWITCHING &&
           link->links->rails->devices[link->links->rail].emulated &&
           mail_fits_one_datagram(link->correspondent, sizeof(struct header) + bytes);
}

static __attribute__((noinline)) struct header *reserve_slowly(struct verbs_transport *verbs,
                                                               struct route *to, size_t bytes)
{
    struct link *link = link_to(&verbs->network.transport, to);

    if (verbs->rails.count > 1)
        link = link_for_packets(link);
    link_consider(link);
    if (!prefers_mail(link, bytes) && link->state >= LINK_SWITCHING)
        return link_try_switching(link) ? connection_reserve(link->connection, bytes) : NULL;
    return mail_has_room(verbs->mail, link->correspondent) ? (struct header *)verbs->letter : NULL;
}

static void *reserve(struct transport *transport, struct route *to, size_t bytes)
{
    struct link *link = to->link;
    struct header *room = LIKELY(link && link->state == LINK_CONNECTED)
                              ? connection_reserve(link->connection, bytes)
                              : reserve_slowly((struct verbs_transport *)transport, to, bytes);

    return room ? room + 1 : NULL;
}

static void commit(struct transport *transport, struct route *to, const struct header *header,
                   size_t bytes)
{
    struct verbs_transport *verbs = (struct verbs_transport *)transport;
    struct link *link = to->link;

    if (LIKELY(link->state == LINK_CONNECTED)) {
        connection_commit(link->connection, header, bytes);
    } else {
        *(struct header *)verbs->letter = *header;
        link_mail(link, LETTER_PACKET, verbs->letter, sizeof *header + bytes);
        statistics.mailed_packets++;
    }
    link_warm(link, bytes);
    transport->events->sent(header, bytes);
}

static enum pull_result start_pull(struct transport *transport, struct route *from, void *to,
                                   struct remote_memory memory, size_t bytes, void *token)
{
    return transfer_start(link_to(transport, from),
                          &(struct remote_access){.local = to,
                                                  .memory = &memory,
                                                  .bytes = bytes,
                                                  .finished = transport->events->pulled,
                                                  .token = token},
                          true);
}

static enum pull_result start_access(struct transport *transport, struct route *to,
                                     const struct remote_access *access)
{
    return transfer_start(link_to(transport, to), access, false);
}

static void *expose(struct transport *transport, struct route *to, const void *base, size_t bytes,
                    struct remote_memory *name)
{
    const struct link *link = link_to(transport, to);

    return exposure_new(((struct verbs_transport *)transport)->links,
                        transfer_rails(link, link_usable_rails(link), bytes), base, bytes, false,
                        name);
}

static void *share(struct transport *transport, void *base, size_t bytes,
                   struct remote_memory *name)
{
    struct verbs_transport *verbs = (struct verbs_transport *)transport;

    return exposure_new(verbs->links, rails_alive(&verbs->rails), base, bytes, true, name);
}

static bool moves_bulk(const struct transport *transport)
{
    const struct verbs_transport *verbs = (const struct verbs_transport *)transport;

    return cache_is_in_use(verbs->links[verbs->rails.home].cache);
}

static void take_packet(void *from, const struct header *header, size_t bytes)
{
    struct link *link = from;

    link_warm(link, bytes);
    owner_of(link)->network.transport.events->arrived(link->route, header, header + 1, bytes);
}

static void take_end(void *link)
{
    link_take_end(link);
}

static bool take_letters(struct verbs_transport *verbs)
{
    struct letter *first = mail_take(verbs->mail);

    if (LIKELY(!first))
        return false;
    for (struct letter *letter = first, *next; letter; letter = next) {
        struct link *link = link_from(verbs, letter->from) + letter->kind / LETTER_KINDS;

        if (letter->kind % LETTER_KINDS == LETTER_PACKET) {
            take_packet(link, (struct header *)letter->content,
                        letter->bytes - sizeof(struct header));
            link_consider(link);
        } else {
            link_take_letter(link, letter);
        }
        next = letter->next;
        free(letter);
    }
    return true;
}

static void take_letters_first(void *owner)
{
    take_letters(owner);
}

INLINE bool poll_mail(struct verbs_transport *verbs)
{
    bool busy = mail_poll(verbs->mail);
    struct silence silence;
    struct correspondent *silent = mail_silent(verbs->mail, &silence);

    if (UNLIKELY(silent)) {
        trouble_explain_silence(link_from(verbs, silent), silence);
        busy = true;
    }
    return take_letters(verbs) || busy;
}

static bool poll_one_rail(struct transport *transport)
{
    struct verbs_transport *verbs = (struct verbs_transport *)transport;

    return connections_poll(verbs->links->pool) || poll_mail(verbs);
}

static bool poll_rails(struct transport *transport)
{
    struct verbs_transport *verbs = (struct verbs_transport *)transport;
    bool busy = verbs->needs_mending || verbs->working != verbs->rails.working;

    if (UNLIKELY(busy))
        trouble_mend(verbs);
    FOR_EACH_RAIL(rail, rails_alive(&verbs->rails))
        busy |= verbs->links[rail].connected && connections_poll(verbs->links[rail].pool);
    return poll_mail(verbs) || busy;
}

static void arm(struct transport *transport, struct pollfd descriptors[TRANSPORT_DESCRIPTORS])
{
    struct verbs_transport *verbs = (struct verbs_transport *)transport;

    FOR_EACH_RAIL(rail, rails_alive(&verbs->rails))
        descriptors[0].fd = connections_arm(verbs->links[rail].pool);
    if (verbs->channels >= 0)
        descriptors[0].fd = verbs->channels;
    descriptors[1].fd = mail_listen(verbs->mail);
}

static void disarm(struct transport *transport,
                   const struct pollfd descriptors[TRANSPORT_DESCRIPTORS])
{
    struct verbs_transport *verbs = (struct verbs_transport *)transport;

    if (descriptors[0].revents) {
        FOR_EACH_RAIL(rail, verbs->channels >= 0 ? descriptor_set_ready(verbs->channels) : 1)
            connections_take_event(verbs->links[rail].pool);
    }
    mail_stop_listening(verbs->mail, descriptors[1].revents);
}

static void forget(struct transport *transport UNUSED, struct route *route)
{
    link_abandon(route->link);
}

static void close_verbs(struct transport *transport)
{
    struct verbs_transport *verbs = (struct verbs_transport *)transport;

    attendant_stop(verbs->attendant);
    links_free(verbs->links);
    close_descriptor(&verbs->channels);
    mail_close(verbs->mail);
    FOR_EACH_RAIL(rail, verbs->rails.opened) {
        connections_close(verbs->links[rail].pool);
        cache_close(verbs->links[rail].cache);
    }
    rails_close(&verbs->rails);
    free(verbs);
}

static void open_links(struct verbs_transport *verbs)
{
    struct rails *rails = &verbs->rails;
    struct budget budgets[RAIL_LIMIT];
    struct cache *cache = NULL;

    FOR_EACH_RAIL(rail, rails->opened)
        budgets[rail] = budget_for(&rails->devices[rail]);
    verbs->mail = mail_open(rails, budgets);
    verbs->channels = rails->count > 1 ? descriptor_set_new() : -1;
    verbs->working = rails->opened;
    for (unsigned rail = 0; rail < rails->count; rail++)
        verbs->links[rail] = (struct links){.rails = rails, .rail = rail, .mail = verbs->mail};
    FOR_EACH_RAIL(rail, rails->opened) {
        struct links *links = &verbs->links[rail];
        const struct budget *budget = &budgets[rail];

        links->pool = connections_open(&rails->devices[rail], budget, &verbs->events, verbs);
        links->cache = cache = cache_open(&rails->devices[rail], budget->cache_bytes, cache);
        links->first_try = (size_t)job.size - 1 <= budget->connections ? 0 : FIRST_TRY_HEAT;
        if (verbs->channels >= 0)
            descriptor_set_add(verbs->channels, connections_arm(links->pool), rail);
    }
}

struct transport *verbs_open(const char *key, bool required, const struct transport_events *events)
{
    struct verbs_transport *verbs = xcalloc(1, sizeof *verbs);

    if (!rails_open(&verbs->rails, required)) {
        free(verbs);
        return NULL;
    }

    bool emulated = verbs->rails.devices[verbs->rails.home].emulated;

    verbs->network.transport = (struct transport){
        .name = "verbs",
        .events = events,
        .limits = {.payload = PAYLOAD_LIMIT,
                   .eager = 2 * PAYLOAD_LIMIT,
                   .fragment_least = PAYLOAD_LIMIT,
                   .offloads = true},
        .dislikes_spinning = emulated,
        .moves_bulk = emulated ? moves_bulk : NULL,
        .reserve = reserve,
        .commit = commit,
        .poll = verbs->rails.count > 1 ? poll_rails : poll_one_rail,
        .arm = arm,
        .disarm = disarm,
        .expose = expose,
        .conceal = exposure_free,
        .pull = start_pull,
        .share = share,
        .access = start_access,
        .forget = forget,
        .close = close_verbs,
    };
    verbs->events = (struct connection_events){.stirring = take_letters_first,
                                               .arrived = take_packet,
                                               .moved = transfer_end_stripe,
                                               .ended = take_end,
                                               .failed = trouble_take_failure};
    open_links(verbs);
    verbs->attendant = attendant_start(&verbs->rails, verbs->mail);
    publish_card(verbs, key);
    return &verbs->network.transport;
}
