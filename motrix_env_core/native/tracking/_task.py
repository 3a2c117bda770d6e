"""A tracking task's fixed data, and the robot and the clip as a program reads them."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._clips.clip import BODY_KEYS, Clip
from .._compiler.jit import JitFunction
from .._compiler.programs import ProgramCompiler, Run
from .._config.checks import finite_numbers, positions_of
from .._config.names import expand
from .._formulas import intrinsics, step
from .._formulas.robot import as_given
from .._formulas.step import FRAME, Measure
from .._types import Array
from ._state import ClipFrame, RobotState

_BODY_WIDTHS = (3, 4, 3, 3)


def given_array(term: str) -> str:
    return f"the values of {term!r}"


class Task:
    """What the programs of one TrackingStep share, checked. `arrays` are the clip's tables."""

    def __init__(
        self,
        clips: Clip,
        body_names: Sequence[str],
        anchor_body_name: str,
        joint_names: Sequence[str] | None,
        joint_limits: ArrayLike,
        default_joint_pos: ArrayLike,
    ) -> None:
        bodies = positions_of(body_names, clips.body_names, "body")
        joints = positions_of(clips.joint_names if joint_names is None else joint_names, clips.joint_names, "joint")
        self.body_names, self.joints = body_names, len(joints)
        # One record for each frame: an env then reads a single run, its bodies and the next frame's joints.
        parts = [clips.joint_pos[:, joints], clips.joint_vel[:, joints]]
        parts += [getattr(clips, key)[:, bodies].reshape(clips.num_frames, -1) for key in BODY_KEYS]
        records = np.ascontiguousarray(np.concatenate(parts, axis=1, dtype=np.float32))
        base = np.concatenate([getattr(clips, key)[:, 0] for key in BODY_KEYS], axis=1, dtype=np.float32)
        if clips.num_frames < 2 or not (np.isfinite(records).all() and np.isfinite(base).all()):
            raise ValueError("clips: expected at least two frames, all finite")
        last = clips.frame_clip_end.astype(np.int64)
        first = np.searchsorted(last, last).astype(np.int64)
        self.arrays: dict[str, Array] = {"clip": records, "clip_base": base, "clip_first": first, "clip_last": last}

        limits = np.asarray(joint_limits, np.float32)
        if limits.shape != (self.joints, 2) or not np.all(limits[:, 0] <= limits[:, 1]):
            raise ValueError(f"joint_limits: expected ({self.joints}, 2) with lower <= upper, got shape {limits.shape}")
        self.lower, self.upper = limits.T.copy()
        self.default_joint_pos = finite_numbers("default_joint_pos", default_joint_pos, (self.joints,))
        self.anchor, self.base = positions_of([anchor_body_name, clips.body_names[0]], body_names, "tracked body")

    def table(self, program: ProgramCompiler, name: str) -> Run:
        array = self.arrays[name]
        return program.array(name, array.shape[1:], array.dtype, "frame")


class BodyErrors(NamedTuple):
    """A number for each tracked body. All but the height are squared."""

    position: Run
    orientation: Run
    linear_velocity: Run
    angular_velocity: Run
    height: Run


class TermInputs:
    """What a term reads. Fields of `robot` have the shapes of one env's RobotState."""

    def __init__(self, program: ProgramCompiler, task: Task, actions: int, contacts: int) -> None:
        self.program, self.task = program, task
        bodies, joints = len(task.body_names), task.joints
        shapes = [(bodies, width) for width in _BODY_WIDTHS] + [(joints,)] * 2 + [(actions,)] * 2 + [(contacts, 3)]
        self.robot = {name: program.array(name, shape) for name, shape in zip(RobotState._fields, shapes, strict=True)}
        self.counters = program.array("counters", (4,), np.int64)
        self.last_frame = task.table(program, "clip_last").reshape(1)
        self.body_comparison: tuple[tuple[Run, ...], BodyErrors] | None = None  # once a term has asked for it

        record = task.table(program, "clip")
        self.clip_joints = record[: 2 * joints]
        edges = 2 * joints + bodies * np.cumsum([0, *_BODY_WIDTHS])
        self.clip = {
            name: record[edges[i] : edges[i + 1]].reshape(bodies, width)
            for i, (name, width) in enumerate(zip(RobotState._fields, _BODY_WIDTHS, strict=False))
        }
        self.anchor_pos, self.anchor_quat = (self.robot[name][task.anchor] for name in ("body_pos", "body_quat"))
        self.reference_pos, self.reference_quat = (self.clip[name][task.anchor] for name in ("body_pos", "body_quat"))

    @functools.cached_property
    def body_errors(self) -> BodyErrors:
        """Measured once for all terms."""
        anchors = self.reference_pos, self.reference_quat, self.anchor_pos, self.anchor_quat
        robot = [self.robot[name] for name in self.clip]
        errors = BodyErrors._make(self.program.scratch(len(self.task.body_names)) for _ in BodyErrors._fields)
        self.body_comparison = (*anchors, *self.clip.values(), *robot, self.clip_joints), errors
        return errors

    def next_frame(self) -> Run:
        frame = self.program.scratch(1, np.int64)
        self.program.add_formula(step.find_next_frame, self.counters, self.last_frame, frame)
        return frame

    def users_term(self, function: JitFunction, counters: Run, size: int) -> Run:
        """It takes the env's state and the frame in `counters`, and with a third parameter the clip at that frame."""
        joint_pos, joint_vel = self.clip_joints[: self.task.joints], self.clip_joints[self.task.joints :]
        reference = ClipFrame._make([*self.clip.values(), joint_pos, joint_vel])
        arguments = RobotState._make(self.robot.values()), counters[FRAME], reference
        wants_reference = function.py_func.__code__.co_argcount - len(function.py_func.__defaults__ or ()) > 2
        self.program.add_formula(step.locate, counters)
        return self.program.add_term(function, arguments[: 3 if wants_reference else 2], size, function.options)

    def users_measure(self, name: str, function: object) -> Measure:
        """A batched function has worked out its values before the call."""
        if isinstance(function, JitFunction):
            return Measure(as_given, (self.users_term(function, self.counters, 1)[0],))
        return Measure(as_given, (self.program.array(given_array(name), ()),))

    def body_counts(self, name: str, body_names: Sequence[str] | None) -> Array:
        """How often the term `name` lists each tracked body."""
        tracked = self.task.body_names
        ids = positions_of(tracked if body_names is None else expand(body_names, tracked, "body"), tracked, "body")
        if not ids.size:
            raise ValueError(f"{name}.body_names: expected at least one body, got none")
        return np.bincount(ids, minlength=len(tracked))

    def body_shares(self, name: str, body_names: Sequence[str] | None) -> Array:
        counts = self.body_counts(name, body_names)
        return counts / int(counts.sum())

    def mean_over_bodies(self, errors: Run, name: str, body_names: Sequence[str] | None) -> Measure:
        return Measure(intrinsics.weighted_sum, (errors, self.body_shares(name, body_names)))
