// Where each env of a tile has a run of numbers.
#ifndef MN_LANES_ADDRESSES_H
#define MN_LANES_ADDRESSES_H

#include "lanes/registers.h"

// The i-th env's run starts at data + i * stride, unless `blocks` gives its row.
typedef struct {
  char *data;
  ptrdiff_t stride;
  const lane_rows *blocks;
} tile_rows;

MN_INLINE tile_rows rows_of(const tile *t, mn_word run_number) {
  const mn_run *run = &t->program->runs[run_number];
  const slot_rows *rows = &t->slots[run->slot];
  char *data = rows->data + column_offset(rows->columns, run->offset);
  const bool in_order = rows->blocks == t->own || rows->blocks == t->job_rows ||
                        (rows->blocks == t->envs && t->envs_in_order);
  if (in_order) {
    return (tile_rows){data + rows->blocks[0].rows.index[0] * rows->stride, rows->stride, NULL};
  }
  return (tile_rows){data, rows->stride, rows->blocks};
}

MN_INLINE char *address_of(tile_rows rows, ptrdiff_t i) {
  const size_t lane = (size_t)i;
  return rows.data +
         (rows.blocks ? rows.blocks[lane / LANES].rows.index[lane % LANES] : i) * rows.stride;
}

// One block's rows: a lane's starts at data + index[lane] * stride.
typedef struct {
  char *data;
  const ptrdiff_t *index;
  ptrdiff_t stride;
} block_rows;

MN_INLINE char *lane_address(block_rows rows, ptrdiff_t lane) {
  return rows.data + rows.index[lane] * rows.stride;
}

static const ptrdiff_t IN_ORDER[MN_MAX_LANES] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                 8, 9, 10, 11, 12, 13, 14, 15};

// Runs a statement for the blocks `k` from `first` up to `end`, all of whose lanes hold an env,
// with its `block_rows` as `rows`. The statement is compiled three times, since addresses cost less
// for rows in order, and for a window's offsets.
#define FOR_FULL_BLOCKS(rows, k, all, first, end, ...)                                             \
  do {                                                                                             \
    if (!(all).blocks) {                                                                           \
      block_rows rows = {(all).data + (first) * LANES * (all).stride, IN_ORDER, (all).stride};     \
      for (ptrdiff_t k = (first); (k) < (end); (k)++, (rows).data += LANES * (all).stride) {       \
        __VA_ARGS__;                                                                               \
      }                                                                                            \
    } else if ((all).stride == 1) {                                                                \
      for (ptrdiff_t k = (first); (k) < (end); (k)++) {                                            \
        const block_rows rows = {(all).data, (all).blocks[k].rows.index, 1};                       \
        __VA_ARGS__;                                                                               \
      }                                                                                            \
    } else {                                                                                       \
      for (ptrdiff_t k = (first); (k) < (end); (k)++) {                                            \
        const block_rows rows = {(all).data, (all).blocks[k].rows.index, (all).stride};            \
        __VA_ARGS__;                                                                               \
      }                                                                                            \
    }                                                                                              \
  } while (0)

// The end of the blocks, from the first active one on, that are full of envs for which a mask is
// set.
MN_INLINE ptrdiff_t blocks_set_throughout(const tile *t, mn_word when) {
  ptrdiff_t chunks = t->active.first;
  while (chunks < t->active.end && envs_in(t, when, chunks) == UINT32_MAX) {
    chunks++;
  }
  return chunks * BLOCKS_IN_A_CHUNK;
}

// The end of the blocks that a load takes whole.
MN_INLINE ptrdiff_t blocks_to_load(const tile *t) {
  return t->active.is_sparse ? first_block(t) : end_of_full_blocks(t);
}

// Runs a statement for each env `i` for which a mask is set, after the first `blocks`.
#define FOR_CHOSEN_ENVS(i, t, when, blocks, ...)                                                   \
  for (ptrdiff_t chunk_ = (blocks) / BLOCKS_IN_A_CHUNK; chunk_ < (t)->active.end; chunk_++) {      \
    FOR_EACH_BIT(lane_, envs_in(t, when, chunk_)) {                                                \
      const ptrdiff_t i = chunk_ * MN_CHUNK + lane_;                                               \
      __VA_ARGS__;                                                                                 \
    }                                                                                              \
  }

// Which of the next tile's rows an instruction asks for: all, or every fourth from `first` on.
typedef struct {
  ptrdiff_t first;
  bool all;
} prefetch_share;

// A program mostly walks along a long row, 16 or 32 bytes at a time. So if each step asks for a
// quarter of the rows, or half, every cache line is asked for once. Short rows share their lines,
// or not.
MN_INLINE prefetch_share share_for(const tile *t, mn_word run_number) {
  const mn_run run = t->program->runs[run_number];
  const bool is_alone = t->program->slots[run.slot].width < 16 && t->slots[run.slot].stride > 32;
  return (prefetch_share){t->program->tile_size + (is_alone ? 0 : run.offset / 4 % 4), is_alone};
}

// Only rows in order have a next tile that we can guess. A prefetch never faults.
MN_INLINE void prefetch_next_tile(block_rows rows, prefetch_share share, size_t itemsize) {
  const uintptr_t stride = (uintptr_t)rows.stride;
  const uintptr_t next = (uintptr_t)rows.data + (uintptr_t)share.first * stride;
  for (uintptr_t lane = 0; rows.index == IN_ORDER && lane < LANES; lane++) {
    if (lane % (16 / itemsize) == 0 || share.all) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      __builtin_prefetch((const void *)(next + lane * stride), 0, 2);
    }
  }
}

#endif
