/* The syntax is that of opensm's osm_prtn_config.c: it reads 4 KiB a line, wants a rule's header on
 * one line and its semicolon beside the last member, and lets later rules override earlier ones. */
#include "agent/judgement/partitions/partitions.h"

#include "agent/data/description/identity.h"
#include "agent/shared/base/address.h"
#include "agent/shared/base/text.h"
#include "agent/shared/base/utf8.h"

#include <stdio.h>

#define BEGIN_MARK "# BEGIN vfloom cluster "
#define END_MARK "# END vfloom cluster "
/* What opensm assumes while its file has no rule, and no longer assumes once it has one. */
#define OPEN_DEFAULT_RULE "Default=0x7fff, ipoib : ALL=full ;\n"

enum {
    PKEY_BITS = 0x7fff
};

struct member {
    uint64_t guid;
    const char *guest;
    size_t rail;
};

/* Each guest's port on each rail. A subnet manager ignores the GUIDs of another's fabric. */
static struct member *list_members(const struct description *description, size_t *count)
{
    struct member *members = NULL;

    *count = 0;
    for (size_t i = 0; i < description->guest_count; i++) {
        const struct guest_description *guest = &description->guests[i];

        for (size_t rail = 0; rail < description->fabric.rail_count; rail++)
            *APPEND(members, *count) =
                (struct member){identity_on_rail(guest, rail).port_guid, guest->name, rail};
    }
    return members;
}

static void write_members(FILE *out, const struct description *description, const char *membership)
{
    size_t count;
    AUTO_FREE struct member *members = list_members(description, &count);

    for (size_t i = 0; i < count; i++) {
        fprintf(out, "    0x%016jx=%s%c # %s", (uintmax_t)members[i].guid, membership,
                i + 1 < count ? ',' : ';', members[i].guest);
        if (members[i].rail)
            fprintf(out, " on rail %zu", members[i].rail + 1);
        fputc('\n', out);
    }
}

char *partitions_block(const struct description *description)
{
    unsigned pkey = description->fabric.pkey;
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    fprintf(out, BEGIN_MARK "%s\n", description->name);
    if (pkey) {
        /* Programs that know nothing of partitions use the key at index 0. */
        fprintf(out, "vfloom_%s=0x%04x, ipoib, indx0 :\n", description->name, pkey);
        write_members(out, description, "full");
    }
    fputs("Default=0x7fff :\n", out);
    write_members(out, description, pkey ? "limited" : "full");
    fprintf(out, END_MARK "%s\n", description->name);
    fclose(out);
    return text;
}

struct scan {
    const struct description *description;
    const char *path;
    struct findings *findings;
    struct member *by_guid;
    size_t member_count;
    char *open_block; /* its cluster's name */
    size_t line;
    bool has_rule; /* of the site's own, outside the blocks */
    const char *first_block, *own_start, *own_end;
};

static int compare_guids(const void *left_at, const void *right_at)
{
    uint64_t left = ((const struct member *)left_at)->guid;
    uint64_t right = ((const struct member *)right_at)->guid;

    return (left > right) - (left < right);
}

static void judge_guid(struct scan *scan, uint64_t guid)
{
    const struct member *member = bsearch(&(struct member){.guid = guid}, scan->by_guid,
                                          scan->member_count, sizeof *member, compare_guids);

    if (member)
        finding_fix(findings_error(scan->findings, FINDING_GUID_INVALID, member->guest,
                                   "cluster %s holds its GUID, %s, in %s", scan->open_block,
                                   guid_text(guid).text, scan->path),
                    member->rail ? "give the cluster another seed"
                                 : "give the guest another guid in the description");
}

/* In a block, a number is either a member or, after '=', a P_Key. */
static void judge_foreign_line(struct scan *scan, char *line)
{
    AUTO_STRINGS struct strings words = {0};
    unsigned own_pkey = scan->description->fabric.pkey;

    line[strcspn(line, "#")] = '\0';
    strings_split(&words, line, ",:;");
    for (size_t i = 0; i < words.count; i++) {
        char *value = strchr(words.items[i], '=');
        uint64_t number;

        if (value)
            *value++ = '\0';
        if (text_to_number(text_trim(words.items[i]), 16, UINT64_MAX, &number))
            judge_guid(scan, number);
        else if (own_pkey && value && text_starts_with(text_trim(value), "0x") &&
                 text_to_number(text_trim(value), 16, UINT16_MAX, &number) &&
                 (number & PKEY_BITS) == own_pkey)
            findings_error(scan->findings, FINDING_TENANT_CONFLICT, NULL,
                           "cluster %s holds P_Key 0x%04x, at %s:%zu", scan->open_block, own_pkey,
                           scan->path, scan->line);
    }
}

static int refuse_marks(const struct scan *scan, const char *complaint)
{
    finding_fix(findings_error(scan->findings, FINDING_DESCRIPTION_INVALID, NULL, "%s:%zu: %s",
                               scan->path, scan->line, complaint),
                "give each cluster's block one '" BEGIN_MARK "NAME' line and one END line");
    return -1;
}

static int scan_line(struct scan *scan, const char *start, const char *end, bool judges)
{
    AUTO_FREE char *copy = xstrndup(start, (size_t)(end - start));
    char *line = text_trim(copy);
    const char *own = scan->description->name;

    if (text_starts_with(line, BEGIN_MARK)) {
        if (scan->open_block)
            return refuse_marks(scan, "a block begins inside another");
        scan->open_block = xstrdup(line + strlen(BEGIN_MARK));
        scan->first_block = scan->first_block ? scan->first_block : start;
        if (text_equal(scan->open_block, own) && scan->own_start)
            return refuse_marks(scan, "the cluster has a second block");
        if (text_equal(scan->open_block, own))
            scan->own_start = start;
    } else if (text_starts_with(line, END_MARK)) {
        if (!text_equal(scan->open_block, line + strlen(END_MARK)))
            return refuse_marks(scan, "a block ends that did not begin");
        if (text_equal(scan->open_block, own))
            scan->own_end = end;
        free(TAKE(scan->open_block));
    } else if (judges && scan->open_block && !text_equal(scan->open_block, own)) {
        judge_foreign_line(scan, line);
    } else if (!scan->open_block) {
        scan->has_rule |= *line && *line != '#';
    }
    return 0;
}

static int scan_text(struct scan *scan, const char *text, bool judges)
{
    for (const char *start = text, *end; *start; start = end) {
        end = strchrnul(start, '\n');
        end += *end != '\0';
        scan->line++;
        if (scan_line(scan, start, end, judges) < 0)
            return -1;
    }
    return scan->open_block ? refuse_marks(scan, "the file ends inside a block") : 0;
}

/* opensm would take a byte-order mark for part of a rule, and a lone CR for part of its line. */
static char *as_opensm_reads(const char *saved)
{
    char *text = xstrdup(saved + utf8_mark_size(saved));

    for (char *end = text; (end = strchr(end, '\r')); end++) {
        if (end[1] != '\n')
            *end = '\n';
    }
    return text;
}

char *partitions_merge(const struct description *description, const char *path, const char *saved,
                       bool remove, struct findings *findings)
{
    AUTO_FREE char *text = as_opensm_reads(saved);
    size_t count;
    AUTO_FREE struct member *by_guid = list_members(description, &count);
    AUTO_FREE char *block = remove ? xstrdup("") : partitions_block(description);
    struct scan scan = {.description = description,
                        .path = path,
                        .findings = findings,
                        .by_guid = by_guid,
                        .member_count = count};

    qsort(by_guid, count, sizeof *by_guid, compare_guids);
    scan_text(&scan, text, !remove);
    free(scan.open_block);
    if (findings_failed(findings))
        return NULL;
    if (remove && !scan.own_start)
        return xstrdup(saved);
    const char *rule = remove || scan.has_rule ? "" : OPEN_DEFAULT_RULE;
    AUTO_FREE char *before =
        scan.own_start
            ? xstrndup(text, (size_t)(scan.own_start - text))
            : text_format("%s%s", text, !*text || text_ends_with(text, "\n") ? "" : "\n");
    /* Below another cluster's block, the rule would make its guests full members again. */
    size_t top = scan.first_block ? (size_t)(scan.first_block - text) : strlen(before);

    return text_format("%.*s%s%s%s%s", (int)top, before, rule, before + top, block,
                       scan.own_start ? scan.own_end : "");
}
