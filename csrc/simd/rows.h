// Moving between rows in memory and lanes, on top of any instruction set's vocabulary.
#ifndef MN_SIMD_ROWS_H
#define MN_SIMD_ROWS_H

#include "simd/prefetch.h"
#include "simd/spans.h"

// Where the last vector of a run starts. It may be partial; those before it are full.
MN_INLINE ptrdiff_t last_vector(ptrdiff_t count) { return (count - 1) / LANES * LANES; }

#ifndef MN_OWN_WIDE_STORES
MN_INLINE void store4(real *target, quat value, ptrdiff_t n) {
  const ptrdiff_t width = LANES;
  const vec wy_low = zip_low(value.w, value.y);
  const vec xz_low = zip_low(value.x, value.z);
  const vec wy_high = zip_high(value.w, value.y);
  const vec xz_high = zip_high(value.x, value.z);
  store_n(target, zip_low(wy_low, xz_low), 4 * n);
  store_n(target + width, zip_high(wy_low, xz_low), 4 * n - width);
  store_n(target + 2 * width, zip_low(wy_high, xz_high), 4 * n - 2 * width);
  store_n(target + 3 * width, zip_high(wy_high, xz_high), 4 * n - 3 * width);
}

MN_INLINE void store6(real *target, vec6 value, ptrdiff_t n) {
  const vec3 a = value.first;
  const vec3 b = value.second;
  const ptrdiff_t width = LANES;
  store3(target, (vec3){zip_low(a.x, b.x), zip_low(a.y, b.y), zip_low(a.z, b.z)}, 2 * n);
  store3(target + 3 * width, (vec3){zip_high(a.x, b.x), zip_high(a.y, b.y), zip_high(a.z, b.z)},
         2 * n - width);
}
#endif

// LANES packed quadruples, in whichever order of lanes is quickest. `unshuffled` puts a result that
// was computed from them back in order.
#ifdef MN_SHUFFLED_LOADS
MN_INLINE quat load4_shuffled(const real *source) {
  const ptrdiff_t width = LANES;
  return transpose((const vec[]){load(source), load(source + width), load(source + 2 * width),
                                 load(source + 3 * width)});
}
#else
MN_INLINE quat load4_shuffled(const real *source) { return load4(source, LANES); }

MN_INLINE vec unshuffled(vec value) { return value; }
#endif

#ifndef MN_OWN_PICK
// Lane i of the result is lane index[i] of the value.
MN_INLINE vec pick(vec value, mask index) {
  vec result = {0};
  for (int lane = 0; lane < LANES; lane++) {
    result[lane] = value[index[lane]];
  }
  return result;
}
#endif

// Four numbers for each lane, as they lie in memory.
typedef struct {
  quadruple of_lane[LANES];
} quadruples;

MN_INLINE quadruples quadruples_of(quat columns) {
  quadruples result;
#ifdef MN_OWN_QUADRUPLES
  split_into_quadruples(columns, result.of_lane);
#else
  store4((real *)result.of_lane, columns, LANES);
#endif
  return result;
}

// Up to LANES rows of an array, one for each lane. Spare lanes repeat the last row.
typedef struct {
  ptrdiff_t index[LANES];
  ptrdiff_t count;
} block;

MN_INLINE block block_at(ptrdiff_t first, ptrdiff_t end) {
  block result = {.count = smaller(end - first, LANES)};
  for (int lane = 0; lane < LANES; lane++) {
    result.index[lane] = smaller(first + lane, end - 1);
  }
  return result;
}

enum { MOST_BLOCK_VECTORS = 64 };

// Whether a whole block's bodies, of `width` numbers each, lie end to end and fit our buffers.
MN_INLINE bool is_flat_run(mn_array array, ptrdiff_t n, ptrdiff_t width, ptrdiff_t bodies) {
  return n == LANES && bodies <= MOST_BLOCK_VECTORS &&
         array.stride == width * bodies * (ptrdiff_t)sizeof(real);
}

MN_INLINE vec3 vector_of_each(mn_array array, const block *rows, ptrdiff_t body) {
  return gather3((const real *)array.data + 3 * body, rows->index, array.stride, rows->count);
}

MN_INLINE quat quaternion_of_each(mn_array array, const block *rows, ptrdiff_t body) {
  return gather4((const real *)array.data + 4 * body, rows->index, array.stride, rows->count);
}

// The i-th (N,) column of an (N, M) array.
MN_INLINE mn_array column(mn_array array, ptrdiff_t i) {
  array.data += i * array.spacing;
  return array;
}

// Lane i goes to env first + i of an (N,) array.
MN_INLINE void store_each(mn_array out, ptrdiff_t first, vec value, ptrdiff_t n) {
  if (out.stride == sizeof(real)) {
    store_n(row(out, first), value, n);
    return;
  }
  for (ptrdiff_t lane = 0; lane < n; lane++) {
    *(real *)row(out, first + lane) = value[lane];
  }
}

// Row i of `packed` goes to env first + i, from element `offset` on.
MN_INLINE void store_rows(mn_array out, ptrdiff_t first, ptrdiff_t offset, const real *packed,
                          ptrdiff_t width, ptrdiff_t n) {
  for (ptrdiff_t lane = 0; lane < n; lane++) {
    memcpy((real *)row(out, first + lane) + offset, packed + lane * width,
           (size_t)width * sizeof(real));
  }
}

typedef enum { SUM, LARGEST } reduction;

MN_INLINE vec combine(reduction how, vec a, vec b) { return how == SUM ? a + b : at_least(a, b); }

MN_INLINE vec fold(reduction how, vec a, vec b) {
  return combine(how, zip_low(a, b), zip_high(a, b));
}

// Unrolled: as a loop it becomes a string instruction, which is slow to start.
MN_INLINE void clear_parts(vec parts[LANES]) {
#pragma GCC unroll 16
  for (int lane = 0; lane < LANES; lane++) {
    parts[lane] = splat(0);
  }
}

// Lane i of the result reduces parts[i]. Each lane sees the same order of operations, so an env's
// bits do not depend on its place in the batch. Overwrites `parts`.
MN_INLINE vec reduce_each(reduction how, vec parts[LANES], ptrdiff_t n) {
  if (n < LANES) {
#pragma GCC unroll 16
    for (int lane = 0; lane < LANES; lane++) {
      parts[lane] = lane < n ? parts[lane] : splat(0);
    }
  }
#pragma GCC unroll 4
  for (int half = LANES / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
    for (int i = 0; i < half; i++) {
      parts[i] = fold(how, parts[i], parts[i + half]);
    }
  }
  return parts[0];
}

MN_INLINE real largest_of(vec parts) {
#pragma GCC unroll 4
  for (int half = LANES / 2; half > 0; half /= 2) {
    parts = fold(LARGEST, parts, parts);
  }
  return parts[0];
}

#endif
