suffice_layer(driver USES frontend passes codegen io runtime LIBRARIES PkgConfig::XXHASH Threads::Threads m)
target_include_directories(driver PRIVATE ${PROJECT_SOURCE_DIR})
