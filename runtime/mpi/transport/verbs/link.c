#include "runtime/mpi/transport/verbs/link.h"

#include "runtime/mpi/transport/statistics.h"

enum {
    HALF_LIFE = 1 << 15, /* of heat, in packets of all peers */
    /* A peer takes another's connection only if it is much busier, since the change is dear. */
    TAKEOVER_FACTOR = 2,
    TAKEOVER_HEAT = 64,
    /* Then one is allowed for each half-life. Otherwise a large all-to-all, in which each peer is
     * the busiest for a moment, would do little but make connections. */
    TAKEOVERS_AT_ONCE = 64,
    RETRY_HEAT = 32
};

struct offer_letter {
    struct connection_end end;
    bool joined;
};

/* A refusal or a break. */
struct ending_letter {
    uint32_t taken;  /* packets of the connection */
    uint32_t barred; /* rails, so that both ends avoid the same */
};

void links_add(struct links *links, struct route *route, struct correspondent *correspondent)
{
    const struct rails *rails = links->rails;
    struct link *first = allocate(rails->count * sizeof *first);

    for (unsigned rail = 0; rail < rails->count; rail++) {
        first[rail] = (struct link){.links = &links[rail],
                                    .route = route,
                                    .correspondent = correspondent,
                                    .next_try = links[rail].first_try,
                                    .next = links[rail].all};
        links[rail].all = &first[rail];
    }
    correspondent->owner = first;
    route->link = &first[rail_from(correspondent->rails, rails->home)];
}

void links_free(struct links *links)
{
    for (unsigned rail = 0; rail < links->rails->count; rail++)
        links[rail].closing = true;
    for (unsigned rail = 0; rail < links->rails->count; rail++) {
        for (struct link *link = links[rail].connected; link; link = link->next_connected)
            connection_destroy(link->connection);
    }
    while (links->all) {
        AUTO_FREE struct link *first = links->all;

        links->all = first->next;
    }
}

/* Packets cannot leave a connection that they have begun to take, until it has ended. */
struct link *link_for_packets(struct link *link)
{
    unsigned usable = link_usable_rails(link);

    if (link->state >= LINK_CONNECTED || !usable)
        return link;
    return link->route->link = link_on_rail(link, rail_from(usable, link->links->rails->home));
}

void link_mail(struct link *link, enum letter_kind kind, const void *content, size_t bytes)
{
    mail_send(link->links->mail, link->correspondent,
              (uint8_t)(link->links->rail * LETTER_KINDS + kind), content, bytes);
}

static void end_with(struct link *link, enum letter_kind kind, uint32_t taken)
{
    struct ending_letter letter = {taken, link->correspondent->barred};

    link_mail(link, kind, &letter, sizeof letter);
}

static bool is_usable(const struct link *link)
{
    return link_usable_rails(link) & 1U << link->links->rail;
}

static void offer(struct link *link, enum link_state state)
{
    struct offer_letter letter = {connection_end(link->connection), state == LINK_JOINED};

    link->state = state;
    link_mail(link, LETTER_OFFER, &letter, sizeof letter);
}

static bool acquire(struct link *link)
{
    if (!is_usable(link) || !(link->connection = connection_create(link->links->pool, link)))
        return false;
    link->next_connected = link->links->connected;
    link->links->connected = link;
    return true;
}

static void release(struct link *link)
{
    struct links *links = link->links;
    struct link **place = &links->connected;

    while (*place != link)
        place = &(*place)->next_connected;
    *place = link->next_connected;
    link->state = LINK_BY_MAIL;
    link->failed = link->heard_end = link->heard_farewell = false;
    link->next_try = link->heat + link->heat / 4 + RETRY_HEAT;
    connection_destroy(TAKE(link->connection));
    if (link != links->parting)
        return;
    links->parting = NULL;
    links->heir->next_try = 0;
    link_consider(links->heir);
}

void link_abandon(struct link *link)
{
    link->correspondent->barred = link->correspondent->rails;
    FOR_EACH_RAIL(rail, link->correspondent->rails) {
        if (link_on_rail(link, rail)->connection)
            release(link_on_rail(link, rail));
    }
    mail_abandon(link->links->mail, link->correspondent);
}

static void fade(struct links *links)
{
    size_t halvings = smaller(links->traffic / HALF_LIFE, 63);

    links->traffic %= HALF_LIFE;
    links->takeovers -= smaller(halvings, links->takeovers);
    for (struct link *link = links->all; link; link = link->next) {
        link->heat >>= halvings;
        link->next_try = larger(link->next_try >> halvings, links->first_try);
    }
}

bool link_try_switching(struct link *link)
{
    if (link->state == LINK_SWITCHING && mail_is_delivered(link->links->mail, link->correspondent))
        link->state = LINK_CONNECTED;
    return link->state == LINK_CONNECTED;
}

static void make_room_for(struct link *heir)
{
    struct links *links = heir->links;
    struct link *coldest = NULL;

    if (links->parting || !is_usable(heir) || links->takeovers == TAKEOVERS_AT_ONCE)
        return;
    for (struct link *link = links->connected; link; link = link->next_connected) {
        if ((link->state == LINK_SWITCHING || link->state == LINK_CONNECTED) &&
            (!coldest || link->heat < coldest->heat))
            coldest = link;
    }
    if (!coldest || heir->heat < TAKEOVER_FACTOR * coldest->heat + TAKEOVER_HEAT ||
        !link_try_switching(coldest))
        return;
    links->parting = coldest;
    links->heir = heir;
    coldest->state = LINK_PARTING;
    connection_finish(coldest->connection);
    links->takeovers++;
    statistics.takeovers++;
}

void link_consider(struct link *link)
{
    if (link->links->traffic >= HALF_LIFE)
        fade(link->links);
    if (link->state != LINK_BY_MAIL || link->heat < link->next_try)
        return;
    link->next_try = link->heat + RETRY_HEAT;
    if (acquire(link))
        offer(link, LINK_OFFERED);
    else
        make_room_for(link);
}

/* An end with several rails breaks the connections on one that goes down. The other end must then
 * send again what was not taken, even if it has only that rail. */
static bool may_break(const struct link *link)
{
    return rails_are_several(link->links->rails->opened) || link->correspondent->has_several_rails;
}

/* Offers may cross. An end whose joining failed never offers again, so an answer that it gets
 * later cannot be taken for the answer to a new offer. */
static void take_offer(struct link *link, const struct offer_letter *letter)
{
    if (!link->connection && (letter->joined || !acquire(link))) {
        if (!letter->joined) {
            end_with(link, LETTER_REFUSAL, 0);
            make_room_for(link);
        }
        return;
    }
    if (link->state != LINK_JOINED) {
        unsigned rail = link->links->rail;

        if (connection_join(link->connection, &link->correspondent->addresses[rail], &letter->end,
                            may_break(link))) {
            link->correspondent->barred |= 1U << rail;
            release(link);
            end_with(link, LETTER_REFUSAL, 0);
            return;
        }
        offer(link, LINK_JOINED);
    }
    if (letter->joined) {
        link->state = LINK_SWITCHING;
        connection_start(link->connection);
    }
}

/* The other end has taken all of this one's packets, and has no stripes left. */
static void part_if_both_have_heard(struct link *link)
{
    if (link->heard_end && link->heard_farewell)
        release(link);
}

void link_take_end(struct link *link)
{
    link->state = LINK_PARTING;
    link->heard_end = true;
    connection_finish(link->connection);
    link_mail(link, LETTER_FAREWELL, "", 0);
    part_if_both_have_heard(link);
}

void link_break(struct link *link)
{
    if (link->state == LINK_BROKEN)
        return;
    link->state = LINK_BROKEN;
    end_with(link, LETTER_BREAK, link->connection ? connection_halt(link->connection) : 0);
}

static void resend(void *link, const void *packet, size_t bytes)
{
    link_mail(link, LETTER_PACKET, packet, bytes);
    statistics.recoveries++;
}

/* After a farewell the count may be of a later connection, and nothing is missing. */
static void take_break(struct link *link, uint32_t taken)
{
    link_break(link);
    if (link->connection && !link->heard_farewell)
        connection_recover(link->connection, taken, resend);
    if (link->connection)
        release(link);
    else
        link->state = LINK_BY_MAIL;
}

/* What the other end wrote before it heard of a break is void. */
void link_take_letter(struct link *link, const struct letter *letter)
{
    enum letter_kind kind = letter->kind % LETTER_KINDS;
    const struct ending_letter *ending = (const void *)letter->content;

    if (kind == LETTER_BREAK || kind == LETTER_REFUSAL)
        link->correspondent->barred |= ending->barred;
    link->heard_farewell |= kind == LETTER_FAREWELL;
    if (kind == LETTER_BREAK)
        take_break(link, ending->taken);
    else if (link->state == LINK_BROKEN)
        return;
    else if (kind == LETTER_OFFER)
        take_offer(link, (const struct offer_letter *)letter->content);
    else if (kind == LETTER_FAREWELL)
        part_if_both_have_heard(link);
    else if (kind == LETTER_REFUSAL && link->connection)
        release(link);
}
