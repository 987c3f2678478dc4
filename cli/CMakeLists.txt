# The command sees the public header and nothing else of the library.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(suffice_cli ${sources})
set_target_properties(suffice_cli PROPERTIES OUTPUT_NAME suffice)
target_link_libraries(suffice_cli PRIVATE suffice PkgConfig::JANSSON m)
