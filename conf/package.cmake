# `cmake --install`, and the Debian package that `cpack` makes in the build folder.
include(GNUInstallDirs)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

# Installs what the executable prints. It runs at installation, so an ordinary build does not depend on it.
function(trimpot_install_printed name destination)
  string(JOIN " " arguments ${ARGN})
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:trimpot>\" ${arguments} OUTPUT_FILE \"${generated}/${name}\"
                                COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${generated}/${name} DESTINATION ${CMAKE_INSTALL_DATADIR}/${destination})
endfunction()

install(TARGETS trimpot) # server/runners puts trimpot-shim beside it
trimpot_install_printed(trimpot.1 man/man1 manual)
trimpot_install_printed(trimpot bash-completion/completions completion bash)
trimpot_install_printed(_trimpot zsh/vendor-completions completion zsh)
trimpot_install_printed(trimpot.fish fish/vendor_completions.d completion fish)
install(FILES conf/trimpot.service DESTINATION lib/systemd/system)
install(FILES conf/trimpot.sysusers DESTINATION lib/sysusers.d RENAME trimpot.conf)
install(DIRECTORY conf/ DESTINATION ${CMAKE_INSTALL_DATADIR}/trimpot FILES_MATCHING PATTERN *.yaml PATTERN debian EXCLUDE)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES conf/debian/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Trimpot project" CACHE STRING "The Debian package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION "Reads Katib's Experiment manifests, and runs their trials on this host,\non Slurm or on Kubernetes.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "git, python3-venv")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/debian/postinst ${CMAKE_CURRENT_LIST_DIR}/debian/prerm
                                       ${CMAKE_CURRENT_LIST_DIR}/debian/postrm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
