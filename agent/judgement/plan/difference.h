/* Turns the difference between a guest as it is and as it is planned into changes. */
#pragma once

#include "agent/judgement/plan/plan.h"

void plan_new_guest(struct plan *plan, struct planned_guest *guest, bool adopt,
                    struct findings *findings);
void plan_existing_guest(struct plan *plan, struct planned_guest *guest, bool adopt,
                         struct findings *findings);

/* For a guest that gets a new place. The first can be asked before it has one, and says whether the
 * description has edits that need a boot. The second adds a phrase for each edit, refuses those
 * that cannot be made, and returns whether any interrupts it. */
bool guest_must_boot(const struct plan *plan, const struct planned_guest *guest);
bool guest_list_edits(struct plan *plan, const struct planned_guest *guest, struct strings *phrases,
                      struct findings *findings);

/* Whether an edit takes its scheduler, a user or a mount away, which needs no boot. */
bool guest_loses_a_service(const struct plan *plan, const struct planned_guest *guest);
/* Whether an edit changes the fabric's settings or its addresses there. */
bool guest_has_fabric_edit(const struct plan *plan, const struct planned_guest *guest);
