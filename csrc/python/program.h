// A checked program as Python holds it: in a capsule, with its arrays as the checker's table.
#ifndef MN_PYTHON_PROGRAM_H
#define MN_PYTHON_PROGRAM_H

#include "python/call.h"

#include "program/program.h"

#define MN_PROGRAM_CAPSULE "motrix_native.program"

typedef struct {
  mn_program program;
  mn_spare spare;
  mn_signature signature;
  mn_parameter parameters[MN_MAX_PARAMETERS];
  PyObject *name, *slots; // they own the names in the table
} mn_bound_program;

// The checks of a call that the table cannot express.
bool mn_prepare_program(mn_call *call, void *arguments);

PyObject *mn_run_program(PyObject *module, PyObject *const *values, Py_ssize_t count);
PyObject *mn_check_call(PyObject *module, PyObject *const *values, Py_ssize_t count);

#endif
