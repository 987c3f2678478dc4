/* Calls a model that was compiled during the build. This program links neither Suffice nor LLVM. */
#include <stdio.h>

#include "loglik.h"

int main(void) {
    const double x[] = {1, 2, 3};
    double value;
    if (loglik(3, x, 2.0, 0.5, &value) != 0)
        return 1;
    printf("%g\n", value);
    return 0;
}
