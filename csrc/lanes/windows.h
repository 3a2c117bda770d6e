// The lane instructions that say where each env is, and where its windows are. A row or a column
// that would take a window outside its base counts as 0.
#ifndef MN_LANES_WINDOWS_H
#define MN_LANES_WINDOWS_H

#include "lanes/integers.h"
#include "lanes/registers.h"

// What a window can move over. Its base has `entries` rows to choose from, or else each env's own.
typedef struct {
  slot_rows base;
  ptrdiff_t entries, places;
} window_range;

MN_INLINE window_range range_of(const tile *t, const mn_slot *window) {
  const mn_slot *base = &t->program->slots[window->base];
  window_range range = {t->slots[window->base], 0, base->width - window->width + 1};
  if (base->scope == MN_TABLE) {
    range.entries = t->args->entries[window->base];
    range.base.stride = t->args->arrays[window->base].stride;
  }
  return range;
}

// Whether index * stride can be taken from the low halves, for every index below `length`.
MN_INLINE bool is_small(ptrdiff_t length, ptrdiff_t stride) {
  return ((uint64_t)length | (uint64_t)stride) <= UINT32_MAX;
}

// The bytes to each index along an axis.
typedef struct {
  const wide_word *indices;
  ptrdiff_t step; // through those, from one vector to the next
  wide_word length, stride;
} axis_steps;

MN_INLINE axis_steps steps_along(const tile *t, mn_word word, ptrdiff_t length, ptrdiff_t stride) {
  const wide_word zero = {0};
  return (axis_steps){register_at(t, word), place_in(word, 1), zero + (uint64_t)length,
                      zero + (uint64_t)stride};
}

MN_INLINE wide_word offsets_at(axis_steps axis, ptrdiff_t i, bool small) {
  const wide_word safe = or_zero_if_outside(axis.indices[i * axis.step], axis.length);
  return small ? low_product(safe, axis.stride) : safe * axis.stride;
}

typedef struct {
  bool by_row, by_column, small;
} window_kind;

// The kind is a constant in the usual cases, which leaves no test in the loop.
MN_INLINE void find_offsets(const tile *t, const mn_word *w, window_range range, lane_rows *offsets,
                            window_kind kind) {
  const slot_rows base = range.base;
  const axis_steps rows = steps_along(t, w[1], range.entries, base.stride);
  const axis_steps columns = steps_along(t, w[2], range.places, base.columns.spacing);
  // a uniform load takes the first env's window, whether that env is active or not
  const ptrdiff_t end = smaller(t->block_count, end_block(t));
  for (ptrdiff_t k = place_in(w[1] | w[2], first_block(t)); k < end; k++) {
    UNROLLED(half, 2) {
      wide_word offset = {0};
      if (kind.by_row) {
        offset = offsets_at(rows, 2 * k + half, kind.small);
      } else if (base.stride) {
        memcpy(&offset, base.blocks[k].rows.index + half * WIDE_LANES, sizeof offset);
        offset *= rows.stride;
      }
      if (kind.by_column) {
        offset += offsets_at(columns, 2 * k + half, kind.small);
      }
      memcpy(offsets[k].rows.index + half * WIDE_LANES, &offset, sizeof offset);
    }
  }
}

// Moves each env's window to a column of its row, or of a table's row.
LANE_INSTRUCTION(locate) {
  const ptrdiff_t number = t->program->runs[w[0]].slot;
  const mn_slot *window = &t->program->slots[number];
  const window_range range = range_of(t, window);
  const slot_rows base = range.base;
  lane_rows *offsets = t->windows + (ptrdiff_t)window->place * t->blocks_in_a_window;
  t->slots[number] = (slot_rows){base.data, 1, offsets, base.columns};
  const bool by_row = range.entries > 0;
  const bool by_column = range.places > 1;
  if (!is_small(range.entries, base.stride) || !is_small(range.places, base.columns.spacing)) {
    find_offsets(t, w, range, offsets, (window_kind){by_row, by_column, false});
  } else if (!by_row) {
    find_offsets(t, w, range, offsets, (window_kind){false, by_column, true});
  } else if (by_column) {
    find_offsets(t, w, range, offsets, (window_kind){true, true, true});
  } else {
    find_offsets(t, w, range, offsets, (window_kind){true, false, true});
  }
  return w + 3;
}

// Moves every env's window to the first active env's row and column. Only lane instructions see the
// move.
LANE_INSTRUCTION(shift) {
  const ptrdiff_t number = t->program->runs[w[0]].slot;
  const window_range range = range_of(t, &t->program->slots[number]);
  const ptrdiff_t lane =
      t->active.first * MN_CHUNK + __builtin_ctz(t->active.envs[t->active.first]);
  const int64_t entry = number_in(t, w[1], lane);
  const int64_t column = number_in(t, w[2], lane);
  slot_rows rows = range.base;
  rows.data += (in_range(entry, range.entries) ? entry : 0) * rows.stride +
               (in_range(column, range.places) ? column : 0) * rows.columns.spacing;
  rows.stride = range.entries ? 0 : rows.stride;
  t->slots[number] = rows;
  return w + 3;
}

// Each env's place among the job's rows.
LANE_INSTRUCTION(row_number) {
  int64_t *out = register_at(t, w[0]);
  const ptrdiff_t first = t->job_rows[0].rows.index[0];
  for (ptrdiff_t i = 0, count = end_chunk_of(t, w[0]) * MN_CHUNK; i < count; i++) {
    out[i] = first + i;
  }
  return w + 1;
}

#endif
