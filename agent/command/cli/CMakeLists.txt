file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(vfloom ${sources})
vfloom_embed(vfloom scripts/login.sh)
# It also runs in users' cloud images, which need not have these libraries.
vfloom_link_archives(vfloom jansson uuid yaml)
target_link_libraries(vfloom PRIVATE
  backup
  change
  check
  description
  explain
  logs
  partitions
  selftest
  reach
  stream
  verify
)
vfloom_install_program(vfloom bin)
