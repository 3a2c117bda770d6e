// Walking a run of items, such as one env's bodies or joints, a vector at a time.
#ifndef MN_SIMD_SPANS_H
#define MN_SIMD_SPANS_H

#include "runtime/array.h"

// The items that a run's number-th vector holds: n from `first` on. The vector before it held the
// first `repeated` of them too.
typedef struct {
  ptrdiff_t number, first, n, repeated;
} span;

// Without cheap masks a partial vector costs more than redoing a few items, so the last vector of
// a run moves back to end with it.
#ifdef MN_CHEAP_MASKS
enum { SPANS_OVERLAP = false };
#else
enum { SPANS_OVERLAP = true };
#endif

// Runs a statement for each span. It is compiled twice, so that full vectors get code with no
// masks.
#define FOR_EACH_SPAN(items, count, ...)                                                           \
  do {                                                                                             \
    const ptrdiff_t count_ = (count);                                                              \
    if (SPANS_OVERLAP && count_ >= LANES) {                                                        \
      for (ptrdiff_t i_ = 0; i_ < count_; i_ += LANES) {                                           \
        const ptrdiff_t first_ = smaller(i_, count_ - LANES);                                      \
        const span items = {i_ / LANES, first_, LANES, i_ - first_};                               \
        __VA_ARGS__;                                                                               \
      }                                                                                            \
    } else {                                                                                       \
      for (ptrdiff_t i_ = 0; i_ < count_; i_ += LANES) {                                           \
        const span items = {i_ / LANES, i_, smaller(count_ - i_, LANES), 0};                       \
        __VA_ARGS__;                                                                               \
      }                                                                                            \
    }                                                                                              \
  } while (0)

MN_INLINE vec load_span(const real *run, span items) { return load_n(run + items.first, items.n); }

// The lanes that the vector before did not hold.
MN_INLINE mask new_lanes(span items) { return (mask)(lane_numbers() >= (real_bits)items.repeated); }

// A sum must take each item once: zeroes the lanes that the vector before held.
MN_INLINE vec drop_repeated(vec value, span items) {
  return SPANS_OVERLAP ? keep(new_lanes(items), value) : value;
}

// An update in place must take each item once, too.
MN_INLINE vec where_new(span items, vec updated, vec unchanged) {
  return SPANS_OVERLAP ? choose(new_lanes(items), updated, unchanged) : updated;
}

// Zeroes the repeated lanes, and also those past the run's end.
MN_INLINE vec keep_new(vec value, span items) {
  return drop_repeated(keep_first(value, items.n), items);
}

#endif
