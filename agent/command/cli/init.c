#include "agent/command/change/caller.h"
#include "agent/command/change/machines.h"
#include "agent/command/cli/commands.h"
#include "agent/judgement/plan/plan.h"
#include "agent/judgement/plan/proposal.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/hostlist.h"
#include "agent/shared/base/text.h"
#include "agent/shared/finding/conclude.h"

#include <stdio.h>
#include <unistd.h>

struct request {
    const char *hosts, *ssh_config, *name, *path;
    unsigned guests;
    bool overwrite, as_json;
};

/* Reads the proposal as `up` would, and adds what would stand in its way. */
static int judge_proposal(const struct site *surveyed, const char *path, const char *text,
                          struct findings *findings)
{
    AUTO_DESCRIPTION struct description *description =
        description_parse(path, text, strlen(text), findings);
    AUTO_FREE struct site_host *hosts = xcalloc(surveyed->host_count, sizeof *hosts);
    struct site site = {.description = description, .hosts = hosts};
    AUTO_PLAN struct plan plan = {0};

    if (!description)
        return -1;
    for (; site.host_count < description->host_count; site.host_count++) {
        hosts[site.host_count] = surveyed->hosts[site.host_count];
        hosts[site.host_count].described = &description->hosts[site.host_count];
    }
    plan_up(&site, &(struct up_options){.user = cluster_default_user()}, &plan, findings);
    return 0;
}

static char *propose(const struct request *request, struct findings *findings)
{
    AUTO_MACHINE_SURVEY struct machine_survey machines = {0};
    const struct site *site = &machines.survey.site;
    uint64_t chance;

    if (machine_survey_take(request->hosts, request->ssh_config, &machines, findings) < 0)
        return NULL;
    if (getentropy(&chance, sizeof chance) < 0) {
        findings_errno(findings, NULL, "cannot get random bytes");
        return NULL;
    }
    AUTO_FREE char *text = proposal_write(site, request->name, request->guests, chance, findings);

    return text && judge_proposal(site, request->path, text, findings) == 0 ? TAKE(text) : NULL;
}

static void deliver(const struct request *request, const char *text, struct findings *findings)
{
    AUTO_FREE char *path = text_printable(request->path);
    bool to_output = text_equal(path, "-");

    if (!to_output && file_deliver(request->path, text, strlen(text), 0666) < 0)
        findings_errno(findings, NULL, "cannot write %s", path);
    else if (!request->as_json && to_output)
        fputs(text, stdout);
    else if (!request->as_json)
        printf("Wrote %s. Read it, and then run: vfloom up%s%s\n", path,
               text_equal(path, DESCRIPTION_DEFAULT_PATH) ? "" : " -f ",
               text_equal(path, DESCRIPTION_DEFAULT_PATH) ? "" : path);
}

int command_init(int argc, char **argv)
{
    struct request request = {.hosts = "localhost", .path = DESCRIPTION_DEFAULT_PATH};
    const struct usage usage = {
        .command = "vfloom init",
        .summary = "Inspects hypervisors, changing nothing, and writes a commented description "
                   "that fits them.",
        .example = "vfloom init --hosts 'hv[01-04]' --name physics",
        .options =
            (const struct option_spec[]){
                {"hosts", 0, "LIST", "The hypervisors (default localhost)", .text = &request.hosts},
                {"ssh-config", 0, "FILE", "The ssh configuration that reaches them",
                 .text = &request.ssh_config},
                {"name", 0, "NAME", "The cluster's name", .text = &request.name},
                {"guests", 0, "N", "How many guests in all (default one on each host)",
                 .number = &request.guests, .least = 1, .most = HOSTLIST_MOST_NAMES},
                {"file", 'f', "FILE", "Where to write (default ./cluster.yaml; - prints it)",
                 .text = &request.path},
                {"force", .help = "Replace a file that exists", .flag = &request.overwrite},
                {"json", .help = "Print the text and findings as JSON", .flag = &request.as_json},
                {0},
            },
    };
    AUTO_FINDINGS struct findings findings = {0};

    options_parse(&usage, argc, argv);
    if (!request.overwrite && !text_equal(request.path, "-") && file_exists(request.path)) {
        finding_fix(
            findings_error(&findings, FINDING_DESCRIPTION_INVALID, NULL, "%s exists", request.path),
            "name another file with -f, or replace this one with --force");
        return findings_conclude(&findings, request.as_json, NULL);
    }
    AUTO_FREE char *text = propose(&request, &findings);
    AUTO_JSON json_t *result =
        json_pack("{so so}", "file", json_text(request.path), "description", json_text(text));

    if (text)
        deliver(&request, text, &findings);
    return findings_conclude(&findings, request.as_json, result);
}
