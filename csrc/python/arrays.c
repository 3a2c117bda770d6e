// The one array checker: type, dtype, shape, writability and layout.
#include "python/call.h"

static const char *const AXIS_NAMES[MN_AXES] = {"envs",    "bodies", "selected", "joints",
                                                "actions", "width",  "columns",  "ids",
                                                "frames",  "rows",   "entries"};

const char *mn_axis_name(int axis) { return AXIS_NAMES[-axis - 1]; }

static const char *name_of(const mn_call *call, int position) {
  return call->signature->parameters[position].name;
}

// An array that shares a CPU tensor's memory.
static PyObject *view_of_tensor(mn_call *call, int position) {
  PyObject *view = mn_own(call, PyObject_CallMethod(call->objects[position], "numpy", NULL));
  if (!view && PyErr_ExceptionMatches(PyExc_Exception)) {
    PyErr_Clear();
    mn_refuse(call, PyExc_TypeError,
              "%s: expected a tensor that NumPy can view (on the CPU, no gradient), got another",
              name_of(call, position));
  }
  return view;
}

static PyArrayObject *as_array(mn_call *call, int position) {
  const mn_parameter *parameter = &call->signature->parameters[position];
  PyObject *object = call->objects[position];
  if (PyArray_Check(object)) {
    return (PyArrayObject *)object;
  }
  if ((parameter->flags & SEQUENCE) && (PyList_Check(object) || PyTuple_Check(object))) {
    object = mn_own(call, PyObject_Length(object) ? PyArray_FROM_O(object)
                                                  : PyArray_FROM_OT(object, NPY_INTP));
  } else if (mn_is_tensor(object)) {
    if (parameter->flags & OUT) {
      call->written_tensors[call->written_tensor_count++] = object;
    }
    object = view_of_tensor(call, position);
  }
  if (object && !PyArray_Check(object)) {
    mn_refuse(call, PyExc_TypeError, "%s: expected a NumPy array, got %S", parameter->name,
              Py_TYPE(object));
    return NULL;
  }
  call->objects[position] = object;
  return (PyArrayObject *)object;
}

bool mn_dtype_of(PyArrayObject *array, mn_dtype *dtype) {
  const int type = PyArray_TYPE(array);
  if (!PyArray_ISNOTSWAPPED(array)) {
    return false;
  }
  if (PyTypeNum_ISINTEGER(type)) {
    const int doublings = __builtin_ctz((unsigned)PyArray_ITEMSIZE(array));
    *dtype = (mn_dtype)((PyTypeNum_ISSIGNED(type) ? MN_INT8 : MN_UINT8) + doublings);
    return true;
  }
  *dtype = type == NPY_FLOAT ? MN_FLOAT32 : type == NPY_DOUBLE ? MN_FLOAT64 : MN_BOOL;
  return type == NPY_FLOAT || type == NPY_DOUBLE || type == NPY_BOOL;
}

static bool wrong_dtype(const mn_call *call, int position, const char *expected, int like) {
  return mn_refuse(call, PyExc_TypeError, "%s: expected dtype %s%s%s, got %S",
                   name_of(call, position), expected, like < 0 ? "" : " like ",
                   like < 0 ? "" : name_of(call, like),
                   PyArray_DESCR((PyArrayObject *)call->objects[position]));
}

// The first array of a family sets its float type.
static bool join_family(mn_call *call, int position, mn_dtype dtype, mn_dtype *family,
                        int *setter) {
  if (*setter < 0) {
    *setter = position;
    *family = dtype;
  }
  return dtype == *family ||
         wrong_dtype(call, position, *family == MN_FLOAT32 ? "float32" : "float64", *setter);
}

static bool check_dtype(mn_call *call, int position, PyArrayObject *array, mn_dtype *dtype) {
  const mn_kind kind = call->signature->parameters[position].kind;
  const bool known = mn_dtype_of(array, dtype);
  switch (kind) {
  case REALS:
  case WIDENED:
  case SOURCES:
    if (!known || *dtype > MN_FLOAT64) {
      return wrong_dtype(call, position, "float32 or float64", -1);
    }
    if (kind == SOURCES) {
      return join_family(call, position, *dtype, &call->source, &call->source_setter);
    }
    return (kind == WIDENED && *dtype == MN_FLOAT64) ||
           join_family(call, position, *dtype, &call->real, &call->real_setter);
  case FLOATS:
    return (known && *dtype == MN_FLOAT32) || wrong_dtype(call, position, "float32", -1);
  case WORDS:
    return (known && *dtype == MN_UINT64) || wrong_dtype(call, position, "uint64", -1);
  case DOUBLES:
    return (known && *dtype == MN_FLOAT64) || wrong_dtype(call, position, "float64", -1);
  case BOOLS:
    return (known && *dtype == MN_BOOL) || wrong_dtype(call, position, "bool", -1);
  case COUNTERS:
    return (known && *dtype == MN_INT64) || wrong_dtype(call, position, "int64", -1);
  default:
    return (known && *dtype >= MN_INT8) || wrong_dtype(call, position, "of any integer", -1);
  }
}

int mn_rank_of(const mn_parameter *parameter) {
  if (parameter->shape[2] || (parameter->flags & THREE_AXES)) {
    return 3;
  }
  return parameter->shape[1] || (parameter->flags & TWO_AXES) ? 2 : 1;
}

static bool wrong_shape(mn_call *call, int position, PyArrayObject *array, int like) {
  const mn_parameter *parameter = &call->signature->parameters[position];
  char expected[160] = "";
  for (int axis = 0; axis < mn_rank_of(parameter); axis++) {
    const int wanted = parameter->shape[axis];
    const char *comma = axis ? ", " : "";
    char *end = expected + strlen(expected);
    const size_t room = sizeof expected - strlen(expected);
    if (wanted >= 0) {
      PyOS_snprintf(end, room, "%s%d", comma, wanted);
    } else if (wanted <= ROWS || call->length_setters[-wanted - 1] < 0 ||
               call->length_setters[-wanted - 1] == position) {
      PyOS_snprintf(end, room, "%s%s", comma, mn_axis_name(wanted));
    } else {
      PyOS_snprintf(end, room, "%s%zd", comma, (Py_ssize_t)mn_length(call, wanted));
    }
  }
  PyObject *shape =
      mn_own(call, PyArray_IntTupleFromIntp(PyArray_NDIM(array), PyArray_DIMS(array)));
  return shape &&
         mn_refuse(call, PyExc_ValueError, "%s: expected shape (%s%s)%s%s, got %S", parameter->name,
                   expected, mn_rank_of(parameter) == 1 ? "," : "", like < 0 ? "" : " to match ",
                   like < 0 ? "" : name_of(call, like), shape);
}

static bool check_shape(mn_call *call, int position, PyArrayObject *array) {
  const mn_parameter *parameter = &call->signature->parameters[position];
  const int rank = mn_rank_of(parameter);
  if (PyArray_NDIM(array) != rank) {
    return wrong_shape(call, position, array, -1);
  }
  mn_layout *layout = &call->layouts[position];
  *layout = (mn_layout){PyArray_BYTES(array), {1, 1, 1}, {0, 0, 0}, PyArray_ITEMSIZE(array)};
  for (int axis = 0; axis < rank; axis++) {
    const int wanted = parameter->shape[axis];
    const ptrdiff_t length = PyArray_DIM(array, axis);
    if (wanted <= ROWS || (wanted < 0 && call->length_setters[-wanted - 1] < 0)) {
      call->length_setters[-wanted - 1] = position;
      call->lengths[-wanted - 1] = length;
    }
    if (length != (wanted < 0 ? call->lengths[-wanted - 1] : wanted)) {
      return wrong_shape(call, position, array,
                         wanted < 0 ? call->length_setters[-wanted - 1] : -1);
    }
    layout->shape[axis] = length;
    // the stride of an axis that is never stepped along means nothing
    layout->strides[axis] = length > 1 ? PyArray_STRIDE(array, axis) : 0;
  }
  return true;
}

static bool is_aligned(const mn_layout *layout) {
  const uintptr_t bits = (uintptr_t)layout->data |
                         (uintptr_t)(layout->strides[0] | layout->strides[1] | layout->strides[2]);
  return (bits & (uintptr_t)(layout->itemsize - 1)) == 0;
}

static bool is_packed(const mn_layout *layout, int first_axis) {
  ptrdiff_t expected = layout->itemsize;
  for (int axis = MN_MAX_RANK - 1; axis >= first_axis; axis--) {
    if (layout->shape[axis] > 1 && layout->strides[axis] != expected) {
      return false;
    }
    expected *= layout->shape[axis];
  }
  return true;
}

// Points `array` at a packed copy of an input that has no env axis.
static bool pack(mn_call *call, const mn_layout *layout, mn_array *array) {
  const size_t row_bytes = mn_row_bytes(layout);
  array->data = mn_allocate(call, layout->shape[0], row_bytes ? row_bytes : 1);
  array->stride = (ptrdiff_t)row_bytes;
  array->spacing = layout->shape[2] * layout->itemsize;
  if (array->data) {
    mn_transfer_rows(layout, NULL, 0, layout->shape[0], array->data, false);
  }
  return array->data != NULL;
}

bool mn_bind_array(mn_call *call, int position, void *args) {
  const mn_parameter *parameter = &call->signature->parameters[position];
  const mn_layout *layout = &call->layouts[position];
  PyArrayObject *source = as_array(call, position);
  mn_dtype dtype = MN_FLOAT32;
  if (!source || !check_dtype(call, position, source, &dtype) ||
      !check_shape(call, position, source)) {
    return false;
  }
  const bool written = parameter->flags & OUT;
  if (written && !PyArray_ISWRITEABLE(source)) {
    return mn_refuse(call, PyExc_ValueError, "%s: expected a writable array, got a read-only one",
                     parameter->name);
  }

  mn_array array = {layout->data, layout->strides[0], layout->strides[1], dtype};
  const int packed_from = parameter->flags & ANY_STRIDES ? 3 : parameter->flags & SPACED ? 2 : 1;
  if (parameter->shape[0] == ENVS || parameter->shape[0] == ROWS) {
    call->bytes_per_env += (double)mn_row_bytes(layout);
    if (!is_aligned(layout) || !is_packed(layout, packed_from)) {
      call->job.staged[call->job.staged_count++] = (mn_staged){layout, parameter->offset, written};
    }
  } else if (!written) {
    // kernels load a vector of floats as one run, and step through anything else by its stride
    const bool one_run = (parameter->flags & ONE_RUN) ||
                         (dtype < MN_INT8 && mn_rank_of(parameter) == 1 && packed_from != 3);
    const bool usable = is_aligned(layout) && is_packed(layout, one_run            ? 0
                                                                : packed_from == 3 ? 3
                                                                                   : 1);
    if (!usable && !pack(call, layout, &array)) {
      return false;
    }
  }

  if (parameter->kind == ENV_IDS) {
    call->job.env_ids = array;
  } else if (parameter->kind == SUBSET) {
    call->index_arrays[position] = array;
  } else {
    *(mn_array *)(void *)((char *)args + parameter->offset) = array;
  }
  return true;
}
