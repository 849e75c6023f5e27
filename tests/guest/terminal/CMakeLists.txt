vfloom_command_test(terminal.bats)
