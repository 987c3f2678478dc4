/* The evaluator's insides. Each node has one value, whose memory is reused whenever the node runs
 * again. No value is a view of another, so each can be freed after its last use. */
#ifndef IR_EVALUATOR_H
#define IR_EVALUATOR_H

#include "ir/evaluate.h"

/* What the evaluator can carry beside each number, when it is asked to explain or to bound. */
typedef struct {
    uint64_t origin; /* for a NaN or an infinity, the serial number of its birth */
    double radius;   /* how far the real-number value may be */
    InputRow source;
    bool is_free; /* some operation behind it has bits that are not promised */
} Shadow;

typedef struct {
    Scalar value;
    Shadow shadow;
} Element;

/* A reduction under way. Float sums are double-double. */
typedef struct {
    Element high;
    double low;
} Cell;

typedef struct {
    void *bytes;
    size_t capacity;
} Block;

typedef struct Value {
    Tensor tensor;
    int64_t count;
    bool is_row_major; /* false only for inputs */
    Scalar small;      /* the memory of a scalar */
    Block data, shadows, cells;
    struct Value *results; /* of a node that owns regions */
    size_t result_count;
} Value;

/* The state of a run that carries shadows. */
typedef struct {
    bool wants_radii;
    bool is_sensitive; /* a value that could round another way chose a branch or an element */
    uint64_t births;   /* so far */
    uint64_t wanted;   /* the one to record */
    Birth birth;
    uint64_t cause; /* the origin of an infinity among its operands */
} Trace;

typedef struct {
    Arena *arena;
    const Graph *graph;
    const suffice_run_options *options;
    Value *values; /* by node id */
    uint32_t value_count;
    Trace *trace; /* NULL when there are no shadows */
    int64_t iteration;
    int64_t steps; /* since the last poll for an interrupt */
} Evaluator;

static inline Value *value_of(const Evaluator *evaluator, const Node *node) {
    return &evaluator->values[node->id];
}
static inline Value *operand_value(const Evaluator *evaluator, const Node *node, size_t index) {
    return value_of(evaluator, node->operands[index]);
}

/* A scalar stands for every element. */
Element value_get(const Value *value, int64_t position);
void value_set(Value *value, int64_t position, Element element);
/* For integers that steer: conditions, counts, extents and indices. */
int64_t integer_at(const Evaluator *evaluator, const Value *value, int64_t position);
int64_t integer_of(const Evaluator *evaluator, const Node *node);

/* Gives the value memory for the type, whose extents have been evaluated. */
Value *value_prepare(Evaluator *evaluator, Value *value, Type type);
void value_copy(Evaluator *evaluator, Value *to, const Value *from, Type type);
void *block_reserve(Block *block, size_t count, size_t size);
void value_release(Value *value);

/* Counts one step of work, and now and then looks for an interrupt. */
void evaluator_step(Evaluator *evaluator);

/* A place in an array, for a birth. */
typedef struct {
    const Node *node;
    const Value *array;
    int64_t position;
} Site;

/* An elementwise op other than lookup, from operands of `from`. Casts give `to`. */
typedef struct {
    Op op;
    Dtype from, to;
} Operation;

Scalar operation_apply(Operation operation, const Scalar *operands);

/* These give the shadow of an elementwise result, of a reduction's next total, and of an input or a
 * constant. They need a trace. */
Shadow shadow_of_operation(Evaluator *evaluator, Site site, Operation operation, Scalar result,
                           const Element *operands);
Shadow shadow_of_total(Evaluator *evaluator, Site site, Operation operation, Scalar result,
                       const Element *operands);
Shadow shadow_of_leaf(Evaluator *evaluator, Site site, Scalar value);

/* Runs the graph. The caller destroys the evaluator's arena when it has read the values. */
Evaluator *evaluator_run(Arena *parent, const Graph *graph, const Tensor *inputs,
                         const suffice_run_options *options, Trace *trace);

/* Reductions. `terms` are the reduction's operands. */
void cells_start(Value *value, int64_t count, Op reduction, Dtype dtype);
void cell_add(Evaluator *evaluator, Site site, Cell *cell, Op reduction, Dtype dtype,
              const Element *terms);
void cells_finish(Value *result, const Cell *cells, Op reduction);

/* Each fills in the prepared value of a node of its family. */
void evaluate_reduction(Evaluator *evaluator, const Node *node);
void evaluate_shape(Evaluator *evaluator, const Node *node);
void evaluate_indexing(Evaluator *evaluator, const Node *node);

/* The index, counted from the end if negative. Fails at the node if it is out of bounds. */
int64_t checked_index(Evaluator *evaluator, const Node *node, int64_t index, int64_t extent);

#endif
