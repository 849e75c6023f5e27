#include "agent/shared/stream/node.h"

#include "agent/shared/base/process.h"
#include "agent/shared/base/text.h"
#include "tests/support/unit.h"

static const struct node here = {.name = "localhost"};
static const struct node host = {"hv1", "admin@hv1", .ssh_config = "my config"};
static const struct node guest = {"vcn1", "hv1", .cluster = "physics", .as_root = true};

static char *words_of(const struct node *node, const char *const *argv, bool tool)
{
    AUTO_STRINGS struct strings command = {0};

    (tool ? node_tool_command : node_command)(node, argv, &command);
    return strings_join(&command, "|");
}

TEST(each_kind_of_node_has_its_way)
{
    AUTO_FREE char *local = words_of(&here, ARGV("echo", "a b"), false);
    AUTO_FREE char *local_tool = words_of(&here, ARGV("vfloom-guest"), true);
    AUTO_FREE char *remote = words_of(&host, ARGV("vfloom-host", "a b", "$x", ""), true);
    AUTO_FREE char *inner = words_of(&guest, ARGV("vfloom-guest", "facts"), true);

    assert_null(node_destination("localhost"));
    assert_string_equal(local, "echo|a b");
    assert_true(local_tool[0] == '/' && text_ends_with(local_tool, "/bin/vfloom-guest"));
    assert_contains(remote, "|-oBatchMode=yes|");
    assert_contains(remote, "|-F|my config|--|admin@hv1|vfloom-host 'a b' '$x' ''");
    assert_contains(
        inner,
        "|--|hv1|vfloom-host enter --root -- physics vcn1 /opt/vfloom/bin/vfloom-guest facts");
}

TEST(a_loss_is_explained_from_what_ssh_said)
{
    static const struct {
        const struct node *node;
        int status;
        enum finding_id id;
        const char *errors, *cause, *fix;
    } cases[] = {
        {&host, 255, FINDING_NODE_UNREACHABLE, "u@hv1: Permission denied (publickey).",
         "without a prompt", "ssh-copy-id"},
        {&guest, 255, FINDING_NODE_UNREACHABLE, "ssh: Could not resolve hostname hv1",
         "cannot reach hv1", "DNS"},
        {&host, 127, FINDING_AGENT_MISSING, "sh: vfloom-host: not found", "not installed",
         "bootstrap install"},
        {&guest, -1, FINDING_NODE_UNREACHABLE, NULL, "did not answer in time", "vfloom status"},
        {&here, 1, FINDING_NODE_UNREACHABLE, "Connection refused", "failed or was lost", "running"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FINDINGS struct findings findings = {0};
        const struct finding *finding =
            node_explain_loss(cases[i].node, cases[i].status, cases[i].errors, &findings);

        assert_int_equal(finding->id, cases[i].id);
        assert_string_equal(finding->where.items[0], cases[i].node->name);
        assert_contains(finding->cause, cases[i].cause);
        assert_contains(finding->fix, cases[i].fix);
        assert_int_equal(finding->evidence.count, cases[i].errors != NULL);
    }
}

TEST(what_csh_cannot_quote_arrives_without_being_in_the_line)
{
    static const char *const words[] = {"two\n1 lines\n", "[!.]*", "it's \\0101 %s \\c $x \"\xff!"};

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        AUTO_STRINGS struct strings command = {0};

        node_command(&host, ARGV("sh", "-c", "printf %s \"$0\"; cat; exit 7", words[i]), &command);
        const char *line = command.items[command.count - 1];
        AUTO_FREE char *expected = text_format("%sinput", words[i]);
        AUTO_RESULT struct process_result result =
            process_run(ARGV("sh", "-c", line), "input", deadline_in(60));

        assert_null(strpbrk(line, "\n!"));
        assert_string_equal(result.output, expected);
        assert_int_equal(result.status, 7);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_node_has_its_way),
        cmocka_unit_test(a_loss_is_explained_from_what_ssh_said),
        cmocka_unit_test(what_csh_cannot_quote_arrives_without_being_in_the_line),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
