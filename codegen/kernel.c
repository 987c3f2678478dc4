/* A kernel's loop on one thread. */
#include <math.h>
#include <stdlib.h>

#include "codegen/accumulate.h"
#include "codegen/emitter.h"

/* What the shape of a vector kernel's loop is chosen from. */
typedef struct {
    int size; /* about how many vector instructions one copy of the body is */
    bool has_single, has_double, has_i64;
    bool is_contiguous; /* every load and store that varies */
    bool diverges;      /* it has a loop that lanes leave at different times */
} Survey;

static void survey_node(const Emitter *e, const Node *node, Survey *survey) {
    enum { PRODUCT_STEP = 5 };
    const NodePlan *plan = plan_for(e, node);
    if (node->op == OP_ACCUMULATE) {
        Op reduction = (Op)node->operands[0]->number;
        survey->has_double |= is_sum_of_logs(reduction);
        survey->size += is_sum_of_logs(reduction) || reduction == OP_SUM_WIDE ? PRODUCT_STEP : 0;
    } else if (!plan->varies) {
        return;
    }
    if (node->op == OP_LOAD || node->op == OP_STORE || node->op == OP_ACCUMULATE) {
        const NodePlan *offset = plan_for(e, node->operands[1]);
        survey->is_contiguous &= offset->is_consecutive || !offset->varies;
    }
    survey->diverges |= node->regions[0] && node->op != OP_IF;
    survey->size += !plan->is_consecutive && node->op != OP_GET;

    const Node *typed = node->type.shape ? node : node->operands[node->operand_count - 1];
    survey->has_double |= typed->type.dtype == SUFFICE_F64;
    survey->has_single |= typed->type.dtype == SUFFICE_F32 || typed->type.dtype == SUFFICE_I32;
    survey->has_i64 |= typed->type.dtype == SUFFICE_I64 && op_family(node->op) == FAMILY_KERNEL;
}

static Survey survey_kernel(const Emitter *e, const Node *kernel) {
    Survey survey = {.is_contiguous = true};
    for (uint32_t id = plan_for(e, kernel)->first_inside; id < kernel->id; id++)
        survey_node(e, e->plan->nodes[id].node, &survey);
    return survey;
}

static int width_for(const Emitter *e, const Survey *survey) {
    bool is_wide = survey->has_double || (survey->has_i64 && !survey->has_single);
    return e->b->target.vector_bits / (is_wide ? 64 : 32);
}

int kernel_width(const Emitter *e, const Node *kernel) {
    Survey survey = survey_kernel(e, kernel);
    return width_for(e, &survey);
}

/* More copies hide more latency, but take registers and time to compile. */
static int copies_for(const Emitter *e, const Node *kernel, const Survey *survey) {
    enum { MAX_SIZE_FOR_FOUR = 24, MAX_SIZE_FOR_TWO = 400 };
    if (getenv("COPIES"))
        return atoi(getenv("COPIES"));
    int copies = survey->size <= MAX_SIZE_FOR_FOUR ? 4 : survey->size <= MAX_SIZE_FOR_TWO ? 2 : 1;
    if (!survey->is_contiguous || survey->diverges)
        copies = (copies + 1) / 2;
    while (copies > 1 && fixed_trips(kernel) < 2 * copies * width_for(e, survey))
        copies /= 2;
    return copies;
}

/* Masks cost AVX-512 little, so a long body is compiled once, not again for the tail. */
static bool is_always_masked(const Emitter *e, const Survey *survey) {
    enum { MIN_SIZE = 24 };
    if (getenv("MASKED"))
        return atoi(getenv("MASKED"));
    return target_has_avx512(&e->b->target) && survey->is_contiguous && survey->size > MIN_SIZE;
}

static void mask_past(Emitter *e, Ref index, Ref end) {
    Builder *b = e->b;
    int width = e->lanes.width;
    LLVMTypeRef lane = width * 64 > b->target.vector_bits ? b->i32 : b->i64;
    Ref left = minus(b, end, index);
    if (lane != b->i64)
        left = LLVMBuildTrunc(b->at, lesser(b, left, int64(b, INT32_MAX)), lane, "");
    for (int copy = 0; copy < e->lanes.copies; copy++)
        e->lanes.mask[copy] = compare(b, LLVMIntSLT, ramp(lane, width, (int64_t)copy * width, 1),
                                      splat(b, left, width));
}

typedef enum { PASS_WHOLE, PASS_MASKED, PASS_TAIL } Pass;

static void emit_pass(Emitter *e, const Node *kernel, Ref first, Ref end, Pass pass) {
    Builder *b = e->b;
    int64_t start = 0, stop = 0;
    if (known_integer(first, &start) && known_integer(end, &stop) && start >= stop)
        return;
    const Region *body = kernel->regions[0];
    Feeding feeding = open_feeding(e);
    Range range = open_range(b, first, end, e->lanes.kernel ? e->lanes.width * e->lanes.copies : 1);
    state_of(e, body->parameters.items[0])->value =
        (Value){e->lanes.kernel ? FORM_LINEAR : FORM_UNIFORM, range.index, int64(b, 1), {NULL}};
    if (pass != PASS_WHOLE)
        mask_past(e, range.index, end);
    emit_region(e, body);
    if (pass != PASS_TAIL)
        flush_when_due(e, &feeding);
    close_range(b, &range);
    close_feeding(e, &feeding);
}

static void emit_vector_iterations(Emitter *e, const Node *kernel, Ref first, Ref end) {
    Builder *b = e->b;
    Survey survey = survey_kernel(e, kernel);
    e->lanes = (Lanes){kernel, width_for(e, &survey), copies_for(e, kernel, &survey), {NULL}};
    Branch runs = open_branch(b, compare(b, LLVMIntSLT, first, end), ODDS_EVEN);
    Partials partials = open_partials(e, kernel);
    if (is_always_masked(e, &survey)) {
        emit_pass(e, kernel, first, end, PASS_MASKED);
    } else {
        int64_t step = (int64_t)e->lanes.width * e->lanes.copies;
        Ref tail = minus(b, end, both(b, minus(b, end, first), int64(b, step - 1)));
        emit_pass(e, kernel, first, tail, PASS_WHOLE);
        e->lanes.copies = 1;
        emit_pass(e, kernel, tail, end, PASS_TAIL);
    }
    e->lanes = (Lanes){0};
    for (size_t i = 0; i < partials.count; i++)
        hand_on(e, partials.items[i], partial_chain(e, partials.items[i]));
    close_branch(b, &runs);
}

void emit_iterations(Emitter *e, const Node *kernel, Ref first, Ref end) {
    if (is_kernel_with(kernel, SCHEDULE_VECTOR))
        emit_vector_iterations(e, kernel, first, end);
    else
        emit_pass(e, kernel, first, end, PASS_WHOLE);
}

static bool is_in_scalar_loop(const Node *node) {
    for (const Region *region = node->region; region->parent; region = region->parent)
        if (region->owner->op == OP_FOR || region->owner->op == OP_WHILE)
            return true;
    return false;
}

void emit_kernel(Emitter *e, const Node *kernel) {
    if (e->lanes.kernel) {
        emit_loop(e, kernel);
        return;
    }
    Ref count = scalar_of(e, kernel->operands[0]);
    if (is_in_scalar_loop(kernel))
        spend_patience(e, greater(e->b, count, int64(e->b, 0)));
    if (is_kernel_with(kernel, SCHEDULE_THREADS))
        emit_in_blocks(e, kernel);
    else
        emit_iterations(e, kernel, int64(e->b, 0), count);
}
