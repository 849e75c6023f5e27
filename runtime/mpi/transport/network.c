#include "runtime/mpi/transport/network.h"

#include "agent/shared/base/deadline.h"
#include "agent/shared/base/text.h"
#include "runtime/mpi/core/report.h"
#include "runtime/mpi/startup/node.h"
#include "runtime/mpi/startup/pmi.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>

enum {
    FAREWELL_MILLISECONDS = 5000
};

static struct {
    char *text;
    const char **addresses; /* by rank */
} roll;

/* Begins every card. Raise it whenever a card or a packet changes its layout or its meaning: after
 * an upgrade, only the guests that have restarted have the new library. */
#define WIRE_FORMAT "wire2:"

static bool expects_closings;

/* The first rank that was lost while closings were expected. */
static struct {
    int rank;
    struct deadline explained;
} loss = {.rank = -1};

uint32_t fabric_address(void)
{
    const char *text = getenv("VFLOOM_ADDRESS");
    struct in_addr address = {0};

    if (text && *text && inet_pton(AF_INET, text, &address) != 1)
        report_fatal(FINDING_MPI_SETTING, NULL,
                     "VFLOOM_ADDRESS is \"%s\", which is not an IPv4 address", text);
    return address.s_addr;
}

uint32_t network_own_address(bool stays_here)
{
    uint32_t address = fabric_address();
    struct ifaddrs *all;

    if (address || stays_here || node.simulated)
        return address ? address : htonl(INADDR_LOOPBACK);
    if (getifaddrs(&all) < 0)
        report_errno(FINDING_SYSTEM_ERROR, "cannot list this node's addresses");
    for (struct ifaddrs *one = all; one && !address; one = one->ifa_next) {
        if (one->ifa_addr && one->ifa_addr->sa_family == AF_INET &&
            (one->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) == IFF_RUNNING)
            address = ((struct sockaddr_in *)one->ifa_addr)->sin_addr.s_addr;
    }
    freeifaddrs(all);
    if (!address)
        report_fatal(FINDING_PORT_DOWN, NULL,
                     "no running interface of this node has an IPv4 address");
    return address;
}

void network_publish(struct network *network, const char *key, const char *card)
{
    AUTO_FREE char *value =
        text_format("%s/" WIRE_FORMAT "%s/%s", network->transport.name, card, job.node_name);

    /* PMI values hold no spaces. */
    for (char *letter = value; *letter; letter++) {
        if (*letter <= ' ' || *letter == '=')
            *letter = '_';
    }
    snprintf(network->key, sizeof network->key, "%s", key);
    snprintf(network->address, sizeof network->address, "%s", value);
    network->transport.address = network->address;
    if (*key)
        pmi_put(key, job.rank, value);
}

char *network_roll_entry(const struct transport *transport)
{
    return text_format("%d %s", job.rank, transport->address);
}

void network_take_roll(char *text, size_t bytes)
{
    free(roll.text);
    free(roll.addresses);
    roll.text = text;
    roll.addresses = text ? xcalloc((size_t)job.size, sizeof *roll.addresses) : NULL;
    for (char *entry = text; text && entry < text + bytes; entry += strlen(entry) + 1) {
        unsigned long rank = strtoul(entry, &entry, 10);

        if (rank < (unsigned long)job.size && *entry)
            roll.addresses[rank] = entry + 1;
    }
}

static bool find_published(const struct network *network, int process, char value[PMI_VALUE_SIZE])
{
    const struct stranger *stranger = process_stranger(process);

    if (!stranger && !roll.text)
        return pmi_get(network->key, process, value);

    const char *address = stranger ? stranger->address : roll.addresses[process];

    return address && snprintf(value, PMI_VALUE_SIZE, "%s", address) > 0;
}

static const char *job_of(int process)
{
    return process < job.size ? "" : " of another job";
}

/* Splits "transport/card/node" in place. */
static void read_published(const struct network *network, int process, char value[PMI_VALUE_SIZE],
                           char **card, char **node_name)
{
    *node_name = value;
    if (!find_published(network, process, value) || !strsep(node_name, "/") ||
        !(*card = strsep(node_name, "/")) || !*node_name)
        report_fatal(FINDING_MPI_MISMATCH, NULL,
                     "rank %d published no address for the %s transport",
                     (int)process_name(process).rank, network->transport.name);
}

void network_read_card(const struct network *network, int process, char card[CARD_SIZE])
{
    char value[PMI_VALUE_SIZE], *found, *node_name;

    read_published(network, process, value, &found, &node_name);
    if (!text_equal(value, network->transport.name))
        report_fatal(
            FINDING_DEVICE_MISSING, NULL,
            "rank %d on %s uses %s, but rank %d%s on %s uses %s: only one node has an RDMA device",
            job.rank, job.node_name, network->transport.name, (int)process_name(process).rank,
            job_of(process), node_name, value);
    if (!text_starts_with(found, WIRE_FORMAT))
        report_fatal(
            FINDING_MPI_MISMATCH, "a guest gets a new release when it restarts: vfloom restart",
            "%s and %s have different releases of the MPI library", job.node_name, node_name);
    snprintf(card, CARD_SIZE, "%s", found + strlen(WIRE_FORMAT));
}

void network_give_up(const struct network *network, int process, const char *format, ...)
{
    char value[PMI_VALUE_SIZE], *card, *node_name;
    va_list arguments;

    va_start(arguments, format);
    char *evidence = text_vformat(format, arguments);

    va_end(arguments);
    read_published(network, process, value, &card, &node_name);
    report_fatal(FINDING_PEER_UNREACHABLE, evidence,
                 "rank %d on %s cannot reach rank %d%s on %s over %s", job.rank, job.node_name,
                 (int)process_name(process).rank, job_of(process), node_name,
                 network->transport.name);
}

/* Another rank can hear of the barrier's end before this one does. */
bool network_job_is_over(void)
{
    return pmi_is_in_barrier() && pmi_barrier_is_over(FAREWELL_MILLISECONDS);
}

void network_expect_closings(bool expects)
{
    expects_closings = expects;
    loss.rank = -1;
}

bool network_may_have_closed(int process)
{
    struct stranger *stranger = process_stranger(process);

    if (stranger) {
        if (stranger->was_told_goodbye)
            stranger->said_goodbye = stranger->heard_goodbye = true;
        return stranger->was_told_goodbye;
    }
    return expects_closings || network_job_is_over();
}

bool network_excuses_loss(int process)
{
    if (expects_closings && process < job.size && loss.rank < 0) {
        loss.rank = process;
        loss.explained = deadline_in(UNREACHABLE_SECONDS / 2.0);
    }
    return network_may_have_closed(process);
}

int network_overdue_loss(void)
{
    return loss.rank >= 0 && deadline_passed(loss.explained) ? loss.rank : -1;
}
