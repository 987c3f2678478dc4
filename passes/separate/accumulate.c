/* The programs that read rows. Accumulation finds the ranges first, and then the moments about the
 * pivots that those give, so it is meant for as many rows as stay in cache. */
#include "ir/formula.h"
#include "passes/separate/separator.h"

enum {
    MOST_SINGLE_MOMENTS = 10, /* past this many, a table drives one loop in place of many sums */
    CLASS_HASHES = 31,
};

typedef struct {
    const Needs *needs;
    Graph *graph;
    Arena *scratch;
    Copy copy;         /* from the data graph */
    const Node *rows;  /* the extent */
    const Node *cells; /* likewise */
    const Node *cell;  /* of each row; NULL when there is just one */
    Map statistics;
    const Map *left_out; /* the inputs of statistics that are not to be given; may be NULL */
} Reader;

static Reader reader_start(const Needs *needs) {
    const Separator *separator = needs->separator;
    Arena *scratch = separator->arena;
    Graph *graph = graph_create(needs->arena);
    Reader reader = {needs, graph, scratch, copy_start(scratch, graph),
                     .statistics = {.arena = scratch}};
    for (size_t i = 0; i < separator->row_inputs.count; i++)
        if (node_extent(separator->row_inputs.items[i], 0) == needs->span->size)
            copy_node(&reader.copy, separator->data->inputs.items[i]);
    reader.rows = copy_node(&reader.copy, needs->span->extent);
    reader.cells = build_i64(graph, 1);
    graph->returns_tuple = true;
    return reader;
}

static const Node *column_of(Reader *reader, const Leaf *leaf) {
    return copy_node(&reader->copy, leaf->data);
}

static bool is_left_out(const Reader *reader, const Node *input) {
    return reader->left_out && node_map_get(reader->left_out, input);
}

static void give(Reader *reader, const Node *input, const Node *value) {
    name_statistic(&reader->statistics, input, value);
    if (!is_left_out(reader, input))
        graph_add_output(reader->graph, OUTPUT_RESULT, input->text, value);
}

static const Graph *reader_finish(const Reader *reader) {
    graph_finish(reader->graph);
    return reader->graph;
}

/* Reduces the rows of each cell. The operands have their rows first. */
static const Node *by_cell(const Reader *reader, Op reduction, const Node *const *operands,
                           size_t count) {
    Graph *graph = reader->graph;
    const Shape *shape = shape_with(graph, operands[0]->type.shape, 0, reader->cells);
    if (reduction == OP_SUM_WIDE)
        shape = shape_appended(graph, shape, build_i64(graph, 2));
    if (!reader->cell)
        return build_broadcast(graph, build_with(graph, reduction, 1, operands, count), shape,
                               all_axes(shape->rank) & ~1U);
    const Node *all[] = {operands[0], operands[count - 1], reader->cell};
    all[count] = reader->cell;
    return build_scatter(graph, reduction, (Type){operands[0]->type.dtype, shape}, all, count + 1);
}

/* A statistic of each cell, for each of its rows. */
static const Node *for_each_row(const Reader *reader, const Node *statistic) {
    Graph *graph = reader->graph;
    if (reader->cell)
        return BUILD(graph, OP_TAKE, statistic, reader->cell);
    const Shape *shape = shape_with(graph, statistic->type.shape, 0, reader->rows);
    return build_broadcast(graph, BUILD(graph, OP_TAKE, statistic, build_i64(graph, 0)), shape,
                           all_axes(shape->rank) & ~1U);
}

static void give_extremes(Reader *reader, Leaves leaves, bool high) {
    for (size_t i = 0; i < leaves.count; i++) {
        const Leaf *leaf = leaves.items[i];
        const Node *column = column_of(reader, leaf);
        Op of_bools = high ? OP_ANY : OP_ALL, of_numbers = high ? OP_MAX : OP_MIN;
        Op reduction = column->type.dtype == SUFFICE_BOOL ? of_bools : of_numbers;
        give(reader, high ? leaf->high : leaf->low, by_cell(reader, reduction, NODES(column)));
    }
}

static Wide exactly(Graph *graph, const Node *x) {
    return (Wide){x, build_number(graph, SUFFICE_F64, 0)};
}

/* The sums of one column or several, as [cells, columns, 2]. */
static const Node *sums_of(const Reader *reader, Wide terms) {
    Graph *graph = reader->graph;
    const Node *sums = by_cell(reader, OP_SUM_WIDE, NODES(terms.high, terms.low));
    if (node_rank(sums) == 3)
        return sums;
    const Node *extents[] = {reader->cells, build_i64(graph, 1), build_i64(graph, 2)};
    return build_reshape(graph, sums, graph_shape(graph, 3, extents));
}

/* An f64 for each cell, in the shape that sums_of gives. */
static const Node *as_sums(const Reader *reader, const Node *values) {
    return wide_join(reader->graph, exactly(reader->graph, as_columns(reader->graph, values, 1)));
}

static const Node *sum_of_weights(const Reader *reader, const Node *weight) {
    if (weight && !reader->cell && (weight->op == OP_LOG || weight->op == OP_LOG1P))
        return as_sums(reader, by_cell(reader, weight->op == OP_LOG ? OP_SUM_LOG : OP_SUM_LOG1P,
                                       NODES(weight->operands[0])));
    if (weight)
        return sums_of(reader, exactly(reader->graph, weight));
    const Node *count = named_statistic(&reader->statistics, reader->needs->span->count);
    return as_sums(reader, build_astype(reader->graph, count, SUFFICE_F64));
}

static const Node *sum_of_fine_logs(const Reader *reader, const Node *log, const Node *weight) {
    Graph *graph = reader->graph;
    Wide parts = fine_log(graph, log->operands[0]);
    if (weight || reader->cell) {
        Wide logs = wide_sum(graph, exactly(graph, parts.high), exactly(graph, parts.low));
        return sums_of(reader, weight ? wide_scaled(graph, logs, weight) : logs);
    }
    /* The remainder is a small term plus a log, and a sum of logs has a quicker way. */
    Wide small = wide_split(graph, sum_of_weights(reader, parts.low->operands[1]));
    Wide large = wide_split(graph, sums_of(reader, (Wide){parts.high, parts.low->operands[0]}));
    return wide_join(graph, wide_sum(graph, large, small));
}

static const Node *first_moments(Reader *reader, const Block *block, const Node *weight) {
    Graph *graph = reader->graph;
    Nodes parts = {0};
    PUSH(reader->scratch, &parts, sum_of_weights(reader, weight));
    for (size_t i = 0; i < block->leaves.count; i++) {
        const Node *column = column_of(reader, block->leaves.items[i]);
        if (block->leaves.items[i]->is_fine_log) {
            PUSH(reader->scratch, &parts, sum_of_fine_logs(reader, column, weight));
            continue;
        }
        if (!weight && node_rank(column) == 1) {
            PUSH(reader->scratch, &parts, sum_of_weights(reader, column));
            continue;
        }
        if (node_rank(column) > 1)
            column = as_columns(graph, column, leaf_width(block->leaves.items[i]));
        Wide terms = exactly(graph, column);
        if (weight)
            terms = wide_scaled(graph, terms, spread(graph, weight, column->type.shape));
        PUSH(reader->scratch, &parts, sums_of(reader, terms));
    }
    return build_with(graph, OP_CONCATENATE, 1, parts.items, parts.count);
}

/* A leaf in its frame. Its value is rounded once, and is then moved and scaled exactly. */
static const Node *measured(Reader *reader, const Block *block, size_t index) {
    Graph *graph = reader->graph;
    const Leaf *leaf = block->leaves.items[index];
    const Node *pivots = named_statistic(&reader->statistics, block->pivot);
    const Node *scales =
        FORMULA(graph, "unit: stored(1 / unit)", named_statistic(&reader->statistics, block->unit));
    const Node *column = column_of(reader, leaf);
    Wide parts = leaf->is_fine_log ? fine_log(graph, column->operands[0]) : (Wide){column, NULL};
    column = BUILD(graph, OP_SUB, parts.high,
                   for_each_row(reader, leaf_part(graph, pivots, block, index)));
    if (parts.low)
        column = BUILD(graph, OP_ADD, column, parts.low);
    return BUILD(graph, OP_MUL, column,
                 for_each_row(reader, leaf_part(graph, scales, block, index)));
}

/* The distinct products of a block's columns, and which of them each moment is. */
typedef struct {
    int64_t count;
    int64_t *factors[MAX_DEGREE]; /* for each product, its columns in rising order */
    Tensor places;
} Products;

static Products list_products(Arena *arena, const Block *block) {
    int64_t shape[MAX_DEGREE];
    for (int k = 0; k < block->degree; k++)
        shape[k] = block->width;
    Products products = {.places = tensor_allocate(arena, SUFFICE_I64, block->degree, shape)};
    int64_t *places = products.places.data, total = suffice_tensor_count(&products.places);
    for (int k = 0; k < block->degree; k++)
        products.factors[k] = NEW_ARRAY(arena, int64_t, (size_t)total);
    for (int64_t moment = 0; moment < total; moment++) {
        int64_t columns[MAX_DEGREE], sorted = 0, rest = moment;
        for (int k = 0; k < block->degree; k++, rest /= block->width) {
            int place = k;
            for (; place > 0 && columns[place - 1] > rest % block->width; place--)
                columns[place] = columns[place - 1];
            columns[place] = rest % block->width;
        }
        for (int k = 0; k < block->degree; k++)
            sorted = (sorted * block->width) + columns[k];
        for (int k = 0; k < block->degree && sorted == moment; k++)
            products.factors[k][products.count] = columns[k];
        places[moment] = sorted == moment ? products.count++ : places[sorted];
    }
    return products;
}

static Wide times(Graph *graph, Wide product, const Node *factor) {
    return product.high ? wide_scaled(graph, product, factor) : exactly(graph, factor);
}

static const Node *single_moments(Reader *reader, const Block *block, const Products *products,
                                  const Node *weight) {
    Graph *graph = reader->graph;
    Nodes parts = {0};
    PUSH(reader->scratch, &parts, sum_of_weights(reader, NULL));
    if (weight)
        parts.items[0] = sums_of(reader, exactly(graph, weight));
    for (int64_t i = 1; i < products->count; i++) {
        Wide product = exactly(graph, weight);
        for (int k = 0; k < block->degree; k++)
            if (products->factors[k][i] > 0)
                product = times(graph, product,
                                measured(reader, block, (size_t)products->factors[k][i] - 1));
        PUSH(reader->scratch, &parts, sums_of(reader, product));
    }
    return build_with(graph, OP_CONCATENATE, 1, parts.items, parts.count);
}

/* Each product takes a whole pass over the stored columns. As one array operation, or a `for` that
 * would become one, they would share tiles too short to repay summing each one's lanes. */
static const Node *tabled_moments(Reader *reader, const Block *block, const Products *products,
                                  const Node *weight) {
    Graph *graph = reader->graph;
    Nodes parts = {0};
    const Shape *one = graph_shape(graph, 2, (const Node *[]){build_i64(graph, 1), reader->rows});
    PUSH(reader->scratch, &parts, build_full(graph, build_number(graph, SUFFICE_F64, 1), one));
    for (size_t i = 0; i < block->leaves.count; i++) {
        const Leaf *leaf = block->leaves.items[i];
        const Node *columns = as_columns(graph, measured(reader, block, i), leaf_width(leaf));
        PUSH(reader->scratch, &parts, move_axis(graph, columns, 0, 1));
    }
    const Node *columns =
        BUILD(graph, OP_STORED, build_with(graph, OP_CONCATENATE, 0, parts.items, parts.count));
    if (weight && weight->op != OP_INPUT)
        weight = BUILD(graph, OP_STORED, weight);

    const Node *extents[] = {build_i64(graph, products->count), reader->cells, build_i64(graph, 2)};
    const Node *sums =
        build_full(graph, build_number(graph, SUFFICE_F64, 0), graph_shape(graph, 3, extents));
    graph_open_region(graph);
    const Node *index = build_parameter(graph, scalar_type(SUFFICE_I64));
    const Node *so_far = build_parameter(graph, sums->type);
    Wide product = exactly(graph, weight);
    for (int k = 0; k < block->degree; k++) {
        Tensor table = suffice_tensor_view(products->factors[k], SUFFICE_I64, 1, &products->count);
        const Node *column = BUILD(graph, OP_TAKE, build_array(graph, &table), index);
        product = times(graph, product, BUILD(graph, OP_TAKE, columns, column));
    }
    const Node *sum = by_cell(reader, OP_SUM_WIDE, NODES(product.high, product.low));
    const Node *next = BUILD(graph, OP_ADD, index, build_i64(graph, 1));
    Region *body = graph_close_region(graph, NODES(BUILD(graph, OP_LESS, next, extents[0]), next,
                                                   BUILD(graph, OP_PUT, so_far, sum, index)));
    const Node *loop = build_loop(graph, OP_WHILE, build_bool(graph, true), body,
                                  NODES(build_i64(graph, 0), sums));
    return move_axis(graph, build_get(graph, loop, 1), 0, 1);
}

static const Node *higher_moments(Reader *reader, const Block *block, const Node *weight) {
    Graph *graph = reader->graph;
    Products products = list_products(reader->scratch, block);
    bool is_few = products.count <= MOST_SINGLE_MOMENTS;
    for (size_t i = 0; i < block->leaves.count; i++)
        is_few &= node_rank(block->leaves.items[i]->data) == 1;
    const Node *sums = is_few ? single_moments(reader, block, &products, weight)
                              : tabled_moments(reader, block, &products, weight);
    const Node *moments =
        BUILD(graph, OP_TAKE, move_axis(graph, sums, 1, 0), build_array(graph, &products.places));
    return move_axis(graph, moments, block->degree, 0);
}

static void give_block(Reader *reader, const Block *block) {
    Graph *graph = reader->graph;
    const Node *weight = block->weight ? copy_node(&reader->copy, block->weight) : NULL;
    if (block->degree < 2) {
        const Node *moments = first_moments(reader, block, weight);
        give(reader, block->moments,
             block->degree ? moments : build_pick(graph, moments, 1, build_i64(graph, 0)));
        return;
    }
    Frame frame = block_frame(graph, block, &reader->statistics, NULL);
    give(reader, block->pivot, frame.pivot);
    give(reader, block->unit, frame.unit);
    give(reader, block->moments, higher_moments(reader, block, weight));
}

static const Graph *give_statistics(Reader *reader) {
    const Needs *needs = reader->needs;
    Graph *graph = reader->graph;
    const Node *ones = build_full(graph, build_i64(graph, 1), graph_shape(graph, 1, &reader->rows));
    give(reader, needs->span->count,
         reader->cell ? by_cell(reader, OP_SUM, NODES(ones))
                      : build_stack(graph, NODES(reader->rows)));
    give_extremes(reader, needs->lows, false);
    give_extremes(reader, needs->highs, true);
    for (size_t i = 0; i < needs->totals.count; i++) {
        const Leaf *leaf = needs->totals.items[i];
        give(reader, leaf->total, by_cell(reader, OP_SUM, NODES(column_of(reader, leaf))));
    }
    for (size_t i = 0; i < needs->blocks.count; i++)
        if (!is_left_out(reader, needs->blocks.items[i]->moments))
            give_block(reader, needs->blocks.items[i]);
    return reader_finish(reader);
}

const Graph *build_accumulate_program(const Needs *needs, bool has_cells) {
    Reader reader = reader_start(needs);
    if (has_cells)
        reader.cell = build_reshape(reader.graph, take_cells(reader.graph, &reader.cells),
                                    graph_shape(reader.graph, 1, &reader.rows));
    return give_statistics(&reader);
}

const Graph *build_rest_program(const Needs *needs, Nodes arrays, const Map *scanned) {
    Reader reader = reader_start(needs);
    reader.left_out = scanned;
    for (size_t i = 0; i < arrays.count; i++)
        graph_add_output(reader.graph, OUTPUT_RESULT, NULL,
                         copy_node(&reader.copy, arrays.items[i]));
    return give_statistics(&reader);
}

/* What sets rows that are not ordinary apart, from those that are and from each other. */
typedef struct {
    const Node *is_odd, *has_nan, *hash;
    Map seen;
} Oddness;

static void sign_column(Reader *reader, Oddness *oddness, const Node *data, bool is_guard) {
    if (!data || node_map_get(&oddness->seen, data) || (!is_guard && !node_is_float(data)))
        return;
    node_map_put(&oddness->seen, data, data);
    Graph *graph = reader->graph;
    const Node *column = copy_node(&reader->copy, data), *parts[3];
    if (is_guard)
        column = FORMULA(graph, "valid: 1 / f64(valid)", column);
    build_formulas(
        graph,
        "x: ~(abs(x) < inf), x != x,"
        "i64(x == 0) + 2 * i64(x == inf) + 3 * i64(x == -inf) + 4 * i64(x != x) + 5 * i64(x < 0)",
        NODES(column), parts);
    oddness->is_odd = BUILD(graph, OP_OR, oddness->is_odd, reduce_inner(graph, OP_ANY, parts[0]));
    if (!is_guard)
        oddness->has_nan =
            BUILD(graph, OP_OR, oddness->has_nan, reduce_inner(graph, OP_ANY, parts[1]));
    oddness->hash =
        FORMULA(graph, "hash, code, modulus: remainder(hash * 11 + code, modulus)", oddness->hash,
                reduce_inner(graph, OP_SUM, parts[2]), build_i64(graph, CLASS_HASHES));
}

static const Node *classes(Reader *reader) {
    const Needs *needs = reader->needs;
    Graph *graph = reader->graph;
    Oddness oddness = {build_bool(graph, false),
                       build_bool(graph, false),
                       build_i64(graph, 0),
                       {.arena = reader->scratch}};
    for (size_t i = 0; i < needs->lows.count; i++)
        sign_column(reader, &oddness, needs->lows.items[i]->data, needs->lows.items[i]->is_guard);
    for (size_t i = 0; i < needs->highs.count; i++)
        sign_column(reader, &oddness, needs->highs.items[i]->data, false);
    for (size_t i = 0; i < needs->blocks.count; i++) {
        const Block *block = needs->blocks.items[i];
        sign_column(reader, &oddness, block->weight, false);
        for (size_t k = 0; k < block->leaves.count; k++)
            sign_column(reader, &oddness, block->leaves.items[k]->data, false);
    }
    const Node *class = FORMULA(graph, "odd, nans, hash: i64(odd) * (hash * 2 + i64(nans) + 1)",
                                oddness.is_odd, oddness.has_nan, oddness.hash);
    return build_full(graph, class, graph_shape(graph, 1, &reader->rows));
}

const Graph *build_keys_program(const Needs *needs) {
    Reader reader = reader_start(needs);
    for (size_t i = 0; i < needs->keys.count; i++) {
        const Leaf *leaf = needs->keys.items[i];
        give(&reader, leaf->key, build_astype(reader.graph, column_of(&reader, leaf), SUFFICE_I64));
    }
    graph_add_output(reader.graph, OUTPUT_RESULT, CLASS_OUTPUT, classes(&reader));
    return reader_finish(&reader);
}

const Graph *build_residual_program(const Needs *needs) {
    Reader reader = reader_start(needs);
    for (size_t i = 0; i < needs->kept.count; i++)
        give(&reader, needs->kept.items[i]->kept, column_of(&reader, needs->kept.items[i]));
    return reader_finish(&reader);
}
