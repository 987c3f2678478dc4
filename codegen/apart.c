/* Moving a branch's code into a function of its own, which another thread can then compile. It is
 * done once variables are registers, so that the code around it keeps them there. */
#include "codegen/apart.h"

#include "support/map.h"

/* A function costs as much to compile as some twenty instructions, and a call a few nanoseconds. */
enum { FEWEST_INSTRUCTIONS = 64, MOST_OPTIMISED = 600, MOST_INSTRUCTIONS = 4000 };

typedef LLVMBasicBlockRef Block;

void close_branch_apart(Builder *b, Branch *branch) {
    Block rejoin = new_block(b, "rejoin");
    LLVMBuildBr(b->at, rejoin);
    move_to(b, rejoin);
    close_branch(b, branch);
    PUSH(b->arena, &b->apart, *branch);
}

/* The blocks from a branch's first up to its empty last one, which stays behind to hold the call.
 */
typedef struct {
    Builder *b;
    Block rejoin;
    LIST(Block) blocks;
    Map inside;  /* those blocks */
    Map numbers; /* for each of `inputs`, its position */
    LIST(Ref) inputs;
    LIST(Ref) joins; /* the phis after the branch that take a value from inside */
    size_t size;
    bool can_fail;
} Cut;

static bool holds(const Cut *cut, Block block) {
    return map_get(&cut->inside, (const void *)&block, sizeof(Block)) != NULL;
}

static void reach(Cut *cut, Block block) {
    if (block == cut->rejoin || holds(cut, block))
        return;
    map_put(&cut->inside, (const void *)&block, sizeof(Block), block);
    PUSH(cut->b->arena, &cut->blocks, block);
}

static void find_blocks(Cut *cut, Block first) {
    reach(cut, first);
    for (size_t i = 0; i < cut->blocks.count; i++) {
        Ref jump = LLVMGetBasicBlockTerminator(cut->blocks.items[i]);
        cut->can_fail |= LLVMIsAReturnInst(jump) != NULL;
        for (unsigned k = 0; k < LLVMGetNumSuccessors(jump); k++)
            reach(cut, LLVMGetSuccessor(jump, k));
        cut->size += block_size(cut->blocks.items[i]);
    }
}

static bool is_made_inside(const Cut *cut, Ref value) {
    return LLVMIsAInstruction(value) && holds(cut, LLVMGetInstructionParent(value));
}

static void find_inputs(Cut *cut, Ref user) {
    for (int i = 0; i < LLVMGetNumOperands(user); i++) {
        Ref value = LLVMGetOperand(user, (unsigned)i);
        if (!(LLVMIsAInstruction(value) || LLVMIsAArgument(value)) || is_made_inside(cut, value) ||
            map_get(&cut->numbers, (const void *)&value, sizeof(Ref)))
            continue;
        unsigned *number = NEW(cut->b->arena, unsigned);
        *number = (unsigned)cut->inputs.count;
        map_put(&cut->numbers, (const void *)&value, sizeof(Ref), number);
        PUSH(cut->b->arena, &cut->inputs, value);
    }
}

static void take_parameters(Cut *cut, Ref user) {
    Ref function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(user));
    for (int i = 0; i < LLVMGetNumOperands(user); i++) {
        Ref value = LLVMGetOperand(user, (unsigned)i);
        const unsigned *number = map_get(&cut->numbers, (const void *)&value, sizeof(Ref));
        if (number)
            LLVMSetOperand(user, (unsigned)i, LLVMGetParam(function, *number));
    }
}

static void for_each_instruction(Cut *cut, void (*visit)(Cut *, Ref)) {
    for (size_t i = 0; i < cut->blocks.count; i++)
        for (Ref each = LLVMGetFirstInstruction(cut->blocks.items[i]); each;
             each = LLVMGetNextInstruction(each))
            visit(cut, each);
}

/* Which of a phi's two operands comes from the branch. */
static unsigned taken_side(const Cut *cut, Ref phi) {
    return LLVMGetIncomingBlock(phi, 1) == cut->rejoin;
}

static Ref taken_value(const Cut *cut, Ref phi) {
    return LLVMGetOperand(phi, taken_side(cut, phi));
}

/* The function gives the values for the joins, and then a status. */
static Ref declare(const Cut *cut) {
    Builder *b = cut->b;
    unsigned inputs = (unsigned)cut->inputs.count, joins = (unsigned)cut->joins.count;
    LLVMTypeRef *parameters = NEW_ARRAY(b->arena, LLVMTypeRef, inputs);
    LLVMTypeRef *results = NEW_ARRAY(b->arena, LLVMTypeRef, joins + 1);
    for (unsigned i = 0; i < inputs; i++)
        parameters[i] = LLVMTypeOf(cut->inputs.items[i]);
    for (unsigned i = 0; i < joins; i++)
        results[i] = LLVMTypeOf(cut->joins.items[i]);
    results[joins] = b->i32;
    return open_function(b, "tail", LLVMStructTypeInContext(b->context, results, joins + 1, false),
                         parameters, inputs);
}

static void give_results(const Cut *cut, Ref status, bool with_values) {
    Builder *b = cut->b;
    Ref results = LLVMGetPoison(LLVMGetReturnType(LLVMGlobalGetValueType(current_function(b))));
    for (unsigned i = 0; with_values && i < cut->joins.count; i++)
        results =
            LLVMBuildInsertValue(b->at, results, taken_value(cut, cut->joins.items[i]), i, "");
    LLVMBuildRet(b->at,
                 LLVMBuildInsertValue(b->at, results, status, (unsigned)cut->joins.count, ""));
}

static void move_blocks(Cut *cut, Ref function) {
    Builder *b = cut->b;
    LLVMBuildBr(b->at, cut->blocks.items[0]);
    Block done = new_block(b, "done");
    for (size_t i = 0; i < cut->blocks.count; i++) {
        LLVMRemoveBasicBlockFromParent(cut->blocks.items[i]);
        LLVMAppendExistingBasicBlock(function, cut->blocks.items[i]);
        Ref jump = LLVMGetBasicBlockTerminator(cut->blocks.items[i]);
        for (unsigned k = 0; k < LLVMGetNumSuccessors(jump); k++)
            if (LLVMGetSuccessor(jump, k) == cut->rejoin)
                LLVMSetSuccessor(jump, k, done);
        if (LLVMIsAReturnInst(jump)) {
            LLVMPositionBuilderBefore(b->at, jump);
            give_results(cut, LLVMGetOperand(jump, 0), false);
            LLVMInstructionEraseFromParent(jump);
        }
    }
    LLVMMoveBasicBlockAfter(done, cut->blocks.items[cut->blocks.count - 1]);
    move_to(b, done);
    give_results(cut, int32(b, 0), true);
    for_each_instruction(cut, take_parameters);
}

static void call_instead(const Cut *cut, const Branch *branch, Ref function) {
    Builder *b = cut->b;
    LLVMSetSuccessor(LLVMGetBasicBlockTerminator(branch->skipped_from), 0, cut->rejoin);
    LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(cut->rejoin));
    move_to(b, cut->rejoin);
    Ref results = LLVMBuildCall2(b->at, LLVMGlobalGetValueType(function), function,
                                 cut->inputs.items, (unsigned)cut->inputs.count, "");
    for (unsigned i = 0; i < cut->joins.count; i++)
        LLVMSetOperand(cut->joins.items[i], taken_side(cut, cut->joins.items[i]),
                       LLVMBuildExtractValue(b->at, results, i, ""));
    if (!cut->can_fail) {
        LLVMBuildBr(b->at, branch->after);
        return;
    }
    Ref status = LLVMBuildExtractValue(b->at, results, (unsigned)cut->joins.count, "");
    Block failed = new_block(b, "rare");
    LLVMBuildCondBr(b->at, LLVMBuildIsNotNull(b->at, status, ""), failed, branch->after);
    move_to(b, failed);
    LLVMBuildRet(b->at, status);
}

static void set_apart(Builder *b, const Branch *branch) {
    /* Under a constant condition, LLVM lets later code use values from inside with no phi. */
    Ref jump = LLVMGetBasicBlockTerminator(branch->skipped_from);
    if (LLVMIsConstant(LLVMGetCondition(jump)))
        return;
    Cut cut = {b, branch->taken_from, .inside.arena = b->arena, .numbers.arena = b->arena};
    find_blocks(&cut, LLVMGetSuccessor(jump, 0));
    if (cut.size < FEWEST_INSTRUCTIONS || cut.size > MOST_INSTRUCTIONS)
        return;
    for_each_instruction(&cut, find_inputs);
    for (Ref phi = LLVMGetFirstInstruction(branch->after); LLVMIsAPHINode(phi);
         phi = LLVMGetNextInstruction(phi))
        if (is_made_inside(&cut, taken_value(&cut, phi)))
            PUSH(b->arena, &cut.joins, phi);
    Ref function = declare(&cut);
    if (cut.size > MOST_OPTIMISED)
        mark_as_run_once(b, function);
    move_blocks(&cut, function);
    call_instead(&cut, branch, function);
}

void set_branches_apart(Builder *b) {
    for (size_t i = 0; i < b->apart.count; i++)
        set_apart(b, &b->apart.items[i]);
}
