/* Matrix products. OpenBLAS takes long to load and starts threads of its own, so only a program
 * that needs it loads it. */
#include <dlfcn.h>
#include <pthread.h>

#include "runtime/services.h"
#include "runtime/threads.h"

const char *const BLAS_NAMES[BLAS_ROUTINES] = {"cblas_dgemm", "cblas_sgemm", "cblas_dsyrk",
                                               "cblas_ssyrk"};

static struct {
    void *routines[BLAS_ROUTINES];
    void (*set_threads)(int);
    int (*get_threads)(void);
} blas;

static void load_blas(void) {
    void *library = dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return;
    for (int i = 0; i < BLAS_ROUTINES; i++)
        blas.routines[i] = dlsym(library, BLAS_NAMES[i]);
    *(void **)&blas.set_threads = dlsym(library, "openblas_set_num_threads");
    *(void **)&blas.get_threads = dlsym(library, "openblas_get_num_threads");
}

void *service_blas(Worker *worker, int64_t routine) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_blas);
    if (!blas.set_threads || !blas.get_threads)
        return NULL;
    /* The setting is the whole process's, so it is lowered only for the length of the call. */
    int cap = threads_available(worker->launch->options->threads), before = blas.get_threads();
    if (cap < before) {
        worker->blas_threads = before;
        blas.set_threads(cap);
    }
    return blas.routines[routine];
}

void service_blas_done(Worker *worker) {
    if (worker->blas_threads)
        blas.set_threads(worker->blas_threads);
    worker->blas_threads = 0;
}
