/* The front end's limits, all well above real use. docs/limits.md lists them. */
#ifndef FRONTEND_BOUNDS_H
#define FRONTEND_BOUNDS_H

enum {
    MAX_SOURCE_BYTES = 16 << 20,
    MAX_TOKENS = 1 << 22,
    MAX_BUILDER_STEPS = 1 << 19,
    MAX_NESTING = 200,           /* of brackets, blocks and operators in the source */
    MAX_CALL_DEPTH = 100,        /* of inlined calls */
    MAX_LOWERING_DEPTH = 1000,   /* of syntax and calls together, which bounds the stack */
    MAX_STEPS = 1 << 22,         /* of work at compile time: syntax visited and items made */
    MAX_UNROLLED = 1 << 16,      /* iterations of one loop, or items of an array made into a list */
    MAX_INITIAL_STEPS = 1 << 27, /* of the evaluator, for a state variable's first value */
    MAX_ATTEMPTS = 1000,         /* at lowering one signature */
};

#endif
