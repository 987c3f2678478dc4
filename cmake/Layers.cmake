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

# Makes the shared library, and the archive through which tests reach the internals.
function(suffice_join_layers)
  get_property(objects GLOBAL PROPERTY suffice_objects)
  get_property(libraries GLOBAL PROPERTY suffice_libraries)
  add_library(suffice SHARED ${objects})
  add_library(suffice_internals STATIC EXCLUDE_FROM_ALL ${objects})
  foreach(target suffice suffice_internals)
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    target_link_libraries(${target} PRIVATE ${libraries})
  endforeach()
  target_include_directories(suffice_internals INTERFACE ${PROJECT_SOURCE_DIR})
endfunction()
