// Lets go of the GIL for a job, and runs Python's signal handlers during a long one.
#include "python/call.h"

#ifdef __linux__
#include <sys/syscall.h>
#include <unistd.h>
#endif

static bool is_main_thread(void) {
#if defined(__linux__)
  return syscall(SYS_gettid) == getpid();
#elif defined(__APPLE__)
  return pthread_main_np();
#else
  return false;
#endif
}

// `context` points to the thread's saved state, which is NULL while it holds the GIL.
static bool handler_raises(void *context) {
  PyThreadState **state = context;
  if (!*state) {
    *state = PyEval_SaveThread(); // few bytes, but long loops
  }
  // Handlers run only there. And at exit, Python ends any other thread that asks for the GIL, while
  // the helpers would still be reading its stack.
  if (!is_main_thread()) {
    return false;
  }
  PyEval_RestoreThread(*state);
  const bool raised = PyErr_CheckSignals() < 0;
  *state = PyEval_SaveThread();
  return raised;
}

bool mn_run_interruptibly(mn_job *job, bool is_tiny) {
  PyThreadState *state = is_tiny ? NULL : PyEval_SaveThread();
  mn_watch watch = {
      .should_cancel = handler_raises, .context = (void *)&state, .caller = pthread_self()};
  job->watch = job->worker ? &watch : NULL; // a fixed kernel is one pass over its arrays
  const bool had_memory = mn_run_job(job);
  job->watch = NULL;
  if (state) {
    PyEval_RestoreThread(state);
  }
  if (!had_memory) {
    PyErr_NoMemory();
  }
  return had_memory && !watch.cancelled;
}
