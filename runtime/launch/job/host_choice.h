/* What a hostfile and -H mean together. */
#pragma once

#include "runtime/launch/job/request.h"

/* Reads the bindings of the app's hostfile into the request, and settles the app's hosts. With a
 * hostfile, -H chooses among its hosts. An app that names the same slots as an earlier one shares
 * them. Returns NULL or a complaint, which the caller frees. */
char *host_choice_settle(struct request *request, struct app_request *app);
