/* What a host agent asks of a guest agent, over vsock: one request for each connection. A request
 * has failed if one of its reply's findings is an error.
 *
 * status     Replies with the status. With `judge`, the port and the home's server are tried too.
 * configure  Applies and saves `config`, and disturbs nothing that is already right. The guest
 *            applies the saved one again at each boot. With `progress`, any number of replies that
 *            have only `waiting` come first.
 * start      Starts `argv` as a login of `user` would, in that user's home. After the reply, the
 *            connection carries the process's streams (see relay.h).
 * rejoin     Likewise carries those of a parked `session` of `user`. It fails with session-gone if
 *            there is none, and otherwise while the guest is released.
 * holders    Replies with `holders`, and changes nothing.
 * release    Pauses the jobs, and replies once the VFs can be unplugged and the guest saved. It
 *            fails if there are holders, unless `force` lets it end them. After a failure, the jobs
 *            carry on. With `progress`, replies that have only `waiting` come first.
 * regain     Lets the jobs carry on, once the VFs are back and `configure` has succeeded. It does
 *            nothing unless the guest is released.
 *
 * `release` and `regain` may be repeated, and each runs to its end even if the connection is lost.
 */
#pragma once

#include "agent/data/protocol/guest_config.h"

/* What a guest's agent can do that an earlier one cannot. */
#define GUEST_COUNTS_JOBS "counts-jobs"
/* It tries a new mount or address before it gives up the old one. */
#define GUEST_PROVES_CHANGES "proves-changes"
/* Stated only if the guest's kernel has WireGuard. */
#define GUEST_TAKES_TUNNEL "home-tunnel"
/* It knows `holders`, `release` and `regain`. */
#define GUEST_PAUSES_JOBS "pauses-jobs"

enum {
    GUEST_PROTOCOL = 1,
    GUEST_VSOCK_PORT = 886, /* below 1024, so only root can listen on it */
    GUEST_REPLY_LIMIT = 256 << 10,
    GUEST_CONFIGURE_SECONDS = 360,
    GUEST_RELEASE_SECONDS = 240, /* for `regain` too */
};

struct guest_request {
    unsigned protocol;
    char *op;
    bool judge, progress, force;
    struct guest_config config;
    char *user, *session;
    struct strings argv;
};
DECLARE_RECORD(guest_request);

struct guest_status {
    char *version;
    struct strings capabilities;
    unsigned processes;  /* of users */
    struct strings jobs; /* names those processes and their owners */
    /* That of the configuration in force. NULL until one has been applied whole since the guest
     * booted, or if its fabric has been undone since. */
    char *config_id;
    char *obstacle;       /* what keeps a user from running a job now, or NULL */
    bool released;        /* between `release` and `regain` */
    unsigned unset_rails; /* a bit, by its index, for each further rail that is not set up */
    /* By its RDMA ports. */
    uint64_t sent_bytes, received_bytes;
};

struct guest_reply {
    unsigned protocol;
    char *waiting;
    struct guest_status status;
    /* A phrase for each process that a move would break: one that has an RDMA device open and
     * cannot be paused. */
    struct strings holders;
    struct findings findings;
};
DECLARE_RECORD(guest_reply);
