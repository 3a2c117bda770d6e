// Takes a traced function's arguments apart, and describes what its program may depend on. This
// runs at every call, and in Python it would take longer than a small kernel.
#include "python/call.h"

enum { MAX_LEAVES = 2048, MAX_DEPTH = 32, MAX_WORDS = 8 * MAX_LEAVES };

// The first word that describes each argument.
enum { IS_TUPLE, IS_ARRAY, IS_BOOL, IS_INTEGER, IS_FLOAT, IS_OTHER };

typedef struct {
  PyObject *leaves; // a list
  PyObject *others; // a list of what the key holds as objects
  Py_ssize_t count, length;
  bool has_tensors;
  int64_t words[MAX_WORDS];
  int64_t integers[MAX_LEAVES];
  double floats[MAX_LEAVES];
  PyArrayObject *arrays[MAX_LEAVES];
  const void *starts[MAX_LEAVES]; // of the arrays' data; for another leaf, no array's
} description;

static bool too_large(void) {
  PyErr_Format(PyExc_ValueError, "expected at most %d arguments, in tuples at most %d deep",
               MAX_LEAVES, MAX_DEPTH);
  return false;
}

static bool add_words(description *found, int64_t first, int64_t second) {
  if (found->length + 2 > MAX_WORDS) {
    return too_large();
  }
  found->words[found->length++] = first;
  found->words[found->length++] = second;
  return true;
}

static bool are_same_memory(PyArrayObject *a, PyArrayObject *b) {
  if (PyArray_DATA(a) != PyArray_DATA(b) || PyArray_NDIM(a) != PyArray_NDIM(b) ||
      PyArray_TYPE(a) != PyArray_TYPE(b) || PyArray_SIZE(a) == 0) {
    return false;
  }
  for (int axis = 0; axis < PyArray_NDIM(a); axis++) {
    if (PyArray_DIM(a, axis) != PyArray_DIM(b, axis) ||
        (PyArray_DIM(a, axis) > 1 && PyArray_STRIDE(a, axis) != PyArray_STRIDE(b, axis))) {
      return false;
    }
  }
  return true;
}

// All but the first axis's length, which is often the number of envs, and so is not in the key.
static bool describe_array(description *found, PyArrayObject *array) {
  Py_ssize_t same = 0;
  found->arrays[found->count] = array;
  found->starts[found->count] = PyArray_DATA(array);
  while (same < found->count && !(found->starts[same] == PyArray_DATA(array) &&
                                  are_same_memory(found->arrays[same], array))) {
    same++;
  }
  mn_dtype dtype = MN_FLOAT32;
  const int64_t type = mn_dtype_of(array, &dtype) ? (int64_t)dtype : -1;
  found->integers[found->count] = PyArray_NDIM(array) ? PyArray_DIM(array, 0) : 1;
  bool fits = add_words(found, IS_ARRAY, type) && add_words(found, same, PyArray_NDIM(array));
  for (int axis = 1; fits && axis < PyArray_NDIM(array); axis++) {
    fits = add_words(found, axis, PyArray_DIM(array, axis));
  }
  return fits;
}

// A NumPy scalar's type decides how it computes, so the key has it.
static bool add_type(description *found, PyObject *object, int kind) {
  const bool plain = PyLong_CheckExact(object) || PyFloat_CheckExact(object);
  return add_words(found, kind, plain) &&
         (plain || PyList_Append(found->others, (PyObject *)Py_TYPE(object)) == 0);
}

static bool describe_integer(description *found, PyObject *object) {
  if (PyArray_IsScalar(object, UnsignedInteger)) {
    found->integers[found->count] = (int64_t)PyLong_AsUnsignedLongLongMask(object);
  } else {
    found->integers[found->count] = PyLong_AsLongLong(object);
  }
  return !PyErr_Occurred() && add_type(found, object, IS_INTEGER);
}

static bool describe_leaf(description *found, PyObject *object) {
  if (PyArray_Check(object)) {
    return describe_array(found, (PyArrayObject *)object);
  }
  if (PyBool_Check(object) || PyArray_IsScalar(object, Bool)) {
    return add_words(found, IS_BOOL, PyObject_IsTrue(object));
  }
  if (PyFloat_Check(object) || PyArray_IsScalar(object, Floating)) {
    found->floats[found->count] = PyFloat_AsDouble(object);
    return !PyErr_Occurred() && add_type(found, object, IS_FLOAT);
  }
  if (PyLong_Check(object) ||
      (PyArray_IsScalar(object, Integer) && !PyArray_IsScalar(object, Timedelta))) {
    return describe_integer(found, object);
  }
  return add_words(found, IS_OTHER, 0) && PyList_Append(found->others, object) == 0;
}

// An array that shares a tensor's memory, or else the object. A new reference.
static PyObject *without_torch(PyObject *object) {
  const bool known = PyArray_Check(object) || PyFloat_Check(object) || PyLong_Check(object) ||
                     PyArray_IsScalar(object, Generic);
  if (known || !mn_is_tensor(object)) {
    return Py_NewRef(object);
  }
  PyObject *view = PyObject_CallMethod(object, "numpy", NULL);
  if (!view && PyErr_ExceptionMatches(PyExc_Exception)) {
    PyErr_SetString(mn_refusal_like(PyExc_TypeError),
                    "expected a tensor that NumPy can view (on the CPU, no gradient), got another");
  }
  return view;
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it
static bool describe(description *found, PyObject *object, int depth) {
  if (depth > MAX_DEPTH || found->count == MAX_LEAVES) {
    return too_large();
  }
  if (PyTuple_Check(object)) {
    const bool named = !PyTuple_CheckExact(object);
    bool fits = add_words(found, IS_TUPLE, 2 * PyTuple_Size(object) + named) &&
                (!named || PyList_Append(found->others, (PyObject *)Py_TYPE(object)) == 0);
    for (Py_ssize_t i = 0; fits && i < PyTuple_Size(object); i++) {
      fits = describe(found, PyTuple_GetItem(object, i), depth + 1);
    }
    return fits;
  }
  PyObject *leaf = without_torch(object);
  found->has_tensors |= leaf != object;
  found->integers[found->count] = 0;
  found->floats[found->count] = 0;
  found->starts[found->count] = found;
  const bool described =
      leaf && PyList_Append(found->leaves, leaf) == 0 && describe_leaf(found, leaf);
  Py_XDECREF(leaf);
  found->count++;
  return described;
}

static PyObject *array_of(const void *values, npy_intp count, int type) {
  PyObject *array = PyArray_SimpleNew(1, &count, type);
  if (array) {
    memcpy(PyArray_DATA((PyArrayObject *)array), values, (size_t)count * 8);
  }
  return array;
}

static PyObject *result_of(const description *found) {
  PyObject *words = PyBytes_FromStringAndSize((const char *)found->words, found->length * 8);
  PyObject *key =
      words && PyList_Append(found->others, words) == 0 ? PyList_AsTuple(found->others) : NULL;
  PyObject *floats = key ? array_of(found->floats, found->count, NPY_DOUBLE) : NULL;
  PyObject *integers = floats ? array_of(found->integers, found->count, NPY_INT64) : NULL;
  PyObject *result = integers ? PyTuple_Pack(4, key, found->leaves, floats, integers) : NULL;
  Py_XDECREF(words);
  Py_XDECREF(key);
  Py_XDECREF(floats);
  Py_XDECREF(integers);
  return result;
}

static void release(description *found) {
  Py_XDECREF(found->leaves);
  Py_XDECREF(found->others);
  PyMem_Free(found);
}

static description *described(PyObject *arguments) {
  if (!PyTuple_Check(arguments)) {
    PyErr_Format(PyExc_TypeError, "expected a tuple of arguments, got %R", Py_TYPE(arguments));
    return NULL;
  }
  description *found = PyMem_Malloc(sizeof *found);
  if (!found) {
    PyErr_NoMemory();
    return NULL;
  }
  found->leaves = PyList_New(0);
  found->others = PyList_New(0);
  found->count = 0;
  found->length = 0;
  found->has_tensors = false;
  if (found->leaves && found->others && describe(found, arguments, 0)) {
    return found;
  }
  release(found);
  return NULL;
}

static PyObject *flatten_arguments(PyObject *module, PyObject *arguments) {
  (void)module;
  description *found = described(arguments);
  PyObject *result = found ? result_of(found) : NULL;
  if (found) {
    release(found);
  }
  return result;
}

typedef struct {
  PyObject *leaves, *written; // lists
  Py_ssize_t next;
} marking;

// A trace knows arguments that are the same memory by the first of them. -1 with an exception set.
static int is_written(const marking *walk, PyArrayObject *array) {
  for (Py_ssize_t i = 0; i < PyList_Size(walk->written); i++) {
    const Py_ssize_t number = PyLong_AsSsize_t(PyList_GetItem(walk->written, i));
    PyObject *leaf = PyErr_Occurred() ? NULL : PyList_GetItem(walk->leaves, number);
    if (!leaf) {
      return -1;
    }
    if (PyArray_Check(leaf) && are_same_memory((PyArrayObject *)leaf, array)) {
      return 1;
    }
  }
  return 0;
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it
static bool mark(marking *walk, PyObject *object, int depth) {
  if (PyTuple_Check(object)) {
    bool marked = depth <= MAX_DEPTH || too_large();
    for (Py_ssize_t i = 0; marked && i < PyTuple_Size(object); i++) {
      marked = mark(walk, PyTuple_GetItem(object, i), depth + 1);
    }
    return marked;
  }
  PyObject *leaf = PyList_GetItem(walk->leaves, walk->next++);
  if (!leaf || leaf == object || !PyArray_Check(leaf)) { // only a tensor is not its own leaf
    return leaf != NULL;
  }
  const int written = is_written(walk, (PyArrayObject *)leaf);
  return written == 0 || (written > 0 && mn_mark_written(object));
}

static PyObject *mark_written(PyObject *module, PyObject *const *values, Py_ssize_t count) {
  (void)module;
  if (count != 3 || !PyList_Check(values[1]) || !PyList_Check(values[2])) {
    return PyErr_Format(PyExc_TypeError, "mark_written: expected the arguments and two lists");
  }
  marking walk = {.leaves = values[1], .written = values[2]};
  return mark(&walk, values[0], 0) ? Py_NewRef(Py_None) : NULL;
}

static bool has_bytes(PyObject *bytes, const void *data, Py_ssize_t size) {
  return PyBytes_Check(bytes) && PyBytes_Size(bytes) == size &&
         memcmp(PyBytes_AsString(bytes), data, (size_t)size) == 0;
}

static bool is_array_of(PyObject *object, const void *words, Py_ssize_t count) {
  PyArrayObject *array = (PyArrayObject *)object;
  return PyArray_Check(object) && PyArray_IS_C_CONTIGUOUS(array) && PyArray_NDIM(array) == 1 &&
         PyArray_DIM(array, 0) == count && PyArray_ITEMSIZE(array) == 8 &&
         memcmp(PyArray_DATA(array), words, (size_t)count * 8) == 0;
}

static bool has_key(const description *found, PyObject *key) {
  const Py_ssize_t others = PyList_Size(found->others);
  bool same = PyTuple_Check(key) && PyTuple_Size(key) == others + 1 &&
              has_bytes(PyTuple_GetItem(key, others), found->words, found->length * 8);
  for (Py_ssize_t i = 0; same && i < others; i++) {
    same = PyTuple_GetItem(key, i) == PyList_GetItem(found->others, i);
  }
  return same;
}

static bool has_contents(const description *found, PyObject *contents) {
  PyObject *leaf = NULL;
  PyObject *bytes = NULL;
  bool same = PyDict_Check(contents);
  for (Py_ssize_t next = 0; same && PyDict_Next(contents, &next, &leaf, &bytes);) {
    const Py_ssize_t number = PyLong_CheckExact(leaf) ? PyLong_AsSsize_t(leaf) : -1;
    PyArrayObject *array = in_range(number, found->count)
                               ? (PyArrayObject *)PyList_GetItem(found->leaves, number)
                               : NULL;
    same = array && PyArray_Check(array) && PyArray_IS_C_CONTIGUOUS(array) &&
           has_bytes(bytes, PyArray_DATA(array), PyArray_SIZE(array) * PyArray_ITEMSIZE(array));
  }
  return same;
}

enum { KEY, CONTENTS, WRITTEN, REST, PARTS_OF_A_CALL };

static PyObject *arrays_if_repeated(PyObject *module, PyObject *const *values, Py_ssize_t count) {
  (void)module;
  if (count != 2 || !PyTuple_Check(values[1])) {
    return PyErr_Format(PyExc_TypeError, "arrays_if_repeated: expected two tuples");
  }
  if (PyTuple_Size(values[1]) != PARTS_OF_A_CALL) { // before the first call
    return Py_NewRef(Py_None);
  }
  description *found = described(values[0]);
  if (!found) {
    return NULL;
  }
  PyObject *rest = PyTuple_GetItem(values[1], REST);
  marking walk = {.leaves = found->leaves, .written = PyTuple_GetItem(values[1], WRITTEN)};
  const bool repeats = PyList_Check(rest) && PyList_Size(rest) >= 2 && PyList_Check(walk.written) &&
                       has_key(found, PyTuple_GetItem(values[1], KEY)) &&
                       is_array_of(PyList_GetItem(rest, 0), found->floats, found->count) &&
                       is_array_of(PyList_GetItem(rest, 1), found->integers, found->count) &&
                       has_contents(found, PyTuple_GetItem(values[1], CONTENTS));
  PyObject *result = PyErr_Occurred() ? NULL : Py_None;
  if (repeats) {
    const bool is_ready = (!found->has_tensors || mark(&walk, values[0], 0)) &&
                          PyList_SetSlice(found->leaves, found->count, found->count, rest) == 0;
    result = is_ready ? found->leaves : NULL;
  }
  Py_XINCREF(result);
  release(found);
  return result;
}

PyMethodDef mn_argument_methods[] = {
    {"arrays_if_repeated", (PyCFunction)(void (*)(void))arrays_if_repeated, METH_FASTCALL,
     "arrays_if_repeated(arguments, call, /)\n--\n\n"
     "`call` is (key, contents, written, [floats, integers, *others]) of an earlier one, where\n"
     "`contents` has the bytes of some leaves. If all that holds for these arguments too, marks\n"
     "the written tensors, and returns the leaves and then that list's items. Else returns None."},
    {"mark_written", (PyCFunction)(void (*)(void))mark_written, METH_FASTCALL,
     "mark_written(arguments, leaves, written, /)\n--\n\n"
     "Tells autograd of the tensors among the leaves with the numbers in `written`."},
    {"flatten_arguments", flatten_arguments, METH_O,
     "flatten_arguments(arguments, /)\n--\n\n"
     "Returns (key, leaves, floats, integers). The leaves are what nested tuples hold, with\n"
     "tensors as arrays. The key has their types, bools' values, all lengths but each array's\n"
     "first, and which arrays are the same memory. By leaf, `floats` has each float, and\n"
     "`integers` each integer and each array's first length."},
    {0},
};
