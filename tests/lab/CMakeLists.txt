# Every .bats file here is a test with the label `lab`, run against one lab whose cluster is up.
# A line "# ctest: WORD..." in the file changes that:
#   slow        adds that label
#   timeout=S   replaces the limit of 900 s
#   spare       the file uses hv3 only, so it may run beside one that uses the cluster
#   alone       it uses both, or needs an idle machine
#   own-lab     the file starts a lab itself, so it runs before the common one is up
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.bats)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
set(with_own_lab)
foreach(file IN LISTS files)
  file(STRINGS ${file} words REGEX "^# ctest:")
  set(labels lab)
  set(timeout 900)
  set(fixture lab)
  if(words MATCHES " slow")
    list(APPEND labels slow)
  endif()
  if(words MATCHES " timeout=([0-9]+)")
    set(timeout ${CMAKE_MATCH_1})
  endif()
  vfloom_test_name(${file} name)
  if(words MATCHES " own-lab")
    set(fixture images)
    list(APPEND with_own_lab ${name})
  endif()
  vfloom_command_test(${file} LABELS ${labels} TIMEOUT ${timeout} FIXTURES ${fixture})
  if(words MATCHES " (alone|own-lab)")
    set_tests_properties(${name} PROPERTIES RUN_SERIAL ON)
  elseif(words MATCHES " spare")
    set_tests_properties(${name} PROPERTIES RESOURCE_LOCK spare-host)
  else()
    set_tests_properties(${name} PROPERTIES RESOURCE_LOCK cluster)
  endif()
endforeach()

foreach(step images start stop)
  add_test(NAME lab/${step} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fixture ${step})
  set_tests_properties(lab/${step} PROPERTIES LABELS lab TIMEOUT 1500 RUN_SERIAL ON
                       ENVIRONMENT TEST_BUILD=${PROJECT_BINARY_DIR})
endforeach()
set_tests_properties(lab/images PROPERTIES FIXTURES_SETUP images)
set_tests_properties(lab/start PROPERTIES FIXTURES_SETUP lab FIXTURES_REQUIRED images
                                          DEPENDS "${with_own_lab}")
set_tests_properties(lab/stop PROPERTIES FIXTURES_CLEANUP lab)

add_executable(count_interrupts count_interrupts.c)
target_link_libraries(count_interrupts PRIVATE Threads::Threads)

vfloom_add_parts(.)
