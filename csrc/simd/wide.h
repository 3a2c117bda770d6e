// Vectors of 64-bit numbers, as large as those of floats, and conditions as bits. An instruction
// set's wide header includes this file, and adds:
//
// - wide_mul_add, wide_sqrt: c + a b, which is fused if MN_FUSES is defined; square root.
// - wide_at_most, wide_at_least: as at_most and at_least.
// - vec_floor, vec_ceil, vec_trunc, vec_rint, and the same with wide_.
// - widened, narrowed: from half a vector of floats, and back.
// - wide_from_integers, truncated: from int64, and back. What does not fit gives the lowest, as on
// x86.
// - sign_bits, wide_sign_bits: bit i of the result is lane i's sign.
// - by_bits, wide_by_bits: lane i of `yes` if bit `first` + i is set, or else of `no`.
// - low_product: of the low 32 bits of two words.
// - load_pairs, store_pairs: two neighbouring numbers at each lane's address <-> two vectors.
// - looked_up, on x86 only: from a table of 16 or 32 doubles, by the low bits of each word.
#ifndef MN_SIMD_WIDE_H
#define MN_SIMD_WIDE_H

#include "simd/vector.h"

enum { WIDE_LANES = LANES / 2 };

typedef double wide __attribute__((vector_size(sizeof(vec))));
typedef int64_t wide_mask __attribute__((vector_size(sizeof(vec))));
typedef uint64_t wide_word __attribute__((vector_size(sizeof(vec))));
typedef float half_vec __attribute__((vector_size(sizeof(vec) / 2)));

typedef struct {
  wide first, second;
} wide_pair;

#define SIGN_BIT 0x8000000000000000U

MN_INLINE int64_t truncated_number(double value) {
  return fabs(value) < 0x1p63 ? (int64_t)value : INT64_MIN;
}

MN_INLINE wide_mask truncated_by_lane(wide value) {
  wide_mask result = {0};
  for (int lane = 0; lane < WIDE_LANES; lane++) {
    result[lane] = truncated_number(value[lane]);
  }
  return result;
}

MN_INLINE wide wide_splat(double value) { return value - (wide){0}; }

MN_INLINE wide wide_keep(wide_mask condition, wide value) {
  return (wide)(condition & (wide_mask)value);
}

MN_INLINE wide wide_choose(wide_mask condition, wide yes, wide no) {
  return (wide)((condition & (wide_mask)yes) | (~condition & (wide_mask)no));
}

MN_INLINE wide wide_abs(wide value) { return (wide)((wide_word)value & ~SIGN_BIT); }

MN_INLINE wide wide_copysign(wide size, wide sign) {
  return (wide)((wide_word)wide_abs(size) | ((wide_word)sign & SIGN_BIT));
}

#endif
