/* The part of plan_up that gives existing guests a new place: on another host, or on their own if
 * another took theirs while they were suspended. */
#pragma once

#include "agent/judgement/plan/plan.h"

/* Whether the cluster keeps off the host, or is about to. */
bool plan_avoids_host(const struct plan *plan, const struct site_host *host);

/* Before placement: says where each guest wants to be, and takes the places of those that go. */
void moves_choose(struct plan *plan, struct findings *findings);
/* Afterwards, for one that `relocates`. */
void plan_relocated_guest(struct plan *plan, struct planned_guest *guest,
                          struct findings *findings);

/* Whether a command that only changes places has business with a guest that keeps its own. */
bool moves_concern(const struct plan *plan, const struct guest_record *guest, enum action action);
/* Last: marks the drained host, informs idle ones, and refuses what such a command may not do. */
void moves_finish(struct plan *plan, struct findings *findings);
