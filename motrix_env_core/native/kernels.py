"""Functions over NumPy buffers. Each checks its arguments, writes in place, and returns None.

wiki/kernels.md has the formulas and the contract.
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
    """UniLab calls this to start Numba's thread pool.

    Our thread count is chosen at each call, so there is nothing to start, and a count given to
    `set_num_threads` stays as it is.
    """
