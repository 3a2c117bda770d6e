// The entry points of list.h: each reduces one env's partial errors to a number.
#ifndef MN_ENTRY_POINTS_FUNCTIONS_H
#define MN_ENTRY_POINTS_FUNCTIONS_H

#include "rewards/errors.h"

// An entry point's time is one chain of dependent instructions, so it ends in narrow, quick ones.
MN_INLINE float total(vec parts) {
  typedef float four __attribute__((vector_size(4 * sizeof(float))));
  four groups[LANES / 4];
  memcpy(groups, &parts, sizeof parts);
  for (int half = LANES / 8; half > 0; half /= 2) {
    for (int i = 0; i < half; i++) {
      groups[i] += groups[i + half];
    }
  }
  return (groups[0][0] + groups[0][2]) + (groups[0][1] + groups[0][3]);
}

MN_INLINE float one_reward(vec errors, int64_t bodies, float sigma) {
  return expf(total(errors) * exponent_scale(bodies, sigma));
}

static float entry_vector_reward(const float *reference, const float *actual, int64_t bodies,
                                 float sigma) {
  return one_reward(squared_distances(reference, actual, all_bodies(bodies)), bodies, sigma);
}

static float entry_orientation_reward(const float *reference, const float *actual, int64_t bodies,
                                      float sigma) {
  vec errors;
  const body_pairs pairs = {
      {.data = (char *)reference}, {.data = (char *)actual}, all_bodies(bodies), NULL};
  angles_of_each(pairs, 0, 1, (angle_measure){.form = BY_ASIN, .xyzw = true}, &errors);
  return one_reward(errors, bodies, sigma);
}

// The next LANES of `count` ids, checked, or none if one is out of range.
MN_INLINE block checked_bodies(const int64_t *ids, int64_t count, int64_t bodies) {
  block result = {.count = smaller(count, LANES)};
  for (ptrdiff_t lane = 0; lane < result.count; lane++) {
    result.index[lane] = from_end(((const volatile int64_t *)ids)[lane], bodies);
    if (!in_range(result.index[lane], bodies)) {
      result.count = 0;
    }
  }
  return result;
}

// Returns -1 for a body id out of range.
static float entry_subset_squared_distance(const float *reference, const float *actual,
                                           int64_t bodies, const int64_t *ids, int64_t count) {
  vec sum = splat(0);
  for (ptrdiff_t k = 0; k < count; k += LANES) {
    const block chosen = checked_bodies(ids + k, count - k, bodies);
    if (chosen.count == 0) {
      return -1;
    }
    sum += squared_distances(reference, actual, (mn_subset){chosen.index, chosen.count, false});
  }
  return total(sum);
}

static float entry_squared_distance(const float *a, const float *b, int64_t count) {
  return total(squared_differences(a, b, count));
}

static float entry_weighted_squared_distance(const float *a, const float *b, const float *weights,
                                             int64_t count) {
  return total(weighted_squared_differences(a, b, weights, count));
}

static float entry_soft_limit_penalty(const float *position, const float *lower, const float *upper,
                                      int64_t count, float soft_limit, float cap) {
  const vec excess = soft_limit_excess(position, lower, upper, soft_limit, count);
  return at_most(splat(total(excess)), splat(cap))[0];
}

static float entry_contact_count(const float *forces, int64_t count, int64_t width,
                                 float threshold) {
  return total(contacts_above(forces, count, width, threshold));
}

static float entry_height_error(const float *reference, const float *actual) {
  return height_error(splat(reference[2]), splat(actual[2]))[0];
}

static float entry_largest_limit_excess(const float *position, const float *lower,
                                        const float *upper, int64_t count) {
  return largest_of(hard_limit_excess(position, lower, upper, count));
}

static float entry_largest_magnitude(const float *values, int64_t count) {
  return largest_of(largest_magnitudes(values, count));
}

#endif
