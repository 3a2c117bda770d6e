// What we know of torch, which is never imported from here.
#include "python/call.h"

bool mn_is_tensor(PyObject *object) {
  return PyObject_HasAttrString(object, "__dlpack__") && PyObject_HasAttrString(object, "numpy");
}

// Kept for good once found. The function is None before torch 2.1, which has no way to be told.
static PyObject *tensor_type;
static PyObject *increment_version;

static bool find_in_torch(PyObject *torch) {
  PyObject *type = PyObject_GetAttrString(torch, "Tensor");
  PyObject *graph = type ? PyImport_ImportModule("torch.autograd.graph") : NULL;
  if (!graph) {
    Py_XDECREF(type);
    return false;
  }
  tensor_type = type;
  increment_version = PyObject_HasAttrString(graph, "increment_version")
                          ? PyObject_GetAttrString(graph, "increment_version")
                          : Py_NewRef(Py_None);
  Py_DECREF(graph);
  return increment_version != NULL;
}

bool mn_mark_written(PyObject *tensor) {
  if (!increment_version) {
    PyObject *torch = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
    if (!torch || torch == Py_None) {
      return true;
    }
    if (!find_in_torch(torch)) {
      return false;
    }
  }
  const int is_torch = increment_version == Py_None ? 0 : PyObject_IsInstance(tensor, tensor_type);
  if (is_torch <= 0) {
    return is_torch == 0;
  }
  PyObject *result = PyObject_CallFunctionObjArgs(increment_version, tensor, NULL);
  Py_XDECREF(result);
  return result != NULL;
}
