pkg_check_modules(LAB_YAML REQUIRED IMPORTED_TARGET GLOBAL yaml-0.1)

add_library(lab STATIC access.c cluster_file.c disks.c emulator.c interrupt_guard.c lab.c
                       power.c state.c supervisor.c switch.c)
target_link_libraries(lab PUBLIC image record PkgConfig::LAB_YAML)

add_executable(vfloom-lab main.c)
target_link_libraries(vfloom-lab PRIVATE lab)
vfloom_install_program(vfloom-lab libexec/vfloom)

configure_file(demo/vfloom-demo ${VFLOOM_STAGE}/libexec/vfloom/vfloom-demo COPYONLY)
install(PROGRAMS demo/vfloom-demo DESTINATION libexec/vfloom)
vfloom_install_data(share/vfloom/examples demo/ring.c)
