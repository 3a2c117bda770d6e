// Two doubles, for NEON and for any CPU. Compilers find the vector instructions where there are
// any.
#ifndef MN_SIMD_WIDE_NARROW_H
#define MN_SIMD_WIDE_NARROW_H

#include "simd/wide.h"

#ifdef __aarch64__
#define MN_FUSES

MN_INLINE wide wide_mul_add(wide a, wide b, wide c) {
  return (wide){fma(a[0], b[0], c[0]), fma(a[1], b[1], c[1])};
}
#else
MN_INLINE wide wide_mul_add(wide a, wide b, wide c) { return a * b + c; }
#endif

MN_INLINE wide wide_sqrt(wide value) { return (wide){sqrt(value[0]), sqrt(value[1])}; }

MN_INLINE wide wide_at_most(wide value, wide limit) {
  return wide_choose((wide_mask)(limit < value), limit, value);
}

MN_INLINE wide wide_at_least(wide value, wide limit) {
  return wide_choose((wide_mask)(limit > value), limit, value);
}

#define ROUNDING(name)                                                                             \
  MN_INLINE vec vec_##name(vec x) {                                                                \
    return (vec){name##f(x[0]), name##f(x[1]), name##f(x[2]), name##f(x[3])};                      \
  }                                                                                                \
  MN_INLINE wide wide_##name(wide x) { return (wide){name(x[0]), name(x[1])}; }
ROUNDING(floor)
ROUNDING(ceil)
ROUNDING(trunc)
ROUNDING(rint)

MN_INLINE wide widened(half_vec value) { return __builtin_convertvector(value, wide); }

MN_INLINE half_vec narrowed(wide value) { return __builtin_convertvector(value, half_vec); }

MN_INLINE unsigned sign_bits(mask m) {
  const mask bits = (m >> 31) & (mask){1, 2, 4, 8};
  return (unsigned)(bits[0] + bits[1] + bits[2] + bits[3]);
}

MN_INLINE unsigned wide_sign_bits(wide_mask m) {
  return (unsigned)(m[0] < 0) | (unsigned)(m[1] < 0) << 1;
}

MN_INLINE vec by_bits(unsigned bits, int first, vec yes, vec no) {
  return choose((mask)(((int32_t)bits & ((mask){1, 2, 4, 8} << first)) != 0), yes, no);
}

MN_INLINE wide wide_by_bits(unsigned bits, int first, wide yes, wide no) {
  const mask halves = (mask)(((int32_t)bits & ((mask){1, 1, 2, 2} << first)) != 0);
  return wide_choose((wide_mask)halves, yes, no);
}

MN_INLINE wide wide_from_integers(wide_mask value) { return __builtin_convertvector(value, wide); }

MN_INLINE wide_mask truncated(wide value) { return truncated_by_lane(value); }

MN_INLINE wide_word low_product(wide_word a, wide_word b) {
  return (a & UINT32_MAX) * (b & UINT32_MAX);
}

MN_INLINE wide_pair load_pairs(char *const at[WIDE_LANES]) {
  const double *a = (const void *)at[0];
  const double *b = (const void *)at[1];
  return (wide_pair){{a[0], b[0]}, {a[1], b[1]}};
}

MN_INLINE void store_pairs(char *const at[WIDE_LANES], wide first, wide second) {
  for (int lane = 0; lane < WIDE_LANES; lane++) {
    memcpy(at[lane], (const double[]){first[lane], second[lane]}, 2 * sizeof(double));
  }
}

#endif
