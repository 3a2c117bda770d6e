"""The built-in observations, and what other trainers call them."""

# Ours, then mjlab's and BeyondMimic's, then unitree_rl_lab's where it differs.
_NAMES = (
    ("motion_joint", "command", "motion_command"),
    ("motion_ref_pos_b", "motion_anchor_pos_b"),
    ("motion_ref_ori_b", "motion_anchor_ori_b"),
    ("robot_body_pos_b", "body_pos"),
    ("robot_body_ori_b", "body_ori"),
    ("base_lin_vel", "base_lin_vel"),
    ("base_ang_vel", "base_ang_vel"),
    ("projected_gravity", "projected_gravity"),
    ("dof_pos", "joint_pos", "joint_pos_rel"),
    ("dof_vel", "joint_vel", "joint_vel_rel"),
    ("actions", "actions", "last_action"),
)
OWN_NAMES = {name: names[0] for names in _NAMES for name in names}
MJLAB_NAMES = {names[0]: names[1] for names in _NAMES}
ROTATIONS = ("motion_ref_ori_b", "robot_body_ori_b")
