/* Bad usage as a finding, for scripts. */
#pragma once

/* If the command line has --json, makes usage_error print a document of findings as well. Call it
 * first, since parsing stops at a mistake, which may come before that option. */
void findings_cover_usage(char *const *argv);
