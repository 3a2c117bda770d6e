// The extension module, and its functions that are not kernels.
#define MN_IMPORTS_NUMPY
#include "python/call.h"

#include "runtime/threads.h"

static PyObject *isas(PyObject *module, PyObject *unused) {
  const mn_variant *variants[MN_MAX_VARIANTS];
  const int count = mn_supported_variants(variants);
  (void)module, (void)unused;
  PyObject *names = PyList_New(count);
  for (int i = 0; names && i < count; i++) {
    PyObject *name = PyUnicode_FromString(variants[i]->name);
    if (!name || PyList_SetItem(names, i, name) < 0) {
      Py_CLEAR(names);
    }
  }
  return names;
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

static PyObject *thread_limit(PyObject *module, PyObject *unused) {
  (void)module, (void)unused;
  return PyLong_FromLong(mn_thread_limit());
}

#define LANE_FORMAT(name, parameters) "s(sK)"
#define LANE_VALUES(name, parameters)                                                              \
  , #name, #parameters, (unsigned long long)(uintptr_t)mn_variant_for(MN_FLOAT32)->lanes.name

static PyObject *lanes(PyObject *module, PyObject *unused) {
  (void)module, (void)unused;
  return Py_BuildValue("{" MN_LANES(LANE_FORMAT) "}" MN_LANES(LANE_VALUES));
}

static PyMethodDef methods[] = {
    {"isas", isas, METH_NOARGS, "The instruction sets that this CPU can run, best first."},
    {"isa", isa, METH_NOARGS, "The instruction set in use."},
    {"select_isa", select_isa, METH_VARARGS, "Switch instruction set; False if it cannot run."},
    {"set_threads", set_threads, METH_VARARGS, "Fix the thread count; 0 is the default policy."},
    {"thread_limit", thread_limit, METH_NOARGS, "The most threads that a call would use now."},
    {"lanes", lanes, METH_NOARGS, "Each lane's C parameter list and address, by name."},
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
  mn_threads_init();
  mn_select_variant(NULL);
  PyObject *module = PyModule_Create(&definition);
  if (module &&
      (!mn_add_bindings(module, mn_action_bindings) ||
       !mn_add_bindings(module, mn_reward_bindings) ||
       !mn_add_bindings(module, mn_frame_bindings) ||
       PyModule_AddFunctions(module, mn_program_methods) < 0 ||
       PyModule_AddIntConstant(module, "MAX_THREADS", MN_MAX_THREADS) < 0 ||
       PyModule_AddObjectRef(module, "OPENMP", mn_has_openmp() ? Py_True : Py_False) < 0)) {
    Py_CLEAR(module);
  }
  return module;
}
