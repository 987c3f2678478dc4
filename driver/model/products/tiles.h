/* The sums, for the file that includes this to compile at its own width. Rows go a tile at a time
 * into strips of vectors, with a row in each lane. Sums over a tile stay in registers, and then
 * join the totals.
 *
 * That file defines LANES, VECTORISED, and these operations on vectors: fused(a, b, c), root(a),
 * least(a, b) and greatest(a, b), which give b if a is NaN, load_pairs(data, stride), and
 * firsts(a, b) and seconds(a, b), which take turns between the pairs of a and b. */
#include <math.h>
#include <string.h>

#include "driver/model/products/products.h"

enum { STEPS = 32, TILE_ROWS = LANES * STEPS };

typedef double Vector __attribute__((vector_size(LANES * sizeof(double))));

#define UNROLLED _Pragma("GCC unroll 8")
#define INLINED VECTORISED static inline __attribute__((always_inline))
#define EACH_LANE(value)                                                                           \
    ({                                                                                             \
        Vector each = {0};                                                                         \
        UNROLLED for (int64_t lane = 0; lane < LANES; lane++) each[lane] = (value);                \
        each;                                                                                      \
    })

typedef struct {
    Vector high, low;
} Wide;

/* One column of a tile, as (x - pivot) * scale. */
typedef struct {
    Vector steps[STEPS];
    Vector reach;     /* in each lane, a little over the root of twice the sum of squares */
    Vector low, high; /* of x, in all the tiles so far */
    Vector taint;     /* NaN if any x was, which those pass over */
    double pivot, scale;
} Strip;

typedef struct {
    Column *columns;
    int64_t count, rows;
    Strip *strips; /* of the constant 1, of the columns, and of zeros */
    int64_t start, steps;
} Tile;

/* The total, which stays normalised, with a further sum added. */
INLINED void add_to_total(Wide *total, Vector high, Vector low) {
    Vector sum = total->high + high, taken = sum - total->high;
    low += total->low + ((total->high - (sum - taken)) + (high - taken));
    total->high = sum + low;
    total->low = low - (total->high - sum);
}

VECTORISED static void store_total(const Wide *total, double factor, double other, double *words) {
    Wide sum = *total;
    for (int64_t half = LANES / 2; half > 0; half /= 2)
        add_to_total(&sum, EACH_LANE(sum.high[lane ^ half]), EACH_LANE(sum.low[lane ^ half]));
    words[0] = sum.high[0] * factor * other;
    words[1] = sum.low[0] * factor * other;
}

static inline double value_at(const char *data, int64_t stride, int64_t row) {
    double value;
    memcpy(&value, data + (row * stride), sizeof value);
    return value;
}

/* A strip's ends and squares while it is being filled. */
typedef struct {
    Strip *strip;
    double pivot, scale;
    Vector low, high, squares;
} Filling;

INLINED Filling filling_start(Strip *strip) {
    return (Filling){strip, strip->pivot, strip->scale, strip->low, strip->high, {0}};
}

/* `present` is 1 in the lanes that have rows and 0 in the rest; or NULL, if all have. */
INLINED void fill_step(Filling *filling, int64_t step, Vector x, const Vector *present) {
    filling->low = least(x, filling->low);
    filling->high = greatest(x, filling->high);
    x = (x - filling->pivot) * filling->scale;
    filling->strip->steps[step] = x = present ? x * present[step] : x;
    filling->squares = fused(x, x, filling->squares);
}

INLINED void filling_finish(const Filling *filling) {
    Strip *strip = filling->strip;
    strip->reach = root(filling->squares * 2.001);
    strip->taint += strip->reach;
    strip->low = filling->low;
    strip->high = filling->high;
}

INLINED void fill_strip(Strip *strip, const char *data, int64_t stride, int64_t rows,
                        const Vector *present) {
    Filling filling = filling_start(strip);
    int64_t step = 0;
    for (; step < rows / LANES; step++, data += LANES * stride)
        fill_step(&filling, step, EACH_LANE(value_at(data, stride, lane)), NULL);
    if (rows % LANES)
        fill_step(&filling, step, EACH_LANE(value_at(data, stride, lane < rows % LANES ? lane : 0)),
                  present);
    filling_finish(&filling);
}

/* Neighbouring columns of a matrix take half as many loads together. */
INLINED void fill_two_strips(Strip *strips, const char *data, int64_t stride) {
    Filling left = filling_start(&strips[0]), right = filling_start(&strips[1]);
    for (int64_t step = 0; step < STEPS; step++, data += LANES * stride) {
        Vector even = load_pairs(data, 2 * stride), odd = load_pairs(data + stride, 2 * stride);
        fill_step(&left, step, firsts(even, odd), NULL);
        fill_step(&right, step, seconds(even, odd), NULL);
    }
    filling_finish(&left);
    filling_finish(&right);
}

VECTORISED static void fill_tile(Tile *tile, int64_t start) {
    int64_t rows = tile->rows - start < TILE_ROWS ? tile->rows - start : TILE_ROWS;
    Strip *ones = tile->strips;
    tile->start = start;
    tile->steps = (rows + LANES - 1) / LANES;
    for (int64_t step = 0; step < tile->steps && start == 0; step++)
        ones->steps[step] = EACH_LANE(1);
    if (rows % LANES)
        ones->steps[tile->steps - 1] = EACH_LANE(lane < rows % LANES);
    for (int64_t i = 0; i < tile->count; i++) {
        int64_t stride = tile->columns[i].stride;
        const char *data = tile->columns[i].data + (start * stride);
        const Column *next = &tile->columns[i + 1];
        if (stride == sizeof(double))
            fill_strip(&ones[i + 1], data, sizeof(double), rows, ones->steps);
        else if (rows == TILE_ROWS && i + 1 < tile->count && next->stride == stride &&
                 next->data == next[-1].data + sizeof(double))
            fill_two_strips(&ones[++i], data, stride);
        else
            fill_strip(&ones[i + 1], data, stride, rows, ones->steps);
    }
}

/* A few rows give each range a start. */
VECTORISED static Tile tile_start(Arena *arena, Column *columns, int64_t count, int64_t rows) {
    Strip *strips = arena_allocate_data(arena, ((size_t)count + 2) * sizeof(Strip));
    memset(&strips[count + 1], 0, sizeof(Strip));
    strips[0].reach = EACH_LANE(sqrt(2.001 * STEPS));
    for (int64_t i = 0; i < count; i++) {
        Strip *strip = &strips[i + 1];
        Vector x = EACH_LANE(
            value_at(columns[i].data, columns[i].stride, lane * (rows - 1) / (LANES - 1)));
        strip->low = least(x, EACH_LANE(INFINITY));
        strip->high = greatest(x, EACH_LANE(-INFINITY));
        strip->taint = (Vector){0};
        strip->pivot = 0;
        strip->scale = 1;
    }
    return (Tile){columns, count, rows, .strips = strips};
}

VECTORISED static void read_range(const Strip *strip, Column *column) {
    Vector low = strip->low, high = strip->high;
    for (int64_t half = LANES / 2; half > 0; half /= 2) {
        low = least(low, EACH_LANE(low[lane ^ half]));
        high = greatest(high, EACH_LANE(high[lane ^ half]));
    }
    column->low = low[0];
    column->high = high[0];
}

VECTORISED static void finish_ranges(const Tile *tile) {
    for (int64_t i = 0; i < tile->count; i++) {
        read_range(&tile->strips[i + 1], &tile->columns[i]);
        for (int lane = 0; lane < LANES; lane++)
            if (isnan(tile->strips[i + 1].taint[lane]))
                tile->columns[i].low = tile->columns[i].high = NAN;
    }
}

static Wide *totals_start(Arena *arena, int64_t count) {
    size_t bytes = (size_t)count * sizeof(Wide);
    return memset(arena_allocate_data(arena, bytes), 0, bytes);
}

/* Asks for a column of the next tile, so that it arrives while this one is multiplied. The columns
 * of a matrix share cache lines, and each takes different rows. */
static inline void fetch_ahead(const Tile *tile, int64_t index) {
    if (index >= tile->count || tile->start + (2 * (int64_t)TILE_ROWS) > tile->rows)
        return;
    int64_t stride = tile->columns[index].stride;
    const char *data =
        tile->columns[index].data + ((tile->start + TILE_ROWS + (index % 4)) * stride);
    for (int64_t row = 0; row < TILE_ROWS; row += 4)
        __builtin_prefetch(data + (row * stride), 0, 2);
}

VECTORISED static void sum_first_moments(Arena *arena, Column *columns, int64_t count,
                                         bool has_weight, int64_t rows, double *sums) {
    Tile tile = tile_start(arena, columns, count + has_weight, rows);
    Wide *totals = totals_start(arena, count + 1);
    const Vector *weight = tile.strips[has_weight ? count + 1 : 0].steps;
    for (int64_t start = 0; start < rows; start += TILE_ROWS) {
        fill_tile(&tile, start);
        for (int64_t i = 0; i <= count; i++) {
            fetch_ahead(&tile, i);
            Vector high = {0}, low = {0};
            for (int64_t step = 0; step < tile.steps; step++) {
                Vector x = tile.strips[i].steps[step];
                Vector sum = high + (x * weight[step]), taken = sum - high;
                low += (high - (sum - taken)) + fused(x, weight[step], -taken);
                high = sum;
            }
            add_to_total(&totals[i], high, low);
        }
    }
    finish_ranges(&tile);
    for (int64_t i = 0; i <= count; i++)
        store_total(&totals[i], 1, 1, &sums[2 * i]);
}

/* The four products of two strips and two others. Each sum starts from a bias of twice the most
 * that it can come to, by Cauchy and Schwarz. It is then always the larger addend, and what an
 * addition loses takes two operations to find, where it would take five. */
INLINED void multiply_pairs(const Strip *a, const Strip *b, int64_t steps, Wide *totals) {
    Vector high[4], low[4];
    UNROLLED for (int k = 0; k < 4; k++) {
        high[k] = a[k / 2].reach * b[k % 2].reach;
        low[k] = (Vector){0};
    }
    _Pragma("GCC unroll 2") for (int64_t step = 0; step < steps; step++) {
        UNROLLED for (int k = 0; k < 4; k++) {
            Vector x = a[k / 2].steps[step], y = b[k % 2].steps[step];
            Vector sum = fused(x, y, high[k]);
            low[k] += fused(x, y, high[k] - sum);
            high[k] = sum;
        }
    }
    UNROLLED for (int k = 0; k < 4; k++)
        add_to_total(&totals[k], high[k] - (a[k / 2].reach * b[k % 2].reach), low[k]);
}

VECTORISED static void multiply_tile(const Tile *tile, Wide *totals) {
    int64_t done = 0;
    for (int64_t i = 0; i <= tile->count; i += 2) {
        for (int64_t k = 0; k <= i; k += 2, done++) {
            fetch_ahead(tile, done);
            if (tile->steps == STEPS)
                multiply_pairs(&tile->strips[i], &tile->strips[k], STEPS, &totals[4 * done]);
            else
                multiply_pairs(&tile->strips[i], &tile->strips[k], tile->steps, &totals[4 * done]);
        }
    }
    for (; done < tile->count; done++)
        fetch_ahead(tile, done);
}

/* Gives each column a frame that suits its range so far, as in passes/separate/moments.c, and says
 * whether any had to change. A pivot may stay anywhere in a range that lies within a factor of two.
 * A scale may stay while nothing can overflow or underflow, since the unit is applied at the end.
 */
VECTORISED static bool fit_frames(const Tile *tile, bool are_new) {
    bool has_changed = false;
    for (int64_t i = 0; i < tile->count; i++) {
        Strip *strip = &tile->strips[i + 1];
        Column *column = &tile->columns[i];
        read_range(strip, column);
        double nearer = column->low > 0 ? column->low : column->high;
        double further = column->low > 0 ? column->high : column->low;
        bool is_narrow = (column->low > 0 || column->high < 0) && isfinite(further) &&
                         0.5 * fabs(further) <= fabs(nearer);
        double pivot = are_new ? nearer : strip->pivot;
        column->pivot = is_narrow ? pivot : 0;
        double reach = fmax(fmax(column->high - column->pivot, column->pivot - column->low),
                            0x1p-52 * fabs(column->pivot));
        column->unit = ldexp(1, ilogb(fmin(fmax(reach, 0x1p-1000), 0x1p1000)));
        double size = strip->scale * column->unit;
        bool is_scaled = reach == 0 || (size > 0x1p-200 && size < 0x1p200);
        has_changed |= !is_scaled || strip->pivot != column->pivot;
        strip->pivot = column->pivot;
        strip->scale = is_scaled ? strip->scale : 1 / column->unit;
    }
    return has_changed;
}

/* What takes a strip's values to its column's unit. */
static double to_unit(const Tile *tile, int64_t index) {
    return index ? 1 / (tile->strips[index].scale * tile->columns[index - 1].unit) : 1;
}

/* The frames are a guess, so that the rows are read once. It is checked after 1, 2, 4 and so on
 * tiles, and a wrong one starts the sums again. */
VECTORISED static void sum_second_moments(Arena *arena, Column *columns, int64_t count,
                                          int64_t rows, double *sums) {
    Tile tile = tile_start(arena, columns, count, rows);
    int64_t width = count + 1, pairs = (width + 1) / 2, products = 2 * pairs * (pairs + 1);
    Wide *totals = totals_start(arena, products);
    fit_frames(&tile, true);
    for (int64_t done = 0; done * TILE_ROWS < rows;) {
        fill_tile(&tile, done++ * TILE_ROWS);
        multiply_tile(&tile, totals);
        bool is_due = (done & (done - 1)) == 0 || done * TILE_ROWS >= rows;
        if (!is_due || !fit_frames(&tile, false))
            continue;
        done = 0;
        memset(totals, 0, (size_t)products * sizeof(Wide));
        for (int64_t i = 1; i < width; i++)
            tile.strips[i].taint = (Vector){0};
    }
    finish_ranges(&tile);
    for (int64_t i = 0; i < width; i++) {
        for (int64_t k = 0; k <= i; k++) {
            const Wide *four = &totals[4 * (((i / 2) * ((i / 2) + 1) / 2) + (k / 2))];
            double *words = &sums[2 * ((i * width) + k)];
            store_total(&four[(2 * (i % 2)) + (k % 2)], to_unit(&tile, i), to_unit(&tile, k),
                        words);
            memmove(&sums[2 * ((k * width) + i)], words, 2 * sizeof(double));
        }
    }
}

static const Moments MOMENTS = {sum_first_moments, sum_second_moments};
