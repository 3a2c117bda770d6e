// Python functions for frame transforms and simulator reads.
#include "python/call.h"

#include "frames/args.h"

static bool prepare_relative(mn_call *call, void *args) {
  ((mn_relative_state_args *)args)->bodies = mn_length(call, BODIES);
  return true;
}

#define AT(field) .offset = offsetof(mn_relative_state_args, field)
static const mn_parameter relative_parameters[] = {
    {"env_ids", ENV_IDS, .shape = {IDS}},
    {"anchor_body_idx", INDEX, AT(anchor), .indexes = BODIES},
    {"motion_body_pos_local_w", REALS, AT(motion_pos_local), .shape = {ENVS, BODIES, 3}},
    {"motion_body_pos_w", REALS, AT(motion_pos), .shape = {ENVS, BODIES, 3}},
    {"motion_body_quat_w", REALS, AT(motion_quat), .shape = {ENVS, BODIES, 4}},
    {"robot_body_pos_w", REALS, AT(robot_pos), .shape = {ENVS, BODIES, 3}},
    {"robot_body_quat_w", REALS, AT(robot_quat), .shape = {ENVS, BODIES, 4}},
    {"body_pos_relative_w", REALS, AT(relative_pos), .shape = {ENVS, BODIES, 3}, .flags = OUT},
    {"body_quat_relative_w", REALS, AT(relative_quat), .shape = {ENVS, BODIES, 4}, .flags = OUT},
    {"motion_anchor_pos_b", REALS, AT(anchor_pos_b), .shape = {ENVS, 3}, .flags = OUT},
    {"motion_anchor_ori_b", REALS, AT(anchor_ori_b), .shape = {ENVS, 6}, .flags = OUT},
    {"robot_body_pos_b", REALS, AT(robot_pos_b), .shape = {ENVS, BODIES, 3}, .flags = OUT},
    {"robot_body_ori_b", REALS, AT(robot_ori_b), .shape = {ENVS, BODIES, 6}, .flags = OUT},
};
#undef AT
MN_FUNCTION(
    update_motion_relative_state_kernel, mn_relative_state_args, relative_parameters,
    "Align the motion with the robot's anchor, in the row of each listed env.\n"
    "\n"
    "The relative outputs are the motion's bodies, from its local positions, moved to the\n"
    "robot anchor's xy and yaw at their own heights. The outputs ending in _b are the\n"
    "motion's anchor and the robot's bodies, in the frame of the robot's anchor. Quaternions\n"
    "are wxyz. An orientation of six numbers is R00, R01, R10, R11, R20, R21 of its rotation\n"
    "matrix.",
    .kernel = MN_KERNEL_relative_state, .prepare = prepare_relative)

#define AT(field) .offset = offsetof(mn_object_state_args, field)
static const mn_parameter object_parameters[] = {
    {"env_ids", ENV_IDS, .shape = {IDS}},
    {"robot_anchor_pos_w", REALS, AT(anchor_pos), .shape = {ENVS, 3}},
    {"robot_anchor_quat_w", REALS, AT(anchor_quat), .shape = {ENVS, 4}},
    {"object_pos_w", REALS, AT(object_pos), .shape = {ENVS, 3}},
    {"object_quat_w", REALS, AT(object_quat), .shape = {ENVS, 4}},
    {"object_lin_vel_w", REALS, AT(object_lin_vel), .shape = {ENVS, 3}},
    {"object_state_b", REALS, AT(out), .shape = {ENVS, 12}, .flags = OUT},
};
#undef AT
MN_FUNCTION(update_object_relative_state_kernel, mn_object_state_args, object_parameters,
            "Write an object's state in the anchor's frame, in the row of each listed env.\n"
            "\n"
            "The state is its position, its orientation and its linear velocity. Quaternions are\n"
            "wxyz. An orientation of six numbers is R00, R01, R10, R11, R20, R21 of its rotation\n"
            "matrix.",
            .kernel = MN_KERNEL_object_state)

#define BODY_OUTPUTS                                                                               \
  {"out_pos", REALS, AT(out.pos), .shape = {ENVS, SELECTED, 3}, .flags = OUT},                     \
      {"out_quat", REALS, AT(out.quat), .shape = {ENVS, SELECTED, 4}, .flags = OUT},               \
      {"out_lin_vel", REALS, AT(out.lin_vel), .shape = {ENVS, SELECTED, 3}, .flags = OUT}, {       \
    "out_ang_vel", REALS, AT(out.ang_vel), .shape = {ENVS, SELECTED, 3}, .flags = OUT              \
  }

#define AT(field) .offset = offsetof(mn_copy_bodies_args, field)
static const mn_parameter copy_parameters[] = {
    {"source_pos", SOURCES, AT(source.pos), .shape = {ENVS, BODIES, 3}},
    {"source_quat", SOURCES, AT(source.quat), .shape = {ENVS, BODIES, 4}},
    {"source_lin_vel", SOURCES, AT(source.lin_vel), .shape = {ENVS, BODIES, 3}},
    {"source_ang_vel", SOURCES, AT(source.ang_vel), .shape = {ENVS, BODIES, 3}},
    {"selected_ids", SUBSET, AT(bodies), .shape = {SELECTED}, .flags = SEQUENCE, .indexes = BODIES},
    BODY_OUTPUTS,
};
#undef AT
MN_FUNCTION(copy_selected_body_state, mn_copy_bodies_args, copy_parameters,
            "Write out[e, k] = source[e, selected_ids[k]] for each of the four pairs.",
            .kernel = MN_KERNEL_copy_bodies)

#define AT(field) .offset = offsetof(mn_read_mujoco_args, field)
static const mn_parameter mujoco_parameters[] = {
    {"xpos", DOUBLES, AT(xpos), .shape = {ENVS, BODIES, 3}},
    {"xquat", DOUBLES, AT(xquat), .shape = {ENVS, BODIES, 4}},
    {"cvel", DOUBLES, AT(cvel), .shape = {ENVS, BODIES, 6}},
    {"subtree_com", DOUBLES, AT(subtree_com), .shape = {ENVS, BODIES, 3}},
    {"body_rootid", SUBSET, AT(roots), .shape = {BODIES}, .indexes = BODIES},
    {"body_ids", SUBSET, AT(bodies), .shape = {SELECTED}, .indexes = BODIES},
    BODY_OUTPUTS,
    {"env_ids", ENV_IDS, .shape = {IDS}, .flags = OPTIONAL},
};
#undef AT
MN_FUNCTION(
    read_mujoco_body_state_kernel, mn_read_mujoco_args, mujoco_parameters,
    "Write the poses of some links, and the world velocities at their origins.\n"
    "\n"
    "The inputs are the fields of MuJoCo's data and model with these names; cvel itself is\n"
    "measured at the tree's centre of mass. Quaternions are wxyz. Given env_ids, only those\n"
    "rows are written.",
    .kernel = MN_KERNEL_read_mujoco, .keyword_only = 1)

#define AT(field) .offset = offsetof(mn_copy_columns_args, field)
static const mn_parameter column_parameters[] = {
    {"source", SOURCES, AT(source), .shape = {ENVS, COLUMNS}},
    {"columns", SUBSET, AT(columns), .shape = {SELECTED}, .indexes = COLUMNS},
    {"out", REALS, AT(out), .shape = {ENVS, SELECTED}, .flags = OUT},
    {"env_ids", ENV_IDS, .shape = {IDS}, .flags = OPTIONAL},
};
#undef AT
MN_FUNCTION(copy_columns_kernel, mn_copy_columns_args, column_parameters,
            "Write out[e, k] = source[e, columns[k]], for all envs or those listed.",
            .kernel = MN_KERNEL_copy_columns, .keyword_only = 1)

mn_binding *const mn_frame_bindings[] = {
    &update_motion_relative_state_kernel_binding,
    &update_object_relative_state_kernel_binding,
    &copy_selected_body_state_binding,
    &read_mujoco_body_state_kernel_binding,
    &copy_columns_kernel_binding,
    NULL,
};
