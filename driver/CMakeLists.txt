suffice_layer(driver USES frontend passes codegen io runtime LIBRARIES PkgConfig::XXHASH Threads::Threads m)
