# yaml-language-server: $schema=cluster.schema.json
# Guests to work in: accounts, file systems, a way out, GPUs and huge pages.
version: 1
name: chemistry
hosts:
  - names: hv[01-02]
    reserved_cores: 2
guests:
  - names: login
    cpus: 4
    memory: 8GiB
    packages: [emacs-nox, htop, tmux]
  - names: gpu[1-2]
    cpus: 16
    memory: 64GiB
    hugepages: 1GiB
    image: images/debian-cuda.qcow2
    devices: ["10de:20b0"] # any one free device of this kind
users:
  - name: alice
    uid: 1500
    gid: 100
    ssh_keys:
      - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5 alice@laptop
  - name: student[01-10]
home:
  size: 1TiB
mounts:
  - path: /projects
    source: files.example.org:/export/projects
    options: vers=4.2,nconnect=4
    guests: login
  - path: /software # a folder of each guest's host, by virtiofs
    source: /srv/software
    read_only: true
networks:
  - bridge: br0
    guests: login
    address: 198.51.100.11/24
    gateway: 198.51.100.1
    dns: 198.51.100.1
