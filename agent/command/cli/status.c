#include "agent/command/change/status.h"
#include "agent/command/change/survey.h"
#include "agent/command/cli/commands.h"
#include "agent/command/cli/common_options.h"
#include "agent/command/report/snapshot.h"
#include "agent/shared/base/address.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/table.h"
#include "agent/shared/base/text.h"
#include "agent/shared/finding/conclude.h"

static void add_rail(struct strings *row, const struct rail_summary *rail, bool infiniband)
{
    STRINGS_ADD(row, rail->vf_address ? rail->vf_address : "-",
                infiniband ? guid_text(rail->guid).text : mac_text(rail->mac).text,
                address_text(rail->address).text);
}

static void add_rows(struct table *table, const struct status_guest *guest, bool infiniband)
{
    struct strings *row = table_row(table);
    const struct guest_summary *summary = &guest->details.summary;

    if (!guest->host) {
        STRINGS_ADD(row, guest->name, "-", guest->state, "-", "-", "-", "-", "-", "-");
        return;
    }
    STRINGS_ADD(row, guest->name, guest->host, guest->state);
    add_rail(row, &summary->first, infiniband);
    if (summary->host_cpus)
        strings_addf(row, "%u %s %s", summary->cpus, summary->shares_cpus ? "sharing" : "on",
                     summary->host_cpus);
    else
        strings_addf(row, "%u", summary->cpus);
    if (guest->details.sent_bytes || guest->details.received_bytes)
        STRINGS_ADD(row, size_text(guest->details.sent_bytes).text,
                    size_text(guest->details.received_bytes).text);
    else
        STRINGS_ADD(row, "-", "-");
    for (size_t i = 1; i < summary->rail_count; i++) {
        row = table_row(table);
        strings_addf(row, "  rail %zu", i + 1);
        STRINGS_ADD(row, "", "");
        add_rail(row, &summary->rails[i], infiniband);
    }
}

static void print_table(const struct cluster_status *status)
{
    bool infiniband = text_equal(status->fabric, "infiniband");
    AUTO_TABLE struct table table = {0};

    STRINGS_ADD(table_row(&table), "GUEST", "HOST", "STATE", "VF", infiniband ? "GUID" : "MAC",
                "ADDRESS", "CORES", "SENT", "RECEIVED");
    for (size_t i = 0; i < status->guest_count; i++)
        add_rows(&table, &status->guests[i], infiniband);
    table_print(stdout, &table);
    fflush(stdout);
}

static int conclude(const struct cluster_status *status, bool as_json, struct findings *findings)
{
    AUTO_JSON json_t *result = as_json ? record_to_json(&cluster_status_type, status) : NULL;

    return findings_conclude(findings, as_json, result);
}

/* To standard output, unless `output` names a file. */
static int write_page(const char *path, const char *output, bool as_json)
{
    AUTO_FINDINGS struct findings findings = {0};
    AUTO_SNAPSHOT struct snapshot snapshot = {0};

    if (snapshot_take(&snapshot, &(struct target_options){.file = path}, false, &findings) < 0)
        return findings_conclude(&findings, as_json, NULL);
    AUTO_FREE char *page = snapshot_page(&snapshot, &findings);

    if (!output)
        fputs(page, stdout);
    else if (file_deliver(output, page, strlen(page), 0666) < 0)
        findings_errno(&findings, NULL, "cannot write %s", output);
    return conclude(&snapshot.status, as_json, &findings);
}

int command_status(int argc, char **argv)
{
    const char *path = DESCRIPTION_DEFAULT_PATH;
    bool as_json = false, as_html = false;
    const struct usage usage = {
        .command = "vfloom status",
        .operands = "[PAGE]",
        .summary = "Shows each guest's host, state, VF, address and traffic, and whatever is not "
                   "as vfloom left it.",
        .example = "vfloom status -f physics.yaml",
        .options =
            (const struct option_spec[]){
                DESCRIPTION_OPTION(path),
                {"json", .help = "Print hosts, guests and findings as JSON", .flag = &as_json},
                {"html",
                 .help = "Check the cluster too, and write a web page: to PAGE, or print it",
                 .flag = &as_html},
                {0},
            },
    };
    AUTO_FINDINGS struct findings findings = {0};
    int operands = options_parse(&usage, argc, argv);

    if (operands > as_html)
        usage_error(usage.command, "only --html takes an operand, the one page to write");
    if (as_html && as_json && !argv[0])
        usage_error(usage.command, "with --json, name a file for the page");
    if (as_html)
        return write_page(path, argv[0], as_json);
    AUTO_DESCRIPTION struct description *description = description_load(path, &findings);
    AUTO_SURVEY struct survey survey = {0};

    if (!description)
        return findings_conclude(&findings, as_json, NULL);
    survey_take(description, SURVEY_TO_READ, &survey, &findings);
    AUTO_RECORD(cluster_status) status = site_status(&survey.site, &findings);

    if (!as_json)
        print_table(&status);
    return conclude(&status, as_json, &findings);
}
