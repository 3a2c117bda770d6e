// No output may share memory with another argument, or with itself.
#include "python/call.h"

// Unsigned, so that strides which describe no real memory wrap and do not trap.
mn_span mn_span_of(const void *data, ptrdiff_t itemsize, int axes, const ptrdiff_t *shape,
                   const ptrdiff_t *strides) {
  mn_span result = {(uintptr_t)data, (uintptr_t)data + (uintptr_t)itemsize};
  for (int axis = 0; axis < axes; axis++) {
    if (shape[axis] == 0) {
      return (mn_span){0, 0};
    }
    const uintptr_t reach = (uintptr_t)(shape[axis] - 1) * (uintptr_t)strides[axis];
    *(strides[axis] < 0 ? &result.low : &result.high) += reach;
  }
  return result;
}

static mn_span span_from(const mn_layout *layout, int axis) {
  return mn_span_of(layout->data, layout->itemsize, MN_MAX_RANK - axis, layout->shape + axis,
                    layout->strides + axis);
}

static uintptr_t magnitude(ptrdiff_t stride) {
  return stride < 0 ? -(uintptr_t)stride : (uintptr_t)stride;
}

// True unless each axis steps over everything that the finer axes reach.
static bool may_overlap_itself(const mn_layout *layout) {
  for (int axis = 0; axis < MN_MAX_RANK; axis++) {
    const uintptr_t step = magnitude(layout->strides[axis]);
    uintptr_t reach = (uintptr_t)layout->itemsize;
    for (int other = 0; other < MN_MAX_RANK; other++) {
      if (other != axis && magnitude(layout->strides[other]) <= step) {
        reach += (uintptr_t)(layout->shape[other] - 1) * magnitude(layout->strides[other]);
      }
    }
    if (layout->shape[axis] > 1 && step < reach) {
      return true;
    }
  }
  return false;
}

// The common case of interleaved arrays, settled without a search.
static bool are_separate_columns(const mn_layout *a, const mn_layout *b) {
  const uintptr_t period = magnitude(a->strides[0]);
  if (period == 0 || period != magnitude(b->strides[0])) {
    return false;
  }
  const mn_span first = span_from(a, 1);
  const mn_span second = span_from(b, 1);
  const uintptr_t gap = (second.low % period + period - first.low % period) % period;
  return gap >= first.high - first.low && period - gap >= second.high - second.low;
}

static bool numpy_finds_overlap(PyObject *a, PyObject *b) {
  enum { MAX_WORK = 100000 };
  PyObject *numpy = PyImport_ImportModule("numpy");
  PyObject *answer =
      numpy ? PyObject_CallMethod(numpy, "shares_memory", "OOi", a, b, MAX_WORK) : NULL;
  // a search that gave up counts as a yes
  const bool shared = answer != Py_False;
  PyErr_Clear();
  Py_XDECREF(answer);
  Py_XDECREF(numpy);
  return shared;
}

bool mn_check_overlap(mn_call *call) {
  const mn_parameter *parameters = call->signature->parameters;
  const int count = call->signature->count;
  mn_span spans[MN_MAX_PARAMETERS];
  for (int i = 0; i < count; i++) {
    const bool is_array = call->objects[i] && parameters[i].kind <= ENV_IDS;
    spans[i] = is_array ? span_from(&call->layouts[i], 0) : (mn_span){0, 0};
  }
  for (int i = 0; i < count; i++) {
    if (!(parameters[i].flags & OUT) || spans[i].high == 0) {
      continue;
    }
    if (may_overlap_itself(&call->layouts[i])) {
      return mn_refuse(call, PyExc_ValueError,
                       "%s: expected separate elements, got strides that make them overlap",
                       parameters[i].name);
    }
    for (int j = 0; j < count; j++) {
      if (j != i && mn_spans_meet(spans[i], spans[j]) &&
          !are_separate_columns(&call->layouts[i], &call->layouts[j]) &&
          numpy_finds_overlap(call->objects[i], call->objects[j])) {
        return mn_refuse(call, PyExc_ValueError,
                         "%s: expected memory of its own, got an array that overlaps %s",
                         parameters[i].name, parameters[j].name);
      }
    }
  }
  return true;
}
