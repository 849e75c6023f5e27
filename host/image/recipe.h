/* Recipes: a list of Debian packages, files to add, and a script to run inside the tree. "base" is
 * installed once and shared; "appliance" and "hypervisor" each go on top of it. */
#pragma once

#include "agent/shared/finding/finding.h"
#include "host/image/digest.h"

#define RECIPE_BUILD_COMMAND "vfloom image build"

/* In both, `extras` holds further packages, and may be NULL. Each returns -1 with a finding. */

/* Adds all that decides the recipe's tree. */
int recipe_digest(const char *recipe, const struct strings *extras, struct digest *digest,
                  struct findings *findings);
/* Installs Debian into the new folder `tree`. Needs root. */
int recipe_install(const char *recipe, const struct strings *extras, const char *tree,
                   struct findings *findings);

/* Installs "base" again, from Debian's latest packages. Needs root. Returns -1 with a finding. */
int recipe_renew_base(struct findings *findings);
