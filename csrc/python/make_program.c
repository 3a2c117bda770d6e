// The list of instructions for Python, and reading a program from its description.
#include "python/program.h"

static PyObject *describe(const mn_operation_spec *operation) {
  static const char *const accesses[MN_ACCESSES] = {
      [MN_IN] = "in",         [MN_OUT] = "out",
      [MN_UPDATE] = "update", [MN_SETTING] = "setting",
      [MN_FRAME] = "frame",   [MN_REGISTER] = "register",
      [MN_RESULT] = "result", [MN_MOVED_WINDOW] = "window",
      [MN_TARGET] = "target", [MN_SOURCE] = "source"};
  static const char *const axes[MN_AXIS_KINDS] = {
      [MN_FIXED] = "fixed", [MN_EACH] = "each", [MN_ANY] = "any"};
  PyObject *operands = PyTuple_New(operation->count);
  for (int i = 0; operands && i < operation->count; i++) {
    const mn_operand_spec *spec = &operation->operands[i];
    PyObject *item =
        Py_BuildValue("{ss ss ss si ss sO}", "name", spec->name, "access", accesses[spec->access],
                      "dtype", mn_dtype_names[spec->dtype], "length", spec->length, "axis",
                      axes[spec->axis], "quaternions", spec->quaternions ? Py_True : Py_False);
    if (!item || PyTuple_SetItem(operands, i, item) < 0) {
      Py_CLEAR(operands);
    }
  }
  return operands;
}

static PyObject *describe_all(int first, int end) {
  PyObject *result = PyDict_New();
  for (int i = first; result && i < end; i++) {
    PyObject *operands = describe(&mn_operations[i]);
    if (!operands || PyDict_SetItemString(result, mn_operations[i].name, operands) < 0) {
      Py_CLEAR(result);
    }
    Py_XDECREF(operands);
  }
  return result;
}

static PyObject *array_operations(PyObject *module, PyObject *unused) {
  (void)module, (void)unused;
  return describe_all(0, MN_ARRAY_OPERATIONS);
}

static PyObject *lane_instructions(PyObject *module, PyObject *unused) {
  (void)module, (void)unused;
  return describe_all(MN_ARRAY_OPERATIONS, MN_OPERATIONS);
}

static bool malformed(const char *where, const char *expected) {
  PyErr_Format(PyExc_ValueError, "make_program: %s: expected %s", where, expected);
  return false;
}

static bool is_tuple(PyObject *object, const char *where) {
  return PyTuple_Check(object) || malformed(where, "a tuple");
}

// The checker takes any integers for the narrow types, and the call then compares the dtypes.
static mn_kind kind_of(mn_dtype dtype) {
  switch (dtype) {
  case MN_FLOAT32:
    return FLOATS;
  case MN_FLOAT64:
    return DOUBLES;
  case MN_BOOL:
    return BOOLS;
  case MN_INT64:
    return COUNTERS;
  case MN_UINT64:
    return WORDS;
  default:
    return INTEGERS;
  }
}

// (name, scope, dtype, shape), and then a window's base. The shape is that of one row.
static bool read_slot(PyObject *item, mn_slot *slot, mn_parameter *parameter) {
  static const int leading[MN_SCOPES] = {[MN_PER_ENV] = ENVS,
                                         [MN_PER_ITERATION] = ROWS,
                                         [MN_PER_FRAME] = FRAMES,
                                         [MN_TABLE] = ENTRIES};
  const char *name = NULL;
  const char *scope_name = NULL;
  const char *dtype_name = NULL;
  PyObject *shape = NULL;
  Py_ssize_t base = -1;
  if (!is_tuple(item, "slots") || !PyArg_ParseTuple(item, "sssO!|n", &name, &scope_name,
                                                    &dtype_name, &PyTuple_Type, &shape, &base)) {
    return false;
  }
  const int scope = mn_find_name(scope_name, mn_scope_names, MN_SCOPES);
  const int dtype = mn_find_name(dtype_name, mn_dtype_names, MN_DTYPES);
  if (scope < 0 || dtype < 0) {
    return malformed(name, "a known scope and dtype");
  }
  const Py_ssize_t first = leading[scope] != 0;
  const Py_ssize_t rank = first + PyTuple_Size(shape);
  if (rank < 1 || rank > MN_MAX_RANK) {
    return malformed(name, "one to three axes");
  }
  *slot = (mn_slot){.scope = (mn_scope)scope, .dtype = (mn_dtype)dtype, .width = 1, .base = base};
  *parameter = (mn_parameter){name, kind_of(slot->dtype), .shape = {leading[scope]}};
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

static bool make_room_for_runs(mn_program *program, ptrdiff_t count, ptrdiff_t *room) {
  if (program->run_count + count <= *room) {
    return true;
  }
  *room = 2 * (program->run_count + count);
  mn_run *grown = PyMem_Realloc(program->runs, (size_t)*room * sizeof *grown);
  program->runs = grown ? grown : program->runs;
  return grown || PyErr_NoMemory();
}

// (operation, ((slot, offset, count), ...)). There is room for `room` runs.
static bool read_instruction(PyObject *item, mn_program *program, ptrdiff_t *room) {
  const char *name = NULL;
  PyObject *runs = NULL;
  if (!is_tuple(item, "instructions") ||
      !PyArg_ParseTuple(item, "sO!", &name, &PyTuple_Type, &runs)) {
    return false;
  }
  const int operation = mn_operation_named(name);
  if (operation < 0 || PyTuple_Size(runs) != mn_operations[operation].count) {
    return malformed(name, "a listed operation, with a run for each operand");
  }
  const int count = mn_operations[operation].count;
  if (!make_room_for_runs(program, count, room)) {
    return false;
  }
  program->instructions[program->instruction_count++] =
      (mn_instruction){.operation = (mn_operation)operation, .first_run = program->run_count};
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
  program->code = PyMem_Calloc(mn_code_length(program), sizeof(mn_word));
  if (!program->code) {
    return PyErr_NoMemory() != NULL;
  }
  const mn_fault fault = mn_check_program(program);
  if (fault.expected && fault.instruction >= 0) {
    const mn_operation_spec *spec =
        &mn_operations[program->instructions[fault.instruction].operation];
    PyErr_Format(PyExc_ValueError, "make_program: instruction %zd, %s: %s: expected %s",
                 (Py_ssize_t)fault.instruction, spec->name, spec->operands[fault.operand].name,
                 fault.expected);
    return false;
  }
  return !fault.expected || malformed("slots", fault.expected);
}

// What the check found out about the slots goes into the table.
static void finish_table(mn_bound_program *bound, const char *name) {
  const int arrays = (int)bound->program.array_count;
  for (int i = 0; i < arrays; i++) {
    const mn_slot *slot = &bound->program.slots[i];
    mn_parameter *parameter = &bound->parameters[i];
    parameter->offset = offsetof(mn_program_args, arrays) + (size_t)i * sizeof(mn_array);
    parameter->flags |= slot->written ? OUT : 0;
    if (slot->scope == MN_SHARED) {
      parameter->flags |= ONE_RUN;
    } else if (slot->scope != MN_PER_FRAME && slot->by_column) {
      const bool is_flat = !(parameter->flags & THREE_AXES);
      parameter->flags |= is_flat || !slot->has_windows ? ANY_STRIDES : 0;
    }
  }
  bound->parameters[arrays] = (mn_parameter){"env_ids", ENV_IDS, .shape = {IDS}, .flags = OPTIONAL};
  bound->signature = (mn_signature){.name = name,
                                    .parameters = bound->parameters,
                                    .count = arrays + 1,
                                    .prepare = mn_prepare_program};
}

static bool read_program(mn_bound_program *bound, PyObject *instructions) {
  mn_program *program = &bound->program;
  program->slot_count = PyTuple_Size(bound->slots);
  program->slots = PyMem_Calloc((size_t)program->slot_count, sizeof(mn_slot));
  program->instructions = PyMem_Calloc((size_t)PyTuple_Size(instructions), sizeof(mn_instruction));
  if (!program->slots || !program->instructions) {
    return PyErr_NoMemory() != NULL;
  }
  for (ptrdiff_t i = 0; i < program->slot_count; i++) {
    // past the arrays, the table's last entry takes what is not kept
    mn_parameter *parameter = &bound->parameters[smaller(i, MN_MAX_ARRAYS)];
    if (!read_slot(PyTuple_GetItem(bound->slots, i), &program->slots[i], parameter)) {
      return false;
    }
  }
  ptrdiff_t room = 0;
  for (Py_ssize_t i = 0; i < PyTuple_Size(instructions); i++) {
    if (!read_instruction(PyTuple_GetItem(instructions, i), program, &room)) {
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

static void release(mn_bound_program *bound) {
  PyMem_Free(bound->program.slots);
  PyMem_Free(bound->program.instructions);
  PyMem_Free(bound->program.code);
  PyMem_Free(bound->program.runs);
  free(bound->spare.memory);
  Py_DECREF(bound->name);
  Py_DECREF(bound->slots);
  PyMem_Free(bound);
}

static void release_capsule(PyObject *capsule) {
  release(PyCapsule_GetPointer(capsule, MN_PROGRAM_CAPSULE));
}

static PyObject *make_program(PyObject *module, PyObject *args) {
  PyObject *name = NULL;
  PyObject *slots = NULL;
  PyObject *instructions = NULL;
  (void)module;
  if (!PyArg_ParseTuple(args, "UO!O!", &name, &PyTuple_Type, &slots, &PyTuple_Type,
                        &instructions)) {
    return NULL;
  }
  mn_bound_program *bound = PyMem_Calloc(1, sizeof *bound);
  if (!bound) {
    return PyErr_NoMemory();
  }
  bound->name = Py_NewRef(name);
  bound->slots = Py_NewRef(slots);
  PyObject *capsule = read_program(bound, instructions)
                          ? PyCapsule_New(bound, MN_PROGRAM_CAPSULE, release_capsule)
                          : NULL;
  if (!capsule) {
    release(bound);
  }
  return capsule;
}

PyMethodDef mn_program_methods[] = {
    {"array_operations", array_operations, METH_NOARGS,
     "Each array operation's operands, as csrc/ops/list.h declares them."},
    {"lane_instructions", lane_instructions, METH_NOARGS,
     "Each lane instruction's operands, as csrc/lanes/list.h declares them."},
    {"make_program", make_program, METH_VARARGS,
     "make_program(name, slots, instructions, /)\n--\n\nCheck a program, once."},
    {"run_program", (PyCFunction)(void (*)(void))mn_run_program, METH_FASTCALL,
     "run_program(program, /, *arrays_then_envs)\n--\n\nCheck the arrays, and run. If the program "
     "stops\n"
     "early, returns (instruction, row, value)."},
    {"check_call", (PyCFunction)(void (*)(void))mn_check_call, METH_FASTCALL,
     "check_call(program, /, *arrays_then_envs)\n--\n\nRaise if run_program would refuse the "
     "call."},
    {0},
};
