import numpy as np
from motrix_env_core.manager import ManagerContext
from motrix_env_core.manager.math.quaternion import inverse, mul, rotate_inverse, to_matrix_first_two_rows
from motrix_env_core.mdp.noise import add_uniform_noise
from motrix_envs.declare import QUIET, observation


def _per_joint(width):
    return lambda cfg, ctx: width * len(ctx.model.bodies["robot"].joint_names)


def _per_body(width):
    return lambda cfg, ctx: width * len(ctx.cfg.commands["motion"].tracked_body_names)


@observation("MotionJointObsCfg", _per_joint(2))
def clip_joints(ctx: ManagerContext, out: np.ndarray) -> None:
    clip, frame = ctx.commands["motion"].clip, ctx.commands["motion"].steps[0]
    out[:] = np.concatenate((clip.joint_pos[frame], clip.joint_vel[frame]))


@observation("MotionReferencePositionObsCfg", 3)
def clip_position(ctx: ManagerContext, out: np.ndarray) -> None:
    motion = ctx.commands["motion"]
    gap = motion.clip.reference_body_pos_w[motion.steps[0]] - ctx.sim["tracked_body_pos"][motion.reference_index]
    rotate_inverse(ctx.sim["tracked_body_quat"][motion.reference_index], gap, out)


@observation("MotionReferenceOrientationObsCfg", 6, noise=QUIET)
def clip_orientation(ctx: ManagerContext, out: np.ndarray, noise: np.float32) -> None:
    motion = ctx.commands["motion"]
    back = inverse(ctx.sim["tracked_body_quat"][motion.reference_index])
    to_matrix_first_two_rows(mul(back, motion.clip.reference_body_quat_w[motion.steps[0]]), out)
    add_uniform_noise(out, noise, ctx.rand.state)


@observation("RobotBodyPositionInReferenceFrameObsCfg", _per_body(3))
def body_positions(ctx: ManagerContext, out: np.ndarray) -> None:
    places, anchor = ctx.sim["tracked_body_pos"], ctx.commands["motion"].reference_index
    for body in range(len(places)):
        rotate_inverse(ctx.sim["tracked_body_quat"][anchor], places[body] - places[anchor], out[3 * body :])


@observation("RobotBodyOrientationObsCfg", _per_body(6))
def body_orientations(ctx: ManagerContext, out: np.ndarray) -> None:
    """With the real term's bug."""
    turns = ctx.sim["tracked_body_quat"]
    to_matrix_first_two_rows(mul(inverse(turns[ctx.commands["motion"].reference_index]), turns[0]), out)
    for body in range(1, len(turns)):
        to_matrix_first_two_rows(mul(out[:4], turns[body]), out[6 * body :])


def _pose_and_noise(cfg, ctx):
    return np.array(ctx.cfg.scene.objs.robot.key_pose.poses[cfg.reference_key_pose], np.float32), cfg.noise.amplitude


@observation("DofPosRelObsCfg", _per_joint(1), _pose_and_noise, reference_key_pose="default", noise=QUIET)
def joint_angles(ctx: ManagerContext, out: np.ndarray, pose: np.ndarray, noise: np.float32) -> None:
    out[:] = ctx.sim["robot_dof_pos"] - pose
    add_uniform_noise(out, noise, ctx.rand.state)


@observation("DofVelObsCfg", _per_joint(1), noise=QUIET)
def joint_speeds(ctx: ManagerContext, out: np.ndarray, noise: np.float32) -> None:
    out[:] = ctx.sim["robot_dof_vel"]
    add_uniform_noise(out, noise, ctx.rand.state)
