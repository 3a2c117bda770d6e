// Checks on values: scalars, and the contents of index arrays.
#include "python/call.h"

#include <math.h>

static bool out_of_range(const mn_call *call, const char *name, int64_t index, ptrdiff_t size) {
  return mn_refuse(call, PyExc_IndexError, "%s: expected an index in [%zd, %zd), got %lld", name,
                   (Py_ssize_t)-size, (Py_ssize_t)size, (long long)index);
}

static bool check_env_ids(mn_call *call, const char *name, ptrdiff_t count) {
  const mn_array ids = call->job.env_ids;
  const ptrdiff_t envs = call->job.envs;
  bool increasing = true;
  int64_t previous = -1;
  for (ptrdiff_t i = 0; i < count; i++) {
    const int64_t given = index_at(ids, i);
    const int64_t env = from_end(given, envs);
    if (!in_range(env, envs)) {
      return out_of_range(call, name, given, envs);
    }
    increasing &= env > previous;
    previous = env;
  }
  // an id that repeats would have two threads write one row
  call->serial = !increasing;
  call->job.rows = count;
  return true;
}

bool mn_bind_indices(mn_call *call, int position, void *args) {
  const mn_parameter *parameter = &call->signature->parameters[position];
  const ptrdiff_t count = call->layouts[position].shape[0];
  if (parameter->kind == ENV_IDS) {
    return check_env_ids(call, parameter->name, count);
  }
  const ptrdiff_t size = mn_length(call, parameter->indexes);
  ptrdiff_t *ids =
      mn_allocate(call, smaller(count, PTRDIFF_MAX - MN_MAX_LANES) + MN_MAX_LANES, sizeof *ids);
  if (!ids) {
    return false;
  }
  bool consecutive = true;
  for (ptrdiff_t k = 0; k < count; k++) {
    const int64_t given = index_at(call->index_arrays[position], k);
    ids[k] = from_end(given, size);
    if (!in_range(ids[k], size)) {
      return out_of_range(call, parameter->name, given, size);
    }
    consecutive &= ids[k] == ids[0] + k;
  }
  for (ptrdiff_t k = 0; k < MN_MAX_LANES; k++) {
    ids[count + k] = count ? ids[0] : 0;
  }
  *(mn_subset *)(void *)((char *)args + parameter->offset) = (mn_subset){ids, count, consecutive};
  return true;
}

bool mn_check_range(mn_call *call, const mn_array *field, ptrdiff_t limit) {
  const int position = mn_position_of(call, field);
  return !call->objects[position] || mn_check_column(call, position, 0, limit);
}

bool mn_check_column(mn_call *call, int position, ptrdiff_t column, ptrdiff_t limit) {
  const mn_parameter *parameter = &call->signature->parameters[position];
  const mn_layout *layout = &call->layouts[position];
  mn_array array =
      *(const mn_array *)(const void *)((const char *)call->job.args + parameter->offset);
  array.data += column / layout->shape[2] * layout->strides[1] +
                column % layout->shape[2] * layout->strides[2];
  const bool aligned =
      (((uintptr_t)array.data | (uintptr_t)array.stride) & (uintptr_t)(layout->itemsize - 1)) == 0;
  if (aligned && array.dtype == MN_INT64 && array.stride == sizeof(int64_t)) {
    // the usual case, in a form that vectorises: a value out of range sets a sign bit
    const uint64_t *values = row(array, 0);
    uint64_t signs = 0;
    for (ptrdiff_t i = 0; i < layout->shape[0]; i++) {
      signs |= values[i] | ((uint64_t)limit - 1 - values[i]);
    }
    if (signs >> 63 == 0) {
      return true;
    }
  }
  for (ptrdiff_t i = 0; i < layout->shape[0]; i++) {
    const int64_t value =
        aligned ? index_at(array, i) : unaligned_index_at(array, i, layout->itemsize);
    if (!in_range(value, limit)) {
      return mn_refuse(call, PyExc_ValueError, "%s: expected values in [0, %zd), got %lld at %zd",
                       parameter->name, (Py_ssize_t)limit, (long long)value, (Py_ssize_t)i);
    }
  }
  return true;
}

static bool is_integer(PyObject *object) {
  return (PyLong_Check(object) && !PyBool_Check(object)) ||
         (PyArray_IsScalar(object, Integer) && !PyArray_IsScalar(object, Timedelta));
}

static bool bind_integer(mn_call *call, const mn_parameter *parameter, PyObject *object,
                         void *field) {
  if (!is_integer(object)) {
    return mn_refuse(call, PyExc_TypeError, "%s: expected an integer, got %S", parameter->name,
                     Py_TYPE(object));
  }
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
  if (overflow) {
    return mn_refuse(call, PyExc_ValueError, "%s: expected a 64-bit integer, got %R",
                     parameter->name, object);
  }
  if (parameter->kind == INTEGER) {
    *(int64_t *)field = value;
    return true;
  }
  const ptrdiff_t size = mn_length(call, parameter->indexes);
  *(ptrdiff_t *)field = from_end(value, size);
  // where the kernel allows an empty axis, there is nothing to point at
  return in_range(from_end(value, size), size) ||
         (size == 0 && (parameter->flags & MAY_BE_EMPTY)) ||
         out_of_range(call, parameter->name, value, size);
}

static bool bind_number(mn_call *call, const mn_parameter *parameter, PyObject *object,
                        double *field) {
  if (PyArray_IsScalar(object, Floating) || PyFloat_Check(object) || is_integer(object)) {
    *field = PyFloat_AsDouble(object);
    if (*field == -1 && PyErr_Occurred()) {
      PyErr_Clear();
      *field = NAN;
    }
  } else {
    return mn_refuse(call, PyExc_TypeError, "%s: expected a number, got %S", parameter->name,
                     Py_TYPE(object));
  }
  const bool positive = parameter->kind == POSITIVE;
  return (positive ? isfinite(*field) && *field > 0 : !isnan(*field)) ||
         mn_refuse(call, PyExc_ValueError, "%s: expected a %snumber, got %R", parameter->name,
                   positive ? "positive, finite " : "", object);
}

bool mn_bind_scalar(mn_call *call, int position, void *args) {
  const mn_parameter *parameter = &call->signature->parameters[position];
  void *field = (char *)args + parameter->offset;
  return parameter->kind <= INTEGER ? bind_integer(call, parameter, call->objects[position], field)
                                    : bind_number(call, parameter, call->objects[position], field);
}
