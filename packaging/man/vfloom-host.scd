# ACCESS

The agent listens on no network. *vfloom* reaches it over ssh, and it knows its
caller from the kernel. Root and members of the group *vfloom* administer
clusters. A cluster's users can reach only that cluster's guests, and only under
their own accounts.

Stopping, upgrading or removing the agent leaves guests running.

# FILES

_/run/vfloom/host.sock_
	The agent's socket.

_/var/lib/vfloom_
	The journal, images, guests' disks and shared homes.
