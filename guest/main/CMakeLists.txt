add_executable(vfloom-guest main.c)
# `check --hosts` copies it to other machines.
vfloom_link_archives(vfloom-guest jansson uuid)
target_link_libraries(vfloom-guest PRIVATE guest_fix guest_gather guest_probe guest_serve guest_terminal)
vfloom_install_program(vfloom-guest bin)
