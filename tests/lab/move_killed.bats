# ctest: slow timeout=5400
# A move is cut short at each of its steps. The guest stays whole, and ends up on one host.
# Until the new host has taken it, each step needs a move of its own. The later steps share one, in
# which the agents die after every step of the commands that finish it.
# shellcheck disable=SC2154 # bats sets $status
bats_require_minimum_version 1.5.0
load helper
load move_helper

setup_file() { learn_cluster; }

teardown() { put_cluster_back; }

# kill_after STEPS HOST...
kill_after() { for host in "${@:2}"; do on_host "$host" -n "echo $1 >/run/vfloom/kill-after"; done; }

spare_agents() { for host in "$HOST_A" "$HOST_B"; do on_host "$host" -n 'rm -f /run/vfloom/kill-after'; done; }

# killed_move HOST STEPS ARGUMENT...
killed_move() {
    kill_after "$2" "$1"
    run -1 vf move "${@:3}"
    spare_agents
    [[ $(runs_on) != *" "* ]]
}

runs_on() {
    local host
    for host in "$HOST_A" "$HOST_B"; do
        if on_host "$host" -n "virsh list --state-running --name | grep -qx $NAME.$B"; then echo "$host"; fi
    done | xargs
}

# is_whole_on HOST WORD
is_whole_on() {
    [ "$(runs_on)" = "$1" ]
    [ "$(holders_of "$B")" = "$1" ]
    is_marked "$B" "$2"
    vf status
}

has_taken_guest() {
    on_host "$1" -n cat /var/lib/vfloom/journal.json |
        jq -e --arg name "$B" 'any(.clusters[].guests[]; .spec.name == $name and (.arriving | not))'
}

# finish_step_by_step ARGUMENT...: by `up` and by `move`, in turn. Sets $attempts.
finish_step_by_step() {
    kill_after 1 "$HOST_A" "$HOST_B"
    for ((attempts = 1; attempts < 40; attempts++)); do
        if ((attempts % 2)); then run vf up --yes --no-check; else run vf move "$@"; fi
        echo "$output"
        [[ $(runs_on) != *" "* ]]
        ((status != 0)) || break
    done
    spare_agents
    ((status == 0))
}

# kill_at_every_step HOST: of B's move to HOST_A. Sets $step to the first after which that host has it.
kill_at_every_step() {
    for ((step = 1; ; step++)); do
        word=$(mark "$B")
        killed_move "$1" $step "$B" --to "$HOST_A"
        if has_taken_guest "$HOST_A"; then break; fi
        vf up --no-check
        is_whole_on "$HOST_B" "$word"
    done
    finish_step_by_step "$B" --to "$HOST_A"
    is_whole_on "$HOST_A" "$word"
    echo "# $step moves, and $attempts attempts to finish the last" >&3
}

# move_back_in_two HOST STEPS
move_back_in_two() {
    word=$(mark "$B")
    killed_move "$1" "$2" "$B" --to "$HOST_B"
    run ! has_taken_guest "$HOST_B"
    vf move "$B" --to "$HOST_B"
    is_whole_on "$HOST_B" "$word"
}

@test "the former host's agent dies at every step" {
    kill_at_every_step "$HOST_B"
    ((step > 5 && attempts > 2))
    # The memory is saved, and the journal does not know yet.
    move_back_in_two "$HOST_A" $((step - 3))
}

@test "the new host's agent dies at every step" {
    kill_at_every_step "$HOST_A"
    ((step > 8 && attempts > 5))
    # This host has to make its VFs first, so it gets less far in as many steps.
    move_back_in_two "$HOST_B" $((step + 3))
}

@test "the command is killed after each of its stages" {
    from=$HOST_B to=$HOST_A step=0
    for line in 'ahead of its move' 'paused the jobs' 'saved the memory' 'loaded the memory' 'it was away'; do
        word=$(mark "$B")
        vfloom move -f "$CLUSTER" "$B" --to "$to" >"$BATS_TEST_TMPDIR/log" 2>&1 &
        command=$!
        wait_for 600 grep -q "$line" "$BATS_TEST_TMPDIR/log"
        kill -KILL "$command" || true
        wait "$command" || true
        [[ $(runs_on) != *" "* ]]
        if ((step++ % 2)); then
            vf up --no-check
        else
            vf move "$B" --to "$to"
            [ "$(runs_on)" = "$to" ]
        fi
        if [ "$(runs_on)" = "$to" ]; then read -r from to <<<"$to $from"; fi
        is_whole_on "$from" "$word"
    done
}

has_home() { on_host "$1" -n "test -e /var/lib/vfloom/homes/$NAME.img"; }

# home_is_whole_on HOST OTHER WORD
home_is_whole_on() {
    [ "$(inside "$A" 'dd if=/home/whole iflag=direct status=none')" = "$3" ]
    has_home "$1"
    run ! has_home "$2"
}

@test "the home stays whole when either agent dies" {
    word=$(inside "$B" 'cat /proc/sys/kernel/random/uuid | tee /home/whole')
    # HOST_A is first the former host, and then the new one.
    for way in "$HOST_A $HOST_B" "$HOST_B $HOST_A"; do
        read -r from to <<<"$way"
        for ((step = 1; ; step++)); do
            killed_move "$HOST_A" $step --home --to "$to" --yes
            if has_home "$to"; then break; fi
            vf move --home --to "$from" --yes
            home_is_whole_on "$from" "$to" "$word"
        done
        finish_step_by_step --home --to "$to" --yes
        home_is_whole_on "$to" "$from" "$word"
        echo "# $step moves, and $attempts attempts to finish the last" >&3
        ((step > 2 && attempts > 1))
    done
    inside "$B" 'rm /home/whole'
}
