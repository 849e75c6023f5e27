#include "runtime/mpi/transport/shm/bypass.h"

#include "runtime/mpi/core/habits.h"

#ifdef __x86_64__
#include <x86intrin.h>

enum {
    LINE = 64,
    WORTHWHILE_BYTES = 3 << 10,
    LONG_BYTES = 16 << 10,
    TRIAL_INTERVAL = 256
};

static void copy_past_caches(char *to, const char *from, size_t bytes)
{
    size_t whole = bytes / LINE * LINE;

#pragma GCC unroll 4
    for (size_t done = 0; done < whole; done += sizeof(__m128i))
        _mm_stream_si128((__m128i *)(to + done), _mm_loadu_si128((const __m128i *)(from + done)));
    memcpy(to + whole, from + whole, bytes - whole);
    _mm_sfence();
}

__attribute__((target("avx2"))) static void copy_by_vectors(char *to, const char *from,
                                                            size_t bytes)
{
    size_t whole = bytes / LINE * LINE;

#pragma GCC unroll 4
    for (size_t done = 0; done < whole; done += sizeof(__m256i))
        _mm256_storeu_si256((__m256i *)(to + done),
                            _mm256_loadu_si256((const __m256i *)(from + done)));
    memcpy(to + whole, from + whole, bytes - whole);
}

static uint64_t clock_after_stores(void)
{
    _mm_mfence();
    _mm_lfence();
    return __rdtsc();
}

static bool bypass_wins(char *to, const char *from, size_t bytes)
{
    size_t half = bytes / 2 / LINE * LINE;
    uint64_t start = clock_after_stores();

    memcpy(to, from, half);

    uint64_t middle = clock_after_stores();

    copy_past_caches(to + half, from + half, bytes - half);

    uint64_t bypassing = clock_after_stores() - middle;
    struct habits habits = habits_of_processor();
    unsigned quarters =
        bytes >= LONG_BYTES ? habits.long_bypass_weight : habits.short_bypass_weight;

    return bypassing * quarters / 4 < middle - start;
}

void bypass_copy(struct bypass *bypass, char *to, const char *from, size_t bytes, bool claimed)
{
    if (bytes < WORTHWHILE_BYTES) {
        memcpy(to, from, bytes);
    } else if (bypass->copies_until_trial || claimed) {
        bypass->copies_until_trial -= bypass->copies_until_trial > 0;
        if (bypass->chosen)
            copy_past_caches(to, from, bytes);
        else if (bytes > LONG_BYTES && habits_of_processor().copies_by_vectors)
            copy_by_vectors(to, from, bytes);
        else
            memcpy(to, from, bytes);
    } else {
        /* An interrupt can spoil one trial, so it takes two in a row to change the choice. */
        bool wins = bypass_wins(to, from, bytes);

        if (bypass->doubted)
            bypass->chosen = wins;
        bypass->doubted = wins != bypass->chosen;
        bypass->copies_until_trial = bypass->doubted ? 0 : TRIAL_INTERVAL;
    }
}
#else
void bypass_copy(struct bypass *bypass UNUSED, char *to, const char *from, size_t bytes,
                 bool claimed UNUSED)
{
    memcpy(to, from, bytes);
}
#endif
