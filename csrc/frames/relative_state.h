// UniLab's anchor-relative state, for the motion and for an object.
#ifndef MN_FRAMES_RELATIVE_STATE_H
#define MN_FRAMES_RELATIVE_STATE_H

#include "frames/anchor.h"
#include "frames/args.h"

MN_INLINE void store3_of_each(mn_array out, const block *envs, ptrdiff_t offset, vec3 value) {
  real packed[3 * LANES];
  store3(packed, value, LANES);
  store_rows(out, envs->index[0], offset, packed, 3, envs->count);
}

MN_INLINE void store6_of_each(mn_array out, const block *envs, ptrdiff_t offset, vec6 value) {
  real packed[6 * LANES];
  store6(packed, value, LANES);
  store_rows(out, envs->index[0], offset, packed, 6, envs->count);
}

// What each lane's body is measured from: its env's anchor in the clip and on the robot.
typedef struct {
  headings yaw;
  vec3 motion_pos, robot_pos;
  quat robot_quat;
} anchors;

MN_INLINE vec3 pick3_of(vec3 v, mask index) {
  return (vec3){pick(v.x, index), pick(v.y, index), pick(v.z, index)};
}

// From the anchors of a block's envs, those of the env that each lane names.
MN_INLINE anchors anchors_for(const anchors *of_block, mask env) {
  const headings *yaw = &of_block->yaw;
  const quat q = of_block->robot_quat;
  return (anchors){{pick(yaw->cosine, env), pick(yaw->sine, env), pick(yaw->half_cosine, env),
                    pick(yaw->half_sine, env)},
                   pick3_of(of_block->motion_pos, env),
                   pick3_of(of_block->robot_pos, env),
                   {pick(q.w, env), pick(q.x, env), pick(q.y, env), pick(q.z, env)}};
}

// n bodies, from the one at index `body` of this env's rows. In a flat run they go on into later
// envs.
MN_INLINE void relative_bodies(const mn_relative_state_args *a, ptrdiff_t env, ptrdiff_t body,
                               ptrdiff_t n, const anchors *at) {
  const quat turn = {at->yaw.half_cosine, splat(0), splat(0), at->yaw.half_sine};
  const alignment by = {at->yaw.cosine, at->yaw.sine, turn, at->motion_pos, at->robot_pos};
  const vec3 motion_pos = load3((const real *)row(a->motion_pos_local, env) + 3 * body, n);
  store3((real *)row(a->relative_pos, env) + 3 * body, aligned_position(&by, motion_pos), n);
  const quat motion_quat = load4((const real *)row(a->motion_quat, env) + 4 * body, n);
  store4((real *)row(a->relative_quat, env) + 4 * body, aligned_orientation(&by, motion_quat), n);
  const vec3 robot_pos = load3((const real *)row(a->robot_pos, env) + 3 * body, n);
  store3((real *)row(a->robot_pos_b, env) + 3 * body,
         position_seen_from(at->robot_pos, at->robot_quat, robot_pos), n);
  const quat robot_quat = load4((const real *)row(a->robot_quat, env) + 4 * body, n);
  store6((real *)row(a->robot_ori_b, env) + 6 * body,
         orientation_seen_from(at->robot_quat, robot_quat, FIRST_TWO_COLUMNS), n);
}

// The same n bodies, one block of envs later.
MN_INLINE void prefetch_bodies(const mn_relative_state_args *a, ptrdiff_t env, ptrdiff_t body,
                               ptrdiff_t n) {
  const ptrdiff_t later = env + ENVS_AHEAD;
  prefetch(a->motion_pos_local, later, 3 * body, 3 * n);
  prefetch(a->motion_quat, later, 4 * body, 4 * n);
  prefetch(a->robot_pos, later, 3 * body, 3 * n);
  prefetch(a->robot_quat, later, 4 * body, 4 * n);
  prefetch(a->relative_pos, later, 3 * body, 3 * n);
  prefetch(a->relative_quat, later, 4 * body, 4 * n);
  prefetch(a->robot_pos_b, later, 3 * body, 3 * n);
  prefetch(a->robot_ori_b, later, 6 * body, 6 * n);
}

MN_INLINE bool are_flat_runs(const mn_relative_state_args *a, ptrdiff_t n) {
  const mn_array arrays[] = {a->motion_pos_local, a->motion_quat,   a->robot_pos,   a->robot_quat,
                             a->relative_pos,     a->relative_quat, a->robot_pos_b, a->robot_ori_b};
  static const ptrdiff_t widths[] = {3, 4, 3, 4, 3, 4, 3, 6};
  bool flat = true;
  for (int i = 0; i < 8; i++) {
    flat &= is_flat_run(arrays[i], n, widths[i], a->bodies);
  }
  return flat;
}

// A whole block's bodies as one run, so that no lane is spare and no store is partial.
MN_INLINE void relative_run(const mn_relative_state_args *a, ptrdiff_t first,
                            const anchors *of_block) {
  const vec numbers = __builtin_convertvector(lane_numbers(), vec) + (real)0.5;
  const real per_body = 1 / (real)a->bodies;
  for (ptrdiff_t body = 0; body < a->bodies * LANES; body += LANES) {
    const mask env = __builtin_convertvector((numbers + (real)body) * per_body, mask);
    const anchors at = anchors_for(of_block, env);
    prefetch_bodies(a, first, body, LANES);
    relative_bodies(a, first, body, LANES, &at);
  }
}

static void relative_state(const void *args, ptrdiff_t begin, ptrdiff_t end) {
  const mn_relative_state_args a = *(const mn_relative_state_args *)args;
  for (ptrdiff_t first = begin; first < end; first += LANES) {
    // the anchors, across envs
    const block envs = block_at(first, end);
    const vec3 motion_pos = vector_of_each(a.motion_pos, &envs, a.anchor);
    const vec3 robot_pos = vector_of_each(a.robot_pos, &envs, a.anchor);
    const quat motion_quat = quaternion_of_each(a.motion_quat, &envs, a.anchor);
    const quat robot_quat = quaternion_of_each(a.robot_quat, &envs, a.anchor);
    const anchors of_block = {heading_between(motion_quat, robot_quat),
                              vector_of_each(a.motion_pos_local, &envs, a.anchor), robot_pos,
                              robot_quat};
    store3_of_each(a.anchor_pos_b, &envs, 0, position_seen_from(robot_pos, robot_quat, motion_pos));
    store6_of_each(a.anchor_ori_b, &envs, 0,
                   orientation_seen_from(robot_quat, motion_quat, FIRST_TWO_COLUMNS));
    for (ptrdiff_t lane = 0; lane < envs.count; lane++) {
      prefetch_line(a.motion_pos, first + lane + ENVS_AHEAD, 3 * a.anchor);
    }

    if (are_flat_runs(&a, envs.count)) {
      relative_run(&a, first, &of_block);
      continue;
    }
    for (ptrdiff_t lane = 0; lane < envs.count; lane++) {
      const anchors at = anchors_for(&of_block, (mask){0} + (real_bits)lane);
      prefetch_bodies(&a, first + lane, 0, a.bodies);
      FOR_EACH_SPAN(items, a.bodies, relative_bodies(&a, first + lane, items.first, items.n, &at));
    }
  }
}

static void object_state(const void *args, ptrdiff_t begin, ptrdiff_t end) {
  const mn_object_state_args *a = args;
  for (ptrdiff_t first = begin; first < end; first += LANES) {
    const block envs = block_at(first, end);
    const vec3 origin = vector_of_each(a->anchor_pos, &envs, 0);
    const quat frame = quaternion_of_each(a->anchor_quat, &envs, 0);
    const vec3 position = vector_of_each(a->object_pos, &envs, 0);
    const quat orientation = quaternion_of_each(a->object_quat, &envs, 0);
    store3_of_each(a->out, &envs, 0, position_seen_from(origin, frame, position));
    store6_of_each(a->out, &envs, 3, orientation_seen_from(frame, orientation, FIRST_TWO_COLUMNS));
    store3_of_each(a->out, &envs, 9,
                   into_frame(frame, vector_of_each(a->object_lin_vel, &envs, 0)));
  }
}

#endif
