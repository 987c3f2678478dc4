suffice_layer(runtime USES support LIBRARIES Threads::Threads ${CMAKE_DL_LIBS} m)
