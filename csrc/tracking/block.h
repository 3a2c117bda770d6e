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

// Adds the squares of each env's row to its sum.
MN_INLINE void add_squares(mn_array array, const block *envs, ptrdiff_t count, vec sums[LANES]) {
  const ptrdiff_t last = last_vector(count);
  const ptrdiff_t first = envs->index[0];
  const ptrdiff_t n = envs->count;
  for (ptrdiff_t lane = 0; lane < n; lane++) {
    const real *values = row(array, first + lane);
    const vec rest = load_n(values + last, count - last);
    vec sum = mul_add(rest, rest, sums[lane]);
    for (ptrdiff_t i = 0; i < last; i += LANES) {
      sum = mul_add(load(values + i), load(values + i), sum);
    }
    sums[lane] = sum;
  }
}

// Inputs of 1e8 and more count as infinite: below that, no formula here overflows a float.
static mask sound_envs(const mn_tracking_args *a, const block *envs) {
  const struct {
    const mn_array *array;
    ptrdiff_t count;
  } inputs[] = {
      {&a->robot.pos, 3 * a->bodies},     {&a->robot.quat, 4 * a->bodies},
      {&a->robot.lin_vel, 3 * a->bodies}, {&a->robot.ang_vel, 3 * a->bodies},
      {&a->joint_pos, a->joints},         {&a->joint_vel, a->joints},
      {&a->action, a->actions},           {&a->previous_action, a->actions},
      {&a->forces, 3 * a->contacts},
  };
  vec sums[LANES] = {{0}};
  for (size_t i = 0; i < sizeof inputs / sizeof inputs[0]; i++) {
    add_squares(*inputs[i].array, envs, inputs[i].count, sums);
  }
  return (mask)(reduce_each(SUM, sums, envs->count) < (real)1e16);
}

MN_INLINE tracked begin_block(const mn_tracking_args *a, ptrdiff_t first, ptrdiff_t end) {
  tracked t = {.envs = block_at(first, end)};
  locate_frames(a, &t);
  t.sound = sound_envs(a, &t.envs);
  t.anchor_pos = vector_of_each(a->robot.pos, &t.envs, a->anchor);
  t.anchor_quat = quaternion_of_each(a->robot.quat, &t.envs, a->anchor);
  return t;
}

#endif
