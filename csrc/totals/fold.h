// Takes the envs' shares into totals, one after another, so that no thread can change a result.
#ifndef MN_TOTALS_FOLD_H
#define MN_TOTALS_FOLD_H

#include "runtime/array.h"

// After the first two, each says when a number replaces the total.
#define MN_FOLDS(EACH, ...)                                                                        \
  EACH(add, old + next, true, __VA_ARGS__)                                                         \
  EACH(multiply, old *next, true, __VA_ARGS__)                                                     \
  EACH(less, next, next < old, __VA_ARGS__)                                                        \
  EACH(less_equal, next, next <= old, __VA_ARGS__)                                                 \
  EACH(not_greater, next, !(old < next), __VA_ARGS__)                                              \
  EACH(less_or_nan, next, next < old || next != next, __VA_ARGS__)                                 \
  EACH(less_equal_or_nan, next, next <= old || next != next, __VA_ARGS__)                          \
  EACH(greater, next, next > old, __VA_ARGS__)                                                     \
  EACH(greater_equal, next, next >= old, __VA_ARGS__)                                              \
  EACH(not_less, next, !(old > next), __VA_ARGS__)                                                 \
  EACH(greater_or_nan, next, next > old || next != next, __VA_ARGS__)                              \
  EACH(greater_equal_or_nan, next, next >= old || next != next, __VA_ARGS__)

#define MN_FOLD_NUMBER(name, ...) MN_FOLD_##name,
typedef enum { MN_FOLDS(MN_FOLD_NUMBER, ) MN_FOLD_COUNT } mn_fold_kind;

// The values are packed, in rows. Each goes to the total at its place, unless that is out of range.
typedef struct {
  mn_fold_kind kind;
  mn_array totals;
  ptrdiff_t total_count;
  const void *values;
  mn_dtype dtype; // of the values: a float, or an integer of 64 bits
  ptrdiff_t rows, columns;
  const int64_t *places;
  bool places_by_column; // or else there is one for each value
  bool any_order;        // a sum may then be rounded in another way, which is always the same
} mn_fold_args;

// Returns the index of the last value that replaced a total, or -1.
ptrdiff_t mn_fold(const mn_fold_args *args);

#endif
