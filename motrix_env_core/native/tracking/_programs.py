"""The programs of the one-pass step: score and observe, observe alone, and choose a start."""

import functools
from typing import NamedTuple

import numpy as np

from .._compiler.programs import Program, ProgramCompiler
from .._config.checks import finite_numbers, positive_number
from .._formulas import start as start_formulas
from .._formulas import step
from .._types import Array
from . import _terms as terms
from ._cfg import TrackingCfg
from ._observations import Observations
from ._task import Task, TermInputs

NAME = "TrackingStep"
MAX_BODIES, MAX_TERMS = 128, 64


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
        return TermInputs(ProgramCompiler(NAME), task, actions, contacts)

    def observe(*, is_new_episode: bool) -> Program:
        inputs = begin()
        observer = observations.observer(inputs, lambda: inputs.counters)
        inputs.program.add_formula(step.observe_start, inputs.counters, observer, is_new_episode)
        return inputs.program.build()

    restart = observe(is_new_episode=False)
    reset = observe(is_new_episode=True) if observations.has_history else restart
    return Programs(_step(begin(), cfg, observations, episode_limit(cfg, ctrl_dt)), restart, reset)


def _step(inputs: TermInputs, cfg: TrackingCfg, observations: Observations, limit: int | None) -> Program:
    program, count = inputs.program, len(cfg.rewards) + len(cfg.terminations)
    groups = cfg.rewards, cfg.terminations
    measures = [tuple(term._measure(inputs, name) for name, term in group.items()) for group in groups]  # noqa: SLF001
    is_bell = tuple(isinstance(term, terms.ExpRewardCfg) for term in cfg.rewards.values())
    factors = program.array("weights and thresholds", (count,), scope="shared")
    exponents = program.array("exponents", (len(cfg.rewards),), scope="shared")
    results = [program.array(name, (count,), spaced=True) for name in ("values", "errors")]
    program.add_formula(
        step.step,
        inputs.counters,
        inputs.last_frame,
        limit or 2**63 - 1,
        inputs.body_comparison and step.BodyComparison._make(inputs.body_comparison),
        step.Terms._make((*measures, is_bell, factors, exponents, *results)),
        observations.observer(inputs, functools.cache(inputs.next_frame)),
        program.array("reward", ()).reshape(1),
        program.array("flags", (4,), bool, spaced=True),
    )
    return program.build()


def term_settings(cfg: TrackingCfg, ctrl_dt: float) -> dict[str, Array]:
    """What may change between two steps with no new program: by term, each weight or threshold, and each -1 / std²."""
    factors = [finite_numbers(f"{name}.weight", term.weight) * ctrl_dt for name, term in cfg.rewards.items()]
    factors += [finite_numbers(f"{name}.threshold", term.threshold) for name, term in cfg.terminations.items()]
    stds = [
        positive_number(f"{name}.std", term.std) if isinstance(term, terms.ExpRewardCfg) else 1.0
        for name, term in cfg.rewards.items()
    ]
    limits = np.finfo(np.float32)
    with np.errstate(all="ignore"):
        exponents = -np.clip(1 / np.square(stds), limits.tiny, limits.max)
        return {"weights and thresholds": np.array(factors, np.float32), "exponents": exponents.astype(np.float32)}


def episode_limit(cfg: TrackingCfg, ctrl_dt: float) -> int | None:
    if cfg.episode_length_s is None:
        return None
    limit = max(round(positive_number("episode_length_s", cfg.episode_length_s) / ctrl_dt), 1)
    if limit >= 2**63:
        raise ValueError(f"episode_length_s: expected under 2**63 steps, got {cfg.episode_length_s}")
    return limit


def start(cfg: TrackingCfg, task: Task, bins: int, *, draw_frame: bool) -> Program:
    """The state at a frame, with noise. `bins` is the length of the array "cdf", or 0 for uniform draws."""
    program, joints = ProgramCompiler(NAME), task.joints
    counters, stream = program.array("counters", (4,), np.int64), program.array("streams", (2,), np.int64, "shared")[1:]
    at_zero = float(finite_numbers("start_at_zero_prob", cfg.start_at_zero_prob, lowest=0, highest=1))
    draw = None
    if draw_frame:
        ends = [task.table(program, name).reshape(1) for name in ("clip_first", "clip_last")]
        cdf = program.array("cdf", (bins,), np.float64, "shared")
        draw = start_formulas.FrameDraw._make((cdf, *ends, 1.0 if cfg.start == "zero" else at_zero))

    *base_noise, joint_noise = _reset_noise(cfg)
    noise = start_formulas.Noise(np.array(base_noise), joint_noise, *_start_limits(cfg, task))
    record = task.table(program, "clip")
    clip = start_formulas.Pose._make((task.table(program, "clip_base"), record[:joints], record[joints : 2 * joints]))
    out = start_formulas.Pose._make(program.array(name, run.shape) for name, run in clip._asdict().items())
    program.add_formula(start_formulas.start, counters, stream, draw, clip, noise, out)
    return program.build()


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
