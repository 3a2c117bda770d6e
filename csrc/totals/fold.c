#include "totals/fold.h"

enum { PARTIAL_SUMS = 16 };

// clang-format off
#define EACH_STORED_TYPE(CASE, T)                                                                  \
  CASE(MN_FLOAT32, float, T) CASE(MN_FLOAT64, double, T) CASE(MN_BOOL, bool, T)                    \
  CASE(MN_INT8, int8_t, T) CASE(MN_INT16, int16_t, T) CASE(MN_INT32, int32_t, T)                   \
  CASE(MN_UINT8, uint8_t, T) CASE(MN_UINT16, uint16_t, T) CASE(MN_UINT32, uint32_t, T)
// clang-format on

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-branch-clone, misc-redundant-expression)
#define READ_CASE(dtype, S, T)                                                                     \
  case dtype:                                                                                      \
    return dtype == MN_BOOL ? (T)(*at != 0) : (T) * (const S *)at;
#define WRITE_CASE(dtype, S, T)                                                                    \
  case dtype:                                                                                      \
    *(S *)at = (S)value;                                                                           \
    return;

// A float's totals are floats, and an integer's are not. Those of 64 bits are read as they are.
#define DEFINE_ACCESS(T)                                                                           \
  MN_INLINE T read_##T(const char *at, mn_dtype dtype) {                                           \
    switch (dtype) { EACH_STORED_TYPE(READ_CASE, T) default : return *(const T *)at; }             \
  }                                                                                                \
  MN_INLINE void write_##T(char *at, mn_dtype dtype, T value) {                                    \
    switch (dtype) { EACH_STORED_TYPE(WRITE_CASE, T) default : *(T *)at = value; }                 \
  }

// One total of the values' own type stays in a register. Any other is rounded at each step.
#define DEFINE_FOLD(name, result, replaces, T)                                                     \
  MN_INLINE ptrdiff_t name##_into_many_##T(const mn_fold_args *a, mn_dtype dtype) {                \
    const mn_fold_args given = *a;                                                                 \
    ptrdiff_t last = -1;                                                                           \
    for (ptrdiff_t row = 0, i = 0; row < given.rows; row++) {                                      \
      for (ptrdiff_t column = 0; column < given.columns; column++, i++) {                          \
        const int64_t place = given.places[given.places_by_column ? column : i];                   \
        if (in_range(place, given.total_count)) {                                                  \
          char *at = given.totals.data + place * given.totals.stride;                              \
          const T old = read_##T(at, dtype);                                                       \
          const T next = ((const T *)given.values)[i];                                             \
          if (replaces) {                                                                          \
            write_##T(at, dtype, result);                                                          \
            last = i;                                                                              \
          }                                                                                        \
        }                                                                                          \
      }                                                                                            \
    }                                                                                              \
    return last;                                                                                   \
  }                                                                                                \
  static ptrdiff_t name##_##T(const mn_fold_args *a, mn_dtype own, T *only) {                      \
    if (!only) {                                                                                   \
      return a->totals.dtype == own ? name##_into_many_##T(a, own)                                 \
                                    : name##_into_many_##T(a, a->totals.dtype);                    \
    }                                                                                              \
    T old = *only;                                                                                 \
    ptrdiff_t last = -1;                                                                           \
    for (ptrdiff_t i = 0, count = a->rows * a->columns; i < count; i++) {                          \
      const T next = ((const T *)a->values)[i];                                                    \
      if (replaces) {                                                                              \
        old = result;                                                                              \
        last = i;                                                                                  \
      }                                                                                            \
    }                                                                                              \
    *only = old;                                                                                   \
    return last;                                                                                   \
  }

#define FOLD_CASE(name, result, replaces, T)                                                       \
  case MN_FOLD_##name:                                                                             \
    return name##_##T(a, own, only);

#define DEFINE_FOLDS(T)                                                                            \
  DEFINE_ACCESS(T)                                                                                 \
  MN_FOLDS(DEFINE_FOLD, T)                                                                         \
  static T sum_in_any_order_##T(const T *values, ptrdiff_t count, T total) {                       \
    T sums[PARTIAL_SUMS];                                                                          \
    for (ptrdiff_t k = 0; k < PARTIAL_SUMS; k++) {                                                 \
      sums[k] = (T) - 0.0;                                                                         \
    }                                                                                              \
    for (; count >= PARTIAL_SUMS; count -= PARTIAL_SUMS, values += PARTIAL_SUMS) {                 \
      for (ptrdiff_t k = 0; k < PARTIAL_SUMS; k++) {                                               \
        sums[k] += values[k];                                                                      \
      }                                                                                            \
    }                                                                                              \
    for (ptrdiff_t k = 0; k < PARTIAL_SUMS; k++) {                                                 \
      total += k < count ? sums[k] + values[k] : sums[k];                                          \
    }                                                                                              \
    return total;                                                                                  \
  }                                                                                                \
  static ptrdiff_t fold_##T(const mn_fold_args *a, mn_dtype own) {                                 \
    T *only = (T *)(void *)only_total(a);                                                          \
    if (only && a->kind == MN_FOLD_add && a->any_order) {                                          \
      *only = sum_in_any_order_##T(a->values, a->rows * a->columns, *only);                        \
      return -1;                                                                                   \
    }                                                                                              \
    switch (a->kind) { MN_FOLDS(FOLD_CASE, T) default : return -1; }                               \
  }

// The total that takes all the values, if there is one and it has their type.
static char *only_total(const mn_fold_args *a) {
  bool is_one = a->places_by_column && a->totals.dtype == a->dtype && a->columns > 0 &&
                in_range(a->places[0], a->total_count);
  for (ptrdiff_t column = 1; is_one && column < a->columns; column++) {
    is_one = a->places[column] == a->places[0];
  }
  return is_one ? a->totals.data + a->places[0] * a->totals.stride : NULL;
}

DEFINE_FOLDS(float)
DEFINE_FOLDS(double)
DEFINE_FOLDS(int64_t)
DEFINE_FOLDS(uint64_t)
// NOLINTEND(bugprone-macro-parentheses, bugprone-branch-clone, misc-redundant-expression)

ptrdiff_t mn_fold(const mn_fold_args *args) {
  if (args->dtype <= MN_FLOAT64) {
    return args->dtype == MN_FLOAT32 ? fold_float(args, MN_FLOAT32) : fold_double(args, MN_FLOAT64);
  }
  if (args->dtype == MN_INT64 && args->kind > MN_FOLD_multiply) {
    return fold_int64_t(args, MN_INT64);
  }
  // sums and products wrap, in any order
  mn_fold_args words = *args;
  words.any_order = true;
  return fold_uint64_t(&words, MN_INT64);
}
