// Runs a checked program over some rows of a job, a tile of envs at a time.
#ifndef MN_PROGRAM_RUNNER_H
#define MN_PROGRAM_RUNNER_H

#include "lanes/control.h"
#include "lanes/formulas.h"
#include "lanes/memory.h"
#include "lanes/moves.h"
#include "lanes/rows.h"
#include "lanes/windows.h"
#include "ops/arithmetic.h"
#include "ops/bodies.h"
#include "ops/joints.h"
#include "ops/links.h"
#include "ops/motion.h"
#include "ops/observe.h"
#include "ops/random.h"
#include "ops/reset.h"
#include "program/prefetch.h"

// Each runs an array operation over one block.
typedef void (*block_runner)(batch *b, const operand *operands);

#define OP(name, declared)                                                                         \
  static void run_##name(batch *b, const operand *operands) {                                      \
    op_##name(b, *(const name##_operands *)(const void *)operands);                                \
  }
#include "ops/list.h"
#undef OP

#define OP(name, declared) [MN_OP_##name] = run_##name,
static const block_runner BLOCK_RUNNERS[MN_ARRAY_OPERATIONS] = {
#include "ops/list.h"
};
#undef OP

// Runs array operations from `code` on, all of them on one block before the next, so that what one
// leaves for another is still in the cache. Returns the first word that is not one.
MN_INLINE const mn_word *run_array_operations(tile *t, const mn_word *code,
                                              prefetch_cursor *next_rows) {
  const mn_word *next = code;
  FOR_EACH_BLOCK(k, t) {
    const operand *operands = t->operands + k * t->program->array_operand_count;
    for (next = code; next[0] < MN_ARRAY_OPERATIONS; next += 2) {
      prefetch_some(next_rows);
      BLOCK_RUNNERS[next[0]](&t->blocks[k], operands + next[1]);
    }
  }
  return next;
}

// Runs lane instructions from `code` on. Returns at the first word that is not one.
//
// Each instruction jumps straight to the next. With a switch they would all share one jump, whose
// target the CPU predicts badly.
static const mn_word *run_lane_instructions(tile *t, const mn_word *code) {
#define OP(name, operands) [MN_OP_##name] = &&at_##name,
  static const void *const places[MN_OPERATIONS + 1] = {
#include "program/instructions.h"
      [MN_OPERATIONS] = &&at_end};
#undef OP
  goto *places[code[0]];

#define LANE_OP(name, operands)                                                                    \
  at_##name : code = lane_##name(t, code + 1);                                                     \
  goto *places[code[0]];
#define FORMULA(name, ...) LANE_OP(name, )
#include "lanes/list.h"

#define OP(name, operands) at_##name:
#include "ops/list.h"
#undef OP
at_end:
  return code;
}

MN_INLINE void run_tile(tile *t, prefetch_cursor next_rows) {
  const mn_word *code = t->start;
  while (code[0] != MN_OPERATIONS) {
    if (code[0] < MN_ARRAY_OPERATIONS) {
      code = run_array_operations(t, code, &next_rows);
    } else {
      code = run_lane_instructions(t, code);
    }
  }
}

static void run_program(const mn_job *job, char *workspace, ptrdiff_t first, ptrdiff_t last) {
  const mn_program_args *args = job->args;
  const ptrdiff_t size = args->program->has_lanes ? args->program->tile_size : LANES;
  const ptrdiff_t widest = widest_output(args->program);
  // an instruction has about four words
  const ptrdiff_t steps_in_a_tile =
      1 + 4 * args->program->instruction_count * STEPS_BETWEEN_LOOKS / WORDS_BETWEEN_LOOKS;
  tile t;
  begin_tiles(&t, job, workspace, smaller(size, last - first));
  for (ptrdiff_t steps = 0; first < last && !args->stop->stopped; first += t.count) {
    move_tile(&t, first, smaller(size, last - first));
    transfer_staged(&t, false);
    run_tile(&t, cursor_for(&t, widest));
    transfer_staged(&t, true);
    steps += steps_in_a_tile + MN_MAX_TURNS - t.turns_left;
    if (steps >= STEPS_BETWEEN_LOOKS) {
      steps = 0;
      stop_if_cancelled(&t);
    }
  }
}

#endif
