// The lane instructions that copy numbers from one of an env's rows to another, with no register.
#ifndef MN_LANES_MOVES_H
#define MN_LANES_MOVES_H

#include "lanes/addresses.h"

// Copies a run of any length and any type, which may overlap its source.
LANE_INSTRUCTION(move_run) {
  const mn_run run = t->program->runs[w[0]];
  const size_t bytes = (size_t)(run.count * size_of(t->program->slots[run.slot].dtype));
  const tile_rows to = rows_of(t, w[0]);
  const tile_rows from = rows_of(t, w[2]);
  FOR_CHOSEN_ENVS(i, t, w[1], 0, memmove(address_of(to, i), address_of(from, i), bytes));
  return w + 3;
}

#define DEFINE_MOVE(name)                                                                          \
  MN_INLINE const mn_word *lane_move_run_##name(tile *t, const mn_word *w) {                       \
    return lane_move_run(t, w);                                                                    \
  }
// clang-format off
DEFINE_MOVE(float32) DEFINE_MOVE(float64) DEFINE_MOVE(bool)
DEFINE_MOVE(int8) DEFINE_MOVE(int16) DEFINE_MOVE(int32) DEFINE_MOVE(int64)
DEFINE_MOVE(uint8) DEFINE_MOVE(uint16) DEFINE_MOVE(uint32) DEFINE_MOVE(uint64)

enum { PIECE_SIZE = 16, MOST_PIECES = 64 };
// clang-format on

// In bytes, from the starts of the two runs.
typedef struct {
  uint32_t to, from;
} piece;

// A wide piece has PIECE_SIZE bytes. Those that it writes too many are written again by a later
// one.
typedef struct {
  piece wide[MOST_PIECES], single[MOST_PIECES];
  int wide_count, single_count;
} pieces;

// Plans the copies for the output's columns from `next` on, and returns where it has stopped.
MN_INLINE ptrdiff_t plan_pieces(pieces *plan, const int64_t *columns, ptrdiff_t next,
                                ptrdiff_t count, ptrdiff_t choices, ptrdiff_t size) {
  const ptrdiff_t width = PIECE_SIZE / size;
  plan->wide_count = plan->single_count = 0;
  while (next < count && plan->wide_count + plan->single_count < MOST_PIECES) {
    const int64_t column = columns[next];
    const piece each = {(uint32_t)(next * size), (uint32_t)((uint64_t)column * (uint64_t)size)};
    ptrdiff_t taken = 1;
    if (in_range(column, choices) && column + width <= choices && next + width <= count) {
      plan->wide[plan->wide_count++] = each;
      while (taken < width && columns[next + taken] == column + taken) {
        taken++;
      }
    } else if (choices > 0) {
      plan->single[plan->single_count++] =
          (piece){each.to, in_range(column, choices) ? each.from : 0};
    }
    next += taken;
  }
  return next;
}

// Copies the chosen columns of a run. One that is out of range counts as 0.
MN_INLINE const mn_word *pick_columns(const tile *t, const mn_word *w, size_t size) {
  const tile_rows all_to = rows_of(t, w[0]);
  const tile_rows all_from = rows_of(t, w[2]);
  const int64_t *columns = (const void *)rows_of(t, w[3]).data;
  const ptrdiff_t count = t->program->runs[w[0]].count;
  const ptrdiff_t choices = t->program->runs[w[2]].count;
  pieces plan;
  for (ptrdiff_t next = 0; next < count;) {
    next = plan_pieces(&plan, columns, next, count, choices, (ptrdiff_t)size);
    const piece *wide_end = plan.wide + plan.wide_count;
    const piece *single_end = plan.single + plan.single_count;
    FOR_CHOSEN_ENVS(i, t, w[1], 0, {
      char *to = address_of(all_to, i);
      const char *from = address_of(all_from, i);
      for (const piece *each = plan.wide; each < wide_end; each++) {
        memcpy(to + each->to, from + each->from, PIECE_SIZE);
      }
      for (const piece *each = plan.single; each < single_end; each++) {
        memcpy(to + each->to, from + each->from, size);
      }
    });
  }
  return w + 4;
}

LANE_INSTRUCTION(pick_float32) { return pick_columns(t, w, sizeof(float)); }

LANE_INSTRUCTION(pick_float64) { return pick_columns(t, w, sizeof(double)); }

#endif
