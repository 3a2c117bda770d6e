// The ten tracking errors that UniLab logs.
#ifndef MN_REWARDS_METRICS_H
#define MN_REWARDS_METRICS_H

#include "rewards/args.h"
#include "rewards/errors.h"

MN_INLINE vec distances(const real *a, const real *b, ptrdiff_t count) {
  vec sum = splat(0);
  for (ptrdiff_t i = 0; i < count; i += LANES) {
    const ptrdiff_t n = smaller(count - i, LANES);
    sum += keep_first(vec_sqrt(distance_squared(load3(a + 3 * i, n), load3(b + 3 * i, n))), n);
  }
  return sum;
}

MN_INLINE vec angles(const real *a, const real *b, ptrdiff_t count) {
  vec sum = splat(0);
  for (ptrdiff_t i = 0; i < count; i += LANES) {
    const ptrdiff_t n = smaller(count - i, LANES);
    const vec squared = angle_squared(load4(a + 4 * i, n), load4(b + 4 * i, n), ATAN2_WXYZ);
    sum += keep_first(vec_sqrt(squared), n);
  }
  return sum;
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

    // bodies and joints, one env at a time
    vec body[4][LANES];
    vec joint[2][LANES];
    for (ptrdiff_t lane = 0; lane < n; lane++) {
      const ptrdiff_t env = first + lane;
      body[0][lane] = distances(row(a->relative_pos, env), row(robot->pos, env), a->bodies);
      body[1][lane] = angles(row(a->relative_quat, env), row(robot->quat, env), a->bodies);
      body[2][lane] = distances(row(motion->lin_vel, env), row(robot->lin_vel, env), a->bodies);
      body[3][lane] = distances(row(motion->ang_vel, env), row(robot->ang_vel, env), a->bodies);
      joint[0][lane] = squared_differences(row(a->motion_joint_pos, env),
                                           row(a->robot_joint_pos, env), a->joints);
      joint[1][lane] = squared_differences(row(a->motion_joint_vel, env),
                                           row(a->robot_joint_vel, env), a->joints);
    }
    for (int i = 0; i < 4; i++) {
      const vec mean = reduce_each(SUM, body[i], n) / (real)a->bodies;
      store_each(a->errors[MN_BODY_ERRORS + i], first, mean, n);
    }
    for (int i = 0; i < 2; i++) {
      store_each(a->errors[MN_JOINT_ERRORS + i], first, vec_sqrt(reduce_each(SUM, joint[i], n)), n);
    }

    // the anchor, across envs; without bodies there is none
    vec anchor[4] = {splat((real)NAN), splat((real)NAN), splat((real)NAN), splat((real)NAN)};
    if (a->bodies > 0) {
      anchor[0] = anchor_distance_squared(motion->pos, robot->pos, &envs, a->anchor);
      anchor[1] = angle_squared(quaternion_of_each(motion->quat, &envs, a->anchor),
                                quaternion_of_each(robot->quat, &envs, a->anchor), ATAN2_WXYZ);
      anchor[2] = anchor_distance_squared(motion->lin_vel, robot->lin_vel, &envs, a->anchor);
      anchor[3] = anchor_distance_squared(motion->ang_vel, robot->ang_vel, &envs, a->anchor);
    }
    for (int i = 0; i < 4; i++) {
      store_each(a->errors[MN_ANCHOR_ERRORS + i], first, vec_sqrt(anchor[i]), n);
    }
  }
}

#endif
