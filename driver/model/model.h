/* The inside of a model. Its arena owns everything here. */
#ifndef DRIVER_MODEL_MODEL_H
#define DRIVER_MODEL_MODEL_H

#include "driver/labels.h"
#include "driver/model/step.h"
#include "driver/model/table.h"
#include "ir/failures.h"
#include "passes/separate/separate.h"
#include "suffice/model.h"
#include "support/text.h"

/* The row inputs that have one size. */
typedef struct {
    const char *size;
    LIST(size_t) inputs; /* among the separation's */
    bool is_read;        /* evaluation depends on them at all */
    bool is_kept;        /* evaluation reads them whole */
} RowSet;

typedef struct {
    const Part *part;
    size_t set;
    Step steps[PROGRAM_COUNT];
    Step rest;               /* of the scanning */
    Step plain_keys;         /* without the classes */
    size_t key_count;        /* likewise */
    const bool *accumulates; /* for each row input, whether the statistics read it */
} PartCode;

/* A bound argument that is not rows. */
typedef struct {
    const char *name, *hash;
} Constant;

/* An axis of a parameter, or of a result, that follows the labels of a row input. */
typedef struct {
    bool is_result;
    size_t index;
    int axis;
    size_t input;
} LabelledAxis;

typedef struct Variant Variant;
typedef struct Variable Variable;

/* What a model is, apart from its data. Models of one function may share it. */
typedef struct Plan {
    Arena *arena;
    const char *name, *fingerprint;
    const Graph *canonical; /* the function before separation, for conditionals; may be NULL */
    Separation separation;
    LIST(Constant) constants;
    LIST(LabelledAxis) labelled_axes;
    LabelPairs label_pairs; /* of row inputs */
    bool holds_data;        /* no array is rows, so the data is in the programs */

    /* Set by plan_complete. */
    LIST(RowSet) sets;
    PartCode *parts;
    LIST(size_t) parameters; /* among evaluate's inputs */
    suffice_leftover *leftovers;
    bool *labels_move; /* for each row input, labels_can_move */

    pthread_mutex_t *lock; /* guards the arena, and adding to the variants */
    const Variant *_Atomic variants;
    const Variable *_Atomic variables; /* whose conditionals have been asked for */
    const char *signature; /* of the arguments that it was made for, if its function keeps it */
    struct Plan *next;     /* that the function keeps */
} Plan;

typedef struct {
    Table cells;        /* the keys, the class, the statistics */
    Table kept;         /* the columns, the repeats */
    int64_t kept_total; /* the sum of the repeats */
    bool is_spread;     /* looking for repeats has been given up */
} PartData;

typedef struct {
    int64_t rows;
    Table all, head, tail;
} SetData;

/* What a model knows of some rows. */
typedef struct {
    Arena *arena;
    PartData *parts;
    SetData *sets;
} Summary;

struct suffice_model {
    Arena *arena;
    Plan *plan;
    Summary summary;
    suffice_labels *labels; /* for each row input; `items` is NULL if it has none */
    Arena *label_storage;
    bool is_spoilt; /* memory ran out in the middle of a change */

    /* Set by model_refresh, in `views`. */
    Arena *views;
    Tensor *inputs;      /* evaluate's, but for the parameters */
    uint64_t one_cell;   /* bit k: part k has one cell and no keys */
    uint64_t no_repeats; /* bit k: each of part k's kept rows occurs once */
    bool has_odd_rows;
    const suffice_statistic *statistics; /* on first need */
    size_t statistic_count;

    pthread_mutex_t *lock; /* guards making the statistics */
};

/* plan.c */

/* An empty plan, in an arena of its own. */
Plan *plan_create(Arena *parent);
/* Works out the rest from the separation. */
void plan_complete(Plan *plan);
/* A model of no rows. Freeing it destroys the arena. */
suffice_model *model_create(Arena *arena, Plan *plan);
/* To be called after every change to the summary. */
void model_refresh(suffice_model *model);
void model_require_usable(const suffice_model *model);
/* The labels of a parameter's axis, in the arena; or none, unless there are `extent` of them. */
suffice_labels parameter_labels_copy(Arena *arena, const suffice_model *model, size_t index,
                                     int axis, int64_t extent);
const char *function_fingerprint_text(Arena *arena, const suffice_function *function);
const char *hash_text(Arena *arena, uint64_t high, uint64_t low);
static inline const Nodes *plan_rows(const Plan *plan) { return &plan->separation.rows->inputs; }

/* bind.c */

/* The arena owns the plan, and keeps the function. */
Plan *plan_from_types(Arena *arena, suffice_function *function, const suffice_request *types,
                      const char *const *data_names, size_t count);
/* Marks the inputs of these names as rows. */
void bind_names(const Graph *graph, Binding *bindings, const char *const *names, size_t count);
/* Of its values, so that 2 and 2.0 agree. */
const char *hash_argument(Arena *arena, const suffice_argument *argument);
/* In a request whose arguments all have names; NULL if there is none. */
const suffice_argument *argument_named(const suffice_request *request, const char *name);
/* Fails unless they are sorted. */
suffice_labels labels_of(const suffice_argument *argument);
/* The argument in the row input's dtype, if no value changes. */
Tensor rows_for(Arena *arena, const Node *input, const suffice_argument *argument);
/* Fails unless the values, in any layout, fit the inputs and each other. */
void require_fit(Arena *arena, const Nodes *inputs, const Tensor *values);

/* summary.c */

Summary summary_start(Arena *parent, const Plan *plan);
/* `rows` has a tensor for each row input, of its dtype and with any strides. */
Summary summary_of_rows(Arena *parent, const Plan *plan, const Tensor *rows,
                        const suffice_run_options *options);
/* Adds the rows that `other` knows of after those of `into`. */
void summary_absorb(Arena *scratch, const Plan *plan, Summary *into, const Summary *other);
Summary summary_copy(Arena *parent, const Plan *plan, const Summary *summary);

/* cells.c */

Table cell_table_start(Arena *arena, const PartCode *code);
/* `rows` are the part's row inputs. */
void cells_add_rows(Arena *scratch, PartCode *code, Table *cells, const Tensor *rows,
                    const suffice_run_options *options);
void cells_absorb(Arena *scratch, PartCode *code, Table *cells, const Tensor *columns);
/* The rows that a part's terms from `start` to `end` read, made row-major. */
Tensor *part_rows(Arena *arena, const PartCode *code, const Tensor *rows, int64_t start,
                  int64_t end);

/* scan.c */

bool part_scans(const PartCode *code);
/* Sets one cell to what PROGRAM_ACCUMULATE gives for one row or more, if they are ordinary. If they
 * are not, nor are these statistics. */
void scan_rows(Arena *arena, PartCode *code, int64_t work, const Tensor *rows,
               const Tensor *statistics, int64_t cell);

/* relabel.c */

/* Whether the positions of a labelled input can be renumbered after they have been summarised. */
bool labels_can_move(Arena *scratch, const Plan *plan, size_t input);
/* The sorted union, in `arena`. */
suffice_labels labels_union(Arena *arena, suffice_labels a, suffice_labels b);
/* Renumbers positions in `from` as positions in `to`, which has all its labels. */
void relabel_positions(Arena *scratch, const Tensor *positions, suffice_labels from,
                       suffice_labels to);
void relabel_summary(Arena *scratch, const Plan *plan, Summary *summary, size_t input,
                     suffice_labels from, suffice_labels to);
/* The row input that a program's output is, or -1. */
int output_as_row_input(const Plan *plan, const Graph *program, size_t output);

/* sample.c */

/* A model that borrows from this one, but keeps only a sample of its rows, with weights to make up
 * for the rest. Only its Hessian's program reads those. NULL if there are too few rows to fit so
 * many parameter elements from a sample. */
suffice_model *model_sample(Arena *arena, const suffice_model *model, size_t elements);

/* call.c */

typedef enum {
    ORDER_FIRST,
    /* The same value and gradients from the Hessian's program, which is slower but may save
     * compiling a second one. */
    ORDER_FIRST_OF_SECOND,
    ORDER_SECOND,
} Order;

/* As suffice_model_call or suffice_model_hessian. Unless `may_be_careful`, it fails wherever the
 * careful way would have to be compiled. */
suffice_error *model_call(suffice_model *model, const suffice_request *request, Order order,
                          bool may_be_careful, suffice_results **results);
bool error_is_cannot(const suffice_error *error);
/* Fails on an unknown name. */
size_t parameter_named(Arena *arena, const suffice_model *model, const char *name);
/* The argument in the parameter's dtype and layout. */
Tensor parameter_value(Arena *arena, const suffice_argument *argument, const Node *input);
/* Evaluate as it runs for a model in that state, with only the inputs that it then needs. */
Graph *evaluate_specialised(Arena *arena, const Graph *evaluate, bool careful, uint64_t one_cell);

#endif
