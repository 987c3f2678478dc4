/* A plain model has a fixed table of cells: one for the ordinary rows of each combination of keys,
 * and then one for the others of each. Its graphs do what cells.c does for a bound model. */
#include "driver/model_plain.h"

#include <string.h>

#include "driver/arguments.h"
#include "driver/model/grid.h"
#include "driver/model/model.h"
#include "ir/evaluate.h"
#include "ir/formula.h"
#include "ir/rewrite.h"
#include "ir/verify.h"

enum { CHUNK_ROWS = 4096 };

static const Node *substitute(Rewrite *rewrite, const Node *old) {
    const Node *const *arguments = rewrite->state;
    const Nodes *inputs = &rewrite->from->inputs;
    for (size_t i = 0; i < inputs->count && op_family(old->op) == FAMILY_LEAF; i++) {
        if (inputs->items[i] == old && arguments[i])
            return arguments[i];
        for (int axis = 0; old->op == OP_SIZE && arguments[i] && axis < node_rank(arguments[i]);
             axis++)
            if (node_extent(inputs->items[i], axis) == old)
                return node_extent(arguments[i], axis);
    }
    return rewrite_copy(rewrite, old);
}

/* Copies a graph's work into another, and gives its outputs. An input with no argument stays one.
 */
static const Node **apply(Graph *to, const Graph *from, const Node **arguments) {
    Rewrite rewrite = rewrite_start(to->arena, from, to, substitute, (void *)arguments);
    rewrite_nodes(&rewrite, from->root, NULL);
    const Node **outputs = NEW_ARRAY(to->arena, const Node *, from->outputs.count);
    for (size_t i = 0; i < from->outputs.count; i++)
        outputs[i] = rewritten(&rewrite, from->outputs.items[i].node);
    return outputs;
}

typedef struct {
    Arena *arena;
    const Separation *separation;
    const Graph *const *programs;
    Grid grid;
    suffice_argument *state;
    size_t count;
} Maker;

static const Part *only_part(const suffice_model *model) {
    const Plan *plan = model->plan;
    const Separation *separation = &plan->separation;
    if (separation->leftovers.count)
        fail(SUFFICE_ERROR_UNSUPPORTED, separation->leftovers.items[0].position,
             "a statistics struct cannot hold the rows that %s needs: %s",
             separation->leftovers.items[0].expression, separation->leftovers.items[0].reason);
    const char *obstacle = NULL;
    if (separation->edge > 0)
        obstacle = "lags";
    else if (plan->sets.count != 1 || separation->parts.count != 1 ||
             !separation->parts.items[0].programs[PROGRAM_ACCUMULATE] ||
             !suffice_model_reduced(model))
        obstacle = "anything but sums over one set of rows";
    if (obstacle)
        fail(SUFFICE_ERROR_UNSUPPORTED, NOWHERE, "a statistics struct cannot hold %s", obstacle);
    return &separation->parts.items[0];
}

static Maker maker_start(Arena *arena, const suffice_model *model) {
    const Part *part = only_part(model);
    const Graph *const *programs = part->programs;
    Grid grid = grid_of_part(arena, part, model->plan->separation.evaluate);
    const Graph *by_cell = programs[PROGRAM_ACCUMULATE_CELLS];
    Maker maker = {arena, &model->plan->separation, programs, grid,
                   .count = by_cell->outputs.count};
    const int64_t *zeros = NEW_ARRAY(arena, int64_t, (size_t)grid.cells);
    Tensor *inputs = NEW_ARRAY(arena, Tensor, by_cell->inputs.count);
    for (size_t i = 0; i < by_cell->inputs.count; i++) {
        Tensor like = tensor_like(by_cell->inputs.items[i]);
        like.shape[0] = i + 1 == by_cell->inputs.count ? grid.cells : 0;
        inputs[i] = suffice_tensor_view(zeros, like.dtype, like.rank, like.shape);
    }
    Tensor *empty = NEW_ARRAY(arena, Tensor, maker.count);
    graph_evaluate(arena, by_cell, inputs, &(suffice_run_options){0}, empty);
    maker.state = NEW_ARRAY(arena, suffice_argument, maker.count);
    for (size_t i = 0; i < maker.count; i++)
        maker.state[i] = (suffice_argument){
            .name = strrchr(by_cell->outputs.items[i].name, '.') + 1, .tensor = empty[i]};
    return maker;
}

/* Has room for a second state after it. */
static const Node **take_state(const Maker *maker, Graph *graph, const char *prefix) {
    const Node **state = NEW_ARRAY(maker->arena, const Node *, 2 * maker->count);
    for (size_t i = 0; i < maker->count; i++)
        state[i] =
            build_input(graph, arena_printf(maker->arena, "%s%s", prefix, maker->state[i].name),
                        build_array(graph, &maker->state[i].tensor)->type, INPUT_STATE);
    return state;
}

static const Node **merged(const Maker *maker, Graph *graph, const Node **state,
                           const Node **other) {
    for (size_t i = 0; i < maker->count; i++)
        state[maker->count + i] = other[i];
    return apply(graph, maker->programs[PROGRAM_MERGE], state);
}

static const Graph *give_state(const Maker *maker, Graph *graph, const Node **state) {
    for (size_t i = 0; i < maker->count; i++)
        graph_add_output(graph, OUTPUT_STATE, maker->state[i].name, state[i]);
    graph->returns_tuple = true;
    graph_finish(graph);
    return graph;
}

static const Node **results_of(const Maker *maker, Graph *graph, const Node *owner) {
    const Node **results = NEW_ARRAY(maker->arena, const Node *, maker->count);
    for (size_t i = 0; i < maker->count; i++)
        results[i] = build_get(graph, owner, i);
    return results;
}

/* `rows` has room for the two inputs that give the cells. */
static const Node **accumulated_by_cell(const Maker *maker, Graph *graph, const Node **rows) {
    size_t count = maker->programs[PROGRAM_ACCUMULATE]->inputs.count;
    rows[count] =
        grid_cells(&maker->grid, graph, apply(graph, maker->programs[PROGRAM_KEYS], rows));
    rows[count + 1] = build_arange(graph, build_i64(graph, maker->grid.cells));
    return apply(graph, maker->programs[PROGRAM_ACCUMULATE_CELLS], rows);
}

/* With no keys, ordinary rows all go to one cell, which is much quicker. */
static const Node **accumulated(const Maker *maker, Graph *graph, const Node **rows) {
    if (maker->grid.key_count > 1)
        return accumulated_by_cell(maker, graph, rows);
    const Graph *accumulate = maker->programs[PROGRAM_ACCUMULATE];
    const Node **quick = apply(graph, accumulate, rows), *ordinary = build_bool(graph, true);
    for (size_t i = 0; i < maker->count; i++) {
        const Node *test =
            node_is_float(quick[i]) ? FORMULA(graph, "x: abs(x) < inf", quick[i]) : quick[i];
        if (node_is_float(quick[i]) || strstr(accumulate->outputs.items[i].name, VALID_MARK))
            ordinary = BUILD(graph, OP_AND, ordinary, build_reduce_all(graph, OP_ALL, test));
    }
    graph_open_region(graph);
    for (size_t i = 0; i < maker->count; i++) {
        Tensor empty = rows_between(&maker->state[i].tensor, 1, maker->grid.cells);
        quick[i] =
            build_with(graph, OP_CONCATENATE, 0, NODES(quick[i], build_array(graph, &empty)));
    }
    Region *then = graph_close_region(graph, quick, maker->count);

    graph_open_region(graph);
    const Node **careful = accumulated_by_cell(maker, graph, rows);
    Region *otherwise = graph_close_region(graph, careful, maker->count);
    return results_of(maker, graph, build_if(graph, ordinary, then, otherwise));
}

static const Graph *update_graph(const Maker *maker) {
    Graph *graph = graph_create(maker->arena);
    const Node **state = take_state(maker, graph, "");
    size_t count = maker->separation->rows->inputs.count;
    const Node **rows = NEW_ARRAY(maker->arena, const Node *, count + 2);
    apply(graph, maker->separation->rows, rows);
    const Node *const *whole = graph->inputs.items + maker->count;
    const Node *total = node_extent(whole[0], 0), *step = build_i64(graph, CHUNK_ROWS);
    const Node *chunks =
        FORMULA(graph, "rows, step: floor_divide(rows + step - 1, step)", total, step);

    graph_open_region(graph);
    const Node *start = BUILD(graph, OP_MUL, build_parameter(graph, total->type), step);
    const Node **carried = NEW_ARRAY(maker->arena, const Node *, 2 * maker->count);
    for (size_t i = 0; i < maker->count; i++)
        carried[i] = build_parameter(graph, state[i]->type);
    const Node *length =
        FORMULA(graph, "rows, start, step: minimum(rows - start, step)", total, start, step);
    for (size_t i = 0; i < count; i++)
        rows[i] = build_slice(graph, whole[i], 0, start, build_i64(graph, 1), length);
    const Node **next = merged(maker, graph, carried, accumulated(maker, graph, rows));
    Region *body = graph_close_region(graph, next, maker->count);
    const Node *loop = build_loop(graph, OP_FOR, chunks, body, state, maker->count);
    return give_state(maker, graph, results_of(maker, graph, loop));
}

static const Graph *merge_graph(const Maker *maker) {
    Graph *graph = graph_create(maker->arena);
    const Node **state = take_state(maker, graph, "");
    return give_state(maker, graph,
                      merged(maker, graph, state, take_state(maker, graph, "other.")));
}

/* Evaluation sees only the cells that have rows. The count is the first statistic. */
static const Graph *evaluate_graph(const Maker *maker) {
    Graph *graph = graph_create(maker->arena);
    const Node **state = take_state(maker, graph, "");
    const Node *present = BUILD(graph, OP_NONZERO, FORMULA(graph, "count: count > 0", state[0]));
    const Graph *evaluate =
        evaluate_specialised(maker->arena, maker->separation->evaluate, true, 0);
    const Node **arguments = NEW_ARRAY(maker->arena, const Node *, evaluate->inputs.count);
    for (size_t i = 0; i < evaluate->inputs.count; i++) {
        const Node *input = evaluate->inputs.items[i];
        int place =
            graph_output_named(maker->programs[PROGRAM_ACCUMULATE], OUTPUT_RESULT, input->text);
        int key = graph_output_named(maker->programs[PROGRAM_KEYS], OUTPUT_RESULT, input->text);
        if (place >= 0)
            arguments[i] = BUILD(graph, OP_TAKE, state[place], present);
        else if (key >= 0)
            arguments[i] =
                BUILD(graph, OP_TAKE, build_array(graph, &maker->grid.keys[key]), present);
        else if (is_held_input(input))
            arguments[i] = build_reduce_all(graph, OP_SUM, state[0]);
    }
    const Node **results = apply(graph, evaluate, arguments);
    for (size_t i = 0; i < evaluate->outputs.count; i++)
        graph_add_output(graph, OUTPUT_RESULT, evaluate->outputs.items[i].name, results[i]);
    graph->returns_tuple = evaluate->returns_tuple;
    graph_finish(graph);
    return graph;
}

PlainModel model_plain(Arena *arena, suffice_function *function, const suffice_request *types,
                       const char *const *data_names, size_t count) {
    const suffice_model *model =
        model_create(arena, plan_from_types(arena, function, types, data_names, count));
    Maker maker = maker_start(arena, model);
    return (PlainModel){update_graph(&maker), merge_graph(&maker), evaluate_graph(&maker),
                        maker.state, maker.count};
}

static size_t aligned(size_t offset, size_t size) { return (offset + size - 1) / size * size; }

/* The fields, as the columns of a table of cells. */
static Tensor *read_struct(const Maker *maker, const char *bytes, size_t length) {
    size_t keys = maker->grid.key_count;
    Tensor *columns = NEW_ARRAY(maker->arena, Tensor, keys + maker->count);
    memcpy(columns, maker->grid.keys, keys * sizeof *columns);
    size_t offset = 0;
    for (size_t i = 0; i < maker->count; i++) {
        Tensor *field = &columns[keys + i];
        *field = tensor_copy(maker->arena, &maker->state[i].tensor, maker->state[i].tensor.dtype);
        size_t size = tensor_bytes(field->dtype, field->rank, field->shape);
        offset = aligned(offset, suffice_dtype_size(field->dtype));
        if (offset + size <= length)
            memcpy(field->data, bytes + offset, size);
        offset += size;
    }
    if (aligned(offset, sizeof(int64_t)) != length)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "this model's statistics struct has %zu bytes, not %zu",
             aligned(offset, sizeof(int64_t)), length);
    return columns;
}

suffice_error *suffice_model_from_struct(suffice_function *function, const suffice_request *types,
                                         const char *const *data_names, size_t data_count,
                                         const void *bytes, size_t length, suffice_model **model) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    REQUIRE_POINTER(model);
    *model = NULL;
    REQUIRE_POINTER(bytes);
    Arena *arena = guard_arena(&guard);
    suffice_model *made =
        model_create(arena, plan_from_types(arena, function, types, data_names, data_count));
    Maker maker = maker_start(arena_create(made->arena), made);
    const Tensor *columns = read_struct(&maker, bytes, length);
    size_t keys = maker.grid.key_count;
    Tensor *cell = NEW_ARRAY(maker.arena, Tensor, keys + maker.count);
    for (int64_t i = 0; i < maker.grid.cells; i++) {
        int64_t rows = ((const int64_t *)columns[keys].data)[i];
        if (rows < 0 || rows > INT64_MAX / 2 / maker.grid.cells)
            fail(SUFFICE_ERROR_VALUE, NOWHERE, "the struct's count of rows is not a possible one");
        for (size_t k = 0; k < keys + maker.count; k++)
            cell[k] = rows_between(&columns[k], i, i + (rows > 0));
        table_append(&made->summary.parts[0].cells, cell);
        made->summary.sets[0].rows += rows;
    }
    arena_destroy(maker.arena);
    model_refresh(made);
    guard_keep_arena(&guard);
    *model = made;
    return guard_leave(&guard);
}
