// How a lane instruction reaches its registers.
#ifndef MN_LANES_REGISTERS_H
#define MN_LANES_REGISTERS_H

#include "program/tile.h"

// Starts the definition of a listed lane instruction, which gets the words of its operands as `w`.
// It returns the code to go on with.
#define LANE_INSTRUCTION(name)                                                                     \
  static __attribute__((noinline)) const mn_word *lane_##name(tile *t, const mn_word *w)

enum { BLOCKS_IN_A_CHUNK = MN_CHUNK / LANES };

// These leave out the chunks at both ends that have no active env.
#define FOR_EACH_CHUNK(c, t)                                                                       \
  for (ptrdiff_t c = (t)->active.first, end_ = (t)->active.end; (c) < end_; (c)++)
#define FOR_EACH_BLOCK(k, t)                                                                       \
  for (ptrdiff_t k = first_block(t), end_ = smaller((t)->block_count, end_block(t)); (k) < end_;   \
       (k)++)

MN_INLINE ptrdiff_t first_block(const tile *t) {
  return (ptrdiff_t)t->active.first * BLOCKS_IN_A_CHUNK;
}

MN_INLINE ptrdiff_t end_block(const tile *t) {
  return (ptrdiff_t)t->active.end * BLOCKS_IN_A_CHUNK;
}

// The end of those that have an env in every lane.
MN_INLINE ptrdiff_t end_of_full_blocks(const tile *t) {
  return smaller((ptrdiff_t)((size_t)t->count / LANES), end_block(t));
}

// A uniform register has only one chunk, whose lanes are all the same. It stands for every chunk.
MN_INLINE bool is_uniform(mn_word word) { return !(word & 1); }

MN_INLINE void *register_at(const tile *t, mn_word word) {
  return __builtin_assume_aligned(t->registers + (word & ~1U), MN_ALIGNMENT);
}

// Which of a register's chunks, vectors or numbers holds the tile's i-th.
MN_INLINE ptrdiff_t place_in(mn_word word, ptrdiff_t i) { return i & -(ptrdiff_t)(word & 1); }

// The active envs of a chunk for which a mask is set.
MN_INLINE chunk_bits envs_in(const tile *t, mn_word word, ptrdiff_t chunk) {
  return ((const chunk_bits *)register_at(t, word))[chunk] & t->active.envs[chunk];
}

MN_INLINE int64_t number_in(const tile *t, mn_word word, ptrdiff_t lane) {
  return ((const int64_t *)register_at(t, word))[place_in(word, lane)];
}

MN_INLINE tile_bits mask_in(const tile *t, mn_word word) {
  return *(const tile_bits *)register_at(t, word);
}

MN_INLINE bool has_any(tile_bits bits) {
  uint64_t halves[2];
  _Static_assert(sizeof halves == sizeof bits, "a mask is two words");
  memcpy(halves, &bits, sizeof halves);
  return (halves[0] | halves[1]) != 0;
}

// After an instruction has written a mask's chunks, or the first of a uniform one.
MN_INLINE void finish_mask(const tile *t, mn_word word) {
  if (is_uniform(word)) {
    *(tile_bits *)register_at(t, word) = (tile_bits){0} + *(const chunk_bits *)register_at(t, word);
  }
}

#define FOR_EACH_BIT(lane, bits)                                                                   \
  for (ptrdiff_t rest_ = (bits), lane; rest_ && ((lane) = __builtin_ctz((chunk_bits)rest_), true); \
       rest_ &= rest_ - 1)

// Runs a statement for each active env `i`, from a block on.
#define FOR_ACTIVE_ENVS(i, t, block, ...)                                                          \
  for (ptrdiff_t chunk_ = (block) / BLOCKS_IN_A_CHUNK,                                             \
                 done_ = (block) % BLOCKS_IN_A_CHUNK * LANES;                                      \
       chunk_ < (t)->active.end; chunk_++, done_ = 0) {                                            \
    FOR_EACH_BIT(lane_, (t)->active.envs[chunk_] >> done_ << done_) {                              \
      const ptrdiff_t i = chunk_ * MN_CHUNK + lane_;                                               \
      __VA_ARGS__;                                                                                 \
    }                                                                                              \
  }

// The first chunk that an instruction writes to this register, and the one after its last.
MN_INLINE ptrdiff_t first_chunk_of(const tile *t, mn_word result) {
  return place_in(result, t->active.first);
}

MN_INLINE ptrdiff_t end_chunk_of(const tile *t, mn_word result) {
  return is_uniform(result) ? 1 : t->active.end;
}

#define FOR_CHUNKS_OF(c, t, result)                                                                \
  for (ptrdiff_t c = first_chunk_of(t, result), end_ = end_chunk_of(t, result); (c) < end_; (c)++)

#endif
