/* Times a scalar formula as a function pointer, beside muParser (Debian's libmuparser-dev):
 *
 *     cc -O2 bench/embedded.c $(pkg-config --cflags --libs suffice) -lmuparser -lm -o embedded
 *     SUFFICE_CACHE=off ./embedded
 */
#include <math.h>
#include <muParserDLL.h>
#include <stdio.h>
#include <stdlib.h>
#include <suffice.h>
#include <time.h>

enum { CALLS = 20000, ROUNDS = 20 };

typedef struct {
    double compile, call, total; /* seconds, seconds, and the sum of the results */
} Timing;

static double now(void) {
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return (double)time.tv_sec + (1e-9 * (double)time.tv_nsec);
}

static void require(suffice_error *error) {
    if (error) {
        fprintf(stderr, "%s\n", error->report);
        exit(1);
    }
}

static Timing time_suffice(const char *formula) {
    double start = now(), total = 0;
    suffice_source source = {.kind = SUFFICE_SOURCE_EXPRESSION, .text = formula};
    suffice_function *function = NULL;
    suffice_native *native = NULL;
    require(suffice_function_parse(&source, &function));
    require(suffice_native_compile(function, NULL, &native));
    double (*f)(double, double) = (double (*)(double, double))suffice_native_address(native);

    double compiled = now();
    for (int i = 1; i <= CALLS; i++)
        total += f(i * 1e-4, 0.7);
    Timing timing = {compiled - start, (now() - compiled) / CALLS, total};
    suffice_native_free(native);
    suffice_function_free(function);
    return timing;
}

static Timing time_muparser(const char *formula) {
    double start = now(), total = 0, x = 1, y = 0.7;
    muParserHandle_t parser = mupCreate(muBASETYPE_FLOAT);
    mupDefineVar(parser, "x", &x);
    mupDefineVar(parser, "y", &y);
    mupSetExpr(parser, formula);
    mupEval(parser); /* it parses on first use */

    double compiled = now();
    for (int i = 1; i <= CALLS; i++) {
        x = i * 1e-4;
        total += mupEval(parser);
    }
    Timing timing = {compiled - start, (now() - compiled) / CALLS, total};
    mupRelease(parser);
    return timing;
}

static Timing best_of(Timing (*measure)(const char *), const char *formula) {
    Timing best = measure(formula);
    for (int round = 1; round < ROUNDS; round++) {
        Timing next = measure(formula);
        best = (Timing){fmin(best.compile, next.compile), fmin(best.call, next.call), best.total};
    }
    return best;
}

int main(void) {
    static const char *const FORMULAS[] = {
        "x*y + 2*x - y/3",
        "sqrt(x*x + y*y) / (1 + x*y)",
        "exp(-x*x/2) * y + log(x + y)",
        "sin(x)*cos(y) + tanh(x*y)",
    };
    puts("| formula | muParser: compile | call | Suffice: compile | call | speed-up of a call |");
    puts("| --- | --- | --- | --- | --- | --- |");
    for (size_t i = 0; i < sizeof FORMULAS / sizeof *FORMULAS; i++) {
        Timing theirs = best_of(time_muparser, FORMULAS[i]);
        Timing ours = best_of(time_suffice, FORMULAS[i]);
        if (!(fabs(ours.total - theirs.total) <= 1e-9 * fabs(theirs.total))) {
            fprintf(stderr, "the results of %s differ\n", FORMULAS[i]);
            return 1;
        }
        printf("| `%s` | %.2f ms | %.1f ns | %.2f ms | %.1f ns | %.1fx |\n", FORMULAS[i],
               theirs.compile * 1e3, theirs.call * 1e9, ours.compile * 1e3, ours.call * 1e9,
               theirs.call / ours.call);
    }
    return 0;
}
