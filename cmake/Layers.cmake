# Each folder of the library is a layer, which sees the headers of the layers it uses and no others.

# suffice_layer(NAME [USES layers...] [LIBRARIES targets...]) compiles every C file of this folder.
function(suffice_layer name)
  cmake_parse_arguments(LAYER "" "" "USES;LIBRARIES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  add_library(${name} OBJECT ${sources})

  # An include folder that holds this layer alone.
  set(window ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${window})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${window}/${name} SYMBOLIC)
  target_include_directories(${name} PUBLIC ${window} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${name} PUBLIC ${LAYER_USES} PRIVATE ${LAYER_LIBRARIES})
  set_property(GLOBAL APPEND PROPERTY suffice_objects $<TARGET_OBJECTS:${name}>)
  set_property(GLOBAL APPEND PROPERTY suffice_libraries ${LAYER_LIBRARIES})
endfunction()

# Makes the shared and static libraries, and the archive through which tests reach the internals.
function(suffice_join_layers)
  get_property(objects GLOBAL PROPERTY suffice_objects)
  get_property(libraries GLOBAL PROPERTY suffice_libraries)
  list(REMOVE_DUPLICATES libraries)
  list(REMOVE_ITEM libraries LLVM::headers)
  set(public_headers $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

  set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  add_library(suffice SHARED ${objects})
  target_include_directories(suffice PUBLIC ${public_headers})
  target_link_libraries(suffice PRIVATE ${llvm_for_release} ${libraries})
  target_link_options(suffice PRIVATE LINKER:--version-script=${exports},--gc-sections,--as-needed)
  set_target_properties(suffice PROPERTIES LINK_DEPENDS ${exports} VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

  # Joined into one object, the internal names can be made local, so they clash with no one's.
  add_custom_command(OUTPUT suffice.o DEPENDS ${objects} COMMAND_EXPAND_LISTS VERBATIM
    COMMAND ${CMAKE_LINKER} -r -o suffice.o ${objects}
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=suffice_* suffice.o)
  add_library(suffice_static STATIC suffice.o)
  set_target_properties(suffice_static PROPERTIES OUTPUT_NAME suffice LINKER_LANGUAGE C)

  add_library(suffice_internals STATIC EXCLUDE_FROM_ALL ${objects})
  target_include_directories(suffice_internals INTERFACE ${public_headers} ${PROJECT_SOURCE_DIR})
  target_link_libraries(suffice_internals PRIVATE ${llvm_shared} ${libraries})
  set(suffice_dependencies ${llvm_shared} ${libraries} PARENT_SCOPE)
endfunction()
