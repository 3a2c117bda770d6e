// Sums, products, quotients and roots with about twice a double's digits. A function that keeps
// its leading terms in these rounds only once where it counts.
#ifndef MN_SIMD_WIDE_PRECISE_H
#define MN_SIMD_WIDE_PRECISE_H

#include "simd/wide.h"

// The number head + tail.
typedef struct {
  wide head, tail;
} precise;

MN_INLINE wide rounded(precise value) { return value.head + value.tail; }

// Exact if `large` is a multiple of the last place of `small`, as any larger number is.
MN_INLINE precise precise_sum(wide large, wide small) {
  const wide head = large + small;
  return (precise){head, (large - head) + small};
}

// The same number, with a tail that is below the head's last place.
MN_INLINE precise carried(precise value) { return precise_sum(value.head, value.tail); }

#ifdef MN_FUSES

MN_INLINE precise precise_product(wide a, wide b) {
  const wide head = a * b;
  return (precise){head, wide_mul_add(a, b, -head)};
}

// c - a b, for a product that is close to c.
MN_INLINE wide residual(wide c, wide a, wide b) { return wide_mul_add(-a, b, c); }

#else

// Two parts of 26 bits, whose products are exact.
MN_INLINE precise in_halves(wide value) {
  const wide head = (wide)(((wide_word)value + (1U << 26)) >> 27 << 27);
  return (precise){head, value - head};
}

MN_INLINE precise precise_product(wide a, wide b) {
  const precise x = in_halves(a);
  const precise y = in_halves(b);
  const wide head = a * b;
  return (precise){head,
                   (x.head * y.head - head) + x.head * y.tail + x.tail * y.head + x.tail * y.tail};
}

MN_INLINE wide residual(wide c, wide a, wide b) {
  const precise product = precise_product(a, b);
  return (c - product.head) - product.tail;
}

#endif

// The divisor's tail must be below its head's last place.
MN_INLINE precise precise_quotient(precise dividend, precise divisor) {
  const wide inverse = 1 / divisor.head;
  const wide head = dividend.head * inverse;
  const wide rest = residual(dividend.head, head, divisor.head) + dividend.tail;
  return (precise){head, wide_mul_add(-head, divisor.tail, rest) * inverse};
}

// For 0, or a number from 2^-800 on.
MN_INLINE precise precise_root(precise square) {
  const wide head = wide_sqrt(square.head);
  const wide rest = residual(square.head, head, head) + square.tail;
  return (precise){head, rest / wide_mul_add(head, wide_splat(2), wide_splat(0x1p-500))};
}

#endif
