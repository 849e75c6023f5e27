/* The two Debian systems that vfloom builds from the recipes in share/vfloom/recipes. */
#pragma once

#include "agent/shared/finding/finding.h"

/* The files of an image's cache entry. */
#define IMAGE_DISK "disk.qcow2"
#define IMAGE_KERNEL "kernel"
#define IMAGE_INITRD "initrd"
/* In the hypervisor's only: a folder with QEMU, its libraries and its firmware. */
#define IMAGE_EMULATOR "emulator"

/* noinit_itable: the file system grows at boot, into space that already reads as zeros.
 * pci=: skips three blind scans of all 256 buses, where each probe is an exit to the hypervisor.
 * The last line skips self-tests, and security modules that have no policy here. */
#define IMAGE_CMDLINE                                                                              \
    "root=/dev/vda rootfstype=ext4 rootflags=noinit_itable rw console=ttyS0 quiet "                \
    "pci=noearly,lastbus=0 noreplace-smp no_timer_check "                                          \
    "cryptomgr.notests lsm=landlock,lockdown,yama,apparmor"

/* Each returns the cache entry, which it builds if need be; or NULL with a finding. Caller frees.
 * `packages` are added to the appliance's own, and come from packages_parse. */
char *image_ensure_appliance(const struct strings *packages, struct findings *findings);
/* Builds a missing appliance too, at the same time, and the hypervisor holds a copy of it. */
char *image_ensure_hypervisor(struct findings *findings);

bool image_appliance_is_cached(const struct strings *packages);

/* Fetches Debian's latest packages for the base, and then drops the images of the old one. */
int image_refresh(struct findings *findings);
