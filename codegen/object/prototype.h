/* The C side of an object: names, parameters and the layout of its state. */
#ifndef CODEGEN_OBJECT_PROTOTYPE_H
#define CODEGEN_OBJECT_PROTOTYPE_H

#include "codegen/object.h"
#include "codegen/plan.h"

#define WORKSPACE_SUFFIX "_in_workspace"
#define INIT_SUFFIX "_init"

typedef enum {
    SLOT_STATE,
    SLOT_OTHER_STATE,
    SLOT_SIZE,
    SLOT_INPUT,
    SLOT_OUTPUT,
    /* These two follow an output whose shape the caller cannot work out. */
    SLOT_CAPACITY,
    SLOT_SHAPE,
} SlotKind;

/* One parameter. */
typedef struct {
    SlotKind kind;
    const char *name;
    const Node *node;
    size_t index; /* among the graph's inputs, or its outputs */
} Slot;

typedef struct {
    const EntryPoint *entry;
    Plan plan;
    LIST(Slot) slots;
    bool allocates; /* known once its code has been written */
} Prototype;

Prototype prototype_of(Arena *arena, const EntryPoint *entry);
/* The parameter that passes a size or an input, or NULL. */
const Slot *slot_of(const Prototype *prototype, const Node *node);
/* As C that uses the parameters' names, or NULL if it takes more than arithmetic on them. */
const char *extent_formula(Arena *arena, const Prototype *prototype, const Node *extent);

/* Where the field of a state input or output starts in the struct. NULL gives the struct's size. */
int64_t field_offset(const ObjectRequest *request, const char *name);
bool is_other_state(const Node *input);

/* An identifier like `name` that means nothing yet in C or C++, and is added to `taken`. */
const char *c_name(Map *taken, const char *name);
/* Fails unless a function can be exported under this name. */
void require_exportable(const char *name);

typedef struct {
    const char *processors; /* that the code is for, in words */
    bool needs_blas;
} HeaderNotes;

const char *header_write(Arena *arena, const ObjectRequest *request, const Prototype *prototypes,
                         HeaderNotes notes);

#endif
