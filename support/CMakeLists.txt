pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
suffice_layer(support LIBRARIES PkgConfig::XXHASH Threads::Threads m)
target_compile_definitions(support PRIVATE SUFFICE_VERSION="${PROJECT_VERSION}")
