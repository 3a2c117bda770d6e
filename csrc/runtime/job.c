#include "runtime/job.h"

#include "runtime/team.h"

#include <fenv.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

// Awkward arrays are staged this many rows at a time, unless the rows are long.
enum { TILE_ROWS = 64, TILE_BYTES = 32 * 1024 };
enum { LARGEST_SPARE = 1 << 20 }; // bytes

// `listed` is NULL for the rows from `first` on.
typedef struct {
  const ptrdiff_t *listed;
  ptrdiff_t first, count;
} chosen_rows;

// A column at a time: in a transposed array those are the numbers that lie together.
MN_INLINE void transfer(const mn_layout *layout, chosen_rows rows, char *packed, bool back,
                        size_t size) {
  const mn_layout array = *layout;
  const size_t row_bytes = mn_row_bytes(layout);
  for (ptrdiff_t i = 0; i < array.shape[1]; i++) {
    for (ptrdiff_t j = 0; j < array.shape[2]; j++, packed += size) {
      char *column = array.data + i * array.strides[1] + j * array.strides[2];
#pragma GCC unroll 8
      for (ptrdiff_t k = 0; k < rows.count; k++) {
        char *outside = column + (rows.listed ? rows.listed[k] : rows.first + k) * array.strides[0];
        char *inside = packed + (size_t)k * row_bytes;
        memcpy(back ? outside : inside, back ? inside : outside, size);
      }
    }
  }
}

void mn_transfer_rows(const mn_layout *layout, const ptrdiff_t *rows, ptrdiff_t first,
                      ptrdiff_t count, char *packed, bool back) {
  // a constant size is one move, not a call
  if (layout->itemsize != sizeof(float)) {
    transfer(layout, (chosen_rows){rows, first, count}, packed, back, (size_t)layout->itemsize);
  } else if (rows || back) {
    transfer(layout, (chosen_rows){rows, first, count}, packed, back, sizeof(float));
  } else {
    transfer(layout, (chosen_rows){NULL, first, count}, packed, false, sizeof(float));
  }
}

static mn_array *staged_array(char *args, const mn_staged *staged) {
  return (mn_array *)(void *)(args + staged->offset);
}

static ptrdiff_t tile_rows(const mn_job *job) {
  for (int i = 0; i < job->staged_count; i++) {
    if (mn_row_bytes(job->staged[i].layout) > TILE_BYTES) {
      return 1;
    }
  }
  return TILE_ROWS;
}

// Outputs are copied in too, since a kernel may write only part of a row.
static void transfer_tiles(const mn_job *job, char *scratch, ptrdiff_t first, ptrdiff_t count,
                           bool back) {
  char *tile = scratch + padded(job->args_size);
  for (int i = 0; i < job->staged_count; i++) {
    const mn_layout *layout = job->staged[i].layout;
    const size_t row_bytes = mn_row_bytes(layout);
    if (!back || job->staged[i].written) {
      mn_transfer_rows(layout, NULL, first, count, tile, back);
    }
    // where row 0 would be, so that the kernel finds the tile at its envs' own indices
    const uintptr_t origin = (uintptr_t)tile - (uintptr_t)first * row_bytes;
    mn_array *array = staged_array(scratch, &job->staged[i]);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    *array = (mn_array){(char *)origin, (ptrdiff_t)row_bytes, layout->shape[2] * layout->itemsize,
                        array->dtype};
    tile += padded((size_t)tile_rows(job) * row_bytes);
  }
}

// `scratch` holds a copy of the arguments, then a tile of each staged array.
static void run_staged(const mn_job *job, char *scratch, ptrdiff_t begin, ptrdiff_t end) {
  memcpy(scratch, job->args, job->args_size);
  const ptrdiff_t rows = tile_rows(job);
  for (ptrdiff_t first = begin; first < end; first += rows) {
    const ptrdiff_t count = smaller(end - first, rows);
    transfer_tiles(job, scratch, first, count, false);
    job->kernel(scratch, first, first + count);
    transfer_tiles(job, scratch, first, count, true);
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

// Asking may mean waiting 5 ms for the GIL.
static const double SECONDS_BETWEEN_ASKS = 0.1;

static double seconds(void) {
  struct timespec now;
#ifdef CLOCK_MONOTONIC_COARSE
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now); // never a system call
#else
  clock_gettime(CLOCK_MONOTONIC, &now);
#endif
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

bool mn_is_cancelled(const mn_job *job) {
  mn_watch *watch = job->watch;
  if (!watch) {
    return false;
  }
  if (!watch->cancelled && pthread_equal(pthread_self(), watch->caller) && seconds() > watch->due) {
    watch->cancelled = watch->due > 0 && watch->should_cancel(watch->context);
    watch->due = seconds() + SECONDS_BETWEEN_ASKS;
  }
  return watch->cancelled;
}

typedef struct {
  const mn_job *job;
  char *scratch;
  size_t scratch_size;
  fenv_t callers;
  atomic_ptrdiff_t next;
  atomic_int busy_helpers;
} shared_job;

// Shares shrink towards the end, so that the threads finish together however late each woke.
static void take_shares(void *context, int member) {
  shared_job *shared = context;
  const mn_job *job = shared->job;
  char *scratch = shared->scratch ? shared->scratch + (size_t)member * shared->scratch_size : NULL;
  // helpers borrow the caller's rounding and flush-to-zero modes, to give the caller's bits
  if (member > 0) {
    fesetenv(&shared->callers);
    shared->busy_helpers++;
  }
  for (ptrdiff_t left = job->rows - shared->next; left > 0; left = job->rows - shared->next) {
    const ptrdiff_t share = (left / job->threads / 2 / TILE_ROWS + 1) * TILE_ROWS;
    const ptrdiff_t first = atomic_fetch_add(&shared->next, share);
    if (first < job->rows) {
      run_rows(job, scratch, first, smaller(first + share, job->rows));
    }
  }
  if (member > 0) {
    shared->busy_helpers--;
    return;
  }
  // A helper's last tile may loop for minutes, and the layers' own waits would not watch it.
  while (job->watch && shared->busy_helpers > 0 && !mn_is_cancelled(job)) {
    sched_yield();
  }
}

// What each thread needs to stage a tile of each awkward array. SIZE_MAX if that overflows.
static size_t staging_size(const mn_job *job) {
  size_t size = job->staged_count ? padded(job->args_size) : 0;
  for (int i = 0; i < job->staged_count; i++) {
    const size_t tile = (size_t)tile_rows(job) * mn_row_bytes(job->staged[i].layout);
    if (__builtin_add_overflow(size, padded(tile), &size)) {
      return SIZE_MAX;
    }
  }
  return size;
}

static void run_in(const mn_job *job, char *memory, size_t size) {
  char *scratch = memory ? memory + (padded((uintptr_t)memory) - (uintptr_t)memory) : NULL;
  if (job->threads > 1) {
    shared_job shared = {.job = job, .scratch = scratch, .scratch_size = size};
    fegetenv(&shared.callers);
    mn_run_with_team(take_shares, &shared, job->threads);
  } else {
    run_rows(job, scratch, 0, job->rows);
  }
}

static bool run_in_spare(const mn_job *job, mn_spare *spare, size_t size) {
  if (!spare->memory || spare->size != size) {
    free(spare->memory);
    spare->memory = calloc(1, size + MN_ALIGNMENT);
    spare->size = size;
  }
  const bool has_memory = spare->memory != NULL;
  if (has_memory) {
    run_in(job, spare->memory, size);
  }
  atomic_store_explicit(&spare->in_use, false, memory_order_release);
  return has_memory;
}

bool mn_run_job(const mn_job *job) {
  if (job->rows == 0) {
    return true;
  }
  const size_t size = job->worker ? job->workspace_size : staging_size(job);
  if (job->spare && job->threads == 1 && size <= LARGEST_SPARE &&
      !atomic_exchange(&job->spare->in_use, true)) {
    return run_in_spare(job, job->spare, size);
  }
  char *memory =
      size > 0 && size < SIZE_MAX / 2 ? calloc((size_t)job->threads, size + MN_ALIGNMENT) : NULL;
  if (size > 0 && !memory) {
    return false;
  }
  run_in(job, memory, size);
  free(memory);
  return true;
}
