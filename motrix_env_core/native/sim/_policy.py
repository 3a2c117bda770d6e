"""A trained tracking policy, and the env that it expects."""

import dataclasses
import math
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .._config.checks import finite_numbers, one_of, positions_of
from .._config.names import exact_names, has_all
from .._config.observation_names import OWN_NAMES
from .._model.g1 import G1_BODIES
from .._model.loading import driven_model
from .._model.mujoco import mujoco
from .._model.robot import Robot
from .._types import Array
from ..action import JointPositionActionCfg
from ..tracking import ObservationCfg, TrackingCfg, default_cfg
from ._actuators import NO_ACTUATORS, actuator_name
from ._env import TrackingEnv
from ._gains import gains_to_set
from ._servos import ServoCfg, by_joint, joint_actuators, passive_damping, servo_settings
from ._setup import observation_cfgs

_MJLAB_G1_IMU = (0.04525, 0.0, -0.08339)


@dataclass(frozen=True, kw_only=True)
class Policy:
    """A function from observations, (N, width), and clip frames, (N,), to raw actions, and what those mean."""

    act: Callable[[Array, Array], Array]
    joint_names: Sequence[str]
    """The joints that it observes, in its order."""
    default_joint_pos: Sequence[float]
    """One for each of `joint_names`."""
    action_scale: Sequence[float]
    """One for each driven joint, like `joint_stiffness` and `joint_damping`."""
    observations: Sequence[ObservationCfg | str]
    anchor_body_name: str
    body_names: Sequence[str]
    rotation_6d: Literal["rows", "columns"] = "columns"
    joint_stiffness: Sequence[float] | None = None
    """What it was trained with. Playback puts it in the model."""
    joint_damping: Sequence[float] | None = None
    driven_joint_names: Sequence[str] | None = None
    """None is `joint_names`, less those with no actuator if `action_scale` is shorter."""
    default_pose: Mapping[str, float] | None = None
    """For joints outside `joint_names`."""
    servos: ServoCfg | None = None
    """Effort limits, and gains for joints that it does not drive."""
    imu_pos: Sequence[float] | Literal["velocimeter", "centre_of_mass", "infer"] = "velocimeter"
    """Where on the base it feels velocity: at a point, at the model's velocimeter if it has one (mjlab), at the
    centre of mass (Isaac Lab), or at whichever of those two its joint order suggests."""
    imu_quat: Sequence[float] = (1.0, 0.0, 0.0, 0.0)
    """The frame of a point given as `imu_pos`."""
    ctrl_dt: float | None = None
    sim_dt: float | None = None
    delay: tuple[int, int] = (0, 0)
    """This and the rest are as in JointPositionActionCfg."""
    raw_clip: float | tuple[float, float] | None = None
    target_clip: bool | tuple[float, float] | Mapping[str, tuple[float, float]] = False
    reset_fill: Literal["zeros", "first_action"] = "zeros"

    def make_env(
        self,
        model: Any,
        clips: Any,
        num_envs: int,
        *,
        cfg: TrackingCfg | None = None,
        delay: tuple[int, int] | None = None,
        **options: Any,
    ) -> TrackingEnv:
        """An env for playback: from frame 0, with no noise and no time limit, and with the policy's gains.

        `cfg` gives the rewards, the terminations and any Python observations; a warning names other changes of yours
        that playback replaces. `delay` replaces the policy's own. `options` go to TrackingEnv.
        """
        robot = Robot(driven_model(model))
        return self._with_names_of(robot)._make_env(robot, clips, num_envs, cfg, delay, options)  # noqa: SLF001

    def _with_names_of(self, robot: Robot) -> "Policy":
        """The model may have been attached to its scene with a prefix, or the one that it was trained on."""
        bodies = exact_names(self.body_names, robot.body_names)
        if missing := [body for body in bodies if body not in robot.body_names and re.escape(body) == body]:
            raise ValueError(
                f"the policy tracks the body {missing[0]!r}, which the model lacks. Choose the bodies with --bodies "
                f"and --anchor, or load_policy's body_names= and anchor_body_name=, among {', '.join(robot.body_names)}"
            )
        driven = self.driven_joint_names
        return dataclasses.replace(
            self,
            joint_names=exact_names(self.joint_names, robot.joint_names),
            driven_joint_names=None if driven is None else exact_names(driven, robot.joint_names),
        )

    def _make_env(
        self, robot: Robot, clips: Any, num_envs: int, cfg: TrackingCfg | None, delay: Any, options: dict[str, Any]
    ) -> TrackingEnv:
        actuators = joint_actuators(robot)
        if not robot.own_actuators().size:
            raise ValueError(NO_ACTUATORS)
        driven = self._driven_joints(actuators)
        options["servos"] = self._servos(robot, driven, options.get("servos"))
        names = tuple(actuator_name(robot.model, actuators[joint]) for joint in driven)
        scales = finite_numbers("action_scale", self.action_scale, (len(driven),)).tolist()
        action = JointPositionActionCfg(
            actuator_names=names,
            action_scale=dict(zip(names, scales, strict=True)),
            action_delay_steps=self.delay if delay is None else delay,
            raw_clip=self.raw_clip,
            target_clip=self.target_clip,
            reset_fill=self.reset_fill,
        )
        angles = finite_numbers("default_joint_pos", self.default_joint_pos, (len(self.joint_names),)).tolist()
        others = self.default_pose or {}
        others = dict(zip(exact_names(others, robot.joint_names), others.values(), strict=True))
        pose = {**others, **dict(zip(self.joint_names, angles, strict=True))}
        for name, trained in (("ctrl_dt", self.ctrl_dt), ("sim_dt", self.sim_dt)):
            if trained is not None and not math.isclose(options.setdefault(name, trained), trained, rel_tol=1e-6):
                warnings.warn(f"the policy was trained with {name} {trained:g}, not {options[name]:g}", stacklevel=3)
        cfg = self._playback_cfg(cfg or default_cfg(self.body_names), robot)
        return TrackingEnv(robot.model, clips, num_envs, cfg=cfg, action=action, default_pose=pose, **options)

    def _driven_joints(self, actuators: Mapping[str, int]) -> Sequence[str]:
        driven = self.joint_names if self.driven_joint_names is None else self.driven_joint_names
        if np.size(self.action_scale) < len(driven):
            driven = [joint for joint in driven if joint in actuators]
        positions_of(driven, list(actuators), "actuated joint")
        return driven

    def _servos(self, robot: Robot, driven: Sequence[str], users: ServoCfg | None) -> ServoCfg:
        """The user's settings, over the policy's gains, over its other settings."""
        fields, over = (by_joint(cfg or ServoCfg(), robot) for cfg in (self.servos, users))
        present = {field: {**own, **fields[field]} for field, own in servo_settings(robot).items()}
        declared = {
            field: dict(zip(driven, finite_numbers(f"joint_{field}", given, (len(driven),)).tolist(), strict=True))
            for field, given in (("stiffness", self.joint_stiffness), ("damping", self.joint_damping))
            if given is not None
        }
        gains = gains_to_set(declared, present, passive_damping(robot), over)
        return ServoCfg(**{field: {**fields[field], **gains[field], **over[field]} for field in fields})

    def _playback_cfg(self, cfg: TrackingCfg, robot: Robot) -> TrackingCfg:
        fields: dict[str, Any] = {
            "body_names": tuple(self.body_names),
            "anchor_body_name": self.anchor_body_name,
            "joint_names": tuple(self.joint_names),
            "policy_observations": self._observations(cfg),
            "rotation_6d": self.rotation_6d,
            "start": "zero",
            "reset_noise": None,
            "episode_length_s": None,
            **self._imu(robot),
        }
        untouched = TrackingCfg(), default_cfg(self.body_names), default_cfg(robot.body_names)
        if replaced := [
            name
            for name, value in fields.items()
            if not any(
                _same(name, getattr(cfg, name), other) for other in (value, *(getattr(c, name) for c in untouched))
            )
        ]:
            warnings.warn(f"playback replaces the config's {', '.join(replaced)}", stacklevel=4)
        return dataclasses.replace(cfg, **fields)

    def _observations(self, cfg: TrackingCfg) -> tuple[ObservationCfg | str, ...]:
        """A file cannot hold a Python term, so the config supplies it by name."""
        python = {each.name: each for each in observation_cfgs(cfg.policy_observations) if each.function}
        observations = list(self.observations)
        for index, each in enumerate(observation_cfgs(self.observations)):
            if each.name in OWN_NAMES or each.function:
                continue
            if each.name not in python:
                raise ValueError(
                    f"the policy observes {each.name!r}, which is not built in. In Python, pass a cfg whose "
                    f"policy_observations has ObservationCfg({each.name!r}, function=..., size=...)"
                )
            term = python[each.name]
            observations[index] = dataclasses.replace(each, function=term.function, size=term.size)
        return tuple(observations)

    def _imu(self, robot: Robot) -> dict[str, Any]:
        if not isinstance(self.imu_pos, str):
            return {"imu_pos": tuple(self.imu_pos), "imu_quat": tuple(self.imu_quat)}
        model, level = robot.model, (1.0, 0.0, 0.0, 0.0)
        rule = one_of("imu_pos", self.imu_pos, ("velocimeter", "centre_of_mass", "infer"))
        from_isaac = tuple(self.joint_names) == robot.isaac_joint_names != robot.joint_names
        if rule == "centre_of_mass" or (rule == "infer" and from_isaac):
            return {"imu_pos": tuple(robot.centres_of_mass[0]), "imu_quat": level}
        for site in model.sensor_objid[model.sensor_type == int(mujoco.mjtSensor.mjSENS_VELOCIMETER)]:
            if model.site_bodyid[site] == robot.bodies[0]:
                return {"imu_pos": tuple(model.site_pos[site]), "imu_quat": tuple(model.site_quat[site])}
        if rule == "infer" and has_all(G1_BODIES, robot.body_names):
            return {"imu_pos": _MJLAB_G1_IMU, "imu_quat": level}
        if rule == "infer" and any(each.name == "base_lin_vel" for each in observation_cfgs(self.observations)):
            warnings.warn(
                "the policy does not say where on the base it feels velocity, and the model has no velocimeter there. "
                "Add one, or give load_policy an imu_pos",
                stacklevel=5,
            )
        return {}


def _same(field: str, a: Any, b: Any) -> bool:
    if field.endswith("observations"):
        return repr(observation_cfgs(a)) == repr(observation_cfgs(b))  # a scale may be an array, which has no ==
    return bool(np.array_equal(a, b))
