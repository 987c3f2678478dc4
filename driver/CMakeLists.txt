pkg_check_modules(NLOPT REQUIRED IMPORTED_TARGET GLOBAL nlopt)
suffice_layer(driver USES frontend passes codegen io runtime LIBRARIES PkgConfig::NLOPT PkgConfig::XXHASH Threads::Threads m)

# The HTML page's template, as the elements of a C array.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS debug/page.html)
file(READ debug/page.html page HEX)
string(REGEX REPLACE ".." "0x\\0," page "${page}")
file(CONFIGURE OUTPUT page_bytes.inc CONTENT "${page}\n")
target_include_directories(driver PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
