// The scan for NaN and infinity, for a host's many small checks. It costs little to call.
#include "python/call.h"

// Adding 1 to an exponent of all ones carries into the sign bit.
static inline uint32_t carries(const char *number) {
  uint32_t bits = 0;
  memcpy(&bits, number, sizeof bits);
  return (bits & 0x7F800000U) + 0x00800000U;
}

static uint32_t carries_in_row(const char *row, npy_intp count, npy_intp stride) {
  uint32_t found = 0;
  if (stride == sizeof(float)) {
    for (npy_intp i = 0; i < count; i++) {
      found |= carries(row + i * (npy_intp)sizeof(float));
    }
  } else {
    for (npy_intp i = 0; i < count; i++) {
      found |= carries(row + i * stride);
    }
  }
  return found;
}

static PyObject *all_finite(PyObject *module, PyObject *object) {
  (void)module;
  PyArrayObject *array = (PyArrayObject *)object;
  const bool is_float32 =
      PyArray_Check(object) && PyArray_TYPE(array) == NPY_FLOAT32 && PyArray_ISNOTSWAPPED(array);
  if (!is_float32 || !(PyArray_IS_C_CONTIGUOUS(array) || PyArray_NDIM(array) <= 2)) {
    return PyErr_Format(mn_refusal_like(PyExc_TypeError),
                        "expected an array of float32 that is packed or has at most two axes");
  }
  const char *data = PyArray_DATA(array);
  uint32_t found = 0;
  if (PyArray_IS_C_CONTIGUOUS(array)) {
    found = carries_in_row(data, PyArray_SIZE(array), sizeof(float));
  } else {
    const int last = PyArray_NDIM(array) - 1;
    for (npy_intp row = 0; row < (last ? PyArray_DIM(array, 0) : 1); row++) {
      found |= carries_in_row(data + row * PyArray_STRIDE(array, 0), PyArray_DIM(array, last),
                              PyArray_STRIDE(array, last));
    }
  }
  return PyBool_FromLong(!(found >> 31));
}

PyMethodDef mn_finite_methods[] = {
    {"all_finite", all_finite, METH_O, "Whether no number of a float32 array is NaN or infinite."},
    {0},
};
