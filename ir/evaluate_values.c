/* The evaluator's values and reductions. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ir/evaluator.h"
#include "ir/failures.h"

enum { COPIES_IN_A_STEP = 16 };

static void *element_address(const Value *value, int64_t position) {
    const Tensor *tensor = &value->tensor;
    if (position == 0)
        return tensor->data;
    if (!value->is_row_major)
        return tensor_element(tensor, position);
    return (char *)tensor->data + (size_t)position * suffice_dtype_size(tensor->dtype);
}

Element value_get(const Value *value, int64_t position) {
    if (value->tensor.rank == 0)
        position = 0;
    const Shadow *shadows = value->shadows.bytes;
    return (Element){scalar_load(element_address(value, position), value->tensor.dtype),
                     shadows ? shadows[position] : (Shadow){0}};
}

void value_set(Value *value, int64_t position, Element element) {
    scalar_store(element_address(value, position), value->tensor.dtype, element.value);
    Shadow *shadows = value->shadows.bytes;
    if (shadows)
        shadows[position] = element.shadow;
}

int64_t integer_at(const Evaluator *evaluator, const Value *value, int64_t position) {
    Element element = value_get(value, position);
    if (element.shadow.radius > 0)
        evaluator->trace->is_sensitive = true;
    return element.value.integer;
}

int64_t integer_of(const Evaluator *evaluator, const Node *node) {
    return integer_at(evaluator, value_of(evaluator, node), 0);
}

Scalar operation_apply(Operation operation, const Scalar *operands) {
    if (operation.op == OP_WHERE)
        return operands[operands[0].integer ? 1 : 2];
    if (operation.op == OP_ASTYPE)
        return scalar_cast(operands[0], operation.from, operation.to);
    if (operation.op != OP_VIEW)
        return op_evaluate(operation.op, operation.from, operands);
    union {
        float single;
        int32_t half;
        Scalar whole;
    } bits;
    scalar_store(&bits, operation.from, operands[0]);
    if (operation.to == SUFFICE_F32)
        return (Scalar){.real = bits.single};
    return operation.to == SUFFICE_I32 ? (Scalar){.integer = bits.half} : bits.whole;
}

void *block_reserve(Block *block, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count ? count : 1, size, &bytes))
        fail_out_of_memory();
    if (bytes > block->capacity) {
        free(block->bytes);
        block->bytes = calloc(1, bytes);
        block->capacity = block->bytes ? bytes : 0;
        if (!block->bytes)
            fail_out_of_memory();
    }
    return block->bytes;
}

void value_release(Value *value) {
    free(value->data.bytes);
    free(value->shadows.bytes);
    free(value->cells.bytes);
    value->data = value->shadows = value->cells = (Block){0};
    for (size_t i = 0; i < value->result_count; i++)
        value_release(&value->results[i]);
}

Value *value_prepare(Evaluator *evaluator, Value *value, Type type) {
    int rank = type.shape->rank;
    if (rank == 0) {
        value->tensor.data = &value->small;
        value->tensor.dtype = type.dtype;
        value->count = 1;
    } else {
        int64_t shape[MAX_RANK];
        for (int axis = 0; axis < rank; axis++)
            shape[axis] = integer_of(evaluator, type.shape->extents[axis]);
        void *data = block_reserve(&value->data, tensor_bytes(type.dtype, rank, shape), 1);
        value->tensor = suffice_tensor_view(data, type.dtype, rank, shape);
        value->count = suffice_tensor_count(&value->tensor);
        evaluator->steps += value->count / COPIES_IN_A_STEP;
    }
    value->is_row_major = true;
    if (evaluator->trace)
        block_reserve(&value->shadows, (size_t)value->count, sizeof(Shadow));
    return value;
}

void value_copy(Evaluator *evaluator, Value *to, const Value *from, Type type) {
    value_prepare(evaluator, to, type);
    if (from->is_row_major && !evaluator->trace && to->count > 0) {
        memcpy(to->tensor.data, from->tensor.data,
               (size_t)to->count * suffice_dtype_size(type.dtype));
        return;
    }
    for (int64_t position = 0; position < to->count; position++)
        value_set(to, position, value_get(from, position));
}

void evaluator_step(Evaluator *evaluator) {
    if (++evaluator->steps < STEPS_BETWEEN_POLLS)
        return;
    evaluator->steps = 0;
    poll_interrupt(evaluator->options);
}

void cells_start(Value *value, int64_t count, Op reduction, Dtype dtype) {
    Cell *cells = block_reserve(&value->cells, (size_t)count, sizeof(Cell));
    for (int64_t i = 0; i < count; i++)
        cells[i] = (Cell){.high.value = reduction_identity(reduction, dtype)};
}

static double sum_error(double a, double b, double sum) {
    double part = sum - a;
    return (a - (sum - part)) + (b - part);
}

/* Adds high + low to the cell's words; returns the new high word, and keeps the low one. */
static double add_wide(Cell *cell, double high, double low) {
    double before = cell->high.value.real;
    double sum = before + high;
    double lows = cell->low + low;
    double carry = sum_error(before, high, sum) + lows;
    double middle = sum + carry;
    double rest = sum_error(sum, carry, middle) + sum_error(cell->low, low, lows);
    double total = middle + rest;
    cell->low = isfinite(total) ? sum_error(middle, rest, total) : 0;
    return isfinite(total) || (isfinite(sum) && isnan(low)) ? total : sum;
}

static Op combining_op(Op reduction) {
    static const Op COMBINING[OP_COUNT] = {
        [OP_SUM] = OP_ADD,      [OP_SUM_LOG] = OP_ADD, [OP_SUM_LOG1P] = OP_ADD,
        [OP_SUM_WIDE] = OP_ADD, [OP_PROD] = OP_MUL,    [OP_MIN] = OP_MINIMUM,
        [OP_MAX] = OP_MAXIMUM,  [OP_ANY] = OP_OR,      [OP_ALL] = OP_AND,
    };
    return COMBINING[reduction];
}

void cell_add(Evaluator *evaluator, Site site, Cell *cell, Op reduction, Dtype dtype,
              const Element *terms) {
    Element term = terms[0];
    if (reduction == OP_SUM_LOG || reduction == OP_SUM_LOG1P) {
        Operation log = {reduction == OP_SUM_LOG ? OP_LOG : OP_LOG1P, SUFFICE_F64, SUFFICE_F64};
        term.value = operation_apply(log, &terms[0].value);
        if (evaluator->trace)
            term.shadow = shadow_of_operation(evaluator, site, log, term.value, terms);
    }
    Element operands[] = {cell->high, term};
    Operation step = {combining_op(reduction), dtype, dtype};
    if (step.op == OP_ADD && dtype_is_float(dtype))
        cell->high.value.real =
            add_wide(cell, term.value.real, reduction == OP_SUM_WIDE ? terms[1].value.real : 0);
    else
        cell->high.value = operation_apply(step, (Scalar[]){cell->high.value, term.value});
    if (evaluator->trace)
        cell->high.shadow = shadow_of_total(evaluator, site, step, cell->high.value, operands);
}

void cells_finish(Value *result, const Cell *cells, Op reduction) {
    for (int64_t position = 0; position < result->count; position++) {
        if (reduction != OP_SUM_WIDE)
            value_set(result, position, cells[position].high);
        else if (position % 2 == 0)
            value_set(result, position, cells[position / 2].high);
        else
            value_set(result, position, (Element){.value.real = cells[position / 2].low});
    }
}
