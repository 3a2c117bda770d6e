// log and pow on wides.
#ifndef MN_SIMD_WIDE_POW_H
#define MN_SIMD_WIDE_POW_H

#include "simd/wide_exp.h"

// x = 2^exponent (1 + excess), where 1 + excess is from sqrt(1/2) to sqrt(2)
typedef struct {
  wide exponent, excess;
} binary_parts;

// Both are ordinary numbers, whatever bits x has.
MN_INLINE binary_parts split_binary(wide x) {
  const wide_word lowest = (wide_word)wide_splat(0x1.6a09e667f3bcdp-1);
  const wide_word moved = (wide_word)x + ((wide_word)wide_splat(1) - lowest);
  const wide biased = (wide)(moved >> 52 | (wide_word)wide_splat(0x1p52));
  return (binary_parts){biased - (0x1p52 + 1023), (wide)((moved << 12 >> 12) + lowest) - 1};
}

// log(1 + f) = 2 atanh(s) = f - f^2 / 2 + s (f^2 / 2 + rest), where s = f / (2 + f)
MN_INLINE wide wide_log(wide x) {
  // (2 atanh(s) - 2 s) / s^3, in s^2
  static const double series[] = {0x1.2f14abbb94379p-3, 0x1.39a04c7572d72p-3, 0x1.74664c303ab68p-3,
                                  0x1.c71c51cd7d1b8p-3, 0x1.2492494234206p-2, 0x1.999999997f98bp-2,
                                  0x1.5555555555593p-1};
  const binary_parts parts = split_binary(x);
  const wide f = parts.excess;
  const wide s = f / (2 + f);
  const wide half_square = 0.5 * f * f;
  const wide factor = wide_mul_add(s * s, SERIES(s * s, series), half_square);
  const precise start = precise_sum(parts.exponent * LN2_HEAD, f);
  const wide small = wide_mul_add(parts.exponent, wide_splat(LN2_TAIL), start.tail);
  const wide result = start.head + (wide_mul_add(s, factor, small) - half_square);

  const wide_mask zero = (wide_mask)(x == 0);
  const wide_mask undefined = ~(wide_mask)(x >= 0);
  const wide with_edges = nan_where(undefined, wide_choose(zero, wide_splat(-INFINITY), result));
  return or_library(with_edges, ~(is_between(x, DBL_MIN, DBL_MAX) | zero | undefined), log, x);
}

// log(1 + f) = 2 s + s^3 (2 / 3 + s^2 p(s^2)), off by less than 2^-65
MN_INLINE precise precise_log(binary_parts x) {
  static const double series[] = {0x1.ec12113ed2501p-4, 0x1.de1457cf377ccp-4, 0x1.11217b41b4576p-3,
                                  0x1.3b135d88da919p-3, 0x1.745d1845e5657p-3, 0x1.c71c71c557433p-3,
                                  0x1.2492492493192p-2, 0x1.9999999999995p-2};
  const precise s =
      precise_quotient((precise){.head = x.excess}, precise_sum(wide_splat(2), x.excess));
  const precise square = precise_product(s.head, s.head);
  precise cube = precise_product(square.head, s.head);
  cube.tail = wide_mul_add(square.tail, s.head, cube.tail);
  precise factor =
      precise_sum(wide_splat(0x1.5555555555555p-1), square.head * SERIES(square.head, series));
  factor.tail += 0x1.5555555555555p-55;
  precise rest = precise_product(cube.head, factor.head);
  rest.tail = wide_mul_add(cube.head, factor.tail, wide_mul_add(cube.tail, factor.head, rest.tail));
  // the tail of s counts with the slope, 2 / (1 - s^2)
  const wide slope = wide_mul_add(square.head + square.head, square.head + 1, wide_splat(2));
  const wide small =
      wide_mul_add(s.tail, slope, wide_mul_add(x.exponent, wide_splat(LN2_TAIL), rest.tail));

  const precise start = precise_sum(x.exponent * LN2_HEAD, s.head + s.head);
  const precise sum = precise_sum(start.head, rest.head);
  return (precise){sum.head, sum.tail + (start.tail + small)};
}

MN_INLINE wide wide_pow(wide x, wide y) {
  const wide size = wide_abs(x);
  const wide_mask moderate = (wide_mask)(wide_abs(y) <= 0x1p30);
  const wide power = wide_keep(moderate, zero_if_below(y, 0x1p-80));
  const binary_parts parts = split_binary(size);
  const precise logarithm = carried(precise_log(parts));
  precise product = precise_product(power, logarithm.head);
  product.tail = wide_mul_add(power, logarithm.tail, product.tail);

  // a large power would bring out the logarithm's error
  const wide_mask accurate = moderate & is_between(size, DBL_MIN, DBL_MAX) &
                             (wide_mask)(wide_abs(power * parts.excess) <= 64);
  const wide_mask normal = accurate & (wide_mask)(wide_abs(product.head) <= EXP_IS_NORMAL);
  const wide_mask zero = (accurate & (wide_mask)(product.head < EXP_IS_ZERO)) |
                         ((wide_mask)(x == 0) & (wide_mask)(power > 0));
  const wide result =
      normal_exp((precise){wide_keep(normal, product.head), wide_keep(normal, product.tail)});

  const wide shifted = power + ROUNDER;
  const wide_mask whole = (wide_mask)(shifted - ROUNDER == y);
  const wide_word odd = (wide_word)whole & (wide_word)shifted << 63;
  const wide with_sign = flipped_by(odd & (wide_word)x, wide_keep(normal, result));
  return or_library_2(nan_where((wide_mask)(x < 0) & ~whole, with_sign), ~(normal | zero), pow, x,
                      y);
}

#endif
