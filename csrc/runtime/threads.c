#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for sched_getaffinity
#include "runtime/threads.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef _OPENMP
#include <omp.h>
#endif

// A sleeping helper joins in some tens of microseconds, in which a thread gets through this much.
static const double BYTES_PER_DEFAULT_THREAD = 512e3;

static atomic_int requested;
static atomic_bool forked;

static void note_fork(void) { forked = true; }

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

void mn_threads_init(void) {
  forked = forked_before_import();
  pthread_atfork(NULL, NULL, note_fork);
}

bool mn_has_openmp(void) {
#ifdef _OPENMP
  return true;
#else
  return false;
#endif
}

void mn_set_threads(int count) { requested = count; }

static int capped(int count, long cap) { return cap >= 1 && cap < count ? (int)cap : count; }

static int default_limit(void) {
  int limit = 1;
#ifdef _OPENMP
  limit = omp_get_max_threads();
#endif
  const char *numba = getenv("NUMBA_NUM_THREADS");
  if (numba) {
    limit = capped(limit, strtol(numba, NULL, 10));
  }
#ifdef __linux__
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) == 0) {
    limit = capped(limit, CPU_COUNT(&cpus));
  }
#endif
  return limit;
}

int mn_thread_limit(void) {
  // helpers do not survive a fork, and their locks may be held
  if (forked || !mn_has_openmp()) {
    return 1;
  }
  const int count = requested;
  return count ? count : default_limit();
}

int mn_threads_for(double bytes) {
  if (requested) {
    return bytes < MN_TINY_BYTES ? 1 : mn_thread_limit();
  }
  const double worthwhile = bytes / BYTES_PER_DEFAULT_THREAD;
  if (worthwhile < 2) {
    return 1;
  }
  return capped(mn_thread_limit(), worthwhile < MN_MAX_THREADS ? (long)worthwhile : MN_MAX_THREADS);
}
