# The model takes libibverbs' place in other projects' programs too, so it is never sanitized.
file(GLOB sources CONFIGURE_DEPENDS model/*.c)
add_library(adapter_model SHARED ${sources})
target_include_directories(adapter_model SYSTEM PRIVATE ${IBVERBS_INCLUDE_DIRS})
target_compile_options(adapter_model PRIVATE -fno-sanitize=all)
target_link_libraries(adapter_model PRIVATE Threads::Threads)
target_link_options(adapter_model PRIVATE -fno-sanitize=all LINKER:--no-undefined
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/model/versions.map)
set_target_properties(adapter_model PROPERTIES OUTPUT_NAME ibverbs SOVERSION 1
                                               LIBRARY_OUTPUT_DIRECTORY lib)

add_library(adapter_no_mlx5 SHARED no_mlx5/no_mlx5.c)
target_compile_options(adapter_no_mlx5 PRIVATE -fno-sanitize=all)
target_link_options(adapter_no_mlx5 PRIVATE -fno-sanitize=all
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/no_mlx5/versions.map)
set_target_properties(adapter_no_mlx5 PROPERTIES OUTPUT_NAME mlx5 SOVERSION 1
                                                 LIBRARY_OUTPUT_DIRECTORY lib)

add_executable(adapter control.c model/fabric.c model/profile.c)
target_include_directories(adapter SYSTEM PRIVATE ${IBVERBS_INCLUDE_DIRS})
target_link_libraries(adapter PRIVATE base)
set_target_properties(adapter PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)
add_dependencies(adapter adapter_model adapter_no_mlx5)

add_executable(adapter_conformance conformance.c)
target_link_libraries(adapter_conformance PRIVATE PkgConfig::IBVERBS)
add_executable(adapter_patterns patterns.c)
target_link_libraries(adapter_patterns PRIVATE mpi Threads::Threads)
add_executable(adapter_steady steady.c)
target_link_libraries(adapter_steady PRIVATE mpi)
add_executable(adapter_capture capture.c)
pkg_check_modules(OPEN_MPI REQUIRED ompi-c)
add_executable(adapter_shared_window shared_window.c)
target_include_directories(adapter_shared_window SYSTEM PRIVATE ${OPEN_MPI_INCLUDE_DIRS})
target_link_libraries(adapter_shared_window PRIVATE ${OPEN_MPI_LINK_LIBRARIES})
foreach(program capture conformance patterns shared_window steady)
  set_target_properties(adapter_${program} PROPERTIES OUTPUT_NAME ${program})
endforeach()

vfloom_unit_test(mail_test.c mpi_inside)
target_link_options(test_adapter_mail PRIVATE LINKER:--wrap=clock_seconds)

vfloom_command_test(model.bats LABELS long)
vfloom_command_test(check.bats)
vfloom_command_test(mismatches.bats)
vfloom_command_test(suite.bats LABELS long TIMEOUT 900)
vfloom_command_test(scale.bats LABELS long TIMEOUT 900)
vfloom_command_test(failures.bats LABELS long)
vfloom_command_test(windows.bats LABELS long)
vfloom_command_test(rails.bats LABELS long)
vfloom_command_test(other_mpis.bats LABELS long)
vfloom_command_test(pause.bats LABELS long)
vfloom_command_test(released.bats LABELS slow TIMEOUT 900)
vfloom_command_test(large.bats LABELS slow TIMEOUT 1200)
