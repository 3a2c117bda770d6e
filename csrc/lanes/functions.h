// What the formulas in list.h call. A lane that a polynomial cannot serve goes to the C library on
// its own, so an env's bits do not depend on its neighbours.
#ifndef MN_LANES_FUNCTIONS_H
#define MN_LANES_FUNCTIONS_H

#include "simd/math.h"

#define HALF_PI 1.57079637F

MN_INLINE double product_in(bool float32, double a, double b) {
  return float32 ? (double)(float)(a * b) : a * b;
}

// With each of Numba's roundings, and its limit on the exponent.
MN_INLINE double power_by_squaring(double base, uint64_t exponent, bool float32) {
  const bool inverse = (int64_t)exponent < 0;
  uint64_t count = inverse ? -exponent : exponent;
  if (count > 0x10000) {
    return pow(base, (double)(int64_t)exponent);
  }
  double result = 1;
  for (; count; count >>= 1) {
    result = count & 1 ? product_in(float32, result, base) : result;
    base = product_in(float32, base, base);
  }
  return inverse ? 1 / result : result;
}

// The product is exact, even where it is beyond a float's range.
MN_INLINE vec plus_scaled(vec a, vec power_of_two, vec b) {
#ifdef MN_FUSES
  return mul_add(power_of_two, b, a);
#else
  for (int lane = 0; lane < LANES; lane++) {
    a[lane] = (float)((double)a[lane] + (double)power_of_two[lane] * (double)b[lane]);
  }
  return a;
#endif
}

MN_INLINE vec with_sign_of(vec sign, vec magnitude) {
  return (vec)((mask)magnitude | ((mask)sign & (mask)splat(-0.0F)));
}

// The power of two comes in two halves, so that results can be subnormal or infinite.
MN_INLINE vec vec_exp(vec x) {
  const vec lowest = splat(-104);
  const vec bounded = keep(~(mask)(x < lowest), at_most(x, splat(89)));
  const exp_parts parts = split_exp(bounded);
  const mask half = parts.exponent >> 1;
  const vec result = parts.mantissa * power_of_two(half) * power_of_two(parts.exponent - half);
  return keep(~(mask)(x < lowest), result);
}

static __attribute__((noinline)) vec from_libm(mask lanes, float (*function)(float), vec x,
                                               vec result) {
  for (int lane = 0; lane < LANES; lane++) {
    result[lane] = lanes[lane] ? function(x[lane]) : result[lane];
  }
  return result;
}

MN_INLINE vec unless_huge_angle(vec x, float (*function)(float), vec result) {
  const mask huge = (mask)(vec_abs(x) > 1e4F);
  return any_lane(huge) ? from_libm(huge, function, x, result) : result;
}

MN_INLINE vec vec_sin(vec x) {
  // the polynomial would lose the sign of -0
  return choose((mask)(x == 0), x, unless_huge_angle(x, sinf, sine_cosine(x).sine));
}

MN_INLINE vec vec_cos(vec x) { return unless_huge_angle(x, cosf, sine_cosine(x).cosine); }

// asin(|x|) up to 1/2. Beyond it, asin(sqrt((1 - |x|) / 2)), which is half of acos(|x|).
MN_INLINE vec reduced_asin(vec size, mask large) {
  // asin(s) / s = 1 + s^2 p(s^2), minimax, relative error 5e-9
  static const float series[] = {0.0421663295F, 0.0241795031F, 0.0454703781F, 0.0749529763F,
                                 0.166667525F};
  const vec squared = choose(large, 0.5F * (1 - size), size * size);
  const vec sine = choose(large, vec_sqrt(squared), size);
  return mul_add(sine * squared, polynomial(squared, series, 5), sine);
}

MN_INLINE vec vec_asin(vec x) {
  const mask large = (mask)(vec_abs(x) > 0.5F);
  const vec angle = reduced_asin(vec_abs(x), large);
  return with_sign_of(x, choose(large, HALF_PI - 2 * angle, angle));
}

MN_INLINE vec vec_acos(vec x) {
  const mask large = (mask)(vec_abs(x) > 0.5F);
  const vec angle = reduced_asin(vec_abs(x), large);
  const vec near_an_end = choose((mask)(x < 0), 2 * HALF_PI - 2 * angle, 2 * angle);
  return choose(large, near_an_end, HALF_PI - with_sign_of(x, angle));
}

MN_INLINE vec vec_atan2(vec y, vec x) {
  // atan(t) / t = 1 + t^2 p(t^2) on [0, 1], minimax, relative error 2e-8
  static const float series[] = {0.00292068769F, -0.0163679108F, 0.0432118343F, -0.0755221217F,
                                 0.106660037F,   -0.142110551F,  0.199937728F,  -0.333331527F};
  const vec rise = vec_abs(y);
  const vec run = vec_abs(x);
  const mask steep = (mask)(rise > run);
  const vec ratio = choose(steep, run, rise) / choose(steep, rise, run);
  // two zeros or two infinities have no ratio
  const vec of_equals = keep((mask)(run != 0), splat(1));
  const vec tangent = choose((mask)(rise == run), of_equals, ratio);
  const vec squared = tangent * tangent;
  const vec in_octant = mul_add(tangent * squared, polynomial(squared, series, 8), tangent);
  const vec in_quadrant = choose(steep, HALF_PI - in_octant, in_octant);
  const mask leftwards = (mask)x < 0; // by its sign bit, so for -0 too
  return with_sign_of(y, choose(leftwards, 2 * HALF_PI - in_quadrant, in_quadrant));
}

#endif
