# Labels choose when a test runs. None: always. `long`: not in the quick or sanitizer runs.
# `lab`: needs emulated hypervisors. `slow`: only under `bootstrap test --full`.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_program(BATS bats REQUIRED)

add_library(test_support STATIC support/scratch.c)
target_link_libraries(test_support PUBLIC PkgConfig::CMOCKA)

# The test's name is its file's path under tests/, without the extension.
function(vfloom_test_name file result)
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  string(REGEX REPLACE "(_test)?\\.[a-z]+$" "" name ${path})
  set(${result} ${name} PARENT_SCOPE)
endfunction()

# vfloom_unit_test(FILE LIBRARY...): a cmocka program.
function(vfloom_unit_test file)
  vfloom_test_name(${file} name)
  string(REPLACE "/" "_" target "test_${name}")
  add_executable(${target} ${file})
  target_link_libraries(${target} PRIVATE test_support ${ARGN})
  add_test(NAME ${name} COMMAND ${target})
  set_tests_properties(${name} PROPERTIES TIMEOUT 120)
endfunction()

# vfloom_command_test(FILE [LABELS ...] [TIMEOUT S] [FIXTURES ...]): a bats file. The staged
# programs come first on PATH, and TEST_PROGRAMS names the folder of the programs built beside it.
function(vfloom_command_test file)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TIMEOUT" "LABELS;FIXTURES")
  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 300)
  endif()
  vfloom_test_name(${file} name)
  add_test(NAME ${name}
           COMMAND ${BATS} --print-output-on-failure --timing ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set(environment VFLOOM_PREFIX=${VFLOOM_STAGE} TEST_PROGRAMS=${CMAKE_CURRENT_BINARY_DIR}
                  TEST_BUILD=${PROJECT_BINARY_DIR} TEST_SOURCE=${PROJECT_SOURCE_DIR}
                  TEST_SANITIZE=${VFLOOM_SANITIZE})
  set_tests_properties(${name} PROPERTIES
                       TIMEOUT ${arg_TIMEOUT} LABELS "${arg_LABELS}" ENVIRONMENT "${environment}"
                       FIXTURES_REQUIRED "${arg_FIXTURES}"
                       ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${VFLOOM_STAGE}/bin)
endfunction()

vfloom_add_parts(.)
