# What `pip install .` adds to the Python package, as pyproject.toml selects it.
install(TARGETS trimpot trimpot-shim DESTINATION trimpot/bin COMPONENT wheel)

option(TRIMPOT_PORTABLE "The libraries will be bundled, as by scripts/wheel" OFF)
if(TRIMPOT_PORTABLE)
  target_sources(trimpot PRIVATE ${CMAKE_CURRENT_LIST_DIR}/authorities.c)
  target_link_options(trimpot PRIVATE -Wl,--wrap=curl_easy_init,--wrap=curl_easy_reset)
endif()
