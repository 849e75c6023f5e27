vfloom_unit_test(volume_test.c backup)
vfloom_unit_test(take_test.c backup test_fake_site)
set_tests_properties(agent/command/backup/take PROPERTIES LABELS long TIMEOUT 600)
vfloom_command_test(folder.bats LABELS long)
