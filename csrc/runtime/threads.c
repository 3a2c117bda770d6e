#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for sched_getaffinity
#include "runtime/threads.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef _OPENMP
#include <omp.h>
#endif

// A sleeping helper joins in some tens of microseconds, in which a thread gets through this much.
static const double BYTES_PER_DEFAULT_THREAD = 512e3;

static atomic_int requested;
static atomic_int quota;

void mn_set_threads(int count) { requested = count; }

void mn_set_cpu_quota(int cpus) { quota = cpus; }

static int capped(int count, long cap) { return cap >= 1 && cap < count ? (int)cap : count; }

static int capped_by_variable(int count, const char *name) {
  const char *value = getenv(name);
  return value ? capped(count, strtol(value, NULL, 10)) : count;
}

static int default_limit(void) {
#ifdef _OPENMP
  int limit = omp_get_max_threads(); // which torch and threadpoolctl set too
#else
  int limit = capped(MN_MAX_THREADS, sysconf(_SC_NPROCESSORS_ONLN));
  limit = capped_by_variable(limit, "OMP_NUM_THREADS");
#endif
  limit = capped_by_variable(limit, "NUMBA_NUM_THREADS");
#ifdef __linux__
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) == 0) {
    limit = capped(limit, CPU_COUNT(&cpus));
  }
#endif
  return capped(limit, quota);
}

int mn_thread_limit(void) {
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
