// Runs a kernel over envs: picks the rows, shares them among threads, and stages awkward arrays.
#ifndef MN_RUNTIME_JOB_H
#define MN_RUNTIME_JOB_H

#include "runtime/array.h"

enum { MN_MAX_RANK = 3, MN_MAX_PARAMETERS = 48 };

// An array as NumPy describes it. Axes past its rank have length 1.
typedef struct {
  char *data;
  ptrdiff_t shape[MN_MAX_RANK], strides[MN_MAX_RANK], itemsize;
} mn_layout;

// An array whose rows are not packed and aligned. The kernel sees a packed copy of one row at a
// time, through the mn_array at `offset` in its arguments.
typedef struct {
  const mn_layout *layout;
  size_t offset;
  bool written;
} mn_staged;

typedef struct {
  mn_kernel kernel;
  const void *args;
  size_t args_size;
  ptrdiff_t envs;
  mn_array env_ids; // data is NULL for all envs
  ptrdiff_t rows;   // the number of env ids, or of envs
  int threads;
  int staged_count;
  mn_staged staged[MN_MAX_PARAMETERS];
} mn_job;

static inline size_t mn_row_bytes(const mn_layout *layout) {
  return (size_t)(layout->shape[1] * layout->shape[2] * layout->itemsize);
}

// Copies one row to packed memory, or with `back` the other way.
void mn_transfer_row(const mn_layout *layout, ptrdiff_t index, char *packed, bool back);

// False, with nothing written, if there is no memory to stage rows in.
bool mn_run_job(const mn_job *job);

#endif
