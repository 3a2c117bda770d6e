// What a traced function needs between its programs: totals over envs, and a check of its arrays.
#include "python/call.h"

#include "program/program.h"
#include "totals/fold.h"

enum { MOST_VALUES_WITH_THE_GIL = 1 << 14 };

#define FOLD_NAME(name, ...) #name,
static const char *const FOLD_NAMES[] = {MN_FOLDS(FOLD_NAME, )};

static bool is_float(mn_dtype dtype) { return dtype <= MN_FLOAT64; }

static bool read_arrays(mn_fold_args *a, PyArrayObject *totals, PyArrayObject *values,
                        PyArrayObject *places) {
  mn_dtype index = MN_FLOAT32;
  if (!mn_dtype_of(totals, &a->totals.dtype) || !mn_dtype_of(values, &a->dtype) ||
      !mn_dtype_of(places, &index) || index != MN_INT64 ||
      is_float(a->dtype) != is_float(a->totals.dtype) ||
      !(is_float(a->dtype) || a->dtype == MN_INT64 || a->dtype == MN_UINT64) ||
      PyArray_NDIM(totals) != 1 || !PyArray_ISBEHAVED(totals) || PyArray_NDIM(values) != 2 ||
      !PyArray_ISCARRAY_RO(values) || !PyArray_ISCARRAY_RO(places)) {
    return false;
  }
  a->totals.data = PyArray_DATA(totals);
  a->totals.stride = PyArray_STRIDE(totals, 0);
  a->total_count = PyArray_DIM(totals, 0);
  a->values = PyArray_DATA(values);
  a->rows = PyArray_DIM(values, 0);
  a->columns = PyArray_DIM(values, 1);
  a->places = PyArray_DATA(places);
  a->places_by_column = PyArray_NDIM(places) == 1;
  return PyArray_SIZE(places) == (a->places_by_column ? a->columns : a->rows * a->columns);
}

static PyObject *fold(PyObject *module, PyObject *args) {
  const char *how = NULL;
  PyArrayObject *totals = NULL;
  PyArrayObject *values = NULL;
  PyArrayObject *places = NULL;
  int any_order = 0;
  (void)module;
  if (!PyArg_ParseTuple(args, "sO!O!O!p", &how, &PyArray_Type, &totals, &PyArray_Type, &values,
                        &PyArray_Type, &places, &any_order)) {
    return NULL;
  }
  const int kind = mn_find_name(how, FOLD_NAMES, MN_FOLD_COUNT);
  mn_fold_args a = {.kind = (mn_fold_kind)kind, .any_order = any_order};
  if (kind < 0 || !read_arrays(&a, totals, values, places)) {
    return PyErr_Format(PyExc_ValueError,
                        "fold: expected a known fold, a writable vector of totals, a packed matrix "
                        "of values of their kind, and a place for each column or value");
  }
  PyThreadState *state =
      PyArray_SIZE(values) > MOST_VALUES_WITH_THE_GIL ? PyEval_SaveThread() : NULL;
  const ptrdiff_t last = mn_fold(&a);
  if (state) {
    PyEval_RestoreThread(state);
  }
  return PyLong_FromSsize_t(last);
}

static PyObject *near_pairs(PyObject *module, PyObject *args) {
  PyObject *arrays = NULL;
  Py_ssize_t first = 0;
  (void)module;
  if (!PyArg_ParseTuple(args, "O!n", &PyList_Type, &arrays, &first)) {
    return NULL;
  }
  const Py_ssize_t count = PyList_Size(arrays);
  mn_span *spans = PyMem_Calloc((size_t)count + 1, sizeof *spans);
  PyObject *pairs = spans ? PyList_New(0) : PyErr_NoMemory();
  for (Py_ssize_t j = 0; pairs && j < count; j++) {
    PyArrayObject *array = (PyArrayObject *)PyList_GetItem(arrays, j);
    if (!PyArray_Check(array)) {
      PyErr_SetString(PyExc_TypeError, "near_pairs: expected arrays");
      Py_CLEAR(pairs);
      break;
    }
    spans[j] = mn_span_of(PyArray_DATA(array), PyArray_ITEMSIZE(array), PyArray_NDIM(array),
                          PyArray_DIMS(array), PyArray_STRIDES(array));
    for (Py_ssize_t i = 0; pairs && i < smaller(first, j); i++) {
      if (mn_spans_meet(spans[i], spans[j])) {
        PyObject *pair = Py_BuildValue("nn", i, j);
        if (!pair || PyList_Append(pairs, pair) < 0) {
          Py_CLEAR(pairs);
        }
        Py_XDECREF(pair);
      }
    }
  }
  PyMem_Free(spans);
  return pairs;
}

PyMethodDef mn_stage_methods[] = {
    {"fold", fold, METH_VARARGS,
     "fold(how, totals, values, places, any_order, /)\n--\n\n"
     "Takes the values into the totals at their places, in order. Returns the index of the last\n"
     "that replaced one, or -1."},
    {"near_pairs", near_pairs, METH_VARARGS,
     "near_pairs(arrays, first, /)\n--\n\n"
     "The pairs of arrays whose memory may overlap, of which one is among the first so many."},
    {0},
};
