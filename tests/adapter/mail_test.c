/* The library's mail at sizes and over times that a job on the model cannot reach. This file stands
 * in for the datagrams below it, and for the clock. */
#include "runtime/mpi/transport/network.h"
#include "runtime/mpi/transport/verbs/datagram.h"
#include "runtime/mpi/transport/verbs/mail.h"
#include "tests/support/unit.h"

#include <sys/eventfd.h>

enum {
    RANKS = 2, /* that exist; others only have addresses */
    RAILS = 2,
    SEND_BUFFERS = 64,
    RECEIVE_BUFFERS = 8,
    MTU = 1024,
    PORTS = 1000
};

struct datagrams {
    struct ibv_cq completions;
    struct ibv_comp_channel channel;
    unsigned rail, sending, received;
    bool is_down, resolves_nothing;
    _Alignas(8) char room[MTU], buffers[RECEIVE_BUFFERS][MTU];
    size_t sizes[RECEIVE_BUFFERS];
    struct destination destinations[PORTS];
};

static struct {
    struct rank {
        struct rails rails;
        struct datagrams ports[RAILS];
        struct mail *mail;
    } ranks[RANKS];
    double now;
    size_t looks_for_room, sent;
} world;

double fake_clock(void) __asm__("__wrap_clock_seconds");

double fake_clock(void)
{
    return world.now;
}

static int ignore_arming(struct ibv_cq *completions UNUSED, int solicited_only UNUSED)
{
    return 0;
}

struct datagrams *datagrams_open(struct device *device, const struct budget *budget UNUSED)
{
    static struct ibv_context context = {.ops.req_notify_cq = ignore_arming};
    struct datagrams *own = &world.ranks[job.rank].ports[device->rail];

    own->rail = device->rail;
    own->channel.fd = eventfd(0, 0);
    own->completions = (struct ibv_cq){.context = &context, .channel = &own->channel};
    device->address = (struct verbs_address){.mtu = IBV_MTU_1024, .queue_pair = (uint32_t)job.rank};
    return own;
}

void datagrams_close(struct datagrams *datagrams)
{
    close_descriptor(&datagrams->channel.fd);
}

struct ibv_cq *datagrams_completions(const struct datagrams *datagrams)
{
    return (struct ibv_cq *)&datagrams->completions;
}

struct destination *datagrams_destination(struct datagrams *datagrams, const struct gid_port *port)
{
    return &datagrams->destinations[port->lid];
}

void *datagrams_room(struct datagrams *datagrams)
{
    world.looks_for_room++;
    return datagrams->sending < SEND_BUFFERS ? datagrams->room : NULL;
}

void datagrams_send(struct datagrams *datagrams, struct destination *destination,
                    const struct verbs_address *address, size_t bytes)
{
    static struct ibv_ah handle;

    if (datagrams->resolves_nothing) {
        world.now += 1;
        return;
    }
    destination->handle = &handle;
    datagrams->sending++;
    world.sent++;
    if (address->queue_pair >= RANKS)
        return;

    struct datagrams *to = &world.ranks[address->queue_pair].ports[datagrams->rail];

    if (!datagrams->is_down && !to->is_down && to->received < RECEIVE_BUFFERS) {
        memcpy(to->buffers[to->received], datagrams->room, bytes);
        to->sizes[to->received++] = bytes;
    }
}

bool datagrams_poll(struct datagrams *datagrams, datagram_handler *handler, void *owner)
{
    bool any = datagrams->sending || datagrams->received;

    datagrams->sending = 0;
    for (unsigned i = 0; i < datagrams->received; i++)
        handler(owner, datagrams->buffers[i], datagrams->sizes[i]);
    datagrams->received = 0;
    return any;
}

/* Plays that rank from now on. */
static struct mail *as(int rank)
{
    job.rank = rank;
    return world.ranks[rank].mail;
}

static int open_world(void **state UNUSED)
{
    memset(&world, 0, sizeof world);
    world.now = 1;
    for (job.rank = 0; job.rank < RANKS; job.rank++) {
        struct rank *rank = &world.ranks[job.rank];

        rank->rails.count = RAILS;
        rank->rails.working = rank->rails.opened = (1 << RAILS) - 1;
        for (unsigned rail = 0; rail < RAILS; rail++)
            rank->rails.devices[rail].rail = rail;
        rank->mail = mail_open(&rank->rails, (struct budget[RAILS]){0});
    }
    return 0;
}

static int close_world(void **state UNUSED)
{
    for (int rank = 0; rank < RANKS; rank++)
        mail_close(as(rank));
    return 0;
}

/* Only the attendants work meanwhile. */
static void let_pass(double seconds)
{
    for (double end = world.now + seconds; world.now < end;) {
        world.now += 0.021;
        for (int rank = 0; rank < RANKS; rank++)
            mail_attend(as(rank), (struct pollfd[1 + RAILS]){0});
    }
}

static void set_port(int rank, unsigned rail, bool is_up)
{
    struct rails *rails = &world.ranks[rank].rails;

    world.ranks[rank].ports[rail].is_down = !is_up;
    rails->working = (rails->working & ~(1U << rail)) | (unsigned)is_up << rail;
}

static void send_letter(int from, int to)
{
    struct verbs_card card = *mail_card(world.ranks[to % RANKS].mail);
    struct mail *mail = as(from);

    for (unsigned rail = 0; rail < RAILS; rail++) {
        card.rails[rail].queue_pair = (uint32_t)to;
        card.rails[rail].port.lid = (uint16_t)(to % PORTS);
    }
    mail_send(mail, mail_add(mail, (struct process_name){job.id, to}, &card), 0, "", 1);
}

static void send_to_absent_ranks(int count)
{
    for (int rank = RANKS; rank < RANKS + count; rank++)
        send_letter(0, rank);
}

static bool got_one_letter(int rank)
{
    AUTO_FREE struct letter *letter = mail_take(as(rank));

    return letter && !letter->next;
}

TEST(a_rail_that_a_peer_once_lost_is_tried_when_its_other_goes)
{
    set_port(1, 1, false);
    send_letter(1, 0);
    let_pass(1);
    assert_true(got_one_letter(0));
    set_port(1, 1, true);
    set_port(1, 0, false);
    send_letter(0, 1);
    let_pass(5);
    assert_true(got_one_letter(1));
}

TEST(a_rail_that_resolves_no_address_holds_the_mail_up_only_once)
{
    double start = world.now;

    world.ranks[0].ports[0].resolves_nothing = true;
    send_to_absent_ranks(SEND_BUFFERS);
    assert_true(world.now - start < 2);
    assert_int_equal(world.sent, SEND_BUFFERS - 1);
}

TEST(letters_to_64000_ranks_at_once_cost_each_the_same)
{
    const size_t count = 64000;

    send_to_absent_ranks((int)count);
    while (mail_poll(as(0)))
        continue;
    assert_int_equal(world.sent, count);
    assert_in_range(world.looks_for_room, count, 4 * count);
}

/* The launcher knows that a rank is stopped only from the second time that it is asked. */
static void check_that_all_are_excused(int count)
{
    AUTO_FREE unsigned *times_named = xcalloc((size_t)count, sizeof *times_named);
    struct silence silence;

    for (double end = world.now + 2 * UNREACHABLE_SECONDS; world.now < end; let_pass(0.01)) {
        for (struct correspondent *silent; (silent = mail_silent(as(0), &silence));) {
            assert_true(silence.seconds < UNREACHABLE_SECONDS);
            if (times_named[silent->name.rank - RANKS]++)
                mail_excuse(as(0), silent);
        }
    }
    for (int i = 0; i < count; i++)
        assert_true(times_named[i] > 1);
}

TEST(a_thousand_stopped_ranks_can_all_be_excused)
{
    send_to_absent_ranks(1000);
    check_that_all_are_excused(1000);
}

TEST(a_stopped_rank_can_be_excused_by_one_that_has_long_been_computing)
{
    send_to_absent_ranks(1);
    let_pass(3 * UNREACHABLE_SECONDS);
    check_that_all_are_excused(1);
}

#define IN_WORLD(test) cmocka_unit_test_setup_teardown(test, open_world, close_world)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_WORLD(a_rail_that_a_peer_once_lost_is_tried_when_its_other_goes),
        IN_WORLD(a_rail_that_resolves_no_address_holds_the_mail_up_only_once),
        IN_WORLD(letters_to_64000_ranks_at_once_cost_each_the_same),
        IN_WORLD(a_thousand_stopped_ranks_can_all_be_excused),
        IN_WORLD(a_stopped_rank_can_be_excused_by_one_that_has_long_been_computing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
