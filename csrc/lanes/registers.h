// How a lane instruction reaches its registers.
#ifndef MN_LANES_REGISTERS_H
#define MN_LANES_REGISTERS_H

#include "program/tile.h"

// Starts the definition of a listed lane instruction, which gets the words of its operands as `w`.
// It returns the code to go on with.
#define LANE_INSTRUCTION(name)                                                                     \
  static __attribute__((noinline)) const mn_word *lane_##name(tile *t, const mn_word *w)

#define FOR_EACH_BLOCK(k, t) for (ptrdiff_t k = 0, blocks_ = (t)->block_count; (k) < blocks_; (k)++)
#define FOR_EACH_CHUNK(c, t) for (ptrdiff_t c = 0, chunks_ = (t)->chunk_count; (c) < chunks_; (c)++)

// A uniform register has only one chunk, whose lanes are all the same. It stands for every chunk.
MN_INLINE bool is_uniform(mn_word word) { return !(word & 1); }

MN_INLINE void *register_at(const tile *t, mn_word word) {
  return __builtin_assume_aligned(t->registers + (word & ~1U), MN_ALIGNMENT);
}

// Which of a register's chunks, vectors or numbers holds the tile's i-th.
MN_INLINE ptrdiff_t place_in(mn_word word, ptrdiff_t i) { return i & -(ptrdiff_t)(word & 1); }

// The envs of a chunk for which a mask is set.
MN_INLINE chunk_bits envs_in(const tile *t, mn_word word, ptrdiff_t chunk) {
  return ((const chunk_bits *)register_at(t, word))[place_in(word, chunk)] & t->holds_env[chunk];
}

#define FOR_EACH_BIT(lane, bits)                                                                   \
  for (ptrdiff_t rest_ = (bits), lane; rest_ && ((lane) = __builtin_ctz((chunk_bits)rest_), true); \
       rest_ &= rest_ - 1)

// How many chunks an instruction writes to this register.
MN_INLINE ptrdiff_t chunks_for(const tile *t, mn_word result) {
  return is_uniform(result) ? 1 : t->chunk_count;
}

#endif
