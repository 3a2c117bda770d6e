// 16-byte vectors for any CPU, of float or (with MN_DOUBLE) of double.
#ifndef MN_SIMD_GENERIC_H
#define MN_SIMD_GENERIC_H

#include <stdint.h>

#ifdef MN_DOUBLE
typedef double real;
typedef int64_t real_bits;
enum { LANES = 2 };
#define SCALAR_SQRT sqrt
#else
typedef float real;
typedef int32_t real_bits;
enum { LANES = 4 };
#define SCALAR_SQRT sqrtf
#endif

#include "simd/narrow.h"

MN_INLINE vec mul_add(vec a, vec b, vec c) { return a * b + c; }

MN_INLINE vec mul_sub(vec a, vec b, vec c) { return c - a * b; }

MN_INLINE vec vec_sqrt(vec value) {
  for (int lane = 0; lane < LANES; lane++) {
    value[lane] = SCALAR_SQRT(value[lane]);
  }
  return value;
}

MN_INLINE vec zip_from(vec a, vec b, int first) {
  vec result = {0};
  for (int lane = 0; lane < LANES; lane++) {
    result[lane] = (lane % 2 ? b : a)[first + lane / 2];
  }
  return result;
}

MN_INLINE vec zip_low(vec a, vec b) { return zip_from(a, b, 0); }

MN_INLINE vec zip_high(vec a, vec b) { return zip_from(a, b, LANES / 2); }

MN_INLINE vec3 load3(const real *source, ptrdiff_t n) {
  return n >= LANES ? load3_by_lane(source, LANES) : load3_by_lane(source, n);
}

MN_INLINE quat load4(const real *source, ptrdiff_t n) {
  return n >= LANES ? load4_by_lane(source, LANES) : load4_by_lane(source, n);
}

MN_INLINE void store3(real *target, vec3 value, ptrdiff_t n) { store3_by_lane(target, value, n); }

#endif
