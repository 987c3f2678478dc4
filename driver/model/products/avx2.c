#include "driver/model/products/products.h"

#ifdef __x86_64__
#include <immintrin.h>

enum { LANES = 4 };
#define VECTORISED __attribute__((target("avx2,fma")))
#define fused _mm256_fmadd_pd
#define root _mm256_sqrt_pd
#define least _mm256_min_pd
#define greatest _mm256_max_pd
#define firsts _mm256_unpacklo_pd
#define seconds _mm256_unpackhi_pd
#define load_pairs(data, stride)                                                                   \
    _mm256_loadu2_m128d((const double *)((data) + (stride)), (const double *)(data))

#include "driver/model/products/tiles.h"

const Moments *moments_in_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? &MOMENTS : NULL;
}
#else
const Moments *moments_in_avx2(void) { return NULL; }
#endif
