/* Python with the sanitizers' runtime linked in, so that it can load a sanitized extension. Unlike
 * LD_PRELOAD, this does not reach the compilers and other programs that tests start. */
#include <Python.h>
#include <sanitizer/lsan_interface.h>

/* Python does not free everything at exit. The unit tests and the command are checked for leaks. */
__attribute__((visibility("default"))) int __lsan_is_turned_off(void) { return 1; }

int main(int count, char **words) { return Py_BytesMain(count, words); }
