/* The evaluator's insides. Each node has one value, whose memory is reused whenever the node runs
 * again. No value is a view of another, so each can be freed after its last use. */
#ifndef IR_EVALUATOR_H
#define IR_EVALUATOR_H

#include "ir/evaluate.h"

/* A number and, while tracing, the serial number of the birth that it descends from, or 0. */
typedef struct {
    Scalar value;
    uint64_t origin;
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
    Block data, origins, cells;
    struct Value *results; /* of a node that owns regions */
    size_t result_count;
} Value;

typedef struct {
    uint64_t births; /* so far */
    uint64_t wanted; /* the one to record */
    Birth birth;
    uint64_t cause; /* the origin of an infinity among its operands */
} Trace;

typedef struct {
    Arena *arena;
    const Graph *graph;
    const suffice_run_options *options;
    Value *values; /* by node id */
    uint32_t value_count;
    Trace *trace; /* NULL unless tracing */
    int64_t iteration;
    unsigned steps;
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

/* The result of float operands, with the origin that it inherits or is born with. */
Element trace_result(Evaluator *evaluator, Site site, Scalar result, const Element *operands,
                     size_t count);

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
