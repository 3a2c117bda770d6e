// exp, sine and the first-quadrant arctangent: branch-free polynomials for float, libm for double.
#ifndef MN_SIMD_MATH_H
#define MN_SIMD_MATH_H

#include "runtime/array.h"

#ifdef MN_DOUBLE

#define REAL_MAX DBL_MAX
#define REAL_MIN DBL_MIN
// Stands in for infinity where it is squared next.
#define HUGE_ROOT 1e150

MN_INLINE vec exp_nonpositive(vec x) { return (vec){exp(x[0]), exp(x[1])}; }

MN_INLINE vec double_angle_squared(vec sine_squared, vec cosine) {
  const vec sine = vec_sqrt(sine_squared);
  const vec angle = 2 * (vec){atan2(sine[0], cosine[0]), atan2(sine[1], cosine[1])};
  return angle * angle;
}

MN_INLINE vec narrow_double_angle_squared(vec sine_squared, vec cosine, mask *wide) {
  *wide = (mask){0};
  return double_angle_squared(sine_squared, cosine);
}

#else

#define REAL_MAX FLT_MAX
#define REAL_MIN FLT_MIN
#define HUGE_ROOT 1e18F

// Highest power first.
MN_INLINE vec polynomial(vec x, const float *coefficients, int count) {
  vec result = splat(coefficients[0]);
#pragma GCC unroll 16
  for (int i = 1; i < count; i++) {
    result = mul_add(result, x, splat(coefficients[i]));
  }
  return result;
}

// exp(x) = mantissa * 2^exponent
typedef struct {
  vec mantissa;
  mask exponent;
} exp_parts;

MN_INLINE exp_parts split_exp(vec x) {
  // minimax on |r| <= ln(2) / 2, relative error 3e-9
  static const float series[] = {0.00138146786F, 0.00836871653F, 0.041668387F, 0.166665206F,
                                 0.499999935F,   1.0F,           1.0F};
  // x = k ln(2) + r; adding 1.5 * 2^23 rounds k and leaves it in the low bits
  const vec shifted = mul_add(x, splat(1.44269504F), splat(12582912.0F));
  const vec k = shifted - 12582912.0F;
  const vec r = mul_add(k, splat(2.12194440e-4F), mul_add(k, splat(-0.693359375F), x));
  return (exp_parts){polynomial(r, series, 7), ((mask)shifted & 0x7FFFFF) - 0x400000};
}

MN_INLINE vec power_of_two(mask exponent) { return (vec)(((exponent + 127) & 0xFF) << 23); }

// exp(x) for x <= 0 or NaN. Results under 2e-38 are 0: subnormal arithmetic is slow.
MN_INLINE vec exp_nonpositive(vec x) {
  const vec lowest = splat(-86.9F);
  const exp_parts parts = split_exp(at_least(x, lowest));
  return keep(~(mask)(x < lowest), parts.mantissa * power_of_two(parts.exponent));
}

// (2 atan2(s, c))^2 from s^2 and c >= 0. With u = (s / (hypot(s, c) + c))^2, the squared tangent
// of a quarter of that angle, u stays in [0, 1] and one polynomial covers the quadrant.
MN_INLINE vec any_double_angle_squared(vec sine_squared, vec cosine) {
  // atan(sqrt(u))^2 / u, minimax, relative error 7e-8
  static const float series[] = {0.0103000054F, -0.0573778779F, 0.149383342F,
                                 -0.253758051F, 0.340227793F,   -0.416129884F,
                                 0.510864364F,  -0.666659373F,  1.0F};
  const vec s2 = at_most(sine_squared, splat(HUGE_ROOT));
  const vec adjacent = vec_sqrt(mul_add(cosine, cosine, s2)) + cosine;
  const vec u = s2 / mul_add(adjacent, adjacent, splat(FLT_MIN));
  return (16 * u) * polynomial(u, series, 9);
}

// The same, with no square root, for angles under 60 degrees, as most tracking errors are. The
// other lanes are marked in `wide`.
MN_INLINE vec narrow_double_angle_squared(vec sine_squared, vec cosine, mask *wide) {
  // 4 asin(sqrt(t))^2 / t for t < 1/4, minimax, relative error 2e-8
  static const float series[] = {0.469479228F, 0.255185352F, 0.466449316F,
                                 0.7105839F,   1.33334291F,  4.0F};
  const vec t = sine_squared / mul_add(cosine, cosine, sine_squared);
  *wide = ~(mask)(t < 0.25F);
  return t * polynomial(t, series, 6);
}

// Each lane chooses its formula for itself, so its bits do not depend on its neighbours.
MN_INLINE vec double_angle_squared(vec sine_squared, vec cosine) {
  mask wide;
  const vec if_narrow = narrow_double_angle_squared(sine_squared, cosine, &wide);
  if (__builtin_expect(!any_lane(wide), true)) {
    return if_narrow;
  }
  return choose(wide, any_double_angle_squared(sine_squared, cosine), if_narrow);
}

typedef struct {
  vec sine, cosine;
} sine_and_cosine;

// Within 2e-7 for angles up to 1e4. The error grows from there, and past 6e6 the result means
// nothing.
MN_INLINE sine_and_cosine sine_cosine(vec angle) {
  // Taylor series, on |r| <= pi / 4
  static const float sine_series[] = {1 / 362880.0F, -1 / 5040.0F, 1 / 120.0F, -1 / 6.0F};
  static const float cosine_series[] = {1 / 40320.0F, -1 / 720.0F, 1 / 24.0F, -0.5F, 1.0F};

  // angle = k pi / 2 + r, with pi / 2 in three parts whose products with k are exact
  const vec shifted = mul_add(angle, splat(0.636619772F), splat(12582912.0F));
  const vec k = shifted - 12582912.0F;
  const vec r = mul_sub(k, splat(7.54978995e-8F),
                        mul_sub(k, splat(4.83751297e-4F), mul_sub(k, splat(1.5703125F), angle)));
  const vec sine = mul_add(r * (r * r), polynomial(r * r, sine_series, 4), r);
  const vec cosine = polynomial(r * r, cosine_series, 5);

  const mask quadrant = (mask)shifted & 3;
  const mask odd = (quadrant & 1) != 0;
  const vec first = choose(odd, cosine, sine);
  const vec second = choose(odd, sine, cosine);
  return (sine_and_cosine){choose(quadrant >= 2, -first, first),
                           choose(((quadrant + 1) & 2) != 0, -second, second)};
}

#endif

MN_INLINE vec clip(vec value, vec lower, vec upper) {
  return at_most(at_least(value, lower), upper);
}

#endif
