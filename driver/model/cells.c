/* The one pass over the rows. They are cut into chunks that stay in cache, and the chunks into runs
 * for the threads. Neither depends on the number of threads, and results are merged in order. */
#include <math.h>
#include <string.h>

#include "driver/model/model.h"
#include "runtime/threads.h"

enum {
    CHUNK_BYTES = 512 << 10,
    KEYED_CHUNK_BYTES = 2 << 20,   /* larger, so that each cell has many rows */
    SCANNED_CHUNK_BYTES = 8 << 20, /* a scan needs no cache, and fewer chunks take less merging */
    MOST_CHUNK_ROWS = 1 << 16,
    FEWEST_CHUNK_ROWS = 1024,
    LARGE_CELL = 64,
    MOST_LARGE_CELLS = MOST_CHUNK_ROWS / LARGE_CELL,
    MANY_CELLS = 4096,
    RUNS_IN_A_ROUND = 16,
    MOST_CHUNKS_IN_A_RUN = 64,
};

static size_t statistic_count(const PartCode *code) {
    return code->part->programs[PROGRAM_ACCUMULATE]->outputs.count;
}

static size_t input_count(const PartCode *code) {
    const Graph *const *programs = code->part->programs;
    return programs[programs[PROGRAM_KEYS] ? PROGRAM_KEYS : PROGRAM_RESIDUAL]->inputs.count;
}

Table cell_table_start(Arena *arena, const PartCode *code) {
    const Graph *accumulate = code->part->programs[PROGRAM_ACCUMULATE];
    size_t keys = code->key_count + 1, count = keys + statistic_count(code);
    Tensor *examples = NEW_ARRAY(arena, Tensor, count);
    for (size_t i = 0; i < count; i++)
        examples[i] = i < keys ? (Tensor){.dtype = SUFFICE_I64, .rank = 1}
                               : tensor_like(accumulate->outputs.items[i - keys].node);
    return table_start(arena, examples, count, keys);
}

static Tensor gathered(Arena *arena, const Tensor *source, const int64_t *rows, int64_t count) {
    Tensor shape = *source;
    shape.shape[0] = count;
    Tensor picked = tensor_allocate(arena, shape.dtype, shape.rank, shape.shape);
    rows_move(&picked, NULL, source, rows, count);
    return picked;
}

/* Cells of the table, and the rows of another that go with them. */
typedef struct {
    int64_t *own, *other, count;
} Pairs;

static void merge_pairs(Arena *arena, PartCode *code, const Tensor *own, const Tensor *other,
                        Pairs pairs) {
    size_t count = statistic_count(code);
    Tensor *inputs = NEW_ARRAY(arena, Tensor, 2 * count);
    int64_t work = 0;
    for (size_t i = 0; i < count; i++) {
        inputs[i] = gathered(arena, &own[i], pairs.own, pairs.count);
        inputs[count + i] = gathered(arena, &other[i], pairs.other, pairs.count);
        work += suffice_tensor_count(&inputs[i]);
    }
    const Tensor *merged = step_run(arena, &code->steps[PROGRAM_MERGE], work, inputs, 2 * count);
    for (size_t i = 0; i < count; i++)
        rows_move(&own[i], pairs.own, &merged[i], NULL, pairs.count);
}

void cells_absorb(Arena *scratch, PartCode *code, Table *cells, const Tensor *columns) {
    Arena *arena = arena_create(scratch);
    int64_t count = columns[0].shape[0], known = cells->rows;
    int64_t *places = NEW_ARRAY(arena, int64_t, 5 * (size_t)count);
    Pairs old = {places + count, places + (2 * count), 0};
    Pairs new = {places + (3 * count), places + (4 * count), 0};
    table_reserve(cells, count);
    table_locate(cells, columns, places);
    for (int64_t i = 0; i < count; i++) {
        Pairs *pairs = places[i] < known ? &old : &new;
        pairs->own[pairs->count] = places[i];
        pairs->other[pairs->count++] = i;
    }
    for (size_t i = cells->key_count; i < cells->column_count; i++) {
        if (columns[i].shape[0] != count)
            fail(SUFFICE_ERROR_VALUE, NOWHERE, "the statistics differ in their lengths");
        rows_move(&cells->columns[i], new.own, &columns[i], new.other, new.count);
    }
    for (int64_t done = 0; done < old.count; done += MANY_CELLS) {
        Arena *own = arena_create(arena);
        Pairs some = {old.own + done, old.other + done,
                      old.count - done < MANY_CELLS ? old.count - done : MANY_CELLS};
        merge_pairs(own, code, cells->columns + cells->key_count, columns + cells->key_count, some);
        arena_destroy(own);
    }
    arena_destroy(arena);
}

Tensor *part_rows(Arena *arena, const PartCode *code, const Tensor *rows, int64_t start,
                  int64_t end) {
    /* With room for the two inputs that give the cells. */
    Tensor *views = NEW_ARRAY(arena, Tensor, input_count(code) + 2);
    for (size_t i = 0; i < input_count(code); i++) {
        views[i] = rows_between(&rows[i], start, end + code->part->lag);
        if (!tensor_is_row_major(&views[i]))
            views[i] = tensor_copy(arena, &views[i], views[i].dtype);
    }
    return views;
}

/* Whether the statistics are finite and every guard has held, so that all rows were ordinary. */
static bool all_ordinary(const PartCode *code, const Tensor *statistics) {
    const Graph *accumulate = code->part->programs[PROGRAM_ACCUMULATE];
    bool is_ordinary = true;
    for (size_t i = 0; i < statistic_count(code); i++) {
        const Tensor *tensor = &statistics[i];
        int64_t count = suffice_tensor_count(tensor);
        for (int64_t k = 0; tensor->dtype == SUFFICE_F64 && k < count; k++)
            is_ordinary &= isfinite(((const double *)tensor->data)[k]) != 0;
        for (int64_t k = 0; tensor->dtype == SUFFICE_F32 && k < count; k++)
            is_ordinary &= isfinite(((const float *)tensor->data)[k]) != 0;
        if (tensor->dtype == SUFFICE_BOOL && strstr(accumulate->outputs.items[i].name, VALID_MARK))
            is_ordinary &= memchr(tensor->data, false, (size_t)count) == NULL;
    }
    return is_ordinary;
}

typedef struct {
    Arena *arena;
    Table cells;
    suffice_error *error;
} Run;

typedef struct {
    PartCode *code;
    const Tensor *rows;
    int64_t count, work, chunk_rows, run_rows;
    int64_t round_runs; /* how many are held at once, which changes no result */
    int64_t start;      /* of this round */
    Run runs[RUNS_IN_A_ROUND];
} Pass;

/* Room for the statistics of so many cells. */
static const Tensor *statistics_start(Arena *arena, const PartCode *code, int64_t cells) {
    Table all = cell_table_start(arena, code);
    table_reserve(&all, cells);
    table_truncate(&all, cells);
    return all.columns + all.key_count;
}

static void accumulate_cell(Arena *parent, const Pass *pass, const Tensor *rows, bool has_classes,
                            const Tensor *statistics, int64_t cell) {
    PartCode *code = pass->code;
    Arena *arena = arena_create(parent);
    if (!has_classes && part_scans(code)) {
        scan_rows(arena, code, pass->work, rows, statistics, cell);
    } else {
        const Tensor *one =
            step_run(arena, &code->steps[PROGRAM_ACCUMULATE], pass->work, rows, input_count(code));
        for (size_t i = 0; i < statistic_count(code); i++)
            rows_move(&statistics[i], &cell, &one[i], NULL, 1);
    }
    arena_destroy(arena);
}

/* How many rows have each of the small numbers. */
typedef struct {
    const int64_t *of_rows;
    int64_t counts[MOST_LARGE_CELLS];
    int64_t present[MOST_LARGE_CELLS], cells; /* the numbers that occur */
} Tally;

/* NULL unless the numbers are small, and so few that their cells are large. */
static Tally *tally_cells(Arena *arena, const Pass *pass, const Tensor *numbers) {
    Tally *tally = NEW(arena, Tally);
    const int64_t *of_rows = tally->of_rows = numbers->data;
    for (int64_t i = 0, count = numbers->shape[0]; i < count; i++) {
        if ((uint64_t)of_rows[i] >= MOST_LARGE_CELLS)
            return NULL;
        tally->counts[of_rows[i]]++;
    }
    for (int64_t number = 0; number < MOST_LARGE_CELLS; number++)
        if (tally->counts[number])
            tally->present[tally->cells++] = number;
    int64_t rows = pass->count < pass->chunk_rows ? pass->count : pass->chunk_rows;
    return tally->cells * LARGE_CELL <= rows ? tally : NULL;
}

/* Each row's place in the order of the cells. Moving the rows in this same loop would take twice as
 * long, for every count would wait on those stores. */
static const int64_t *find_places(Arena *arena, const Tally *tally, int64_t count) {
    int64_t next[MOST_LARGE_CELLS] = {0};
    int64_t *places = arena_allocate_data(arena, (size_t)count * sizeof(int64_t));
    for (int64_t number = 1; number < MOST_LARGE_CELLS; number++)
        next[number] = next[number - 1] + tally->counts[number - 1];
    const int64_t *of_rows = tally->of_rows;
    for (int64_t i = 0; i < count; i++)
        places[i] = next[of_rows[i]]++;
    return places;
}

/* Large cells are quicker to sort out and take one at a time, in vectors, than to scatter into. */
static const Tensor *accumulate_sorted(Arena *arena, const Pass *pass, const Tensor *rows,
                                       const Tally *tally, bool has_classes) {
    size_t inputs = input_count(pass->code);
    const int64_t *places = find_places(arena, tally, rows[0].shape[0]);
    Tensor *sorted = NEW_ARRAY(arena, Tensor, 2 * inputs), *own = sorted + inputs;
    for (size_t i = 0; i < inputs; i++) {
        sorted[i] = rows[i];
        if (!pass->code->accumulates[i])
            continue;
        sorted[i] = tensor_allocate(arena, rows[i].dtype, rows[i].rank, rows[i].shape);
        rows_move(&sorted[i], places, &rows[i], NULL, rows[i].shape[0]);
    }
    const Tensor *statistics = statistics_start(arena, pass->code, tally->cells);
    for (int64_t cell = 0, start = 0; cell < tally->cells; cell++) {
        int64_t end = start + tally->counts[tally->present[cell]];
        for (size_t i = 0; i < inputs; i++)
            own[i] = rows_between(&sorted[i], start, end);
        accumulate_cell(arena, pass, own, has_classes, statistics, cell);
        start = end;
    }
    return statistics;
}

/* Sets `keys` to those of the cells, and gives their statistics. */
static const Tensor *accumulate_by_key(Arena *arena, const Pass *pass, Tensor *rows,
                                       bool has_classes, Tensor *keys) {
    PartCode *code = pass->code;
    Step *step = has_classes ? &code->steps[PROGRAM_KEYS] : &code->plain_keys;
    size_t inputs = input_count(code), count = step->graph->outputs.count;
    const Tensor *of_rows = step_run(arena, step, pass->work, rows, inputs);
    /* With a lag there are more rows than terms, and they have to stay in order. */
    bool may_sort = of_rows[0].shape[0] == rows[0].shape[0];
    /* One key of small numbers, as groups and labels are, needs no hashing. */
    bool is_one = count == 1 && of_rows->dtype == SUFFICE_I64 && of_rows->rank == 1;
    const Tally *tally = may_sort && is_one ? tally_cells(arena, pass, of_rows) : NULL;
    if (tally) {
        keys[0] = suffice_tensor_view(tally->present, SUFFICE_I64, 1, &tally->cells);
        return accumulate_sorted(arena, pass, rows, tally, has_classes);
    }
    Table distinct = table_start(arena, of_rows, count, count);
    Tensor cell_of_row = tensor_allocate(arena, SUFFICE_I64, 1, of_rows[0].shape);
    table_locate(&distinct, of_rows, cell_of_row.data);
    memcpy(keys, distinct.columns, count * sizeof(Tensor));
    tally = may_sort ? tally_cells(arena, pass, &cell_of_row) : NULL;
    if (tally)
        return accumulate_sorted(arena, pass, rows, tally, has_classes);
    rows[inputs] = cell_of_row;
    rows[inputs + 1] = distinct.columns[0];
    return step_run(arena, &code->steps[PROGRAM_ACCUMULATE_CELLS], pass->work, rows, inputs + 2);
}

/* A chunk's cells, as the columns of a table of cells. Without classes, all rows are taken for
 * ordinary. */
static Tensor *accumulate_chunk(Arena *arena, const Pass *pass, Tensor *rows, bool has_classes) {
    PartCode *code = pass->code;
    size_t keys = code->key_count;
    Tensor *columns = NEW_ARRAY(arena, Tensor, keys + 1 + statistic_count(code));
    const Tensor *statistics;
    if (has_classes || keys) {
        statistics = accumulate_by_key(arena, pass, rows, has_classes, columns);
    } else {
        statistics = statistics_start(arena, code, 1);
        accumulate_cell(arena, pass, rows, false, statistics, 0);
    }
    int64_t cells = keys ? columns[0].shape[0] : 1;
    if (!has_classes)
        columns[keys] =
            suffice_tensor_view(NEW_ARRAY(arena, int64_t, (size_t)cells), SUFFICE_I64, 1, &cells);
    memcpy(columns + keys + 1, statistics, statistic_count(code) * sizeof(Tensor));
    return columns;
}

static void add_chunks(Arena *scratch, const Pass *pass, Table *cells, int64_t start) {
    int64_t end = start + pass->run_rows < pass->count ? start + pass->run_rows : pass->count;
    for (; start < end; start += pass->chunk_rows) {
        Arena *arena = arena_create(scratch);
        int64_t stop = start + pass->chunk_rows < end ? start + pass->chunk_rows : end;
        Tensor *rows = part_rows(arena, pass->code, pass->rows, start, stop);
        const Tensor *columns = accumulate_chunk(arena, pass, rows, false);
        if (!all_ordinary(pass->code, columns + cells->key_count))
            columns = accumulate_chunk(arena, pass, rows, true);
        cells_absorb(arena, pass->code, cells, columns);
        arena_destroy(arena);
    }
}

static void run_task(void *context, int64_t block, int thread) {
    (void)thread;
    Pass *pass = context;
    Run *run = &pass->runs[block];
    Guard guard;
    if (GUARD_FAILED(&guard)) {
        run->error = guard.error;
        return;
    }
    run->cells = cell_table_start(run->arena, pass->code);
    add_chunks(guard_arena(&guard), pass, &run->cells, pass->start + (block * pass->run_rows));
    guard_leave(&guard);
}

static void run_round(Arena *scratch, Pass *pass, Table *cells,
                      const suffice_run_options *options) {
    Arena *arena = arena_create(scratch);
    int64_t runs = (pass->count - pass->start + pass->run_rows - 1) / pass->run_rows;
    runs = runs < pass->round_runs ? runs : pass->round_runs;
    for (int64_t i = 0; i < runs; i++)
        pass->runs[i] = (Run){.arena = arena_create(arena)};
    threads_run(options->threads, runs, run_task, pass);
    suffice_error *first = NULL;
    for (int64_t i = 0; i < runs; i++) {
        if (first)
            suffice_error_free(pass->runs[i].error);
        else
            first = pass->runs[i].error;
    }
    if (first)
        fail_with(first);
    for (int64_t i = 0; i < runs; i++)
        cells_absorb(arena, pass->code, cells, pass->runs[i].cells.columns);
    arena_destroy(arena);
}

void cells_add_rows(Arena *scratch, PartCode *code, Table *cells, const Tensor *rows,
                    const suffice_run_options *options) {
    Pass pass = {code, rows, .count = rows[0].shape[0] - code->part->lag};
    int64_t width = 0;
    for (size_t i = 0; i < input_count(code); i++)
        width += (int64_t)(row_bytes(&rows[i]) / suffice_dtype_size(rows[i].dtype));
    pass.work = pass.count * width;
    int64_t bytes = part_scans(code) ? SCANNED_CHUNK_BYTES : CHUNK_BYTES;
    bytes = code->key_count ? KEYED_CHUNK_BYTES : bytes;
    pass.chunk_rows = (bytes / (int64_t)sizeof(double) / (width + !width)) & -64;
    pass.chunk_rows = pass.chunk_rows > FEWEST_CHUNK_ROWS ? pass.chunk_rows : FEWEST_CHUNK_ROWS;
    pass.chunk_rows = pass.chunk_rows < MOST_CHUNK_ROWS ? pass.chunk_rows : MOST_CHUNK_ROWS;
    int64_t chunks = ((pass.count / pass.chunk_rows) / RUNS_IN_A_ROUND) + 1;
    pass.run_rows =
        pass.chunk_rows * (chunks < MOST_CHUNKS_IN_A_RUN ? chunks : MOST_CHUNKS_IN_A_RUN);
    for (; pass.start < pass.count; pass.start += pass.round_runs * pass.run_rows) {
        /* A run's table of many cells is large, so there is then only one for each thread. */
        bool is_large = code->key_count && (pass.start == 0 || cells->rows > MANY_CELLS);
        int threads = threads_available(options->threads);
        pass.round_runs = is_large && threads < RUNS_IN_A_ROUND ? threads : RUNS_IN_A_ROUND;
        poll_interrupt(options);
        run_round(scratch, &pass, cells, options);
    }
}
