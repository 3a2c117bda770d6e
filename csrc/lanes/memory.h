// The lane instructions that move numbers between the envs' rows and registers.
#ifndef MN_LANES_MEMORY_H
#define MN_LANES_MEMORY_H

#include "program/tile.h"

// Starts the definition of a listed lane instruction, which gets the words of its operands as `w`.
// It returns the code to go on with.
#define LANE_INSTRUCTION(name)                                                                     \
  static __attribute__((noinline)) const mn_word *lane_##name(tile *t, const mn_word *w)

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

// One block's rows: a lane's starts at data + index[lane] * stride.
typedef struct {
  char *data;
  const ptrdiff_t *index;
  ptrdiff_t stride;
} block_rows;

MN_INLINE void *address_of(block_rows rows, ptrdiff_t lane) {
  return rows.data + rows.index[lane] * rows.stride;
}

static const ptrdiff_t IN_ORDER[MN_MAX_LANES] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                 8, 9, 10, 11, 12, 13, 14, 15};

// Runs a statement for each block `k`, with its `block_rows` as `rows`. The statement is compiled
// three times, since addresses cost less for consecutive rows, and for a window's offsets.
#define FOR_EACH_BLOCK_OF(rows, k, t, run_number, ...)                                             \
  do {                                                                                             \
    const slot_rows all_ = rows_of(t, run_number);                                                 \
    if (all_.blocks == (t)->consecutive[0] || all_.blocks == (t)->consecutive[1]) {                \
      block_rows rows = {all_.data + all_.blocks[0].rows.index[0] * all_.stride, IN_ORDER,         \
                         all_.stride};                                                             \
      for (ptrdiff_t k = 0; k < BLOCKS; k++, (rows).data += LANES * all_.stride) {                 \
        __VA_ARGS__;                                                                               \
      }                                                                                            \
    } else if (all_.stride == 1) {                                                                 \
      FOR_EACH_BLOCK(k, t) {                                                                       \
        const block_rows rows = {all_.data, all_.blocks[k].rows.index, 1};                         \
        __VA_ARGS__;                                                                               \
      }                                                                                            \
    } else {                                                                                       \
      FOR_EACH_BLOCK(k, t) {                                                                       \
        const block_rows rows = {all_.data, all_.blocks[k].rows.index, all_.stride};               \
        __VA_ARGS__;                                                                               \
      }                                                                                            \
    }                                                                                              \
  } while (0)

#define FOR_ALL_LANES(lane) _Pragma("GCC unroll 16") for (int(lane) = 0; (lane) < LANES; (lane)++)

// Whether the tile is full, and the mask is set for all of it.
MN_INLINE bool is_set_throughout(const tile *t, const mask *when) {
  mask all = when[0];
  for (ptrdiff_t k = 1; k < BLOCKS; k++) {
    all &= when[k];
  }
  return t->count == MN_TILE && !any_lane(~all);
}

// The row of the tile's i-th env.
MN_INLINE char *row_in(slot_rows rows, ptrdiff_t i) {
  return rows.data + rows.blocks[i / LANES].rows.index[i % LANES] * rows.stride;
}

// Defines the load and the store for arrays of one type. `loaded` and `stored` convert `value`.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define DEFINE_LOAD_AND_STORE(name, in_array, in_register, loaded, stored)                         \
  MN_INLINE in_register loaded_##name(const void *address) {                                       \
    const in_array value = *(const in_array *)address;                                             \
    return (in_register)(loaded);                                                                  \
  }                                                                                                \
  MN_INLINE void put_##name(void *address, in_register value) {                                    \
    *(in_array *)address = (in_array)(stored);                                                     \
  }                                                                                                \
  LANE_INSTRUCTION(load_##name) {                                                                  \
    in_register *out = register_at(t, w[0]);                                                       \
    const slot_rows shared = rows_of(t, w[1]);                                                     \
    if (shared.stride == 0) {                                                                      \
      const in_register value = loaded_##name(shared.data);                                        \
      for (ptrdiff_t lane = 0; lane < MN_TILE; lane++) {                                           \
        out[lane] = value;                                                                         \
      }                                                                                            \
      return w + 2;                                                                                \
    }                                                                                              \
    FOR_EACH_BLOCK_OF(                                                                             \
        rows, k, t, w[1],                                                                          \
        FOR_ALL_LANES(lane) { out[k * LANES + lane] = loaded_##name(address_of(rows, lane)); });   \
    return w + 2;                                                                                  \
  }                                                                                                \
  LANE_INSTRUCTION(store_##name) {                                                                 \
    const mask *when = register_at(t, w[1]);                                                       \
    const in_register *values = register_at(t, w[2]);                                              \
    if (is_set_throughout(t, when)) {                                                              \
      FOR_EACH_BLOCK_OF(                                                                           \
          rows, k, t, w[0],                                                                        \
          FOR_ALL_LANES(lane) { put_##name(address_of(rows, lane), values[k * LANES + lane]); });  \
      return w + 3;                                                                                \
    }                                                                                              \
    const slot_rows all = rows_of(t, w[0]);                                                        \
    for (ptrdiff_t i = 0; i < t->count; i++) {                                                     \
      if (when[i / LANES][i % LANES]) {                                                            \
        put_##name(row_in(all, i), values[i]);                                                     \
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

// Which of the next tile's rows an instruction asks for: every `step`-th, from `first` on.
typedef struct {
  ptrdiff_t first, step;
} prefetch_share;

// A program mostly walks along a long row, four numbers at a time. So if each step asks for a
// quarter of the rows, every cache line is asked for once. Short rows share their lines, or not.
MN_INLINE prefetch_share share_for(const tile *t, mn_word run_number) {
  const mn_run run = t->program->runs[run_number];
  const bool is_alone = t->program->slots[run.slot].width < 16 && t->slots[run.slot].stride > 32;
  return is_alone ? (prefetch_share){0, 1} : (prefetch_share){run.offset / 4 % 4, 4};
}

// Only consecutive rows have a next tile that we can guess. A prefetch never faults.
MN_INLINE void prefetch_next_tile(block_rows rows, prefetch_share share) {
  const uintptr_t stride = (uintptr_t)rows.stride;
  const uintptr_t next = (uintptr_t)rows.data + (uintptr_t)(MN_TILE + share.first) * stride;
  for (uintptr_t lane = 0; rows.index == IN_ORDER && lane < LANES; lane++) {
    if (lane % 4 == 0 || share.step == 1) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      __builtin_prefetch((const void *)(next + lane * stride), 0, 2);
    }
  }
}

// Loads `count` neighbouring columns.
MN_INLINE const mn_word *load_columns(const tile *t, const mn_word *w, int count) {
  vec *a = register_at(t, w[0]);
  vec *b = register_at(t, w[1]);
  vec *c = register_at(t, w[2]);
  vec *d = register_at(t, w[count - 1]);
  const prefetch_share share = share_for(t, w[count]);
  FOR_EACH_BLOCK_OF(rows, k, t, w[count], {
    prefetch_next_tile(rows, share);
    if (count == 3) {
      const vec3 columns = gather3(rows.data, rows.index, rows.stride, LANES);
      a[k] = columns.x, b[k] = columns.y, c[k] = columns.z;
    } else {
      const quat columns = gather4(rows.data, rows.index, rows.stride, LANES);
      a[k] = columns.w, b[k] = columns.x, c[k] = columns.y, d[k] = columns.z;
    }
  });
  return w + count + 1;
}

LANE_INSTRUCTION(load3_float32) { return load_columns(t, w, 3); }

LANE_INSTRUCTION(load4_float32) { return load_columns(t, w, 4); }

// Stores `count` registers in neighbouring columns.
MN_INLINE const mn_word *store_columns(const tile *t, const mn_word *w, int count) {
  const mask *when = register_at(t, w[1]);
  const vec *a = register_at(t, w[2]);
  const vec *b = register_at(t, w[3]);
  const vec *c = count > 2 ? register_at(t, w[4]) : b;
  const vec *d = count > 3 ? register_at(t, w[5]) : c;
  const size_t bytes = (size_t)count * sizeof(real);
  if (is_set_throughout(t, when)) {
    const prefetch_share share = share_for(t, w[0]);
    FOR_EACH_BLOCK_OF(rows, k, t, w[0], {
      prefetch_next_tile(rows, share);
      const quadruples each = quadruples_of((quat){a[k], b[k], c[k], d[k]});
      FOR_ALL_LANES(lane) { memcpy(address_of(rows, lane), &each.of_lane[lane], bytes); }
    });
    return w + 2 + count;
  }
  const slot_rows all = rows_of(t, w[0]);
  for (ptrdiff_t i = 0; i < t->count; i++) {
    const ptrdiff_t k = i / LANES;
    const ptrdiff_t lane = i % LANES;
    if (when[k][lane]) {
      memcpy(row_in(all, i), (const real[]){a[k][lane], b[k][lane], c[k][lane], d[k][lane]}, bytes);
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
  lane_rows *offsets = t->slots[number].blocks;
  FOR_EACH_BLOCK(k, t) {
    ptrdiff_t chosen[LANES];
    for (ptrdiff_t lane = 0; lane < LANES; lane++) {
      const int64_t entry = rows[k * LANES + lane];
      chosen[lane] = in_range(entry, entries) ? entry : 0;
    }
    const ptrdiff_t *row = in_table ? chosen : base_rows.blocks[k].rows.index;
    FOR_ALL_LANES(lane) {
      const int64_t column = columns[k * LANES + lane];
      offsets[k].rows.index[lane] =
          row[lane] * stride + (in_range(column, places) ? column : 0) * base_rows.spacing;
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
