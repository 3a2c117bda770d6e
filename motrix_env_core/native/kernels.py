"""Functions over NumPy buffers. Each checks its arguments, writes in place, and returns None.

`help()` on a kernel gives its formula and each argument's shape and dtype. Quaternions are wxyz and are never
normalised. An output may not overlap another argument. An env's result does not depend on the thread count, the
batch's size or its place in the batch.
"""

from ._core import (
    copy_selected_body_state,
    joint_position_action_kernel,
    read_mujoco_body_state_kernel,
    reset_action_queue_kernel,
    reward_action_rate_kernel,
    reward_joint_limit_kernel,
    reward_motion_body_ang_vel_kernel,
    reward_motion_body_lin_vel_kernel,
    reward_motion_body_ori_kernel,
    reward_motion_body_pos_kernel,
    termination_anchor_pos_kernel,
    update_motion_metrics_kernel,
    update_motion_relative_state_kernel,
    update_object_relative_state_kernel,
)

__all__ = [
    "configure_motion_kernel_runtime",
    "copy_selected_body_state",
    "joint_position_action_kernel",
    "read_mujoco_body_state_kernel",
    "reset_action_queue_kernel",
    "reward_action_rate_kernel",
    "reward_joint_limit_kernel",
    "reward_motion_body_ang_vel_kernel",
    "reward_motion_body_lin_vel_kernel",
    "reward_motion_body_ori_kernel",
    "reward_motion_body_pos_kernel",
    "termination_anchor_pos_kernel",
    "update_motion_metrics_kernel",
    "update_motion_relative_state_kernel",
    "update_object_relative_state_kernel",
]


def configure_motion_kernel_runtime() -> None:
    """Do nothing. UniLab calls a function of this name to start Numba's thread pool.

    Our thread count is chosen at each call, so there is nothing to start, and a count given to
    `set_num_threads` stays as it is.
    """
