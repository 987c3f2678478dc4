#include "driver/debug/check.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "codegen/codegen.h"
#include "ir/evaluate.h"
#include "ir/failures.h"
#include "ir/inputs.h"

typedef struct {
    Inquiry *inquiry;
    LIST(Tensor) expected, bounds;
    bool bounds_hold;
    int64_t unbounded; /* the most elements of any stage that differ and have no bound */
} Checker;

/* The element that uses most of its bound. */
typedef struct {
    double share;
    size_t output;
    int64_t position;
    bool has_unbounded; /* some element differs, and has no bound */
} Worst;

static void adopt_new_outputs(Checker *checker, const Graph *graph) {
    Inquiry *inquiry = checker->inquiry;
    size_t count = graph->outputs.count;
    Tensor *outputs = NEW_ARRAY(inquiry->arena, Tensor, count);
    Tensor *bounds = NEW_ARRAY(inquiry->arena, Tensor, count);
    checker->bounds_hold &= graph_evaluate_bounds(inquiry->arena, graph, inquiry->inputs,
                                                  &inquiry->options, outputs, bounds);
    for (size_t i = checker->expected.count; i < count; i++) {
        PUSH(inquiry->arena, &checker->expected, outputs[i]);
        PUSH(inquiry->arena, &checker->bounds, bounds[i]);
    }
}

static Scalar element_at(const Tensor *tensor, int64_t position) {
    return scalar_load(tensor_element(tensor, position), tensor->dtype);
}

static Worst compare(Checker *checker, const Tensor *outputs) {
    Worst worst = {0};
    int64_t unbounded = 0;
    for (size_t i = 0; i < checker->expected.count; i++) {
        const Tensor *expected = &checker->expected.items[i], *got = &outputs[i];
        if (got->dtype != expected->dtype || got->rank != expected->rank ||
            memcmp(got->shape, expected->shape, (size_t)got->rank * sizeof(int64_t)) != 0)
            return (Worst){INFINITY, i, -1, false};
        const double *bounds = checker->bounds.items[i].data;
        for (int64_t position = 0; position < suffice_tensor_count(got); position++) {
            double distance = scalar_distance(element_at(got, position),
                                              element_at(expected, position), got->dtype);
            if (distance > 0 && !isfinite(bounds[position]))
                unbounded++;
            else if (distance > 0 && distance / bounds[position] > worst.share)
                worst = (Worst){distance / bounds[position], i, position, false};
        }
    }
    if (checker->unbounded < unbounded)
        checker->unbounded = unbounded;
    worst.has_unbounded = unbounded > 0;
    return worst;
}

static void describe(const Checker *checker, const Graph *graph, const Tensor *outputs,
                     Worst worst) {
    Inquiry *inquiry = checker->inquiry;
    Text *text = &inquiry->text;
    const Tensor *expected = &checker->expected.items[worst.output], *got = &outputs[worst.output];
    text_printf(text, "%s", output_title(inquiry->arena, graph, worst.output));
    if (worst.position < 0) {
        text_printf(text, " is %s, not %s\n", tensor_type_name(inquiry->arena, got),
                    tensor_type_name(inquiry->arena, expected));
        return;
    }
    if (got->rank > 0) {
        text_printf(text, ", at element %" PRId64 ",", worst.position);
        inquiry->report.row = worst.position / (suffice_tensor_count(got) / got->shape[0]);
    }
    text_printf(text, " is ");
    text_append_scalar(text, element_at(got, worst.position), got->dtype);
    text_printf(text, ", not within %.2g of ",
                element_at(&checker->bounds.items[worst.output], worst.position).real);
    text_append_scalar(text, element_at(expected, worst.position), got->dtype);
    text_printf(text, "\n");
}

static suffice_error *try_to_run(Arena *arena, const Inquiry *inquiry, const Graph *graph,
                                 bool compiles, Tensor *outputs) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    if (compiles)
        code_run(arena, code_load(arena, graph), inquiry->inputs, &inquiry->options, outputs);
    else
        graph_evaluate(arena, graph, inquiry->inputs, &inquiry->options, outputs);
    return guard_leave(&guard);
}

/* Returns whether the stage agrees. */
static bool check_stage(Checker *checker, const char *title, const Graph *graph, bool compiles) {
    Inquiry *inquiry = checker->inquiry;
    Arena *scratch = arena_create(inquiry->arena);
    Tensor *outputs = NEW_ARRAY(scratch, Tensor, graph->outputs.count);
    suffice_error *error = try_to_run(scratch, inquiry, graph, compiles, outputs);
    if (error && (error->kind == SUFFICE_ERROR_INTERRUPTED || error->kind == SUFFICE_ERROR_MEMORY))
        fail_with(error);
    arena_defer(scratch, error_release, error);

    Worst worst = error ? (Worst){.share = INFINITY} : compare(checker, outputs);
    text_printf(&inquiry->text, "%-18s", title);
    if (error)
        text_printf(&inquiry->text, "fails: %s\n", error->report);
    else if (worst.share > 1)
        describe(checker, graph, outputs, worst);
    else if (worst.share > 0)
        text_printf(&inquiry->text, "differs by %d%% of the bound\n", (int)ceil(100 * worst.share));
    else if (worst.has_unbounded)
        text_printf(&inquiry->text, "differs only where there is no bound\n");
    else
        text_printf(&inquiry->text, "same\n");
    arena_destroy(scratch);
    return worst.share <= 1;
}

static void conclude(const Checker *checker, const char *culprit) {
    Inquiry *inquiry = checker->inquiry;
    if (culprit && !checker->bounds_hold) {
        text_printf(&inquiry->text, "No verdict: for these arguments, rounding alone can change a "
                                    "branch, a loop's length or an index.\n");
    } else if (culprit) {
        text_printf(&inquiry->text, "The first stage outside the accuracy bound is %s.\n", culprit);
        inquiry->report.culprit = culprit;
    } else if (checker->unbounded > 0) {
        text_printf(&inquiry->text,
                    "%" PRId64
                    " of the results' elements changed, but are too sensitive to rounding "
                    "to have a bound. The rest are within theirs at every stage.\n",
                    checker->unbounded);
    } else {
        text_printf(&inquiry->text, "Every stage is within the accuracy bound.\n");
    }
}

void check_history(Inquiry *inquiry) {
    Checker checker = {inquiry, .bounds_hold = true};
    const Step *steps = inquiry->history.steps.items;
    size_t count = inquiry->history.steps.count;
    if (count == 1) {
        text_printf(&inquiry->text, "A fused dump goes through no further stage to check.\n");
        return;
    }
    adopt_new_outputs(&checker, steps[0].graph);
    text_printf(&inquiry->text, "%-18sthe reference\n", steps[0].name);
    const char *culprit = NULL;
    for (size_t i = 1; i < count && !culprit; i++) {
        const char *title = step_title(inquiry->arena, &steps[i]);
        if (!steps[i].changed)
            text_printf(&inquiry->text, "%-18sno change\n", title);
        else if (!check_stage(&checker, title, steps[i].graph, false))
            culprit = steps[i].name;
        else if (steps[i].graph->outputs.count > checker.expected.count)
            adopt_new_outputs(&checker, steps[i].graph);
    }
    if (!culprit && !check_stage(&checker, "machine code", steps[count - 1].graph, true))
        culprit = "machine code";
    conclude(&checker, culprit);
}

suffice_error *suffice_check(suffice_function *function, const suffice_request *request,
                             suffice_report **report) {
    return inquiry_run(function, request, "all", check_history, report);
}
