// Vector and quaternion algebra, lane by lane. A lane may be a body or an env.
#ifndef MN_SIMD_QUATERNION_H
#define MN_SIMD_QUATERNION_H

#include "simd/math.h"
#include "simd/rows.h"

MN_INLINE vec3 subtract(vec3 a, vec3 b) { return (vec3){a.x - b.x, a.y - b.y, a.z - b.z}; }

MN_INLINE vec3 add(vec3 a, vec3 b) { return (vec3){a.x + b.x, a.y + b.y, a.z + b.z}; }

MN_INLINE vec norm_squared(vec3 v) { return mul_add(v.z, v.z, mul_add(v.y, v.y, v.x * v.x)); }

MN_INLINE vec distance_squared(vec3 a, vec3 b) { return norm_squared(subtract(a, b)); }

MN_INLINE vec3 cross(vec3 a, vec3 b) {
  return (vec3){mul_sub(a.z, b.y, a.y * b.z), mul_sub(a.x, b.z, a.z * b.x),
                mul_sub(a.y, b.x, a.x * b.y)};
}

// The squared distances between n pairs of packed vectors. Subtracting first halves the shuffles.
MN_INLINE vec load_distances_squared(const real *a, const real *b, ptrdiff_t n) {
  real gaps[3 * LANES];
  for (ptrdiff_t i = 0; i < 3 * (ptrdiff_t)LANES; i += LANES) {
    store(gaps + i, load_n(a + i, 3 * n - i) - load_n(b + i, 3 * n - i));
  }
  return norm_squared(load3(gaps, LANES));
}

MN_INLINE vec3 splat3(const real *v) { return (vec3){splat(v[0]), splat(v[1]), splat(v[2])}; }

MN_INLINE quat splat4(const real *q) {
  return (quat){splat(q[0]), splat(q[1]), splat(q[2]), splat(q[3])};
}

// Four components that were loaded in xyzw order.
MN_INLINE quat from_xyzw(quat stored) { return (quat){stored.z, stored.w, stored.x, stored.y}; }

MN_INLINE quat in_order(bool xyzw, quat stored) { return xyzw ? from_xyzw(stored) : stored; }

MN_INLINE vec length_squared(quat q) { return q.w * q.w + norm_squared((vec3){q.x, q.y, q.z}); }

MN_INLINE quat scaled(quat q, vec by) { return (quat){q.w * by, q.x * by, q.y * by, q.z * by}; }

MN_INLINE quat normalised(quat q) { return scaled(q, 1 / vec_sqrt(length_squared(q))); }

MN_INLINE quat conjugate(quat q) { return (quat){q.w, -q.x, -q.y, -q.z}; }

// a * b, or ~a * b, with the signs folded into the multiply-adds.
MN_INLINE quat product(quat a, bool conjugated, quat b) {
#define PLUS(p, q, sum) (conjugated ? mul_sub(p, q, sum) : mul_add(p, q, sum))
#define MINUS(p, q, sum) (conjugated ? mul_add(p, q, sum) : mul_sub(p, q, sum))
  return (quat){MINUS(a.z, b.z, MINUS(a.y, b.y, MINUS(a.x, b.x, a.w * b.w))),
                MINUS(a.z, b.y, PLUS(a.y, b.z, PLUS(a.x, b.w, a.w * b.x))),
                MINUS(a.x, b.z, PLUS(a.z, b.x, PLUS(a.y, b.w, a.w * b.y))),
                MINUS(a.y, b.x, PLUS(a.x, b.y, PLUS(a.z, b.w, a.w * b.z)))};
#undef PLUS
#undef MINUS
}

MN_INLINE quat multiply(quat a, quat b) { return product(a, false, b); }

// b, as the frame a sees it.
MN_INLINE quat relative(quat a, quat b) { return product(a, true, b); }

// A world vector in the frame of the unit quaternion q.
MN_INLINE vec3 into_frame(quat q, vec3 v) {
  const vec3 axis = {q.x, q.y, q.z};
  const vec3 half = cross(v, axis);
  const vec3 t = add(half, half);
  return add((vec3){mul_add(q.w, t.x, v.x), mul_add(q.w, t.y, v.y), mul_add(q.w, t.z, v.z)},
             cross(t, axis));
}

typedef enum {
  FIRST_TWO_COLUMNS, // R00 R01 R10 R11 R20 R21: UniLab, mjlab, BeyondMimic
  FIRST_TWO_ROWS,    // R00 R01 R02 R10 R11 R12: MotrixLab
} rotation_layout;

MN_INLINE vec6 six_numbers(quat q, rotation_layout layout) {
  const vec one = splat(1);
  const vec3 twice = {q.x + q.x, q.y + q.y, q.z + q.z};
  const vec r00 = one - mul_add(twice.y, q.y, twice.z * q.z);
  const vec r11 = one - mul_add(twice.x, q.x, twice.z * q.z);
  const vec r01 = mul_add(twice.x, q.y, -(twice.z * q.w));
  const vec r10 = mul_add(twice.x, q.y, twice.z * q.w);
  const vec sign = splat(layout == FIRST_TWO_ROWS ? -1 : 1);
  const vec r20_or_r02 = mul_add(twice.x, q.z, -sign * (twice.y * q.w));
  const vec r21_or_r12 = mul_add(twice.y, q.z, sign * (twice.x * q.w));
  if (layout == FIRST_TWO_ROWS) {
    return (vec6){{r00, r01, r20_or_r02}, {r10, r11, r21_or_r12}};
  }
  return (vec6){{r00, r01, r10}, {r11, r20_or_r02, r21_or_r12}};
}

// With r = ~a * b. The two agree on unit quaternions, and neither normalises.
typedef enum {
  BY_ATAN2, // UniLab: 2 atan2(|r.xyz|, min(|r.w|, 1))
  BY_ASIN,  // MotrixLab: 2 asin(min(|r.xyz|, 1))
} angle_form;

// The angle comes in two stages. Together they are one chain of dependent instructions, too long
// for the CPU to overlap with the next env's, so batched callers run each stage over a block.
typedef struct {
  vec sine_squared, cosine;
} half_angle;

MN_INLINE half_angle half_angle_between(quat a, quat b, angle_form form) {
  const vec one = splat(1);
  const quat r = relative(a, b);
  const vec sine_squared = norm_squared((vec3){r.x, r.y, r.z});
  if (form == BY_ASIN) {
    const vec clamped = at_most(sine_squared, one);
    return (half_angle){clamped, vec_sqrt(one - clamped)};
  }
  return (half_angle){sine_squared, at_most(vec_abs(r.w), one)};
}

MN_INLINE vec whole_angle_squared(half_angle half) {
  return double_angle_squared(half.sine_squared, half.cosine);
}

// The second stage for a block. Vectors with a wide angle are redone afterwards, since a branch on
// each one would often be mispredicted.
MN_INLINE void whole_angles_squared(const half_angle *halves, ptrdiff_t count, vec *squares) {
  uint64_t to_redo = 0;
  for (ptrdiff_t i = 0; i < count; i++) {
    mask wide;
    squares[i] = narrow_double_angle_squared(halves[i].sine_squared, halves[i].cosine, &wide);
    to_redo |= (uint64_t)any_lane(wide) << i;
  }
  for (; to_redo; to_redo &= to_redo - 1) {
    const int i = __builtin_ctzll(to_redo);
    squares[i] = whole_angle_squared(halves[i]);
  }
}

MN_INLINE vec angle_squared(quat a, quat b, angle_form form) {
  return whole_angle_squared(half_angle_between(a, b, form));
}

#endif
