// hypot and fmod on wides.
#ifndef MN_SIMD_WIDE_ALGEBRA_H
#define MN_SIMD_WIDE_ALGEBRA_H

#include "simd/wide_function.h"

MN_INLINE wide wide_hypot(wide a, wide b) {
  const wide_mask bounded =
      (wide_mask)(wide_abs(a) <= 0x1p300) & (wide_mask)(wide_abs(b) <= 0x1p300);
  const wide larger = wide_at_least(wide_abs(a), wide_abs(b));
  const wide_mask served = bounded & ((wide_mask)(larger >= 0x1p-300) | (wide_mask)(larger == 0));
  const wide longer = wide_keep(served, larger);
  const wide shorter =
      wide_keep(served, zero_if_below(wide_at_most(wide_abs(a), wide_abs(b)), 0x1p-360));
  const precise first = precise_product(longer, longer);
  const precise second = precise_product(shorter, shorter);
  precise sum = precise_sum(first.head, second.head);
  sum.tail += first.tail + second.tail;
  return or_library_2(rounded(precise_root(sum)), ~served, hypot, a, b);
}

// Exact, as the C library's is.
MN_INLINE wide wide_fmod(wide a, wide b) {
  const wide_mask usable = is_between(wide_abs(b), 0x1p-500, 0x1p500);
  const wide divisor = wide_choose(usable, wide_abs(b), wide_splat(1));
  const wide_mask smaller = (wide_mask)(wide_abs(a) < wide_abs(b));
  const wide_mask divided = usable & ~smaller & (wide_mask)(wide_abs(a) < divisor * 0x1p50);
  const wide dividend = wide_keep(divided, wide_abs(a));
  // The nearest quotient may be one too many. Either way the rest has few enough digits.
  const wide rest = residual(dividend, (dividend / divisor + ROUNDER) - ROUNDER, divisor);
  const wide result = wide_copysign(rest + wide_keep((wide_mask)(rest < 0), divisor), a);
  return or_library_2(wide_choose(smaller, a, result), ~(smaller | divided), fmod, a, b);
}

#endif
