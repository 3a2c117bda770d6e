// One call of a program.
#include "python/program.h"

// Each frame that the program starts from must be in the clip.
static bool check_frames(mn_call *call, const mn_program_args *args) {
  const mn_program *program = args->program;
  const mn_run *checked = NULL;
  for (ptrdiff_t i = 0; i < program->instruction_count; i++) {
    const mn_instruction *instruction = &program->instructions[i];
    if (instruction->operation != MN_OP_locate_frames) {
      continue;
    }
    const mn_run *run = &program->runs[instruction->first_run];
    if (program->slots[run->slot].scope != MN_PER_ENV ||
        (checked && checked->slot == run->slot && checked->offset == run->offset)) {
      continue;
    }
    if (!mn_check_column(call, (int)run->slot, run->offset, args->frames)) {
      return false;
    }
    checked = run;
  }
  return true;
}

// A window always points at some row, so an empty table gets one of zeros.
static bool prepare_table(mn_call *call, mn_program_args *args, ptrdiff_t slot) {
  const mn_layout *layout = &call->layouts[slot];
  args->entries[slot] = layout->shape[0];
  if (layout->shape[0] > 0) {
    return true;
  }
  args->entries[slot] = 1;
  args->columns[slot] = (mn_columns){layout->itemsize, 0, 0};
  args->arrays[slot].data = mn_allocate(call, 1, mn_row_bytes(layout) + 1);
  return args->arrays[slot].data && memset(args->arrays[slot].data, 0, mn_row_bytes(layout));
}

static mn_columns columns_of(const mn_layout *layout) {
  const ptrdiff_t *shape = layout->shape;
  const ptrdiff_t *strides = layout->strides;
  if (shape[1] <= 1 || shape[2] <= 1 || strides[1] == shape[2] * strides[2]) {
    return (mn_columns){strides[shape[2] > 1 ? 2 : 1], 0, 0};
  }
  return (mn_columns){strides[2], shape[2], strides[1]};
}

static bool prepare_array(mn_call *call, mn_program_args *args, ptrdiff_t number) {
  const mn_slot *slot = &args->program->slots[number];
  const mn_parameter *parameter = &call->signature->parameters[number];
  mn_array *array = &args->arrays[number];
  if (array->dtype != slot->dtype) {
    return mn_refuse(call, PyExc_TypeError, "%s: expected dtype %s, got %s", parameter->name,
                     mn_dtype_names[slot->dtype], mn_dtype_names[array->dtype]);
  }
  const mn_layout *layout = &call->layouts[number];
  const bool in_place = (parameter->flags & ANY_STRIDES) && array->data == layout->data;
  args->columns[number] = in_place ? columns_of(layout) : (mn_columns){layout->itemsize, 0, 0};
  const ptrdiff_t length = layout->shape[0];
  const bool by_row =
      slot->scope == MN_PER_ITERATION || (slot->scope == MN_PER_ENV && args->rows >= 0);
  if (by_row && length < call->job.rows) {
    return mn_refuse(call, PyExc_IndexError, "%s: expected at least %zd rows, got %zd",
                     parameter->name, (Py_ssize_t)call->job.rows, (Py_ssize_t)length);
  }
  return slot->scope != MN_TABLE || prepare_table(call, args, number);
}

bool mn_prepare_program(mn_call *call, void *arguments) {
  mn_program_args *args = arguments;
  const mn_program *program = args->program;
  args->frames = mn_length(call, FRAMES);
  if (mn_has_axis(call, FRAMES) && args->frames < 1) {
    return mn_refuse(call, PyExc_ValueError, "expected at least one frame, got none");
  }
  if (args->rows >= 0) {
    call->job.rows = args->rows;
  }
  for (ptrdiff_t i = 0; i < program->array_count; i++) {
    if (!prepare_array(call, args, i)) {
      return false;
    }
  }
  // a lane instruction takes about as long for an env as touching a byte does
  call->bytes_per_env += (double)(program->instruction_count - program->array_operation_count);
  call->job.worker = mn_variant_for(MN_FLOAT32)->run_program;
  call->job.workspace_size = mn_workspace_size(&call->job);
  call->job.spare = args->spare;
  if (args->only_check) {
    call->job.rows = 0;
    call->written_tensor_count = 0;
  }
  return !mn_has_axis(call, FRAMES) || check_frames(call, args);
}

// (the instruction's number, the job's row, the value that it gave)
static PyObject *describe_stop(const mn_program *program, const mn_stop *stop) {
  Py_ssize_t number = 0;
  while (program->instructions[number].position != stop->position) {
    number++;
  }
  return Py_BuildValue("nnL", number, (Py_ssize_t)stop->row, (long long)stop->value);
}

// The arguments are the program, its arrays, and then which envs: ids, a count, or None for all.
static PyObject *call_program(PyObject *const *values, Py_ssize_t count, bool only_check) {
  if (count < 2 || !PyCapsule_IsValid(values[0], MN_PROGRAM_CAPSULE)) {
    return PyErr_Format(PyExc_TypeError, "run_program: expected what make_program returns");
  }
  mn_bound_program *bound = PyCapsule_GetPointer(values[0], MN_PROGRAM_CAPSULE);
  mn_stop stop = {0};
  mn_program_args args; // not zeroed: it is large
  args.program = &bound->program;
  args.stop = &stop;
  args.spare = &bound->spare;
  args.rows = -1;
  args.only_check = only_check;
  mn_signature signature = bound->signature;
  Py_ssize_t given = count - 1;
  if (PyLong_CheckExact(values[given])) {
    args.rows = PyLong_AsSsize_t(values[given--]);
    if (args.rows < 0) {
      return PyErr_Occurred() ? NULL : Py_NewRef(Py_None); // an empty range
    }
    signature.count--; // no env ids
  }
  if (!mn_invoke(&signature, &args, sizeof args, values + 1, given, NULL)) {
    return NULL;
  }
  return stop.stopped ? describe_stop(&bound->program, &stop) : Py_NewRef(Py_None);
}

PyObject *mn_run_program(PyObject *module, PyObject *const *values, Py_ssize_t count) {
  (void)module;
  return call_program(values, count, false);
}

PyObject *mn_check_call(PyObject *module, PyObject *const *values, Py_ssize_t count) {
  (void)module;
  return call_program(values, count, true);
}
