cmake_minimum_required(VERSION 3.21)
project(vfloom VERSION 0.1.0 LANGUAGES C)

option(VFLOOM_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(BUILD_TESTING "Build the tests" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE VFLOOM_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Werror -Wshadow -Wformat=2 -Wstrict-prototypes -Wvla
                    -ffunction-sections -fdata-sections)
add_link_options(LINKER:--as-needed LINKER:--gc-sections)
if(VFLOOM_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
include_directories(${PROJECT_SOURCE_DIR})

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
pkg_check_modules(IBVERBS REQUIRED IMPORTED_TARGET GLOBAL libibverbs)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET GLOBAL hwloc)

# Programs find each other relative to their own path, so the build tree holds a prefix laid out
# exactly as an installed one.
set(VFLOOM_STAGE ${PROJECT_BINARY_DIR}/prefix)

function(vfloom_install_program target folder)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${VFLOOM_STAGE}/${folder})
  install(TARGETS ${target} RUNTIME DESTINATION ${folder})
endfunction()

function(vfloom_install_data folder)
  foreach(file IN LISTS ARGN)
    get_filename_component(name ${file} NAME)
    configure_file(${file} ${VFLOOM_STAGE}/${folder}/${name} COPYONLY)
    install(FILES ${VFLOOM_STAGE}/${folder}/${name} DESTINATION ${folder})
  endforeach()
endfunction()

# Turns each file into NAME.bytes, which the target's code includes to initialize a C string.
function(vfloom_embed target)
  foreach(file IN LISTS ARGN)
    get_filename_component(name ${file} NAME)
    file(READ ${file} hex HEX)
    string(REGEX REPLACE ".." "'\\\\x\\0'," bytes "${hex}00")
    file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.bytes CONTENT "${bytes}\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()

# For a program that is copied to machines that have only libc. The archives that this system has
# come first, which leaves their shared libraries unneeded.
function(vfloom_link_archives target)
  foreach(library IN LISTS ARGN)
    find_library(${library}_ARCHIVE NAMES lib${library}.a)
    if(${library}_ARCHIVE)
      target_link_options(${target} PRIVATE
                          LINKER:--push-state,--whole-archive,${${library}_ARCHIVE},--pop-state)
    endif()
  endforeach()
endfunction()

# vfloom_library(NAME LIBRARY...): all of this folder's C files.
function(vfloom_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# A subfolder that holds a CMakeLists.txt is one part of the product or of its tests. Any other
# subfolder groups parts.
function(vfloom_add_parts)
  foreach(parent IN LISTS ARGN)
    file(GLOB children CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${parent}/*)
    foreach(child IN LISTS children)
      if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${child}/CMakeLists.txt)
        add_subdirectory(${child})
      elseif(IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${child})
        vfloom_add_parts(${child})
      endif()
    endforeach()
  endforeach()
endfunction()

vfloom_add_parts(agent guest host runtime packaging)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
