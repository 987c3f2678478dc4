suffice_layer(ir USES support LIBRARIES PkgConfig::XXHASH m)
