/* Source text, parsed and lowered. Text with no "def " is an expression. */
#include <string.h>

#include "frontend/frontend.h"
#include "fuzz.h"

/* A parameter's first letter gives its type, so that mutations reach each kind of argument. */
static suffice_argument argument_for(Arena *arena, const char *name) {
    static const struct {
        const char *letters;
        Dtype dtype;
        int rank;
    } KINDS[] = {
        {"xyzuv", SUFFICE_F64, 1}, {"AXM", SUFFICE_F64, 2}, {"C", SUFFICE_F32, 3},
        {"ikn", SUFFICE_I64, 0},   {"g", SUFFICE_I32, 1},   {"q", SUFFICE_BOOL, 1},
    };
    static const int64_t SHAPE[] = {20, 3, 2};
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        if (strchr(KINDS[i].letters, name[0]))
            return (suffice_argument){
                .name = name, .tensor = sample_tensor(arena, KINDS[i].dtype, KINDS[i].rank, SHAPE)};
    return (suffice_argument){0};
}

void fuzz(Arena *arena, Bytes input) {
    suffice_source source = {.text = arena_substring(arena, input.start, input.length)};
    source.kind = strstr(source.text, "def ") ? SUFFICE_SOURCE_MODULE : SUFFICE_SOURCE_EXPRESSION;
    const Module *module = module_parse(arena, &source);
    module_fingerprint(module, (uint64_t[2]){0});
    module_write_activity(&(Text){.arena = arena}, module);

    LIST(suffice_argument) arguments = {0}, state = {0};
    for (size_t i = 0; i < module_state_count(module); i++)
        PUSH(arena, &state, module_state_initial(arena, module, i));
    for (size_t i = 0; i < module_parameter_count(module); i++) {
        suffice_argument argument = argument_for(arena, module_parameter(module, i));
        if (argument.name)
            PUSH(arena, &arguments, argument);
    }
    LowerRequest request = {.arguments = arguments.items,
                            .argument_count = arguments.count,
                            .state = state.items,
                            .state_count = state.count,
                            .infer_missing = true};
    require_round_trip(arena, module_lower(arena, module, &request).graph);
}
