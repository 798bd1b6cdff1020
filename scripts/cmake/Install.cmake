# What `cmake --install` and the Debian package hold. lib/script adds the Python modules.
install(TARGETS sonde)
install(FILES scripts/completion/sonde.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME sonde)
install(FILES scripts/completion/_sonde DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(DIRECTORY Documentation DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES scripts/systemd/sonde-agent.service DESTINATION lib/systemd/system)

find_program(ASCIIDOCTOR asciidoctor)
if(ASCIIDOCTOR)
  file(GLOB sources CONFIGURE_DEPENDS Documentation/sonde*.adoc)
  file(GLOB included CONFIGURE_DEPENDS Documentation/*.adoc)
  set(pages "")
  foreach(source ${sources})
    file(STRINGS ${source} title LIMIT_COUNT 1)
    string(REGEX MATCH "^= (.*)\\(([0-9])\\)$" title "${title}")
    list(APPEND pages ${PROJECT_BINARY_DIR}/man/${CMAKE_MATCH_1}.${CMAKE_MATCH_2})
    install(FILES ${PROJECT_BINARY_DIR}/man/${CMAKE_MATCH_1}.${CMAKE_MATCH_2}
            DESTINATION ${CMAKE_INSTALL_MANDIR}/man${CMAKE_MATCH_2})
  endforeach()
  add_custom_command(OUTPUT ${pages} DEPENDS ${included} COMMENT "Writing the man pages"
                     COMMAND ${ASCIIDOCTOR} -b manpage --failure-level WARN -a manmanual=sonde
                             -a mansource=sonde -D ${PROJECT_BINARY_DIR}/man ${sources})
  add_custom_target(man ALL DEPENDS ${pages})
else()
  message(WARNING "asciidoctor was not found, so there will be no man pages")
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The sonde maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# These are loaded only when they are needed.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libpython3.11, libpfm4, libdebuginfod1, libcurl4, libmicrohttpd12")
include(CPack)
