# The Python package. A plain build leaves it importable from build/python, if Python and NumPy are
# there. pip's build (SKBUILD) installs it, with the command, as the component "python".
if(SKBUILD)
  set(required REQUIRED)
endif()
find_package(Python 3.11 ${required} COMPONENTS Interpreter Development.Module NumPy)
if(NOT Python_FOUND)
  message(STATUS "Without Python 3.11 and NumPy, the Python package is not built")
  return()
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/suffice)
file(GLOB sources CONFIGURE_DEPENDS *.c)
Python_add_library(python_package MODULE WITH_SOABI ${sources})
target_link_libraries(python_package PRIVATE suffice Python::NumPy Threads::Threads)
set_target_properties(python_package PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)

file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS suffice/*.py suffice/*.pyi suffice/py.typed)
foreach(module IN LISTS modules)
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  # A wheel holds no symbolic links, so the library has no versioned names.
  set_property(TARGET suffice PROPERTY VERSION)
  set_property(TARGET suffice PROPERTY SOVERSION)
  install(TARGETS python_package suffice LIBRARY DESTINATION suffice COMPONENT python)

  # The command starts with no Python, and finds the library wherever pip puts packages.
  set(python python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR})
  foreach(folder lib/${python}/site-packages lib/${python}/dist-packages lib64/${python}/site-packages .)
    set_property(TARGET suffice_cli APPEND PROPERTY INSTALL_RPATH $ORIGIN/../${folder}/suffice)
  endforeach()
  install(TARGETS suffice_cli RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()
