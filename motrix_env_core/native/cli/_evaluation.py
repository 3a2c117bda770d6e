"""Plays each clip from its first frame, and measures how well it was followed."""

import collections
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import sim
from .._config.checks import positions_of
from .._config.names import expand
from .._model.robot import Robot
from .._types import Array
from ..tracking import BodyHeightTerminationCfg
from ._playback import Act


@dataclass
class Attempt:
    """One run over one clip. The errors are sums over the `measured` frames of the mean over bodies, in metres."""

    clip: int
    first_frame: int
    length: int
    reached: int = 0
    failure: str | None = None
    failed_body: str | None = None
    measured: int = 0
    global_error: float = 0.0
    relative_error: float = 0.0


def attempts_for(env_clip: Any, repeats: int) -> list[Attempt]:
    """The longest come first, so that those which share a batch end at about the same time."""
    lengths = np.diff([*env_clip.clip_starts, env_clip.num_frames]).tolist()
    spans = enumerate(zip(env_clip.clip_starts, lengths, strict=True))
    attempts = [Attempt(clip, start, length) for clip, (start, length) in spans for _ in range(repeats)]
    return sorted(attempts, key=lambda attempt: -attempt.length)


def play(env: sim.TrackingEnv, act: Act, attempts: list[Attempt], advance: Callable[[int], None]) -> None:
    """Fills in the attempts, a batch at a time. `advance` is told how many more frames are dealt with."""
    for first in range(0, len(attempts), env.num_envs):
        _play_batch(env, act, attempts[first : first + env.num_envs], advance)


def _play_batch(env: sim.TrackingEnv, act: Act, batch: list[Attempt], advance: Callable[[int], None]) -> None:
    starts = np.resize([attempt.first_frame for attempt in batch], env.num_envs)
    observations, _ = env.reset(options={"frames": starts})
    bodies = positions_of(env.tracking.cfg.body_names, env.clip.body_names, "body")
    base_columns = Robot(env.model).qpos_columns[:3]
    running = dict(enumerate(batch))
    while running:
        frames = env.tracking.frames.copy()
        observations = env.step(act(observations, frames))[0]
        reference = env.clip.body_pos_w[frames]
        gaps = env.state.body_pos - reference[:, bodies]
        base_gaps = env.batch.qpos[:, base_columns] - reference[:, 0]
        global_errors, relative_errors = _mean_length(gaps), _mean_length(gaps - base_gaps[:, None])
        for index, attempt in list(running.items()):
            if not env.tracking.non_finite[index]:
                attempt.measured += 1
                attempt.global_error += float(global_errors[index])
                attempt.relative_error += float(relative_errors[index])
            attempt.failure = _failure(env, index)
            attempt.failed_body = _failed_body(env, attempt.failure, gaps[index, :, 2])
            advance(attempt.length - attempt.reached if attempt.failure else 1)
            attempt.reached += not attempt.failure
            if attempt.failure or attempt.reached == attempt.length:
                del running[index]


def _mean_length(gaps: Array) -> Array:
    return np.asarray(np.linalg.norm(gaps, axis=2).mean(axis=1))


def _failure(env: sim.TrackingEnv, index: int) -> str | None:
    """The first termination that fired, in the config's order."""
    tracking = env.tracking
    if not tracking.terminated[index]:
        return None
    return next((name for name in tracking.cfg.terminations if tracking.values[name][index]), "non_finite")


def _failed_body(env: sim.TrackingEnv, failure: str | None, height_gaps: Array) -> str | None:
    """Of the bodies that the termination watches, the one furthest from the clip's height."""
    cfg = env.tracking.cfg
    if failure is None or failure not in cfg.terminations:
        return None
    term = cfg.terminations[failure]
    watched = (
        (term.body_names or cfg.body_names) if isinstance(term, BodyHeightTerminationCfg) else [cfg.anchor_body_name]
    )
    names = expand(watched, cfg.body_names, "body")
    return names[np.abs(height_gaps[positions_of(names, cfg.body_names, "body")]).argmax()]


def results_by_clip(sources: tuple[str, ...], attempts: list[Attempt]) -> list[dict[str, Any]]:
    by_clip = collections.defaultdict(list)
    for attempt in attempts:
        by_clip[attempt.clip].append(attempt)
    folder = os.path.commonpath([os.path.dirname(os.path.abspath(source)) for source in sources])
    return [{"name": os.path.relpath(source, folder), **_summary(by_clip[clip])} for clip, source in enumerate(sources)]


def _summary(attempts: list[Attempt]) -> dict[str, Any]:
    failures = collections.Counter(attempt.failure for attempt in attempts if attempt.failure)
    failure = failures.most_common(1)[0][0] if failures else None
    bodies = collections.Counter(attempt.failed_body for attempt in attempts if attempt.failed_body)
    blamed = collections.Counter(attempt.failed_body for attempt in attempts if attempt.failure == failure)
    measured = sum(attempt.measured for attempt in attempts)

    def millimetres(total: float) -> float | None:
        return 1e3 * total / measured if measured else None

    return {
        "frames": attempts[0].length,
        "success_rate": 1 - failures.total() / len(attempts),
        "share_reached": float(np.mean([attempt.reached / attempt.length for attempt in attempts])),
        "failure": failure,
        "failures": dict(failures),
        "failed_body": blamed.most_common(1)[0][0],
        "failed_bodies": dict(bodies),
        "errors_are_partial": bool(failures),
        "global_error_mm": millimetres(sum(attempt.global_error for attempt in attempts)),
        "root_relative_error_mm": millimetres(sum(attempt.relative_error for attempt in attempts)),
    }
