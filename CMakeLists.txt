cmake_minimum_required(VERSION 3.22)
project(trimpot VERSION 0.1.0 DESCRIPTION "Hyperparameter tuning service" LANGUAGES NONE)
include(conf/requirements.cmake)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")

option(TRIMPOT_TESTS "Build the unit tests and benchmarks" OFF)
set(TRIMPOT_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")

add_compile_definitions(_GNU_SOURCE TRIMPOT_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Werror -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
                    -Wno-missing-field-initializers -Wno-unused-parameter -fstack-protector-strong)
if(SKBUILD)
  add_compile_options(-Wno-error) # a newer compiler's warning must not fail `pip install`
endif()
add_link_options(-Wl,--as-needed)
if(TRIMPOT_SANITIZE)
  add_compile_options(-fsanitize=${TRIMPOT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TRIMPOT_SANITIZE})
endif()

# Makes the current folder the library trimpot_NAME. The other arguments are what it may use.
function(trimpot_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  list(FILTER sources EXCLUDE REGEX "/(main\\.c|shim/.*)$")
  add_library(trimpot_${name} STATIC ${sources})
  target_include_directories(trimpot_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(trimpot_${name} PUBLIC ${ARGN})
endfunction()

foreach(folder base algorithms store trialgen server/config server/runners server/collectors server/notify server/spec
               server/values server/search server/views server/data server/controller server/http web server/api server/cli)
  add_subdirectory(${folder})
endforeach()

include(conf/package.cmake)
if(SKBUILD)
  include(conf/wheel/wheel.cmake)
endif()

if(TRIMPOT_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/e2e/faults)
  add_subdirectory(tests/bench)
  add_subdirectory(tests/fuzz)
  # Only the wheel's build uses it, and clang-tidy needs a command for it.
  add_library(wheel_authorities OBJECT EXCLUDE_FROM_ALL conf/wheel/authorities.c)
endif()
