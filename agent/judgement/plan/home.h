/* The shared home. It stays on its host, whatever becomes of the guests, until it is moved. */
#pragma once

#include "agent/judgement/plan/plan.h"

/* Chooses the settings' home_host, once the guests are placed. Returns the address that it has
 * now, or 0. */
uint32_t home_locate(struct plan *plan, const struct up_options *options,
                     struct findings *findings);
bool plan_moves_home(const struct plan *plan);
/* Then chooses their home_secret. */
void home_choose_tunnel(struct plan *plan, const char *fresh_secret, struct findings *findings);
/* Makes or mends it as the settings say, once they have its address. A home that they have no use
 * for is turned off, or deleted if the user said so. */
void home_plan(struct plan *plan, bool delete_unused, struct findings *findings);

/* Returns the change, or NULL if the host has no home of the cluster. */
struct change *home_plan_removal(struct plan *plan, size_t host);
/* Has the host serve it again if it has stopped. Refuses one that is lost, or half moved. */
void home_plan_resumption(struct plan *plan, size_t host, struct findings *findings);

/* Whether the description leaves the home on a network that others may share, and wants it shut. */
bool home_wants_tunnel(const struct description *description);
void home_report_kept(const struct site_host *host, const struct home_record *home,
                      struct findings *findings);
