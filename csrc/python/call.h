// A kernel's Python signature as a table, and one call being checked against it.
#ifndef MN_PYTHON_CALL_H
#define MN_PYTHON_CALL_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

// Headers from Python 3.12 on may return these objects without a reference, since they are immortal
// there. The same wheel runs on 3.10, which would free them: use Py_NewRef.
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_NOTIMPLEMENTED
#undef Py_RETURN_RICHCOMPARE

#define NPY_NO_DEPRECATED_API NPY_1_25_API_VERSION
#define NPY_TARGET_VERSION NPY_1_25_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL mn_numpy_api
#ifndef MN_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "runtime/dispatch.h"
#include "runtime/job.h"

// In a shape, a positive number is a fixed length. These stand for lengths that the arguments of
// a call must agree on.
enum {
  ENVS = -1,
  BODIES = -2,
  SELECTED = -3,
  JOINTS = -4,
  ACTIONS = -5,
  WIDTH = -6,
  COLUMNS = -7,
  IDS = -8,
  FRAMES = -9,
  // Arrays need not agree on the last two.
  ROWS = -10,    // at least one for each row of the job
  ENTRIES = -11, // of a table
  MN_AXES = 11,
};

const char *mn_axis_name(int axis);

typedef enum {
  // arrays, stored as mn_array
  REALS,   // float32 or float64, alike across the call
  WIDENED, // the call's float type, or float64
  SOURCES, // float32 or float64, alike among themselves
  FLOATS,
  DOUBLES,
  BOOLS,
  COUNTERS, // int64
  WORDS,    // uint64
  INTEGERS,
  // index arrays
  SUBSET,  // stored as mn_subset
  ENV_IDS, // chooses the rows of the job
  // scalars
  INDEX,   // stored as ptrdiff_t
  INTEGER, // stored as int64_t
  NUMBER,  // stored as double; not NaN
  POSITIVE,
} mn_kind;

enum {
  OUT = 1,
  OPTIONAL = 2,      // may be None; a number left out keeps its default
  SPACED = 4,        // the kernel follows any stride along the second axis
  SEQUENCE = 8,      // a list or tuple is accepted too
  MAY_BE_EMPTY = 16, // an INDEX into an axis of length 0 is not an error
  ONE_RUN = 32,      // the kernel takes the whole array as one packed run
  TWO_AXES = 64,     // these two give the rank of a shape that may end in a fixed length of 0
  THREE_AXES = 128,
  ANY_STRIDES = 256, // the kernel follows them along every axis
};

typedef struct {
  const char *name;
  mn_kind kind;
  size_t offset; // in the kernel's arguments
  int shape[MN_MAX_RANK];
  unsigned flags;
  int indexes; // the axis that an INDEX or SUBSET points into
} mn_parameter;

int mn_rank_of(const mn_parameter *parameter);

typedef struct mn_call mn_call;

typedef struct {
  const char *name;
  mn_kernel_id kernel;
  const mn_parameter *parameters;
  int count;
  int keyword_only; // this many come last and may be left out; the others are required
  // Sizes and checks that the table cannot express. Sets an exception if it returns false.
  bool (*prepare)(mn_call *call, void *args);
} mn_signature;

struct mn_call {
  const mn_signature *signature;
  PyObject *objects[MN_MAX_PARAMETERS];
  mn_layout layouts[MN_MAX_PARAMETERS];
  mn_array index_arrays[MN_MAX_PARAMETERS];
  ptrdiff_t lengths[MN_AXES];
  int length_setters[MN_AXES]; // the parameter that fixed each length, or -1
  int real_setter, source_setter;
  mn_dtype real, source;
  double bytes_per_env;
  bool serial;
  mn_job job;
  PyObject *written_tensors[MN_MAX_PARAMETERS];
  int written_tensor_count;

  // what the call owns
  PyObject *owned[2 * MN_MAX_PARAMETERS];
  int owned_count;
  size_t arena_used;
  _Alignas(16) char arena[2048];
};

static inline ptrdiff_t mn_length(const mn_call *call, int axis) {
  return call->lengths[-axis - 1];
}

static inline bool mn_has_axis(const mn_call *call, int axis) {
  return call->length_setters[-axis - 1] >= 0;
}

// Checks every argument, fills `args`, and runs the kernel. False with an exception set if the
// call is interrupted, or if it is refused, and then nothing is written.
bool mn_invoke(const mn_signature *signature, void *args, size_t args_size, PyObject *const *values,
               Py_ssize_t count, PyObject *names);

bool mn_add_refusals(PyObject *module);
// The subclass of TypeError, ValueError or IndexError that is also a Refusal.
PyObject *mn_refusal_like(PyObject *usual);

// Sets an exception that starts with the kernel's name, and returns false.
bool mn_refuse(const mn_call *call, PyObject *type, const char *format, ...);

// Keeps a new reference until the call ends. Passes NULL through.
PyObject *mn_own(mn_call *call, PyObject *object);

// Memory that lasts until the call ends, or NULL with an exception set.
void *mn_allocate(mn_call *call, ptrdiff_t count, size_t size);

// False for a dtype that no kernel takes.
bool mn_dtype_of(PyArrayObject *array, mn_dtype *dtype);

// Whether an object has what we need from a torch tensor.
bool mn_is_tensor(PyObject *object);

// Tells autograd that a tensor is written, so that a graph which has saved it raises. Does nothing
// for another object. False with an exception set if torch raises.
bool mn_mark_written(PyObject *tensor);

bool mn_bind_array(mn_call *call, int position, void *args);
bool mn_bind_indices(mn_call *call, int position, void *args);
bool mn_bind_scalar(mn_call *call, int position, void *args);
bool mn_check_overlap(mn_call *call);

// The bytes [low, high) within which an array lies.
typedef struct {
  uintptr_t low, high;
} mn_span;

mn_span mn_span_of(const void *data, ptrdiff_t itemsize, int axes, const ptrdiff_t *shape,
                   const ptrdiff_t *strides);

static inline bool mn_spans_meet(mn_span a, mn_span b) { return a.low < b.high && b.low < a.high; }

// Runs a job, without the GIL unless it is tiny. Python's signal handlers run during a long
// program. False with an exception set if one of them raises, or if there is no memory.
bool mn_run_interruptibly(mn_job *job, bool is_tiny);

// The parameter that is stored in this field of the kernel's arguments, and its name.
int mn_position_of(const mn_call *call, const void *field);
const char *mn_name_of(const mn_call *call, const void *field);

// Refuses unless every element of an integer array of the kernel's arguments is in [0, limit).
bool mn_check_range(mn_call *call, const mn_array *field, ptrdiff_t limit);

// The same for one column of an array's rows, by the array's position.
bool mn_check_column(mn_call *call, int position, ptrdiff_t column, ptrdiff_t limit);

static inline int64_t unaligned_index_at(mn_array array, ptrdiff_t position, ptrdiff_t itemsize) {
  _Alignas(int64_t) char copy[sizeof(int64_t)] = {0};
  memcpy(copy, row(array, position), (size_t)itemsize);
  return index_at((mn_array){.data = copy, .dtype = array.dtype}, 0);
}

#define MN_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

#define MN_KEYWORD_METHOD(function, doc)                                                           \
  {#function, (PyCFunction)(void (*)(void))(function), METH_FASTCALL | METH_KEYWORDS, doc}

// A kernel as a Python function. Its text signature and the list of arguments in its docstring are
// made from the table when the module loads.
typedef struct {
  PyMethodDef methods[2]; // the function, and the end of the list
  const char *summary;
  mn_signature signature;
} mn_binding;

// Declares the Python function `function`, and defines `function_binding`. The last arguments are
// fields of its mn_signature.
#define MN_BINDING(function, table, summary_text, ...)                                             \
  static PyObject *function(PyObject *module, PyObject *const *values, Py_ssize_t count,           \
                            PyObject *names);                                                      \
  static mn_binding function##_binding = {                                                         \
      .methods = {MN_KEYWORD_METHOD(function, NULL)},                                              \
      .summary = (summary_text),                                                                   \
      .signature = {                                                                               \
          .name = #function, .parameters = (table), .count = MN_COUNT(table), __VA_ARGS__}};

// The same with the function's body, for a kernel that needs nothing before or after it.
#define MN_FUNCTION(function, args_type, table, summary_text, ...)                                 \
  MN_BINDING(function, table, summary_text, __VA_ARGS__)                                           \
  static PyObject *function(PyObject *module, PyObject *const *values, Py_ssize_t count,           \
                            PyObject *names) {                                                     \
    args_type args = {0};                                                                          \
    (void)module;                                                                                  \
    return mn_invoke(&function##_binding.signature, &args, sizeof args, values, count, names)      \
               ? Py_NewRef(Py_None)                                                                \
               : NULL;                                                                             \
  }

// Documents each function of a list that ends in NULL, and adds it to the module.
bool mn_add_bindings(PyObject *module, mn_binding *const *bindings);

extern mn_binding *const mn_action_bindings[];
extern mn_binding *const mn_reward_bindings[];
extern mn_binding *const mn_frame_bindings[];
extern PyMethodDef mn_program_methods[];
extern PyMethodDef mn_argument_methods[];
extern PyMethodDef mn_stage_methods[];
extern PyMethodDef mn_finite_methods[];

#endif
