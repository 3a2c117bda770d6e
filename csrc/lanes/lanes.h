// The lanes of lanes/list.h: each reduces one env's partial errors to a number.
#ifndef MN_LANES_LANES_H
#define MN_LANES_LANES_H

#include "rewards/errors.h"

MN_INLINE float lane_reward(vec errors, int64_t bodies, float sigma) {
  return tracking_reward(reduce(SUM, errors), exponent_scale(bodies, sigma))[0];
}

static float lane_vector_reward(const float *reference, const float *actual, int64_t bodies,
                                float sigma) {
  return lane_reward(squared_distances(reference, actual, all_bodies(bodies)), bodies, sigma);
}

static float lane_orientation_reward(const float *reference, const float *actual, int64_t bodies,
                                     float sigma) {
  vec errors;
  angles_of_each((mn_array){.data = (char *)reference}, (mn_array){.data = (char *)actual}, 0, 1,
                 all_bodies(bodies), ASIN_XYZW, false, &errors);
  return lane_reward(errors, bodies, sigma);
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

// The subset lanes return -1 for a body id out of range.
static float lane_subset_squared_distance(const float *reference, const float *actual,
                                          int64_t bodies, const int64_t *ids, int64_t count) {
  vec sum = splat(0);
  for (ptrdiff_t k = 0; k < count; k += LANES) {
    const block chosen = checked_bodies(ids + k, count - k, bodies);
    if (chosen.count == 0) {
      return -1;
    }
    sum += squared_distances(reference, actual, (mn_subset){chosen.index, chosen.count, false});
  }
  return reduce(SUM, sum)[0];
}

static float lane_largest_height_error(const float *reference, const float *actual, int64_t bodies,
                                       const int64_t *ids, int64_t count) {
  vec largest = splat(0);
  for (ptrdiff_t k = 0; k < count; k++) {
    const int64_t body = from_end(((const volatile int64_t *)ids)[k], bodies);
    if (!in_range(body, bodies)) {
      return -1;
    }
    largest = at_least(largest,
                       height_error(splat(reference[3 * body + 2]), splat(actual[3 * body + 2])));
  }
  return largest[0];
}

static float lane_squared_distance(const float *a, const float *b, int64_t count) {
  return reduce(SUM, squared_differences(a, b, count))[0];
}

static float lane_weighted_squared_distance(const float *a, const float *b, const float *weights,
                                            int64_t count) {
  return reduce(SUM, weighted_squared_differences(a, b, weights, count))[0];
}

static float lane_soft_limit_penalty(const float *position, const float *lower, const float *upper,
                                     int64_t count, float soft_limit, float cap) {
  const vec excess = soft_limit_excess(position, lower, upper, soft_limit, count);
  return at_most(reduce(SUM, excess), splat(cap))[0];
}

static float lane_contact_count(const float *forces, int64_t count, int64_t width,
                                float threshold) {
  return reduce(SUM, contacts_above(forces, count, width, threshold))[0];
}

static float lane_height_error(const float *reference, const float *actual) {
  return height_error(splat(reference[2]), splat(actual[2]))[0];
}

static float lane_tilt_error(const float *reference, const float *actual) {
  return tilt_error(from_xyzw(splat4(reference)), from_xyzw(splat4(actual)))[0];
}

static float lane_largest_limit_excess(const float *position, const float *lower,
                                       const float *upper, int64_t count) {
  return reduce(LARGEST, hard_limit_excess(position, lower, upper, count))[0];
}

static float lane_largest_magnitude(const float *values, int64_t count) {
  return reduce(LARGEST, largest_magnitudes(values, count))[0];
}

#endif
