"""The observations of the one-pass step, as instructions of a program."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from .._compiler.jit import JitFunction
from .._config.checks import bounds, finite_numbers, one_of, positive_number, whole_number
from .._config.observation_names import OWN_NAMES
from .._formulas import robot as robot_formulas
from .._program import Operand, Run
from .._types import Array
from ._cfg import ObservationCfg, TrackingCfg
from ._task import EPISODE, GLOBAL_ENV, STEP, Task, TermInputs
from ._terms import BatchedTerm

GROUPS = ("policy_obs", "critic_obs")
MAX_HISTORY, MAX_PYTHON_TERMS, MAX_SIZE = 100, 16, 2**16
Moment = Literal["step", "restart", "reset"]
"""What happens to a history: a step shifts it, a restart of the clip replaces its newest value, a reset fills it."""
_Operation = tuple[str, Sequence[Operand]]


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
        self._rotation = f"{one_of('rotation_6d', cfg.rotation_6d, ('rows', 'columns'))}_from"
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

    def given(self, inputs: TermInputs) -> dict[str, Run]:
        """What the Python terms worked out before the call."""
        return {name: inputs.program.array(observed_array(name), (size,)) for name, (_, size) in self.batched.items()}

    def traced(self, inputs: TermInputs) -> dict[str, Run]:
        """Adds the user's `jit` terms."""
        functions = self.functions.items()
        return {
            name: inputs.users_term(each, size) for name, (each, size) in functions if isinstance(each, JitFunction)
        }

    def seen_from_base(self, inputs: TermInputs) -> dict[str, Run]:
        """Adds the built-in observations that are formulas, each once however many groups show it."""
        shown = {each.name for group in self._groups for each in group} - self.functions.keys()
        names = [name for name in ("base_lin_vel", "base_ang_vel", "projected_gravity") if name in shown]
        return {name: self._seen_from_base(inputs, name) for name in names}

    def write(self, inputs: TermInputs, traced: Mapping[str, Run], non_finite: Run, moment: Moment) -> None:
        """An env that is `non_finite` sees zeros."""
        users_values = {**self.given(inputs), **traced}
        p, counters = inputs.program, inputs.counters
        stream = p.array("streams", (2,), np.int64, "shared")[0]
        key = p.apply("step_key", stream, counters[GLOBAL_ENV], counters[EPISODE], counters[STEP])
        for number, (group, width) in enumerate(zip(self._groups, self.widths, strict=True)):
            row, first = p.array(GROUPS[number], (width,)), 0
            for each in group:
                slots = [row[first + age * each.size :][: each.size] for age in range(each.history)]
                if moment == "step":
                    for older, newer in itertools.pairwise(slots):
                        p.apply("copy", newer, into=older)
                operation, operands = self._last_operation(inputs, each.name, users_values)
                for change, settings in self._changes(inputs, each, number, key, first):
                    values = operands[0] if operation == "copy" else p.apply(operation, *operands)
                    operation, operands = change, [values, *settings]
                p.apply(operation, *operands, into=slots[-1])
                if moment == "reset":
                    for older in slots[:-1]:
                        p.apply("copy", slots[-1], into=older)
                first += each.size * each.history
            p.emit("clear_where", row, non_finite)

    def _changes(self, inputs: TermInputs, each: _Observation, group: int, key: Run, column: int) -> list[_Operation]:
        """The operations between a true value and what is seen, in order, each with its other inputs."""
        changes: list[_Operation] = []
        if self._biased and each.name == "dof_pos" and GROUPS[group] == "policy_obs":
            changes.append(("add", [inputs.program.array("joint_pos_bias", (each.size,))]))
        if each.noise:
            changes.append(("add_keyed_noise", [key, column + (group << 30), each.noise]))
        if each.clip:
            changes += [("at_least", [each.clip[0]]), ("at_most", [each.clip[1]])]
        if np.any(each.scale != 1):
            changes.append(("multiply", [each.scale]))
        return changes

    def _last_operation(self, inputs: TermInputs, name: str, users_values: Mapping[str, Run]) -> _Operation:
        """The operation that gives an observation, and its inputs."""
        robot = inputs.robot
        if name in users_values:
            return "copy", [users_values[name]]
        operations: dict[str, _Operation] = {
            "motion_joint": ("copy", [inputs.clip_joints]),
            "motion_ref_pos_b": ("positions_from", [inputs.anchor_pos, inputs.anchor_quat, inputs.reference_pos]),
            "motion_ref_ori_b": (self._rotation, [inputs.anchor_quat, inputs.reference_quat]),
            "robot_body_pos_b": ("positions_from", [inputs.anchor_pos, inputs.anchor_quat, robot["body_pos"]]),
            "robot_body_ori_b": (self._rotation, [inputs.anchor_quat, robot["body_quat"]]),
            "dof_pos": ("subtract", [robot["joint_pos"], inputs.task.default_joint_pos]),
            "dof_vel": ("copy", [robot["joint_vel"]]),
            "actions": ("copy", [robot["action"]]),
        }
        return operations[name]

    def _seen_from_base(self, inputs: TermInputs, name: str) -> Run:
        quat, lin_vel, ang_vel = (
            inputs.robot[f"body_{key}"][inputs.task.base] for key in ("quat", "lin_vel", "ang_vel")
        )
        imu_pos = self._imu_pos.astype(np.float32) if self._imu_pos.any() else None
        imu_quat = self._imu_quat.astype(np.float32) if self._imu_quat[1:].any() else None
        if name == "base_lin_vel":
            return inputs.traced(robot_formulas.imu_lin_vel, quat, lin_vel, ang_vel, imu_pos, imu_quat, size=3)
        if name == "base_ang_vel":
            return inputs.traced(robot_formulas.imu_ang_vel, quat, ang_vel, imu_quat, size=3)
        return inputs.traced(robot_formulas.projected_gravity, quat, size=3)
