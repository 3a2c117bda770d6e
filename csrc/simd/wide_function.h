// What the functions on wides share.
//
// Each serves the usual arguments itself, within one unit in the last place, and gives any other
// lane to the C library on its own. So an env's bits do not depend on its neighbours. A lane may
// hold anything, since it can be spare or off the present path. A number that would lead to
// subnormals, which take a hundred cycles a step, is replaced before the arithmetic. What a guard
// such as `if x > 0` leaves behind gets its NaN without a call.
//
// A series is a minimax fit, with its highest power first.
#ifndef MN_SIMD_WIDE_FUNCTION_H
#define MN_SIMD_WIDE_FUNCTION_H

#include "simd/wide_precise.h"

// Added to a number under 2^51, it rounds that to an integer and has this in its low bits.
#define ROUNDER 0x1.8p52

#define SERIES(x, coefficients) series_at(x, coefficients, sizeof(coefficients) / sizeof(double))

// The odd and the even powers are summed apart, which halves the chain of waiting steps.
MN_INLINE wide series_at(wide x, const double *coefficients, int count) {
  const wide squared = x * x;
  wide sums[2] = {wide_splat(coefficients[0]), wide_splat(coefficients[1])};
#pragma GCC unroll 16
  for (int i = 2; i < count; i++) {
    sums[i % 2] = wide_mul_add(sums[i % 2], squared, wide_splat(coefficients[i]));
  }
  return wide_mul_add(sums[count % 2], x, sums[1 - count % 2]);
}

MN_INLINE wide_mask is_between(wide value, double low, double high) {
  return (wide_mask)(value >= low) & (wide_mask)(value <= high);
}

// Keeps a NaN.
MN_INLINE wide zero_if_below(wide value, double size) {
  return wide_keep(~(wide_mask)(wide_abs(value) < size), value);
}

MN_INLINE wide nan_where(wide_mask lanes, wide value) {
  return (wide)((wide_mask)value | (lanes & (wide_mask)wide_splat(NAN)));
}

// Negates the lanes in which `sign` has its top bit set.
MN_INLINE wide flipped_by(wide_word sign, wide value) {
  return (wide)((wide_word)value ^ (sign & SIGN_BIT));
}

// As a function, so that the loops around it keep their registers.
static __attribute__((noinline, cold)) wide call_on_lanes(unsigned lanes, double (*of_one)(double),
                                                          double (*of_two)(double, double), wide a,
                                                          wide b, wide result) {
  for (; lanes; lanes &= lanes - 1) {
    const int lane = __builtin_ctz(lanes);
    result[lane] = of_one ? of_one(a[lane]) : of_two(a[lane], b[lane]);
  }
  return result;
}

MN_INLINE wide or_library(wide result, wide_mask lanes, double (*function)(double), wide x) {
  const unsigned bits = wide_sign_bits(lanes);
  return bits ? call_on_lanes(bits, function, NULL, x, x, result) : result;
}

MN_INLINE wide or_library_2(wide result, wide_mask lanes, double (*function)(double, double),
                            wide a, wide b) {
  const unsigned bits = wide_sign_bits(lanes);
  return bits ? call_on_lanes(bits, NULL, function, a, b, result) : result;
}

#endif
