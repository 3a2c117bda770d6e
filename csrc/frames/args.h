// Arguments of the frame transforms and the simulator reads.
#ifndef MN_FRAMES_ARGS_H
#define MN_FRAMES_ARGS_H

#include "runtime/array.h"

typedef struct {
  mn_array motion_pos_local, motion_pos, motion_quat, robot_pos, robot_quat;
  mn_array relative_pos, relative_quat, anchor_pos_b, anchor_ori_b, robot_pos_b, robot_ori_b;
  ptrdiff_t anchor, bodies;
} mn_relative_state_args;

typedef struct {
  mn_array anchor_pos, anchor_quat, object_pos, object_quat, object_lin_vel, out;
} mn_object_state_args;

typedef struct {
  mn_body_arrays source, out;
  mn_subset bodies;
} mn_copy_bodies_args;

typedef struct {
  mn_array xpos, xquat, cvel, subtree_com;
  mn_subset roots, bodies;
  mn_body_arrays out;
} mn_read_mujoco_args;

typedef struct {
  mn_array source, out;
  mn_subset columns;
} mn_copy_columns_args;

#endif
