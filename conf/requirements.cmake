# Finds what the build needs. If anything is missing, one message gives the command that installs it all.
set(missing "")

include(CheckLanguage)
check_language(C)
if(CMAKE_C_COMPILER)
  enable_language(C)
  find_package(Threads REQUIRED)
else()
  unset(CMAKE_C_COMPILER CACHE) # so that the next run looks again
  list(APPEND missing gcc libc6-dev)
endif()

find_package(PkgConfig)
if(NOT PKG_CONFIG_FOUND)
  list(APPEND missing pkg-config)
endif()

set(modules jansson yaml-0.1 sqlite3 uuid libpcre2-8 libcurl gnutls libmicrohttpd libnghttp2 openblas gsl)
set(debian_packages libjansson-dev libyaml-dev libsqlite3-dev uuid-dev libpcre2-dev libcurl4-gnutls-dev libgnutls28-dev
                    libmicrohttpd-dev libnghttp2-dev libopenblas-dev libgsl-dev)
foreach(module package IN ZIP_LISTS modules debian_packages)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${module} IMPORTED_TARGET ${module})
  endif()
  if(NOT ${module}_FOUND)
    list(APPEND missing ${package})
  endif()
endforeach()

find_program(NPM npm)
if(NOT NPM)
  list(APPEND missing nodejs npm)
endif()

if(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR "Trimpot cannot be built without these packages. On Debian or Ubuntu, run:\n"
                      "  sudo apt-get install ${missing}\n"
                      "Elsewhere, install their equivalents, or make a wheel with scripts/wheel.")
endif()
