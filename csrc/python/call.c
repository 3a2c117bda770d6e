// One call from start to end: match the arguments, check them, run, and let go.
#include "python/call.h"

#include "runtime/threads.h"

bool mn_refuse(const mn_call *call, PyObject *type, const char *format, ...) {
  va_list values;
  va_start(values, format);
  PyObject *reason = PyUnicode_FromFormatV(format, values);
  va_end(values);
  if (reason) {
    PyErr_Format(mn_refusal_like(type), "%s: %U", call->signature->name, reason);
    Py_DECREF(reason);
  }
  return false;
}

PyObject *mn_own(mn_call *call, PyObject *object) {
  if (object) {
    call->owned[call->owned_count++] = object;
  }
  return object;
}

void *mn_allocate(mn_call *call, ptrdiff_t count, size_t size) {
  if (count > (ptrdiff_t)((size_t)PY_SSIZE_T_MAX / 2 / size)) {
    return PyErr_NoMemory();
  }
  const size_t bytes = ((size_t)count * size + 15) / 16 * 16;
  if (bytes <= sizeof call->arena - call->arena_used) {
    call->arena_used += bytes;
    return call->arena + call->arena_used - bytes;
  }
  PyObject *buffer = mn_own(call, PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)bytes));
  return buffer ? PyByteArray_AsString(buffer) : NULL;
}

int mn_position_of(const mn_call *call, const void *field) {
  const size_t offset = (size_t)((const char *)field - (const char *)call->job.args);
  const mn_parameter *parameters = call->signature->parameters;
  int position = 0;
  // env ids go to the job, so their offset means nothing
  while (parameters[position].kind == ENV_IDS || parameters[position].offset != offset) {
    position++;
  }
  return position;
}

const char *mn_name_of(const mn_call *call, const void *field) {
  return call->signature->parameters[mn_position_of(call, field)].name;
}

static int position_named(const mn_signature *signature, PyObject *name) {
  // keyword-only parameters come last, and are the likeliest
  for (int i = (int)smaller(signature->count, MN_MAX_PARAMETERS) - 1; i >= 0; i--) {
    if (PyUnicode_CompareWithASCIIString(name, signature->parameters[i].name) == 0) {
      return i;
    }
  }
  return -1;
}

static bool match_arguments(mn_call *call, PyObject *const *values, Py_ssize_t count,
                            PyObject *names) {
  const mn_signature *signature = call->signature;
  const int positional = signature->count - signature->keyword_only;
  if (count > positional) {
    return mn_refuse(call, PyExc_TypeError, "expected at most %d positional arguments, got %zd",
                     positional, count);
  }
  for (Py_ssize_t i = 0; i < count; i++) {
    call->objects[i] = values[i];
  }
  const Py_ssize_t keywords = names ? PyTuple_Size(names) : 0;
  for (Py_ssize_t k = 0; k < keywords; k++) {
    PyObject *name = PyTuple_GetItem(names, k);
    const int position = position_named(signature, name);
    if (position < 0 || call->objects[position]) {
      return mn_refuse(call, PyExc_TypeError, "%s argument %R",
                       position < 0 ? "unexpected keyword" : "two values for", name);
    }
    call->objects[position] = values[count + k];
  }
  for (int i = 0; i < signature->count; i++) {
    if (!call->objects[i] && i < positional) {
      return mn_refuse(call, PyExc_TypeError, "missing argument '%s'",
                       signature->parameters[i].name);
    }
    if (call->objects[i] == Py_None && (signature->parameters[i].flags & OPTIONAL)) {
      call->objects[i] = NULL;
    }
  }
  return true;
}

static bool check_arguments(mn_call *call, void *args) {
  const mn_signature *signature = call->signature;

  // Float arrays with a fixed type go first: they set the lengths and the type for the rest.
  for (int i = 0; i < signature->count; i++) {
    if (call->objects[i] && signature->parameters[i].kind == REALS &&
        !mn_bind_array(call, i, args)) {
      return false;
    }
  }
  for (int i = 0; i < signature->count; i++) {
    const mn_kind kind = signature->parameters[i].kind;
    if (call->objects[i] && kind != REALS && kind <= ENV_IDS && !mn_bind_array(call, i, args)) {
      return false;
    }
  }
  call->job.envs = mn_length(call, ENVS);
  call->job.rows = call->job.envs;
  for (int i = 0; i < signature->count; i++) {
    const mn_kind kind = signature->parameters[i].kind;
    if (call->objects[i] && kind >= SUBSET &&
        !(kind <= ENV_IDS ? mn_bind_indices : mn_bind_scalar)(call, i, args)) {
      return false;
    }
  }
  return (!signature->prepare || signature->prepare(call, args)) && mn_check_overlap(call);
}

static bool run(mn_call *call) {
  mn_job *job = &call->job;
  for (int i = 0; i < call->written_tensor_count; i++) {
    if (!mn_mark_written(call->written_tensors[i])) {
      return false;
    }
  }
  const double bytes = call->bytes_per_env * (double)job->rows;
  job->kernel = mn_variant_for(call->real)->kernels[call->signature->kernel];
  job->threads = call->serial ? 1 : mn_threads_for(bytes);
  return mn_run_interruptibly(job, bytes < MN_TINY_BYTES);
}

bool mn_invoke(const mn_signature *signature, void *args, size_t args_size, PyObject *const *values,
               Py_ssize_t count, PyObject *names) {
  // field by field: zeroing all of it would cost more than a one-env kernel
  mn_call call;
  call.signature = signature;
  memset((void *)call.objects, 0, (size_t)signature->count * sizeof(PyObject *));
  memset(call.lengths, 0, sizeof call.lengths);
  memset(call.length_setters, -1, sizeof call.length_setters);
  call.real_setter = call.source_setter = -1;
  call.real = call.source = MN_FLOAT32;
  call.bytes_per_env = 0;
  call.serial = false;
  call.written_tensor_count = 0;
  call.owned_count = 0;
  call.arena_used = 0;
  call.job.worker = NULL;
  call.job.spare = NULL;
  call.job.args = args;
  call.job.args_size = args_size;
  call.job.env_ids.data = NULL;
  call.job.staged_count = 0;

  const bool done =
      match_arguments(&call, values, count, names) && check_arguments(&call, args) && run(&call);
  for (int i = 0; i < call.owned_count; i++) {
    Py_DECREF(call.owned[i]);
  }
  return done;
}
