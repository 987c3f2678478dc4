cmake_minimum_required(VERSION 3.25)
project(Suffice VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "A JIT compiler for NumPy-style functions and their sufficient statistics")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
option(SUFFICE_TESTS "Build the tests" ON)
option(SUFFICE_WERROR "Treat warnings as errors" OFF)
option(SUFFICE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
string(COMPARE EQUAL "${CMAKE_BUILD_TYPE}" Release is_release)
option(SUFFICE_STATIC_LLVM "Put a private LLVM in the shared library: slower to link, quicker to load"
       ${is_release})

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Contraction into FMA would change the bits that the evaluator and constant folding give.
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    -ffp-contract=off $<$<BOOL:${SUFFICE_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE)
if(SUFFICE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(cmake/LLVM.cmake)
include(cmake/Layers.cmake)

foreach(layer support ir runtime io frontend passes codegen driver)
  add_subdirectory(${layer})
endforeach()
suffice_join_layers()

add_subdirectory(cli)
add_subdirectory(python)
if(NOT SKBUILD)
  include(cmake/Install.cmake)
endif()
if(SUFFICE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
