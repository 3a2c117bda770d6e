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

MN_INLINE void relative_bodies(const mn_relative_state_args *a, ptrdiff_t env, const headings *yaw,
                               ptrdiff_t lane) {
  const real *motion_pos = row(a->motion_pos_local, env);
  const real *motion_quat = row(a->motion_quat, env);
  const real *robot_pos = row(a->robot_pos, env);
  const real *robot_quat = row(a->robot_quat, env);
  real *relative_pos = row(a->relative_pos, env);
  real *relative_quat = row(a->relative_quat, env);

  prefetch_ahead(a->motion_pos_local, env, 3 * a->bodies);
  prefetch_ahead(a->motion_quat, env, 4 * a->bodies);
  prefetch_ahead(a->robot_pos, env, 3 * a->bodies);
  prefetch_ahead(a->robot_quat, env, 4 * a->bodies);
  prefetch_line(a->motion_pos, env + ENVS_AHEAD, 3 * a->anchor);
  prefetch_ahead(a->relative_pos, env, 3 * a->bodies);
  prefetch_ahead(a->relative_quat, env, 4 * a->bodies);
  prefetch_ahead(a->robot_pos_b, env, 3 * a->bodies);
  prefetch_ahead(a->robot_ori_b, env, 6 * a->bodies);

  const alignment by =
      alignment_of(yaw, lane, motion_pos + 3 * a->anchor, robot_pos + 3 * a->anchor);
  FOR_EACH_SPAN(items, a->bodies, {
    const ptrdiff_t body = items.first;
    const ptrdiff_t n = items.n;
    store3(relative_pos + 3 * body, aligned_position(&by, load3(motion_pos + 3 * body, n)), n);
    store4(relative_quat + 4 * body, aligned_orientation(&by, load4(motion_quat + 4 * body, n)), n);
  });
  const quat frame = splat4(robot_quat + 4 * a->anchor);
  store_positions_from(row(a->robot_pos_b, env), splat3(robot_pos + 3 * a->anchor), frame,
                       robot_pos, a->bodies);
  real *robot_ori_b = row(a->robot_ori_b, env);
  FOR_EACH_SPAN(items, a->bodies, {
    const quat orientation = load4(robot_quat + 4 * items.first, items.n);
    store6(robot_ori_b + 6 * items.first,
           orientation_seen_from(frame, orientation, FIRST_TWO_COLUMNS), items.n);
  });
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
    const headings yaw = heading_between(motion_quat, robot_quat);
    store3_of_each(a.anchor_pos_b, &envs, 0, position_seen_from(robot_pos, robot_quat, motion_pos));
    store6_of_each(a.anchor_ori_b, &envs, 0,
                   orientation_seen_from(robot_quat, motion_quat, FIRST_TWO_COLUMNS));

    for (ptrdiff_t lane = 0; lane < envs.count; lane++) {
      relative_bodies(&a, first + lane, &yaw, lane);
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
