// Eight doubles with AVX-512.
#ifndef MN_SIMD_WIDE_AVX512_H
#define MN_SIMD_WIDE_AVX512_H

#include "simd/avx512.h"
#include "simd/wide.h"

#define MN_FUSES

MN_INLINE wide wide_mul_add(wide a, wide b, wide c) { return _mm512_fmadd_pd(a, b, c); }

MN_INLINE wide wide_sqrt(wide value) { return _mm512_sqrt_pd(value); }

MN_INLINE wide wide_at_most(wide value, wide limit) { return _mm512_min_pd(limit, value); }

MN_INLINE wide wide_at_least(wide value, wide limit) { return _mm512_max_pd(limit, value); }

#define ROUNDING(name, mode)                                                                       \
  MN_INLINE vec vec_##name(vec x) { return _mm512_roundscale_ps(x, (mode) | _MM_FROUND_NO_EXC); }  \
  MN_INLINE wide wide_##name(wide x) { return _mm512_roundscale_pd(x, (mode) | _MM_FROUND_NO_EXC); }
ROUNDING(floor, _MM_FROUND_TO_NEG_INF)
ROUNDING(ceil, _MM_FROUND_TO_POS_INF)
ROUNDING(trunc, _MM_FROUND_TO_ZERO)
ROUNDING(rint, _MM_FROUND_CUR_DIRECTION)

MN_INLINE wide widened(half_vec value) { return _mm512_cvtps_pd(value); }

MN_INLINE half_vec narrowed(wide value) { return _mm512_cvtpd_ps(value); }

MN_INLINE unsigned sign_bits(mask m) { return _mm512_movepi32_mask((__m512i)m); }

MN_INLINE unsigned wide_sign_bits(wide_mask m) { return _mm512_movepi64_mask((__m512i)m); }

MN_INLINE vec by_bits(unsigned bits, int first, vec yes, vec no) {
  return _mm512_mask_blend_ps((__mmask16)(bits >> first), no, yes);
}

MN_INLINE wide wide_by_bits(unsigned bits, int first, wide yes, wide no) {
  return _mm512_mask_blend_pd((__mmask8)(bits >> first), no, yes);
}

MN_INLINE wide wide_from_integers(wide_mask value) { return __builtin_convertvector(value, wide); }

MN_INLINE wide_mask truncated(wide value) { return (wide_mask)_mm512_cvttpd_epi64(value); }

MN_INLINE wide_word low_product(wide_word a, wide_word b) {
  return (wide_word)_mm512_mul_epu32((__m512i)a, (__m512i)b);
}

MN_INLINE wide one_of_16(const double *table, wide_word index) {
  return _mm512_permutex2var_pd(_mm512_loadu_pd(table), (__m512i)index, _mm512_loadu_pd(table + 8));
}

MN_INLINE wide looked_up(const double *table, unsigned length, wide_word index) {
  const wide low = one_of_16(table, index);
  const __mmask8 is_high = _mm512_test_epi64_mask((__m512i)index, _mm512_set1_epi64(16));
  return length == 16 ? low
                      : (wide)_mm512_mask_blend_pd(is_high, low, one_of_16(table + 16, index));
}

// The pairs at every second address.
MN_INLINE wide four_pairs(char *const *at) {
  const __m256d low = _mm256_loadu2_m128d((const void *)at[2], (const void *)at[0]);
  const __m256d high = _mm256_loadu2_m128d((const void *)at[6], (const void *)at[4]);
  return _mm512_insertf64x4(_mm512_castpd256_pd512(low), high, 1);
}

MN_INLINE wide_pair load_pairs(char *const at[WIDE_LANES]) {
  const wide even = four_pairs(at);
  const wide odd = four_pairs(at + 1);
  return (wide_pair){_mm512_unpacklo_pd(even, odd), _mm512_unpackhi_pd(even, odd)};
}

MN_INLINE void put_four_pairs(char *const *at, wide pairs) {
  _mm256_storeu2_m128d((void *)at[2], (void *)at[0], _mm512_castpd512_pd256(pairs));
  _mm256_storeu2_m128d((void *)at[6], (void *)at[4], _mm512_extractf64x4_pd(pairs, 1));
}

MN_INLINE void store_pairs(char *const at[WIDE_LANES], wide first, wide second) {
  put_four_pairs(at, _mm512_unpacklo_pd(first, second));
  put_four_pairs(at + 1, _mm512_unpackhi_pd(first, second));
}

#endif
