// sin, cos and tan on wides.
#ifndef MN_SIMD_WIDE_TRIG_H
#define MN_SIMD_WIDE_TRIG_H

#include "simd/wide_function.h"

#define TWO_OVER_PI 0x1.45f306dc9c883p-1

// Of an angle's size, less a whole number of quarter turns. `quarters` has that in its low bits.
typedef struct {
  precise sine, cosine;
  wide_word quarters;
  wide_mask tiny, unserved;
} reduced_angle;

MN_INLINE reduced_angle reduce_angle(wide x) {
  // (sin(r) - r) / r^3 and (cos(r) - 1 + r^2 / 2) / r^4, in r^2, for |r| <= pi / 4
  static const double sine_series[] = {
      -0x1.9f7ab1320b42dp-41, 0x1.6108c3833a63bp-33, -0x1.ae642ae84d9c8p-26, 0x1.71de3a32b23c8p-19,
      -0x1.a01a019ffdbd3p-13, 0x1.1111111111067p-7,  -0x1.5555555555555p-3};
  static const double cosine_series[] = {-0x1.8fa55420c45c1p-37, 0x1.1ee9d9c768fd2p-29,
                                         -0x1.27e4f7ef0e325p-22, 0x1.a01a019c8c7dep-16,
                                         -0x1.6c16c16c15005p-10, 0x1.555555555554bp-5};
  const wide_mask tiny = (wide_mask)(wide_abs(x) < 0x1p-28);
  const wide_mask huge = (wide_mask)(wide_abs(x) > 0x1p20);
  const wide size = wide_keep(~(tiny | huge), wide_abs(x));

  // pi / 2 in three parts, of which the first two have exact products with k
  const wide shifted = wide_mul_add(size, wide_splat(TWO_OVER_PI), wide_splat(ROUNDER));
  const wide k = shifted - ROUNDER;
  precise r =
      precise_sum(wide_mul_add(k, wide_splat(-0x1.921fb544p0), size), k * -0x1.0b4611a6p-34);
  r = precise_sum(r.head, wide_mul_add(k, wide_splat(-0x1.3198a2e037073p-69), r.tail));
  // so close to a quarter turn, three parts are too few
  const wide_mask cancelled = (wide_mask)(wide_abs(r.head) < k * 0x1p-58);

  const precise square = precise_product(r.head, r.head);
  const wide z = square.head;
  const precise start = precise_sum(wide_splat(1), -0.5 * z);
  const wide small =
      wide_mul_add(square.tail, wide_splat(-0.5), wide_mul_add(-r.head, r.tail, start.tail));
  const wide cube = wide_mul_add(r.head, z, r.head * square.tail);
  return (reduced_angle){{r.head, wide_mul_add(cube, SERIES(z, sine_series), r.tail * start.head)},
                         {start.head, wide_mul_add(z * z, SERIES(z, cosine_series), small)},
                         (wide_word)shifted,
                         tiny,
                         huge | cancelled};
}

MN_INLINE wide_mask is_odd(wide_word number) { return -(wide_mask)(number & 1); }

MN_INLINE wide sine_after(wide_word quarters, reduced_angle angle) {
  return flipped_by(quarters << 62,
                    wide_choose(is_odd(quarters), rounded(angle.cosine), rounded(angle.sine)));
}

MN_INLINE wide wide_sin(wide x) {
  const reduced_angle angle = reduce_angle(x);
  const wide result = flipped_by((wide_word)x, sine_after(angle.quarters, angle));
  return or_library(wide_choose(angle.tiny, x, result), angle.unserved, sin, x);
}

MN_INLINE wide wide_cos(wide x) {
  const reduced_angle angle = reduce_angle(x);
  return or_library(sine_after(angle.quarters + 1, angle), angle.unserved, cos, x);
}

MN_INLINE precise precise_choose(wide_mask condition, precise yes, precise no) {
  return (precise){wide_choose(condition, yes.head, no.head),
                   wide_choose(condition, yes.tail, no.tail)};
}

MN_INLINE wide wide_tan(wide x) {
  const reduced_angle angle = reduce_angle(x);
  const wide_mask odd = is_odd(angle.quarters);
  const precise sine = carried(angle.sine);
  const precise cosine = carried(angle.cosine);
  const precise ratio =
      precise_quotient(precise_choose(odd, cosine, sine), precise_choose(odd, sine, cosine));
  const wide result = flipped_by((wide_word)x ^ (wide_word)odd, rounded(ratio));
  return or_library(wide_choose(angle.tiny, x, result), angle.unserved, tan, x);
}

#endif
