vfloom_command_test(manners.bats)
vfloom_command_test(mistakes.bats)
