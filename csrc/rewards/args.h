// Arguments of the reward, termination and metric kernels.
#ifndef MN_REWARDS_ARGS_H
#define MN_REWARDS_ARGS_H

#include "runtime/array.h"

typedef struct {
  mn_array reference, actual, out;
  mn_subset bodies;
  double std;
  ptrdiff_t row_bodies;
} mn_body_reward_args;

typedef struct {
  mn_array reference, actual, out;
  ptrdiff_t anchor;
  double threshold;
} mn_anchor_height_args;

typedef struct {
  mn_array queue, cursor, out;
  ptrdiff_t current, width, actions;
} mn_action_rate_args;

typedef struct {
  mn_array position, lower, upper, out;
  double soft_limit, cap;
  ptrdiff_t joints;
} mn_joint_limit_args;

// Four anchor errors, four body errors and two joint errors.
enum { MN_ANCHOR_ERRORS = 0, MN_BODY_ERRORS = 4, MN_JOINT_ERRORS = 8, MN_METRICS = 10 };

typedef struct {
  mn_body_arrays motion, robot;
  mn_array relative_pos, relative_quat;
  mn_array motion_joint_pos, robot_joint_pos, motion_joint_vel, robot_joint_vel;
  mn_array errors[MN_METRICS];
  ptrdiff_t anchor, bodies, joints;
} mn_metrics_args;

#endif
