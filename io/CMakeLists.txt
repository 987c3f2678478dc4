pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
suffice_layer(io USES support LIBRARIES PkgConfig::JANSSON)
