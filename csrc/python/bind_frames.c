// Python functions for frame transforms and simulator reads.
#include "python/call.h"

#include "frames/args.h"

static bool prepare_relative(mn_call *call, void *args) {
  ((mn_relative_state_args *)args)->bodies = mn_length(call, BODIES);
  return true;
}

#define AT(field) offsetof(mn_relative_state_args, field)
static const mn_parameter relative_parameters[] = {
    {"env_ids", ENV_IDS, 0, {IDS}, 0, 0},
    {"anchor_body_idx", INDEX, AT(anchor), {0}, 0, BODIES},
    {"motion_body_pos_local_w", REALS, AT(motion_pos_local), {ENVS, BODIES, 3}, 0, 0},
    {"motion_body_pos_w", REALS, AT(motion_pos), {ENVS, BODIES, 3}, 0, 0},
    {"motion_body_quat_w", REALS, AT(motion_quat), {ENVS, BODIES, 4}, 0, 0},
    {"robot_body_pos_w", REALS, AT(robot_pos), {ENVS, BODIES, 3}, 0, 0},
    {"robot_body_quat_w", REALS, AT(robot_quat), {ENVS, BODIES, 4}, 0, 0},
    {"body_pos_relative_w", REALS, AT(relative_pos), {ENVS, BODIES, 3}, OUT, 0},
    {"body_quat_relative_w", REALS, AT(relative_quat), {ENVS, BODIES, 4}, OUT, 0},
    {"motion_anchor_pos_b", REALS, AT(anchor_pos_b), {ENVS, 3}, OUT, 0},
    {"motion_anchor_ori_b", REALS, AT(anchor_ori_b), {ENVS, 6}, OUT, 0},
    {"robot_body_pos_b", REALS, AT(robot_pos_b), {ENVS, BODIES, 3}, OUT, 0},
    {"robot_body_ori_b", REALS, AT(robot_ori_b), {ENVS, BODIES, 6}, OUT, 0},
};
#undef AT
MN_FUNCTION(update_motion_relative_state_kernel, mn_relative_state_args, relative_state,
            relative_parameters, 13, prepare_relative)

#define AT(field) offsetof(mn_object_state_args, field)
static const mn_parameter object_parameters[] = {
    {"env_ids", ENV_IDS, 0, {IDS}, 0, 0},
    {"robot_anchor_pos_w", REALS, AT(anchor_pos), {ENVS, 3}, 0, 0},
    {"robot_anchor_quat_w", REALS, AT(anchor_quat), {ENVS, 4}, 0, 0},
    {"object_pos_w", REALS, AT(object_pos), {ENVS, 3}, 0, 0},
    {"object_quat_w", REALS, AT(object_quat), {ENVS, 4}, 0, 0},
    {"object_lin_vel_w", REALS, AT(object_lin_vel), {ENVS, 3}, 0, 0},
    {"object_state_b", REALS, AT(out), {ENVS, 12}, OUT, 0},
};
#undef AT
MN_FUNCTION(update_object_relative_state_kernel, mn_object_state_args, object_state,
            object_parameters, 7, NULL)

#define BODY_OUTPUTS                                                                               \
  {"out_pos", REALS, AT(out.pos), {ENVS, SELECTED, 3}, OUT, 0},                                    \
      {"out_quat", REALS, AT(out.quat), {ENVS, SELECTED, 4}, OUT, 0},                              \
      {"out_lin_vel", REALS, AT(out.lin_vel), {ENVS, SELECTED, 3}, OUT, 0},                        \
      {"out_ang_vel", REALS, AT(out.ang_vel), {ENVS, SELECTED, 3}, OUT, 0}

#define AT(field) offsetof(mn_copy_bodies_args, field)
static const mn_parameter copy_parameters[] = {
    {"source_pos", SOURCES, AT(source.pos), {ENVS, BODIES, 3}, 0, 0},
    {"source_quat", SOURCES, AT(source.quat), {ENVS, BODIES, 4}, 0, 0},
    {"source_lin_vel", SOURCES, AT(source.lin_vel), {ENVS, BODIES, 3}, 0, 0},
    {"source_ang_vel", SOURCES, AT(source.ang_vel), {ENVS, BODIES, 3}, 0, 0},
    {"selected_ids", SUBSET, AT(bodies), {SELECTED}, SEQUENCE, BODIES},
    BODY_OUTPUTS,
};
#undef AT
MN_FUNCTION(copy_selected_body_state, mn_copy_bodies_args, copy_bodies, copy_parameters, 9, NULL)

#define AT(field) offsetof(mn_read_mujoco_args, field)
static const mn_parameter mujoco_parameters[] = {
    {"xpos", DOUBLES, AT(xpos), {ENVS, BODIES, 3}, 0, 0},
    {"xquat", DOUBLES, AT(xquat), {ENVS, BODIES, 4}, 0, 0},
    {"cvel", DOUBLES, AT(cvel), {ENVS, BODIES, 6}, 0, 0},
    {"subtree_com", DOUBLES, AT(subtree_com), {ENVS, BODIES, 3}, 0, 0},
    {"body_rootid", SUBSET, AT(roots), {BODIES}, 0, BODIES},
    {"body_ids", SUBSET, AT(bodies), {SELECTED}, 0, BODIES},
    BODY_OUTPUTS,
    {"env_ids", ENV_IDS, 0, {IDS}, OPTIONAL, 0},
};
#undef AT
MN_FUNCTION(read_mujoco_body_state_kernel, mn_read_mujoco_args, read_mujoco, mujoco_parameters, 10,
            NULL)

#define AT(field) offsetof(mn_copy_columns_args, field)
static const mn_parameter column_parameters[] = {
    {"source", SOURCES, AT(source), {ENVS, COLUMNS}, 0, 0},
    {"columns", SUBSET, AT(columns), {SELECTED}, 0, COLUMNS},
    {"out", REALS, AT(out), {ENVS, SELECTED}, OUT, 0},
    {"env_ids", ENV_IDS, 0, {IDS}, OPTIONAL, 0},
};
#undef AT
MN_FUNCTION(copy_columns_kernel, mn_copy_columns_args, copy_columns, column_parameters, 3, NULL)

PyMethodDef mn_frame_methods[] = {
    MN_METHOD(
        update_motion_relative_state_kernel,
        "env_ids, anchor_body_idx, motion_body_pos_local_w, motion_body_pos_w, motion_body_quat_w, "
        "robot_body_pos_w, robot_body_quat_w, body_pos_relative_w, body_quat_relative_w, "
        "motion_anchor_pos_b, motion_anchor_ori_b, robot_body_pos_b, robot_body_ori_b",
        "Move the motion to the robot's anchor, and write both as that anchor sees them."),
    MN_METHOD(update_object_relative_state_kernel,
              "env_ids, robot_anchor_pos_w, robot_anchor_quat_w, object_pos_w, object_quat_w, "
              "object_lin_vel_w, object_state_b",
              "Write an object's position, orientation and velocity in the anchor's frame."),
    MN_METHOD(copy_selected_body_state,
              "source_pos, source_quat, source_lin_vel, source_ang_vel, selected_ids, out_pos, "
              "out_quat, out_lin_vel, out_ang_vel",
              "Write out[e, k] = source[e, selected_ids[k]] for each of the four pairs."),
    MN_METHOD(read_mujoco_body_state_kernel,
              "xpos, xquat, cvel, subtree_com, body_rootid, body_ids, out_pos, out_quat, "
              "out_lin_vel, out_ang_vel, *, env_ids=None",
              "Write link poses and world velocities at the link origins from MuJoCo's arrays."),
    MN_METHOD(copy_columns_kernel, "source, columns, out, *, env_ids=None",
              "Write out[e, k] = source[e, columns[k]]."),
    {0},
};
