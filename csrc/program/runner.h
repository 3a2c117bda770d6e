// Runs a checked program over some rows of a job, a block of envs at a time.
#ifndef MN_PROGRAM_RUNNER_H
#define MN_PROGRAM_RUNNER_H

#include "ops/arithmetic.h"
#include "ops/base.h"
#include "ops/bodies.h"
#include "ops/counters.h"
#include "ops/joints.h"
#include "ops/links.h"
#include "ops/motion.h"
#include "ops/observe.h"
#include "ops/random.h"
#include "ops/reset.h"
#include "ops/score.h"
#include "ops/walk.h"

// Each runs one row, and returns the operands of the next.
typedef const operand *(*row_runner)(batch *b, const operand *operands);

#define OP(name, declared)                                                                         \
  static const operand *run_##name(batch *b, const operand *operands) {                            \
    op_##name(b, *(const name##_operands *)(const void *)operands);                                \
    return operands + sizeof(name##_operands) / sizeof(operand);                                   \
  }
#include "ops/list.h"
#undef OP

#define OP(name, declared) [MN_OP_##name] = run_##name,
static const row_runner ROW_RUNNERS[MN_OPERATIONS] = {
#include "ops/list.h"
};
#undef OP

MN_INLINE lane_rows rows_from(ptrdiff_t first, ptrdiff_t count) {
  return (lane_rows){block_at(first, first + count), count == LANES};
}

MN_INLINE const lane_rows *rows_in(const batch *b, mn_scope scope) {
  return scope == MN_PER_ENV ? &b->envs : scope == MN_PER_ROW ? &b->places : &b->frames;
}

MN_INLINE ptrdiff_t slot_of(const mn_staged *staged) {
  return (ptrdiff_t)((staged->offset - offsetof(mn_program_args, arrays)) / sizeof(mn_array));
}

// `tiles` has, for each array that is staged, a packed copy of the block's rows; NULL for others.
static void resolve(const mn_program_args *args, const batch *b, const lane_rows *own,
                    char *scratch, char *const *tiles, operand *operands) {
  const mn_program *program = args->program;
  for (ptrdiff_t i = 0; i < program->run_count; i++) {
    const mn_run run = program->runs[i];
    const mn_slot *slot = &program->slots[run.slot];
    const ptrdiff_t size = size_of(slot->dtype);
    const int32_t count = (int32_t)run.count;
    const bool in_scratch = slot->scope == MN_SCRATCH;
    char *local = in_scratch ? scratch + slot->place : tiles[run.slot];
    if (local) {
      const ptrdiff_t pitch = in_scratch ? (ptrdiff_t)slot->pitch : slot->width * size;
      operands[i] = (operand){local + run.offset * size, pitch, own, count, 0, slot->width == 1};
      continue;
    }
    const mn_array array = args->arrays[run.slot];
    char *data = array.data + run.offset * array.spacing;
    if (slot->scope == MN_SHARED) {
      operands[i] = (operand){data, 0, own, count, 0, false};
      continue;
    }
    // a prefetch never faults, so the distance may wrap
    const size_t ahead = slot->scope == MN_PER_ENV ? (size_t)array.stride * ENVS_AHEAD : 0;
    operands[i] =
        (operand){data, array.stride, rows_in(b, slot->scope), count, (int32_t)ahead, false};
  }
}

// Outputs are copied in too, since a program may write only part of a row.
static void transfer_tiles(const mn_job *job, const batch *b, char *const *tiles, bool back) {
  const mn_program *program = ((const mn_program_args *)job->args)->program;
  for (int i = 0; i < job->staged_count; i++) {
    const mn_staged *staged = &job->staged[i];
    const ptrdiff_t slot = slot_of(staged);
    if (!back || staged->written) {
      mn_transfer_rows(staged->layout, rows_in(b, program->slots[slot].scope)->rows.index, 0,
                       b->count, tiles[slot], back);
    }
  }
}

// The envs of the job's rows from `first` on. An env that comes twice must see what its first turn
// wrote, so it starts a new block.
static lane_rows listed_envs(const mn_job *job, ptrdiff_t first, ptrdiff_t last) {
  lane_rows envs = {.whole = true};
  ptrdiff_t *index = envs.rows.index;
  ptrdiff_t count = 0;
  for (; count < smaller(LANES, last - first); count++) {
    const int64_t given = from_end(index_at(job->env_ids, first + count), job->envs);
    const ptrdiff_t env = in_range(given, job->envs) ? given : 0;
    bool repeated = false;
    for (ptrdiff_t lane = 0; lane < count; lane++) {
      repeated |= index[lane] == env;
    }
    if (repeated) {
      break;
    }
    index[count] = env;
    envs.whole &= env == index[0] + count;
  }
  for (ptrdiff_t lane = count; lane < LANES; lane++) {
    index[lane] = index[0];
  }
  envs.rows.count = count;
  envs.whole &= count == LANES;
  return envs;
}

// The slot that takes the most writing, or -1 if none takes much.
static ptrdiff_t widest_output(const mn_program *program) {
  ptrdiff_t widest = -1;
  ptrdiff_t width = 64;
  for (ptrdiff_t i = 0; i < program->array_count; i++) {
    const mn_slot *slot = &program->slots[i];
    if (slot->scope == MN_PER_ENV && slot->written && !slot->by_column && slot->width > width) {
      widest = i;
      width = slot->width;
    }
  }
  return widest;
}

// The next block's rows of one array, asked for a few lines at a time between the program's rows:
// memory is idle during the small operations.
typedef struct {
  uintptr_t next, end, step;
} drip;

MN_INLINE drip drip_for(const mn_program_args *args, ptrdiff_t slot, const batch *b) {
  if (slot < 0 || !b->envs.whole) {
    return (drip){0};
  }
  const mn_array array = args->arrays[slot];
  if (array.stride != args->program->slots[slot].width * size_of(array.dtype)) {
    return (drip){0};
  }
  const uintptr_t bytes = (uintptr_t)array.stride * LANES;
  const uintptr_t first = (uintptr_t)row(array, b->envs.rows.index[0]) + bytes;
  return (drip){first, first + bytes, padded(bytes / (uintptr_t)args->program->row_count)};
}

MN_INLINE void fetch_some(drip *lines) {
  const uintptr_t stop = lines->next + lines->step;
  for (; lines->next < stop && lines->next < lines->end; lines->next += MN_ALIGNMENT) {
    __builtin_prefetch((const void *)lines->next); // NOLINT(performance-no-int-to-ptr)
  }
}

static void run_program(const mn_job *job, char *workspace, ptrdiff_t first, ptrdiff_t last) {
  const mn_program_args *args = job->args;
  const mn_program *program = args->program;
  const lane_rows own = rows_from(0, LANES);
  // until an operation locates them, the frames are all 0
  batch b = {.frame_count = args->frames, .xyzw = program->xyzw};

  // the workspace holds the scratch, the operands, and then the tiles
  operand *operands = (operand *)(void *)(workspace + program->scratch_size);
  char *next = (char *)operands + padded((size_t)program->run_count * MN_OPERAND_SIZE);
  char *tiles[MN_MAX_ARRAYS] = {0};
  for (int i = 0; i < job->staged_count; i++) {
    tiles[slot_of(&job->staged[i])] = next;
    next += padded(MN_MAX_LANES * mn_row_bytes(job->staged[i].layout));
  }
  resolve(args, &b, &own, workspace, tiles, operands);

  const ptrdiff_t widest = widest_output(program);

  for (; first < last; first += b.count) {
    b.envs = job->env_ids.data ? listed_envs(job, first, last)
                               : rows_from(first, smaller(last - first, LANES));
    b.count = b.envs.rows.count;
    b.places = rows_from(first, b.count);
    transfer_tiles(job, &b, tiles, false);
    const operand *remaining = operands;
    drip next_rows = drip_for(args, widest, &b);
    for (ptrdiff_t i = 0; i < program->row_count; i++) {
      fetch_some(&next_rows);
      remaining = ROW_RUNNERS[program->rows[i]](&b, remaining);
    }
    transfer_tiles(job, &b, tiles, true);
  }
}

#endif
