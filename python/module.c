/* Assembles the extension module. */
#define BINDING_IMPORTS_NUMPY
#include "binding.h"

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "suffice._core",
    .m_doc = "The C library, for the package's own use.",
    .m_size = -1,
    .m_methods = function_methods,
};

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    PyObject *module = PyArray_ImportNumPyAPI() < 0 ? NULL : PyModule_Create(&definition);
    if (module &&
        (PyModule_AddFunctions(module, guard_methods) < 0 ||
         PyModule_AddFunctions(module, debug_methods) < 0 ||
         PyModule_AddFunctions(module, model_methods) < 0 ||
         PyModule_AddFunctions(module, fit_methods) < 0 ||
         PyModule_AddType(module, &handle_type) < 0 || PyModule_AddType(module, &caller_type) < 0 ||
         PyModule_AddStringConstant(module, "version", suffice_version()) < 0))
        Py_CLEAR(module);
    return module;
}
