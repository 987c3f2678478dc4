/* NumPy's `out` and `where` keywords, which the library's functions get without declaring them. */
#include <string.h>

#include "frontend/numeric.h"

static bool has_parameter(const Value *function, const char *name) {
    const Symbol *symbol =
        function->kind == VALUE_FUNCTION ? scope_find(function->syntax->scope, name) : NULL;
    return symbol && (symbol->flags & NAME_PARAMETER);
}

bool leaves_output_to_caller(const Value *callee) {
    if (callee->kind != VALUE_FUNCTION)
        return callee->kind == VALUE_INTRINSIC;
    return callee->frame->module->is_library && !function_takes_any_keyword(callee);
}

const Value *store_output(Lowering *lw, const Value *out, const Value *result, const Value *mask) {
    if (out->kind == VALUE_NONE && !mask)
        return result;
    if (out->kind != VALUE_ARRAY)
        REFUSE(lw, TYPE, mask ? "`where` needs an array as `out`" : "`out` must be an array");
    const Node *before = elements_of(lw, out);
    /* Read first, since the mask may be the output itself. */
    const Node *chosen =
        mask ? broadcast_to(lw, cast_value(lw, mask, SUFFICE_BOOL), before->type.shape) : NULL;
    array_store(lw, out, elements_of(lw, result));
    if (chosen)
        array_write(lw, out, BUILD(lw->graph, OP_WHERE, chosen, elements_of(lw, out), before));
    return out;
}

const Value *call_with_output(Lowering *lw, const Value *callee, const Arguments *arguments) {
    /* To a function that works along an axis, `where` chooses inputs, not outputs. */
    bool is_elementwise = !has_parameter(callee, "axis");
    const Value *out = arguments_find(arguments, "out");
    const Value *mask = is_elementwise ? arguments_find(arguments, "where") : NULL;
    Arguments rest = {.positional = arguments->positional};
    for (size_t i = 0; i < arguments->names.count; i++) {
        const char *name = arguments->names.items[i];
        if (strcmp(name, "out") != 0 && !(mask && strcmp(name, "where") == 0))
            arguments_add_named(lw, &rest, name, arguments->named.items[i]);
    }
    const Value *result = call_with(lw, callee, &rest);
    /* NumPy would run a reduction in the output's dtype. */
    if (!is_elementwise && out->kind == VALUE_ARRAY &&
        elements_of(lw, out)->type.dtype != elements_of(lw, result)->type.dtype)
        REFUSE(lw, UNSUPPORTED, "`out` must have the result's dtype, %s",
               suffice_dtype_name(elements_of(lw, result)->type.dtype));
    return store_output(lw, out, result, mask);
}
