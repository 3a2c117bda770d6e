// Runs a kernel over envs: picks the rows, shares them among threads, and stages awkward arrays.
#ifndef MN_RUNTIME_JOB_H
#define MN_RUNTIME_JOB_H

#include "runtime/array.h"

#include <pthread.h>
#include <stdatomic.h>

enum { MN_MAX_RANK = 3, MN_MAX_PARAMETERS = 256, MN_ALIGNMENT = 64 };

// An array as NumPy describes it. Axes past its rank have length 1.
typedef struct {
  char *data;
  ptrdiff_t shape[MN_MAX_RANK], strides[MN_MAX_RANK], itemsize;
} mn_layout;

// An array whose rows are not packed and aligned. The kernel sees a packed copy of some rows at a
// time, through the mn_array at `offset` in its arguments.
typedef struct {
  const mn_layout *layout;
  size_t offset;
  bool written;
} mn_staged;

// Lets the thread that started a long job end it early. Only that thread calls `should_cancel`.
typedef struct {
  bool (*should_cancel)(void *context);
  void *context;
  pthread_t caller;
  double due; // when to ask next, in seconds; 0 until the job first looks
  atomic_bool cancelled;
} mn_watch;

// A workspace that is kept from one job for the next, since zeroing one takes longer than a small
// job.
typedef struct {
  atomic_bool in_use;
  char *memory;
  size_t size;
} mn_spare;

typedef struct mn_job mn_job;

// Does rows [first, last) of a job: it finds their envs, and stages its arrays in `workspace`.
typedef void (*mn_worker)(const mn_job *job, char *workspace, ptrdiff_t first, ptrdiff_t last);

struct mn_job {
  mn_kernel kernel;
  mn_worker worker;      // runs in the kernel's place, unless it is NULL
  size_t workspace_size; // that the worker needs on each thread
  mn_spare *spare;       // NULL to keep none
  const void *args;
  size_t args_size;
  ptrdiff_t envs;
  mn_array env_ids; // data is NULL for all envs
  ptrdiff_t rows;   // the number of env ids, or of envs
  int threads;
  mn_watch *watch; // NULL if the job always runs to its end
  int staged_count;
  mn_staged staged[MN_MAX_PARAMETERS];
};

static inline size_t padded(size_t bytes) {
  return (bytes + MN_ALIGNMENT - 1) / MN_ALIGNMENT * MN_ALIGNMENT;
}

static inline size_t mn_row_bytes(const mn_layout *layout) {
  return (size_t)(layout->shape[1] * layout->shape[2] * layout->itemsize);
}

// Copies these rows to packed memory, or with `back` the other way. `rows` is NULL for those from
// `first` on.
void mn_transfer_rows(const mn_layout *layout, const ptrdiff_t *rows, ptrdiff_t first,
                      ptrdiff_t count, char *packed, bool back);

// A worker calls this now and then, on any thread, and returns soon if it is true.
bool mn_is_cancelled(const mn_job *job);

// False, with nothing written, if there is no memory to work in.
bool mn_run_job(const mn_job *job);

#endif
