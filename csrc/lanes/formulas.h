// Turns each formula of list.h into a function that applies it to every lane of a tile.
#ifndef MN_LANES_FORMULAS_H
#define MN_LANES_FORMULAS_H

#include "lanes/functions.h"
#include "lanes/integers.h"
#include "lanes/registers.h"
#include "simd/wide_algebra.h"
#include "simd/wide_arc.h"
#include "simd/wide_exp.h"
#include "simd/wide_float32.h"
#include "simd/wide_pow.h"
#include "simd/wide_trig.h"

// A mask, as a formula on vectors sees it: the vector's lanes have the bits from `first` on.
typedef struct {
  chunk_bits bits;
  int first;
} lane_bits;

// What a formula sees of each type of register, in each kind of loop.
typedef vec VECTORS_F32;
typedef lane_bits VECTORS_MASK;
typedef half_vec WIDES_F32;
typedef wide WIDES_F64;
typedef wide_word WIDES_I64;
typedef lane_bits WIDES_MASK;
typedef vec COSTLY_VECTORS_F32;
typedef half_vec COSTLY_WIDES_F32;
typedef wide COSTLY_WIDES_F64;
typedef wide_word COSTLY_WIDES_I64;
typedef float ENVS_F32;
typedef double ENVS_F64;
typedef uint64_t ENVS_I64;

enum { LANES_OF_VECTORS = LANES, LANES_OF_WIDES = WIDE_LANES };
enum { LANES_OF_COSTLY_VECTORS = LANES, LANES_OF_COSTLY_WIDES = WIDE_LANES, LANES_OF_ENVS = 1 };
enum { CHUNK_OF_F32 = 4 * MN_CHUNK, CHUNK_OF_F64 = 8 * MN_CHUNK, CHUNK_OF_I64 = 8 * MN_CHUNK };
enum { CHUNK_OF_MASK = sizeof(chunk_bits) }; // bytes

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names

// Gives `each` the name, the type and the number of every operand.
#define EACH_1(each, loop, A) each(loop, a, A, 1)
#define EACH_2(each, loop, A, B) EACH_1(each, loop, A) each(loop, b, B, 2)
#define EACH_3(each, loop, A, B, C) EACH_2(each, loop, A, B) each(loop, c, C, 3)
#define EACH_4(each, loop, A, B, C, D) EACH_3(each, loop, A, B, C) each(loop, d, D, 4)
#define EACH_5(each, loop, A, B, C, D, E) EACH_4(each, loop, A, B, C, D) each(loop, e, E, 5)
#define APPLY(macro, ...) macro(__VA_ARGS__)
#define UNPACKED(...) __VA_ARGS__
#define EACH(arity, each, loop, types) APPLY(EACH_##arity, each, loop, UNPACKED types)

#define OPEN(loop, name, T, n)                                                                     \
  const ptrdiff_t step_##name = IS_MASK(T) ? CHUNK_OF_MASK : place_in(w[n], CHUNK_OF_##T);         \
  const char *chunk_##name = register_at(t, w[n]);
#define IS_MASK(T) ((int)CHUNK_OF_##T == (int)CHUNK_OF_MASK)
#define SEEK(loop, name, T, n) chunk_##name += t->active.first * step_##name;
#define ADVANCE(loop, name, T, n) chunk_##name += step_##name;

// A mask is read before the chunk's results are written, so that it is loaded only once.
#define TAKE(loop, name, T, n)                                                                     \
  __attribute__((unused)) const chunk_bits bits_##name = *(const chunk_bits *)chunk_##name;
#define READ(loop, name, T, n) const loop##_##T name = READ_##T(loop, name);
#define READ_F32(loop, name) ((const loop##_F32 *)chunk_##name)[i]
#define READ_F64(loop, name) ((const loop##_F64 *)chunk_##name)[i]
#define READ_I64(loop, name) ((const loop##_I64 *)chunk_##name)[i]
#define READ_MASK(loop, name) MASK_IN_##loop(bits_##name)
#define MASK_IN_VECTORS(bits) {bits, (int)i * LANES}
#define MASK_IN_WIDES(bits) {bits, (int)i * WIDE_LANES}

#define WRITE_F32(loop, value) ((loop##_F32 *)out)[i] = (value)
#define WRITE_F64(loop, value) ((loop##_F64 *)out)[i] = (value)
#define WRITE_I64(loop, value) ((loop##_I64 *)out)[i] = (value)
#define WRITE_MASK(loop, value) found |= BITS_OF_##loop(value) << i * LANES_OF_##loop
#define BITS_OF_VECTORS(value) sign_bits((mask)(value))
#define BITS_OF_WIDES(value) wide_sign_bits((wide_mask)(value))

// A result may share its register with an operand, but registers never overlap in part.
#define BY_CHUNKS(name, loop, R, arity, types, ...)                                                \
  MN_INLINE const mn_word *lane_##name(const tile *t, const mn_word *w) {                          \
    char *out = register_at(t, w[0]);                                                              \
    const char *end = out + end_chunk_of(t, w[0]) * CHUNK_OF_##R;                                  \
    EACH(arity, OPEN, loop, types)                                                                 \
    if (__builtin_expect(t->active.first != 0, false) && !is_uniform(w[0])) {                      \
      out += (ptrdiff_t)t->active.first * CHUNK_OF_##R;                                            \
      EACH(arity, SEEK, loop, types)                                                               \
    }                                                                                              \
    do {                                                                                           \
      chunk_bits found = 0;                                                                        \
      EACH(arity, TAKE, loop, types)                                                               \
      UNROLLED(i, MN_CHUNK / LANES_OF_##loop) {                                                    \
        EACH(arity, READ, loop, types)                                                             \
        WRITE_##R(loop, (__VA_ARGS__));                                                            \
      }                                                                                            \
      if (IS_MASK(R)) {                                                                            \
        *(chunk_bits *)out = found;                                                                \
      }                                                                                            \
      EACH(arity, ADVANCE, loop, types)                                                            \
      out += CHUNK_OF_##R;                                                                         \
    } while (out < end);                                                                           \
    if (IS_MASK(R)) {                                                                              \
      finish_mask(t, w[0]);                                                                        \
    }                                                                                              \
    return w + 1 + arity;                                                                          \
  }

// With its result in the place of its last operand, it has nothing to do for an empty mask.
#define UNLESS_EMPTY(name, loop, R, arity, ...)                                                    \
  BY_CHUNKS(every_##name, loop, R, arity, __VA_ARGS__)                                             \
  MN_INLINE const mn_word *lane_##name(const tile *t, const mn_word *w) {                          \
    return w[0] == w[arity] && !has_any(mask_in(t, w[1])) ? w + 1 + arity                          \
                                                          : lane_every_##name(t, w);               \
  }

// On all the chunks of masks at once.
#define MASK_OF(loop, name, T, n) const tile_bits name = mask_in(t, w[n]);
#define AT_ONCE(name, loop, R, arity, types, ...)                                                  \
  MN_INLINE const mn_word *lane_##name(const tile *t, const mn_word *w) {                          \
    EACH(arity, MASK_OF, loop, types)                                                              \
    *(tile_bits *)register_at(t, w[0]) = (__VA_ARGS__);                                            \
    return w + 1 + arity;                                                                          \
  }

#define PICK(loop, name, T, n)                                                                     \
  const loop##_##T name = ((const loop##_##T *)register_at(t, w[n]))[place_in(w[n], i)];

// The last vector's spare lanes get the first env's number. What was left there could send them to
// the C library, whose fmod can take microseconds.
#define FILL_SPARE_LANES(loop, name, T, n)                                                         \
  for (ptrdiff_t i = t->count; !is_uniform(w[n]) && i % LANES_OF_##loop != 0; i++) {               \
    ENVS_##T *numbers = register_at(t, w[n]);                                                      \
    numbers[i] = numbers[0];                                                                       \
  }

// The first lane of each vector that has one of these envs.
MN_INLINE chunk_bits first_lanes(chunk_bits envs, int width) {
  for (int shift = 1; shift < width; shift *= 2) {
    envs |= envs >> shift;
  }
  return envs & UINT32_MAX / ((1U << width) - 1);
}

// Computes only the vectors that have an active env, and a uniform result only once.
#define SPARINGLY(name, loop, R, arity, types, ...)                                                \
  LANE_INSTRUCTION(name) {                                                                         \
    enum { WIDTH = LANES_OF_##loop };                                                              \
    loop##_##R *out = register_at(t, w[0]);                                                        \
    EACH(arity, FILL_SPARE_LANES, loop, types)                                                     \
    FOR_CHUNKS_OF(c, t, w[0]) {                                                                    \
      FOR_EACH_BIT(lane, is_uniform(w[0]) ? 1 : first_lanes(t->active.envs[c], WIDTH)) {           \
        const ptrdiff_t i = (ptrdiff_t)((size_t)(c * MN_CHUNK + lane) / WIDTH);                    \
        EACH(arity, PICK, loop, types)                                                             \
        out[i] = (__VA_ARGS__);                                                                    \
      }                                                                                            \
    }                                                                                              \
    for (ptrdiff_t i = 1; is_uniform(w[0]) && i < MN_CHUNK / WIDTH; i++) {                         \
      out[i] = out[0];                                                                             \
    }                                                                                              \
    return w + 1 + arity;                                                                          \
  }

// NOLINTEND(bugprone-macro-parentheses)

#define FORMULA_ON_VECTORS BY_CHUNKS
#define FORMULA_ON_WIDES BY_CHUNKS
#define FORMULA_ON_CHOSEN_VECTORS(name, loop, ...) UNLESS_EMPTY(name, VECTORS, __VA_ARGS__)
#define FORMULA_ON_CHOSEN_WIDES(name, loop, ...) UNLESS_EMPTY(name, WIDES, __VA_ARGS__)
#define FORMULA_ON_BITS AT_ONCE
#define FORMULA_ON_COSTLY_VECTORS SPARINGLY
#define FORMULA_ON_COSTLY_WIDES SPARINGLY
#define FORMULA_ON_ENVS SPARINGLY
#define FORMULA(name, loop, ...) FORMULA_ON_##loop(name, loop, __VA_ARGS__)
#define LANE_OP(name, operands)
#include "lanes/list.h"

#endif
