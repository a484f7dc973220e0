trimpot_library(cli trimpot_api PkgConfig::libcurl)

add_executable(trimpot main.c)
target_link_libraries(trimpot PRIVATE trimpot_cli)
