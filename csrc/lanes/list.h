// The one-env functions that Numba code calls: float32, packed rows, xyzw, no threads.
// Python reads these declarations as text, so a changed signature changes the host's cache key.
#ifndef MN_LANES_LIST_H
#define MN_LANES_LIST_H

#include <stdint.h>

#define MN_LANES(X)                                                                                \
  X(vector_reward, (const float *reference, const float *actual, int64_t bodies, float sigma))     \
  X(orientation_reward,                                                                            \
    (const float *reference, const float *actual, int64_t bodies, float sigma))                    \
  X(subset_squared_distance, (const float *reference, const float *actual, int64_t bodies,         \
                              const int64_t *ids, int64_t count))                                  \
  X(squared_distance, (const float *a, const float *b, int64_t count))                             \
  X(weighted_squared_distance,                                                                     \
    (const float *a, const float *b, const float *weights, int64_t count))                         \
  X(soft_limit_penalty, (const float *position, const float *lower, const float *upper,            \
                         int64_t count, float soft_limit, float cap))                              \
  X(contact_count, (const float *forces, int64_t count, int64_t width, float threshold))           \
  X(height_error, (const float *reference, const float *actual))                                   \
  X(largest_limit_excess,                                                                          \
    (const float *position, const float *lower, const float *upper, int64_t count))                \
  X(largest_magnitude, (const float *values, int64_t count))

#endif
