vfloom_unit_test(exports_test.c host_home)
vfloom_unit_test(extents_test.c host_home)
vfloom_unit_test(keys_test.c host_home)
vfloom_unit_test(store_test.c host_home)
