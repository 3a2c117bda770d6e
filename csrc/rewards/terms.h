// Batched reward and termination terms.
#ifndef MN_REWARDS_TERMS_H
#define MN_REWARDS_TERMS_H

#include "action/ring.h"
#include "rewards/args.h"
#include "rewards/errors.h"

// From a row this short, reading every body and counting those chosen costs less than gathering.
enum { SHORT_ROW = 2 * LANES };

// If the row is short and the subset scattered, how often each of its numbers is chosen.
MN_INLINE bool count_choices(const mn_body_reward_args *a, ptrdiff_t width, real *counts) {
  if (a->bodies.consecutive || a->row_bodies > SHORT_ROW) {
    return false;
  }
  for (ptrdiff_t k = 0; k < a->bodies.count; k++) {
    for (ptrdiff_t i = 0; i < width; i++) {
      counts[width * a->bodies.ids[k] + i] += 1;
    }
  }
  return true;
}

static void vector_reward(const void *args, ptrdiff_t begin, ptrdiff_t end) {
  const mn_body_reward_args a = *(const mn_body_reward_args *)args;
  const real scale = exponent_scale(a.bodies.count, a.std);
  real counts[3 * SHORT_ROW] = {0};
  const bool counting = count_choices(&a, 3, counts);
  for (ptrdiff_t first = begin; first < end; first += LANES) {
    const ptrdiff_t n = smaller(end - first, LANES);
    vec errors[LANES];
    for (ptrdiff_t lane = 0; lane < n; lane++) {
      prefetch_ahead(a.reference, first + lane, 3 * a.row_bodies);
      prefetch_ahead(a.actual, first + lane, 3 * a.row_bodies);
      const real *reference = row(a.reference, first + lane);
      const real *actual = row(a.actual, first + lane);
      errors[lane] = counting
                         ? counted_squared_differences(reference, actual, counts, 3 * a.row_bodies)
                         : squared_distances(reference, actual, a.bodies);
    }
    store_each(a.out, first, tracking_reward(reduce_each(SUM, errors, n), scale), n);
  }
}

static void orientation_reward(const void *args, ptrdiff_t begin, ptrdiff_t end) {
  const mn_body_reward_args a = *(const mn_body_reward_args *)args;
  const real scale = exponent_scale(a.bodies.count, a.std);
  real counts[SHORT_ROW] = {0};
  const angle_measure squared = {.form = BY_ATAN2};
  // the angle costs most, so counting must not add a vector of them
  const bool counting =
      last_vector(a.row_bodies) <= last_vector(a.bodies.count) && count_choices(&a, 1, counts);
  for (ptrdiff_t first = begin; first < end; first += LANES) {
    const ptrdiff_t n = smaller(end - first, LANES);
    vec errors[LANES];
    if (counting) {
      angles_of_each((body_pairs){a.reference, a.actual, all_bodies(a.row_bodies), counts}, first,
                     n, squared, errors);
    } else {
      angles_of_each((body_pairs){a.reference, a.actual, a.bodies, NULL}, first, n, squared,
                     errors);
    }
    store_each(a.out, first, tracking_reward(reduce_each(SUM, errors, n), scale), n);
  }
}

// One number from each of two rows: there is nothing to vectorise, only cache lines to wait for.
static void anchor_height(const void *args, ptrdiff_t begin, ptrdiff_t end) {
  const mn_anchor_height_args a = *(const mn_anchor_height_args *)args;
  enum { HEIGHTS_AHEAD = 48 };
  const ptrdiff_t z = 3 * a.anchor + 2;
#pragma GCC unroll 4
  for (ptrdiff_t env = begin; env < end; env++) {
    const real *reference = row(a.reference, env);
    const real *actual = row(a.actual, env);
    prefetch_line(a.reference, env + HEIGHTS_AHEAD, z);
    prefetch_line(a.actual, env + HEIGHTS_AHEAD, z);
    *(bool *)row(a.out, env) = fabs((double)(reference[z] - actual[z])) > a.threshold;
  }
}

static void action_rate(const void *args, ptrdiff_t begin, ptrdiff_t end) {
  const mn_action_rate_args a = *(const mn_action_rate_args *)args;
  const ptrdiff_t current = a.current * a.actions;
  const ptrdiff_t previous = slot_before(a.current, 1, a.width) * a.actions;
  for (ptrdiff_t first = begin; first < end; first += LANES) {
    const ptrdiff_t n = smaller(end - first, LANES);
    vec changes[LANES];
    for (ptrdiff_t lane = 0; lane < n; lane++) {
      const real *ring = row(a.queue, first + lane);
      changes[lane] = squared_differences(ring + current, ring + previous, a.actions);
    }
    store_each(a.out, first, reduce_each(SUM, changes, n), n);
  }
}

static void joint_limit(const void *args, ptrdiff_t begin, ptrdiff_t end) {
  const mn_joint_limit_args a = *(const mn_joint_limit_args *)args;
  for (ptrdiff_t first = begin; first < end; first += LANES) {
    const ptrdiff_t n = smaller(end - first, LANES);
    vec excess[LANES];
    for (ptrdiff_t lane = 0; lane < n; lane++) {
      excess[lane] = soft_limit_excess(row(a.position, first + lane), row(a.lower, 0),
                                       row(a.upper, 0), (real)a.soft_limit, a.joints);
    }
    store_each(a.out, first, at_most(reduce_each(SUM, excess, n), splat((real)a.cap)), n);
  }
}

#endif
