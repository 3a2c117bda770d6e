// The lane instructions that move one column between the envs' rows and a register.
#ifndef MN_LANES_MEMORY_H
#define MN_LANES_MEMORY_H

#include "lanes/addresses.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define DEFINE_LOAD_AND_STORE(name, in_array, in_register)                                         \
  LANE_INSTRUCTION(load_##name) {                                                                  \
    in_register *restrict out = register_at(t, w[0]);                                              \
    const tile_rows all = rows_of(t, w[1]);                                                        \
    if (all.stride == 0 || is_uniform(w[0])) {                                                     \
      const in_register value = *(const in_array *)address_of(all, 0);                             \
      FOR_CHUNKS_OF(c, t, w[0]) {                                                                  \
        for (ptrdiff_t lane = 0; lane < MN_CHUNK; lane++) {                                        \
          out[c * MN_CHUNK + lane] = value;                                                        \
        }                                                                                          \
      }                                                                                            \
      return w + 2;                                                                                \
    }                                                                                              \
    const ptrdiff_t blocks = blocks_to_load(t);                                                    \
    if (!all.blocks && all.stride == sizeof(in_array)) {                                           \
      for (ptrdiff_t k = first_block(t); k < blocks; k++) {                                        \
        COPY_BLOCK(out + k * LANES, in_register, (const in_array *)all.data + k * LANES,           \
                   in_array);                                                                      \
      }                                                                                            \
    } else {                                                                                       \
      FOR_FULL_BLOCKS(rows, k, all, first_block(t), blocks, {                                      \
        in_register values[LANES];                                                                 \
        UNROLLED(lane, LANES) { values[lane] = *(const in_array *)lane_address(rows, lane); }      \
        memcpy(out + k * LANES, values, sizeof values);                                            \
      });                                                                                          \
    }                                                                                              \
    FOR_ACTIVE_ENVS(i, t, blocks, out[i] = *(const in_array *)address_of(all, i));                 \
    return w + 2;                                                                                  \
  }                                                                                                \
  LANE_INSTRUCTION(store_##name) {                                                                 \
    const in_register *values = register_at(t, w[2]);                                              \
    const mn_word word = w[2];                                                                     \
    const tile_rows all = rows_of(t, w[0]);                                                        \
    const ptrdiff_t blocks = blocks_set_throughout(t, w[1]);                                       \
    if (!all.blocks && all.stride == sizeof(in_array)) {                                           \
      for (ptrdiff_t k = first_block(t); k < blocks; k++) {                                        \
        COPY_BLOCK((in_array *)all.data + k * LANES, in_array, values + place_in(word, k) * LANES, \
                   in_register);                                                                   \
      }                                                                                            \
    } else {                                                                                       \
      FOR_FULL_BLOCKS(rows, k, all, first_block(t), blocks, {                                      \
        const in_register *from = values + place_in(word, k) * LANES;                              \
        UNROLLED(lane, LANES) { *(in_array *)lane_address(rows, lane) = (in_array)from[lane]; }    \
      });                                                                                          \
    }                                                                                              \
    FOR_CHOSEN_ENVS(i, t, w[1], blocks,                                                            \
                    *(in_array *)address_of(all, i) = (in_array)values[place_in(word, i)]);        \
    return w + 3;                                                                                  \
  }

// Through a copy, so that the compiler knows that the two do not overlap.
#define COPY_BLOCK(to, to_type, from, from_type)                                                   \
  do {                                                                                             \
    to_type converted_[LANES];                                                                     \
    for (ptrdiff_t lane_ = 0; lane_ < LANES; lane_++) {                                            \
      converted_[lane_] = (to_type)(from)[lane_];                                                  \
    }                                                                                              \
    for (ptrdiff_t lane_ = 0; lane_ < LANES; lane_++) {                                            \
      (to)[lane_] = converted_[lane_];                                                             \
    }                                                                                              \
  } while (0)
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_LOAD_AND_STORE(float32, float, float)
DEFINE_LOAD_AND_STORE(float64, double, double)
// NOLINTNEXTLINE(bugprone-signed-char-misuse): it is a number, and keeps its sign
DEFINE_LOAD_AND_STORE(int8, int8_t, int64_t)
DEFINE_LOAD_AND_STORE(int16, int16_t, int64_t)
DEFINE_LOAD_AND_STORE(int32, int32_t, int64_t)
DEFINE_LOAD_AND_STORE(int64, int64_t, int64_t)
DEFINE_LOAD_AND_STORE(uint8, uint8_t, uint64_t)
DEFINE_LOAD_AND_STORE(uint16, uint16_t, uint64_t)
DEFINE_LOAD_AND_STORE(uint32, uint32_t, uint64_t)
DEFINE_LOAD_AND_STORE(uint64, uint64_t, uint64_t)

#define EACH_BYTE 0x0101010101010101U

// A bit for each of eight bools. The product moves each byte's top bit into the last byte.
MN_INLINE uint8_t bits_from_bools(const char *bools) {
  uint64_t bytes = 0;
  memcpy(&bytes, bools, sizeof bytes);
  const uint64_t tops =
      (bytes | ((bytes & 0x7F * EACH_BYTE) + 0x7F * EACH_BYTE)) & 0x80 * EACH_BYTE;
  return (uint8_t)(tops * 0x0002040810204081U >> 56);
}

MN_INLINE void bools_from_bits(char *bools, uint8_t bits) {
  const uint64_t own_bits = bits * EACH_BYTE & 0x8040201008040201U;
  const uint64_t bytes = (own_bits + 0x7F * EACH_BYTE) >> 7 & EACH_BYTE;
  memcpy(bools, &bytes, sizeof bytes);
}

MN_INLINE chunk_bits bits_from_chunk(const char *bools) {
  chunk_bits bits = 0;
  UNROLLED(byte, MN_CHUNK / 8) {
    bits |= (chunk_bits)bits_from_bools(bools + 8 * byte) << 8 * byte;
  }
  return bits;
}

LANE_INSTRUCTION(load_bool) {
  chunk_bits *out = register_at(t, w[0]);
  const tile_rows all = rows_of(t, w[1]);
  if (all.stride == 0 || is_uniform(w[0])) {
    *(tile_bits *)out = (tile_bits){0} - (chunk_bits)(*address_of(all, 0) != 0);
    return w + 2;
  }
  const char *bools = all.data;
  char gathered[MN_TILE];
  if (all.blocks || all.stride != 1 || t->count % MN_CHUNK != 0) {
    const ptrdiff_t blocks = blocks_to_load(t);
    memset(gathered, 0, sizeof gathered);
    FOR_FULL_BLOCKS(rows, k, all, first_block(t), blocks, {
      UNROLLED(lane, LANES) { gathered[k * LANES + lane] = *lane_address(rows, lane);
  }
});
FOR_ACTIVE_ENVS(i, t, blocks, gathered[i] = *address_of(all, i));
bools = gathered;
}
FOR_EACH_CHUNK(c, t) { out[c] = bits_from_chunk(bools + c * MN_CHUNK); }
return w + 2;
}

LANE_INSTRUCTION(store_bool) {
  const tile_rows all = rows_of(t, w[0]);
  FOR_EACH_CHUNK(c, t) {
    const chunk_bits when = envs_in(t, w[1], c);
    const chunk_bits values = envs_in(t, w[2], c);
    if (!all.blocks && all.stride == 1 && when == UINT32_MAX) {
      UNROLLED(byte, MN_CHUNK / 8) {
        bools_from_bits(all.data + c * MN_CHUNK + 8 * byte, (uint8_t)(values >> 8 * byte));
      }
      continue;
    }
    FOR_EACH_BIT(lane, when) { *address_of(all, c * MN_CHUNK + lane) = (char)(values >> lane & 1); }
  }
  return w + 3;
}

#endif
