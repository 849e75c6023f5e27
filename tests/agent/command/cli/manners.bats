#!/usr/bin/env bats
# What holds for every command. They are found through --help, so a new one is tested unasked.
bats_require_minimum_version 1.5.0

# Prints the commands under this one, such as "vfloom lab up".
commands_under() {
    local names name
    names=$("$@" --help | sed -nE '/^Commands:/,/^$/ s/^  ([a-z-]+) .*/\1/p')
    if [ -z "$names" ]; then echo "$*"; fi
    for name in $names; do commands_under "$@" "$name"; done
}

setup_file() { commands_under vfloom >"$BATS_FILE_TMPDIR/commands"; }

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export XDG_STATE_HOME=$PWD TERM=xterm
    unset NO_COLOR
    mapfile -t commands <"$BATS_FILE_TMPDIR/commands"
    [[ ${commands[*]} == *"vfloom validate"*"vfloom lab up"* ]]
}

on_terminal() { script -qc "$*" /dev/null </dev/null || true; }

@test "each has help, with an example that uses it and only options that it lists" {
    for command in "${commands[@]}"; do
        echo "$command"
        help=$($command --help)
        [[ $help == "Usage: $command "* && $help == *$'\nExample'* ]]
        # shellcheck disable=SC2086
        [[ $command != "vfloom "* || $(vfloom help ${command#vfloom }) == "$help" ]]
        example=${help#*$'\nExample'}
        [[ $example == *"$command"* ]]
        own=${example#*"$command"} own=${own%% -- *} own=${own%%[|$'\n']*}
        for word in $own; do
            [[ $word != --* || ${help%%$'\nExample'*} == *" ${word%%=*}"[\ ,$'\n']* ]]
        done
    done
}

@test "each is suggested for a slip in its name" {
    for command in "${commands[@]}"; do
        # shellcheck disable=SC2086
        run -2 ${command}x
        [[ $output == *"did you mean '${command##* }'?"* ]]
    done
}

@test "each of its options is suggested for a slip in its name" {
    for command in "${commands[@]}"; do
        for option in $($command --help | sed -nE 's/^ +(-[a-zA-Z], )?(--[a-z-]+).*/\2/p'); do
            status=0 answer=$($command "${option}x" 2>&1) || status=$?
            echo "$command ${option}x: $answer"
            [[ $status == 2 && $answer == *"did you mean $option?"* ]]
        done
    done
}

@test "a finding is coloured on a terminal only, and never under NO_COLOR" {
    local coloured=0
    for command in "${commands[@]}"; do
        case $command:$($command --help) in
        "vfloom explain:"*) command+=" absent.log" ;;
        "vfloom run:"* | "vfloom exec:"*) command+=" -f absent.yaml true" ;;
        *"-f, --file"*) command+=" -f absent.yaml" ;;
        *) command+=" --help" ;;
        esac
        echo "$command"
        plain=$(NO_COLOR=1 on_terminal "$command")
        [[ -n $plain && $plain != *$'\e'* && $($command 2>&1) != *$'\e'* ]]
        if [[ $plain == *"error ["* ]]; then
            [[ $(on_terminal "$command") == *$'\e[1;31merror'* ]]
            coloured=$((coloured + 1))
        fi
    done
    ((coloured >= 10))
}

@test "whatever else writes a colour asks whether it may" {
    cd "$TEST_SOURCE"
    mapfile -t files < <(grep -rlE --include='*.c' '\\(033|x1b|e)\[[0-9;]+m' agent guest host runtime)
    [ ${#files[@]} -gt 0 ]
    for file in "${files[@]}"; do grep -H stream_takes_colour "$file"; done
}

@test "each has a summary of one line, which its manual page is named from" {
    for command in "${commands[@]}"; do
        echo "$command"
        [ -z "$($command --help | sed -n 4p)" ]
    done
}
