#include "runtime/mpi/core/habits.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

/* The first were timed on an EPYC, and the second on a Xeon of the fifth generation. On the Xeon,
 * watching many lines takes them from the sender again while it writes them.
 *
 * After a store past the caches, the reader has to go to main memory. In a short copy on an EPYC
 * the fence hides the gain, which is then mostly the reader's. A Xeon does better to take its lines
 * back early. */
static struct habits find_habits(void)
{
    struct habits habits = {
        .answers_in_place = true, .short_bypass_weight = 8, .long_bypass_weight = 8};

#ifdef __x86_64__
    unsigned ignored, features;

    if (__builtin_cpu_is("amd"))
        return (struct habits){.watched = 1 << 10,
                               .answered = 256,
                               .short_bypass_weight = 3,
                               .long_bypass_weight = 5,
                               .copies_by_vectors = __builtin_cpu_supports("avx2")};
    if (__get_cpuid_count(7, 0, &ignored, &ignored, &features, &ignored) &&
        features & bit_CLDEMOTE) {
        habits.demoted = 2 << 10;
        return habits;
    }
#endif
    habits.watched = habits.answered = 256;
    return habits;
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
