/* NumPy's meaning, on nodes: promotion, broadcasting, views, indexing and products. */
#ifndef FRONTEND_NUMERIC_H
#define FRONTEND_NUMERIC_H

#include "frontend/lowering.h"

/* arithmetic.c */

typedef struct {
    Dtype dtype;
    bool weak;
} Promoted;

Promoted promote(Promoted a, Promoted b);
Promoted promoted_of(Lowering *lw, const Value *value);
/* Whether NumPy's same_kind rule lets one dtype be stored as the other. */
bool casts_in_place(Dtype from, Dtype to);
/* The elements as `dtype`. Like NumPy, refuses a Python integer that does not fit. */
const Node *cast_value(Lowering *lw, const Value *value, Dtype dtype);
/* A ufunc. With `as_python`, Python numbers alone follow Python's rules and give another. */
const Value *elementwise(Lowering *lw, Op op, const Value *const *given, bool as_python);
/* `axis` is None, an integer or a tuple of them. */
const Node *reduce_axes(Lowering *lw, Op reduction, const Node *x, const Value *axis, bool keepdims,
                        bool may_be_empty);

/* i64 elements for an index or a size. */
const Node *index_node(Lowering *lw, const Value *value, const char *what);
const Node *index_scalar(Lowering *lw, const Value *value, const char *what);
int64_t constant_integer(Lowering *lw, const Value *value, const char *what);
bool constant_truth(Lowering *lw, const Value *value, const char *what);
/* One of x's axes, counted from 0. */
int constant_axis(Lowering *lw, const Value *value, const Node *x);
Dtype dtype_from(Lowering *lw, const Value *value);

/* shapes.c */

/* max(integer, 0), in one form however the integer was reached. */
const Node *clamp_extent(Lowering *lw, const Node *integer);
/* The length of range(start, stop, step), for a step that is not zero. */
const Node *count_steps(Lowering *lw, const Node *start, const Node *stop, const Node *step);
/* From an integer or a sequence of them, checked. If `like` is given, one may be -1, and the shape
 * has as many elements. */
const Shape *shape_from(Lowering *lw, const Value *value, const Shape *like);
const Value *shape_tuple(Lowering *lw, const Shape *shape);
/* "(62, 8)", for the arguments at hand. */
const char *shape_describe(Lowering *lw, const Shape *shape);

const Node *with_extent(Lowering *lw, const Node *x, int axis, const Node *extent);
/* Fails, or starts again, if the rank is lower. */
void require_rank(Lowering *lw, const Node *x, int rank, const char *what);
const Shape *broadcast_shapes(Lowering *lw, const Shape *a, const Shape *b);
const Node *broadcast_to(Lowering *lw, const Node *x, const Shape *shape);
/* Brings all but the scalars among them to one shape, which it returns. */
const Shape *broadcast_together(Lowering *lw, const Node **nodes, size_t count);
/* Puts x's axis k at places[k] of the shape, stretching extents of 1. */
const Node *spread_axes(Lowering *lw, const Node *x, const int *places, const Shape *shape);
/* Casts them to one dtype, and makes their extents agree except along `axis`, which may be -1. */
void match_parts(Lowering *lw, const Node **parts, size_t count, int axis);
const Node *zeros_of(Lowering *lw, Type type);

/* arrays.c */

typedef struct Selection Selection;

typedef enum {
    VIEW_SELECTION,
    VIEW_TRANSPOSE,
    VIEW_RESHAPE,
    VIEW_POSSIBLE, /* NumPy may share the memory, or copy it */
    VIEW_BROADCAST,
} ViewKind;

struct View {
    ViewKind kind;
    const Value *parent;
    const Selection *selection;
    const Shape *shape;
    int permutation[MAX_RANK];
};

/* A NumPy scalar, or a new array. */
const Value *make_array(Lowering *lw, const Node *elements);
const Value *make_view(Lowering *lw, View view);
/* Elements that NumPy may give as a view of the parent: neither can be changed while both are used.
 */
const Value *make_possible_view(Lowering *lw, const Value *parent, const Node *elements);
/* A number or an array as it is, and a sequence as a new array. */
const Value *as_numeric(Lowering *lw, const Value *value);
const Node *elements_of(Lowering *lw, const Value *value);
/* Replaces all of an array's elements by others of the same type. */
void array_write(Lowering *lw, const Value *array, const Node *elements);
/* The same for the result of an operation in place, which is cast and broadcast. */
void array_store(Lowering *lw, const Value *array, const Node *result);

/* indexing.c */

/* The start, step and extent that a slice picks from an axis. */
typedef struct {
    const Node *start, *step, *extent;
} Span;

Span slice_span(Lowering *lw, const Value *slice, const Node *extent);
const Value *array_get(Lowering *lw, const Value *array, const Value *index);
/* The same, but a view even where an index is an array. */
const Value *array_view(Lowering *lw, const Value *array, const Value *index);
void array_set(Lowering *lw, const Value *array, const Value *index, const Value *value);
const Node *selection_read(Lowering *lw, const Selection *selection, const Node *x);
const Node *selection_write(Lowering *lw, const Selection *selection, const Node *x,
                            const Node *value);

/* products.c */

const Value *matmul(Lowering *lw, const Value *left, const Value *right);
const Value *einsum(Lowering *lw, const char *subscripts, const Value *const *operands,
                    size_t count);

#endif
