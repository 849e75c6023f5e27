# What an operator sees of running guests: their journals, their clocks and their traffic.
# shellcheck disable=SC2016,SC2154 # guests' shells expand the quoted text, and bats sets $output
bats_require_minimum_version 1.5.0
load helper

lab() { vfloom "$1" -f "$CLUSTER" "${@:2}"; }

as_root() { on_guest --root vcn2 "$1" </dev/null; }

has_logged() { lab logs -n 200 vcn2 2>/dev/null | grep -q "$1"; }

keeps_time() {
    local before guest after
    read -r before guest after < <(on_host hv2 -n \
        'echo $(date +%s) $(vfloom-host enter lab vcn2 date +%s) $(date +%s)')
    ((guest >= before - 2 && guest <= after + 2))
}

five_hour_leaps() {
    lab logs -u vfloom-guest -n 1000 vcn2 | grep -cE 'set the clock by \+1(799|800)[0-9]\.' || true
}

has_leapt_more_than() { (($(five_hour_leaps) > $1)); }

follows_host() {
    local leaps
    leaps=$(five_hour_leaps)
    on_host hv2 -n 'virsh -q suspend lab.vcn2; sleep 8; virsh -q resume lab.vcn2'
    wait_for 30 keeps_time
    as_root 'date -s "5 hours ago"'
    wait_for 30 keeps_time
    wait_for 30 has_leapt_more_than "$leaps"
}

host_keeps_time_by() {
    on_host hv2 -n "echo $1 >/sys/devices/system/clocksource/clocksource0/current_clocksource"
}

setup() { cd "$BATS_TEST_TMPDIR" || return; }

teardown_file() { host_keeps_time_by tsc; }

@test "logs gives the journal, as text and as JSON" {
    as_root "logger -t probe -p user.err 'entry $$'"
    wait_for 60 has_logged "probe.*: entry $$\$"
    lab logs --json -n 200 vcn2 | jq -e --arg message "entry $$" '.source == "guest" and
        [.entries[] | select(.message == $message) | .program, .priority] == ["probe", 3]'
}

@test "logs --follow prints what comes, and nothing twice" {
    as_root "logger 'before $$'"
    wait_for 60 has_logged "before $$"
    timeout 150 vfloom logs -f "$CLUSTER" -n 50 --follow vcn2 >followed 3>&- &
    wait_for 60 grep -q "before $$" followed
    as_root "logger 'after $$'"
    wait_for 60 grep -q "after $$" followed
    kill $!
    [ "$(grep -c "before $$" followed)" = 1 ]
}

@test "a guest's clock follows its host's after a pause, and after it is set hours back" {
    as_root "grep -x 'KVM virtual PTP' /sys/class/ptp/*/clock_name"
    follows_host
}

@test "it does so too when the host stops offering its exact clock" {
    host_keeps_time_by acpi_pm
    follows_host
    as_root dmesg | grep 'clock offset hypercall'
    host_keeps_time_by tsc
}

@test "a guest's traffic is in status, the metrics and the page" {
    local before
    before=$(lab status --json | jq '.guests[1].received_bytes')
    on_guest --root vcn1 'ping -qf -c 100 -s 1000 vcn2' </dev/null
    lab status --json --html page.html | jq -e ".guests[1].received_bytes >= $before + 100000 and
        .home.served and .home.free_bytes > 0 and (.hosts[0] | .free_cpus < .cpus)"
    grep -E '<b>vcn2</b>.*iB in</span>' page.html
    lab check --no-traffic --prometheus |
        awk -v least="$before" '/^vfloom_port_bytes_total.node="vcn2".*"received"/ { sum += $2 }
            END { exit sum < least + 100000 }'
}
