// Where an env starts: a frame of the clip, and that frame's state with noise.
#ifndef MN_OPS_RESET_H
#define MN_OPS_RESET_H

#include "ops/random.h"

// The place of each of a start's draws in its key's sequence.
enum {
  DRAW_BIN,
  DRAW_WITHIN,
  DRAW_ZERO,
  DRAW_POS,
  DRAW_ROT = DRAW_POS + 3,
  DRAW_VEL = DRAW_ROT + 3,
  DRAW_JOINTS = DRAW_VEL + 6
};

// The first bin whose cumulative probability passes the choice.
MN_INLINE ptrdiff_t bin_of(double choice, const double *cdf, ptrdiff_t bins) {
  ptrdiff_t low = 0;
  ptrdiff_t high = bins - 1;
  while (low < high) {
    const ptrdiff_t middle = low + (high - low) / 2;
    if (choice < cdf[middle]) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

// Without bins, every frame but the last is as likely.
OPERATION(draw_start_frame) {
  const ptrdiff_t frames = b->frame_count;
  const ptrdiff_t bins = o.cdf.count;
  FOR_EACH_LANE(lane, b) {
    const uint64_t key = *word_at(o.key, lane);
    const double choice = uniform(key, DRAW_BIN);
    double place = choice * (double)(frames - 1);
    if (bins > 0) {
      const double bin = (double)bin_of(choice, double_setting(o.cdf), bins);
      place = (bin + uniform(key, DRAW_WITHIN)) / (double)bins * (double)frames;
    }
    *integer_at(o.frame, lane) = smaller((ptrdiff_t)place, frames - 1);
  }
}

// Goes to the clip's first frame by chance, and otherwise leaves at least one step of the clip.
OPERATION(settle_start_frame) {
  FOR_EACH_LANE(lane, b) {
    int64_t *frame = integer_at(o.frame, lane);
    if (uniform(*word_at(o.key, lane), DRAW_ZERO) < *double_setting(o.start_at_zero)) {
      *frame = *integer_at(o.first, lane);
    } else if (*frame > 0 && *frame == *integer_at(o.last, lane)) {
      *frame -= 1;
    }
  }
}

MN_INLINE double jitter(uint64_t key, ptrdiff_t draw, double amplitude) {
  return amplitude * (2 * uniform(key, draw) - 1);
}

// Roll, then pitch, then yaw, about the world's axes; the result has unit length.
MN_INLINE void store_turned(real *out, const real *orientation, const double angles[3]) {
  quat q = splat4(orientation);
  for (ptrdiff_t axis = 0; axis < 3; axis++) {
    real about_axis[4] = {(real)cos(angles[axis] / 2)};
    about_axis[1 + axis] = (real)sin(angles[axis] / 2);
    q = multiply(splat4(about_axis), q);
  }
  const vec length = vec_sqrt(length_squared(q));
  store4(out, (quat){q.w / length, q.x / length, q.y / length, q.z / length}, 1);
}

// A base is a position, a quaternion, and two velocities. `noise` has three amplitudes for each.
OPERATION(start_base) {
  const double *noise = double_setting(o.noise);
  FOR_EACH_LANE(lane, b) {
    const uint64_t key = *word_at(o.key, lane);
    const real *clip_base = at(o.clip_base, lane);
    real *base = at(o.base, lane);
    double angles[3];
    for (ptrdiff_t i = 0; i < 3; i++) {
      base[i] = (real)(clip_base[i] + jitter(key, DRAW_POS + i, noise[i]));
      angles[i] = jitter(key, DRAW_ROT + i, noise[3 + i]);
    }
    for (ptrdiff_t i = 0; i < 6; i++) {
      base[7 + i] = (real)(clip_base[7 + i] + jitter(key, DRAW_VEL + i, noise[6 + i]));
    }
    store_turned(base + 3, clip_base + 3, angles);
  }
}

// Noise must not push a joint past its limit, but the clip's own pose is kept as it is.
OPERATION(start_joints) {
  FOR_EACH_LANE(lane, b) {
    const uint64_t key = *word_at(o.key, lane);
    const real *pose = at(o.clip_position, lane);
    real *position = at(o.position, lane);
    for (ptrdiff_t joint = 0; joint < o.position.count; joint++) {
      const double shift = jitter(key, DRAW_JOINTS + joint, *double_setting(o.noise));
      const vec moved =
          clip(splat((real)(pose[joint] + shift)), splat(float_setting(o.lower)[joint]),
               splat(float_setting(o.upper)[joint]));
      position[joint] = shift == 0 ? pose[joint] : moved[0];
    }
  }
}

#endif
