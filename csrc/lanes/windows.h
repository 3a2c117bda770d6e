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

MN_INLINE wide_word offsets_at(wide_word index, ptrdiff_t length, ptrdiff_t stride) {
  const wide_word safe = or_zero_if_outside(index, (wide_word){0} + (uint64_t)length);
  const wide_word steps = (wide_word){0} + (uint64_t)stride;
  return is_small(length, stride) ? low_product(safe, steps) : safe * steps;
}

// Moves each env's window to a column of its row, or of a table's row.
LANE_INSTRUCTION(locate) {
  const ptrdiff_t number = t->program->runs[w[0]].slot;
  const mn_slot *window = &t->program->slots[number];
  const window_range range = range_of(t, window);
  const slot_rows base = range.base;
  const wide_word *rows = register_at(t, w[1]);
  const wide_word *columns = register_at(t, w[2]);
  const mn_word row_word = w[1];
  const mn_word column_word = w[2];
  lane_rows *offsets = t->windows + (ptrdiff_t)window->place * t->blocks_in_a_window;
  t->slots[number] = (slot_rows){base.data, 1, offsets, base.columns};
  FOR_EACH_BLOCK(k, t) {
    UNROLLED(half, 2) {
      const ptrdiff_t i = 2 * k + half;
      wide_word offset = {0};
      if (range.entries) {
        offset = offsets_at(rows[place_in(row_word, i)], range.entries, base.stride);
      } else if (base.stride) {
        memcpy(&offset, base.blocks[k].rows.index + half * WIDE_LANES, sizeof offset);
        offset *= (uint64_t)base.stride;
      }
      if (range.places > 1) {
        offset += offsets_at(columns[place_in(column_word, i)], range.places, base.columns.spacing);
      }
      memcpy(offsets[k].rows.index + half * WIDE_LANES, &offset, sizeof offset);
    }
  }
  return w + 3;
}

// Moves every env's window to the first env's row and column. Only lane instructions see the move.
LANE_INSTRUCTION(shift) {
  const ptrdiff_t number = t->program->runs[w[0]].slot;
  const window_range range = range_of(t, &t->program->slots[number]);
  const int64_t entry = *(const int64_t *)register_at(t, w[1]);
  const int64_t column = *(const int64_t *)register_at(t, w[2]);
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
  for (ptrdiff_t i = 0, count = chunks_for(t, w[0]) * MN_CHUNK; i < count; i++) {
    out[i] = first + i;
  }
  return w + 1;
}

#endif
