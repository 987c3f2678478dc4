suffice_layer(codegen USES ir runtime support
              LIBRARIES LLVM::headers PkgConfig::XXHASH Threads::Threads m)
