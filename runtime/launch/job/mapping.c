#include "runtime/launch/job/mapping.h"

#include "agent/shared/base/text.h"
#include "runtime/launch/job/count.h"
#include "runtime/launch/job/flags.h"
#include "runtime/launch/job/rankfile.h"
#include "runtime/launch/job/variables.h"

#define LEVEL_NAMES "hwthread, core, l1cache, l2cache, l3cache, numa, socket"

static const struct {
    const char *names;
    enum cpu_level level;
} levels[] = {
    {"hwthread hwthreads thread", LEVEL_THREAD},
    {"core cores", LEVEL_CORE},
    {"l1cache l1dcache l1icache l1ucache cache1", LEVEL_L1},
    {"l2cache l2dcache l2icache l2ucache cache2", LEVEL_L2},
    {"cache l3cache l3dcache l3icache l3ucache cache3", LEVEL_L3},
    {"numa numanode", LEVEL_NUMA},
    {"socket sockets package skt", LEVEL_PACKAGE},
    {"board machine", LEVEL_MACHINE},
};

static bool is(const char *word, const char *name)
{
    return strcasecmp(word, name) == 0;
}

static bool is_one_of(const char *word, const char *names)
{
    AUTO_STRINGS struct strings list = {0};

    strings_split(&list, names, " ");
    for (size_t i = 0; i < list.count; i++) {
        if (is(word, list.items[i]))
            return true;
    }
    return false;
}

/* What follows the prefix, or NULL. */
static const char *after(const char *word, const char *prefix)
{
    return strncasecmp(word, prefix, strlen(prefix)) == 0 ? word + strlen(prefix) : NULL;
}

/* Open MPI takes a name's first letters too. Returns LEVEL_NONE for any other word. */
static enum cpu_level level_named(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        if (is_one_of(word, levels[i].names) || (strlen(word) >= 2 && after(levels[i].names, word)))
            return levels[i].level;
    }
    return is(word, "l3") ? LEVEL_L3 : LEVEL_NONE;
}

static char *check_list(const char *text)
{
    AUTO_FREE unsigned *numbers = NULL;
    size_t count = 0;

    return binding_read_list(text, &numbers, &count)
               ? NULL
               : text_format("'%s' is not a list of CPUs, such as 0-3,8", text);
}

char *mapping_read_cpu_set(struct request *request, const char *text)
{
    request->binding.allowed = request_keep(request, xstrdup(text));
    return check_list(text);
}

/* Gives each of the list's CPUs to one rank. */
static char *place_one_by_one(struct binding_policy *binding, const char *list)
{
    AUTO_FREE unsigned *numbers = NULL;
    size_t count = 0;

    if (!binding_read_list(list, &numbers, &count))
        return check_list(list);
    for (size_t i = 0; i < count; i++)
        strings_addf(&binding->places, "%u", numbers[i]);
    return NULL;
}

static void use_kernels_numbers(struct binding_policy *binding)
{
    strings_clear(&binding->places);
    binding->places_are_physical = binding->counts_threads = true;
}

/* A comma parts modifiers too, except in a list of numbers. */
static void split_modifiers(struct strings *parts, const char *text)
{
    AUTO_FREE char *copy = xstrdup(text);

    for (char *comma = copy; (comma = strchr(comma, ',')); comma++) {
        if (comma[1] < '0' || comma[1] > '9')
            *comma = ':';
    }
    strings_split(parts, copy, ":");
}

static char *read_map_modifier(struct request *request, const char *word)
{
    struct placement_policy *placement = &request->placement;
    struct binding_policy *binding = &request->binding;

    if (after(word, "pe="))
        return count_read(after(word, "pe="), &binding->cpus_per_rank);
    if (after(word, "pe-list="))
        return mapping_read_cpu_set(request, after(word, "pe-list="));
    if (after(word, "file="))
        return placement->by_line
                   ? flags_read_hostfile(&request->apps[0].hostfile, after(word, "file="))
                   : rankfile_read(request, after(word, "file="));
    if (is(word, "span"))
        placement->spans = placement->by_node = true;
    else if (is(word, "nolocal"))
        placement->avoids_here = true;
    else if (is_one_of(word, "oversubscribe nooversubscribe"))
        placement->keeps_to_slots = is(word, "nooversubscribe");
    else if (is_one_of(word, "hwtcpus corecpus"))
        binding->counts_threads = is(word, "hwtcpus");
    else if (is_one_of(word, "display displayalloc"))
        request->shows_placement = true;
    else if (is(word, "ordered") && binding->allowed)
        return place_one_by_one(binding, binding->allowed);
    else if (binding->near_device && !*binding->near_device)
        binding->near_device =
            request_keep(request, xstrdup(after(word, "device=") ? after(word, "device=")
                                          : is(word, "auto")     ? ""
                                                                 : word));
    else if (!is_one_of(word, "inherit noinherit") && !count_parse(word, &binding->map_width))
        return text_format("the modifiers are PE=N, PE-LIST=LIST, SPAN, OVERSUBSCRIBE, "
                           "NOOVERSUBSCRIBE, NOLOCAL and HWTCPUS; not '%s'",
                           word);
    return NULL;
}

static char *read_per_object(struct request *request, const struct strings *parts)
{
    if (parts->count >= 3 && is(parts->items[2], "node"))
        return count_read(parts->items[1], &request->placement.per_node);
    if (parts->count < 3 || level_named(parts->items[2]) == LEVEL_NONE)
        return xstrdup("write ppr:N:WHAT, where WHAT is one of node, " LEVEL_NAMES);
    request->binding.map_by = level_named(parts->items[2]);
    return count_read(parts->items[1], &request->binding.per_object);
}

char *mapping_read_map_by(struct request *request, const char *text)
{
    AUTO_STRINGS struct strings parts = {0};
    char *complaint = NULL;
    size_t next = 1;

    split_modifiers(&parts, text);
    const char *word = parts.count ? parts.items[0] : "";

    if (*text == ':' || strchr(word, '=')) {
        next = 0;
    } else if (is(word, "ppr")) {
        complaint = read_per_object(request, &parts);
        next = 3;
    } else if (is(word, "dist")) {
        request->binding.near_device = request_keep(request, xstrdup(""));
        request->binding.map_by = LEVEL_CORE;
    } else if (is_one_of(word, "node slot seq rankfile")) {
        request->placement.by_node = is(word, "node");
        request->placement.by_line = is(word, "seq");
        request->binding.map_by = LEVEL_DEFAULT;
    } else if (level_named(word) != LEVEL_NONE) {
        request->binding.map_by = level_named(word);
    } else {
        return text_format(
            "it takes one of node, slot, seq, dist, ppr:N:WHAT, " LEVEL_NAMES "; not '%s'", word);
    }
    request->states_mapping |= next == 1;
    for (; !complaint && next < parts.count; next++)
        complaint = read_map_modifier(request, parts.items[next]);
    /* Across nodes it balances the ranks, rather than the objects. */
    request->placement.spans &= !request->binding.near_device;
    if (!complaint && is(word, "rankfile") && !request->rank_hosts.count)
        return xstrdup("name the file, as in rankfile:file=ranks");
    return complaint;
}

char *mapping_read_rank_by(struct request *request, const char *text)
{
    struct placement_policy *placement = &request->placement;
    struct binding_policy *binding = &request->binding;
    AUTO_FREE char *word = xstrndup(text, strcspn(text, ":"));
    const char *modifier = text + strlen(word);
    bool spans = is(word, "span") || is(modifier, ":span");

    if (*modifier && !spans && !is(modifier, ":fill"))
        return text_format("the modifiers are SPAN and FILL; not '%s'", modifier + 1);
    if (level_named(word) == LEVEL_NONE && !is_one_of(word, "node slot fill span"))
        return text_format("it takes one of node, slot, fill, span, " LEVEL_NAMES "; not '%s'",
                           word);
    placement->numbering = spans || is(word, "node") ? NUMBER_BY_NODE : NUMBER_IN_BLOCKS;
    placement->spans |= spans;
    binding->renumbers = !is_one_of(word, "node slot");
    binding->rank_by = level_named(word) != LEVEL_NONE ? level_named(word) : LEVEL_DEFAULT;
    if (is(word, "fill") || is(modifier, ":fill"))
        binding->rank_by = LEVEL_THREAD;
    return NULL;
}

/* Hydra's user:0+1,2+3, where a comma parts the ranks. */
static char *read_user_places(struct binding_policy *binding, const char *text, const char *between)
{
    char *complaint = *text ? NULL : check_list(text);

    use_kernels_numbers(binding);
    strings_split(&binding->places, text, between);
    for (size_t i = 0; !complaint && i < binding->places.count; i++)
        complaint = check_list(binding->places.items[i]);
    return complaint;
}

char *mapping_read_bind_to(struct request *request, const char *text)
{
    struct binding_policy *binding = &request->binding;
    AUTO_STRINGS struct strings parts = {0};

    if (after(text, "verbose")) {
        request->shows_placement = true;
        text += strlen("verbose") + (text[strlen("verbose")] != '\0');
        if (!*text)
            return NULL;
    }
    if (after(text, "user:"))
        return read_user_places(binding, after(text, "user:"), ",");
    if (after(text, "list:"))
        return read_user_places(binding, after(text, "list:"), ":");
    split_modifiers(&parts, text);
    const char *word = parts.count ? parts.items[0] : "";

    binding->follows_kernel = is(word, "rr");
    if (is_one_of(word, "cpu-list cpulist"))
        binding->bind_to = LEVEL_CORE;
    else if (is_one_of(word, "rr depth"))
        binding->bind_to = LEVEL_THREAD;
    else if (is(word, "none") || level_named(word) != LEVEL_NONE)
        binding->bind_to = level_named(word);
    else
        return text_format("it takes one of none, rr, user:LIST, " LEVEL_NAMES "; not '%s'", word);
    for (size_t i = 1; i < parts.count; i++) {
        if (is(parts.items[i], "report"))
            request->shows_placement = true;
        else if (!is_one_of(parts.items[i],
                            "overload-allowed overload no-overload if-supported ordered") &&
                 !count_parse(parts.items[i], &binding->bind_width))
            return text_format("the modifiers are a number, OVERLOAD-ALLOWED, IF-SUPPORTED and "
                               "REPORT; not '%s'",
                               parts.items[i]);
    }
    return NULL;
}

/* Intel's scatter keeps neighbouring ranks as far apart as it can. */
static char *read_order(struct binding_policy *binding, const char *word)
{
    if (is(word, "scatter"))
        binding->map_by = LEVEL_PACKAGE;
    else if (!is_one_of(word, "compact bunch spread platform range"))
        return text_format("the orders are compact, bunch, spread and scatter; not '%s'", word);
    return NULL;
}

char *mapping_read_processor_list(struct request *request, const char *text)
{
    struct binding_policy *binding = &request->binding;
    AUTO_STRINGS struct strings parts = {0};

    if (*text >= '0' && *text <= '9') {
        use_kernels_numbers(binding);
        return place_one_by_one(binding, text);
    }
    binding->bind_to = LEVEL_CORE;
    strings_split(&parts, text, ":,");
    for (size_t i = 0; i < parts.count; i++) {
        const char *word = parts.items[i];
        char *complaint = after(word, "map=") ? read_order(binding, after(word, "map=")) : NULL;

        if (complaint)
            return complaint;
        if (is_one_of(word, "all allsocks"))
            binding->bind_to = is(word, "all") ? LEVEL_THREAD : LEVEL_PACKAGE;
        else if (!is(word, "allcores") && !after(word, "map="))
            return text_format("'%s' is not understood; list the CPUs, as in 0,2,4-7", word);
    }
    return NULL;
}

/* [0xf,0xf0] */
static char *read_masks(struct binding_policy *binding, const char *text)
{
    AUTO_STRINGS struct strings masks = {0};

    use_kernels_numbers(binding);
    strings_split(&masks, text, "[,] ");
    for (size_t i = 0; i < masks.count; i++) {
        const char *digits = after(masks.items[i], "0x") ? masks.items[i] + 2 : masks.items[i];
        size_t length = strlen(digits);
        cpu_set_t set;

        CPU_ZERO(&set);
        for (size_t bit = 0; bit < 4 * length && bit < CPU_SETSIZE; bit++) {
            uint64_t digit;

            if (!text_to_number((char[]){digits[length - 1 - bit / 4], '\0'}, 16, 15, &digit))
                return text_format("'%s' is not a hexadecimal mask", masks.items[i]);
            if (digit >> bit % 4 & 1)
                CPU_SET(bit, &set);
        }
        strings_take(&binding->places, binding_text(&set));
    }
    return NULL;
}

char *mapping_read_domain(struct request *request, const char *text)
{
    struct binding_policy *binding = &request->binding;
    AUTO_FREE char *word = xstrndup(text, strcspn(text, ":"));
    const char *threads = variables_find(request, "OMP_NUM_THREADS");
    AUTO_FREE char *size =
        is(word, "omp") && threads ? xstrndup(threads, strcspn(threads, ",")) : xstrdup(word);

    if (*text == '[')
        return read_masks(binding, text);
    if (count_parse(size, &binding->cpus_per_rank))
        binding->counts_threads = true;
    else if (is(word, "node") || is(word, "omp"))
        binding->bind_to = LEVEL_NONE;
    else if (level_named(word) != LEVEL_NONE)
        binding->bind_to = level_named(word);
    else if (!is(word, "auto"))
        return text_format("it takes omp, auto, a number, masks, node, " LEVEL_NAMES "; not '%s'",
                           word);
    return text[strlen(word)] ? read_order(binding, text + strlen(word) + 1) : NULL;
}

static char *read_binding_setting(struct request *request, const char *word)
{
    if (after(word, "domain="))
        return mapping_read_domain(request, after(word, "domain="));
    if (after(word, "order="))
        return read_order(&request->binding, after(word, "order="));
    if (after(word, "map=") && is_one_of(after(word, "map="), "spread scatter bunch"))
        return read_order(&request->binding, after(word, "map="));
    if (after(word, "map="))
        return mapping_read_processor_list(request, after(word, "map="));
    if (is_one_of(word, "pin=0 pin=no pin=off pin=disable"))
        request->binding.bind_to = LEVEL_NONE;
    else if (is_one_of(word, "cell=unit cell=core"))
        request->binding.counts_threads = is(word, "cell=unit");
    else if (!is_one_of(word, "pin=1 pin=yes pin=on pin=enable"))
        return text_format("it takes pin=, cell=, map=, domain= and order=; not '%s'", word);
    return NULL;
}

char *mapping_read_binding(struct request *request, const char *text)
{
    AUTO_STRINGS struct strings settings = {0};
    char *complaint = NULL;

    /* In older Hydras it was the name of -bind-to. */
    if (!strchr(text, '='))
        return mapping_read_bind_to(request, after(text, "cpu:") ? after(text, "cpu:") : text);
    strings_split(&settings, text, "; ");
    for (size_t i = 0; !complaint && i < settings.count; i++)
        complaint = read_binding_setting(request, settings.items[i]);
    return complaint;
}
