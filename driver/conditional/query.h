/* One request for a conditional, which probes the model at chosen values of the variable. The arena
 * becomes the result's. */
#ifndef DRIVER_CONDITIONAL_QUERY_H
#define DRIVER_CONDITIONAL_QUERY_H

#include "driver/model/model.h"
#include "passes/conditional/conditional.h"
#include "passes/separate/copy.h"
#include "suffice/conditional.h"

/* What a plan keeps of one of its parameters. */
struct Variable {
    const Node *input;
    Dependence dependence;
    const Program *by_element; /* for a vector of whole numbers whose terms are separate */
    const Graph *coordinate;   /* computes the dependence's, unless that needs the rows */
    const Variable *next;
};

typedef struct {
    Arena *arena;
    suffice_model *model;
    const char *name;
    const Variable *variable;
    suffice_request request; /* its last argument is the variable */
    Tensor point;            /* f64, in the variable's shape */
    int64_t size;
    const suffice_labels *labels; /* for each of its axes */
    const double *slopes, *locs;  /* of each element's coordinate; NULL if it is the element */
    suffice_error_kind refusal;   /* of the last probe; SUFFICE_ERROR_INTERNAL if it did not fail */
    Arena *latest;
    const char *complaint; /* the message of the latest failure, if any */
    suffice_conditional *result;
} Query;

/* These put an element, or all of them, where its coordinate has this value. */
void query_set(Query *query, int64_t element, double value);
void query_fill(Query *query, double value);
/* The value of one of evaluate's inputs, or NULL if the request lacks it. */
const Tensor *query_input(const Query *query, const Node *input);
/* The joint log-density at the point, or NaN if the function fails there. */
double query_value(Query *query);
/* Fills the point and says whether the density is finite there. */
bool query_allows(Query *query, double value);
/* The gradient at the point, or NULL if it or the value is not finite. */
double *query_gradient(Query *query);
/* The sum of each element's terms at the point, or NULL if the function fails or returns early. */
const double *query_terms(Query *query);

/* Adds a parameter of the variable's shape, and with a further axis if `extent` is positive. */
double *query_give(Query *query, const char *family, const char *name, int64_t extent);
_Noreturn void query_refuse(const Query *query, const Node *place, const char *why);

#define IMPROPER "is improper: its density has no finite integral"

/* NULL if the node cannot be computed without the rows. */
const Graph *coordinate_graph(Arena *arena, const Plan *plan, const Node *coordinate);
/* Sets the slopes and locations. */
void coordinate_start(Query *query);
/* The coordinates, rounded as the model rounds them. */
const double *coordinate_at_point(const Query *query);

/* False if the variable, a square matrix, is not of that family. */
bool find_wishart(Query *query);
void find_continuous(Query *query);
void find_discrete(Query *query);

#endif
