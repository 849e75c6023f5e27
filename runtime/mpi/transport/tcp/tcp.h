/* TCP, for nodes without an RDMA device. */
#pragma once

#include "runtime/mpi/transport/network.h"

/* Publishes its card under the key. With `stays_here` only this machine needs to reach it. */
struct transport *tcp_open(const char *key, bool stays_here, const struct transport_events *events);

/* A socket that neither blocks nor delays what it sends, or -1. */
int tcp_socket(void);
