/* Ranges, and sums of products in double-double, of columns of f64. These are the commonest
 * statistics, and this code is both quicker than a compiled program and there already. */
#ifndef DRIVER_MODEL_PRODUCTS_PRODUCTS_H
#define DRIVER_MODEL_PRODUCTS_PRODUCTS_H

#include <stdbool.h>
#include <stdint.h>

#include "support/arena.h"

typedef struct {
    const char *data;
    int64_t stride;
    double low, high;   /* its range, or NaN */
    double pivot, unit; /* its frame, for second moments */
} Column;

/* Each of these fills in the columns' ranges, and takes at least one row. A sum is two words. It is
 * not finite if a value is not. */
typedef struct {
    /* The sums of the weight times 1 and times each column. The weight is a further column after
     * them, if `has_weight`, and otherwise 1. */
    void (*first)(Arena *arena, Column *columns, int64_t count, bool has_weight, int64_t rows,
                  double *sums);
    /* The sums of every product of two among 1 and the columns, as a square matrix. Each column is
     * measured in a frame, which this chooses. */
    void (*second)(Arena *arena, Column *columns, int64_t count, int64_t rows, double *sums);
} Moments;

/* Each is NULL if this processor cannot run it. */
const Moments *moments_in_avx2(void);
const Moments *moments_in_avx512(void);

#endif
