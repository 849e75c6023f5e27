/* Runs inside an emulated hypervisor, and keeps the emulator from giving a guest one interrupt
 * twice.
 *
 * QEMU's helper_vmrun delivers the interrupt that KVM injects, but leaves it in exception_index
 * until the guest next exits. If the emulated CPU is stopped before that, as it is for any change
 * to the memory map, the guest gets the interrupt again, even with interrupts off. So the guard
 * makes the guest exit before the first instruction of its handler. */
#pragma once

#include "agent/shared/finding/finding.h"

/* The guard holds for as long as this process lives. */
int interrupt_guard_raise(struct findings *findings);
