#include "driver/model/products/products.h"

#ifdef __x86_64__
#include <immintrin.h>

enum { LANES = 8 };
#define VECTORISED __attribute__((target("avx512f,fma")))
#define fused _mm512_fmadd_pd
#define root _mm512_sqrt_pd
#define least _mm512_min_pd
#define greatest _mm512_max_pd
#define firsts _mm512_unpacklo_pd
#define seconds _mm512_unpackhi_pd
#define pairs_of(data, stride)                                                                     \
    _mm256_loadu2_m128d((const double *)((data) + (stride)), (const double *)(data))
#define load_pairs(data, stride)                                                                   \
    _mm512_insertf64x4(_mm512_castpd256_pd512(pairs_of(data, stride)),                             \
                       pairs_of((data) + (2 * (stride)), stride), 1)

#include "driver/model/products/tiles.h"

const Moments *moments_in_avx512(void) {
    return __builtin_cpu_supports("avx512f") ? &MOMENTS : NULL;
}
#else
const Moments *moments_in_avx512(void) { return NULL; }
#endif
