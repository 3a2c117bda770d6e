// The extension module, and its functions that are not kernels.
#define MN_IMPORTS_NUMPY
#include "python/call.h"

#include "program/program.h"
#include "runtime/team.h"
#include "runtime/threads.h"

// A list of the strings before the first NULL.
static PyObject *list_of(const char *const *strings) {
  PyObject *list = PyList_New(0);
  for (; list && *strings; strings++) {
    PyObject *item = PyUnicode_FromString(*strings);
    if (!item || PyList_Append(list, item) < 0) {
      Py_CLEAR(list);
    }
    Py_XDECREF(item);
  }
  return list;
}

static PyObject *isas(PyObject *module, PyObject *unused) {
  const mn_variant *variants[MN_MAX_VARIANTS];
  const char *names[MN_MAX_VARIANTS + 1] = {0};
  const int count = mn_supported_variants(variants);
  (void)module, (void)unused;
  for (int i = 0; i < count; i++) {
    names[i] = variants[i]->name;
  }
  return list_of(names);
}

static PyObject *isa(PyObject *module, PyObject *unused) {
  (void)module, (void)unused;
  return PyUnicode_FromString(mn_variant_for(MN_FLOAT32)->name);
}

static PyObject *select_isa(PyObject *module, PyObject *args) {
  const char *name = NULL;
  (void)module;
  return PyArg_ParseTuple(args, "s", &name) ? PyBool_FromLong(mn_select_variant(name)) : NULL;
}

static PyObject *set_threads(PyObject *module, PyObject *args) {
  int count = 0;
  (void)module;
  if (!PyArg_ParseTuple(args, "i", &count)) {
    return NULL;
  }
  if (count < 0 || count > MN_MAX_THREADS) {
    return PyErr_Format(PyExc_ValueError, "expected at most %d threads, got %d", MN_MAX_THREADS,
                        count);
  }
  mn_set_threads(count);
  return Py_NewRef(Py_None);
}

static PyObject *set_cpu_quota(PyObject *module, PyObject *args) {
  int cpus = 0;
  (void)module;
  if (!PyArg_ParseTuple(args, "i", &cpus)) {
    return NULL;
  }
  if (cpus < 0 || cpus > MN_MAX_THREADS) {
    return PyErr_Format(PyExc_ValueError, "expected at most %d CPUs, got %d", MN_MAX_THREADS, cpus);
  }
  mn_set_cpu_quota(cpus);
  return Py_NewRef(Py_None);
}

static PyObject *prefer_openmp(PyObject *module, PyObject *args) {
  PyObject *prefer = NULL;
  (void)module;
  if (!PyArg_ParseTuple(args, "O!", &PyBool_Type, &prefer)) {
    return NULL;
  }
  mn_prefer_openmp(prefer == Py_True);
  return Py_NewRef(Py_None);
}

static PyObject *uses_openmp(PyObject *module, PyObject *unused) {
  (void)module, (void)unused;
  return PyBool_FromLong(mn_uses_openmp());
}

static PyObject *thread_limit(PyObject *module, PyObject *unused) {
  (void)module, (void)unused;
  return PyLong_FromLong(mn_thread_limit());
}

#define DESCRIBE(name, ...)                                                                        \
  {#name, (const char *const[]){__VA_ARGS__, NULL}, (uintptr_t)variant->entry_points.name},

static PyObject *entry_points(PyObject *module, PyObject *unused) {
  const mn_variant *variant = mn_variant_for(MN_FLOAT32);
  const struct {
    const char *name;
    const char *const *parameters;
    unsigned long long address;
  } all[] = {MN_ENTRY_POINTS(DESCRIBE, "float32[]", "int64[]", "int64", "float32")};
  (void)module, (void)unused;
  PyObject *result = PyDict_New();
  for (int i = 0; result && i < MN_COUNT(all); i++) {
    PyObject *item = Py_BuildValue("(NK)", list_of(all[i].parameters), all[i].address);
    if (!item || PyDict_SetItemString(result, all[i].name, item) < 0) {
      Py_CLEAR(result);
    }
    Py_XDECREF(item);
  }
  return result;
}

static PyMethodDef methods[] = {
    {"isas", isas, METH_NOARGS, "The instruction sets that this CPU can run, best first."},
    {"isa", isa, METH_NOARGS, "The instruction set in use."},
    {"select_isa", select_isa, METH_VARARGS, "Switch instruction set; False if it cannot run."},
    {"set_threads", set_threads, METH_VARARGS, "Fix the thread count; 0 is the default policy."},
    {"set_cpu_quota", set_cpu_quota, METH_VARARGS, "Cap the default thread count; 0 is no cap."},
    {"prefer_openmp", prefer_openmp, METH_VARARGS, "Choose OpenMP's team, or else our helpers."},
    {"uses_openmp", uses_openmp, METH_NOARGS, "Whether a call would use OpenMP's team now."},
    {"thread_limit", thread_limit, METH_NOARGS, "The most threads that a call would use now."},
    {"entry_points", entry_points, METH_NOARGS, "Each entry point's parameter types and address."},
    {0},
};

static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "motrix_env_core.native._core",
    .m_size = -1,
    .m_methods = methods,
};

PyMODINIT_FUNC PyInit__core(void) { // NOLINT(misc-use-internal-linkage): Python finds it by name
  import_array();
  mn_team_init();
  mn_select_variant(NULL);
  PyObject *module = PyModule_Create(&definition);
  if (module &&
      (!mn_add_refusals(module) || !mn_add_bindings(module, mn_action_bindings) ||
       !mn_add_bindings(module, mn_reward_bindings) ||
       !mn_add_bindings(module, mn_frame_bindings) ||
       PyModule_AddFunctions(module, mn_program_methods) < 0 ||
       PyModule_AddFunctions(module, mn_argument_methods) < 0 ||
       PyModule_AddFunctions(module, mn_stage_methods) < 0 ||
       PyModule_AddFunctions(module, mn_finite_methods) < 0 ||
       PyModule_AddIntConstant(module, "MAX_ARRAYS", MN_MAX_ARRAYS) < 0 ||
       PyModule_AddIntConstant(module, "MAX_TURNS", MN_MAX_TURNS) < 0 ||
       PyModule_AddIntConstant(module, "MAX_THREADS", MN_MAX_THREADS) < 0 ||
       PyModule_AddObjectRef(module, "OPENMP", mn_has_openmp() ? Py_True : Py_False) < 0)) {
    Py_CLEAR(module);
  }
  return module;
}
