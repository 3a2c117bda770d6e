"""The observations of the one-pass step: their configs, checked, and the formula of each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._compiler.jit import JitFunction
from .._compiler.programs import Run
from .._config.checks import bounds, finite_numbers, one_of, positive_number, whole_number
from .._config.observation_names import OWN_NAMES
from .._formulas import intrinsics, robot
from .._formulas.step import Observation, Observer
from .._types import Array
from ._cfg import ObservationCfg, TrackingCfg
from ._task import Task, TermInputs
from ._terms import BatchedTerm

GROUPS = ("policy_obs", "critic_obs")
MAX_HISTORY, MAX_PYTHON_TERMS, MAX_SIZE = 100, 16, 2**16
_ROTATIONS = {"rows": intrinsics.rows_from, "columns": intrinsics.columns_from}
_Formula = tuple[Callable[..., Array], tuple[object, ...]]


def observed_array(name: str) -> str:
    return f"the observation {name!r}"


@dataclass(frozen=True)
class _Observation:
    """An ObservationCfg, checked."""

    name: str
    size: int
    noise: float
    clip: tuple[float, float] | None
    scale: Array
    history: int


class Observations:
    """Both groups of a config, checked. `functions` has each of the user's terms, and its size."""

    def __init__(self, cfg: TrackingCfg, task: Task, actions: int, *, biased: bool) -> None:
        bodies, joints = len(task.body_names), task.joints
        self._sizes = {
            "motion_joint": 2 * joints,
            "motion_ref_pos_b": 3,
            "motion_ref_ori_b": 6,
            "robot_body_pos_b": 3 * bodies,
            "robot_body_ori_b": 6 * bodies,
            "base_lin_vel": 3,
            "base_ang_vel": 3,
            "projected_gravity": 3,
            "dof_pos": joints,
            "dof_vel": joints,
            "actions": actions,
        }
        self.functions: dict[str, tuple[BatchedTerm, int]] = {}
        self._groups = [list(map(self._checked, group)) for group in (cfg.policy_observations, cfg.critic_observations)]
        self.batched = {name: each for name, each in self.functions.items() if not isinstance(each[0], JitFunction)}
        self.widths = [sum(each.size * each.history for each in group) for group in self._groups]
        self.shows_actions = any(each.name == "actions" for group in self._groups for each in group)
        self.has_history = any(each.history > 1 for group in self._groups for each in group)
        self._biased = biased
        self._rotation = _ROTATIONS[one_of("rotation_6d", cfg.rotation_6d, tuple(_ROTATIONS))]
        quat = finite_numbers("imu_quat", cfg.imu_quat, (4,))
        self._imu_quat = quat / positive_number("the length of imu_quat", float(np.linalg.norm(quat)))
        self._imu_pos = finite_numbers("imu_pos", cfg.imu_pos, (3,))

    def _checked(self, given: ObservationCfg | str) -> _Observation:
        cfg = given if isinstance(given, ObservationCfg) else ObservationCfg(given)
        if cfg.function is None:
            name = OWN_NAMES[one_of("observation", cfg.name, list(OWN_NAMES))]
            size = self._sizes[name]
            if cfg.size not in (None, size):
                raise ValueError(f"{name}.size: expected {size} or None, got {cfg.size}")
        else:
            name, size = cfg.name, self._add_function(cfg.name, cfg.function, cfg.size)
        return _Observation(
            name,
            size,
            noise=float(finite_numbers(f"{name}.noise", cfg.noise, lowest=0, highest=1e8)),
            clip=None if cfg.clip is None else bounds(f"{name}.clip", cfg.clip),
            scale=finite_numbers(f"{name}.scale", cfg.scale, (size,) if np.ndim(cfg.scale) else (), -1e8, 1e8),
            history=whole_number(f"{name}.history", cfg.history, 1, MAX_HISTORY),
        )

    def _add_function(self, name: str, function: BatchedTerm, given_size: int | None) -> int:
        if not callable(function):
            raise TypeError(f"{name}.function: expected a function of (state, frames), got {function!r}")
        size = whole_number(f"{name}.size", given_size, 1, MAX_SIZE)
        if name in OWN_NAMES or self.functions.setdefault(name, (function, size)) != (function, size):
            raise ValueError(f"{name}: another observation has this name; give the Python term its own")
        if len(self.functions) > MAX_PYTHON_TERMS:
            raise ValueError(f"expected at most {MAX_PYTHON_TERMS} Python observations")
        return size

    def observer(self, inputs: TermInputs, frame: Callable[[], Run]) -> Observer:
        """Adds the user's `jit` terms to the program. They see the clip at `frame()`."""
        program = inputs.program
        users = {
            name: inputs.users_term(function, frame(), size)
            if isinstance(function, JitFunction)
            else program.array(observed_array(name), (size,))
            for name, (function, size) in self.functions.items()
        }
        formulas = self._built_in(inputs) | {name: (robot.as_given, (values,)) for name, values in users.items()}
        rows = [program.array(name, (width,)) for name, width in zip(GROUPS, self.widths, strict=True)]
        observations = []
        for number, (group, row) in enumerate(zip(self._groups, rows, strict=True)):
            column = 0
            for each in group:
                is_biased = self._biased and each.name == "dof_pos" and GROUPS[number] == "policy_obs"
                bias = program.array("joint_pos_bias", (each.size,)) if is_biased else None
                noise = (each.noise, column + (number << 30)) if each.noise else None
                scale = None if np.all(each.scale == 1) else each.scale if each.scale.ndim else float(each.scale)
                history = row[column:][: each.history * each.size].reshape(each.history, each.size)
                observations.append(Observation._make((*formulas[each.name], bias, noise, each.clip, scale, history)))
                column += history.size
        sources = tuple(values for values in (*inputs.robot.values(), *users.values()) if values.size)
        stream = program.array("streams", (2,), np.int64, "shared")[:1]
        return Observer._make((tuple(observations), tuple(rows), sources, stream))

    def _built_in(self, inputs: TermInputs) -> dict[str, _Formula]:
        state, anchor = inputs.robot, (inputs.anchor_pos, inputs.anchor_quat)
        quat, lin_vel, ang_vel = (state[f"body_{key}"][inputs.task.base] for key in ("quat", "lin_vel", "ang_vel"))
        imu_pos = self._imu_pos.astype(np.float32) if self._imu_pos.any() else None
        imu_quat = self._imu_quat.astype(np.float32) if self._imu_quat[1:].any() else None
        return {
            "motion_joint": (robot.as_given, (inputs.clip_joints,)),
            "motion_ref_pos_b": (intrinsics.positions_from, (*anchor, inputs.reference_pos)),
            "motion_ref_ori_b": (self._rotation, (inputs.anchor_quat, inputs.reference_quat)),
            "robot_body_pos_b": (intrinsics.positions_from, (*anchor, state["body_pos"])),
            "robot_body_ori_b": (self._rotation, (inputs.anchor_quat, state["body_quat"])),
            "base_lin_vel": (robot.imu_lin_vel, (quat, lin_vel, ang_vel, imu_pos, imu_quat)),
            "base_ang_vel": (robot.imu_ang_vel, (quat, ang_vel, imu_quat)),
            "projected_gravity": (robot.projected_gravity, (quat,)),
            "dof_pos": (intrinsics.subtract, (state["joint_pos"], inputs.task.default_joint_pos)),
            "dof_vel": (robot.as_given, (state["joint_vel"],)),
            "actions": (robot.as_given, (state["action"],)),
        }
