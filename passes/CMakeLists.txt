suffice_layer(passes USES ir LIBRARIES PkgConfig::XXHASH m)
