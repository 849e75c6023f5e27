#include "runtime/launch/common/binding.h"

#include "agent/shared/base/text.h"

unsigned binding_count(const struct topology *topology, enum cpu_level level)
{
    unsigned count = 0;

    for (size_t i = 0; i < topology->count; i++) {
        if (topology->cpus[i].within[level] >= count)
            count = topology->cpus[i].within[level] + 1;
    }
    return count;
}

bool binding_is_stated(const struct binding_policy *policy)
{
    return policy->bind_to != LEVEL_DEFAULT || policy->map_by != LEVEL_DEFAULT ||
           policy->cpus_per_rank || policy->allowed || policy->places.count;
}

static unsigned or_one(unsigned number)
{
    return number ? number : 1;
}

static enum cpu_level cpu_unit(const struct binding_policy *policy)
{
    return policy->counts_threads || policy->map_by == LEVEL_THREAD ||
                   policy->bind_to == LEVEL_THREAD
               ? LEVEL_THREAD
               : LEVEL_CORE;
}

/* A policy with its defaults worked out. Ranks are dealt to domains, and take units within them. */
struct rule {
    enum cpu_level domain, unit, bound_to;
    unsigned domain_width, domains, at_a_time;
    unsigned units; /* for each rank; 0 shares the domain out evenly */
};

static struct rule make_rule(const struct topology *topology, const struct binding_policy *policy)
{
    enum cpu_level map_by = policy->map_by, bind_to = policy->bind_to;
    struct rule rule = {.domain = LEVEL_MACHINE, .unit = cpu_unit(policy), .domain_width = 1};

    if (policy->cpus_per_rank) {
        rule.units = policy->cpus_per_rank;
        if (map_by != LEVEL_DEFAULT && map_by > LEVEL_CORE)
            rule.domain = map_by;
    } else if (map_by != LEVEL_DEFAULT || bind_to != LEVEL_DEFAULT) {
        rule.domain = map_by != LEVEL_DEFAULT ? map_by : bind_to;
        rule.unit = bind_to != LEVEL_DEFAULT ? bind_to : map_by;
        rule.domain_width =
            or_one(map_by != LEVEL_DEFAULT ? policy->map_width : policy->bind_width);
        rule.units = or_one(bind_to != LEVEL_DEFAULT ? policy->bind_width : policy->map_width);
    }
    rule.bound_to = bind_to != LEVEL_DEFAULT ? bind_to : rule.unit;
    rule.domains = or_one(binding_count(topology, rule.domain) / rule.domain_width);
    rule.at_a_time = or_one(policy->per_object);
    return rule;
}

/* Lists the first CPU of each unit in a domain. */
static size_t list_units(const struct topology *topology, const struct rule *rule, unsigned domain,
                         const struct cpu **units)
{
    size_t count = 0;

    for (const struct cpu *cpu = topology->cpus; cpu < topology->cpus + topology->count; cpu++) {
        if (cpu->within[rule->domain] / rule->domain_width == domain &&
            (count == 0 || units[count - 1]->within[rule->unit] != cpu->within[rule->unit]))
            units[count++] = cpu;
    }
    return count;
}

static void add_kin(const struct topology *topology, const struct cpu *cpu, enum cpu_level level,
                    cpu_set_t *set)
{
    for (size_t i = 0; i < topology->count; i++) {
        if (topology->cpus[i].within[level] == cpu->within[level])
            CPU_SET(topology->cpus[i].id, set);
    }
}

struct seat {
    const struct cpu *first;
    unsigned round, object, number; /* what the ranks are sorted by */
    cpu_set_t set;
};

static void fill_seat(const struct topology *topology, const struct rule *rule, unsigned number,
                      unsigned ranks, struct seat *seat)
{
    AUTO_FREE const struct cpu **units = xcalloc(topology->count, sizeof *units);
    size_t turn = number / rule->at_a_time;
    size_t place = turn / rule->domains * rule->at_a_time + number % rule->at_a_time;
    size_t count = list_units(topology, rule, turn % rule->domains, units);
    size_t first = rule->units ? place * rule->units : place * count / ranks;
    size_t width = rule->units ? rule->units : (place + 1) * count / ranks - first;

    *seat = (struct seat){.first = count ? units[first % count] : topology->cpus, .number = number};
    for (size_t i = 0; i < width && i < count; i++)
        add_kin(topology, units[(first + i) % count], rule->bound_to, &seat->set);
}

static int by_turn(const void *left_seat, const void *right_seat)
{
    const struct seat *left = left_seat, *right = right_seat;

    if (left->round != right->round)
        return left->round < right->round ? -1 : 1;
    if (left->object != right->object)
        return left->object < right->object ? -1 : 1;
    return left->number < right->number ? -1 : 1;
}

/* Going round the cores or threads means filling the node from its first one. */
static void renumber(struct seat *seats, unsigned ranks, enum cpu_level level)
{
    for (unsigned i = 0; i < ranks; i++) {
        seats[i].object = seats[i].first->within[level];
        for (unsigned j = 0; level > LEVEL_CORE && j < i; j++)
            seats[i].round += seats[j].object == seats[i].object;
    }
    qsort(seats, ranks, sizeof *seats, by_turn);
}

bool binding_choose(const struct topology *topology, const struct binding_policy *policy,
                    unsigned ranks, cpu_set_t *sets)
{
    if (topology->count == 0)
        return false;
    struct rule rule = make_rule(topology, policy);

    if (policy->bind_to == LEVEL_NONE ||
        (policy->bind_to == LEVEL_DEFAULT && (uint64_t)or_one(policy->cpus_per_rank) * ranks >
                                                 binding_count(topology, cpu_unit(policy)))) {
        if (!policy->allowed)
            return false;
        rule = (struct rule){LEVEL_MACHINE, LEVEL_MACHINE, LEVEL_MACHINE, 1, 1, 1, 1};
    }
    AUTO_FREE struct seat *seats = xcalloc(ranks, sizeof *seats);

    for (unsigned i = 0; i < ranks; i++)
        fill_seat(topology, &rule, i, ranks, &seats[i]);
    if (policy->renumbers)
        renumber(seats, ranks, policy->rank_by == LEVEL_DEFAULT ? rule.domain : policy->rank_by);
    for (unsigned i = 0; i < ranks; i++)
        sets[i] = seats[i].set;
    return true;
}

bool binding_read_list(const char *text, unsigned **numbers, size_t *count)
{
    AUTO_STRINGS struct strings ranges = {0};

    strings_split(&ranges, text, ",+");
    for (size_t i = 0; i < ranges.count; i++) {
        char *rest = ranges.items[i];
        const char *start = strsep(&rest, "-");
        uint64_t first, last;

        if (!text_to_number(start, 10, CPU_SETSIZE - 1, &first) ||
            !text_to_number(rest ? rest : start, 10, CPU_SETSIZE - 1, &last) || last < first)
            return false;
        for (; first <= last; first++)
            *APPEND(*numbers, *count) = (unsigned)first;
    }
    return ranges.count > 0;
}

/* Adds the CPUs with these numbers, counted within one object. */
static bool add_listed(const struct topology *topology, const struct binding_policy *policy,
                       enum cpu_level level, unsigned object, const char *list, cpu_set_t *set)
{
    AUTO_FREE const struct cpu **units = xcalloc(topology->count, sizeof *units);
    const struct rule rule = {.domain = level, .unit = cpu_unit(policy), .domain_width = 1};
    size_t unit_count = list_units(topology, &rule, object, units), count = 0;
    AUTO_FREE unsigned *numbers = NULL;

    if (unit_count > 0 && text_equal(list, "*")) {
        add_kin(topology, units[0], level, set);
        return true;
    }
    if (!binding_read_list(list, &numbers, &count))
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct cpu *found = NULL;

        for (size_t j = 0; policy->places_are_physical && j < topology->count; j++)
            found = topology->cpus[j].id == numbers[i] ? &topology->cpus[j] : found;
        if (!policy->places_are_physical && numbers[i] < unit_count)
            found = units[numbers[i]];
        if (!found)
            return false;
        add_kin(topology, found, rule.unit, set);
    }
    return true;
}

bool binding_find_place(const struct topology *topology, const struct binding_policy *policy,
                        const char *place, cpu_set_t *set)
{
    AUTO_STRINGS struct strings groups = {0};

    CPU_ZERO(set);
    strings_split(&groups, place, ";");
    for (size_t i = 0; i < groups.count; i++) {
        char *cpus = groups.items[i];
        const char *first = strsep(&cpus, ":");
        AUTO_FREE unsigned *packages = NULL;
        size_t count = 0;

        if (cpus ? !binding_read_list(first, &packages, &count)
                 : !add_listed(topology, policy, LEVEL_MACHINE, 0, first, set))
            return false;
        for (size_t j = 0; j < count; j++) {
            if (!add_listed(topology, policy, LEVEL_PACKAGE, packages[j], cpus, set))
                return false;
        }
    }
    return groups.count > 0;
}

/* Objects that lost all of their CPUs must not get ranks. */
static void close_gaps(struct topology *topology, enum cpu_level level)
{
    AUTO_FREE unsigned *numbers = xcalloc(binding_count(topology, level), sizeof *numbers);
    unsigned count = 0;

    for (size_t i = 0; i < topology->count; i++) {
        unsigned *object = &topology->cpus[i].within[level];

        if (!numbers[*object])
            numbers[*object] = ++count;
        *object = numbers[*object] - 1;
    }
}

static int by_id(const void *left, const void *right)
{
    return (int)((const struct cpu *)left)->id - (int)((const struct cpu *)right)->id;
}

void binding_put_first(struct topology *topology, const char *list)
{
    AUTO_FREE struct cpu *others = xcalloc(topology->count, sizeof *others);
    AUTO_FREE unsigned *numbers = NULL;
    size_t count = 0, moved = 0, other_count = 0;
    cpu_set_t listed;

    CPU_ZERO(&listed);
    binding_read_list(list, &numbers, &count);
    for (size_t i = 0; i < count; i++)
        CPU_SET(numbers[i], &listed);
    for (size_t i = 0; i < topology->count; i++) {
        if (CPU_ISSET(topology->cpus[i].id, &listed))
            topology->cpus[moved++] = topology->cpus[i];
        else
            others[other_count++] = topology->cpus[i];
    }
    memcpy(topology->cpus + moved, others, other_count * sizeof *others);
}

bool binding_arrange(struct topology *topology, const struct binding_policy *policy)
{
    size_t kept = 0;
    cpu_set_t allowed;

    if (policy->allowed && !binding_find_place(topology, policy, policy->allowed, &allowed))
        return false;
    for (size_t i = 0; i < topology->count; i++) {
        if (!policy->allowed || CPU_ISSET(topology->cpus[i].id, &allowed))
            topology->cpus[kept++] = topology->cpus[i];
    }
    topology->count = kept;
    if (policy->follows_kernel && kept > 0)
        qsort(topology->cpus, kept, sizeof *topology->cpus, by_id);
    for (enum cpu_level level = 0; level < LEVEL_COUNT; level++)
        close_gaps(topology, level);
    return true;
}

char *binding_text(const cpu_set_t *set)
{
    AUTO_STRINGS struct strings ranges = {0};

    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        int first = cpu;

        if (!CPU_ISSET(cpu, set))
            continue;
        while (cpu + 1 < CPU_SETSIZE && CPU_ISSET(cpu + 1, set))
            cpu++;
        if (cpu == first)
            strings_addf(&ranges, "%d", cpu);
        else
            strings_addf(&ranges, "%d-%d", first, cpu);
    }
    return strings_join(&ranges, ",");
}
