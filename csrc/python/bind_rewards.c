// Python functions for rewards, terminations and metrics.
#include "python/call.h"

#include "rewards/args.h"

static bool prepare_reward(mn_call *call, void *args) {
  ((mn_body_reward_args *)args)->row_bodies = mn_length(call, BODIES);
  return true;
}

#define AT(field) offsetof(mn_body_reward_args, field)
#define BODY_REWARD_PARAMETERS(width)                                                              \
  {                                                                                                \
      {"reference", REALS, AT(reference), {ENVS, BODIES, width}, 0, 0},                            \
      {"actual", REALS, AT(actual), {ENVS, BODIES, width}, 0, 0},                                  \
      {"body_ids", SUBSET, AT(bodies), {SELECTED}, 0, BODIES},                                     \
      {"std", POSITIVE, AT(std), {0}, 0, 0},                                                       \
      {"out", REALS, AT(out), {ENVS}, OUT, 0},                                                     \
  }
static const mn_parameter vector_parameters[] = BODY_REWARD_PARAMETERS(3);
static const mn_parameter orientation_parameters[] = BODY_REWARD_PARAMETERS(4);
#undef AT
MN_FUNCTION(reward_motion_body_pos_kernel, mn_body_reward_args, vector_reward, vector_parameters, 5,
            prepare_reward)
MN_FUNCTION(reward_motion_body_ori_kernel, mn_body_reward_args, orientation_reward,
            orientation_parameters, 5, prepare_reward)
MN_FUNCTION(reward_motion_body_lin_vel_kernel, mn_body_reward_args, vector_reward,
            vector_parameters, 5, prepare_reward)
MN_FUNCTION(reward_motion_body_ang_vel_kernel, mn_body_reward_args, vector_reward,
            vector_parameters, 5, prepare_reward)

#define AT(field) offsetof(mn_anchor_height_args, field)
static const mn_parameter anchor_parameters[] = {
    {"motion_body_pos_w", REALS, AT(reference), {ENVS, BODIES, 3}, 0, 0},
    {"robot_body_pos_w", REALS, AT(actual), {ENVS, BODIES, 3}, 0, 0},
    {"anchor_body_idx", INDEX, AT(anchor), {0}, 0, BODIES},
    {"threshold", NUMBER, AT(threshold), {0}, 0, 0},
    {"out", BOOLS, AT(out), {ENVS}, OUT, 0},
};
#undef AT
MN_FUNCTION(termination_anchor_pos_kernel, mn_anchor_height_args, anchor_height, anchor_parameters,
            5, NULL)

static bool prepare_limits(mn_call *call, void *args) {
  ((mn_joint_limit_args *)args)->joints = mn_length(call, JOINTS);
  return true;
}

#define AT(field) offsetof(mn_joint_limit_args, field)
static const mn_parameter limit_parameters[] = {
    {"joint_pos", REALS, AT(position), {ENVS, JOINTS}, 0, 0},
    {"joint_lower", REALS, AT(lower), {JOINTS}, 0, 0},
    {"joint_upper", REALS, AT(upper), {JOINTS}, 0, 0},
    {"soft_limit", POSITIVE, AT(soft_limit), {0}, 0, 0},
    {"cap", NUMBER, AT(cap), {0}, 0, 0},
    {"out", REALS, AT(out), {ENVS}, OUT, 0},
};
#undef AT
MN_FUNCTION(reward_joint_limit_kernel, mn_joint_limit_args, joint_limit, limit_parameters, 6,
            prepare_limits)

static bool prepare_metrics(mn_call *call, void *args) {
  mn_metrics_args *a = args;
  a->bodies = mn_length(call, BODIES);
  a->joints = mn_length(call, JOINTS);
  return true;
}

#define AT(field) offsetof(mn_metrics_args, field)
static const mn_parameter metrics_parameters[] = {
    {"env_ids", ENV_IDS, 0, {IDS}, 0, 0},
    {"anchor_body_idx", INDEX, AT(anchor), {0}, MAY_BE_EMPTY, BODIES},
    {"motion_body_pos_w", REALS, AT(motion.pos), {ENVS, BODIES, 3}, 0, 0},
    {"robot_body_pos_w", REALS, AT(robot.pos), {ENVS, BODIES, 3}, 0, 0},
    {"motion_body_quat_w", REALS, AT(motion.quat), {ENVS, BODIES, 4}, 0, 0},
    {"robot_body_quat_w", REALS, AT(robot.quat), {ENVS, BODIES, 4}, 0, 0},
    {"motion_body_lin_vel_w", REALS, AT(motion.lin_vel), {ENVS, BODIES, 3}, 0, 0},
    {"robot_body_lin_vel_w", REALS, AT(robot.lin_vel), {ENVS, BODIES, 3}, 0, 0},
    {"motion_body_ang_vel_w", REALS, AT(motion.ang_vel), {ENVS, BODIES, 3}, 0, 0},
    {"robot_body_ang_vel_w", REALS, AT(robot.ang_vel), {ENVS, BODIES, 3}, 0, 0},
    {"body_pos_relative_w", REALS, AT(relative_pos), {ENVS, BODIES, 3}, 0, 0},
    {"body_quat_relative_w", REALS, AT(relative_quat), {ENVS, BODIES, 4}, 0, 0},
    {"motion_joint_pos", REALS, AT(motion_joint_pos), {ENVS, JOINTS}, 0, 0},
    {"robot_joint_pos", REALS, AT(robot_joint_pos), {ENVS, JOINTS}, 0, 0},
    {"motion_joint_vel", REALS, AT(motion_joint_vel), {ENVS, JOINTS}, 0, 0},
    {"robot_joint_vel", REALS, AT(robot_joint_vel), {ENVS, JOINTS}, 0, 0},
    {"error_anchor_pos", REALS, AT(errors[MN_ANCHOR_ERRORS]), {ENVS}, OUT, 0},
    {"error_anchor_rot", REALS, AT(errors[MN_ANCHOR_ERRORS + 1]), {ENVS}, OUT, 0},
    {"error_anchor_lin_vel", REALS, AT(errors[MN_ANCHOR_ERRORS + 2]), {ENVS}, OUT, 0},
    {"error_anchor_ang_vel", REALS, AT(errors[MN_ANCHOR_ERRORS + 3]), {ENVS}, OUT, 0},
    {"error_body_pos", REALS, AT(errors[MN_BODY_ERRORS]), {ENVS}, OUT, 0},
    {"error_body_rot", REALS, AT(errors[MN_BODY_ERRORS + 1]), {ENVS}, OUT, 0},
    {"error_body_lin_vel", REALS, AT(errors[MN_BODY_ERRORS + 2]), {ENVS}, OUT, 0},
    {"error_body_ang_vel", REALS, AT(errors[MN_BODY_ERRORS + 3]), {ENVS}, OUT, 0},
    {"error_joint_pos", REALS, AT(errors[MN_JOINT_ERRORS]), {ENVS}, OUT, 0},
    {"error_joint_vel", REALS, AT(errors[MN_JOINT_ERRORS + 1]), {ENVS}, OUT, 0},
};
#undef AT
MN_FUNCTION(update_motion_metrics_kernel, mn_metrics_args, motion_metrics, metrics_parameters, 26,
            prepare_metrics)

#define BODY_REWARD_METHOD(name, error)                                                            \
  MN_METHOD(name, "reference, actual, body_ids, std, out",                                         \
            "Write exp(-mean squared " error " over body_ids / std**2).")

PyMethodDef mn_reward_methods[] = {
    BODY_REWARD_METHOD(reward_motion_body_pos_kernel, "distance"),
    BODY_REWARD_METHOD(reward_motion_body_ori_kernel, "angle"),
    BODY_REWARD_METHOD(reward_motion_body_lin_vel_kernel, "velocity error"),
    BODY_REWARD_METHOD(reward_motion_body_ang_vel_kernel, "angular velocity error"),
    MN_METHOD(termination_anchor_pos_kernel,
              "motion_body_pos_w, robot_body_pos_w, anchor_body_idx, threshold, out",
              "Write whether the anchor's height is off by more than the threshold."),
    MN_METHOD(reward_joint_limit_kernel,
              "joint_pos, joint_lower, joint_upper, soft_limit, cap, out",
              "Write the summed distance beyond the soft joint limits, at most cap."),
    MN_METHOD(
        update_motion_metrics_kernel,
        "env_ids, anchor_body_idx, motion_body_pos_w, robot_body_pos_w, motion_body_quat_w, "
        "robot_body_quat_w, motion_body_lin_vel_w, robot_body_lin_vel_w, motion_body_ang_vel_w, "
        "robot_body_ang_vel_w, body_pos_relative_w, body_quat_relative_w, motion_joint_pos, "
        "robot_joint_pos, motion_joint_vel, robot_joint_vel, error_anchor_pos, error_anchor_rot, "
        "error_anchor_lin_vel, error_anchor_ang_vel, error_body_pos, error_body_rot, "
        "error_body_lin_vel, error_body_ang_vel, error_joint_pos, error_joint_vel",
        "Write the ten tracking errors of each listed env."),
    {0},
};
