#include "runtime/job.h"

#include <fenv.h>
#include <stdlib.h>

#ifdef _OPENMP
#include <omp.h>
#endif

// A column at a time: in a transposed array those are the numbers that lie together.
void mn_transfer_rows(const mn_layout *layout, const ptrdiff_t *rows, ptrdiff_t count, char *packed,
                      bool back) {
  const size_t size = (size_t)layout->itemsize;
  const size_t row_bytes = mn_row_bytes(layout);
  for (ptrdiff_t i = 0; i < layout->shape[1]; i++) {
    for (ptrdiff_t j = 0; j < layout->shape[2]; j++, packed += size) {
      char *column = layout->data + i * layout->strides[1] + j * layout->strides[2];
      for (ptrdiff_t k = 0; k < count; k++) {
        char *outside = column + rows[k] * layout->strides[0];
        char *inside = packed + (size_t)k * row_bytes;
        // a constant size is one move, not a call
        if (size == sizeof(float)) {
          memcpy(back ? outside : inside, back ? inside : outside, sizeof(float));
        } else {
          memcpy(back ? outside : inside, back ? inside : outside, size);
        }
      }
    }
  }
}

static mn_array *staged_array(char *args, const mn_staged *staged) {
  return (mn_array *)(void *)(args + staged->offset);
}

// `scratch` holds a copy of the arguments, then one row of each staged array.
static void run_staged(const mn_job *job, char *scratch, ptrdiff_t begin, ptrdiff_t end) {
  memcpy(scratch, job->args, job->args_size);
  char *next = scratch + padded(job->args_size);
  for (int i = 0; i < job->staged_count; i++) {
    const mn_layout *layout = job->staged[i].layout;
    mn_array *array = staged_array(scratch, &job->staged[i]);
    *array = (mn_array){next, 0, layout->shape[2] * layout->itemsize, array->dtype};
    next += padded(mn_row_bytes(layout));
  }

  // outputs are copied in too, since a kernel may write only part of a row
  for (ptrdiff_t env = begin; env < end; env++) {
    for (int i = 0; i < job->staged_count; i++) {
      mn_transfer_rows(job->staged[i].layout, &env, 1, staged_array(scratch, &job->staged[i])->data,
                       false);
    }
    job->kernel(scratch, env, env + 1);
    for (int i = 0; i < job->staged_count; i++) {
      if (job->staged[i].written) {
        mn_transfer_rows(job->staged[i].layout, &env, 1,
                         staged_array(scratch, &job->staged[i])->data, true);
      }
    }
  }
}

static void run_envs(const mn_job *job, char *scratch, ptrdiff_t begin, ptrdiff_t end) {
  if (begin >= end) {
    return;
  }
  if (scratch) {
    run_staged(job, scratch, begin, end);
  } else {
    job->kernel(job->args, begin, end);
  }
}

// Rows [first, last) of the job. Consecutive env ids go to the kernel together.
static void run_rows(const mn_job *job, char *scratch, ptrdiff_t first, ptrdiff_t last) {
  if (job->worker) {
    job->worker(job, scratch, first, last);
    return;
  }
  if (!job->env_ids.data) {
    run_envs(job, scratch, first, last);
    return;
  }
  ptrdiff_t begin = 0;
  ptrdiff_t end = 0;
  for (ptrdiff_t i = first; i < last; i++) {
    const int64_t env = from_end(index_at(job->env_ids, i), job->envs);
    if (!in_range(env, job->envs)) {
      continue;
    }
    if (env != end) {
      run_envs(job, scratch, begin, end);
      begin = env;
    }
    end = env + 1;
  }
  run_envs(job, scratch, begin, end);
}

static void run_in_parallel(const mn_job *job, char *scratch, size_t scratch_size) {
#ifdef _OPENMP
  // workers borrow the caller's rounding and flush-to-zero modes, to give the caller's bits
  fenv_t callers;
  fegetenv(&callers);
#pragma omp parallel num_threads(job->threads)
  {
    const ptrdiff_t thread = omp_get_thread_num();
    const ptrdiff_t blocks = (job->rows + MN_MAX_LANES - 1) / MN_MAX_LANES;
    const ptrdiff_t share =
        (blocks + omp_get_num_threads() - 1) / omp_get_num_threads() * MN_MAX_LANES;
    fenv_t own;
    fegetenv(&own);
    fesetenv(&callers);
    run_rows(job, scratch ? scratch + (size_t)thread * scratch_size : NULL, thread * share,
             smaller((thread + 1) * share, job->rows));
    fesetenv(&own);
  }
#else
  (void)scratch_size;
  run_rows(job, scratch, 0, job->rows);
#endif
}

// What each thread needs to stage one row of each awkward array. SIZE_MAX if that overflows.
static size_t staging_size(const mn_job *job) {
  size_t size = job->staged_count ? padded(job->args_size) : 0;
  for (int i = 0; i < job->staged_count; i++) {
    if (__builtin_add_overflow(size, padded(mn_row_bytes(job->staged[i].layout)), &size)) {
      return SIZE_MAX;
    }
  }
  return size;
}

bool mn_run_job(const mn_job *job) {
  if (job->rows == 0) {
    return true;
  }
  const size_t size = job->worker ? job->workspace_size : staging_size(job);
  char *memory = NULL;
  char *scratch = NULL;
  if (size > 0) {
    memory = size < SIZE_MAX / 2 ? calloc((size_t)job->threads, size + MN_ALIGNMENT) : NULL;
    if (!memory) {
      return false;
    }
    scratch = memory + (padded((uintptr_t)memory) - (uintptr_t)memory);
  }
  if (job->threads > 1) {
    run_in_parallel(job, scratch, size);
  } else {
    run_rows(job, scratch, 0, job->rows);
  }
  free(memory);
  return true;
}
