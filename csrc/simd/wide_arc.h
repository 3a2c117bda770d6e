// asin, acos, atan and atan2 on wides.
#ifndef MN_SIMD_WIDE_ARC_H
#define MN_SIMD_WIDE_ARC_H

#include "simd/wide_function.h"

// eighths pi / 4 + factor angle, for up to four eighths of a turn and a factor of size 1 or 2
MN_INLINE wide after_eighths(wide eighths, wide factor, precise angle) {
  const precise start = precise_sum(eighths * 0x1.921fb54442d18p-1, factor * angle.head);
  const wide small = wide_mul_add(eighths, wide_splat(0x1.1a62633145c07p-55), start.tail);
  return start.head + wide_mul_add(factor, angle.tail, small);
}

// asin(|x|), or for a `large` size asin(sqrt((1 - |x|) / 2)), which is half of acos(|x|).
MN_INLINE precise small_arcsine(wide x, wide_mask large) {
  // (asin(s) - s) / s^3, in s^2, for s <= 1 / 2
  static const double series[] = {0x1.0bdda8e411ba9p-5, -0x1.59e1e666dd591p-6, 0x1.64f4248f86d5dp-6,
                                  0x1.e1866078c217bp-9, 0x1.61880cb042bdap-7,  0x1.7577fee604e03p-7,
                                  0x1.ca213789c4165p-7, 0x1.1c49de7c364cep-6,  0x1.6e8bdfe09b9cbp-6,
                                  0x1.f1c71a8bca58dp-6, 0x1.6db6db722b05ep-5,  0x1.333333332df1bp-4,
                                  0x1.5555555555578p-3};
  const wide size = zero_if_below(wide_abs(x), 0x1p-60);
  const wide half_gap = wide_mul_add(size, wide_splat(-0.5), wide_splat(0.5));
  const precise root = precise_root((precise){.head = half_gap});
  const wide s = wide_choose(large, root.head, size);
  const wide z = wide_choose(large, half_gap, size * size);
  const wide tail = wide_keep(large, root.tail);
  return (precise){s, wide_mul_add(s * z, SERIES(z, series), tail)};
}

MN_INLINE wide wide_asin(wide x) {
  const wide_mask large = (wide_mask)(wide_abs(x) > 0.5);
  const wide result =
      after_eighths(wide_keep(large, wide_splat(2)),
                    wide_choose(large, wide_splat(-2), wide_splat(1)), small_arcsine(x, large));
  return wide_choose((wide_mask)(wide_abs(x) < 0x1p-28), x, wide_copysign(result, x));
}

MN_INLINE wide wide_acos(wide x) {
  const wide_mask large = (wide_mask)(wide_abs(x) > 0.5);
  const wide eighths =
      wide_choose(large, wide_keep((wide_mask)(x < 0), wide_splat(4)), wide_splat(2));
  const wide factor = flipped_by((wide_word)x, wide_choose(large, wide_splat(2), wide_splat(-1)));
  return after_eighths(eighths, factor, small_arcsine(x, large));
}

// The angle of (run, rise), or of its mirror image. Each is 0 or from 2^-100 to 2^100, but not both
// 0.
MN_INLINE wide upper_angle(wide rise, wide run, wide_mask leftwards) {
  // (atan(t) - t) / t^3, in t^2, for |t| <= 1 / 2
  static const double series[] = {
      -0x1.12a512536b06fp-7, 0x1.83fc0f0a99448p-6, -0x1.303a77debe348p-5, 0x1.7808165fb665ap-5,
      -0x1.ac75cf5be4974p-5, 0x1.e183638eff2dbp-5, -0x1.110c7978921d5p-4, 0x1.3b13615bb3d7cp-4,
      -0x1.745d139846100p-4, 0x1.c71c71ab3962bp-4, -0x1.2492492454086p-3, 0x1.99999999990e8p-3,
      -0x1.5555555555552p-2};
  const wide_mask steep = (wide_mask)(rise > run);
  const wide shorter = wide_at_most(rise, run);
  const wide longer = wide_at_least(rise, run);
  // beyond a ratio of 1 / 2 it is measured from the diagonal, and the difference is exact
  const wide_mask diagonal = (wide_mask)(shorter + shorter > longer);
  const precise t = precise_quotient((precise){.head = shorter - wide_keep(diagonal, longer)},
                                     precise_sum(longer, wide_keep(diagonal, shorter)));
  const wide z = t.head * t.head;
  const precise angle = {t.head,
                         wide_mul_add(z, wide_mul_add(t.head, SERIES(z, series), -t.tail), t.tail)};

  const wide axis = wide_choose(steep, wide_splat(2), wide_keep(leftwards, wide_splat(4)));
  const wide direction = flipped_by((wide_word)(steep ^ leftwards), wide_splat(1));
  return after_eighths(axis + wide_keep(diagonal, direction), direction, angle);
}

MN_INLINE wide wide_atan(wide x) {
  const wide_mask tiny = (wide_mask)(wide_abs(x) < 0x1p-28);
  const wide rise = wide_at_most(wide_keep(~tiny, wide_abs(x)), wide_splat(0x1p60));
  return wide_choose(tiny, x, wide_copysign(upper_angle(rise, wide_splat(1), (wide_mask){0}), x));
}

MN_INLINE wide wide_atan2(wide y, wide x) {
  const wide_mask has_rise = is_between(wide_abs(y), 0x1p-100, 0x1p100);
  const wide_mask has_run = is_between(wide_abs(x), 0x1p-100, 0x1p100);
  const wide_mask served = (has_rise | (wide_mask)(y == 0)) & (has_run | (wide_mask)(x == 0));
  const wide run = wide_choose(has_run, wide_abs(x), wide_keep(~has_rise, wide_splat(1)));
  const wide_mask leftwards = (wide_mask)(wide_copysign(wide_splat(1), x) < 0); // for -0 too
  const wide angle = upper_angle(wide_keep(has_rise, wide_abs(y)), run, leftwards);
  return or_library_2(wide_copysign(angle, y), ~served, atan2, y, x);
}

#endif
