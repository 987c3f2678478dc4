# What `cmake --install` and `cpack` deliver. An installed tree can be moved as a whole.
set(CMAKE_INSTALL_DOCDIR share/doc/suffice CACHE PATH "Where the manual goes")
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Suffice)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(suffice_cli PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib} EXPORT_NAME command)
set_target_properties(suffice_static PROPERTIES EXPORT_NAME static)

# The static library's users link what it needs by name, without our imported targets.
set(static_libraries)
foreach(dependency IN LISTS suffice_dependencies)
  if(dependency MATCHES "^PkgConfig::(.+)")
    list(APPEND static_libraries ${${CMAKE_MATCH_1}_LDFLAGS})
  elseif(dependency STREQUAL Threads::Threads)
    list(APPEND static_libraries -pthread)
  elseif(IS_ABSOLUTE ${dependency})
    list(APPEND static_libraries ${dependency})
  else()
    list(APPEND static_libraries -l${dependency})
  endif()
endforeach()
target_link_libraries(suffice_static INTERFACE ${static_libraries})

install(TARGETS suffice suffice_static suffice_cli EXPORT Suffice
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)

install(EXPORT Suffice NAMESPACE Suffice:: FILE SufficeTargets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(SufficeConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/SufficeConfig.cmake ${PROJECT_BINARY_DIR}/SufficeConfigVersion.cmake
        DESTINATION ${package_folder})

list(JOIN static_libraries " " private_libraries)
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/suffice.pc.in suffice.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/suffice.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES docs/suffice.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(DIRECTORY docs/ TYPE DOC PATTERN *.1 EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME suffice)
set(CPACK_PACKAGE_CONTACT "The Suffice project")
set(CPACK_PACKAGE_DESCRIPTION
    "The suffice command, and the C library with its headers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# These are loaded or run on first need, so the linker's records do not show them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libopenblas0)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "binutils, gcc | c-compiler, graphviz")
# What libsuffice.a must be linked with.
string(REGEX MATCH "^[0-9]+" llvm_major ${llvm_version})
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "llvm-${llvm_major}-dev, libcsv-dev, libjansson-dev, libnlopt-dev, \
libutf8proc-dev, libxxhash-dev, libzip-dev")
include(CPack)
