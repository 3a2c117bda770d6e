#include "runtime/team.h"

#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef _OPENMP
#include <omp.h>
#endif

static atomic_bool prefers_openmp;
// After a fork, libgomp would wait for ever for workers that stayed in the parent.
static atomic_bool forked;

static void after_fork(void) {
  forked = true;
  mn_forget_helpers();
}

// pthread_atfork misses a fork made before we were loaded. Linux records it as PF_FORKNOEXEC, in
// the seventh field after the command's name.
static bool forked_before_import(void) {
  char line[512];
  FILE *file = fopen("/proc/self/stat", "r");
  if (!file) {
    return false;
  }
  const char *field = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
  fclose(file);
  for (int i = 0; field && i < 7; i++) {
    field = strchr(field + 1, ' ');
  }
  return field && (strtoul(field, NULL, 10) & 0x40);
}

void mn_team_init(void) {
  forked = forked_before_import();
  pthread_atfork(NULL, NULL, after_fork);
}

bool mn_has_openmp(void) {
#ifdef _OPENMP
  return true;
#else
  return false;
#endif
}

void mn_prefer_openmp(bool prefer) { prefers_openmp = prefer; }

bool mn_uses_openmp(void) { return prefers_openmp && !forked && mn_has_openmp(); }

void mn_run_with_team(mn_task task, void *context, int members) {
#ifdef _OPENMP
  if (mn_uses_openmp()) {
    // libgomp ends the workers that a smaller team leaves out, and torch would start them again.
    const int most = omp_get_max_threads();
#pragma omp parallel num_threads(members > most ? members : most)
    if (omp_get_thread_num() < members) {
      // the task may set its floating-point mode, and other libraries share these threads
      fenv_t own;
      fegetenv(&own);
      task(context, omp_get_thread_num());
      fesetenv(&own);
    }
    return;
  }
#endif
  mn_run_with_helpers(task, context, members);
}
