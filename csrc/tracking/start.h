// Where an env starts: a frame of the clip, and that frame's state with noise.
#ifndef MN_TRACKING_START_H
#define MN_TRACKING_START_H

#include "simd/quaternion.h"
#include "tracking/args.h"

// The place of each draw in an env's sequence. `noise` has an amplitude for each from the first
// position on, and one for all joints.
enum {
  DRAW_BIN,
  DRAW_WITHIN,
  DRAW_ZERO,
  DRAW_POS,
  DRAW_ROT = DRAW_POS + 3,
  DRAW_VEL = DRAW_ROT + 3,
  DRAW_JOINTS = DRAW_VEL + 6
};

MN_INLINE ptrdiff_t draw_frame(const mn_start_args *a, uint64_t key) {
  const double choice = uniform(key, DRAW_BIN);
  double place = choice * (double)(a->frames - 1);
  if (a->bins > 0) {
    // the first bin whose cumulative probability passes the choice
    ptrdiff_t low = 0;
    ptrdiff_t high = a->bins - 1;
    while (low < high) {
      const ptrdiff_t middle = low + (high - low) / 2;
      if (choice < *(const double *)row(a->cdf, middle)) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    place = ((double)low + uniform(key, DRAW_WITHIN)) / (double)a->bins * (double)a->frames;
  }
  const ptrdiff_t frame = smaller((ptrdiff_t)place, a->frames - 1);
  if (uniform(key, DRAW_ZERO) < a->start_at_zero) {
    return safe_index_at(a->clip_first, frame, a->frames);
  }
  // leave at least one step of the clip
  return frame > 0 && frame == safe_index_at(a->clip_last, frame, a->frames) ? frame - 1 : frame;
}

MN_INLINE double jitter(const mn_start_args *a, uint64_t key, ptrdiff_t draw) {
  const double amplitude = *(const double *)row(a->noise, smaller(draw, DRAW_JOINTS) - DRAW_POS);
  return amplitude * (2 * uniform(key, draw) - 1);
}

MN_INLINE void start_base(const mn_start_args *a, uint64_t key, const real *clip_base, real *base) {
  for (ptrdiff_t i = 0; i < 3; i++) {
    base[i] = (real)(clip_base[i] + jitter(a, key, DRAW_POS + i));
  }
  for (ptrdiff_t i = 0; i < 6; i++) {
    base[7 + i] = (real)(clip_base[7 + i] + jitter(a, key, DRAW_VEL + i));
  }

  // roll, then pitch, then yaw, about the world's axes
  quat q = splat4(clip_base + 3);
  for (ptrdiff_t axis = 0; axis < 3; axis++) {
    const double half = jitter(a, key, DRAW_ROT + axis) / 2;
    real turn[4] = {(real)cos(half)};
    turn[1 + axis] = (real)sin(half);
    q = multiply(splat4(turn), q);
  }
  const vec length = vec_sqrt(q.w * q.w + norm_squared((vec3){q.x, q.y, q.z}));
  store4(base + 3, (quat){q.w / length, q.x / length, q.y / length, q.z / length}, 1);
}

static void tracking_start(const void *args, ptrdiff_t begin, ptrdiff_t end) {
  const mn_start_args *a = args;
  for (ptrdiff_t env = begin; env < end; env++) {
    const uint64_t key = step_key(a->stream, a->counters, env);
    const int64_t given = counter_of(a->counters, env, MN_FRAME);
    const ptrdiff_t frame = a->draw ? draw_frame(a, key) : in_range(given, a->frames) ? given : 0;
    ((int64_t *)row(a->counters, env))[MN_FRAME] = frame;
    start_base(a, key, row(a->clip_base, frame), row(a->base, env));

    // noise must not push a joint past its limit, but the clip's own pose is kept as it is
    const real *clip_joints = row(a->clip_joints, frame);
    real *joint_pos = row(a->joint_pos, env);
    for (ptrdiff_t joint = 0; joint < a->joints; joint++) {
      const double shift = jitter(a, key, DRAW_JOINTS + joint);
      const vec moved =
          clip(splat((real)(clip_joints[joint] + shift)), splat(*(real *)row(a->lower, joint)),
               splat(*(real *)row(a->upper, joint)));
      joint_pos[joint] = shift == 0 ? clip_joints[joint] : moved[0];
    }
    memcpy(row(a->joint_vel, env), clip_joints + a->joints, (size_t)a->joints * sizeof(real));
  }
}

#endif
