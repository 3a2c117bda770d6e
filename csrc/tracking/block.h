// What scoring and observing share about a block of envs.
#ifndef MN_TRACKING_BLOCK_H
#define MN_TRACKING_BLOCK_H

#include "frames/anchor.h"
#include "tracking/args.h"

typedef struct {
  block envs, frames;
  vec3 anchor_pos;
  quat anchor_quat;
  mask sound; // the envs whose every input is finite
} tracked;

MN_INLINE void locate_frames(const mn_tracking_args *a, tracked *t) {
  t->frames.count = t->envs.count;
  for (int lane = 0; lane < LANES; lane++) {
    const int64_t frame = counter_of(a->counters, t->envs.index[lane], MN_FRAME);
    t->frames.index[lane] = in_range(frame, a->frames) ? frame : 0;
  }
}

MN_INLINE tracked begin_block(const mn_tracking_args *a, ptrdiff_t first, ptrdiff_t end) {
  tracked t = {.envs = block_at(first, end)};
  locate_frames(a, &t);
  t.anchor_pos = vector_of_each(a->robot.pos, &t.envs, a->anchor);
  t.anchor_quat = quaternion_of_each(a->robot.quat, &t.envs, a->anchor);
  return t;
}

MN_INLINE vec squares(mn_array array, ptrdiff_t env, ptrdiff_t count) {
  const real *values = row(array, env);
  vec sum = splat(0);
  ptrdiff_t i = 0;
  for (; i + LANES < count; i += LANES) {
    sum = mul_add(load(values + i), load(values + i), sum);
  }
  const vec rest = load_n(values + i, count - i);
  return mul_add(rest, rest, sum);
}

// The squares of every number that one env gives us.
MN_INLINE vec input_squares(const mn_tracking_args *a, ptrdiff_t env) {
  return squares(a->robot.pos, env, 3 * a->bodies) + squares(a->robot.quat, env, 4 * a->bodies) +
         squares(a->robot.lin_vel, env, 3 * a->bodies) +
         squares(a->robot.ang_vel, env, 3 * a->bodies) + squares(a->joint_pos, env, a->joints) +
         squares(a->joint_vel, env, a->joints) + squares(a->action, env, a->actions) +
         squares(a->previous_action, env, a->actions) + squares(a->forces, env, 3 * a->contacts);
}

// Inputs of 1e8 and more count as infinite: below that, no formula here overflows a float.
MN_INLINE mask sound_envs(vec input_sums[LANES], ptrdiff_t n) {
  return (mask)(reduce_each(SUM, input_sums, n) < (real)1e16);
}

#endif
