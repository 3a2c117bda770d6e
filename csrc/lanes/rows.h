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

MN_INLINE void load_same_columns(vec *const out[], const char *from, int count, size_t size) {
  UNROLLED(column, count) {
    for (size_t lane = 0; lane < MN_CHUNK; lane++) {
      memcpy((char *)out[column] + lane * size, from + (size_t)column * size, size);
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
  if (is_uniform(varies)) {
    load_same_columns(out, address_of(all, 0), count, size);
    return w + count + 1;
  }
  const ptrdiff_t blocks = blocks_to_load(t);
  FOR_FULL_BLOCKS(rows, k, all, first_block(t), blocks, {
    prefetch_next_tile(rows, share, size);
    if (size == sizeof(float)) {
      load_floats(rows, out, k, count);
    } else {
      load_doubles(rows, out, k, count);
    }
  });
  FOR_ACTIVE_ENVS(i, t, blocks, {
    const char *from = address_of(all, i);
    UNROLLED(column, count) {
      memcpy((char *)out[column] + (size_t)i * size, from + (size_t)column * size, size);
    }
  });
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
  FOR_FULL_BLOCKS(rows, k, all, first_block(t), blocks, {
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

#define DEFINE_LOAD_COLUMNS(count, name, type)                                                     \
  LANE_INSTRUCTION(load##count##_##name) { return load_columns(t, w, count, sizeof(type)); }
#define DEFINE_COLUMNS(count, name, type)                                                          \
  DEFINE_LOAD_COLUMNS(count, name, type)                                                           \
  LANE_INSTRUCTION(store##count##_##name) { return store_columns(t, w, count, sizeof(type)); }
DEFINE_COLUMNS(2, float32, float)
DEFINE_COLUMNS(3, float32, float)
DEFINE_COLUMNS(4, float32, float)
DEFINE_COLUMNS(2, float64, double)
DEFINE_COLUMNS(3, float64, double)
DEFINE_COLUMNS(4, float64, double)
// Moving a double changes none of its bits, so the same code serves.
DEFINE_LOAD_COLUMNS(2, int64, int64_t)
DEFINE_LOAD_COLUMNS(3, int64, int64_t)
DEFINE_LOAD_COLUMNS(4, int64, int64_t)

#endif
