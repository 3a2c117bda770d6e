// Each env's frame of a clip, and its bodies, moved to the place and heading of the robot's anchor.
#ifndef MN_OPS_MOTION_H
#define MN_OPS_MOTION_H

#include "frames/anchor.h"
#include "ops/bodies.h"

// From here on, a slot of frames gives each env this frame's row.
OPERATION(locate_frames) {
  for (int lane = 0; lane < LANES; lane++) {
    prefetch_next_block(o.frame, lane, 0, 1);
    const int64_t frame = *(const volatile int64_t *)at(o.frame, lane);
    b->frames->rows.index[lane] = in_range(frame, b->frame_count) ? frame : 0;
  }
}

// The same lane's run in the row after its own: in a clip, the next frame.
MN_INLINE void prefetch_next_row(operand o, ptrdiff_t lane, ptrdiff_t count) {
  prefetch((mn_array){.data = at(o, lane), .stride = o.stride}, 1, 0, count);
}

// A clip's rows are scattered, so they are asked for a loop before they are read.
MN_INLINE void prefetch_own_row(operand o, ptrdiff_t lane, span bodies, ptrdiff_t width) {
  prefetch((mn_array){.data = at(o, lane)}, 0, width * bodies.first, width * bodies.n);
}

MN_INLINE void prefetch_during_poses(const measure_bodies_operands *o, ptrdiff_t lane,
                                     span bodies) {
  prefetch_next_block(o->robot_pos, lane, 3 * bodies.first, 3 * bodies.n);
  prefetch_next_block(o->robot_quat, lane, 4 * bodies.first, 4 * bodies.n);
  prefetch_own_row(o->clip_lin_vel, lane, bodies, 3);
  prefetch_own_row(o->clip_ang_vel, lane, bodies, 3);
}

MN_INLINE void prefetch_during_velocities(const measure_bodies_operands *o, ptrdiff_t lane,
                                          span bodies) {
  prefetch_next_block(o->robot_lin_vel, lane, 3 * bodies.first, 3 * bodies.n);
  prefetch_next_block(o->robot_ang_vel, lane, 3 * bodies.first, 3 * bodies.n);
}

// The frame that the observations will show.
MN_INLINE void prefetch_next_frame(const measure_bodies_operands *o, ptrdiff_t lane) {
  prefetch_next_row(o->seen_next, lane, o->seen_next.count + LANES);
  prefetch_next_row(o->clip_anchor_pos, lane, 1);
  prefetch_next_row(o->clip_anchor_quat, lane, 1);
}

// One span of bodies, for each env. Short loops, so that the CPU overlaps several envs.
MN_INLINE void measure_span(const batch *b, const measure_bodies_operands *o, const headings *yaw,
                            span bodies) {
  half_angle halves[LANES];
  FOR_EACH_LANE(lane, b) {
    prefetch_during_poses(o, lane, bodies);
    const alignment by = alignment_of(yaw, lane, floats_at(o->clip_anchor_pos, lane),
                                      floats_at(o->robot_anchor_pos, lane));
    const vec3 target = aligned_position(&by, vector_span(o->clip_pos, lane, bodies));
    const vec3 position = vector_span(o->robot_pos, lane, bodies);
    halves[lane] =
        half_angle_between(aligned_orientation(&by, quaternion_span(o->clip_quat, lane, bodies)),
                           quaternion_span(o->robot_quat, lane, bodies), BY_ATAN2);
    set_span(o->position, lane, bodies, distance_squared(target, position));
    set_span(o->height, lane, bodies, height_error(target.z, position.z));
  }
  FOR_EACH_LANE(lane, b) {
    prefetch_during_velocities(o, lane, bodies);
    set_span(o->lin_vel, lane, bodies,
             distances_in_span(o->clip_lin_vel, o->robot_lin_vel, lane, bodies));
    set_span(o->ang_vel, lane, bodies,
             distances_in_span(o->clip_ang_vel, o->robot_ang_vel, lane, bodies));
  }
  vec squares[LANES];
  whole_angles_squared(halves, b->count, squares);
  FOR_EACH_LANE(lane, b) {
    prefetch_next_frame(o, lane);
    set_span(o->orientation, lane, bodies, squares[lane]);
  }
}

// Every body's squared errors, and its error in height, for any number of terms to share.
// `seen_next` is only prefetched.
OPERATION(measure_bodies) {
  const span all = {.n = o.position.count};
  FOR_EACH_LANE(lane, b) {
    prefetch_own_row(o.clip_pos, lane, all, 3);
    prefetch_own_row(o.clip_quat, lane, all, 4);
  }
  const headings yaw =
      heading_between(quaternions_of(o.clip_anchor_quat), quaternions_of(o.robot_anchor_quat));
  FOR_EACH_SPAN(bodies, o.position.count, measure_span(b, &o, &yaw, bodies));
}

#endif
