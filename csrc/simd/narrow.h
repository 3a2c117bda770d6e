// The operations that the 16-byte sets share, in portable C.
#ifndef MN_SIMD_NARROW_H
#define MN_SIMD_NARROW_H

#include "simd/vector.h"

MN_INLINE vec at_most(vec value, vec limit) { return choose((mask)(limit < value), limit, value); }

MN_INLINE vec at_least(vec value, vec limit) { return choose((mask)(limit > value), limit, value); }

MN_INLINE bool any_lane(mask m) {
  real_bits any = 0;
  for (int lane = 0; lane < LANES; lane++) {
    any |= m[lane];
  }
  return any != 0;
}

MN_INLINE vec load_n(const real *source, ptrdiff_t n) {
  if (n >= LANES) {
    return load(source);
  }
  vec result = {0};
  for (int lane = 0; lane < LANES - 1; lane++) {
    result[lane] = lane < n ? source[lane] : 0;
  }
  return result;
}

MN_INLINE void store_n(real *target, vec value, ptrdiff_t n) {
  if (n >= LANES) {
    store(target, value);
    return;
  }
  for (int lane = 0; lane < LANES - 1; lane++) {
    if (lane < n) {
      target[lane] = value[lane];
    }
  }
}

MN_INLINE vec gather1(const void *base, const ptrdiff_t *index, ptrdiff_t stride, int component) {
  vec result = {0};
  for (int lane = 0; lane < LANES; lane++) {
    result[lane] = element_at(base, index[lane], stride)[component];
  }
  return result;
}

MN_INLINE vec3 gather3(const void *base, const ptrdiff_t *index, ptrdiff_t stride, ptrdiff_t n) {
  (void)n;
  return (vec3){gather1(base, index, stride, 0), gather1(base, index, stride, 1),
                gather1(base, index, stride, 2)};
}

MN_INLINE quat gather4(const void *base, const ptrdiff_t *index, ptrdiff_t stride, ptrdiff_t n) {
  const vec3 first = gather3(base, index, stride, n);
  return (quat){first.x, first.y, first.z, gather1(base, index, stride, 3)};
}

// load3, load4 and store3, one element at a time. Spare lanes repeat the first element.
MN_INLINE vec load_component(const real *source, ptrdiff_t width, ptrdiff_t n) {
  vec result = {0};
  for (int lane = 0; lane < LANES; lane++) {
    result[lane] = source[lane < n ? lane * width : 0];
  }
  return result;
}

MN_INLINE vec3 load3_by_lane(const real *source, ptrdiff_t n) {
  return (vec3){load_component(source, 3, n), load_component(source + 1, 3, n),
                load_component(source + 2, 3, n)};
}

MN_INLINE quat load4_by_lane(const real *source, ptrdiff_t n) {
  return (quat){load_component(source, 4, n), load_component(source + 1, 4, n),
                load_component(source + 2, 4, n), load_component(source + 3, 4, n)};
}

MN_INLINE void store3_by_lane(real *target, vec3 value, ptrdiff_t n) {
  for (ptrdiff_t lane = 0; lane < LANES; lane++) {
    if (lane < n) {
      target[3 * lane] = value.x[lane];
      target[3 * lane + 1] = value.y[lane];
      target[3 * lane + 2] = value.z[lane];
    }
  }
}

#endif
