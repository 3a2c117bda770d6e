// Term programs: the list of operations, making a program, and running one.
#include "python/call.h"

#include "program/program.h"

static const char CAPSULE[] = "motrix_native.program";

static const struct {
  const char *name;
  mn_kind kind;
} TYPES[] = {[MN_FLOAT32] = {"float32", FLOATS},
             [MN_FLOAT64] = {"float64", DOUBLES},
             [MN_BOOL] = {"bool", BOOLS},
             [MN_INT64] = {"int64", COUNTERS},
             [MN_UINT64] = {"uint64", WORDS}};

// A program, and its arrays as the checker's table.
typedef struct {
  mn_program program;
  mn_signature signature;
  mn_parameter parameters[MN_MAX_PARAMETERS];
  PyObject *name, *slots; // they own the names in the table
} bound_program;

static PyObject *describe(const mn_operation_spec *operation) {
  static const char *const accesses[MN_ACCESSES] = {[MN_IN] = "in",
                                                    [MN_OUT] = "out",
                                                    [MN_UPDATE] = "update",
                                                    [MN_SETTING] = "setting",
                                                    [MN_FRAME] = "frame"};
  static const char *const axes[MN_AXIS_KINDS] = {
      [MN_FIXED] = "fixed", [MN_EACH] = "each", [MN_ANY] = "any"};
  PyObject *operands = PyTuple_New(operation->count);
  for (int i = 0; operands && i < operation->count; i++) {
    const mn_operand_spec *spec = &operation->operands[i];
    PyObject *item =
        Py_BuildValue("{ss ss ss si ss sO}", "name", spec->name, "access", accesses[spec->access],
                      "dtype", TYPES[spec->dtype].name, "length", spec->length, "axis",
                      axes[spec->axis], "quaternions", spec->quaternions ? Py_True : Py_False);
    if (!item || PyTuple_SetItem(operands, i, item) < 0) {
      Py_CLEAR(operands);
    }
  }
  return operands;
}

static PyObject *operations(PyObject *module, PyObject *unused) {
  (void)module, (void)unused;
  PyObject *result = PyDict_New();
  for (int i = 0; result && i < MN_OPERATIONS; i++) {
    PyObject *operands = describe(&mn_operations[i]);
    if (!operands || PyDict_SetItemString(result, mn_operations[i].name, operands) < 0) {
      Py_CLEAR(result);
    }
    Py_XDECREF(operands);
  }
  return result;
}

static bool malformed(const char *where, const char *expected) {
  PyErr_Format(PyExc_ValueError, "make_program: %s: expected %s", where, expected);
  return false;
}

static bool is_tuple(PyObject *object, const char *where) {
  return PyTuple_Check(object) || malformed(where, "a tuple");
}

static int dtype_named(const char *name) {
  for (int i = 0; i < MN_COUNT(TYPES); i++) {
    if (TYPES[i].name && strcmp(name, TYPES[i].name) == 0) {
      return i;
    }
  }
  return -1;
}

// (name, scope, dtype, shape). The shape leaves out the axis of envs, rows or frames.
static bool read_slot(PyObject *item, mn_slot *slot, mn_parameter *parameter) {
  static const int leading[MN_SCOPES] = {
      [MN_PER_ENV] = ENVS, [MN_PER_ROW] = ROWS, [MN_PER_FRAME] = FRAMES};
  const char *name = NULL;
  const char *scope_name = NULL;
  const char *dtype_name = NULL;
  PyObject *shape = NULL;
  if (!is_tuple(item, "slots") ||
      !PyArg_ParseTuple(item, "sssO!", &name, &scope_name, &dtype_name, &PyTuple_Type, &shape)) {
    return false;
  }
  const int scope = mn_scope_named(scope_name);
  const int dtype = dtype_named(dtype_name);
  if (scope < 0 || dtype < 0) {
    return malformed(name, "a known scope and dtype");
  }
  const Py_ssize_t first = leading[scope] != 0;
  const Py_ssize_t rank = first + PyTuple_Size(shape);
  if (rank < 1 || rank > MN_MAX_RANK) {
    return malformed(name, "one to three axes");
  }
  *slot = (mn_slot){.scope = (mn_scope)scope, .dtype = (mn_dtype)dtype, .width = 1};
  *parameter = (mn_parameter){name, TYPES[dtype].kind, .shape = {leading[scope]}};
  parameter->flags = (rank == 3 ? THREE_AXES : 0) | (rank == 2 ? TWO_AXES : 0);
  for (Py_ssize_t axis = first; axis < rank; axis++) {
    const Py_ssize_t length = PyLong_AsSsize_t(PyTuple_GetItem(shape, axis - first));
    if (!in_range(length, MN_MAX_WIDTH) || !in_range(slot->width * length, MN_MAX_WIDTH)) {
      return !PyErr_Occurred() && malformed(name, "rows of under 2^28 numbers");
    }
    parameter->shape[axis] = (int)length;
    slot->width *= length;
  }
  return true;
}

// (operation, ((slot, offset, count), ...))
static bool read_row(PyObject *item, mn_program *program) {
  const char *name = NULL;
  PyObject *runs = NULL;
  if (!is_tuple(item, "rows") || !PyArg_ParseTuple(item, "sO!", &name, &PyTuple_Type, &runs)) {
    return false;
  }
  const int operation = mn_operation_named(name);
  if (operation < 0 || PyTuple_Size(runs) != mn_operations[operation].count) {
    return malformed(name, "a listed operation, with a run for each operand");
  }
  const int count = mn_operations[operation].count;
  mn_run *grown =
      PyMem_Realloc(program->runs, (size_t)(program->run_count + count) * sizeof *grown);
  if (!grown) {
    return PyErr_NoMemory() != NULL;
  }
  program->runs = grown;
  program->rows[program->row_count++] = (mn_operation)operation;
  for (int i = 0; i < count; i++) {
    mn_run *run = &program->runs[program->run_count++];
    PyObject *numbers = PyTuple_GetItem(runs, i);
    if (!is_tuple(numbers, name) ||
        !PyArg_ParseTuple(numbers, "nnn", &run->slot, &run->offset, &run->count)) {
      return false;
    }
  }
  return true;
}

static bool passes_check(mn_program *program) {
  const mn_fault fault = mn_check_program(program);
  if (fault.expected && fault.row >= 0) {
    const mn_operation_spec *operation = &mn_operations[program->rows[fault.row]];
    PyErr_Format(PyExc_ValueError, "make_program: row %zd, %s: %s: expected %s",
                 (Py_ssize_t)fault.row, operation->name, operation->operands[fault.operand].name,
                 fault.expected);
    return false;
  }
  return !fault.expected || malformed("slots", fault.expected);
}

// Each frame that the program starts from must be in the clip.
static bool check_frames(mn_call *call, const mn_program_args *args) {
  const mn_program *program = args->program;
  const mn_run *run = program->runs;
  const mn_run *checked = NULL;
  for (ptrdiff_t i = 0; i < program->row_count; i++) {
    const mn_operation_spec *spec = &mn_operations[program->rows[i]];
    for (int k = 0; k < spec->count; k++, run++) {
      if (spec->operands[k].access != MN_FRAME || program->slots[run->slot].scope != MN_PER_ENV ||
          (checked && checked->slot == run->slot && checked->offset == run->offset)) {
        continue;
      }
      if (!mn_check_column(call, (int)run->slot, run->offset, args->frames)) {
        return false;
      }
      checked = run;
    }
  }
  return true;
}

static bool prepare(mn_call *call, void *arguments) {
  mn_program_args *args = arguments;
  const mn_program *program = args->program;
  args->frames = mn_length(call, FRAMES);
  if (mn_has_axis(call, FRAMES) && args->frames < 1) {
    return mn_refuse(call, PyExc_ValueError, "expected at least one frame, got none");
  }
  if (mn_has_axis(call, ROWS) && mn_length(call, ROWS) < call->job.rows) {
    return mn_refuse(call, PyExc_ValueError, "expected outputs of at least %zd rows, got %zd",
                     (Py_ssize_t)call->job.rows, (Py_ssize_t)mn_length(call, ROWS));
  }
  for (ptrdiff_t i = 0; i < program->array_count; i++) {
    if (!(call->signature->parameters[i].flags & SPACED)) {
      args->arrays[i].spacing = size_of(args->arrays[i].dtype);
    }
  }
  call->job.worker = mn_variant_for(MN_FLOAT32)->run_program;
  call->job.workspace_size = mn_workspace_size(&call->job);
  return !mn_has_axis(call, FRAMES) || check_frames(call, args);
}

// What the check found out about the slots goes into the table.
static void finish_table(bound_program *bound, const char *name) {
  const int arrays = (int)bound->program.array_count;
  for (int i = 0; i < arrays; i++) {
    const mn_slot *slot = &bound->program.slots[i];
    mn_parameter *parameter = &bound->parameters[i];
    parameter->offset = offsetof(mn_program_args, arrays) + (size_t)i * sizeof(mn_array);
    parameter->flags |= slot->written ? OUT : 0;
    if (slot->scope == MN_SHARED) {
      parameter->flags |= ONE_RUN;
    } else if (slot->scope != MN_PER_FRAME && slot->by_column && (parameter->flags & TWO_AXES)) {
      parameter->flags |= SPACED;
    }
  }
  bound->parameters[arrays] = (mn_parameter){"env_ids", ENV_IDS, .shape = {IDS}, .flags = OPTIONAL};
  bound->signature = (mn_signature){
      .name = name, .parameters = bound->parameters, .count = arrays + 1, .prepare = prepare};
}

static bool read_program(bound_program *bound, PyObject *rows) {
  mn_program *program = &bound->program;
  program->slot_count = PyTuple_Size(bound->slots);
  program->slots = PyMem_Calloc((size_t)program->slot_count, sizeof(mn_slot));
  program->rows = PyMem_Calloc((size_t)PyTuple_Size(rows), sizeof(mn_operation));
  if (!program->slots || !program->rows) {
    return PyErr_NoMemory() != NULL;
  }
  for (ptrdiff_t i = 0; i < program->slot_count; i++) {
    // past the arrays, the table's last entry takes what is not kept
    mn_parameter *parameter = &bound->parameters[smaller(i, MN_MAX_ARRAYS)];
    if (!read_slot(PyTuple_GetItem(bound->slots, i), &program->slots[i], parameter)) {
      return false;
    }
  }
  for (Py_ssize_t i = 0; i < PyTuple_Size(rows); i++) {
    if (!read_row(PyTuple_GetItem(rows, i), program)) {
      return false;
    }
  }
  const char *name = PyUnicode_AsUTF8AndSize(bound->name, NULL);
  if (!name || !passes_check(program)) {
    return false;
  }
  finish_table(bound, name);
  return true;
}

static void release(bound_program *bound) {
  PyMem_Free(bound->program.slots);
  PyMem_Free(bound->program.rows);
  PyMem_Free(bound->program.runs);
  Py_DECREF(bound->name);
  Py_DECREF(bound->slots);
  PyMem_Free(bound);
}

static void release_capsule(PyObject *capsule) { release(PyCapsule_GetPointer(capsule, CAPSULE)); }

static PyObject *make_program(PyObject *module, PyObject *args) {
  PyObject *name = NULL;
  PyObject *slots = NULL;
  PyObject *rows = NULL;
  int xyzw = 0;
  (void)module;
  if (!PyArg_ParseTuple(args, "UO!O!p", &name, &PyTuple_Type, &slots, &PyTuple_Type, &rows,
                        &xyzw)) {
    return NULL;
  }
  bound_program *bound = PyMem_Calloc(1, sizeof *bound);
  if (!bound) {
    return PyErr_NoMemory();
  }
  bound->name = Py_NewRef(name);
  bound->slots = Py_NewRef(slots);
  bound->program.xyzw = xyzw;
  PyObject *capsule =
      read_program(bound, rows) ? PyCapsule_New(bound, CAPSULE, release_capsule) : NULL;
  if (!capsule) {
    release(bound);
  }
  return capsule;
}

static PyObject *run_program(PyObject *module, PyObject *const *values, Py_ssize_t count,
                             PyObject *names) {
  (void)module;
  if (count < 1 || !PyCapsule_IsValid(values[0], CAPSULE)) {
    return PyErr_Format(PyExc_TypeError, "run_program: expected what make_program returns");
  }
  const bound_program *bound = PyCapsule_GetPointer(values[0], CAPSULE);
  mn_program_args args;
  args.program = &bound->program;
  return mn_invoke(&bound->signature, &args, sizeof args, values + 1, count - 1, names)
             ? Py_NewRef(Py_None)
             : NULL;
}

PyMethodDef mn_program_methods[] = {
    {"operations", operations, METH_NOARGS,
     "Each operation's operands, as csrc/ops/list.h declares them."},
    {"make_program", make_program, METH_VARARGS,
     "make_program(name, slots, rows, xyzw, /)\n--\n\nCheck a program, once."},
    MN_KEYWORD_METHOD(
        run_program,
        "run_program(program, /, *arrays_then_env_ids)\n--\n\nCheck the arrays, and run."),
    {0},
};
