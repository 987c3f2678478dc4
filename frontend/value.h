/* What a Python value is at compile time. Values never change: all that a program can change lies
 * in cells, whose writes are journalled so that a branch or a loop's body can be taken back.
 * Everything here belongs to the arena of one attempt at lowering. */
#ifndef FRONTEND_VALUE_H
#define FRONTEND_VALUE_H

#include "frontend/activity.h"
#include "ir/build.h"

typedef struct Lowering Lowering;
typedef struct Value Value;
typedef struct Frame Frame;
typedef struct Namespace Namespace;
typedef struct View View;
typedef struct Intrinsic Intrinsic;

typedef LIST(const Value *) Values;

typedef struct {
    const Value *value; /* NULL while unbound */
    uint32_t birth;
    bool is_state;
    const Frame *frame; /* whose local variable this is, if any */
    const char *name;   /* for messages; may be NULL */
} Cell;

/* The identity of an array, a list, a dict or an object. An array's cell holds a node, a list's a
 * tuple or rows, and the others' a tuple of keys and values in turn. */
typedef struct Storage {
    Cell cell;
    /* Those that this one may be, depending on the path taken. Writing one spoils the rest. */
    LIST(struct Storage *) aliases;
    const char *read_only; /* why it cannot be written, if so */
    bool is_input, is_strided;
} Storage;

typedef enum {
    VALUE_NODE, /* a scalar or, in a storage, an array's elements */
    VALUE_ARRAY,
    VALUE_NONE,
    VALUE_ELLIPSIS,
    VALUE_STRING, /* its items are the run-time values that FIELD_MARKs in the text stand for */
    VALUE_TUPLE,
    VALUE_SLICE, /* items: start, stop, step */
    VALUE_RANGE, /* items: start, length, step */
    VALUE_LIST,
    VALUE_DICT,
    VALUE_OBJECT, /* of the class `type`, or with none a record of arguments */
    VALUE_ZIP,    /* items: the sequences */
    VALUE_GENERATOR,
    VALUE_FUNCTION, /* items: each parameter's default or NULL */
    VALUE_METHOD,   /* items: a function and its first argument */
    VALUE_INTRINSIC,
    VALUE_CLASS, /* items: the bases */
    VALUE_SUPER, /* items: a class and an object */
    VALUE_MODULE,
    VALUE_FOREIGN, /* something imported from outside the library; the text names it */
    VALUE_DTYPE,

    /* The program never holds these. */
    VALUE_ROWS,   /* a list of run-time length. Items: a buffer and the length */
    VALUE_FLOW,   /* how a function's statements are being left */
    VALUE_UNUSED, /* on this path nothing will read it */
    VALUE_POISON, /* reading it is an error */
} ValueKind;

enum { FIELD_MARK = '\x01' };

typedef struct {
    suffice_error_kind kind;
    const char *message;
    Position position; /* none for the place of the reading */
    const Node *cause; /* were this a constant, there might be no error */
} Poison;

/* The unused end of an array of items, so that appending need not copy. */
typedef struct {
    size_t used, capacity;
} Room;

/* An array of rank 0 is lowered as a scalar. That is right until it is changed in place while more
 * than one variable or container has it. */
typedef struct {
    const void *first;
    bool several;
    const Storage *viewed; /* of a view, which is right while that holds what it has `seen` */
    const Value *seen;
} Holders;

struct Value {
    ValueKind kind;
    bool weak;           /* a Python number, or rows of them */
    bool never_unrolled; /* of a range */
    bool is_dict;        /* of a record of arguments: its items are its keys */
    bool runs_ahead;     /* of a generator: it is run to its end, where Python might stop early */
    bool was_list;       /* of an array: the caller passed it as a list or tuple */
    uint32_t birth;
    uint32_t count;
    const Value *const *items;
    /* Of a node or a flow; of a view, its elements when `seen` was stored; of a tuple, the array
     * whose shape it is, if any; of a list that a loop runs over, its length. */
    const Node *node;
    Storage *storage; /* of a container; of an iterator, whether it is spent */
    Holders *holders; /* of a node that is an array of rank 0 */
    union {
        const char *text;
        Dtype dtype;
        Room *room;
        const Value *type;
        const Value *generator; /* that a zip has run to its end, if any */
        const Poison *poison;
        unsigned flows; /* Flow bits */
        int64_t spare;  /* rows that the buffer surely has room for */
        const Namespace *module;
        struct {
            const View *view;
            const Value *seen;
        };
        struct {
            const Syntax *syntax;
            Frame *frame;
        };
        struct {
            const Intrinsic *intrinsic; /* NULL for an elementwise op */
            Op op;
        };
    };
};

extern const Value NONE, ELLIPSIS, UNUSED;

#define VALUES(...)                                                                                \
    (const Value *const[]){__VA_ARGS__}, COUNT_OF(((const Value *const[]){__VA_ARGS__}))

Value *value_create(Lowering *lw, ValueKind kind);
/* The same array with `was_list` set or cleared. Any other value is returned as it is. */
const Value *with_was_list(Lowering *lw, const Value *value, bool was_list);
/* Copies the items. */
Value *value_with_items(Lowering *lw, ValueKind kind, const Value *const *items, size_t count);
const Value *make_tuple(Lowering *lw, const Value *const *items, size_t count);
const Value *make_node(Lowering *lw, const Node *node, bool weak);
/* A scalar as an array of rank 0; any other value as it is. */
const Value *with_holders(Lowering *lw, const Value *value, Holders *holders);
/* The same, for one that the caller has too or, if `viewed` is not NULL, a view of that storage. */
const Value *as_shared(Lowering *lw, const Value *value, const Storage *viewed);
/* `holder` is a variable's cell, or &NONE for any container. */
void note_holder(const Value *value, const void *holder);
const Value *make_integer(Lowering *lw, int64_t integer);
const Value *make_bool(Lowering *lw, bool truth);
const Value *make_string(Lowering *lw, const char *text);
const Value *make_dtype(Lowering *lw, Dtype dtype);
const Value *make_poison(Lowering *lw, suffice_error_kind kind, const Node *cause,
                         const char *format, ...) __attribute__((format(printf, 4, 5)));
/* An array, a list, a dict or an object, with a new storage. */
Value *make_container(Lowering *lw, ValueKind kind, const Value *contents);

/* The name of its type in Python, or nearly. */
const char *value_type_name(const Value *value);
/* Fails if it is poison, or a view of rank 0 whose array has changed. */
const Value *usable(Lowering *lw, const Value *value);

Cell make_cell(Lowering *lw, const char *name, const Value *value);
void cell_set(Lowering *lw, Cell *cell, const Value *value);
/* The same, for a change that the program could notice. */
void cell_change(Lowering *lw, Cell *cell, const Value *value);
/* For errors. */
const char *cell_describe(Lowering *lw, const Cell *cell);

const Value *storage_read(Lowering *lw, const Storage *storage);
void storage_write(Lowering *lw, Storage *storage, const Value *contents);
bool storage_may_alias(const Storage *a, const Storage *b);
/* Whether that was news. */
bool storage_link(Lowering *lw, Storage *a, Storage *b);
/* Makes a write to `original` spoil `copy`. */
void storage_watch(Lowering *lw, Storage *copy, Storage *original);

static inline bool is_numeric(const Value *value) {
    return value->kind == VALUE_NODE || value->kind == VALUE_ARRAY;
}

static inline bool is_container(const Value *value) {
    return value->kind == VALUE_ARRAY || value->kind == VALUE_LIST || value->kind == VALUE_DICT ||
           value->kind == VALUE_OBJECT;
}

#endif
