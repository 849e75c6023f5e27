/* The XML under which saved memory is restored. The guest must see the same machine as before, and
 * the host must give what its own record says. Each takes the XML that was saved with the memory,
 * and the guest's definition on this host. Caller frees; NULL if either is no domain's. */
#pragma once

/* For memory that was saved here: only the host's cores and nodes, and the metadata, change,
 * and the memory is allocated before it is loaded. */
char *graft_place(const char *saved, const char *own);

/* For memory from another host, whose XML could name any file or device of this one. Only the
 * machine's type, processor, features, clock and buses are taken from it. The result has no VF. */
char *graft_machine(const char *saved, const char *own);
