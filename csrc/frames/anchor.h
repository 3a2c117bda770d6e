// Moving a reference motion to the robot's anchor, and seeing bodies from that anchor.
#ifndef MN_FRAMES_ANCHOR_H
#define MN_FRAMES_ANCHOR_H

#include "simd/quaternion.h"

// A turn about the vertical axis, for each env of a block.
typedef struct {
  vec cosine, sine, half_cosine, half_sine;
} headings;

// The yaw of robot * ~motion, with square roots in place of atan2, cos and sin.
MN_INLINE headings heading_between(quat motion, quat robot) {
  const vec zero = splat(0);
  const vec huge = splat(HUGE_ROOT);
  const quat d = multiply(robot, conjugate(motion));
  const vec y = clip(2 * mul_add(d.w, d.z, d.x * d.y), -huge, huge);
  const vec x = clip(1 - 2 * mul_add(d.y, d.y, d.z * d.z), -huge, huge);

  // atan2(0, 0) is 0
  const vec squared = mul_add(x, x, y * y);
  const mask singular = (mask)(squared < REAL_MIN);
  const vec length = vec_sqrt(squared);
  const vec cosine = choose(singular, splat(1), x / length);
  const vec sine = choose(singular, zero, y / length);

  // the larger of the two half-angle functions has no cancellation, and gives the other
  const vec larger = vec_sqrt((1 + vec_abs(cosine)) * (real)0.5);
  const vec lesser = sine / (larger + larger);
  const mask backwards = (mask)(cosine < zero);
  return (headings){cosine, sine, choose(backwards, vec_abs(lesser), larger),
                    choose(backwards, choose((mask)(sine < zero), -larger, larger), lesser)};
}

// What carries one env's reference to its robot, the same in every lane.
typedef struct {
  vec cosine, sine;
  quat turn;
  vec3 from, to;
} alignment;

MN_INLINE alignment alignment_of(const headings *yaw, ptrdiff_t lane, const real *motion_anchor,
                                 const real *robot_anchor) {
  const quat turn = {splat(yaw->half_cosine[lane]), splat(0), splat(0),
                     splat(yaw->half_sine[lane])};
  return (alignment){splat(yaw->cosine[lane]), splat(yaw->sine[lane]), turn, splat3(motion_anchor),
                     splat3(robot_anchor)};
}

// Place and heading follow the robot; height follows the clip.
MN_INLINE vec3 aligned_position(const alignment *by, vec3 position) {
  const vec dx = position.x - by->from.x;
  const vec dy = position.y - by->from.y;
  return (vec3){mul_add(by->cosine, dx, -(by->sine * dy)) + by->to.x,
                mul_add(by->sine, dx, by->cosine * dy) + by->to.y, position.z};
}

MN_INLINE quat aligned_orientation(const alignment *by, quat orientation) {
  return multiply(by->turn, orientation);
}

MN_INLINE vec3 position_seen_from(vec3 origin, quat frame, vec3 position) {
  return into_frame(frame, subtract(position, origin));
}

MN_INLINE vec6 orientation_seen_from(quat frame, quat orientation, rotation_layout layout) {
  return six_numbers(relative(frame, orientation), layout);
}

// One env's body positions in the frame of its anchor body.
MN_INLINE void store_positions_from(real *out, vec3 origin, quat frame, const real *positions,
                                    ptrdiff_t bodies) {
  FOR_EACH_SPAN(items, bodies, {
    const vec3 position = load3(positions + 3 * items.first, items.n);
    store3(out + 3 * items.first, position_seen_from(origin, frame, position), items.n);
  });
}

#endif
