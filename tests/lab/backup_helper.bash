# What the tests of backups share. Their cluster is c.yaml, and its backups are in ./b.
# shellcheck disable=SC2016

# Puts the appliance's disk into ./b, which takes an emulated host minutes to send.
seed_folder() {
    local disk
    disk=$("$VFLOOM_PREFIX/libexec/vfloom/vfloom-image" ensure --cached | jq .disk)
    install -D -m 600 "$(jq -r .path <<<"$disk")" "b/images/$(jq -r .sha256 <<<"$disk")"
    install -m 600 /dev/null b/vfloom-backup.lock
    chmod 700 b/images
}

# The spare host holds nothing of a backup, and no guest is paused.
moment_is_over() {
    on_spare '[ ! -e /run/vfloom/moment ] && [ ! -e /dev/mapper/vfloom-snapshot ] &&
        [ -z "$(virsh -q list --state-paused)" ] && [ -z "$(ls /var/lib/vfloom/arrivals 2>/dev/null)" ] &&
        ! dmsetup info | grep -q SUSPENDED &&
        for domain in $(virsh list --name); do ! virsh backup-dumpxml $domain >/dev/null 2>&1 || exit; done'
}

# home_file NUMBER NAME: a file of the first user in that backup's home, by standard tools alone.
home_file() {
    qemu-img convert -O raw "b/$1/home.qcow2" home.img && e2fsck -fn home.img >&2 &&
        debugfs -R "cat /$(jq -r '.cluster.users[0].name' "b/$1/manifest.json")/$2" home.img
}

# back_up NUMBER: takes a backup, and keeps what it printed for result_is.
back_up() { vfloom backup -f c.yaml --to b --json >"$1.json" || { cat "$1.json" && false; }; }

# result_is NUMBER CONDITION
result_is() { cat "$1.json" && jq -e "$2" "$1.json"; }
