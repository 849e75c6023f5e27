#include "host/lab/interrupt_guard.h"

#include "agent/shared/base/file.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TRACING "/sys/kernel/tracing"
#define EVENT "vfloom/guest_entry"
/* From this function until the guest runs, the CPU takes no interrupts. */
#define PROBE "p:" EVENT " svm_vcpu_run injected=vcpu->arch.interrupt.injected"

/* To announce a sample, perf has the CPU interrupt itself, and that is what makes the guest exit.
 * Nobody reads the samples: a read-only ring is overwritten, and its mapping keeps the event. */
static int sample_injections(uint64_t event, int cpu)
{
    struct perf_event_attr every_hit = {.type = PERF_TYPE_TRACEPOINT,
                                        .size = sizeof every_hit,
                                        .config = event,
                                        .sample_period = 1,
                                        .wakeup_events = 1};
    AUTO_CLOSE int samples = (int)syscall(SYS_perf_event_open, &every_hit, -1, cpu, -1, 0);
    size_t smallest_ring = 2 * (size_t)getpagesize();

    if (samples < 0 || ioctl(samples, PERF_EVENT_IOC_SET_FILTER, "injected != 0") < 0)
        return -1;
    return mmap(NULL, smallest_ring, PROT_READ, MAP_SHARED, samples, 0) == MAP_FAILED ? -1 : 0;
}

int interrupt_guard_raise(struct findings *findings)
{
    uint64_t event = 0;

    if (attribute_write(PROBE, TRACING "/kprobe_events") < 0 ||
        !attribute_number(&event, TRACING "/events/" EVENT "/id")) {
        findings_errno(findings, NULL, "cannot probe KVM's entries into guests");
        return -1;
    }
    for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
        if (sample_injections(event, cpu) < 0) {
            findings_errno(findings, NULL, "cannot sample KVM's entries on CPU %d", cpu);
            return -1;
        }
    }
    return 0;
}
