pkg_check_modules(MPICH REQUIRED mpich)
pkg_check_modules(OPEN_MPI REQUIRED ompi-c)

# These stand for users' programs: they crash on purpose, and run in guests without a sanitizer.
function(add_user_program target source)
  add_executable(${target} ${source})
  target_compile_options(${target} PRIVATE -fno-sanitize=all -O0)
  target_link_options(${target} PRIVATE -fno-sanitize=all)
endfunction()

foreach(mpi MPICH OPEN_MPI)
  foreach(program scenario dynamic)
    string(TOLOWER ${program}_${mpi} target)
    add_user_program(${target} ${program}.c)
    target_include_directories(${target} SYSTEM PRIVATE ${${mpi}_INCLUDE_DIRS})
    target_link_libraries(${target} PRIVATE ${${mpi}_LINK_LIBRARIES})
  endforeach()
endforeach()

find_library(PMI2_LIBRARY pmi2 REQUIRED)
add_user_program(pmi2_client pmi2_client.c)
target_link_libraries(pmi2_client PRIVATE ${PMI2_LIBRARY})

vfloom_command_test(run.bats)
vfloom_command_test(habits.bats)
vfloom_command_test(batch.bats)
vfloom_command_test(placements.bats LABELS long)
vfloom_command_test(waits.bats LABELS long)
vfloom_command_test(bundled.bats LABELS long)
vfloom_command_test(dynamic.bats LABELS long)
vfloom_command_test(failures.bats LABELS long)
vfloom_command_test(nodes.bats LABELS long)
vfloom_command_test(other_mpis.bats LABELS slow)

foreach(part binding credentials link placement settings)
  vfloom_unit_test(${part}_test.c launch)
endforeach()

add_executable(options_page options_page.c)
target_link_libraries(options_page PRIVATE launch)
add_custom_target(launcher-options-page
                  COMMAND options_page > ${PROJECT_SOURCE_DIR}/docs/launcher-options.md)
add_test(NAME runtime/launch/options_page
         COMMAND sh -c "\"$1\" | diff \"$2\" -" sh $<TARGET_FILE:options_page>
                 ${PROJECT_SOURCE_DIR}/docs/launcher-options.md)

# So that the compiler and the linter see it. waits.bats builds it as a user would.
add_library(waits_program OBJECT waits.c)
target_include_directories(waits_program SYSTEM PRIVATE ${MPICH_INCLUDE_DIRS})
