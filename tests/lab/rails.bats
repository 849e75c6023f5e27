# A cluster of its own, "rails", on two hypervisors with two adapters and two switches.
# ctest: own-lab slow timeout=3000
# shellcheck disable=SC2016,SC2154
bats_require_minimum_version 1.5.0
load launch_helper
load check_helper

setup_file() {
    export BATS_NO_PARALLELIZE_WITHIN_FILE=true
    if [ -z "${VFLOOM_TEST_LAB:-}" ]; then
        rm -rf "$LAB-rails"
        vfloom lab up --hosts 2 --numa-hosts 1 --adapters 2 --dir "$LAB-rails" 3>&-
    fi
    enter_lab
    # The lab numbers each adapter's own MAC by its rail.
    for host in hv1 hv2; do
        on_host $host -n 'grep -H . /sys/bus/pci/drivers/igb/0000:*/net/*/address' | sort -t/ -k9 |
            cut -d/ -f7,9 --output-delimiter=' ' >"$BATS_FILE_TMPDIR/$host"
    done
    [ "$(wc -l <"$BATS_FILE_TMPDIR/hv1")" -ge 2 ] || skip "the lab's hypervisors have one adapter"
}

enter_lab() {
    LAB=${VFLOOM_TEST_LAB:-$TEST_BUILD/lab-rails}
    CLUSTER=$BATS_FILE_TMPDIR/rails.yaml
}

setup() {
    enter_lab
    enter_scratch
}

take_down() { if [ -e "$CLUSTER" ]; then vfloom down -f "$CLUSTER" --yes --force && rm "$CLUSTER"; fi; }

teardown_file() {
    enter_lab
    take_down
    if [ -z "${VFLOOM_TEST_LAB:-}" ]; then vfloom lab down --dir "$LAB" && rm -rf "$LAB"; fi
}

# adapter HOST RAIL, interface HOST RAIL
adapter() { awk -v rail="$2" 'NR == rail { print $1 }' "$BATS_FILE_TMPDIR/$1"; }
interface() { awk -v rail="$2" 'NR == rail { print $2 }' "$BATS_FILE_TMPDIR/$1"; }

host_entry() {
    local rail list=()
    for rail in $2; do list+=("$(adapter "$1" "$rail")"); done
    (IFS=, && echo "- {names: $1, ssh_config: $LAB/ssh_config, overcommit: true, adapter: '${list[*]}'}")
}

# describe "HV1'S RAILS" "HV2'S RAILS" [FABRIC-LINE]
describe() {
    printf '%s\n' 'name: rails' hosts: "$(host_entry hv1 "$1")" "$(host_entry hv2 "$2")" \
        "guests: [{names: 'r[1-2]', host: 'hv[1-2]', cpus: 1, memory: 512MiB}]" \
        'home: {shared: false}' fabric: '  subnet: 10.77.0.0/24' "  ${3:-}" >"$CLUSTER"
}

up() { vfloom up -f "$CLUSTER" --yes --no-check; }

up_on_both() {
    describe "1 2" "1 2"
    up
}

rails_of() { vfloom status -f "$CLUSTER" --json | jq -c --arg name "$1" '.guests[] | select(.name == $name).rails'; }

vf_line() { on_host "$1" -n "ip link show $(interface "$1" "$2")" | grep "$3"; }

status_says() {
    run -0 vfloom status -f "$CLUSTER"
    [[ $output = *"$1"* ]]
}

packets() { in_guests r2 "cat /sys/class/infiniband/$1/ports/1/hw_counters/rcvd_pkts" | sed 's/^r2: //'; }

transfer() {
    job -f "$CLUSTER" --node-timeout 60 "$@" transfer 2000000
    echo "$stderr"
    [ "$output" = "2000000 bytes intact" ]
}

@test "init proposes both adapters" {
    vfloom init --hosts 'hv[1-2]' --ssh-config "$LAB/ssh_config" -f proposed.yaml || [ -s proposed.yaml ]
    vfloom validate -f proposed.yaml --json | jq -e '[.hosts[].adapters | length] == [2, 2]'
}

@test "a cluster gains a rail, and keeps its disks and its first rail" {
    describe 1 1
    up
    before=$(rails_of r2)
    in_guests r2 'echo kept >/var/tmp/mark'
    up_on_both
    rails_of r2 | jq -e --argjson before "$before" '.[0] == $before[0] and .[1].address == "10.77.1.2"'
    vf_line hv2 2 "$(rails_of r2 | jq -r '.[1].mac')"
    in_guests r2 'grep -x kept /var/tmp/mark && grep -x 10.77.0.2,10.77.1.2 /etc/vfloom-rails'
    status_says 'rail 2'
    vfloom plan -f "$CLUSTER" --json | jq -e '.changes == []'
    check 0
    jq -e '[.traffic[] | [.rail, .passed]] == [[1, true], [2, true]]' <<<"$output"
    jq -e '[.nodes[0].rails[].device] == ["rxe0", "rxe1"]' <<<"$output"
}

# Soft-RoCE's packets carry 1,024 bytes at most.
@test "the bundled library sends a large message over both rails" {
    up_on_both
    first=$(packets rxe0) second=$(packets rxe1)
    transfer --mpi bundled "$MPICH"
    (($(packets rxe0) - first >= 2000000 / 1024 / 3 && $(packets rxe1) - second >= 2000000 / 1024 / 3))
}

@test "Debian's MPICH runs when UCX is given both rails" {
    up_on_both
    vfloom run -f "$CLUSTER" --node-timeout 60 --dry-run "$MPICH" | grep 'UCX_NET_DEVICES=rxe0:1,rxe1:1'
    transfer "$MPICH"
}

@test "a rate cap is set on each VF while the guests run, and lifted again" {
    up_on_both
    describe "1 2" "1 2" 'max_rate: 250Mbit/s'
    vfloom up -f "$CLUSTER" --no-check --json | jq -e '[.changes[].interrupts] == [false, false]'
    for rail in 1 2; do
        vf_line hv1 $rail "$(rails_of r1 | jq -r ".[$rail - 1].mac")" | grep 'max_tx_rate 250Mbps'
    done
    up_on_both
    run ! vf_line hv1 2 max_tx_rate
}

@test "a rail that is switched off in a guest is named, done without, and mended" {
    up_on_both
    in_guests --root r2 'ip link set "$(cat /sys/class/infiniband/rxe1/parent)" down'
    status_says 'its VF on rail 2 is not set up'
    check 1
    [ "$(faults)" = "error port-down r2" ]
    [[ $(finding port-down) = *"on rail 2, the port is not active"* ]]
    transfer --mpi bundled "$MPICH"
    [[ $stderr = *"rail 2 is "* ]]
    up
    check 0
}

@test "a job of the bundled library loses nothing when a link goes down under it" {
    up_on_both
    local link='ip link set "$(cat /sys/class/infiniband/rxe0/parent)"' stop=/tmp/stop-$$ ended=0
    vfloom run -f "$CLUSTER" --timeout 300 -n 2 --mpi bundled -x STOP_FILE=$stop \
        "$TEST_BUILD/tests/adapter/patterns" until-told 5 >said 2>&1 </dev/null 3>&- &
    wait_for 200 grep -q ready said
    in_guests --root r2 "$link down"
    in_guests r1 "touch $stop"
    wait $! || ended=$?
    in_guests --root r2 "$link up"
    cat said
    [ $ended = 0 ]
    grep 'rail-lost.*rail 1 .*goes on over the other rails' said
    up
}

@test "a VF that is unplugged is plugged in and set up again" {
    up_on_both
    on_host hv2 -n "virsh dumpxml rails.r2 --xpath '//hostdev[2]' >/run/rail.xml &&
        virsh detach-device --live rails.r2 /run/rail.xml"
    wait_for 120 status_says 'it has lost its VF on rail '
    up
    check 0
}

@test "a cluster loses a rail, and its VF is put back" {
    up_on_both
    in_guests r2 'echo kept >/var/tmp/mark'
    mac=$(rails_of r2 | jq -r '.[1].mac')
    describe 1 1
    up
    rails_of r2 | jq -e 'length == 1'
    run ! vf_line hv2 2 "$mac"
    in_guests r2 'test ! -e /etc/vfloom-rails && grep -x kept /var/tmp/mark'
    check 0
}

@test "rails that are cabled across are named" {
    take_down
    describe "1 2" "2 1"
    up
    check 1
    take_down
    [ "$(faults)" = "error rails-crossed hv1,hv2" ]
    [[ $(finding rails-crossed) = *"rail 1 of hv2 reaches rail 2 of hv1"* ]]
}
