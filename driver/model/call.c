/* Calling a model. Its evaluation is compiled on first need for each state that it is met in: the
 * quick way, and the careful way for when that fails. */
#include <stdio.h>
#include <string.h>

#include "driver/arguments.h"
#include "driver/model/model.h"
#include "driver/results.h"
#include "driver/shortcut.h"
#include "ir/build.h"
#include "ir/inputs.h"
#include "ir/rewrite.h"
#include "ir/verify.h"
#include "passes/gradient.h"
#include "passes/pipeline.h"

typedef struct {
    bool careful, hessian;
    uint64_t one_cell, no_repeats;
    const char *const *gradients;
    size_t gradient_count;
} Manner;

struct Variant {
    Manner manner;
    const Program *program;
    size_t input_count;    /* not counting a Hessian's directions */
    const size_t *sources; /* for each input, its place among evaluate's */
    const Variant *next;
};

/* The part, among those in the mask, that a name was made for by this format. */
static bool is_named_for(const char *name, const char *format, uint64_t parts) {
    for (; parts; parts &= parts - 1) {
        char own[64];
        (void)snprintf(own, sizeof own, format, (size_t)__builtin_ctzll(parts));
        if (strcmp(own, name) == 0)
            return true;
    }
    return false;
}

static const Node *specialise_node(Rewrite *rewrite, const Node *old) {
    const Manner *manner = rewrite->state;
    Graph *graph = rewrite->to;
    if (old->op == OP_SIZE && is_named_for(old->text, CELLS_FORMAT, manner->one_cell))
        return build_i64(graph, 1);
    if (old->op == OP_INPUT && strcmp(old->text, CAREFUL_INPUT) == 0)
        return build_bool(graph, manner->careful);
    if (old->op == OP_INPUT && is_named_for(old->text, REPEATS_FORMAT, manner->no_repeats)) {
        /* The Hessian's program also serves a sample, whose rows all have one larger weight. */
        const Node *weight =
            manner->hessian ? BUILD(graph, OP_TAKE, rewrite_copy(rewrite, old), build_i64(graph, 0))
                            : build_i64(graph, 1);
        return build_full(graph, weight, rewrite_type(rewrite, old->type).shape);
    }
    const Node *node = rewrite_copy(rewrite, old);
    bool changes_nothing = node->op == OP_MUL && node_is_constant(node->operands[1], 1);
    return changes_nothing ? node->operands[0] : node;
}

/* A statistic that nothing reads is dropped, unless it alone gives the value of a size. */
static const Node *drop_unread(Rewrite *rewrite, const Node *old) {
    const bool *used = rewrite->state;
    bool is_needed = used[old->id] || old->op != OP_INPUT || !is_held_input(old);
    for (size_t i = 0; !is_needed && i < rewrite->from->inputs.count; i++) {
        const Node *first = rewrite->from->inputs.items[i];
        if (node_rank(old) && node_rank(first) && node_extent(first, 0) == node_extent(old, 0)) {
            is_needed = first == old && node_extent(old, 0)->op == OP_SIZE;
            break;
        }
    }
    return is_needed ? rewrite_copy(rewrite, old) : NULL;
}

static Graph *specialised(Arena *arena, const Graph *evaluate, Manner manner) {
    Graph *whole = graph_rewrite(arena, evaluate, specialise_node, &manner);
    Graph *graph = graph_rewrite(arena, whole, drop_unread, graph_uses(whole->arena, whole));
    graph_destroy(whole);
    return graph;
}

Graph *evaluate_specialised(Arena *arena, const Graph *evaluate, bool careful, uint64_t one_cell) {
    return specialised(arena, evaluate, (Manner){careful, .one_cell = one_cell});
}

size_t parameter_named(Arena *arena, const suffice_model *model, const char *name) {
    size_t count = model->plan->parameters.count;
    for (size_t i = 0; i < count; i++)
        if (strcmp(suffice_model_parameter(model, i), name) == 0)
            return i;
    Text known = {.arena = arena};
    for (size_t i = 0; i < count; i++)
        text_printf(&known, "%s%s", i ? ", " : "; its parameters are ",
                    suffice_model_parameter(model, i));
    fail(SUFFICE_ERROR_TYPE, NOWHERE, "the model has no parameter '%s'%s", name,
         text_string(&known));
}

static Variant *compile_variant(Arena *scratch, Arena *arena, const suffice_model *model,
                                Manner manner) {
    const char **names = NEW_ARRAY(arena, const char *, manner.gradient_count);
    for (size_t i = 0; i < manner.gradient_count; i++)
        names[i] =
            suffice_model_parameter(model, parameter_named(scratch, model, manner.gradients[i]));
    manner.gradients = names;
    const Graph *evaluate = model->plan->separation.evaluate;
    const Graph *graph = specialised(scratch, evaluate, manner);
    size_t *sources = NEW_ARRAY(arena, size_t, graph->inputs.count);
    for (size_t i = 0; i < graph->inputs.count; i++)
        sources[i] = (size_t)graph_input_named(evaluate, graph->inputs.items[i]->text);
    Variant *variant = NEW(arena, Variant);
    *variant = (Variant){manner, .input_count = graph->inputs.count, .sources = sources};
    if (manner.hessian) {
        Pipeline pipeline = {.arena = scratch, .stop = pass_named(scratch, "choose")};
        PassContext context = {.arena = scratch,
                               .scratch = scratch,
                               .gradients = names,
                               .gradient_count = manner.gradient_count};
        graph = graph_hessian_product(&context,
                                      pipeline_run(&pipeline, graph, STAGE_PREPARE, STAGE_LOWER));
    }
    variant->program = compile_with(
        arena, graph, names, manner.hessian ? 0 : manner.gradient_count,
        (Schedules){SCHEDULE_THREADS | SCHEDULE_VECTOR, manner.careful ? 0 : SCHEDULE_VECTOR});
    return variant;
}

static const Variant *find_variant(const suffice_model *model, const Manner *manner) {
    for (const Variant *variant = model->plan->variants; variant; variant = variant->next) {
        const Manner *own = &variant->manner;
        bool is_same = own->careful == manner->careful && own->hessian == manner->hessian &&
                       own->one_cell == manner->one_cell && own->no_repeats == manner->no_repeats &&
                       own->gradient_count == manner->gradient_count;
        for (size_t i = 0; is_same && i < own->gradient_count; i++)
            is_same = strcmp(own->gradients[i], manner->gradients[i]) == 0;
        if (is_same)
            return variant;
    }
    return NULL;
}

static const Variant *variant_for(Arena *arena, suffice_model *model, const Manner *manner) {
    const Variant *variant = find_variant(model, manner);
    if (variant)
        return variant;
    Arena *holder = lock_hold(arena, model->plan->lock);
    if (!find_variant(model, manner)) {
        Arena *home = arena_create(holder);
        Variant *made = compile_variant(holder, home, model, *manner);
        arena_move(home, model->plan->arena);
        made->next = model->plan->variants;
        model->plan->variants = made;
    }
    arena_destroy(holder);
    return find_variant(model, manner);
}

Tensor parameter_value(Arena *arena, const suffice_argument *argument, const Node *input) {
    if (argument_has_tensor(argument) && argument->tensor.rank != node_rank(input))
        fail(SUFFICE_ERROR_TYPE, NOWHERE,
             "the model was bound for '%s' of rank %d, but it is %s; to change that, give its type "
             "when binding",
             input->text, node_rank(input), tensor_type_name(arena, &argument->tensor));
    if (argument->kind != SUFFICE_ARGUMENT_TENSOR || argument->tensor.dtype == input->type.dtype)
        return argument_as_input(arena, argument, input);
    suffice_argument loose = *argument;
    loose.kind = SUFFICE_ARGUMENT_LOOSE;
    return argument_as_input(arena, &loose, input);
}

/* The index that would go out of bounds is one that the caller has never seen. */
static void require_room_for_labels(const suffice_model *model, const suffice_argument **given) {
    for (size_t i = 0; i < model->plan->labelled_axes.count; i++) {
        LabelledAxis axis = model->plan->labelled_axes.items[i];
        if (axis.is_result || axis.index >= model->plan->parameters.count)
            continue;
        const Tensor *value = &given[axis.index]->tensor;
        int64_t labels = model->labels[axis.input].count;
        if (axis.axis < value->rank && value->shape[axis.axis] < labels)
            fail(SUFFICE_ERROR_INDEX, NOWHERE,
                 "'%s' has %lld labels, but '%s' has room for only %lld along axis %d",
                 plan_rows(model->plan)->items[axis.input]->text, (long long)labels,
                 suffice_model_parameter(model, axis.index), (long long)value->shape[axis.axis],
                 axis.axis);
    }
}

/* Not when binding, since later rows may bring the labels that one of a pair lacks. */
static void require_agreeing_labels(const suffice_model *model) {
    const Node *const *inputs = plan_rows(model->plan)->items;
    for (size_t i = 0; i < model->plan->label_pairs.count; i++) {
        LabelPair pair = model->plan->label_pairs.items[i];
        labels_require_agreement(inputs[pair.first]->text, model->labels[pair.first],
                                 inputs[pair.second]->text, model->labels[pair.second]);
    }
}

/* Fills in the variant's inputs, and gives each parameter's argument. */
static const suffice_argument **bind_inputs(Arena *arena, const suffice_model *model,
                                            const Variant *variant, const suffice_request *request,
                                            Tensor *inputs) {
    size_t count = model->plan->parameters.count;
    const suffice_argument **given = NEW_ARRAY(arena, const suffice_argument *, count);
    for (size_t i = 0, next = 0; i < request->argument_count; i++) {
        const suffice_argument *argument = &request->arguments[i];
        size_t index = argument->name ? parameter_named(arena, model, argument->name) : next++;
        if (index == count)
            fail(SUFFICE_ERROR_TYPE, NOWHERE, "too many arguments: the model has %zu parameter%s",
                 count, count == 1 ? "" : "s");
        if (given[index])
            fail(SUFFICE_ERROR_TYPE, NOWHERE, "'%s' has two arguments",
                 suffice_model_parameter(model, index));
        given[index] = argument;
    }
    const Nodes *nodes = &model->plan->separation.evaluate->inputs;
    for (size_t i = 0, next = 0; i < variant->input_count; i++) {
        size_t source = variant->sources[i];
        if (next == count || source != model->plan->parameters.items[next]) {
            inputs[i] = model->inputs[source];
            continue;
        }
        if (!given[next])
            fail(SUFFICE_ERROR_TYPE, NOWHERE, "missing an argument for '%s'",
                 nodes->items[source]->text);
        inputs[i] = parameter_value(arena, given[next++], nodes->items[source]);
    }
    require_agreeing_labels(model);
    require_room_for_labels(model, given);
    return given;
}

static void label_results(Arena *arena, const suffice_model *model, const suffice_request *request,
                          suffice_results *results) {
    for (size_t i = 0; i < model->plan->labelled_axes.count; i++) {
        LabelledAxis axis = model->plan->labelled_axes.items[i];
        suffice_labels labels = model->labels[axis.input];
        for (size_t k = 0; k < results->output_count + results->gradient_count; k++) {
            bool is_it = k < results->output_count
                             ? axis.is_result && axis.index == k
                             : !axis.is_result &&
                                   axis.index == parameter_named(
                                                     arena, model,
                                                     request->gradients[k - results->output_count]);
            const Tensor *tensor = &results->tensors[k];
            if (is_it && axis.axis < tensor->rank && tensor->shape[axis.axis] == labels.count)
                results_label(results, k, axis.axis, labels.items);
        }
    }
}

static suffice_results *run_plain(Guard *guard, const suffice_model *model, const Variant *variant,
                                  const suffice_request *request) {
    enum { FEW_INPUTS = 24 };
    const Graph *evaluate = model->plan->separation.evaluate;
    Arena *arena = guard_arena(guard);
    suffice_results *results =
        results_create(guard, evaluate->outputs.count, request->gradient_count);
    results->is_tuple = evaluate->returns_tuple;
    Tensor few[FEW_INPUTS];
    Tensor *inputs =
        variant->input_count <= FEW_INPUTS ? few : NEW_ARRAY(arena, Tensor, variant->input_count);
    bind_inputs(arena, model, variant, request, inputs);
    program_run(arena, variant->program, inputs, &request->options, results->tensors);
    return results;
}

static Tensor result_like(Arena *arena, const suffice_request *request, size_t index,
                          const Tensor *value) {
    Tensor result = tensor_allocate_output(arena, &request->options, index, value->dtype,
                                           value->rank, value->shape);
    tensor_assign(&result, value);
    return result;
}

/* One run for each row of the Hessian, along that element's direction. */
static suffice_results *run_hessian(Guard *guard, const suffice_model *model,
                                    const Variant *variant, const suffice_request *request,
                                    Order order) {
    enum { MOST_ELEMENTS = 1 << 13 };
    Arena *arena = guard_arena(guard);
    const Graph *graph = program_graph(variant->program);
    size_t count = request->gradient_count, first = graph->outputs.count - (2 * count);
    suffice_results *results = results_create(guard, 2, count);
    results->is_tuple = true;
    Tensor *inputs = NEW_ARRAY(arena, Tensor, graph->inputs.count),
           *directions = inputs + variant->input_count;
    Tensor *outputs = NEW_ARRAY(arena, Tensor, graph->outputs.count);
    bind_inputs(arena, model, variant, request, inputs);
    int64_t size = 0;
    for (size_t i = 0; i < count; i++) {
        const Tensor *value = &inputs[graph_input_named(graph, request->gradients[i])];
        directions[i] = tensor_allocate(arena, value->dtype, value->rank, value->shape);
        memset(directions[i].data, 0, tensor_bytes(value->dtype, value->rank, value->shape));
        size += suffice_tensor_count(value);
    }
    if (size == 0 || size > MOST_ELEMENTS)
        fail(SUFFICE_ERROR_LIMIT, NOWHERE, "a Hessian takes from 1 to %d parameter elements",
             MOST_ELEMENTS);
    Tensor hessian = results->tensors[1] =
        tensor_allocate_output(arena, &request->options, 1, SUFFICE_F64, 2,
                               (int64_t[]){order == ORDER_SECOND ? size : 1, size});
    suffice_run_options options = request->options;
    options.allocate = NULL;
    double *next = hessian.data, *end = next + suffice_tensor_count(&hessian);
    for (size_t i = 0; i < count; i++) {
        Dtype dtype = directions[i].dtype;
        for (int64_t k = 0; k < suffice_tensor_count(&directions[i]) && next < end; k++) {
            Arena *scratch = arena_create(arena);
            poll_interrupt(&options);
            scalar_store(tensor_element(&directions[i], k), dtype, (Scalar){.real = 1});
            program_run(scratch, variant->program, inputs, &options, outputs);
            scalar_store(tensor_element(&directions[i], k), dtype, (Scalar){.real = 0});
            if (next == hessian.data) {
                results->tensors[0] = result_like(arena, request, 0, &outputs[0]);
                for (size_t g = 0; g < count; g++)
                    results->tensors[2 + g] =
                        result_like(arena, request, 2 + g, &outputs[first + g]);
            }
            for (const Tensor *part = outputs + first + count;
                 part < outputs + graph->outputs.count; part++) {
                Tensor place = suffice_tensor_view(next, SUFFICE_F64, part->rank, part->shape);
                tensor_assign(&place, part);
                next += suffice_tensor_count(part);
            }
            arena_destroy(scratch);
        }
    }
    return results;
}

static Manner manner_of(const suffice_model *model, const suffice_request *request, bool hessian,
                        bool careful) {
    return (Manner){careful,
                    hessian,
                    careful ? 0 : model->one_cell,
                    model->no_repeats,
                    request->gradients,
                    request->gradient_count};
}

static suffice_error *attempt(suffice_model *model, const suffice_request *request, Order order,
                              bool careful, suffice_results **results) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    REQUIRE_POINTER(results);
    *results = NULL;
    model_require_usable(model);
    request_check(request);
    Manner manner = manner_of(model, request, order != ORDER_FIRST, careful);
    const Variant *variant = variant_for(guard_arena(&guard), model, &manner);
    suffice_results *made = manner.hessian ? run_hessian(&guard, model, variant, request, order)
                                           : run_plain(&guard, model, variant, request);
    label_results(made->arena, model, request, made);
    return results_return(&guard, made, results);
}

bool error_is_cannot(const suffice_error *error) {
    return error && strcmp(error->message, CANNOT_MESSAGE) == 0;
}

suffice_error *model_call(suffice_model *model, const suffice_request *request, Order order,
                          bool may_be_careful, suffice_results **results) {
    bool careful = model && model->has_odd_rows;
    suffice_error *error = attempt(model, request, order, careful, results);
    if (careful || !may_be_careful || !error_is_cannot(error))
        return error;
    suffice_error_free(error);
    return attempt(model, request, order, true, results);
}

suffice_error *suffice_model_shortcut(suffice_model *model, const suffice_request *parameters,
                                      suffice_shortcut **shortcut) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    REQUIRE_POINTER(shortcut);
    *shortcut = NULL;
    model_require_usable(model);
    request_check(parameters);
    Arena *arena = guard_arena(&guard);
    Manner manner = manner_of(model, parameters, false, model->has_odd_rows);
    const Variant *variant = variant_for(arena, model, &manner);
    Tensor *inputs = NEW_ARRAY(arena, Tensor, variant->input_count);
    const suffice_argument **given = bind_inputs(arena, model, variant, parameters, inputs);
    int *arguments = NEW_ARRAY(arena, int, variant->input_count);
    const Nodes *nodes = &model->plan->separation.evaluate->inputs;
    for (size_t i = 0; i < variant->input_count; i++)
        arguments[i] = is_held_input(nodes->items[variant->sources[i]])
                           ? -1
                           : (int)(*given++ - parameters->arguments);
    *shortcut = shortcut_create(arena, variant->program, inputs, arguments, parameters);
    if (*shortcut)
        guard_keep_arena(&guard);
    return guard_leave(&guard);
}

suffice_error *suffice_model_call(suffice_model *model, const suffice_request *parameters,
                                  suffice_results **results) {
    return model_call(model, parameters, ORDER_FIRST, true, results);
}

suffice_error *suffice_model_hessian(suffice_model *model, const suffice_request *parameters,
                                     suffice_results **results) {
    return model_call(model, parameters, ORDER_SECOND, true, results);
}
