trimpot_library(runners trimpot_config trimpot_trialgen PkgConfig::libcurl)

# One runs for every trial, so it takes from base only what needs no library but libc.
file(GLOB shim_sources CONFIGURE_DEPENDS shim/*.c)
add_executable(trimpot-shim ${shim_sources} lines.c log_tail.c record.c sweep.c)
target_link_libraries(trimpot-shim PRIVATE trimpot_base)
add_dependencies(trimpot_runners trimpot-shim)
install(TARGETS trimpot-shim)
