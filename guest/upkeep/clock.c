#include "guest/upkeep/clock.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/text.h"
#include "guest/setup/modules.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/timex.h>
#include <time.h>

#define PTP_CLASS "/sys/class/ptp"

static const double period_seconds = 2, least_step = 1, least_slew = 200e-6;
/* More than two readings of the coarse clock can differ by. */
static const double least_pause = 3;
static const double longest_retry_pause = 3600;

struct clock_correction clock_decide(struct clock_history *history,
                                     const struct clock_reading *reading)
{
    double paused = history->host_at_0 > 0 ? reading->host_at_0 - history->host_at_0 : 0;
    double surely = fabs(reading->behind) - reading->doubt;

    history->host_at_0 = reading->host_at_0;
    /* A step clears the kernel's mark, and the service is still there. */
    history->has_service |= reading->synchronised;
    if (history->has_service) {
        /* The service may rightly disagree with the host, but takes minutes to notice a pause. */
        double lost = fmin(paused, reading->behind);

        return (struct clock_correction){lost > least_pause ? lost : 0, true};
    }
    if (surely > least_step)
        return (struct clock_correction){reading->behind, true};
    return (struct clock_correction){surely > least_slew ? copysign(surely, reading->behind) : 0,
                                     false};
}

/* 0 if it cannot be read. */
static double seconds_on(clockid_t clock)
{
    struct timespec now;

    return clock_gettime(clock, &now) == 0 ? (double)now.tv_sec + (double)now.tv_nsec / 1e9 : 0;
}

double exact_clock_read(struct exact_clock *clock, double now)
{
    if (now < clock->next_try)
        return 0;

    double seconds = seconds_on(clock->id);

    clock->pause = seconds > 0 ? 0 : fmin(2 * clock->pause + period_seconds, longest_retry_pause);
    clock->next_try = now + clock->pause;
    return seconds;
}

/* KVM shows the host's clock as a PTP device, if the host keeps time by its TSC. */
static int open_host_clock(void)
{
    AUTO_STRINGS struct strings names = {0};

    free(modules_load(ARGV("ptp_kvm")));
    folder_list(PTP_CLASS, &names);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *kind = attribute_read(PTP_CLASS "/%s/clock_name", names.items[i]);
        AUTO_FREE char *path = text_format("/dev/%s", names.items[i]);

        if (text_equal(kind, "KVM virtual PTP"))
            return open(path, O_RDONLY | O_CLOEXEC);
    }
    return -1;
}

/* As clock_getres(2) gives it. */
static clockid_t clock_of_descriptor(int fd)
{
    return (clockid_t)(~(unsigned)fd << 3 | 3);
}

static bool take_reading(struct exact_clock *exact, struct clock_reading *reading)
{
    double now = seconds_on(CLOCK_MONOTONIC), before = seconds_on(CLOCK_REALTIME), coarseness = 0;
    double host = exact_clock_read(exact, now);
    uint64_t whole;

    /* QEMU's real-time clock follows the host's. It drops the fraction of a second twice: when the
     * guest starts, and when it is read. */
    if (host <= 0 && attribute_number(&whole, "/sys/class/rtc/rtc0/since_epoch")) {
        coarseness = 1;
        host = (double)whole + coarseness;
    }
    double monotonic = seconds_on(CLOCK_MONOTONIC), after = seconds_on(CLOCK_REALTIME);
    struct timex kernel = {0};

    *reading = (struct clock_reading){
        .behind = host - (before + after) / 2,
        .doubt = coarseness + fabs(after - before) / 2,
        .host_at_0 = host - monotonic,
        .synchronised = adjtimex(&kernel) >= 0 && !(kernel.status & STA_UNSYNC),
    };
    return host > 0 && fabs(after - before) < least_step;
}

static void correct(struct clock_correction correction)
{
    double whole = floor(correction.seconds);
    struct timex step = {
        .modes = ADJ_SETOFFSET,
        .time = {(time_t)whole, (suseconds_t)((correction.seconds - whole) * 999999)}};
    struct timex slew = {.modes = ADJ_OFFSET_SINGLESHOT,
                         .offset = (long)(correction.seconds * 1e6)};

    if (!correction.at_once)
        adjtimex(&slew);
    else if (adjtimex(&step) >= 0)
        fprintf(stderr, "set the clock by %+.1f s, to follow the host's\n", correction.seconds);
    else
        fprintf(stderr, "cannot set the clock: %s\n", strerror(errno));
}

void clock_keep(void)
{
    int device = open_host_clock();
    struct exact_clock exact = {.id = clock_of_descriptor(device),
                                .next_try = device < 0 ? INFINITY : 0};
    struct clock_history history = {0};

    for (;;) {
        struct clock_reading reading;
        struct clock_correction correction = take_reading(&exact, &reading)
                                                 ? clock_decide(&history, &reading)
                                                 : (struct clock_correction){0};

        if (fabs(correction.seconds) > 0)
            correct(correction);
        sleep_seconds(period_seconds);
    }
}
