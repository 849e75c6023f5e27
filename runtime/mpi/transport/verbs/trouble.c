/* Whether a failed connection, a silent peer or a lost rail ends the job, and with which finding.
 */
#include "runtime/mpi/core/report.h"
#include "runtime/mpi/startup/launcher.h"
#include "runtime/mpi/transport/verbs/instance.h"

#include <arpa/inet.h>

/* Returns only if the other end may have closed. */
static void give_up(const struct link *link, const char *reason)
{
    struct verbs_transport *verbs = owner_of(link);
    const struct device *device = &verbs->rails.devices[link->links->rail];
    char own[INET6_ADDRSTRLEN], other[INET6_ADDRSTRLEN];

    if (network_excuses_loss(link->route->process)) {
        mail_abandon(verbs->mail, link->correspondent);
        return;
    }
    device_suspect(device);
    inet_ntop(AF_INET6, device->address.port.gid, own, sizeof own);
    inet_ntop(AF_INET6, link->correspondent->addresses[device->rail].port.gid, other, sizeof other);
    network_give_up(&verbs->network, link->route->process, "from %s port %d, GID %s, to GID %s: %s",
                    device_name(device), device->site.port, own, other, reason);
}

/* A port that is down may come back. A fault further on is not announced, and nor is its end. */
void trouble_take_failure(void *failed, const char *reason)
{
    struct link *link = failed;
    struct verbs_transport *verbs = owner_of(link);
    const struct device *device = &verbs->rails.devices[link->links->rail];
    unsigned bit = 1U << device->rail, usable = link_usable_rails(link);

    if (!(usable & ~bit)) {
        give_up(link, reason);
        return;
    }
    link->failed = verbs->needs_mending = true;
    if (!(usable & bit) || !device_is_up(device))
        return;
    link->correspondent->barred |= bit;
    if (!(verbs->cut_off & bit) && !network_may_have_closed(link->route->process))
        report_warning(FINDING_RAIL_LOST,
                       "rail %u (port %d of %s) no longer reaches rank %d (%s), so the job goes on "
                       "over the other rails",
                       device->rail + 1, device->site.port, device_name(device),
                       (int)link->correspondent->name.rank, reason);
    verbs->cut_off |= bit;
}

/* A rank that a debugger holds answers nothing, and only the launcher can tell. */
void trouble_explain_silence(struct link *any, struct silence silence)
{
    struct verbs_transport *verbs = owner_of(any);
    struct link *link = link_for_packets(any->route->link);
    struct correspondent *silent = link->correspondent;
    int error = silence.error;

    if (!error && silent->name.job == job.id && launcher_saw_stopped((int)silent->name.rank)) {
        mail_excuse(verbs->mail, silent);
        return;
    }
    if (silence.seconds < UNREACHABLE_SECONDS)
        return;
    if (error == ENOMEM || error == EAGAIN || error == ENOSPC)
        report_fatal(FINDING_QP_EXHAUSTED, strerror(error),
                     "%s has no room for another address handle, of which a rank needs one for "
                     "each node that it talks to",
                     device_name(&verbs->rails.devices[link->links->rail]));
    give_up(link, error ? strerror(error) : "no answer to datagrams");
}

/* While no rail works there is nowhere to go, and connections can outlast a short gap. Peers that
 * get no mail would not hear that a rail is back. */
void trouble_mend(struct verbs_transport *verbs)
{
    unsigned working = verbs->rails.working, back = working & ~verbs->working;

    verbs->working = working;
    verbs->needs_mending = false;
    FOR_EACH_RAIL(rail, verbs->rails.opened) {
        for (struct link *link = verbs->links[rail].connected; link; link = link->next_connected) {
            if (link->failed || (working && !(working & 1U << rail)))
                link_break(link);
            else if (back)
                link_mail(link, LETTER_GREETING, "", 0);
        }
    }
}
