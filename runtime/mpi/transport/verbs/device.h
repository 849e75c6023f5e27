/* An open RDMA device, and the port of it that a transport uses. */
#pragma once

#include "agent/shared/rdma/port.h"
#include "agent/shared/rdma/queue_pair.h"
#include "runtime/mpi/core/basics.h"

/* How to reach a rank on one rail. */
struct verbs_address {
    struct gid_port port;
    uint8_t mtu;          /* an enum ibv_mtu, or 0 if the rank lacks this rail */
    uint8_t reads_served; /* RDMA reads that it answers at once */
    uint32_t queue_pair;  /* for datagrams */
};

struct device {
    struct rails *rails;
    unsigned rail;
    const struct verbs *verbs;
    struct ibv_context *context;
    struct site site;
    struct ibv_device_attr attributes;
    struct ibv_port_attr port;
    bool emulated; /* Soft-RoCE */
    struct verbs_address address;
};

/* Loads libibverbs, and finds the port's partition too. Ends the job if the port cannot be used. */
void device_open(struct device *device, const struct rdma_port *chosen);
void device_close(struct device *device);
const char *device_name(const struct device *device);

struct ibv_ah_attr device_path_to(const struct device *device, const struct verbs_address *address);
/* The largest packet that both ends take. */
enum ibv_mtu device_mtu_to(const struct device *device, const struct verbs_address *address);

static inline size_t mtu_bytes(enum ibv_mtu mtu)
{
    return (size_t)128 << mtu;
}

/* Ends the job because a verb failed with errno, with the finding that explains why. */
_Noreturn void device_fail(const struct device *device, const char *what);
/* The same, unless the job can go on over other rails. */
void device_abandon(const struct device *device, const char *what);
_Noreturn void device_report_reset(const struct device *device, const char *evidence);
bool device_is_up(const struct device *device);
/* Ends the job if the adapter has been reset or the port is down. */
void device_check(const struct device *device);
/* The same, after a failure that would otherwise be blamed on something else. It may wait. */
void device_suspect(const struct device *device);

/* A completion queue with a channel of its own, reading from which never blocks. */
struct ibv_cq *device_new_completions(const struct device *device, size_t count);
/* The same for one thread at a time, with ibv_start_poll and immediate data. NULL if the driver has
 * no such queue. */
struct ibv_cq_ex *device_new_extended_completions(const struct device *device, size_t count);
void device_free_completions(const struct device *device, struct ibv_cq *completions);
/* Returns whether the channel held an event. The queue is then no longer armed. */
bool device_take_event(const struct device *device, struct ibv_cq *completions);

/* Registered memory for the library's own use. NULL with errno. */
struct ibv_mr *device_new_buffers(const struct device *device, size_t bytes, unsigned access);
void device_free_buffers(const struct device *device, struct ibv_mr *region);

size_t locked_memory_limit(void);
/* The number in a variable, or `usual`. Ends the job if it is not from `least` to `most`. */
unsigned setting_number(const char *name, unsigned least, unsigned most, unsigned usual);
