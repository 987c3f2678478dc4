#include "codegen/object/wrapper.h"

#include <math.h>
#include <string.h>

#include "codegen/emit.h"
#include "codegen/object/standalone.h"
#include "ir/inputs.h"

enum { WORKSPACE_PARAMETERS = 2, MAX_STATE_ON_STACK = 64 << 10 };

typedef struct {
    Builder *b;
    const ObjectRequest *request;
    const Prototype *prototype;
    const Graph *graph;
    Ref function, worker, inputs, outputs, destinations;
    Ref next_state; /* the program writes here, and it is copied over on success */
} Wrapper;

static LLVMTypeRef slot_type(Builder *b, const Slot *slot) {
    if (slot->kind == SLOT_SIZE || slot->kind == SLOT_CAPACITY)
        return b->i64;
    bool by_value = slot->kind == SLOT_INPUT && node_is_scalar(slot->node);
    return by_value ? memory_type(b, slot->node->type.dtype, 0) : b->pointer;
}

static Ref argument(const Wrapper *w, const Slot *slot) {
    return LLVMGetParam(w->function,
                        (unsigned)(slot - w->prototype->slots.items) + WORKSPACE_PARAMETERS);
}

static Ref worker_field(const Wrapper *w, size_t offset) {
    return byte_address(w->b, w->worker, (int64_t)offset);
}

/* The two structs come first among the parameters, the entry point's own before the other. */
static Ref state_field(const Wrapper *w, const char *name, bool is_other) {
    const Slot *slot = w->prototype->slots.items;
    slot += is_other && slot->kind == SLOT_STATE;
    return byte_address(w->b, argument(w, slot), field_offset(w->request, name));
}

static void pass_input(const Wrapper *w, size_t index) {
    Builder *b = w->b;
    const Node *input = w->graph->inputs.items[index];
    Ref data = input_is_state(input) ? state_field(w, input->text, is_other_state(input))
                                     : argument(w, slot_of(w->prototype, input));
    if (LLVMTypeOf(data) != b->pointer)
        data = variable(b, LLVMTypeOf(data), data);
    store(b, tensor_field(b, w->inputs, index, offsetof(Tensor, data)), data);
    for (int axis = 0; axis < node_rank(input); axis++) {
        const Slot *size = slot_of(w->prototype, node_extent(input, axis));
        size_t field = offsetof(Tensor, shape) + axis * sizeof(int64_t);
        if (size)
            store(b, tensor_field(b, w->inputs, index, field), argument(w, size));
    }
}

static Ref destination_field(const Wrapper *w, size_t index, size_t offset) {
    return byte_address(w->b, w->destinations, (int64_t)(index * sizeof(Destination) + offset));
}

static void pass_output(const Wrapper *w, size_t index, Ref data) {
    Builder *b = w->b;
    store(b, tensor_field(b, w->outputs, index, offsetof(Tensor, data)), data);
    store(b, destination_field(w, index, offsetof(Destination, data)), data);
    store(b, destination_field(w, index, offsetof(Destination, rank)), int64(b, 0));
}

static void pass_slot(const Wrapper *w, const Slot *slot) {
    Builder *b = w->b;
    if (slot->kind == SLOT_OUTPUT)
        pass_output(w, slot->index, argument(w, slot));
    if (slot->kind == SLOT_SHAPE)
        store(b, destination_field(w, slot->index, offsetof(Destination, shape)),
              argument(w, slot));
    if (slot->kind == SLOT_CAPACITY) {
        store(b, destination_field(w, slot->index, offsetof(Destination, capacity)),
              argument(w, slot));
        store(b, destination_field(w, slot->index, offsetof(Destination, rank)),
              int64(b, node_rank(slot->node)));
    }
}

static void refuse_negative_sizes(const Wrapper *w) {
    Builder *b = w->b;
    Ref signs = int64(b, 0);
    for (size_t i = 0; i < w->prototype->slots.count; i++)
        if (w->prototype->slots.items[i].kind == SLOT_SIZE)
            signs = either(b, argument(w, &w->prototype->slots.items[i]), signs);
    Branch negative = open_branch(b, compare(b, LLVMIntSLT, signs, int64(b, 0)), ODDS_RARE);
    LLVMBuildRet(b->at, int32(b, STATUS_BAD_SIZE));
    close_branch(b, &negative);
}

static void start_worker(Wrapper *w) {
    Builder *b = w->b;
    w->worker = stack_bytes(b, sizeof(Standalone));
    for (size_t at = offsetof(Standalone, newest); at < sizeof(Standalone); at += sizeof(int64_t))
        store(b, worker_field(w, at), int64(b, 0));
    store(b, worker_field(w, offsetof(Standalone, destinations)), w->destinations);

    Ref workspace = LLVMGetParam(w->function, 0), bytes = LLVMGetParam(w->function, 1);
    Branch given = open_branch(b, LLVMBuildIsNotNull(b->at, bytes, ""), ODDS_EVEN);
    /* No workspace at all is one of no size. */
    Ref is_null = LLVMBuildIsNull(b->at, workspace, "");
    store(b, worker_field(w, offsetof(Standalone, workspace)),
          choose(b, is_null, bytes, workspace));
    store(b, worker_field(w, offsetof(Standalone, workspace_bytes)),
          choose(b, is_null, int64(b, 0), load(b, b->i64, bytes)));
    close_branch(b, &given);
}

static void leave(const Wrapper *w, Ref status) {
    Builder *b = w->b;
    if (LLVMGetNamedFunction(b->module, "service_allocate"))
        call_named(b, "service_release", b->nothing, REFS(w->worker, LLVMConstNull(b->pointer)));
    Ref bytes = LLVMGetParam(w->function, 1);
    Branch given = open_branch(b, LLVMBuildIsNotNull(b->at, bytes, ""), ODDS_EVEN);
    store(b, bytes, load(b, b->i64, worker_field(w, offsetof(Standalone, most_used))));
    close_branch(b, &given);
    LLVMBuildRet(b->at, status);
}

static Ref allocate_state(const Wrapper *w) {
    Builder *b = w->b;
    int64_t bytes = field_offset(w->request, NULL);
    if (bytes <= MAX_STATE_ON_STACK)
        return stack_bytes(b, bytes);
    Ref memory = call_named(b, "service_allocate", b->pointer, REFS(w->worker, int64(b, bytes)));
    Branch failed = open_branch(b, LLVMBuildIsNull(b->at, memory, ""), ODDS_RARE);
    leave(w, int32(b, STATUS_NO_MEMORY));
    close_branch(b, &failed);
    return memory;
}

static void pass_next_state(Wrapper *w) {
    for (size_t i = 0; i < w->graph->outputs.count; i++) {
        const Output *output = &w->graph->outputs.items[i];
        if (output->kind != OUTPUT_STATE)
            continue;
        if (!w->next_state)
            w->next_state = allocate_state(w);
        pass_output(w, i,
                    byte_address(w->b, w->next_state, field_offset(w->request, output->name)));
    }
}

static void keep_next_state(const Wrapper *w, Ref status) {
    Builder *b = w->b;
    Branch done = open_branch(b, compare(b, LLVMIntEQ, status, int32(b, STATUS_DONE)), ODDS_EVEN);
    for (size_t i = 0; i < w->graph->outputs.count; i++) {
        const Output *output = &w->graph->outputs.items[i];
        if (output->kind != OUTPUT_STATE)
            continue;
        Type type = output->node->type;
        int64_t bytes = shape_static_count(type.shape) * (int64_t)suffice_dtype_size(type.dtype);
        LLVMBuildMemCpy(b->at, state_field(w, output->name, false), 1,
                        byte_address(b, w->next_state, field_offset(w->request, output->name)), 1,
                        int64(b, bytes));
    }
    close_branch(b, &done);
}

static Ref choose_version(Builder *b, Versions versions) {
    Ref program = versions.programs[0];
    Ref level = versions.count > 1 ? emit_processor_level(b) : NULL;
    for (int i = 1; i < versions.count; i++)
        program =
            choose(b, compare(b, LLVMIntEQ, level, int32(b, i)), versions.programs[i], program);
    return program;
}

Ref emit_wrapper(Builder *b, const ObjectRequest *request, const Prototype *prototype,
                 Versions versions) {
    size_t count = WORKSPACE_PARAMETERS + prototype->slots.count;
    LLVMTypeRef *types = NEW_ARRAY(b->arena, LLVMTypeRef, count);
    types[0] = types[1] = b->pointer;
    for (size_t i = 0; i < prototype->slots.count; i++)
        types[WORKSPACE_PARAMETERS + i] = slot_type(b, &prototype->slots.items[i]);

    const Graph *graph = prototype->entry->graph;
    Wrapper w = {.b = b, .request = request, .prototype = prototype, .graph = graph};
    w.function = open_function(b, "wrapper", b->i32, types, (unsigned)count);
    add_attribute(b, w.function, LLVMAttributeFunctionIndex, "alwaysinline", 0);
    w.inputs = stack_bytes(b, (int64_t)(graph->inputs.count * sizeof(Tensor)));
    w.outputs = stack_bytes(b, (int64_t)(graph->outputs.count * sizeof(Tensor)));
    w.destinations = stack_bytes(b, (int64_t)(graph->outputs.count * sizeof(Destination)));
    refuse_negative_sizes(&w);
    start_worker(&w);
    for (size_t i = 0; i < graph->inputs.count; i++)
        pass_input(&w, i);
    for (size_t i = 0; i < prototype->slots.count; i++)
        pass_slot(&w, &prototype->slots.items[i]);
    pass_next_state(&w);

    Ref status =
        call_pointer(b, choose_version(b, versions), b->i32, REFS(w.worker, w.inputs, w.outputs));
    keep_next_state(&w, status);
    leave(&w, status);
    return w.function;
}

/* Opens a function with the wrapper's parameters, less the workspace and `dropped` at the end.
 * Gives the arguments with which to call the wrapper, those dropped being still to set. */
static Ref *open_forwarder(Builder *b, Ref wrapper, LLVMTypeRef result, unsigned dropped) {
    unsigned count = LLVMCountParams(wrapper);
    LLVMTypeRef *types = NEW_ARRAY(b->arena, LLVMTypeRef, count);
    LLVMGetParamTypes(LLVMGlobalGetValueType(wrapper), types);
    Ref function = open_function(b, "entry", result, types + WORKSPACE_PARAMETERS,
                                 count - WORKSPACE_PARAMETERS - dropped);
    Ref *arguments = NEW_ARRAY(b->arena, Ref, count);
    arguments[0] = arguments[1] = LLVMConstNull(b->pointer);
    LLVMGetParams(function, arguments + WORKSPACE_PARAMETERS);
    return arguments;
}

Ref emit_plain_wrapper(Builder *b, Ref wrapper) {
    Ref *arguments = open_forwarder(b, wrapper, b->i32, 0);
    LLVMBuildRet(b->at, call_pointer(b, wrapper, b->i32, arguments, LLVMCountParams(wrapper)));
    return current_function(b);
}

Ref emit_returning_wrapper(Builder *b, Ref wrapper, Dtype result) {
    LLVMTypeRef type = memory_type(b, result, 0);
    unsigned count = LLVMCountParams(wrapper);
    Ref *arguments = open_forwarder(b, wrapper, type, 1);
    if (type == b->i8)
        add_attribute(b, current_function(b), LLVMAttributeReturnIndex, "zeroext", 0);
    Scalar on_failure = dtype_is_float(result) ? (Scalar){.real = NAN} : (Scalar){.integer = 0};
    arguments[count - 1] = variable(b, type, constant(type, on_failure));
    call_pointer(b, wrapper, b->i32, arguments, count);
    LLVMBuildRet(b->at, get(b, arguments[count - 1]));
    return current_function(b);
}

Ref emit_state_initializer(Builder *b, const ObjectRequest *request) {
    size_t bytes = (size_t)field_offset(request, NULL);
    char *first = NEW_ARRAY(b->arena, char, bytes);
    for (size_t i = 0; i < request->fields.count; i++) {
        const StateField *field = &request->fields.items[i];
        memcpy(first + field_offset(request, field->name), field->initial.data,
               tensor_bytes(field->initial.dtype, field->initial.rank, field->initial.shape));
    }
    Ref function = open_function(b, "initializer", b->nothing, TYPES(b->pointer));
    LLVMBuildMemCpy(b->at, LLVMGetParam(function, 0), 1, constant_bytes(b, first, bytes), 1,
                    int64(b, (int64_t)bytes));
    LLVMBuildRetVoid(b->at);
    return function;
}
