/* Buffered sends. The program's buffer sets the budget; the copies live on the heap. */
#pragma once

#include "runtime/mpi/message/message.h"

struct send_buffer {
    void *memory;
    bool unlimited;
    size_t size, used;
    size_t overhead;         /* that each message counts for besides its data */
    uint64_t begun, pending; /* messages so far, and those of them that have yet to leave */
    struct request *flushes; /* linked through `next` */
};

/* The buffer of MPI_Buffer_attach. A communicator may have its own. */
INTERNAL struct send_buffer *process_send_buffer;

/* Waits until all that was buffered has left, and frees the buffer. Accepts an empty slot. */
void send_buffer_close(struct send_buffer **slot);
/* Completes once all that is in the buffer now has left. Accepts and may return NULL. */
struct request *send_buffer_flush(struct send_buffer *buffer);

int buffered_send(struct comm *comm, int to, const struct span *span, struct envelope envelope);
