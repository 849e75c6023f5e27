#include "runtime/mpi/core/habits.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

/* The first were timed on an EPYC, and the second on a Xeon of the fifth generation. On the Xeon,
 * watching many lines takes them from the sender again while it writes them. */
static struct habits find_habits(void)
{
#ifdef __x86_64__
    unsigned ignored, features;

    if (__builtin_cpu_is("amd"))
        return (struct habits){.watched = 1 << 10, .answered = 256};
    if (__get_cpuid_count(7, 0, &ignored, &ignored, &features, &ignored) && features & bit_CLDEMOTE)
        return (struct habits){.demoted = 2 << 10, .answers_in_place = true};
#endif
    return (struct habits){.watched = 256, .answered = 256, .answers_in_place = true};
}

/* Asking the processor traps to the hypervisor. */
struct habits habits_of_processor(void)
{
    static struct habits habits;
    static bool is_known;

    if (!is_known)
        habits = find_habits();
    is_known = true;
    return habits;
}
