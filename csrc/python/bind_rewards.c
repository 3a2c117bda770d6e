// Python functions for rewards, terminations and metrics.
#include "python/call.h"

#include "rewards/args.h"

static bool prepare_reward(mn_call *call, void *args) {
  ((mn_body_reward_args *)args)->row_bodies = mn_length(call, BODIES);
  return true;
}

#define AT(field) .offset = offsetof(mn_body_reward_args, field)
#define BODY_REWARD_PARAMETERS(width)                                                              \
  {                                                                                                \
      {"reference", REALS, AT(reference), .shape = {ENVS, BODIES, width}},                         \
      {"actual", REALS, AT(actual), .shape = {ENVS, BODIES, width}},                               \
      {"body_ids", SUBSET, AT(bodies), .shape = {SELECTED}, .indexes = BODIES},                    \
      {"std", POSITIVE, AT(std)},                                                                  \
      {"out", REALS, AT(out), .shape = {ENVS}, .flags = OUT},                                      \
  }
static const mn_parameter vector_parameters[] = BODY_REWARD_PARAMETERS(3);
static const mn_parameter orientation_parameters[] = BODY_REWARD_PARAMETERS(4);
#undef AT
MN_FUNCTION(reward_motion_body_pos_kernel, mn_body_reward_args, vector_parameters,
            "Write exp(-mean squared distance / std**2), the mean being over body_ids.\n"
            "\n"
            "A repeated id counts each time, and no ids give NaN.",
            .kernel = MN_KERNEL_vector_reward, .prepare = prepare_reward)
MN_FUNCTION(
    reward_motion_body_ori_kernel, mn_body_reward_args, orientation_parameters,
    "Write exp(-mean squared angle / std**2), the mean being over body_ids.\n"
    "\n"
    "Quaternions are wxyz and angles are in radians. A repeated id counts each time, and no\n"
    "ids give NaN.",
    .kernel = MN_KERNEL_orientation_reward, .prepare = prepare_reward)
MN_FUNCTION(
    reward_motion_body_lin_vel_kernel, mn_body_reward_args, vector_parameters,
    "Write exp(-mean squared linear velocity error / std**2), the mean being over body_ids.\n"
    "\n"
    "A repeated id counts each time, and no ids give NaN.",
    .kernel = MN_KERNEL_vector_reward, .prepare = prepare_reward)
MN_FUNCTION(
    reward_motion_body_ang_vel_kernel, mn_body_reward_args, vector_parameters,
    "Write exp(-mean squared angular velocity error / std**2), the mean being over body_ids.\n"
    "\n"
    "A repeated id counts each time, and no ids give NaN.",
    .kernel = MN_KERNEL_vector_reward, .prepare = prepare_reward)

#define AT(field) .offset = offsetof(mn_anchor_height_args, field)
static const mn_parameter anchor_parameters[] = {
    {"motion_body_pos_w", REALS, AT(reference), .shape = {ENVS, BODIES, 3}},
    {"robot_body_pos_w", REALS, AT(actual), .shape = {ENVS, BODIES, 3}},
    {"anchor_body_idx", INDEX, AT(anchor), .indexes = BODIES},
    {"threshold", NUMBER, AT(threshold)},
    {"out", BOOLS, AT(out), .shape = {ENVS}, .flags = OUT},
};
#undef AT
MN_FUNCTION(termination_anchor_pos_kernel, mn_anchor_height_args, anchor_parameters,
            "Write whether the anchor's z differs by more than the threshold. NaN gives False.",
            .kernel = MN_KERNEL_anchor_height)

static bool prepare_limits(mn_call *call, void *args) {
  ((mn_joint_limit_args *)args)->joints = mn_length(call, JOINTS);
  return true;
}

#define AT(field) .offset = offsetof(mn_joint_limit_args, field)
static const mn_parameter limit_parameters[] = {
    {"joint_pos", REALS, AT(position), .shape = {ENVS, JOINTS}},
    {"joint_lower", REALS, AT(lower), .shape = {JOINTS}},
    {"joint_upper", REALS, AT(upper), .shape = {JOINTS}},
    {"soft_limit", POSITIVE, AT(soft_limit)},
    {"cap", NUMBER, AT(cap)},
    {"out", REALS, AT(out), .shape = {ENVS}, .flags = OUT},
};
#undef AT
MN_FUNCTION(reward_joint_limit_kernel, mn_joint_limit_args, limit_parameters,
            "Write the joints' summed distance beyond their soft limits, at most cap.\n"
            "\n"
            "The soft limits enclose the middle soft_limit share of each joint's range.",
            .kernel = MN_KERNEL_joint_limit, .prepare = prepare_limits)

static bool prepare_metrics(mn_call *call, void *args) {
  mn_metrics_args *a = args;
  a->bodies = mn_length(call, BODIES);
  a->joints = mn_length(call, JOINTS);
  return true;
}

#define AT(field) .offset = offsetof(mn_metrics_args, field)
static const mn_parameter metrics_parameters[] = {
    {"env_ids", ENV_IDS, .shape = {IDS}},
    {"anchor_body_idx", INDEX, AT(anchor), .flags = MAY_BE_EMPTY, .indexes = BODIES},
    {"motion_body_pos_w", REALS, AT(motion.pos), .shape = {ENVS, BODIES, 3}},
    {"robot_body_pos_w", REALS, AT(robot.pos), .shape = {ENVS, BODIES, 3}},
    {"motion_body_quat_w", REALS, AT(motion.quat), .shape = {ENVS, BODIES, 4}},
    {"robot_body_quat_w", REALS, AT(robot.quat), .shape = {ENVS, BODIES, 4}},
    {"motion_body_lin_vel_w", REALS, AT(motion.lin_vel), .shape = {ENVS, BODIES, 3}},
    {"robot_body_lin_vel_w", REALS, AT(robot.lin_vel), .shape = {ENVS, BODIES, 3}},
    {"motion_body_ang_vel_w", REALS, AT(motion.ang_vel), .shape = {ENVS, BODIES, 3}},
    {"robot_body_ang_vel_w", REALS, AT(robot.ang_vel), .shape = {ENVS, BODIES, 3}},
    {"body_pos_relative_w", REALS, AT(relative_pos), .shape = {ENVS, BODIES, 3}},
    {"body_quat_relative_w", REALS, AT(relative_quat), .shape = {ENVS, BODIES, 4}},
    {"motion_joint_pos", REALS, AT(motion_joint_pos), .shape = {ENVS, JOINTS}},
    {"robot_joint_pos", REALS, AT(robot_joint_pos), .shape = {ENVS, JOINTS}},
    {"motion_joint_vel", REALS, AT(motion_joint_vel), .shape = {ENVS, JOINTS}},
    {"robot_joint_vel", REALS, AT(robot_joint_vel), .shape = {ENVS, JOINTS}},
    {"error_anchor_pos", REALS, AT(errors[MN_ANCHOR_ERRORS]), .shape = {ENVS}, .flags = OUT},
    {"error_anchor_rot", REALS, AT(errors[MN_ANCHOR_ERRORS + 1]), .shape = {ENVS}, .flags = OUT},
    {"error_anchor_lin_vel", REALS, AT(errors[MN_ANCHOR_ERRORS + 2]), .shape = {ENVS},
     .flags = OUT},
    {"error_anchor_ang_vel", REALS, AT(errors[MN_ANCHOR_ERRORS + 3]), .shape = {ENVS},
     .flags = OUT},
    {"error_body_pos", REALS, AT(errors[MN_BODY_ERRORS]), .shape = {ENVS}, .flags = OUT},
    {"error_body_rot", REALS, AT(errors[MN_BODY_ERRORS + 1]), .shape = {ENVS}, .flags = OUT},
    {"error_body_lin_vel", REALS, AT(errors[MN_BODY_ERRORS + 2]), .shape = {ENVS}, .flags = OUT},
    {"error_body_ang_vel", REALS, AT(errors[MN_BODY_ERRORS + 3]), .shape = {ENVS}, .flags = OUT},
    {"error_joint_pos", REALS, AT(errors[MN_JOINT_ERRORS]), .shape = {ENVS}, .flags = OUT},
    {"error_joint_vel", REALS, AT(errors[MN_JOINT_ERRORS + 1]), .shape = {ENVS}, .flags = OUT},
};
#undef AT
MN_FUNCTION(
    update_motion_metrics_kernel, mn_metrics_args, metrics_parameters,
    "Write the ten tracking errors of each listed env, in that env's row.\n"
    "\n"
    "The anchor's errors are distances, or an angle in radians. The bodies' errors are means\n"
    "of the same, with the pose taken from the relative arrays. The joints' errors are L2\n"
    "norms. Quaternions are wxyz.",
    .kernel = MN_KERNEL_motion_metrics, .prepare = prepare_metrics)

mn_binding *const mn_reward_bindings[] = {
    &reward_motion_body_pos_kernel_binding,     &reward_motion_body_ori_kernel_binding,
    &reward_motion_body_lin_vel_kernel_binding, &reward_motion_body_ang_vel_kernel_binding,
    &termination_anchor_pos_kernel_binding,     &reward_joint_limit_kernel_binding,
    &update_motion_metrics_kernel_binding,      NULL,
};
