// The errors for arguments that we do not take. They have a base class of their own, so that a
// host's adapter can tell them from a bug.
#include "python/call.h"

#define PREFIX "motrix_env_core.native._core."

static PyObject *type_error, *value_error, *index_error;

static PyObject *add_error(PyObject *module, const char *name, PyObject *refusal, PyObject *usual) {
  PyObject *bases = PyTuple_Pack(2, usual, refusal);
  PyObject *error = bases ? PyErr_NewException(name, bases, NULL) : NULL;
  Py_XDECREF(bases);
  if (error && PyModule_AddObjectRef(module, name + strlen(PREFIX), error) < 0) {
    Py_CLEAR(error);
  }
  return error;
}

bool mn_add_refusals(PyObject *module) {
  PyObject *refusal = PyErr_NewExceptionWithDoc(
      PREFIX "Refusal", "Work that we decline on purpose, with nothing written.", NULL, NULL);
  if (!refusal || PyModule_AddObjectRef(module, "Refusal", refusal) < 0) {
    Py_XDECREF(refusal);
    return false;
  }
  type_error = add_error(module, PREFIX "ArgumentTypeError", refusal, PyExc_TypeError);
  if (type_error) {
    value_error = add_error(module, PREFIX "ArgumentValueError", refusal, PyExc_ValueError);
  }
  if (value_error) {
    index_error = add_error(module, PREFIX "ArgumentIndexError", refusal, PyExc_IndexError);
  }
  Py_DECREF(refusal);
  return index_error != NULL;
}

PyObject *mn_refusal_like(PyObject *usual) {
  if (usual == PyExc_TypeError) {
    return type_error;
  }
  return usual == PyExc_IndexError ? index_error : value_error;
}
