// Batched reward and termination terms.
#ifndef MN_REWARDS_TERMS_H
#define MN_REWARDS_TERMS_H

#include "action/ring.h"
#include "rewards/args.h"
#include "rewards/errors.h"

static void vector_reward(const void *args, ptrdiff_t begin, ptrdiff_t end) {
  const mn_body_reward_args a = *(const mn_body_reward_args *)args;
  const real scale = exponent_scale(a.bodies.count, a.std);
  for (ptrdiff_t first = begin; first < end; first += LANES) {
    const ptrdiff_t n = smaller(end - first, LANES);
    vec errors[LANES];
    for (ptrdiff_t lane = 0; lane < n; lane++) {
      prefetch_ahead(a.reference, first + lane, 3 * a.row_bodies);
      prefetch_ahead(a.actual, first + lane, 3 * a.row_bodies);
      errors[lane] =
          squared_distances(row(a.reference, first + lane), row(a.actual, first + lane), a.bodies);
    }
    store_each(a.out, first, tracking_reward(reduce_each(SUM, errors, n), scale), n);
  }
}

static void orientation_reward(const void *args, ptrdiff_t begin, ptrdiff_t end) {
  const mn_body_reward_args a = *(const mn_body_reward_args *)args;
  const real scale = exponent_scale(a.bodies.count, a.std);
  for (ptrdiff_t first = begin; first < end; first += LANES) {
    const ptrdiff_t n = smaller(end - first, LANES);
    vec errors[LANES];
    angles_of_each(a.reference, a.actual, first, n, a.bodies, ATAN2_WXYZ, false, errors);
    store_each(a.out, first, tracking_reward(reduce_each(SUM, errors, n), scale), n);
  }
}

// One number from each of two rows: there is nothing to vectorise, only cache lines to wait for.
static void anchor_height(const void *args, ptrdiff_t begin, ptrdiff_t end) {
  const mn_anchor_height_args a = *(const mn_anchor_height_args *)args;
  const ptrdiff_t z = 3 * a.anchor + 2;
  for (ptrdiff_t env = begin; env < end; env++) {
    const real *reference = row(a.reference, env);
    const real *actual = row(a.actual, env);
    *(bool *)row(a.out, env) = height_error(splat(reference[z]), splat(actual[z]))[0] > a.threshold;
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
