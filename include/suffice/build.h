/* Code to keep: objects that link without Suffice, plain function pointers, and the cache. */
#ifndef SUFFICE_BUILD_H
#define SUFFICE_BUILD_H

#include "function.h"

/* NULL, or all zeros, gives the defaults. */
typedef struct {
    const char *name;   /* of the C function; by default the function's own */
    const char *target; /* a triple such as "aarch64-linux-gnu"; by default this machine's */
    const char *cpu;    /* by default the code runs on any processor, and picks the best way to */
    const char *const *data_names; /* adds a struct of these arguments' statistics */
    size_t data_count;
} suffice_build_options;

/* Writes an object (.o), an archive (.a), a shared library (.so), bitcode (.bc), LLVM IR (.ll) or
 * assembly (.s), and a header beside it under the same name with .h. The arguments give only types,
 * and may be missing. Gradients add a second entry point. A failure leaves both files as they were.
 */
SUFFICE_API suffice_error *suffice_build(suffice_function *function, const suffice_request *request,
                                         const suffice_build_options *options, const char *path);
/* The same code as LLVM IR or assembly. The caller releases `*text` with free(). */
SUFFICE_API suffice_error *suffice_build_listing(suffice_function *function,
                                                 const suffice_request *request,
                                                 const suffice_build_options *options,
                                                 suffice_emit emit, char **text);

typedef struct suffice_native suffice_native;
typedef void (*suffice_native_pointer)(void);

/* Compiles a function of scalars that has one scalar result and no state. The request gives the
 * parameters' types; those it leaves out, or all if it is NULL, are f64. The result may outlive the
 * function. */
SUFFICE_API suffice_error *suffice_native_compile(suffice_function *function,
                                                  const suffice_request *request,
                                                  suffice_native **native);
/* Cast it to its type, such as double (*)(double, double). It takes the parameters in order,
 * returns NaN where a check fails, and is good on any thread until `native` is freed. */
SUFFICE_API suffice_native_pointer suffice_native_address(const suffice_native *native);
SUFFICE_API suffice_dtype suffice_native_result(const suffice_native *native);
SUFFICE_API void suffice_native_free(suffice_native *native);

/* The folder of the cache of compiled code, or NULL if it is off. The caller free()s `*path`. */
SUFFICE_API suffice_error *suffice_cache_folder(char **path);
SUFFICE_API suffice_error *suffice_cache_clear(void);

#endif
