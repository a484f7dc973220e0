trimpot_library(api trimpot_controller trimpot_http)

if(TARGET trimpot_web)
  target_link_libraries(trimpot_api PUBLIC trimpot_web)
  target_compile_definitions(trimpot_api PRIVATE WITH_DASHBOARD)
endif()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS components.yaml)
file(READ components.yaml hex HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
file(CONFIGURE OUTPUT components.inc CONTENT "${bytes}\n")
target_include_directories(trimpot_api PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
