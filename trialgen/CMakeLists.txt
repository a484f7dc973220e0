trimpot_library(trialgen trimpot_base)

# The scripts that plans carry are kept as files, so that they are linted, and are compiled in as bytes.
foreach(script checkout.sh environment.sh katib_site.py perform.py train_function.sh)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/scripts/${script})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
  file(CONFIGURE OUTPUT scripts/${script}.inc CONTENT "${bytes}0\n")
endforeach()
target_include_directories(trimpot_trialgen PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
