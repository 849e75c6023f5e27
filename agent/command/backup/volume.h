/* A guest's disk or the home in a backup: a qcow2 file with what differs from the backup before,
 * or from the guest's base image. In each of these, a `guest` of NULL stands for the home. */
#pragma once

#include "agent/command/backup/folder.h"
#include "agent/command/backup/tools.h"
#include "agent/command/target/host_link.h"
#include "agent/shared/stream/blocks.h"

/* For people: the guest's name, or /home. */
const char *volume_name(const struct guest_spec *guest);

/* Gives a taker the changes that make `sums` (-1 for none) those of the volume, and sets *bytes to
 * its size before that. Returns -1 with a finding, or with errno if the taker failed. */
typedef int volume_puller(void *source, int sums, uint64_t *bytes, block_taker *take, void *context,
                          struct findings *findings);

/* Writes the volume into the draft, over that of the backup `parent` unless that is 0. The parent
 * is read for its sums, so damage in it is not inherited. */
int volume_write(const struct backup_folder *folder, const struct guest_spec *guest,
                 unsigned parent, volume_puller *pull, void *source, struct backup_volume *volume,
                 struct findings *findings);

/* Reads all of it. Returns -1 with a finding unless it is what was backed up. */
int volume_verify(const struct backup_folder *folder, unsigned number,
                  const struct guest_spec *guest, const struct backup_volume *volume,
                  struct findings *findings);
/* How many backups hold a part of it: 1 if it needs no earlier one. Or -1, with a finding. */
int volume_depth(const struct backup_folder *folder, unsigned number,
                 const struct guest_spec *guest, struct findings *findings);
/* Makes it need no earlier backup. The merged file is made in the draft, and takes the place of the
 * backup's own only once it has been verified. */
int volume_detach(const struct backup_folder *folder, unsigned number,
                  const struct guest_spec *guest, const struct backup_volume *volume,
                  struct findings *findings);

/* Makes it an arrival on a host, which must have the guest's base image. */
int volume_send(const struct backup_folder *folder, unsigned number, const struct guest_spec *guest,
                const char *cluster, struct host_link *to, struct findings *findings);
