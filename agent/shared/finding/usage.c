#include "agent/shared/finding/usage.h"

#include "agent/shared/base/text.h"
#include "agent/shared/base/usage_listener.h"
#include "agent/shared/finding/conclude.h"

static void print_as_json(const char *command, const char *complaint)
{
    AUTO_FINDINGS struct findings findings = {0};

    finding_fix(findings_error(&findings, FINDING_DESCRIPTION_INVALID, NULL, "%s", complaint),
                "correct the command line; see: %s --help", command);
    findings_conclude(&findings, true, NULL);
}

void findings_cover_usage(char *const *argv)
{
    for (; *argv && !text_equal(*argv, "--"); argv++) {
        if (text_equal(*argv, "--json"))
            usage_listener = print_as_json;
    }
}
