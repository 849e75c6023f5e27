/* Transfers that a thread makes while the program goes on. */
#pragma once

#include "runtime/mpi/io/transfer.h"
#include "runtime/mpi/message/request.h"

/* As transfer_alone, after the file's earlier ones. The request's outcome has the bytes and the
 * error. Returns NULL, and does nothing, if no thread can be started. */
struct request *background_start(const struct transfer *transfer);
/* Of the file for which such a request was started, or 0 for any other request. */
int background_file_id(const struct request *request);
/* Waits for the file's transfers. */
void background_wait(const struct file *file);
/* The same, and ends its thread. */
void background_finish(struct file *file);
