pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# FOLDER/NAME_test.c is the test FOLDER.NAME of the library trimpot_FOLDER. The folder's other C files support its tests.
file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.c)
foreach(source ${tests})
  string(REGEX MATCH "^(.*)/(.*)_test\\.c$" matched ${source})
  set(folder ${CMAKE_MATCH_1})
  set(name ${CMAKE_MATCH_2})
  if(NOT TARGET ${folder}_support)
    file(GLOB support CONFIGURE_DEPENDS ${folder}/*.c)
    list(FILTER support EXCLUDE REGEX "_test\\.c$")
    add_library(${folder}_support STATIC unit.c ${support})
    target_link_libraries(${folder}_support PUBLIC trimpot_${folder} PkgConfig::cmocka)
    target_compile_definitions(${folder}_support PUBLIC BUILD_FOLDER="${PROJECT_BINARY_DIR}"
                                                        SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
  endif()
  add_executable(${folder}_${name}_test ${source})
  set_target_properties(${folder}_${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${folder}_${name}_test PRIVATE ${folder}_support)
  add_test(NAME ${folder}.${name} COMMAND ${folder}_${name}_test)
endforeach()

# These start from admitted manifests too.
foreach(folder values controller)
  target_sources(${folder}_support PRIVATE spec/manifests.c)
endforeach()
