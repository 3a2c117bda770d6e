// The one-env functions that Numba code calls: float32, packed rows, xyzw, no threads.
#ifndef MN_ENTRY_POINTS_LIST_H
#define MN_ENTRY_POINTS_LIST_H

#include <stdint.h>

// Each returns a float. The user of the list says how the four types of parameter are spelled: as C
// types for the compiler, and as names for Python, which puts them in the stamp of cached code.
#define MN_ENTRY_POINTS(X, FLOATS, IDS, COUNT, NUMBER)                                             \
  X(vector_reward, FLOATS, FLOATS, COUNT, NUMBER)                                                  \
  X(orientation_reward, FLOATS, FLOATS, COUNT, NUMBER)                                             \
  X(subset_squared_distance, FLOATS, FLOATS, COUNT, IDS, COUNT)                                    \
  X(squared_distance, FLOATS, FLOATS, COUNT)                                                       \
  X(weighted_squared_distance, FLOATS, FLOATS, FLOATS, COUNT)                                      \
  X(soft_limit_penalty, FLOATS, FLOATS, FLOATS, COUNT, NUMBER, NUMBER)                             \
  X(contact_count, FLOATS, COUNT, COUNT, NUMBER)                                                   \
  X(height_error, FLOATS, FLOATS)                                                                  \
  X(largest_limit_excess, FLOATS, FLOATS, FLOATS, COUNT)                                           \
  X(largest_magnitude, FLOATS, COUNT)

#define MN_TYPED_ENTRY_POINTS(X) MN_ENTRY_POINTS(X, const float *, const int64_t *, int64_t, float)

#endif
