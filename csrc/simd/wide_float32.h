// expf, logf, sinf and cosf with the C library's very bits, on half a vector of floats.
//
// Since 2.28, glibc takes short polynomials in double precision and rounds once. These have its
// formulas and coefficients, and fuse what it fuses on an x86 CPU with FMA. Its results are not
// always the nearest floats, so a better polynomial would be wrong here. Any other library or CPU
// is called for each lane.
#ifndef MN_SIMD_WIDE_FLOAT32_H
#define MN_SIMD_WIDE_FLOAT32_H

#include "simd/wide_trig.h"

#if defined(__x86_64__) && defined(MN_FUSES) && defined(__GLIBC__) && __GLIBC_MINOR__ >= 28

static __attribute__((noinline, cold)) half_vec call_on_floats(unsigned lanes,
                                                               float (*function)(float), half_vec x,
                                                               half_vec result) {
  for (; lanes; lanes &= lanes - 1) {
    result[__builtin_ctz(lanes)] = function(x[__builtin_ctz(lanes)]);
  }
  return result;
}

MN_INLINE half_vec narrowed_or_library(wide result, wide_mask lanes, float (*function)(float),
                                       half_vec x) {
  const unsigned bits = wide_sign_bits(lanes);
  return bits ? call_on_floats(bits, function, x, narrowed(result)) : narrowed(result);
}

// Beyond its bounds, the result rounds to 0 or to infinity.
MN_INLINE half_vec half_exp(half_vec x) {
  // 2^(i / 32)
  static const double steps[32] = {
      0x1.0000000000000p+0, 0x1.059b0d3158574p+0, 0x1.0b5586cf9890fp+0, 0x1.11301d0125b51p+0,
      0x1.172b83c7d517bp+0, 0x1.1d4873168b9aap+0, 0x1.2387a6e756238p+0, 0x1.29e9df51fdee1p+0,
      0x1.306fe0a31b715p+0, 0x1.371a7373aa9cbp+0, 0x1.3dea64c123422p+0, 0x1.44e086061892dp+0,
      0x1.4bfdad5362a27p+0, 0x1.5342b569d4f82p+0, 0x1.5ab07dd485429p+0, 0x1.6247eb03a5585p+0,
      0x1.6a09e667f3bcdp+0, 0x1.71f75e8ec5f74p+0, 0x1.7a11473eb0187p+0, 0x1.82589994cce13p+0,
      0x1.8ace5422aa0dbp+0, 0x1.93737b0cdc5e5p+0, 0x1.9c49182a3f090p+0, 0x1.a5503b23e255dp+0,
      0x1.ae89f995ad3adp+0, 0x1.b7f76f2fb5e47p+0, 0x1.c199bdd85529cp+0, 0x1.cb720dcef9069p+0,
      0x1.d5818dcfba487p+0, 0x1.dfc97337b9b5fp+0, 0x1.ea4afa2a490dap+0, 0x1.f50765b6e4540p+0};
  const wide bounded = wide_at_most(wide_at_least(widened(x), wide_splat(-150)), wide_splat(150));
  const wide steps_in_one = wide_splat(0x1.71547652b82fep5);
  const wide shifted = wide_mul_add(bounded, steps_in_one, wide_splat(ROUNDER));
  const wide r = wide_mul_add(bounded, steps_in_one, ROUNDER - shifted);
  const wide_word k = (wide_word)shifted;
  const wide scale = (wide)((wide_word)looked_up(steps, 32, k) + (k >> 5 << 52));
  const wide high =
      wide_mul_add(r, wide_splat(0x1.c6af84b912394p-20), wide_splat(0x1.ebfce50fac4f3p-13));
  const wide low = wide_mul_add(r, wide_splat(0x1.62e42ff0c52d6p-6), wide_splat(1));
  return narrowed(wide_mul_add(high, r * r, low) * scale);
}

// log(x) = k ln(2) + log(c) + log(m / c), where x = 2^k m and c is the nearest of 16 centres
MN_INLINE half_vec half_log(half_vec x) {
  static const double inverses[16] = {
      0x1.661ec79f8f3bep+0, 0x1.571ed4aaf883dp+0, 0x1.49539f0f010b0p+0, 0x1.3c995b0b80385p+0,
      0x1.30d190c8864a5p+0, 0x1.25e227b0b8ea0p+0, 0x1.1bb4a4a1a343fp+0, 0x1.12358f08ae5bap+0,
      0x1.0953f419900a7p+0, 0x1.0000000000000p+0, 0x1.e608cfd9a47acp-1, 0x1.ca4b31f026aa0p-1,
      0x1.b2036576afce6p-1, 0x1.9c2d163a1aa2dp-1, 0x1.886e6037841edp-1, 0x1.767dcf5534862p-1};
  static const double logarithms[16] = {-0x1.57bf7808caadep-2, -0x1.2bef0a7c06ddbp-2,
                                        -0x1.01eae7f513a67p-2, -0x1.b31d8a68224e9p-3,
                                        -0x1.6574f0ac07758p-3, -0x1.1aa2bc79c8100p-3,
                                        -0x1.a4e76ce8c0e5ep-4, -0x1.1973c5a611cccp-4,
                                        -0x1.252f438e10c1ep-5, 0x0.0p+0,
                                        0x1.aa5aa5df25984p-5,  0x1.c5e53aa362eb4p-4,
                                        0x1.526e57720db08p-3,  0x1.bc2860d224770p-3,
                                        0x1.1058bc8a07ee1p-2,  0x1.4043057b6ee09p-2};
  const wide value = widened(x);
  const wide_word lowest = (wide_word)wide_splat(0x1.66p-1);
  const wide_word moved = (wide_word)value + ((wide_word)wide_splat(1) - lowest);
  const wide k = (wide)(moved >> 52 | (wide_word)wide_splat(0x1p52)) - (0x1p52 + 1023);
  const wide m = (wide)((moved << 12 >> 12) + lowest);
  const wide r = wide_mul_add(m, looked_up(inverses, 16, moved >> 48), wide_splat(-1));
  const wide start =
      wide_mul_add(k, wide_splat(0x1.62e42fefa39efp-1), looked_up(logarithms, 16, moved >> 48));
  const wide low =
      wide_mul_add(r, wide_splat(0x1.5575b0be00b6ap-2), wide_splat(-0x1.ffffef20a4123p-2));
  const wide series = wide_mul_add(r * r, wide_splat(-0x1.00ea348b88334p-2), low);
  const wide result = wide_mul_add(series, r * r, start + r);
  const wide edge = wide_choose((wide_mask)(value == 0), wide_splat(-INFINITY),
                                nan_where((wide_mask)(value < 0), value));
  return narrowed(wide_choose(is_between(value, DBL_MIN, DBL_MAX), result, edge));
}

// The sine of an angle's size and `more` quarter turns.
MN_INLINE wide short_sine(wide size, uint64_t more) {
  const wide shifted = wide_mul_add(size, wide_splat(TWO_OVER_PI), wide_splat(ROUNDER));
  const wide k = shifted - ROUNDER;
  // from 120 on, glibc has more digits of pi
  const wide tail = wide_keep((wide_mask)(size >= 120), wide_splat(-0x1.1a62633145c07p-54));
  const wide r = wide_mul_add(k, tail, wide_mul_add(k, wide_splat(-0x1.921fb54442d18p0), size));
  const wide z = r * r;
  const wide sine = wide_mul_add(
      r * z * z,
      wide_mul_add(z, wide_splat(-0x1.994eb3774cf24p-13), wide_splat(0x1.1107605230bc4p-7)),
      wide_mul_add(r * z, wide_splat(-0x1.555545995a603p-3), r));
  const wide start = wide_mul_add(z, wide_splat(-0x1.ffffffd0c621cp-2), wide_splat(1));
  const wide cosine = wide_mul_add(
      z * z * z,
      wide_mul_add(z, wide_splat(0x1.99343027bf8c3p-16), wide_splat(-0x1.6c087e89a359dp-10)),
      wide_mul_add(z * z, wide_splat(0x1.55553e1068f19p-5), start));
  const wide_word quarters = (wide_word)shifted + more;
  return flipped_by(quarters << 62, wide_choose(is_odd(quarters), cosine, sine));
}

// Every float up to this size has been compared with glibc.
#define LARGEST_SHORT_ANGLE 0x1p20

MN_INLINE half_vec half_sin(half_vec x) {
  const wide size = wide_abs(widened(x));
  const wide result = flipped_by((wide_word)widened(x), short_sine(size, 0));
  return narrowed_or_library(result, (wide_mask)(size > LARGEST_SHORT_ANGLE), sinf, x);
}

MN_INLINE half_vec half_cos(half_vec x) {
  const wide size = wide_abs(widened(x));
  return narrowed_or_library(short_sine(size, 1), (wide_mask)(size > LARGEST_SHORT_ANGLE), cosf, x);
}

#else

#define FROM_THE_LIBRARY(name)                                                                     \
  MN_INLINE half_vec half_##name(half_vec x) {                                                     \
    for (int lane = 0; lane < WIDE_LANES; lane++) {                                                \
      x[lane] = name##f(x[lane]);                                                                  \
    }                                                                                              \
    return x;                                                                                      \
  }
FROM_THE_LIBRARY(exp)
FROM_THE_LIBRARY(log)
FROM_THE_LIBRARY(sin)
FROM_THE_LIBRARY(cos)

#endif
#endif
