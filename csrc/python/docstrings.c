// A kernel's text signature and docstring, from its table.
#include "python/call.h"

static const char *const KINDS[] = {
    [REALS] = "float",
    [WIDENED] = "float, or float64",
    [SOURCES] = "float32 or float64, the same for every source",
    [FLOATS] = "float32",
    [DOUBLES] = "float64",
    [BOOLS] = "bool",
    [COUNTERS] = "int64",
    [WORDS] = "uint64",
    [INTEGERS] = "integer",
    [SUBSET] = "integer",
    [ENV_IDS] = "integer, into envs",
    [INDEX] = "an index",
    [INTEGER] = "an integer",
    [NUMBER] = "a number",
    [POSITIVE] = "a positive number",
};

static const char CONTRACT[] =
    "Arrays are NumPy arrays or CPU tensors, with any strides. Those marked float are all\n"
    "float32 or all float64. Indices may be negative. Returns None. A wrong argument raises\n"
    "TypeError, ValueError or IndexError before anything is written.";

// After a failure the text is NULL, with an exception set, and stays so.
static void append(PyObject **text, const char *format, ...) {
  if (!*text) {
    return;
  }
  va_list values;
  va_start(values, format);
  PyObject *more = PyUnicode_FromFormatV(format, values);
  va_end(values);
  PyObject *joined = more ? PyUnicode_Concat(*text, more) : NULL;
  Py_XDECREF(more);
  Py_DECREF(*text);
  *text = joined;
}

// In the form that inspect.signature reads.
static void append_signature(PyObject **text, const mn_signature *signature) {
  const int positional = signature->count - signature->keyword_only;
  append(text, "%s(", signature->name);
  for (int i = 0; i < signature->count; i++) {
    append(text, "%s%s%s%s", i ? ", " : "", i == positional ? "*, " : "",
           signature->parameters[i].name, i >= positional ? "=None" : "");
  }
  append(text, ")\n--\n\n");
}

static void append_shape(PyObject **text, const mn_parameter *parameter) {
  const int rank = mn_rank_of(parameter);
  for (int axis = 0; axis < rank; axis++) {
    const int length = parameter->shape[axis];
    append(text, axis ? ", " : "(");
    if (length < 0) {
      append(text, "%s", mn_axis_name(length));
    } else {
      append(text, "%d", length);
    }
  }
  append(text, rank == 1 ? ",) " : ") ");
}

static void append_parameter(PyObject **text, const mn_parameter *parameter) {
  append(text, "    %s: ", parameter->name);
  if (parameter->kind <= ENV_IDS) {
    append_shape(text, parameter);
  }
  append(text, "%s", KINDS[parameter->kind]);
  if (parameter->indexes) {
    append(text, ", into %s", mn_axis_name(parameter->indexes));
  }
  append(text, "%s%s%s\n", parameter->flags & SEQUENCE ? "; or a list" : "",
         parameter->flags & OUT ? "; written" : "", parameter->flags & OPTIONAL ? "; or None" : "");
}

static PyObject *docstring(const mn_binding *binding) {
  PyObject *text = PyUnicode_FromString("");
  append_signature(&text, &binding->signature);
  append(&text, "%s\n\nArguments:\n", binding->summary);
  for (int i = 0; i < binding->signature.count; i++) {
    append_parameter(&text, &binding->signature.parameters[i]);
  }
  append(&text, "\n%s", CONTRACT);
  return text;
}

bool mn_add_bindings(PyObject *module, mn_binding *const *bindings) {
  for (; *bindings; bindings++) {
    PyMethodDef *methods = (*bindings)->methods;
    if (!methods->ml_doc) {
      // never released: the function points into it for the life of the process
      PyObject *text = docstring(*bindings);
      methods->ml_doc = text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;
    }
    if (!methods->ml_doc || PyModule_AddFunctions(module, methods) < 0) {
      return false;
    }
  }
  return true;
}
