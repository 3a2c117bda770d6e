// Four doubles with AVX2 and FMA.
#ifndef MN_SIMD_WIDE_AVX2_H
#define MN_SIMD_WIDE_AVX2_H

#include "simd/avx2.h"
#include "simd/wide.h"

#define MN_FUSES

MN_INLINE wide wide_mul_add(wide a, wide b, wide c) { return _mm256_fmadd_pd(a, b, c); }

MN_INLINE wide wide_sqrt(wide value) { return _mm256_sqrt_pd(value); }

MN_INLINE wide wide_at_most(wide value, wide limit) { return _mm256_min_pd(limit, value); }

MN_INLINE wide wide_at_least(wide value, wide limit) { return _mm256_max_pd(limit, value); }

#define ROUNDING(name, mode)                                                                       \
  MN_INLINE vec vec_##name(vec x) { return _mm256_round_ps(x, (mode) | _MM_FROUND_NO_EXC); }       \
  MN_INLINE wide wide_##name(wide x) { return _mm256_round_pd(x, (mode) | _MM_FROUND_NO_EXC); }
ROUNDING(floor, _MM_FROUND_TO_NEG_INF)
ROUNDING(ceil, _MM_FROUND_TO_POS_INF)
ROUNDING(trunc, _MM_FROUND_TO_ZERO)
ROUNDING(rint, _MM_FROUND_CUR_DIRECTION)

MN_INLINE wide widened(half_vec value) { return _mm256_cvtps_pd(value); }

MN_INLINE half_vec narrowed(wide value) { return _mm256_cvtpd_ps(value); }

MN_INLINE unsigned sign_bits(mask m) { return (unsigned)_mm256_movemask_ps((vec)m); }

MN_INLINE unsigned wide_sign_bits(wide_mask m) { return (unsigned)_mm256_movemask_pd((wide)m); }

MN_INLINE vec by_bits(unsigned bits, int first, vec yes, vec no) {
  const mask shifts = 31 - first - lane_numbers();
  return _mm256_blendv_ps(no, yes,
                          (vec)_mm256_sllv_epi32(_mm256_set1_epi32((int)bits), (__m256i)shifts));
}

MN_INLINE wide wide_by_bits(unsigned bits, int first, wide yes, wide no) {
  const wide_mask shifts = 63 - first - (wide_mask){0, 1, 2, 3};
  return _mm256_blendv_pd(no, yes,
                          (wide)_mm256_sllv_epi64(_mm256_set1_epi32((int)bits), (__m256i)shifts));
}

// Each half goes into the low bits of a double whose last place is worth that half's.
MN_INLINE wide wide_from_integers(wide_mask value) {
  const wide high = (wide)(((wide_word)value >> 32) ^ 0x4530000080000000U);
  const wide low = (wide)(((wide_word)value & UINT32_MAX) | 0x4330000000000000U);
  return (high - (0x1p84 + 0x1p63 + 0x1p52)) + low;
}

MN_INLINE wide_mask truncated(wide value) {
  if (__builtin_expect(wide_sign_bits((wide_mask)(wide_abs(value) < 0x1p51)) != 0xF, false)) {
    return truncated_by_lane(value);
  }
  const wide rounder = wide_splat(0x1.8p52);
  return (wide_mask)(wide_trunc(value) + rounder) - (wide_mask)rounder;
}

MN_INLINE wide_word low_product(wide_word a, wide_word b) {
  return (wide_word)_mm256_mul_epu32((__m256i)a, (__m256i)b);
}

// Four loads, because a gather is slow on many CPUs.
MN_INLINE wide looked_up(const double *table, unsigned length, wide_word index) {
  index &= length - 1;
  return (wide){table[index[0]], table[index[1]], table[index[2]], table[index[3]]};
}

MN_INLINE wide_pair load_pairs(char *const at[WIDE_LANES]) {
  const wide even = _mm256_loadu2_m128d((const void *)at[2], (const void *)at[0]);
  const wide odd = _mm256_loadu2_m128d((const void *)at[3], (const void *)at[1]);
  return (wide_pair){_mm256_unpacklo_pd(even, odd), _mm256_unpackhi_pd(even, odd)};
}

MN_INLINE void store_pairs(char *const at[WIDE_LANES], wide first, wide second) {
  _mm256_storeu2_m128d((void *)at[2], (void *)at[0], _mm256_unpacklo_pd(first, second));
  _mm256_storeu2_m128d((void *)at[3], (void *)at[1], _mm256_unpackhi_pd(first, second));
}

#endif
