# Each fuzz_NAME.c is a libFuzzer target with SUFFICE_FUZZ, and otherwise only replays files. Either
# way its test runs inputs/NAME/, which holds a sample and the inputs that once found a fault.
add_library(fuzz_helpers OBJECT fuzz.c $<IF:$<BOOL:${SUFFICE_FUZZ}>,mutate.c,replay.c>)
if(NOT SUFFICE_FUZZ)
  add_library(fuzz_mutator OBJECT mutate.c) # only to check that it compiles
  target_link_libraries(fuzz_mutator PRIVATE suffice_internals)
endif()
target_link_libraries(fuzz_helpers PUBLIC suffice_internals)
target_link_options(fuzz_helpers INTERFACE LINKER:--as-needed
                    $<$<BOOL:${SUFFICE_FUZZ}>:-fsanitize=fuzzer>)

file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(target IN LISTS targets)
  cmake_path(GET target STEM name)
  add_executable(${name} ${target})
  target_link_libraries(${name} PRIVATE fuzz_helpers)
  string(REPLACE fuzz_ inputs/ folder ${name})
  file(GLOB inputs CONFIGURE_DEPENDS ${folder}/*)
  add_test(NAME ${name} COMMAND ${name} ${inputs})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT SUFFICE_CACHE=off TIMEOUT 600)
endforeach()
