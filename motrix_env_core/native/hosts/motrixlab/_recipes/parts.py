"""What the recipes of several tasks share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...._program import Operand, Run
from .._scene import Scene

DOWN = (0, 0, -1)


def gravity(s: Scene, quaternion: Run) -> Run:
    return s.apply("into_frame", quaternion, DOWN)


def squared_length(s: Scene, vector: Run, centre: Operand = 0) -> Run:
    return s.apply("squared_difference", vector, centre)


def base_velocity(s: Scene, kind: str) -> Run:
    """The "Linear" or "Angular" velocity that the term queries, in the base's frame."""
    return s.apply("into_frame", s.queried("LinkQuaternion"), s.queried(f"Link{kind}Velocity"))


def action_rate(s: Scene, name: str) -> Run:
    return s.apply("squared_difference", s.action(name, "current"), s.action(name, "previous"))


def joint_limits(s: Scene) -> tuple[Run, Run]:
    return s.state("actions.joint_position.joint_lower"), s.state("actions.joint_position.joint_upper")


def reported(s: Scene, metric: str, value: Run) -> Run:
    s.apply("copy", value, into=s.state(f"metrics.{metric}"))
    return value


def infinite_or_above(value: Run, threshold: float) -> Run:
    return value > min(threshold, float(np.finfo(np.float32).max))


def key_pose(s: Scene, name: str = "default") -> NDArray[np.float32]:
    """In the order of the robot's joints."""
    robot = s.env.cfg.scene.objs.robot
    angles = dict(zip(map(robot.resolve_name, robot.key_pose.joint_names), robot.key_pose.poses[name], strict=True))
    return np.array([angles[joint] for joint in s.env.model.bodies["robot"].joint_names], np.float32)


def reset_amplitudes(cfg: Any, noise: ArrayLike | None = None) -> NDArray[np.float32]:
    return np.asarray(cfg.noise if noise is None else noise, np.float32) * np.float32(cfg.noise_scale)


def reset_noise(s: Scene, cfg: Any, count: int = 3) -> Run:
    """Drawn even where its amplitude is 0."""
    return s.draw(count) * reset_amplitudes(cfg)


def clamped(s: Scene, values: Run, lower: Operand, upper: Operand) -> Run:
    return s.apply("at_most", s.apply("at_least", values, lower), upper)


def squared_tilt(s: Scene, quaternion: Run) -> Run:
    return squared_length(s, gravity(s, quaternion)[:2])
