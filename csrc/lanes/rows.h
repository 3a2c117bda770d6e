// The lane instructions that move several neighbouring numbers of each env's row at once.
#ifndef MN_LANES_ROWS_H
#define MN_LANES_ROWS_H

#include "lanes/addresses.h"

enum { MOST_COLUMNS = 4 };

MN_INLINE void load_floats(block_rows rows, vec *const out[], ptrdiff_t k, int count) {
  if (count == 2) {
    UNROLLED(column, 2) {
      vec values = {0};
      UNROLLED(lane, LANES) { values[lane] = ((const float *)lane_address(rows, lane))[column]; }
      out[column][k] = values;
    }
  } else if (count == 3) {
    const vec3 columns = gather3(rows.data, rows.index, rows.stride, LANES);
    out[0][k] = columns.x, out[1][k] = columns.y, out[2][k] = columns.z;
  } else {
    const quat columns = gather4(rows.data, rows.index, rows.stride, LANES);
    out[0][k] = columns.w, out[1][k] = columns.x, out[2][k] = columns.y, out[3][k] = columns.z;
  }
}

MN_INLINE void pair_addresses(char *at[WIDE_LANES], block_rows rows, ptrdiff_t half,
                              ptrdiff_t column) {
  UNROLLED(lane, WIDE_LANES) {
    at[lane] = lane_address(rows, half * WIDE_LANES + lane) + column * (ptrdiff_t)sizeof(double);
  }
}

// Three columns are two pairs that overlap.
MN_INLINE void load_doubles(block_rows rows, vec *const out[], ptrdiff_t k, int count) {
  UNROLLED(half, 2) {
    UNROLLED(pair, (count + 1) / 2) {
      const ptrdiff_t column = smaller(2 * pair, count - 2);
      char *at[WIDE_LANES];
      pair_addresses(at, rows, half, column);
      const wide_pair values = load_pairs(at);
      if (column == 2 * pair) {
        out[column][2 * k + half] = (vec)values.first;
      }
      out[column + 1][2 * k + half] = (vec)values.second;
    }
  }
}

// Loads `count` neighbouring columns of numbers of `size` bytes.
MN_INLINE const mn_word *load_columns(const tile *t, const mn_word *w, int count, size_t size) {
  vec *out[MOST_COLUMNS];
  mn_word varies = 1;
  UNROLLED(column, count) {
    out[column] = register_at(t, w[column]);
    varies &= w[column];
  }
  const tile_rows all = rows_of(t, w[count]);
  const prefetch_share share = share_for(t, w[count]);
  const ptrdiff_t envs = is_uniform(varies) ? smaller(t->count, MN_CHUNK) : t->count;
  const ptrdiff_t blocks = (ptrdiff_t)((size_t)envs / LANES);
  FOR_FULL_BLOCKS(rows, k, all, 0, blocks, {
    prefetch_next_tile(rows, share, size);
    if (size == sizeof(float)) {
      load_floats(rows, out, k, count);
    } else {
      load_doubles(rows, out, k, count);
    }
  });
  for (ptrdiff_t i = blocks * LANES; i < envs; i++) {
    const char *from = address_of(all, i);
    UNROLLED(column, count) {
      memcpy((char *)out[column] + (size_t)i * size, from + (size_t)column * size, size);
    }
  }
  return w + count + 1;
}

MN_INLINE void store_floats(block_rows rows, const vec *const from[], int count) {
  const quadruples each =
      quadruples_of((quat){*from[0], *from[1], *from[smaller(2, count - 1)], *from[count - 1]});
  UNROLLED(lane, LANES) {
    memcpy(lane_address(rows, lane), &each.of_lane[lane], (size_t)count * sizeof(float));
  }
}

MN_INLINE void store_doubles(block_rows rows, const vec *const from[], int count) {
  UNROLLED(half, 2) {
    UNROLLED(pair, (count + 1) / 2) {
      const ptrdiff_t column = smaller(2 * pair, count - 2);
      char *at[WIDE_LANES];
      pair_addresses(at, rows, half, column);
      store_pairs(at, (wide)from[column][half], (wide)from[column + 1][half]);
    }
  }
}

// Stores `count` registers in neighbouring columns.
MN_INLINE const mn_word *store_columns(const tile *t, const mn_word *w, int count, size_t size) {
  const char *values[MOST_COLUMNS];
  mn_word words[MOST_COLUMNS];
  UNROLLED(column, count) {
    words[column] = w[2 + column];
    values[column] = register_at(t, words[column]);
  }
  const tile_rows all = rows_of(t, w[0]);
  const prefetch_share share = share_for(t, w[0]);
  const ptrdiff_t blocks = blocks_set_throughout(t, w[1]);
  FOR_FULL_BLOCKS(rows, k, all, 0, blocks, {
    const vec *from[MOST_COLUMNS];
    UNROLLED(column, count) {
      from[column] =
          (const void *)(values[column] + place_in(words[column], k * LANES * (ptrdiff_t)size));
    }
    prefetch_next_tile(rows, share, size);
    if (size == sizeof(float)) {
      store_floats(rows, from, count);
    } else {
      store_doubles(rows, from, count);
    }
  });
  FOR_CHOSEN_ENVS(i, t, w[1], blocks, {
    char *to = address_of(all, i);
    UNROLLED(column, count) {
      memcpy(to + (size_t)column * size, values[column] + (size_t)place_in(words[column], i) * size,
             size);
    }
  });
  return w + 2 + count;
}

#define DEFINE_COLUMNS(count, name, type)                                                          \
  LANE_INSTRUCTION(load##count##_##name) { return load_columns(t, w, count, sizeof(type)); }       \
  LANE_INSTRUCTION(store##count##_##name) { return store_columns(t, w, count, sizeof(type)); }
DEFINE_COLUMNS(2, float32, float)
DEFINE_COLUMNS(3, float32, float)
DEFINE_COLUMNS(4, float32, float)
DEFINE_COLUMNS(2, float64, double)
DEFINE_COLUMNS(3, float64, double)
DEFINE_COLUMNS(4, float64, double)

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
// clang-format on

#endif
