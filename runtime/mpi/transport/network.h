/* What the transports between nodes share: how a rank finds another, and gives up on it. */
#pragma once

#include "runtime/mpi/transport/transport.h"

enum {
    CARD_SIZE = 512,
    ADDRESS_SIZE = CARD_SIZE + 160, /* with the names of the transport and the node */
    UNREACHABLE_SECONDS = 20
};

struct network {
    struct transport transport;
    /* Under which each rank publishes its card: the text that says how to reach it. PMI keeps one
     * value for a key, so each instance in a job needs its own. It is empty for an instance that
     * serves only processes of other jobs. */
    char key[32];
    char address[ADDRESS_SIZE];
};

/* Others can read the card after the next barrier. */
void network_publish(struct network *network, const char *key, const char *card);
void network_read_card(const struct network *network, int process, char card[CARD_SIZE]);

/* After a pause, the ranks' addresses come from a roll instead: all their entries, in any order and
 * each with its NUL. Caller frees. */
char *network_roll_entry(const struct transport *transport);
/* Takes the text. NULL forgets the roll. */
void network_take_roll(char *text, size_t bytes);

/* Ends the job, naming both ends. */
_Noreturn void network_give_up(const struct network *network, int process, const char *format, ...)
    PRINTF(3);
/* Whether a process is entitled to have closed its transports, so that a broken connection is no
 * fault. May take a moment. */
bool network_may_have_closed(int process);
/* The same, for a transport that will then drop what it could not deliver. */
bool network_excuses_loss(int process);
/* A rank whose loss was excused in a pause so long ago that it cannot have closed, or -1. */
int network_overdue_loss(void);
/* Whether all ranks have reached MPI_Finalize. May take a moment. */
bool network_job_is_over(void);
/* In a pause, every rank of the job may have closed. */
void network_expect_closings(bool expects);

/* VFLOOM_ADDRESS in network byte order, or 0. */
uint32_t fabric_address(void);
/* Where to listen for TCP, likewise. Ends the job if the node has no address. */
uint32_t network_own_address(bool stays_here);
