pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
pkg_check_modules(MPFR REQUIRED IMPORTED_TARGET mpfr)

# Each unit/test_NAME.c is a cmocka program. The folder's other C files are helpers for them all.
file(GLOB helpers CONFIGURE_DEPENDS unit/*.c)
file(GLOB programs CONFIGURE_DEPENDS unit/test_*.c)
list(FILTER helpers EXCLUDE REGEX "/test_[^/]*$")
add_library(test_helpers STATIC ${helpers})
target_link_libraries(test_helpers PUBLIC suffice_internals PkgConfig::CMOCKA PkgConfig::MPFR m)
target_compile_definitions(test_helpers PUBLIC TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

foreach(program IN LISTS programs)
  cmake_path(GET program STEM name)
  add_executable(${name} ${program})
  target_link_libraries(${name} PRIVATE test_helpers)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT SUFFICE_CACHE=off TIMEOUT 600)
endforeach()

# Only our own calls go to the wrappers: those of the shared libraries are not linked here.
foreach(function malloc calloc realloc aligned_alloc strdup free)
  target_link_options(test_allocations PRIVATE LINKER:--wrap=${function})
endforeach()

add_subdirectory(fuzz)

find_package(Python COMPONENTS Interpreter Development.Embed)
if(Python_FOUND)
  add_executable(sanitized_python sanitized_python.c)
  # ASan wraps C++'s throw, which must therefore be there before a C++ extension is loaded.
  target_link_libraries(sanitized_python PRIVATE Python::Python -Wl,--no-as-needed stdc++)
  set_target_properties(sanitized_python PROPERTIES EXCLUDE_FROM_ALL $<NOT:$<BOOL:${SUFFICE_SANITIZE}>>)
endif()
