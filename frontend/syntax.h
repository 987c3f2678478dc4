/* The syntax tree. Every node has one form, so that analyses can walk any of them. A tree lives in
 * the arena that it was parsed into, and borrows its source. */
#ifndef FRONTEND_SYNTAX_H
#define FRONTEND_SYNTAX_H

#include "support/error.h"

/* The comments list each kind's children; a question mark means that one may be NULL. */
typedef enum {
    SYNTAX_NAME,
    SYNTAX_INTEGER,
    SYNTAX_REAL,
    SYNTAX_BOOLEAN,
    SYNTAX_STRING,
    SYNTAX_NONE,
    SYNTAX_ELLIPSIS,
    SYNTAX_FORMAT,         /* strings and fields */
    SYNTAX_FIELD,          /* value; the text is its format */
    SYNTAX_TUPLE,          /* items */
    SYNTAX_LIST,           /* items */
    SYNTAX_DICT,           /* tuples of a key and a value, or double-starred dicts */
    SYNTAX_STARRED,        /* value */
    SYNTAX_DOUBLE_STARRED, /* value */
    SYNTAX_KEYWORD,        /* value */
    SYNTAX_CHAIN,          /* first operand, operations: flat, so that long sums are not deep */
    SYNTAX_COMPARISON,     /* first operand, operations */
    SYNTAX_OPERATION,      /* operand: unary by itself, and else a link of a chain */
    SYNTAX_AND,            /* operands */
    SYNTAX_OR,             /* operands */
    SYNTAX_CONDITIONAL,    /* condition, value, other value */
    SYNTAX_NAMED,          /* value, target */
    SYNTAX_CALL,           /* callee, arguments */
    SYNTAX_ATTRIBUTE,      /* object */
    SYNTAX_SUBSCRIPT,      /* object, index */
    SYNTAX_SLICE,          /* start?, stop?, step? */
    SYNTAX_GENERATOR,      /* element, then clauses and conditions */
    SYNTAX_LIST_OF,        /* generator */
    SYNTAX_DICT_OF,        /* generator of pairs */
    SYNTAX_CLAUSE,         /* iterable, target */
    SYNTAX_LAMBDA,         /* parameters, body */
    SYNTAX_PARAMETER,      /* annotation?, default? */
    SYNTAX_UNSUPPORTED,    /* any; the text names what it is */

    SYNTAX_BLOCK,       /* statements */
    SYNTAX_DISCARD,     /* value */
    SYNTAX_ASSIGN,      /* value, targets */
    SYNTAX_AUGMENTED,   /* value, target */
    SYNTAX_DECLARATION, /* value?, target */
    SYNTAX_RETURN,      /* value? */
    SYNTAX_BREAK,
    SYNTAX_CONTINUE,
    SYNTAX_RAISE,    /* exception? */
    SYNTAX_ASSERT,   /* condition, message?; the text is the condition's source */
    SYNTAX_DELETE,   /* targets */
    SYNTAX_GLOBAL,   /* names */
    SYNTAX_NONLOCAL, /* names */
    SYNTAX_IMPORT,   /* module, member?, both strings; the text is the name bound, or "*" */
    SYNTAX_IF,       /* condition, block, else block? */
    SYNTAX_WHILE,    /* condition, block, else block? */
    SYNTAX_FOR,      /* iterable, block, else block?, target */
    SYNTAX_WITH,     /* context, block, target? */
    SYNTAX_TRY,      /* block, the blocks of its other parts */
    SYNTAX_FUNCTION, /* parameters, body, decorators */
    SYNTAX_CLASS,    /* bases, body, decorators */
} SyntaxKind;

typedef enum {
    OPERATOR_ADD,
    OPERATOR_SUBTRACT,
    OPERATOR_MULTIPLY,
    OPERATOR_DIVIDE,
    OPERATOR_FLOOR_DIVIDE,
    OPERATOR_REMAINDER,
    OPERATOR_POWER,
    OPERATOR_MATMUL,
    OPERATOR_AND,
    OPERATOR_OR,
    OPERATOR_XOR,
    OPERATOR_LEFT_SHIFT,
    OPERATOR_RIGHT_SHIFT,
    OPERATOR_EQUAL,
    OPERATOR_NOT_EQUAL,
    OPERATOR_LESS,
    OPERATOR_LESS_EQUAL,
    OPERATOR_GREATER,
    OPERATOR_GREATER_EQUAL,
    OPERATOR_IS,
    OPERATOR_IS_NOT,
    OPERATOR_IN,
    OPERATOR_NOT_IN,
    OPERATOR_NEGATE,
    OPERATOR_PLUS,
    OPERATOR_INVERT,
    OPERATOR_NOT,
} Operator;

typedef enum {
    PARAMETER_POSITIONAL_ONLY,
    PARAMETER_ORDINARY,
    PARAMETER_REST,
    PARAMETER_KEYWORD_ONLY,
    PARAMETER_KEYWORDS,
} ParameterKind;

typedef struct Scope Scope;
typedef struct Syntax Syntax;

struct Syntax {
    SyntaxKind kind;
    int line, column;
    uint32_t count;
    Syntax **children;
    const char *text;
    union {
        int64_t integer;
        double real;
        Operator operation;
        ParameterKind parameter_kind;
        const Scope *scope; /* of a definition, a generator or a loop, once analysed */
    };
};

typedef LIST(Syntax *) SyntaxList;

/* An array of children and its length, as two arguments. */
#define CHILDREN(...) (Syntax *const[]){__VA_ARGS__}, COUNT_OF(((Syntax *const[]){__VA_ARGS__}))

/* Copies the list of children. */
Syntax *syntax_create(Arena *arena, SyntaxKind kind, Position position, Syntax *const *children,
                      size_t count);

const char *operator_spelling(Operator operation);
/* "p.mu" for p.mu or p["mu"], and a name's own text; NULL for any other expression. */
const char *syntax_path(Arena *arena, const Syntax *syntax);
/* The name that a run of attributes and subscripts starts from, or NULL. */
const Syntax *syntax_root(const Syntax *syntax);

bool is_among(const char *name, const char *const *names, size_t count);
/* Whether a decorator only asks some compiler, this one or another, to compile the function. */
bool syntax_is_jit(const Syntax *decorator);

/* A copy of the text with no byte-order mark, and with "\n" ending its lines. */
const Source *source_create(Arena *arena, const char *path, const char *text);

/* A block of statements. */
Syntax *parse_module(Arena *arena, const Source *source);
Syntax *parse_lone_expression(Arena *arena, const Source *source);

static inline Position syntax_position(const Source *source, const Syntax *syntax) {
    return (Position){source, syntax->line, syntax->column, NULL};
}

#endif
