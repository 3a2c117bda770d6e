"""Arguments for each of UniLab's kernels, and a comparison of all that ours and the host's leave in them."""

import copy
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..._types import Array
from .._compare import require_same
from ._arrays import Bodies, view
from ._probe_values import ROWS, quaternions, vectors

Calls = Callable[[np.random.Generator], Iterator[list[Any]]]
_BODIES, _ANCHOR = 3, 1
_METRICS = 10
_SOME_ROWS = np.arange(ROWS)[:1:-1].copy()


def compare(ours: Any, theirs: Any, calls: Calls) -> None:
    """Raises Mismatch unless both kernels leave the same numbers in every call's arguments."""
    for expected in calls(np.random.default_rng(0)):
        got = copy.deepcopy(expected)
        ours(*got)
        with np.errstate(all="ignore"):
            theirs(*expected)
        for index, (mine, host) in enumerate(zip(_flat(got), _flat(expected), strict=True)):
            require_same(f"argument {index}", mine, host)


def _flat(arguments: Any) -> Iterator[Array]:
    for argument in arguments:
        if isinstance(argument, tuple):
            yield from _flat(argument)
        elif np.ndim(argument):
            yield view(argument)


def _outputs(*shapes: tuple[int, ...]) -> list[Array]:
    return [np.zeros((ROWS, *shape), np.float32) for shape in shapes]


def _state(random: np.random.Generator, spoiled: bool = False) -> Bodies:
    pos, lin_vel, ang_vel = (vectors(random, _BODIES, 3, spoiled=spoiled) for _ in range(3))
    return Bodies(pos, quaternions(random, _BODIES, spoiled=spoiled), lin_vel, ang_vel)


def _reward(quantity: str) -> Calls:
    def calls(random: np.random.Generator) -> Iterator[list[Any]]:
        for std in (0.3, 100):  # a cap on large errors shows only under a wide one
            pair = getattr(_state(random), quantity), getattr(_state(random, spoiled=True), quantity)
            yield [*pair, np.array([2, 0, 2]), np.float32(std), *_outputs(())]

    return calls


def _height(random: np.random.Generator) -> Iterator[list[Any]]:
    clip, robot = _state(random).pos, _state(random, spoiled=True).pos
    error = np.abs(clip - robot)[15, _ANCHOR, 2]  # of a middling row, so that the comparison's strictness shows
    for threshold in (error, np.nextafter(error, np.float32(0)), np.float32(30)):
        yield [clip, robot, _ANCHOR, threshold, np.zeros(ROWS, bool)]


def _relative_outputs() -> list[Array]:
    return _outputs((_BODIES, 3), (_BODIES, 4), (3,), (6,), (_BODIES, 3), (_BODIES, 6))


def _relative_state(random: np.random.Generator) -> Iterator[list[Any]]:
    local, clip, robot = _state(random), _state(random), _state(random)
    yield [_SOME_ROWS, _ANCHOR, local.pos, clip.pos, clip.quat, robot.pos, robot.quat, *_relative_outputs()]


def _metrics(random: np.random.Generator) -> Iterator[list[Any]]:
    pairs = [array for pair in zip(_state(random), _state(random, spoiled=True), strict=True) for array in pair]
    joints = [vectors(random, 5) for _ in range(4)]
    targets, errors = _state(random), [np.zeros(ROWS, np.float32) for _ in range(_METRICS)]
    yield [_SOME_ROWS, _ANCHOR, *pairs, targets.pos, targets.quat, *joints, *errors]


def _object_state(random: np.random.Generator) -> Iterator[list[Any]]:
    poses = [make for _ in range(2) for make in (vectors(random, 3), quaternions(random))]
    yield [_SOME_ROWS, *poses, vectors(random, 3), *_outputs((12,))]


def _copy(random: np.random.Generator) -> Iterator[list[Any]]:
    yield [*_state(random, spoiled=True), np.array([2, 0, 2]), *_state(random)]


NUMBA_CALLS: dict[str, Calls] = {
    "reward_motion_body_pos_kernel": _reward("pos"),
    "reward_motion_body_ori_kernel": _reward("quat"),
    "reward_motion_body_lin_vel_kernel": _reward("lin_vel"),
    "reward_motion_body_ang_vel_kernel": _reward("ang_vel"),
    "termination_anchor_pos_kernel": _height,
    "update_motion_relative_state_kernel": _relative_state,
    "update_motion_metrics_kernel": _metrics,
    "update_object_relative_state_kernel": _object_state,
    "copy_selected_body_state": _copy,
}


def _tensors(arguments: list[Any]) -> list[Any]:
    return [sys.modules["torch"].from_numpy(value.copy()) if np.ndim(value) else value for value in arguments]


def _torch_metrics(random: np.random.Generator) -> Iterator[list[Any]]:
    arguments = _tensors(next(_metrics(random)))
    yield [*arguments[:-_METRICS], tuple(arguments[-_METRICS:])]


def _post_compute(random: np.random.Generator) -> Iterator[list[Any]]:
    local, clip, simulated, robot = (_state(random) for _ in range(4))
    yield _tensors([np.arange(ROWS), _ANCHOR, *simulated, *robot, local.pos, clip.pos, clip.quat, *_relative_outputs()])


TORCH_CALLS: dict[str, Calls] = {
    "relative_state": lambda random: map(_tensors, _relative_state(random)),
    "metrics": _torch_metrics,
    "robot_refresh": lambda random: iter([_tensors([np.arange(ROWS), *_state(random, spoiled=True), *_state(random)])]),
    "post_compute": _post_compute,
}
