// What the formulas on integers call. A word is signed only where its instruction says so.
#ifndef MN_LANES_INTEGERS_H
#define MN_LANES_INTEGERS_H

#include "runtime/random.h"
#include "simd/wide.h"

enum { ALL_WIDE_LANES = (1 << WIDE_LANES) - 1 };

MN_INLINE wide_word where(wide_mask condition, wide_word value) {
  return (wide_word)condition & value;
}

MN_INLINE wide_word word_choose(wide_mask condition, wide_word yes, wide_word no) {
  return (wide_word)wide_choose(condition, (wide)yes, (wide)no);
}

MN_INLINE wide_word from_the_start(wide_word index, wide_word length) {
  return index + where((wide_mask)((wide_mask)index < 0), length);
}

// Only its sign bit counts: it is set unless 0 <= index < length.
MN_INLINE wide_mask is_outside(wide_word index, wide_word length) {
  return (wide_mask)(index | ~(index - length));
}

MN_INLINE wide_word or_zero_if_outside(wide_word index, wide_word length) {
  return where((wide_mask)(is_outside(index, length) >= 0), index);
}

// Python's //, and 0 for a divisor of 0.
MN_INLINE uint64_t floor_quotient(uint64_t a, uint64_t b) {
  const int64_t dividend = (int64_t)a;
  const int64_t divisor = (int64_t)b;
  if (divisor == 0 || divisor == -1) { // the most negative integer over -1 would trap
    return a * b;
  }
  const bool rounded_up = dividend % divisor != 0 && (dividend < 0) != (divisor < 0);
  return (uint64_t)(dividend / divisor - rounded_up);
}

// Below 2^50, a quotient of doubles cannot round up to a whole number.
MN_INLINE wide_word floor_quotients(wide_word a, wide_word b) {
  const uint64_t bound = (uint64_t)1 << 50;
  if (wide_sign_bits((wide_mask)(((a + bound) | (b + bound)) >> 51 == 0)) == ALL_WIDE_LANES) {
    const wide quotient = wide_from_integers((wide_mask)a) / wide_from_integers((wide_mask)b);
    return (wide_word)truncated(wide_floor(wide_keep((wide_mask)(b != 0), quotient)));
  }
  for (int lane = 0; lane < WIDE_LANES; lane++) {
    a[lane] = floor_quotient(a[lane], b[lane]);
  }
  return a;
}

// As in Numba, a negative exponent gives 0 unless the base is 1 or -1.
MN_INLINE uint64_t integer_power(uint64_t base, uint64_t exponent) {
  if ((int64_t)exponent < 0 && base != 1 && base != UINT64_MAX) {
    return 0;
  }
  uint64_t result = 1;
  for (; exponent; exponent >>= 1) {
    result *= exponent & 1 ? base : 1;
    base *= base;
  }
  return result;
}

MN_INLINE wide_word arithmetic_shift(wide_word value, wide_word bits) {
  const wide_word sign = (wide_word)((wide_mask)value < 0);
  return where((wide_mask)(bits >> 6 == 0), (value ^ sign) >> (bits & 63)) ^ sign;
}

MN_INLINE wide_word truncated_unsigned(wide value) {
  const wide_mask is_high = (wide_mask)(value >= 0x1p63);
  return (wide_word)truncated(value - wide_keep(is_high, wide_splat(0x1p63))) |
         ((wide_word)is_high & SIGN_BIT);
}

MN_INLINE wide_word truncated_to_int32(wide value) {
  const wide_mask fits = (wide_mask)(wide_abs(value) < 0x1p31);
  return (wide_word)truncated(wide_choose(fits, value, wide_splat(INT32_MIN)));
}

MN_INLINE wide_word splitmixes(wide_word z) {
  MN_SPLITMIX_ROUNDS(z);
  return z ^ (z >> 31);
}

// The top `count` bits of a word, at most 52, as the first binary places of a number in [0, 1).
MN_INLINE wide fraction_from(wide_word bits, int count) {
  return (wide)(bits >> (64 - count) << (52 - count) | (wide_word)wide_splat(1)) - 1;
}

#endif
