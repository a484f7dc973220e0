# Bundles src/ with esbuild and embeds the result. The packages are installed in the build folder.
execute_process(COMMAND node -p process.versions.node OUTPUT_VARIABLE node_version OUTPUT_STRIP_TRAILING_WHITESPACE)
if(NOT node_version VERSION_GREATER_EQUAL 18)
  message(FATAL_ERROR "The dashboard needs Node.js 18 or later, and node on PATH is version '${node_version}'")
endif()

set(modules ${CMAKE_CURRENT_BINARY_DIR}/node_modules)
set(bundle ${CMAKE_CURRENT_BINARY_DIR}/bundle)
set(assets ${bundle}/index.html ${bundle}/icon.svg ${bundle}/main.js ${bundle}/main.css ${bundle}/font.woff2)

# Copies change only with their content, so that a checkout does not install again.
foreach(file package.json package-lock.json .npmrc)
  configure_file(${file} ${file} COPYONLY)
endforeach()
add_custom_command(
  OUTPUT ${modules}/.package-lock.json
  COMMAND ${NPM} ci --omit=dev --prefer-offline --loglevel=error
  DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/package-lock.json
  COMMENT "Installing the dashboard's packages")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
add_custom_command(
  OUTPUT ${assets}
  COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${modules} ${modules}/.bin/esbuild src/main.tsx src/index.html src/icon.svg
          --bundle --minify --format=esm --target=es2022 --loader:.html=copy --loader:.svg=copy --loader:.woff2=file
          --asset-names=font --log-level=warning --outdir=${bundle}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${modules}/.package-lock.json ${sources} tsconfig.json
  COMMENT "Bundling the dashboard"
  VERBATIM)

add_library(trimpot_web STATIC assets.c ${assets})
target_include_directories(trimpot_web PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(trimpot_web PRIVATE BUNDLE="${bundle}")
set_source_files_properties(assets.c PROPERTIES OBJECT_DEPENDS "${assets}")
