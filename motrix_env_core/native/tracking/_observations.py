"""The observations of the one-pass step, as rows of a program."""

from collections.abc import Sequence

import numpy as np

from .._checks import finite_numbers, one_of, positive_number
from .._program import Operand, Run
from ._cfg import ObservationCfg, TrackingCfg
from ._task import EPISODE, GLOBAL_ENV, STEP, Scene, Task

GROUPS = ("policy_obs", "critic_obs")
_Row = tuple[str, Sequence[Operand]]


class Observations:
    """Both groups of a config, checked."""

    def __init__(self, cfg: TrackingCfg, task: Task, actions: int) -> None:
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
        self._groups = [list(map(self._checked, group)) for group in (cfg.policy_observations, cfg.critic_observations)]
        self.widths = [sum(self._sizes[name] for name, _ in group) for group in self._groups]
        self.shows_actions = any(name == "actions" for group in self._groups for name, _ in group)
        self._rotation = f"{one_of('rotation_6d', cfg.rotation_6d, ('rows', 'columns'))}_from"
        quat = finite_numbers("imu_quat", cfg.imu_quat, (4,))
        self._imu_quat = quat / positive_number("the length of imu_quat", float(np.linalg.norm(quat)))
        self._imu_pos = finite_numbers("imu_pos", cfg.imu_pos, (3,))

    def _checked(self, given: ObservationCfg | str) -> tuple[str, float]:
        observation = given if isinstance(given, ObservationCfg) else ObservationCfg(given)
        name = one_of("observation", observation.name, list(self._sizes))
        return name, float(finite_numbers(f"{name}.noise", observation.noise, lowest=0, highest=1e8))

    def write(self, scene: Scene, unsound: Run) -> None:
        """An env that is `unsound` sees zeros."""
        p, counters = scene.program, scene.counters
        stream = p.array("streams", (2,), np.int64, "shared")[0]
        key = p.apply("step_key", stream, counters[GLOBAL_ENV], counters[EPISODE], counters[STEP])
        for number, (group, width) in enumerate(zip(self._groups, self.widths, strict=True)):
            row, first = p.array(GROUPS[number], (width,)), 0
            for name, noise in group:
                columns = row[first : first + self._sizes[name]]
                operation, inputs = self._last_row(scene, name)
                if noise:
                    values = inputs[0] if operation == "copy" else p.apply(operation, *inputs)
                    p.apply("add_keyed_noise", values, key, first + (number << 30), noise, into=columns)
                else:
                    p.apply(operation, *inputs, into=columns)
                first += len(columns)
            p.emit("clear_where", row, unsound)

    def _last_row(self, scene: Scene, name: str) -> _Row:
        """The operation that gives an observation, and its inputs."""
        robot, base = scene.robot, scene.task.base
        if name in ("base_lin_vel", "base_ang_vel"):
            return self._felt_by_imu(scene, name)
        rows: dict[str, _Row] = {
            "motion_joint": ("copy", [scene.clip_joints]),
            "motion_ref_pos_b": ("positions_from", [scene.anchor_pos, scene.anchor_quat, scene.reference_pos]),
            "motion_ref_ori_b": (self._rotation, [scene.anchor_quat, scene.reference_quat]),
            "robot_body_pos_b": ("positions_from", [scene.anchor_pos, scene.anchor_quat, robot["body_pos"]]),
            "robot_body_ori_b": (self._rotation, [scene.anchor_quat, robot["body_quat"]]),
            "projected_gravity": ("into_frame", [robot["body_quat"][base], (0, 0, -1)]),
            "dof_pos": ("subtract", [robot["joint_pos"], scene.task.default_joint_pos]),
            "dof_vel": ("copy", [robot["joint_vel"]]),
            "actions": ("copy", [robot["action"]]),
        }
        return rows[name]

    def _felt_by_imu(self, scene: Scene, name: str) -> _Row:
        p = scene.program
        frame, lin_vel, ang_vel = (
            scene.robot[f"body_{key}"][scene.task.base] for key in ("quat", "lin_vel", "ang_vel")
        )
        velocity = lin_vel if name == "base_lin_vel" else ang_vel
        if not (self._imu_pos.any() or self._imu_quat[1:].any()):
            return "into_frame", [frame, velocity]
        local = p.apply("into_frame", frame, velocity)
        if name == "base_lin_vel":
            local += p.apply("cross", p.apply("into_frame", frame, ang_vel), self._imu_pos)
        return "into_frame", [self._imu_quat, local]
