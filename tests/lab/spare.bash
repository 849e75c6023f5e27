# For tests that change or break a hypervisor: hv3, which the common cluster does not use.
# shellcheck disable=SC2154 # bats sets $output

export SPARE=${SPARE:-hv3}

# describe NAME GUESTS [LINE...]: writes NAME.yaml, with small guests on the spare host.
describe() {
    printf '%s\n' "name: $1" \
        "hosts: [{names: $SPARE, ssh_config: $LAB/ssh_config, vfs: 3, overcommit: true}]" \
        "guests: [{names: '$2', cpus: 1, memory: 512MiB}]" "${@:3}" >"$1.yaml"
}

on_spare() { on_host "$SPARE" -n "$1"; }

spare_interface() { on_spare 'ls /sys/bus/pci/drivers/igb/0000:*/net | grep -v ^ib'; }

# add_stranger ADDRESS/BITS: another machine on the fabric, in the spare host's namespace "stranger".
add_stranger() {
    on_spare "ip netns add stranger && ip link set $(spare_interface) up &&
        ip link add link $(spare_interface) name s0 netns stranger type macvlan &&
        ip -n stranger address add $1 dev s0 && ip -n stranger link set s0 up"
}

remove_stranger() {
    on_spare '[ ! -e /run/netns/stranger ] || { ip -n stranger link delete s0; ip netns delete stranger; }'
}

# All that vfloom could leave behind.
spare_snapshot() {
    # shellcheck disable=SC2016
    on_spare 'cd /sys/bus/pci/drivers/igb/0000:* && grep . sriov_numvfs sriov_drivers_autoprobe \
        net/*/flags net/*/mtu; ls /etc/libvirt/qemu/*.xml /run/libvirt/qemu/*.xml 2>/dev/null
        find /var/lib/vfloom /run/netns -mindepth 1 2>/dev/null | sort
        ip -o link | grep -o "vf [0-9].*"; true'
}

# Leaves the spare host empty, whatever a failed test did.
clear_spare() {
    on_spare 'rm -f /run/vfloom/kill-after; systemctl start libvirtd.socket'
    for file in "$BATS_FILE_TMPDIR"/*.yaml; do vfloom down -f "$file" --yes --force || true; done
    # `down` keeps a pool that it adopted, as after a lost journal.
    on_spare 'cd /sys/bus/pci/drivers/igb/0000:* && echo 0 >sriov_numvfs && echo 1 >sriov_drivers_autoprobe'
}

# kill_after N: the agent dies after the Nth step of each change. Without N, it lives again.
kill_after() { on_spare "rm -f /run/vfloom/kill-after ${1:+&& echo $1 >/run/vfloom/kill-after}"; }

# Does all of `up` but wait for the guest to boot, and sets $ended to "killed" or "finished".
up_without_boot() {
    run --separate-stderr vfloom up -f "$1" --json --yes --boot-timeout 1
    case $(finding_ids) in
    change-failed) ended=killed ;;
    guest-boot-failed) ended=finished ;;
    *) return 1 ;;
    esac
    export ended
}

finding_ids() { jq -r '[.findings[] | select(.severity != "note").id] | unique | join(" ")' <<<"$output"; }

actions() { jq -r '[.changes[] | .action + " " + (.guest // .host)] | join(", ")' <<<"$output"; }

# guest_field FILE GUEST KEY
guest_field() {
    vfloom status -f "$1" --json | jq -r --arg name "$2" ".guests[] | select(.name == \$name).$3"
}

guest_is() { [ "$(guest_field "$1" "$2" state)" = "$3" ]; }

# in_guest FILE GUEST SCRIPT: prints without the guest's name.
in_guest() {
    local said
    said=$(vfloom exec -f "$1" -g "$2" -- sh -c "$3") || return
    printf '%s\n' "${said//$2: /}"
}
