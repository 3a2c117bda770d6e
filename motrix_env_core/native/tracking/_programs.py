"""The programs of the one-pass step: score and observe, observe alone, and choose a start."""

from typing import NamedTuple

import numpy as np

from .._config.checks import finite_numbers, positive_number
from .._program import Builder, Program, Run
from .._types import Array
from . import _terms as terms
from ._cfg import TrackingCfg
from ._observations import Moment, Observations
from ._task import CLIP_ENDED, EPISODE, FRAME, GLOBAL_ENV, NON_FINITE, STEP, TERMINATED, TRUNCATED, Task, TermInputs

NAME = "TrackingStep"
MAX_BODIES, MAX_TERMS = 128, 64
# Inputs of 1e8 and more count as infinite: below that, no formula here overflows a float.
_FINITE_SQUARES = 1e16


def check_terms(cfg: TrackingCfg) -> None:
    count = len(cfg.rewards) + len(cfg.terminations)
    if shared := cfg.rewards.keys() & cfg.terminations.keys():
        raise ValueError(f"a reward and a termination share the name {sorted(shared)[0]!r}")
    if count > MAX_TERMS or len(cfg.body_names) > MAX_BODIES:
        raise ValueError(
            f"expected at most {MAX_TERMS} terms and {MAX_BODIES} bodies, got {count} and {len(cfg.body_names)}"
        )
    for base, group in ((terms.RewardCfg, cfg.rewards), (terms.TerminationCfg, cfg.terminations)):
        for name, term in group.items():
            if not isinstance(term, base) or type(term)._measure is terms.TermCfg._measure:  # noqa: SLF001
                raise TypeError(f"{name}: expected one of the {base.__name__} classes, got {term!r}")


class Programs(NamedTuple):
    """A whole step, and its observations alone: after a restart of the clip, and at a new episode."""

    step: Program
    restart: Program
    reset: Program


def step_and_observe(
    cfg: TrackingCfg, task: Task, observations: Observations, ctrl_dt: float, actions: int, contacts: int
) -> Programs:
    """For states with so many actions and contacts."""

    def begin() -> TermInputs:
        """The inputs at each env's frame."""
        inputs = TermInputs(Builder(NAME), task, actions, contacts)
        inputs.program.emit("locate_frames", inputs.counters[FRAME])
        return inputs

    def state_squares(inputs: TermInputs) -> Run:
        """The sum of the squares of each env's state."""
        p = inputs.program
        squares = p.apply("copy", 0)
        for values in (*inputs.robot.values(), *observations.given(inputs).values()):
            if values.size:
                p.emit("add_large_squares", squares, values)
        return squares

    def traced_observations(inputs: TermInputs, squares: Run) -> dict[str, Run]:
        traced = observations.traced(inputs)
        for values in traced.values():
            inputs.program.emit("add_large_squares", squares, values)
        return traced

    def observe(moment: Moment) -> Program:
        inputs = begin()
        from_base = observations.seen_from_base(inputs)
        squares = state_squares(inputs)
        traced = from_base | traced_observations(inputs, squares)
        observations.write(inputs, traced, 1 - (squares < _FINITE_SQUARES), moment)
        return inputs.program.build()

    inputs = begin()
    # The formulas come together. The array operations after them then run on one block at a time, in the fastest cache.
    measures = {name: term._measure(inputs, name) for name, term in _named(cfg).items() if term._is_traced}  # noqa: SLF001
    from_base = observations.seen_from_base(inputs)
    squares = state_squares(inputs)
    fired, total = _score(inputs, cfg, squares, measures)
    clip_ended = _advance(inputs)
    traced = from_base | traced_observations(inputs, squares)
    # a number in the env's state or in its terms is not finite
    non_finite = 1 - (squares + total * 0 < _FINITE_SQUARES)
    _set_flags(inputs, episode_limit(cfg, ctrl_dt), fired, non_finite, clip_ended)
    observations.write(inputs, traced, non_finite, "step")
    restart = observe("restart")
    return Programs(inputs.program.build(), restart, observe("reset") if observations.has_history else restart)


def term_settings(cfg: TrackingCfg, ctrl_dt: float) -> dict[str, Array]:
    """What may change between two steps with no new program: by term, each weight or threshold, and each std."""
    factors = [finite_numbers(f"{name}.weight", term.weight) * ctrl_dt for name, term in cfg.rewards.items()]
    factors += [finite_numbers(f"{name}.threshold", term.threshold) for name, term in cfg.terminations.items()]
    stds = [
        positive_number(f"{name}.std", term.std) if isinstance(term, terms.ExpRewardCfg) else 1.0
        for name, term in cfg.rewards.items()
    ]
    with np.errstate(over="ignore"):
        return {"weights and thresholds": np.array(factors, np.float32), "stds": np.array(stds, np.float64)}


def _named(cfg: TrackingCfg) -> dict[str, terms.RewardCfg | terms.TerminationCfg]:
    return {**cfg.rewards, **cfg.terminations}


def _score(inputs: TermInputs, cfg: TrackingCfg, squares: Run, measured: dict[str, Run]) -> tuple[Run, Run]:
    """How many terminations fired, and the total reward. An error that is not finite makes `squares` NaN."""
    p = inputs.program
    named = _named(cfg)
    values, errors = p.array("values", (len(named),)), p.array("errors", (len(named),))
    settings = p.array("weights and thresholds", (len(named),), scope="shared")
    stds = p.array("stds", (len(cfg.rewards),), np.float64, "shared")
    total, fired = p.apply("copy", 0), p.apply("copy", 0)
    for index, (name, term) in enumerate(named.items()):
        measure = measured[name] if name in measured else term._measure(inputs, name)  # noqa: SLF001
        columns = values[index], errors[index]
        if isinstance(term, terms.TerminationCfg):
            error = p.apply("root", measure) if term._squared else measure  # noqa: SLF001
            p.emit("score_threshold", fired, squares, error, settings[index], into=columns)
        elif isinstance(term, terms.ExpRewardCfg):
            p.emit("score_gaussian", total, squares, measure, settings[index], stds[index], into=columns)
        else:
            p.emit("score_linear", total, squares, measure, settings[index], into=columns)
    p.apply("copy", total, into=p.array("reward", ()))
    return fired, total


def episode_limit(cfg: TrackingCfg, ctrl_dt: float) -> int | None:
    if cfg.episode_length_s is None:
        return None
    limit = max(round(positive_number("episode_length_s", cfg.episode_length_s) / ctrl_dt), 1)
    if limit >= 2**63:
        raise ValueError(f"episode_length_s: expected under 2**63 steps, got {cfg.episode_length_s}")
    return limit


def _advance(inputs: TermInputs) -> Run:
    """Returns whether the clip had ended. Its last frame is held; the caller may then restart the env."""
    p, frame = inputs.program, inputs.counters[FRAME]
    clip_ended = p.apply("reached", frame, inputs.task.table(p, "clip_last"))
    p.emit("count_unless", frame, clip_ended)
    p.emit("count_unless", inputs.counters[STEP], 0)
    p.emit("locate_frames", frame)
    return clip_ended


def _set_flags(inputs: TermInputs, limit: int | None, fired: Run, non_finite: Run, clip_ended: Run) -> None:
    p = inputs.program
    terminated = fired + non_finite
    truncated = p.apply("reached", inputs.counters[STEP], limit or 2**63 - 1) > terminated
    flags = p.array("flags", (4,), bool)
    truths = {TERMINATED: terminated, TRUNCATED: truncated, CLIP_ENDED: clip_ended, NON_FINITE: non_finite}
    for column, truth in truths.items():
        p.apply("to_flag", truth, into=flags[column])


def start(cfg: TrackingCfg, task: Task, bins: int, *, draw_frame: bool) -> Program:
    """The state at a frame, with noise. `bins` is the length of the array "cdf", or 0 for uniform draws."""
    p = Builder(NAME)
    counters = p.array("counters", (4,), np.int64)
    frame, stream = counters[FRAME], p.array("streams", (2,), np.int64, "shared")[1]
    key = p.apply("step_key", stream, counters[GLOBAL_ENV], counters[EPISODE], counters[STEP])
    at_zero = finite_numbers("start_at_zero_prob", cfg.start_at_zero_prob, lowest=0, highest=1)
    if draw_frame:
        p.apply("draw_start_frame", key, p.array("cdf", (bins,), np.float64, "shared"), into=frame)
        p.emit("locate_frames", frame)
        first, last = task.table(p, "clip_first"), task.table(p, "clip_last")
        p.emit("settle_start_frame", frame, key, first, last, 1 if cfg.start == "zero" else at_zero)
    p.emit("locate_frames", frame)

    *base_noise, joint_noise = _reset_noise(cfg)
    clip_base, clip_joints = (
        task.table(p, "clip_base"),
        task.table(p, "clip")[: 2 * task.joints].reshape(2, task.joints),
    )
    joint_pos, joint_vel = (p.array(name, (task.joints,)) for name in ("joint_pos", "joint_vel"))
    p.apply("start_base", key, clip_base, base_noise, into=p.array("base", clip_base.shape))
    p.apply("start_joints", key, clip_joints[0], *_start_limits(cfg, task), joint_noise, into=joint_pos)
    p.apply("copy", clip_joints[1], into=joint_vel)
    return p.build()


def _reset_noise(cfg: TrackingCfg) -> list[float]:
    """Three amplitudes each for the base's position, rotation and velocities, and one for all joints."""
    if cfg.reset_noise is None:
        return [0.0] * 13
    return [
        amplitude
        for name, value in vars(cfg.reset_noise).items()
        if name != "soft_limit"
        for amplitude in finite_numbers(f"reset_noise.{name}", value, () if name == "joint_position" else (3,), 0).flat
    ]


def _start_limits(cfg: TrackingCfg, task: Task) -> tuple[Array, Array]:
    share = 1 if cfg.reset_noise is None else positive_number("reset_noise.soft_limit", cfg.reset_noise.soft_limit)
    if share > 1:
        raise ValueError(f"reset_noise.soft_limit: expected at most 1, got {share}")
    margin = np.nan_to_num(task.upper - task.lower, posinf=0) * (1 - share) / 2  # an open range has no middle
    return task.lower + margin, task.upper - margin
