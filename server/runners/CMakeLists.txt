trimpot_library(runners trimpot_config trimpot_collectors trimpot_trialgen PkgConfig::libcurl)

# One runs for every trial, so it takes from base only what needs no library but libc. It is static, because it is also
# the first process in containers, whatever libc their images have. Sanitizers do not allow that.
file(GLOB shim_sources CONFIGURE_DEPENDS shim/*.c)
add_executable(trimpot-shim ${shim_sources} lines.c log_tail.c record.c sweep.c)
target_include_directories(trimpot-shim PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(trimpot-shim PRIVATE $<TARGET_FILE:trimpot_base> Threads::Threads)
add_dependencies(trimpot-shim trimpot_base)
include(CheckLinkerFlag)
check_linker_flag(C -static HAS_STATIC_LIBC)
if(HAS_STATIC_LIBC AND NOT TRIMPOT_SANITIZE)
  target_link_options(trimpot-shim PRIVATE -static)
endif()
add_dependencies(trimpot_runners trimpot-shim)
install(TARGETS trimpot-shim)
