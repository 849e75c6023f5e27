# FILES

_DIR/N_
	Backup number N: a manifest, the description, and a qcow2 file for each
	guest's disk and for the home. Those hold what differs from backup N-1, so
	delete old backups with *--keep*, and not by hand. That needs room for a
	second copy, and spares the last backup of each described guest.

_DIR/images_
	The files that the guests are built on.

The folder holds the cluster's secrets, unencrypted. Only its owner may read it.
