# find_package(Suffice) gives the libraries Suffice::suffice and Suffice::static, the executable
# Suffice::command, and the function below.
include("${CMAKE_CURRENT_LIST_DIR}/SufficeTargets.cmake")

# suffice_add_model(TARGET FILE.py [FUNCTION name] [ARGUMENTS x=f64[n]...] [GRAD names...]
#                   [DATA_ARGS names...] [OPTIONS flags...])
#
# Compiles a model ahead of time into the static library TARGET. Whatever links it can include
# "TARGET.h" and call the function TARGET, and needs neither Suffice nor LLVM to run.
function(suffice_add_model target file)
  cmake_parse_arguments(PARSE_ARGV 2 MODEL "" FUNCTION "ARGUMENTS;GRAD;DATA_ARGS;OPTIONS")
  if(MODEL_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "suffice_add_model: unknown arguments: ${MODEL_UNPARSED_ARGUMENTS}")
  endif()
  get_filename_component(file "${file}" ABSOLUTE)
  set(program "${file}")
  if(MODEL_FUNCTION)
    string(APPEND program ":${MODEL_FUNCTION}")
  endif()
  list(TRANSFORM MODEL_GRAD PREPEND --grad=)
  list(TRANSFORM MODEL_DATA_ARGS PREPEND --data-args=)

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/suffice_models/${target}")
  file(MAKE_DIRECTORY "${folder}")
  string(MAKE_C_IDENTIFIER ${target} name)
  add_custom_command(OUTPUT "${folder}/${target}.o" "${folder}/${target}.h"
    COMMAND Suffice::command build "${program}" ${MODEL_ARGUMENTS} ${MODEL_GRAD} ${MODEL_DATA_ARGS}
            ${MODEL_OPTIONS} --name ${name} -o "${folder}/${target}.o"
    DEPENDS "${file}" Suffice::command
    COMMENT "Compiling the model ${target}" VERBATIM)
  add_library(${target} STATIC "${folder}/${target}.o" "${folder}/${target}.h")
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
  target_include_directories(${target} INTERFACE "${folder}")
  target_link_libraries(${target} INTERFACE m)
endfunction()
