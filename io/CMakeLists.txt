pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET GLOBAL libzip)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET GLOBAL libutf8proc)
find_library(CSV_LIBRARY csv REQUIRED)
suffice_layer(io USES support runtime
              LIBRARIES PkgConfig::JANSSON PkgConfig::LIBZIP PkgConfig::UTF8PROC ${CSV_LIBRARY} m)
