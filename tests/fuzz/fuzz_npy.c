/* npy files: decoded, and every element read. */
#include "fuzz.h"
#include "io/npy.h"

void fuzz(Arena *arena, Bytes input) {
    StoredArray array = npy_decode(arena, input, "input");
    stored_require(&array, "input");
    Tensor tensor = stored_load(arena, &array);
    tensor_copy(arena, &tensor, SUFFICE_F64);
    npy_header(arena, &tensor);
}
