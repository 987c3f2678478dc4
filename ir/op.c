#include "ir/op.h"

#include <math.h>
#include <string.h>

#include "ir/special.h"

static const OpInfo OPS[OP_COUNT] = {
#define OP(NAME, name, family, fewest, most, attribute, flags)                                     \
    [OP_##NAME] = {name, family, fewest, most, attribute, flags, NO_SIGNATURE, {NULL}},
#define ELEMENTWISE(NAME, name, arity, signature, value, ...)                                      \
    [OP_##NAME] = {name, FAMILY_ELEMENTWISE, arity,        arity, ATTRIBUTE_NONE,                  \
                   0,    signature,          {__VA_ARGS__}},
#include "ir/ops.def"
};

const OpInfo *op_info(Op op) { return &OPS[op]; }

bool op_is_math(Op op) {
    static const bool MATH[OP_COUNT] = {
#define ELEMENTWISE(NAME, ...) [OP_##NAME] = true,
#include "ir/math_ops.def"
#undef ELEMENTWISE
    };
    return MATH[op];
}

bool op_from_name(const char *name, size_t length, Op *op) {
    for (int i = 0; length > 0 && i < OP_COUNT; i++) {
        if (OPS[i].name[0] == name[0] && strlen(OPS[i].name) == length &&
            memcmp(OPS[i].name, name, length) == 0) {
            *op = (Op)i;
            return true;
        }
    }
    return false;
}

static int64_t wrapping_add(int64_t a, int64_t b) { return (int64_t)((uint64_t)a + (uint64_t)b); }
static int64_t wrapping_sub(int64_t a, int64_t b) { return (int64_t)((uint64_t)a - (uint64_t)b); }
static int64_t wrapping_mul(int64_t a, int64_t b) { return (int64_t)((uint64_t)a * (uint64_t)b); }

static int64_t whole_floor_divide(int64_t a, int64_t b) {
    if (b == 0 || b == -1)
        return wrapping_mul(a, b);
    return (a / b) - (a % b != 0 && (a < 0) != (b < 0));
}

static int64_t whole_remainder(int64_t a, int64_t b) {
    return b == 0 ? 0 : wrapping_sub(a, wrapping_mul(whole_floor_divide(a, b), b));
}

static int64_t whole_power(int64_t base, int64_t exponent) {
    if (exponent < 0 && base != 1 && base != -1)
        return 0;
    int64_t power = 1;
    for (uint64_t bits = (uint64_t)exponent; bits; bits >>= 1) {
        if (bits & 1)
            power = wrapping_mul(power, base);
        base = wrapping_mul(base, base);
    }
    return power;
}

static double real_remainder(double a, double b) {
    double rest = fmod(a, b);
    if (rest == 0)
        return copysign(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

static double rounded(double value, bool single) { return single ? (float)value : value; }

/* As in Python, the quotient that goes with the remainder: floor(a / b) can be one too many. */
static double real_floor_divide(double a, double b, bool single) {
    if (b == 0)
        return a / b;
    double rest = fmod(a, b);
    double quotient = rounded(rounded(a - rest, single) / b, single);
    if (rest != 0 && (rest < 0) != (b < 0))
        quotient = rounded(quotient - 1, single);
    if (quotient == 0)
        return copysign(0, a / b);
    return floor(quotient) + (quotient - floor(quotient) > 0.5);
}

static double real_mantissa(double a) {
    int exponent;
    return a == 0 || isinf(a) ? 1 : 2 * fabs(frexp(a, &exponent));
}

/* Each of these includes the table for one kind of operand. An op that is not elementwise, or does
 * not take that kind, has an empty case. */

static double evaluate_real(Op op, bool single, double a, double b, double c) {
    switch (op) { // NOLINTBEGIN(bugprone-branch-clone, bugprone-macro-parentheses)
#define REAL(value) return (value);
#define WHOLE(value)
#define ELEMENTWISE(NAME, name, arity, signature, value, ...)                                      \
    case OP_##NAME:                                                                                \
        value break;
#define OP(NAME, ...)                                                                              \
    case OP_##NAME:                                                                                \
        break;
#include "ir/ops.def"
#undef REAL
#undef WHOLE
    }
    return NAN;
}

static int64_t evaluate_whole(Op op, Dtype dtype, int64_t a, int64_t b, int64_t c) {
    switch (op) {
#define REAL(value)
#define WHOLE(value) return (value);
#define ELEMENTWISE(NAME, name, arity, signature, value, ...)                                      \
    case OP_##NAME:                                                                                \
        value break;
#define OP(NAME, ...)                                                                              \
    case OP_##NAME:                                                                                \
        break;
#include "ir/ops.def"
#undef REAL
#undef WHOLE
    } // NOLINTEND(bugprone-branch-clone, bugprone-macro-parentheses)
    return 0;
}

Scalar op_evaluate(Op op, Dtype dtype, const Scalar *operands) {
    const OpInfo *info = op_info(op);
    Scalar x[MAX_ARITY] = {0};
    memcpy(x, operands, (size_t)info->fewest_operands * sizeof(Scalar));
    Dtype result = info->signature == COMPARISON ? SUFFICE_BOOL : dtype;
    if (!dtype_is_float(dtype)) {
        int64_t whole = evaluate_whole(op, dtype, x[0].integer, x[1].integer, x[2].integer);
        return scalar_cast((Scalar){.integer = whole}, SUFFICE_I64, result);
    }
    if (info->signature == SELECTION)
        x[0] = scalar_cast(x[0], SUFFICE_BOOL, dtype);
    /* Rounding twice is harmless for f32's + - * / and sqrt: f64 has over twice its digits. */
    double real = evaluate_real(op, dtype == SUFFICE_F32, x[0].real, x[1].real, x[2].real);
    return scalar_cast((Scalar){.real = real}, SUFFICE_F64, result);
}

Scalar reduction_identity(Op reduction, Dtype dtype) {
    static const Scalar EXTREMES[DTYPE_COUNT][2] = {
        [SUFFICE_BOOL] = {{.integer = 0}, {.integer = 1}},
        [SUFFICE_U8] = {{.integer = 0}, {.integer = UINT8_MAX}},
        [SUFFICE_I32] = {{.integer = INT32_MIN}, {.integer = INT32_MAX}},
        [SUFFICE_I64] = {{.integer = INT64_MIN}, {.integer = INT64_MAX}},
        [SUFFICE_F32] = {{.real = -INFINITY}, {.real = INFINITY}},
        [SUFFICE_F64] = {{.real = -INFINITY}, {.real = INFINITY}},
    };
    if (reduction == OP_MIN || reduction == OP_MAX)
        return EXTREMES[dtype][reduction == OP_MIN];
    Scalar neutral = {.integer = reduction == OP_PROD || reduction == OP_ALL};
    return scalar_cast(neutral, SUFFICE_I64, dtype);
}
