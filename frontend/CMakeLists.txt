pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET GLOBAL libutf8proc)
suffice_layer(frontend USES ir LIBRARIES PkgConfig::UTF8PROC PkgConfig::XXHASH)

file(GLOB_RECURSE library CONFIGURE_DEPENDS library/*.py)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/library_files.c)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/library -DOUTPUT=${embedded}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/Embed.cmake
  DEPENDS ${library} Embed.cmake
  COMMENT "Embedding the library")
target_sources(frontend PRIVATE ${embedded})
