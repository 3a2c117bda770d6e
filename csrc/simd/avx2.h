// Eight floats with AVX2 and FMA.
#ifndef MN_SIMD_AVX2_H
#define MN_SIMD_AVX2_H

#include <immintrin.h>
#include <stdint.h>

typedef float real;
typedef int32_t real_bits;
enum { LANES = 8 };

#include "simd/vector.h"

MN_INLINE vec mul_add(vec a, vec b, vec c) { return _mm256_fmadd_ps(a, b, c); }

MN_INLINE vec mul_sub(vec a, vec b, vec c) { return _mm256_fnmadd_ps(a, b, c); }

MN_INLINE vec vec_sqrt(vec value) { return _mm256_sqrt_ps(value); }

MN_INLINE vec at_most(vec value, vec limit) { return _mm256_min_ps(limit, value); }

MN_INLINE vec at_least(vec value, vec limit) { return _mm256_max_ps(limit, value); }

MN_INLINE bool any_lane(mask m) { return _mm256_movemask_ps((vec)m) != 0; }

MN_INLINE vec load_n(const real *source, ptrdiff_t n) {
  static const int32_t window[2 * LANES] = {-1, -1, -1, -1, -1, -1, -1, -1};
  if (n >= LANES) {
    return load(source);
  }
  if (n <= 0) {
    return splat(0);
  }
  return _mm256_maskload_ps(source, _mm256_loadu_si256((const __m256i *)(window + LANES - n)));
}

// In pieces, because a masked store is microcoded on AMD.
MN_INLINE void store_n(real *target, vec value, ptrdiff_t n) {
  if (n >= LANES) {
    store(target, value);
    return;
  }
  if (n <= 0) {
    return;
  }
  __m128 rest = _mm256_castps256_ps128(value);
  if (n & 4) {
    _mm_storeu_ps(target, rest);
    rest = _mm256_extractf128_ps(value, 1);
    target += 4;
  }
  if (n & 2) {
    memcpy(target, &rest, 2 * sizeof(real));
    rest = _mm_movehl_ps(rest, rest);
    target += 2;
  }
  if (n & 1) {
    _mm_store_ss(target, rest);
  }
}

MN_INLINE vec zip_low(vec a, vec b) {
  return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x20);
}

MN_INLINE vec zip_high(vec a, vec b) {
  return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x31);
}

#define MN_OWN_PICK

MN_INLINE vec pick(vec value, mask index) {
  return _mm256_permutevar8x32_ps(value, (__m256i)index);
}

// Lanes 0, 3, 6 of a; 1, 4, 7 of b; 2, 5 of c.
MN_INLINE vec blend_thirds(vec a, vec b, vec c) {
  return _mm256_blend_ps(_mm256_blend_ps(a, b, 0x92), c, 0x24);
}

// Lane i takes lane (3 i + offset) mod 8.
MN_INLINE vec every_third(vec value, int offset) {
  return pick(value, lane_numbers() * 3 + offset);
}

MN_INLINE vec3 load3(const real *source, ptrdiff_t n) {
  const vec a = load_n(source, 3 * n);
  const vec b = load_n(source + 8, 3 * n - 8);
  const vec c = load_n(source + 16, 3 * n - 16);
  return (vec3){every_third(blend_thirds(a, b, c), 0), every_third(blend_thirds(c, a, b), 1),
                every_third(blend_thirds(b, c, a), 2)};
}

MN_INLINE void store3(real *target, vec3 value, ptrdiff_t n) {
  const vec x = every_third(value.x, 0);
  const vec y = every_third(value.y, 5);
  const vec z = every_third(value.z, 2);
  store_n(target, blend_thirds(x, y, z), 3 * n);
  store_n(target + 8, blend_thirds(z, x, y), 3 * n - 8);
  store_n(target + 16, blend_thirds(y, z, x), 3 * n - 16);
}

// rows[i] holds quadruples i and i + 4.
MN_INLINE quat transpose(const vec rows[4]) {
  const vec ab_low = _mm256_unpacklo_ps(rows[0], rows[1]);
  const vec ab_high = _mm256_unpackhi_ps(rows[0], rows[1]);
  const vec cd_low = _mm256_unpacklo_ps(rows[2], rows[3]);
  const vec cd_high = _mm256_unpackhi_ps(rows[2], rows[3]);
  return (quat){_mm256_shuffle_ps(ab_low, cd_low, 0x44), _mm256_shuffle_ps(ab_low, cd_low, 0xEE),
                _mm256_shuffle_ps(ab_high, cd_high, 0x44),
                _mm256_shuffle_ps(ab_high, cd_high, 0xEE)};
}

#define MN_SHUFFLED_LOADS

MN_INLINE vec unshuffled(vec value) {
  return pick(value, (lane_numbers() >> 1) + ((lane_numbers() & 1) << 2));
}

#define MN_OWN_QUADRUPLES

MN_INLINE void split_into_quadruples(quat columns, quadruple of_lane[LANES]) {
  const quat rows = transpose((const vec[]){columns.w, columns.x, columns.y, columns.z});
  const vec pairs[] = {rows.w, rows.x, rows.y, rows.z};
  for (int i = 0; i < 4; i++) {
    of_lane[i] = _mm256_castps256_ps128(pairs[i]);
    of_lane[i + 4] = _mm256_extractf128_ps(pairs[i], 1);
  }
}

// Zips cross the two halves of a vector, so these shuffle within halves and cross only once.
#define MN_OWN_WIDE_STORES

// Stores the low halves of `count` vectors, then their high halves: `elements` numbers in all.
MN_INLINE void store_halves(real *target, const vec *parts, ptrdiff_t count, ptrdiff_t elements) {
  for (ptrdiff_t i = 0; i < count; i += 2) {
    const ptrdiff_t low = 4 * i;
    const ptrdiff_t high = 4 * (count + i);
    store_n(target + low, _mm256_permute2f128_ps(parts[i], parts[i + 1], 0x20), elements - low);
    store_n(target + high, _mm256_permute2f128_ps(parts[i], parts[i + 1], 0x31), elements - high);
  }
}

MN_INLINE void store4(real *target, quat value, ptrdiff_t n) {
  const quat rows = transpose((const vec[]){value.w, value.x, value.y, value.z});
  store_halves(target, (const vec[]){rows.w, rows.x, rows.y, rows.z}, 4, 4 * n);
}

// Each half of a, b and c holds two pairs. Interleaves them: a b, c a, b c.
MN_INLINE void interleave_pairs(vec a, vec b, vec c, vec parts[3]) {
  parts[0] = _mm256_shuffle_ps(a, b, 0x44);
  parts[1] = _mm256_blend_ps(c, a, 0xCC);
  parts[2] = _mm256_shuffle_ps(b, c, 0xEE);
}

MN_INLINE void store6(real *target, vec6 value, ptrdiff_t n) {
  const vec3 a = value.first;
  const vec3 b = value.second;
  vec parts[6];
  interleave_pairs(_mm256_unpacklo_ps(a.x, a.y), _mm256_unpacklo_ps(a.z, b.x),
                   _mm256_unpacklo_ps(b.y, b.z), parts);
  interleave_pairs(_mm256_unpackhi_ps(a.x, a.y), _mm256_unpackhi_ps(a.z, b.x),
                   _mm256_unpackhi_ps(b.y, b.z), parts + 3);
  store_halves(target, parts, 6, 6 * n);
}

MN_INLINE __m128 load_quad(const real *source, int width) {
  return width == 4 ? _mm_loadu_ps(source) : _mm_maskload_ps(source, _mm_setr_epi32(-1, -1, -1, 0));
}

MN_INLINE quat gather(const void *base, const ptrdiff_t *index, ptrdiff_t stride, ptrdiff_t n,
                      int width) {
  vec rows[4];
  for (int i = 0; i < 4; i++) {
    rows[i] = _mm256_zextps128_ps256(load_quad(element_at(base, index[i], stride), width));
  }
  if (n > 4) {
    for (int i = 0; i < 4; i++) {
      rows[i] = _mm256_insertf128_ps(rows[i],
                                     load_quad(element_at(base, index[i + 4], stride), width), 1);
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

MN_INLINE quat load4(const real *source, ptrdiff_t n) {
  vec rows[4];
  for (ptrdiff_t i = 0; i < 4; i++) {
    rows[i] =
        _mm256_loadu2_m128(source + 4 * smaller(i + 4, n - 1), source + 4 * smaller(i, n - 1));
  }
  return transpose(rows);
}

#endif
