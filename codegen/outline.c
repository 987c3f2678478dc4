/* Code in a function of its own is written as if it could see every value. Those of other functions
 * are then made to travel through memory. */
#include <llvm-c/Target.h>

#include "codegen/emitter.h"

enum {
    /* LLVM's time for a function grows with the square of its constants and of its live values. */
    MAX_UNSPLIT_NODES = 2400,
    PIECE_NODES = 600,
    /* A larger owner is split inside, if at all. */
    MAX_OWNER_WEIGHT = 200,
    /* A function that hands its pieces more values does little else, and is not optimised. */
    MAX_HANDED_OVER = 1000,
};

static Ref function_of(Ref value) {
    if (LLVMIsAArgument(value))
        return LLVMGetParamParent(value);
    return LLVMIsAInstruction(value) ? LLVMGetBasicBlockParent(LLVMGetInstructionParent(value))
                                     : NULL;
}

static int64_t offset_for(Emitter *e, Exchange *exchange, Ref value) {
    const int64_t *known = map_get(&exchange->offsets, (const void *)&value, sizeof(Ref));
    if (known)
        return *known;
    int64_t size =
        (int64_t)LLVMABISizeOfType(LLVMGetModuleDataLayout(e->b->module), LLVMTypeOf(value));
    int64_t *offset = NEW(e->arena, int64_t);
    *offset = (exchange->bytes + size - 1) / size * size;
    exchange->bytes = *offset + size;
    map_put(&exchange->offsets, (const void *)&value, sizeof(Ref), offset);
    PUSH(e->arena, &exchange->values, value);
    return *offset;
}

static Ref import_value(Emitter *e, Exchange *exchange, Ref memory, Ref value) {
    return load(e->b, LLVMTypeOf(value),
                byte_address(e->b, memory, offset_for(e, exchange, value)));
}

void export_value(Emitter *e, Exchange *exchange, Ref memory, Ref value) {
    store(e->b, byte_address(e->b, memory, offset_for(e, exchange, value)), value);
}

void import_foreign_values(Emitter *e, Exchange *exchange, Ref function, Ref memory) {
    Map imported = {.arena = e->arena};
    LLVMBasicBlockRef prologue = LLVMGetEntryBasicBlock(function);
    LLVMPositionBuilderBefore(e->b->at, LLVMGetBasicBlockTerminator(prologue));
    for (LLVMBasicBlockRef block = prologue; block; block = LLVMGetNextBasicBlock(block)) {
        for (Ref user = LLVMGetFirstInstruction(block); user; user = LLVMGetNextInstruction(user)) {
            for (int i = 0; i < LLVMGetNumOperands(user); i++) {
                Ref value = LLVMGetOperand(user, (unsigned)i);
                if (!function_of(value) || function_of(value) == function)
                    continue;
                Ref own = map_get(&imported, (const void *)&value, sizeof(Ref));
                if (!own) {
                    own = import_value(e, exchange, memory, value);
                    map_put(&imported, (const void *)&value, sizeof(Ref), own);
                }
                LLVMSetOperand(user, (unsigned)i, own);
            }
        }
    }
}

static size_t weight_of(const Emitter *e, const Node *node) {
    size_t span = node->id - plan_for(e, node)->first_inside + 1;
    return node->op == OP_CONST ? 0 : span < MAX_OWNER_WEIGHT ? span : MAX_OWNER_WEIGHT;
}

bool is_too_long(const Emitter *e, const Region *region) {
    size_t weight = 0;
    for (size_t i = 0; i < region->nodes.count; i++)
        weight += weight_of(e, region->nodes.items[i]);
    return weight > MAX_UNSPLIT_NODES;
}

typedef struct {
    Exchange exchange;
    Ref memory; /* the exchange's, in the function that calls the pieces */
    LIST(Ref) functions;
    Map is_piece;
} Pieces;

/* Gives the position of the first node that it left. */
static size_t emit_piece(Emitter *e, Pieces *pieces, const Region *region, size_t next) {
    Builder *b = e->b;
    LLVMBasicBlockRef resume = LLVMGetInsertBlock(b->at);
    Ref function = open_function(b, "piece", b->i32, TYPES(b->pointer));
    for (size_t weight = 0; next < region->nodes.count && weight < PIECE_NODES; next++) {
        emit_node(e, region->nodes.items[next]);
        weight += weight_of(e, region->nodes.items[next]);
    }
    LLVMBuildRet(b->at, int32(b, STATUS_DONE));
    PUSH(e->arena, &pieces->functions, function);
    map_put(&pieces->is_piece, (const void *)&function, sizeof(Ref), function);

    move_to(b, resume);
    pass_on_status(e, call_pointer(b, function, b->i32, REFS(pieces->memory)));
    return next;
}

static bool is_in_piece(const Pieces *pieces, Ref value) {
    Ref function = value ? function_of(value) : NULL;
    return map_get(&pieces->is_piece, (const void *)&function, sizeof(Ref)) != NULL;
}

/* For a node that is used after the region. */
static void bring_back(Emitter *e, Pieces *pieces, const Node *node) {
    Value *value = &state_of(e, node)->value;
    Ref *parts[2 + MAX_COPIES] = {&value->scalar, &value->stride};
    for (int copy = 0; copy < MAX_COPIES; copy++)
        parts[2 + copy] = &value->copies[copy];
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (is_in_piece(pieces, *parts[i]))
            *parts[i] = import_value(e, &pieces->exchange, pieces->memory, *parts[i]);
}

static void export_from_piece(Emitter *e, Pieces *pieces, Ref value) {
    Ref after = LLVMGetNextInstruction(value);
    while (LLVMIsAPHINode(after))
        after = LLVMGetNextInstruction(after);
    LLVMPositionBuilderBefore(e->b->at, after);
    export_value(e, &pieces->exchange, LLVMGetParam(function_of(value), 0), value);
}

/* Stack memory that a later piece uses must outlive the piece that made it. */
static void move_to_caller(Emitter *e, Pieces *pieces, Ref allocation, Ref before) {
    Builder *b = e->b;
    Ref piece = function_of(allocation);
    LLVMPositionBuilderBefore(b->at, allocation);
    Ref own = import_value(e, &pieces->exchange, LLVMGetParam(piece, 0), allocation);
    LLVMReplaceAllUsesWith(allocation, own);
    LLVMInstructionRemoveFromParent(allocation);
    LLVMPositionBuilderBefore(b->at, before);
    LLVMInsertIntoBuilder(in_prologue(b), allocation);
}

static void connect(Emitter *e, Pieces *pieces, Ref first_call) {
    Builder *b = e->b;
    for (size_t i = 0; i < pieces->functions.count; i++) {
        Ref function = pieces->functions.items[i];
        import_foreign_values(e, &pieces->exchange, function, LLVMGetParam(function, 0));
    }
    size_t handed_over = 0;
    for (size_t i = 0; i < pieces->exchange.values.count; i++) {
        Ref value = pieces->exchange.values.items[i];
        if (is_in_piece(pieces, value) && LLVMIsAAllocaInst(value))
            move_to_caller(e, pieces, value, first_call);
        if (is_in_piece(pieces, value)) {
            export_from_piece(e, pieces, value);
        } else {
            LLVMPositionBuilderBefore(b->at, first_call);
            export_value(e, &pieces->exchange, pieces->memory, value);
            handed_over++;
        }
    }
    if (handed_over > MAX_HANDED_OVER)
        mark_as_run_once(b, function_of(first_call));
}

void emit_in_pieces(Emitter *e, const Region *region) {
    Builder *b = e->b;
    Pieces pieces = {.exchange.offsets.arena = e->arena, .is_piece.arena = e->arena};
    Ref bytes = LLVMBuildFreeze(b->at, int64(b, 0), ""); /* its operand is set at the end */
    pieces.memory = allocate_bytes(e, bytes);
    LLVMBasicBlockRef start = LLVMGetInsertBlock(b->at);
    for (size_t next = 0; next < region->nodes.count;)
        next = emit_piece(e, &pieces, region, next);

    for (size_t i = 0; i < region->results.count; i++)
        bring_back(e, &pieces, region->results.items[i]);
    for (size_t i = 0; !region->parent && i < e->graph->outputs.count; i++)
        bring_back(e, &pieces, e->graph->outputs.items[i].node);
    LLVMBasicBlockRef end = LLVMGetInsertBlock(b->at);
    connect(e, &pieces, LLVMGetFirstInstruction(start));
    LLVMSetOperand(bytes, 0, int64(b, pieces.exchange.bytes));
    move_to(b, end);
}
