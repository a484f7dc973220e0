trimpot_library(api trimpot_controller trimpot_http trimpot_web)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS components.yaml)
file(READ components.yaml hex HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
file(CONFIGURE OUTPUT components.inc CONTENT "${bytes}\n")
target_include_directories(trimpot_api PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
