// Vector types, and the operations that need no intrinsics. An instruction set's header defines
// `real`, `real_bits` and LANES, includes this file, and adds:
//
// - mul_add, mul_sub, vec_sqrt: c + a b, c - a b, square root.
// - at_most, at_least: limit one side. NaN in the value passes; NaN in the limit is ignored.
// - load_n, store_n: the first n elements, for any n. A load fills the rest with zeros.
// - any_lane: whether a mask is set anywhere.
// - zip_low, zip_high: interleave two vectors.
// - load3, load4, store3: n packed triples or quadruples <-> one vector per component.
// - gather3, gather4: the same, from base + index[lane] * stride bytes.
//
// It may also define MN_CHEAP_MASKS (see spans.h), MN_OWN_WIDE_STORES with store4 and store6,
// MN_OWN_QUADRUPLES with split_into_quadruples, MN_OWN_PICK with pick, and MN_SHUFFLED_LOADS with
// transpose and unshuffled.
//
// No load touches memory past its n elements. After load3, load4 and the gathers, lanes from n on
// hold anything. A gather's index has LANES valid entries whatever n is.
#ifndef MN_SIMD_VECTOR_H
#define MN_SIMD_VECTOR_H

#include <float.h>
#include <math.h>

#include "runtime/array.h"

typedef real vec __attribute__((vector_size(LANES * sizeof(real))));
typedef real_bits mask __attribute__((vector_size(LANES * sizeof(real))));
typedef real quadruple __attribute__((vector_size(4 * sizeof(real))));

typedef struct {
  vec x, y, z;
} vec3;

typedef struct {
  vec w, x, y, z;
} quat;

// Six numbers for each lane: `first`, then `second`.
typedef struct {
  vec3 first, second;
} vec6;

// Subtracting zero, unlike adding it, keeps the sign of -0.
MN_INLINE vec splat(real value) { return value - (vec){0}; }

MN_INLINE mask lane_numbers(void) {
  static const real_bits numbers[MN_MAX_LANES] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                  8, 9, 10, 11, 12, 13, 14, 15};
  mask result;
  memcpy(&result, numbers, sizeof result);
  return result;
}

MN_INLINE vec load(const real *source) {
  vec result;
  memcpy(&result, source, sizeof result);
  return result;
}

MN_INLINE void store(real *target, vec value) { memcpy(target, &value, sizeof value); }

MN_INLINE vec keep(mask condition, vec value) { return (vec)(condition & (mask)value); }

MN_INLINE vec choose(mask condition, vec yes, vec no) {
  return (vec)((condition & (mask)yes) | (~condition & (mask)no));
}

MN_INLINE vec keep_first(vec value, ptrdiff_t n) {
  return keep((mask)(lane_numbers() < (real_bits)n), value);
}

MN_INLINE vec vec_abs(vec value) { return keep(~(mask)splat((real)-0.0), value); }

MN_INLINE const real *element_at(const void *base, ptrdiff_t index, ptrdiff_t stride) {
  return (const real *)((const char *)base + index * stride);
}

#define UNROLLED(i, count) _Pragma("GCC unroll 32") for (ptrdiff_t i = 0; (i) < (count); (i)++)

#endif
