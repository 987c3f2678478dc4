/* One cell's statistics by a part's scans, and its program for the rest. */
#include "driver/model/model.h"
#include "driver/model/products/products.h"
#include "ir/verify.h"

static const Moments *widest(void) {
    return moments_in_avx512() ? moments_in_avx512() : moments_in_avx2();
}

bool part_scans(const PartCode *code) { return code->part->scanning.rest && widest(); }

static int64_t width_of(const Tensor *array) { return array->rank > 1 ? array->shape[1] : 1; }

/* Where one cell's statistics go. */
typedef struct {
    const Tensor *statistics;
    int64_t cell;
} Target;

/* NULL for the place -1. */
static void *room_for(Target target, int place) {
    if (place < 0)
        return NULL;
    return (char *)target.statistics[place].data +
           (target.cell * target.statistics[place].strides[0]);
}

static void give_ranges(const Scanning *scanning, const Tensor *arrays, int first, int end,
                        const Column *column, Target target) {
    for (int i = first; i < end; i++) {
        double *low = room_for(target, scanning->lows.items[i]);
        double *high = room_for(target, scanning->highs.items[i]);
        for (int64_t k = 0; k < width_of(&arrays[i]); k++, column++) {
            if (low)
                low[k] = column->low;
            if (high)
                high[k] = column->high;
        }
    }
}

static void run_scan(Arena *arena, const Scanning *scanning, const Scan *scan, const Tensor *arrays,
                     Target target) {
    int end = scan->first + scan->count + scan->has_weight;
    int64_t count = 0, rows = arrays[scan->first].shape[0];
    for (int i = scan->first; i < end; i++)
        count += width_of(&arrays[i]);
    Column *columns = NEW_ARRAY(arena, Column, (size_t)count), *next = columns;
    for (const Tensor *array = &arrays[scan->first]; array < &arrays[end]; array++)
        for (int64_t k = 0; k < width_of(array); k++)
            *next++ = (Column){(const char *)array->data + (k * array->strides[array->rank - 1]),
                               .stride = array->strides[0]};
    double *sums = scan->moments < 0 ? NEW_ARRAY(arena, double, 2 * ((size_t)count + 1))
                                     : room_for(target, scan->moments);
    if (scan->degree < 2)
        widest()->first(arena, columns, count - scan->has_weight, scan->has_weight, rows, sums);
    else
        widest()->second(arena, columns, count, rows, sums);
    double *pivots = room_for(target, scan->pivot), *units = room_for(target, scan->unit);
    for (int64_t k = 0; pivots && units && k <= count; k++) {
        pivots[k] = k ? columns[k - 1].pivot : 0;
        units[k] = k ? columns[k - 1].unit : 1;
    }
    give_ranges(scanning, arrays, scan->first, end, columns, target);
}

void scan_rows(Arena *arena, PartCode *code, int64_t work, const Tensor *rows,
               const Tensor *statistics, int64_t cell) {
    const Scanning *scanning = &code->part->scanning;
    const Graph *accumulate = code->part->programs[PROGRAM_ACCUMULATE], *rest = scanning->rest;
    const Tensor *outputs = step_run(arena, &code->rest, work, rows, rest->inputs.count);
    ((int64_t *)statistics[0].data)[cell] = rows[0].shape[0] - code->part->lag;
    for (size_t i = scanning->lows.count; i < rest->outputs.count; i++) {
        int place = graph_output_named(accumulate, OUTPUT_RESULT, rest->outputs.items[i].name);
        rows_move(&statistics[place], &cell, &outputs[i], NULL, 1);
    }
    for (size_t i = 0; i < scanning->scans.count; i++)
        run_scan(arena, scanning, &scanning->scans.items[i], outputs, (Target){statistics, cell});
}
