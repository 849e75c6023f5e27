/* Recognises a line that reports a fault by its wording alone, for messages that no rule knows. */
#pragma once

#include "agent/judgement/explain/clue.h"
#include "agent/judgement/explain/lines.h"

/* Only a line that holds one of these gets a closer look. */
#define FAULT_PATTERN                                                                              \
    "...error|...exception|fatal|panic|severe|failed|failure|cannot|can't|could "                  \
    "not|couldn't|unable|"                                                                         \
    "denied|refused|not found|no such|timed out|aborting|assertion|NCCL WARN|not support|"         \
    "unsupported|not installed|not exist|incompatible|invalid|must be specified|not available|"    \
    "unrecognized|unexpectedly|too many|not enough|abort|killed|crashed|died|core dumped|"         \
    "not permitted|not allowed|mismatch|is missing|non-zero exit|"                                 \
    "exit code|exit status|terminated|giving up|insufficient|illegal|corrupt|unreachable|"         \
    "fail|errno|exited|return code|returned|ambiguous|not a valid|not valid|not recogni|"          \
    "not implemented|can not|critical|ERRO|FATA|what|Traceback|backtrace|usage|qemu-"

enum wording {
    WORDING_PLAIN,
    WORDING_SIGN, /* "Traceback", which shows a failure, and leaves the fault to another line */
    WORDING_COMPLAINT, /* "cannot open mesh.dat", which programs also say and go on */
    WORDING_LABELLED,  /* "ERROR: no mesh" */
};

enum {
    FAULT_REACH = 2000 /* in letters and digits: how far a fault may precede what it explains */
};

/* The first such line of a log. */
struct fault_line {
    enum wording wording; /* WORDING_PLAIN if there is none */
    struct excerpt excerpt;
    size_t index;   /* of the line */
    uint64_t order; /* as a clue's */

    const struct rule *hint; /* that fits it or a fault just after it, or NULL */
    struct excerpt hinted;
    size_t lines_tried; /* for a hint */
};

/* Whether the line starts as glog's errors do, with E or F and the date. FAULT_PATTERN cannot say.
 */
bool has_error_stamp(const struct line *line);

/* Whether the line is only a label, such as "ERROR:", which leaves its message to the next line. */
bool is_lone_label(const struct line *line);

/* `under_label` says that the line before was such a label. */
enum wording wording_of(const struct line *line, bool under_label);

/* The line, among a log's last, that reads as the reason why it ends there, or NULL. Such wording
 * is too common to count anywhere else. */
const struct line *last_words(const struct lines *lines);

/* Whether the text before `end` is that of a warning, or of a line of debugging. */
bool said_in_passing(const struct line *line, size_t end);

/* Whether the line shows that an MPI, a launcher or another known library wrote it. */
bool has_known_writer(const char *text);

/* Names the program that wrote a line, as well as the line shows. The caller frees it. */
char *writer_of(const char *text);
