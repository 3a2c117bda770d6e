"""Each reward and termination that we know, as rows of a program."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._program import Builder, Run
from ..._types import Array
from .._report import NotOurs
from ._arrays import view


class Scene:
    """What a recipe sees. `readers` collects a function for each array that its rows name."""

    def __init__(self, env: Any, command: Any, cfg: Any) -> None:
        self.env, self._command, self.cfg = env, command, cfg
        self.program = Builder("UniLab's term")
        self.apply = self.program.apply
        self.readers: dict[str, Callable[[], Any]] = {}
        self.settings: dict[str, Array] = {}

    def array(self, name: str, read: Callable[[], Any], scope: str = "env") -> Run:
        self.readers[name] = read
        return self.program.array(name, tuple(read().shape[scope == "env" :]), scope=scope)

    def command(self, name: str) -> Run:
        """Read at each call: the host swaps some buffers, and refreshes others when they are asked for."""
        return self.array(name, functools.partial(getattr, self._command, name))

    def anchor(self, name: str) -> Run:
        return self.command(name)[self._command.anchor_body_idx]

    def robot_joints(self, name: str) -> Run:
        """The first torch commands keep their tensors under a second name, beside the NumPy command's arrays."""
        on_device = f"device_robot_{name}"
        return self.command(on_device if hasattr(type(self._command), on_device) else f"robot_{name}")

    def setting(self, name: str, count: int, dtype: Any) -> Run:
        """A parameter that may change at any step."""
        self.settings[name] = np.empty(count, dtype)
        return self.program.array(name, (count,), dtype, "shared")

    def gaussian(self, squared: Run) -> Run:
        return self.apply("gaussian", squared, self.setting("std", 1, np.float64))

    def threshold(self, like: Run) -> Run:
        return self.setting("threshold", like.size, np.float32)

    def body_counts(self, listed: bool = True) -> Array:
        """How often the term lists each body."""
        bodies = np.arange(len(self._command.cfg.body_names))
        chosen = self.cfg.func._body_ids if listed else slice(None)
        return np.bincount(bodies[chosen if isinstance(chosen, slice) else view(chosen)], minlength=len(bodies))

    def soft_limit(self, side: int) -> Run:
        data = self._command.robot.data
        name = "soft_joint_pos_limits" if hasattr(data, "soft_joint_pos_limits") else "soft_joint_pos_limits_torch"

        def read() -> Array:
            limits = getattr(data, name)
            return view(limits(self.env.device) if callable(limits) else limits)[:, side]

        return self.array(f"limit {side}", read, "shared")

    def joint_counts(self) -> Array:
        asset, joints = self.cfg.params.get("asset_cfg"), np.arange(len(self._command.robot.joint_names))
        if self.env.scene[getattr(asset, "name", "robot")] is not self._command.robot:
            raise NotOurs("it is about another entity than the one that follows the clip")
        chosen = getattr(asset, "joint_ids", slice(None))
        return np.bincount(joints[chosen if isinstance(chosen, slice) else list(chosen)], minlength=len(joints))


Recipe = Callable[[Scene], Run]


def _anchor_error(measure: str, name: str) -> list[Recipe]:
    return [lambda s: s.gaussian(s.apply(measure, s.anchor(name), s.anchor(f"robot_{name}")))]


def _body_error(measure: str, reference: str, actual: str) -> list[Recipe]:
    """The torch releases score every body, whatever the term lists."""

    def recipe(listed: bool, s: Scene) -> Run:
        counts = s.body_counts(listed)
        errors = s.apply(measure, s.command(reference), s.command(actual))
        return s.gaussian(s.apply("weighted_sum", errors, counts / counts.sum()))

    return [functools.partial(recipe, True), functools.partial(recipe, False)]


def _joint_error(name: str) -> list[Recipe]:
    def recipe(s: Scene) -> Run:
        reference = s.command(name)
        return s.gaussian(s.apply("squared_difference", reference, s.robot_joints(name)) / reference.size)

    return [recipe]


def _body_heights(s: Scene) -> Run:
    return s.apply("height_errors", s.command("body_pos_relative_w"), s.command("robot_body_pos_w"))


def _body_height_error(s: Scene) -> Run:
    errors, counts = _body_heights(s), s.body_counts()
    return s.gaussian(s.apply("weighted_sum", errors * errors, counts / counts.sum()))


def _action_rate(s: Scene) -> Run:
    now, before = (s.array(name, functools.partial(getattr, s.env.action_manager, name)) for name in ACTIONS)
    return s.apply("squared_difference", now, before)


def _joint_limits(s: Scene) -> Run:
    position = s.command("robot_joint_pos")
    excess = s.apply("at_least", s.soft_limit(0) - position, 0) + s.apply("at_least", position - s.soft_limit(1), 0)
    return s.apply("weighted_sum", excess * excess, s.joint_counts())


def _low_bodies(s: Scene) -> Run:
    positions = s.command("robot_body_pos_w")
    return s.apply("weighted_sum", positions < s.threshold(positions), np.outer(s.body_counts(), [0, 0, 1]))


def _anchor_beyond(measure: str, name: str) -> list[Recipe]:
    def recipe(s: Scene) -> Run:
        error = s.apply(measure, s.anchor(name), s.anchor(f"robot_{name}"))
        return error > s.threshold(error)

    return [recipe]


def _any_height_beyond(s: Scene) -> Run:
    errors = _body_heights(s)
    return s.apply("weighted_sum", errors > s.threshold(errors), s.body_counts())


ACTIONS = "action", "prev_action"
# Each term's forms, of which the probe picks one. A termination fires unless its form gives 0.
_RECIPES: dict[str, list[Recipe]] = {
    "motion_global_anchor_position_error_exp": _anchor_error("squared_distances", "body_pos_w"),
    "motion_global_anchor_orientation_error_exp": _anchor_error("squared_angles", "body_quat_w"),
    "motion_relative_body_position_error_exp": _body_error(
        "squared_distances", "body_pos_relative_w", "robot_body_pos_w"
    ),
    "motion_relative_body_orientation_error_exp": _body_error(
        "squared_angles", "body_quat_relative_w", "robot_body_quat_w"
    ),
    "motion_global_body_linear_velocity_error_exp": _body_error(
        "squared_distances", "body_lin_vel_w", "robot_body_lin_vel_w"
    ),
    "motion_global_body_angular_velocity_error_exp": _body_error(
        "squared_distances", "body_ang_vel_w", "robot_body_ang_vel_w"
    ),
    "motion_relative_body_position_z_error_exp": [_body_height_error],
    "motion_joint_position_error_exp": _joint_error("joint_pos"),
    "motion_joint_velocity_error_exp": _joint_error("joint_vel"),
    "action_rate_l2": [_action_rate],
    "joint_pos_limits": [_joint_limits],
    "undesired_body_contacts": [_low_bodies],
    "bad_anchor_pos_z_only": _anchor_beyond("height_errors", "body_pos_w"),
    "bad_anchor_ori": _anchor_beyond("tilt_error", "body_quat_w"),
    "bad_motion_body_pos_z_only": [_any_height_beyond],
    "bad_undesired_body_contacts": [_low_bodies],
}
_MODULES = "unilab.tasks.motion_tracking.common.manager_terms", "unilab.envs.mdp.rewards"


def recipes_for(term: Any) -> list[Recipe]:
    """Releases spell a name in snake case or in camel case."""
    name = getattr(term, "__name__", type(term).__name__)
    for known, recipes in _RECIPES.items():
        if term.__module__ in _MODULES and known.replace("_", "") == name.replace("_", "").lower():
            return recipes
    if name in ("time_out", "motion_clip_end") and term.__module__.startswith("unilab."):
        raise NotOurs("it is one comparison, which the host makes as fast")
    raise NotOurs(f"{name} is not a term that we know")
