// Four floats on AArch64.
#ifndef MN_SIMD_NEON_H
#define MN_SIMD_NEON_H

#include <arm_neon.h>

typedef float real;
typedef int32_t real_bits;
enum { LANES = 4 };

#include "simd/narrow.h"

MN_INLINE vec mul_add(vec a, vec b, vec c) { return vfmaq_f32(c, a, b); }

MN_INLINE vec mul_sub(vec a, vec b, vec c) { return vfmsq_f32(c, a, b); }

MN_INLINE vec vec_sqrt(vec value) { return vsqrtq_f32(value); }

MN_INLINE vec zip_low(vec a, vec b) { return vzip1q_f32(a, b); }

MN_INLINE vec zip_high(vec a, vec b) { return vzip2q_f32(a, b); }

MN_INLINE vec3 load3(const real *source, ptrdiff_t n) {
  if (n < LANES) {
    return load3_by_lane(source, n);
  }
  const float32x4x3_t parts = vld3q_f32(source);
  return (vec3){parts.val[0], parts.val[1], parts.val[2]};
}

MN_INLINE quat load4(const real *source, ptrdiff_t n) {
  if (n < LANES) {
    return load4_by_lane(source, n);
  }
  const float32x4x4_t parts = vld4q_f32(source);
  return (quat){parts.val[0], parts.val[1], parts.val[2], parts.val[3]};
}

MN_INLINE void store3(real *target, vec3 value, ptrdiff_t n) {
  if (n < LANES) {
    store3_by_lane(target, value, n);
    return;
  }
  const float32x4x3_t parts = {{value.x, value.y, value.z}};
  vst3q_f32(target, parts);
}

#endif
