// The ten tracking errors that UniLab logs.
#ifndef MN_REWARDS_METRICS_H
#define MN_REWARDS_METRICS_H

#include "rewards/args.h"
#include "rewards/errors.h"

// The mean distance of each env's bodies.
MN_INLINE vec mean_distances(mn_array a, mn_array b, ptrdiff_t first, ptrdiff_t n,
                             ptrdiff_t bodies) {
  vec sums[LANES];
  if (is_flat_run(a, n, 3, bodies) && is_flat_run(b, n, 3, bodies)) {
    const ptrdiff_t step = 3 * (ptrdiff_t)LANES;
    const real *from = row(a, first);
    const real *to = row(b, first);
    vec distances[MOST_BLOCK_VECTORS];
    for (ptrdiff_t i = 0; i < bodies; i++) {
      prefetch_run(from, (i + bodies) * step, step);
      prefetch_run(to, (i + bodies) * step, step);
      distances[i] = vec_sqrt(load_distances_squared(from + i * step, to + i * step, LANES));
    }
    sum_each_env(distances, bodies, NULL, sums);
    return reduce_each(SUM, sums, n) / (real)bodies;
  }
  clear_parts(sums);
  FOR_EACH_SPAN(items, bodies, {
    const ptrdiff_t at = 3 * items.first;
    for (ptrdiff_t lane = 0; lane < n; lane++) {
      prefetch(a, first + lane + LANES, at, 3 * items.n);
      prefetch(b, first + lane + LANES, at, 3 * items.n);
      const vec squared = load_distances_squared((const real *)row(a, first + lane) + at,
                                                 (const real *)row(b, first + lane) + at, items.n);
      sums[lane] += drop_repeated(vec_sqrt(squared), items);
    }
  });
  return reduce_each(SUM, sums, n) / (real)bodies;
}

MN_INLINE vec joint_distances(mn_array a, mn_array b, ptrdiff_t first, ptrdiff_t n,
                              ptrdiff_t joints) {
  vec sums[LANES];
  for (ptrdiff_t lane = 0; lane < n; lane++) {
    prefetch_ahead(a, first + lane, joints);
    prefetch_ahead(b, first + lane, joints);
    sums[lane] = squared_differences(row(a, first + lane), row(b, first + lane), joints);
  }
  return vec_sqrt(reduce_each(SUM, sums, n));
}

MN_INLINE vec anchor_distance_squared(mn_array a, mn_array b, const block *envs, ptrdiff_t anchor) {
  return distance_squared(vector_of_each(a, envs, anchor), vector_of_each(b, envs, anchor));
}

static void motion_metrics(const void *args, ptrdiff_t begin, ptrdiff_t end) {
  const mn_metrics_args *a = args;
  const mn_body_arrays *motion = &a->motion;
  const mn_body_arrays *robot = &a->robot;
  for (ptrdiff_t first = begin; first < end; first += LANES) {
    const block envs = block_at(first, end);
    const ptrdiff_t n = envs.count;

    for (ptrdiff_t lane = 0; lane < n; lane++) {
      prefetch_line(motion->pos, first + lane, 3 * a->anchor);
      prefetch_line(motion->quat, first + lane, 4 * a->anchor);
    }

    // bodies and joints
    vec angles[LANES];
    const body_pairs pairs = {a->relative_quat, robot->quat, all_bodies(a->bodies), NULL};
    angles_of_each(pairs, first, n, (angle_measure){.form = BY_ATAN2, .root = true}, angles);
    const vec errors[] = {
        mean_distances(a->relative_pos, robot->pos, first, n, a->bodies),
        reduce_each(SUM, angles, n) / (real)a->bodies,
        mean_distances(motion->lin_vel, robot->lin_vel, first, n, a->bodies),
        mean_distances(motion->ang_vel, robot->ang_vel, first, n, a->bodies),
        joint_distances(a->motion_joint_pos, a->robot_joint_pos, first, n, a->joints),
        joint_distances(a->motion_joint_vel, a->robot_joint_vel, first, n, a->joints),
    };
    for (int i = MN_BODY_ERRORS; i < MN_METRICS; i++) {
      store_each(a->errors[i], first, errors[i - MN_BODY_ERRORS], n);
    }

    // the anchor, across envs; without bodies there is none
    vec anchor[4] = {splat((real)NAN), splat((real)NAN), splat((real)NAN), splat((real)NAN)};
    if (a->bodies > 0) {
      anchor[0] = anchor_distance_squared(motion->pos, robot->pos, &envs, a->anchor);
      anchor[1] = angle_squared(quaternion_of_each(motion->quat, &envs, a->anchor),
                                quaternion_of_each(robot->quat, &envs, a->anchor), BY_ATAN2);
      anchor[2] = anchor_distance_squared(motion->lin_vel, robot->lin_vel, &envs, a->anchor);
      anchor[3] = anchor_distance_squared(motion->ang_vel, robot->ang_vel, &envs, a->anchor);
    }
    for (int i = 0; i < 4; i++) {
      store_each(a->errors[MN_ANCHOR_ERRORS + i], first, vec_sqrt(anchor[i]), n);
    }
  }
}

#endif
