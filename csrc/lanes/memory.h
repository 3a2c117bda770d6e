// The lane instructions that move numbers between the envs' rows and registers.
#ifndef MN_LANES_MEMORY_H
#define MN_LANES_MEMORY_H

#include "program/tile.h"

// Starts the definition of a listed lane instruction, which gets the words of its operands as `w`.
// It returns the code to go on with.
#define LANE_INSTRUCTION(name) static const mn_word *lane_##name(tile *t, const mn_word *w)

#define FOR_EACH_BLOCK(k, t) for (ptrdiff_t k = 0, blocks_ = (t)->block_count; (k) < blocks_; (k)++)

MN_INLINE void *register_at(const tile *t, mn_word place) {
  return __builtin_assume_aligned(t->registers + place, MN_ALIGNMENT);
}

// The slot's rows, from the run's first number on.
MN_INLINE slot_rows rows_of(const tile *t, mn_word run_number) {
  const mn_run run = t->program->runs[run_number];
  slot_rows rows = t->slots[run.slot];
  rows.data += run.offset * rows.spacing;
  return rows;
}

MN_INLINE char *address_of(slot_rows rows, ptrdiff_t block, ptrdiff_t lane) {
  return rows.data + rows.blocks[block].rows.index[lane] * rows.stride;
}

// Asks for the same place in the next tile. The distance may wrap: a prefetch never faults.
MN_INLINE void prefetch_next_tile(slot_rows rows, const char *address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch((const void *)((uintptr_t)address + (uintptr_t)rows.stride * MN_TILE), 0, 2);
}

// Whether a mask is set for every env of a block, in a block that is full.
MN_INLINE bool is_set_throughout(const tile *t, const mask *when, ptrdiff_t block) {
  return !any_lane(~(when[block] & t->holds_env[block]));
}

// Defines the load and the store for arrays of one type. `loaded` and `stored` convert `value`.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define DEFINE_LOAD_AND_STORE(name, in_array, in_register, loaded, stored)                         \
  LANE_INSTRUCTION(load_##name) {                                                                  \
    in_register *out = register_at(t, w[0]);                                                       \
    const slot_rows rows = rows_of(t, w[1]);                                                       \
    FOR_EACH_BLOCK(k, t) {                                                                         \
      for (ptrdiff_t lane = 0; lane < LANES; lane++) {                                             \
        const char *address = address_of(rows, k, lane);                                           \
        prefetch_next_tile(rows, address);                                                         \
        const in_array value = *(const in_array *)(const void *)address;                           \
        out[k * LANES + lane] = (in_register)(loaded);                                             \
      }                                                                                            \
    }                                                                                              \
    return w + 2;                                                                                  \
  }                                                                                                \
  LANE_INSTRUCTION(store_##name) {                                                                 \
    const slot_rows rows = rows_of(t, w[0]);                                                       \
    const real_bits *when = register_at(t, w[1]);                                                  \
    const in_register *values = register_at(t, w[2]);                                              \
    FOR_EACH_BLOCK(k, t) {                                                                         \
      FOR_EACH_LANE(lane, &t->blocks[k]) {                                                         \
        char *address = address_of(rows, k, lane);                                                 \
        const in_register value = values[k * LANES + lane];                                        \
        if (when[k * LANES + lane]) {                                                              \
          prefetch_next_tile(rows, address);                                                       \
          *(in_array *)(void *)address = (in_array)(stored);                                       \
        }                                                                                          \
      }                                                                                            \
    }                                                                                              \
    return w + 3;                                                                                  \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_LOAD_AND_STORE(float32, float, float, value, value)
DEFINE_LOAD_AND_STORE(float64, double, double, value, value)
DEFINE_LOAD_AND_STORE(bool, uint8_t, real_bits, -(value != 0), value != 0)
// NOLINTNEXTLINE(bugprone-signed-char-misuse): it is a number, and keeps its sign
DEFINE_LOAD_AND_STORE(int8, int8_t, int64_t, value, value)
DEFINE_LOAD_AND_STORE(int16, int16_t, int64_t, value, value)
DEFINE_LOAD_AND_STORE(int32, int32_t, int64_t, value, value)
DEFINE_LOAD_AND_STORE(int64, int64_t, int64_t, value, value)
DEFINE_LOAD_AND_STORE(uint8, uint8_t, uint64_t, value, value)
DEFINE_LOAD_AND_STORE(uint16, uint16_t, uint64_t, value, value)
DEFINE_LOAD_AND_STORE(uint32, uint32_t, uint64_t, value, value)
DEFINE_LOAD_AND_STORE(uint64, uint64_t, uint64_t, value, value)

LANE_INSTRUCTION(load4_float32) {
  vec *a = register_at(t, w[0]);
  vec *b = register_at(t, w[1]);
  vec *c = register_at(t, w[2]);
  vec *d = register_at(t, w[3]);
  const slot_rows rows = rows_of(t, w[4]);
  FOR_EACH_BLOCK(k, t) {
    const quat columns = gather4(rows.data, rows.blocks[k].rows.index, rows.stride, LANES);
    for (ptrdiff_t lane = 0; lane < LANES; lane++) {
      prefetch_next_tile(rows, address_of(rows, k, lane));
    }
    a[k] = columns.w;
    b[k] = columns.x;
    c[k] = columns.y;
    d[k] = columns.z;
  }
  return w + 5;
}

// Stores `count` registers in neighbouring columns.
MN_INLINE const mn_word *store_columns(const tile *t, const mn_word *w, int count) {
  const slot_rows rows = rows_of(t, w[0]);
  const mask *when = register_at(t, w[1]);
  const vec *a = register_at(t, w[2]);
  const vec *b = register_at(t, w[3]);
  const vec *c = count > 2 ? register_at(t, w[4]) : b;
  const vec *d = count > 3 ? register_at(t, w[5]) : c;
  const size_t bytes = (size_t)count * sizeof(real);
  FOR_EACH_BLOCK(k, t) {
    const quadruples each = quadruples_of((quat){a[k], b[k], c[k], d[k]});
    if (is_set_throughout(t, when, k)) {
#pragma GCC unroll 16
      for (int lane = 0; lane < LANES; lane++) {
        char *address = address_of(rows, k, lane);
        prefetch_next_tile(rows, address);
        memcpy(address, &each.of_lane[lane], bytes);
      }
      continue;
    }
    const quadruples copy = each; // indexing `each` by a variable would keep it out of registers
    for (int lane = 0; lane < LANES; lane++) {
      if (when[k][lane] & t->holds_env[k][lane]) {
        memcpy(address_of(rows, k, lane), &copy.of_lane[lane], bytes);
      }
    }
  }
  return w + 2 + count;
}

LANE_INSTRUCTION(store2_float32) { return store_columns(t, w, 2); }

LANE_INSTRUCTION(store3_float32) { return store_columns(t, w, 3); }

LANE_INSTRUCTION(store4_float32) { return store_columns(t, w, 4); }

// Moves each env's window to a column of its row, or of a table's row. A row or a column that would
// take it outside its base counts as 0.
LANE_INSTRUCTION(locate) {
  const ptrdiff_t number = t->program->runs[w[0]].slot;
  const mn_slot *window = &t->program->slots[number];
  const mn_slot *base = &t->program->slots[window->base];
  const slot_rows base_rows = t->slots[window->base];
  const bool in_table = base->scope == MN_TABLE;
  const ptrdiff_t entries = in_table ? t->args->entries[window->base] : 0;
  const ptrdiff_t stride = in_table ? t->args->arrays[window->base].stride : base_rows.stride;
  const ptrdiff_t places = base->width - window->width + 1;
  const int64_t *rows = register_at(t, w[1]);
  const int64_t *columns = register_at(t, w[2]);
  FOR_EACH_BLOCK(k, t) {
    ptrdiff_t *offsets = t->slots[number].blocks[k].rows.index;
    for (ptrdiff_t lane = 0; lane < LANES; lane++) {
      const int64_t entry = in_range(rows[k * LANES + lane], entries) ? rows[k * LANES + lane] : 0;
      const int64_t row = in_table ? entry : base_rows.blocks[k].rows.index[lane];
      const int64_t column = columns[k * LANES + lane];
      offsets[lane] = row * stride + (in_range(column, places) ? column : 0) * base_rows.spacing;
    }
  }
  return w + 3;
}

// Each env's place among the job's rows.
LANE_INSTRUCTION(row_number) {
  int64_t *out = register_at(t, w[0]);
  FOR_EACH_BLOCK(k, t) {
    for (ptrdiff_t lane = 0; lane < LANES; lane++) {
      out[k * LANES + lane] = t->job_rows[k].rows.index[lane];
    }
  }
  return w + 1;
}

#endif
