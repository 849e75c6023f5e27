vfloom_unit_test(journal_test.c host_state)
vfloom_unit_test(images_test.c host_state)
vfloom_unit_test(port_turns_test.c host_state)
