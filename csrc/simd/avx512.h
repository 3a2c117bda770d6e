// Sixteen floats with AVX-512 (F, VL, DQ and BW): a humanoid's tracked bodies in one vector.
#ifndef MN_SIMD_AVX512_H
#define MN_SIMD_AVX512_H

#include <immintrin.h>
#include <stdint.h>

typedef float real;
typedef int32_t real_bits;
enum { LANES = 16 };
#define MN_CHEAP_MASKS

#include "simd/vector.h"

MN_INLINE vec mul_add(vec a, vec b, vec c) { return _mm512_fmadd_ps(a, b, c); }

MN_INLINE vec mul_sub(vec a, vec b, vec c) { return _mm512_fnmadd_ps(a, b, c); }

MN_INLINE vec vec_sqrt(vec value) { return _mm512_sqrt_ps(value); }

MN_INLINE vec at_most(vec value, vec limit) { return _mm512_min_ps(limit, value); }

MN_INLINE vec at_least(vec value, vec limit) { return _mm512_max_ps(limit, value); }

MN_INLINE bool any_lane(mask m) { return _mm512_movepi32_mask((__m512i)m) != 0; }

// Bit i is set if i < n, for n under LANES.
MN_INLINE __mmask16 first_bits(ptrdiff_t n) {
  return (__mmask16)_bzhi_u32(UINT32_MAX, (unsigned)(n < 0 ? 0 : n));
}

// Whole vectors go unmasked: AMD's hardware prefetcher does not follow masked accesses.
MN_INLINE vec load_n(const real *source, ptrdiff_t n) {
  return n >= LANES ? load(source) : (vec)_mm512_maskz_loadu_ps(first_bits(n), source);
}

MN_INLINE void store_n(real *target, vec value, ptrdiff_t n) {
  if (n >= LANES) {
    store(target, value);
  } else {
    _mm512_mask_storeu_ps(target, first_bits(n), value);
  }
}

// The part-th vector of a run of `count` elements.
MN_INLINE vec load_part(const real *source, ptrdiff_t count, ptrdiff_t part) {
  return load_n(source + part * LANES, count - part * LANES);
}

#define MN_OWN_PICK

MN_INLINE vec pick(vec value, mask index) { return _mm512_permutexvar_ps((__m512i)index, value); }

// Lanes of a (0 to 15) and b (16 to 31).
MN_INLINE vec pick2(vec a, vec b, mask index) {
  return _mm512_permutex2var_ps(a, (__m512i)index, b);
}

// The same, but the lanes marked in `from_c` come from c.
MN_INLINE vec pick3(vec3 parts, mask index, __mmask16 from_c) {
  return _mm512_mask_permutexvar_ps(pick2(parts.x, parts.y, index), from_c, (__m512i)index,
                                    parts.z);
}

MN_INLINE mask zip_index(void) { return (lane_numbers() >> 1) + ((lane_numbers() & 1) << 4); }

MN_INLINE vec zip_low(vec a, vec b) { return pick2(a, b, zip_index()); }

MN_INLINE vec zip_high(vec a, vec b) { return pick2(a, b, zip_index() + 8); }

MN_INLINE vec3 load3(const real *source, ptrdiff_t n) {
  const ptrdiff_t count = 3 * n;
  const vec3 parts = {load_part(source, count, 0), load_part(source, count, 1),
                      load_part(source, count, 2)};
  const mask index = lane_numbers() * 3;
  return (vec3){pick3(parts, index, 0xF800), pick3(parts, index + 1, 0xF800),
                pick3(parts, index + 2, 0xFC00)};
}

MN_INLINE void store3(real *target, vec3 value, ptrdiff_t n) {
  const mask first = {0, 16, 0, 1, 17, 1, 2, 18, 2, 3, 19, 3, 4, 20, 4, 5};
  const mask second = {21, 5, 6, 22, 6, 7, 23, 7, 8, 24, 8, 9, 25, 9, 10, 26};
  const mask third = {10, 11, 27, 11, 12, 28, 12, 13, 29, 13, 14, 30, 14, 15, 31, 15};
  store_n(target, pick3(value, first, 0x4924), 3 * n);
  store_n(target + 16, pick3(value, second, 0x2492), 3 * n - 16);
  store_n(target + 32, pick3(value, third, 0x9249), 3 * n - 32);
}

MN_INLINE quat load4(const real *source, ptrdiff_t n) {
  const ptrdiff_t count = 4 * n;
  const vec a = load_part(source, count, 0);
  const vec b = load_part(source, count, 1);
  const vec c = load_part(source, count, 2);
  const vec d = load_part(source, count, 3);
  const mask even = lane_numbers() * 2;
  const mask odd = even + 1;
  const vec wy_low = pick2(a, b, even);
  const vec xz_low = pick2(a, b, odd);
  const vec wy_high = pick2(c, d, even);
  const vec xz_high = pick2(c, d, odd);
  return (quat){pick2(wy_low, wy_high, even), pick2(xz_low, xz_high, even),
                pick2(wy_low, wy_high, odd), pick2(xz_low, xz_high, odd)};
}

// rows[i] holds quadruples i, i + 4, i + 8 and i + 12.
MN_INLINE quat transpose(const vec rows[4]) {
  const vec ab_low = _mm512_unpacklo_ps(rows[0], rows[1]);
  const vec ab_high = _mm512_unpackhi_ps(rows[0], rows[1]);
  const vec cd_low = _mm512_unpacklo_ps(rows[2], rows[3]);
  const vec cd_high = _mm512_unpackhi_ps(rows[2], rows[3]);
  return (quat){_mm512_shuffle_ps(ab_low, cd_low, 0x44), _mm512_shuffle_ps(ab_low, cd_low, 0xEE),
                _mm512_shuffle_ps(ab_high, cd_high, 0x44),
                _mm512_shuffle_ps(ab_high, cd_high, 0xEE)};
}

#define MN_SHUFFLED_LOADS

MN_INLINE vec unshuffled(vec value) {
  return pick(value, (lane_numbers() >> 2) + ((lane_numbers() & 3) << 2));
}

MN_INLINE __m128 load_quad(const real *source, int width) {
  return width == 4 ? _mm_loadu_ps(source) : _mm_maskz_loadu_ps(0x7, source);
}

// Narrow loads, which seldom cross a cache line; hardware gathers are slower.
MN_INLINE quat gather(const void *base, const ptrdiff_t *index, ptrdiff_t stride, ptrdiff_t n,
                      int width) {
  vec rows[4];
#pragma GCC unroll 4
  for (int i = 0; i < 4; i++) {
    rows[i] = _mm512_zextps128_ps512(load_quad(element_at(base, index[i], stride), width));
    if (n > 4) {
      rows[i] =
          _mm512_insertf32x4(rows[i], load_quad(element_at(base, index[i + 4], stride), width), 1);
    }
    if (n > 8) {
      rows[i] =
          _mm512_insertf32x4(rows[i], load_quad(element_at(base, index[i + 8], stride), width), 2);
      rows[i] =
          _mm512_insertf32x4(rows[i], load_quad(element_at(base, index[i + 12], stride), width), 3);
    }
  }
  return transpose(rows);
}

MN_INLINE vec3 gather3(const void *base, const ptrdiff_t *index, ptrdiff_t stride, ptrdiff_t n) {
  const quat parts = gather(base, index, stride, n, 3);
  return (vec3){parts.w, parts.x, parts.y};
}

MN_INLINE quat gather4(const void *base, const ptrdiff_t *index, ptrdiff_t stride, ptrdiff_t n) {
  return gather(base, index, stride, n, 4);
}

#endif
