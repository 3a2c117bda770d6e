// exp and tanh on wides.
#ifndef MN_SIMD_WIDE_EXP_H
#define MN_SIMD_WIDE_EXP_H

#include "simd/wide_function.h"

// The head's product with any exponent is exact.
#define LN2_HEAD 0x1.62e42fefa38p-1
#define LN2_TAIL 0x1.ef35793c7673p-45

// exp(x) is normal up to the first size, and is 0 below the second number.
#define EXP_IS_NORMAL 708
#define EXP_IS_ZERO (-746)

// exp(x) = scale (1 + r + r^2 / 2 + r^3 series)
typedef struct {
  wide scale, series;
  precise r;
} exponential;

// For a normal result. The tail of x must be under 2^-30.
MN_INLINE exponential split_exponential(precise x) {
  // (exp(r) - 1 - r - r^2 / 2) / r^3, for |r| <= ln(2) / 2
  static const double series[] = {
      0x1.1f23fbe2ac104p-29, 0x1.af5cf814d5edcp-26, 0x1.27e5055a65a26p-22, 0x1.71ddf94a6324ap-19,
      0x1.a01a01994349dp-16, 0x1.a01a01af932fap-13, 0x1.6c16c16c173c5p-10, 0x1.111111110f71dp-7,
      0x1.5555555555558p-5,  0x1.5555555555559p-3};
  const wide shifted = wide_mul_add(x.head, wide_splat(0x1.71547652b82fep0), wide_splat(ROUNDER));
  const wide k = shifted - ROUNDER;
  const precise r = {wide_mul_add(k, wide_splat(-LN2_HEAD), x.head),
                     wide_mul_add(k, wide_splat(-LN2_TAIL), x.tail)};
  return (exponential){(wide)(((wide_word)shifted + 1023) << 52), SERIES(rounded(r), series), r};
}

MN_INLINE wide normal_exp(precise x) {
  const exponential parts = split_exponential(x);
  const precise start = precise_sum(wide_splat(1), parts.r.head);
  const wide r = rounded(parts.r);
  const wide rest = wide_mul_add(r * r, wide_mul_add(r, parts.series, wide_splat(0.5)),
                                 start.tail + parts.r.tail);
  return (start.head + rest) * parts.scale;
}

// exp(x) / scale, with digits to spare for a difference that cancels.
MN_INLINE precise precise_mantissa(exponential parts) {
  const precise r = precise_sum(parts.r.head, parts.r.tail);
  const precise square = precise_product(r.head, r.head);
  const precise linear = precise_sum(wide_splat(1), r.head);
  const precise quadratic = precise_sum(linear.head, 0.5 * square.head);
  const precise sum = precise_sum(quadratic.head, square.head * r.head * parts.series);
  const wide small =
      wide_mul_add(r.tail, linear.head, wide_mul_add(square.tail, wide_splat(0.5), linear.tail));
  return (precise){sum.head, sum.tail + (quadratic.tail + small)};
}

MN_INLINE wide wide_exp(wide x) {
  const wide_mask extreme = (wide_mask)(wide_abs(x) > EXP_IS_NORMAL);
  const wide result = normal_exp((precise){.head = wide_keep(~extreme, zero_if_below(x, 0x1p-60))});
  return or_library(wide_keep(~extreme, result), extreme & (wide_mask)(x > EXP_IS_ZERO), exp, x);
}

// tanh(x) = (m - 1 / scale) / (m + 1 / scale), where exp(2 x) = scale m
MN_INLINE wide wide_tanh(wide x) {
  const wide size = wide_abs(x);
  const wide_mask tiny = (wide_mask)(size < 0x1p-28);
  const wide bounded = wide_at_most(wide_keep(~tiny, size), wide_splat(20));
  const exponential parts = split_exponential((precise){.head = bounded + bounded});
  const wide inverse = (wide)(((uint64_t)2046 << 52) - (wide_word)parts.scale);
  const precise mantissa = precise_mantissa(parts);
  precise below = precise_sum(mantissa.head, -inverse);
  precise above = precise_sum(mantissa.head, inverse);
  below.tail += mantissa.tail;
  above.tail += mantissa.tail;
  return wide_choose(tiny, x, wide_copysign(rounded(precise_quotient(below, above)), x));
}

#endif
