"""motrix-native run."""

import argparse
import dataclasses
import json
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import JointPositionActionCfg, info, sim
from .._checks import positions_of, positive_number
from .._models import own_model
from .._types import Array
from ..motion import Clip, load_clip
from ..tracking import BodyHeightTerminationCfg, ReferenceHeightTerminationCfg, TrackingCfg
from ..tracking._cfg import G1_EXTREMITIES, default_cfg
from . import _plot
from ._parser import clip_options

_FALL_METRES = 0.25


def main(args: argparse.Namespace) -> int:
    from rich.console import Console
    from rich.progress import track

    if args.plot:
        _plot.check_target(args.plot)
    env, act = _build(args)
    tracking = env.tracking
    means = np.zeros((args.steps, len(tracking.values)))
    terminations = 0
    observations, _ = env.reset()
    started = time.perf_counter()
    for step in track(range(args.steps), "Stepping", console=Console(stderr=True), disable=args.json):
        observations, _, terminated, _, _ = env.step(act(observations, tracking.frames))
        means[step] = [values.mean(dtype=float) for values in tracking.values.values()]
        terminations += int(terminated.sum())
    elapsed = time.perf_counter() - started

    curves = dict(zip(tracking.values, means.T, strict=True))
    report = {
        "isa": info()["isa"],
        "envs": args.envs,
        "steps": args.steps,
        "terminations": terminations,
        "terminations_by_term": {name: round(curves[name].sum() * args.envs) for name in tracking.cfg.terminations},
        "non_finite": tracking.non_finite_count,
        "rewards": {name: curves[name].mean() for name in tracking.cfg.rewards},
        "phase_ms": {phase: 1e3 * seconds / args.steps for phase, seconds in env.phase_seconds.items()},
        "env_steps_per_s": args.envs * args.steps / elapsed,
    }
    if args.json:
        print(json.dumps(report))
    else:
        _show(report)
    if args.plot:
        tracked = {name: curves[name] for name in tracking.cfg.rewards if name.startswith("motion")}
        penalties = {name: curves[name] for name in tracking.cfg.rewards if name not in tracked}
        title = f"{args.envs} env(s), delay {args.delay[0]} to {args.delay[1]}, {terminations} termination(s)"
        seconds = args.ctrl_dt * np.arange(1, args.steps + 1)
        _plot.draw(args.plot, title, seconds, {"mean raw reward": tracked, "mean raw penalty": penalties})
    return 0


def _cfg(body_names: Sequence[str]) -> TrackingCfg:
    """WBT's rewards, without noise. A run ends when the anchor, a hand or a foot is at the wrong height."""
    extremities = G1_EXTREMITIES if set(G1_EXTREMITIES) <= set(body_names) else None
    terminations = {
        "bad_ref_z": ReferenceHeightTerminationCfg(threshold=_FALL_METRES),
        "bad_body_z": BodyHeightTerminationCfg(threshold=_FALL_METRES, body_names=extremities),
    }
    return dataclasses.replace(
        default_cfg(body_names),
        terminations=terminations,
        start="uniform",
        reset_noise=None,
        episode_length_s=None,
    )


def _model_and_clip(args: argparse.Namespace) -> tuple[Any, Clip]:
    if args.model and not args.motion:
        raise ValueError("--model needs --motion: the built-in clip is for the built-in humanoid")
    if not args.motion and (args.fps is not None or args.resample is not None):
        raise ValueError("--fps and --resample need --motion: the built-in clip is made at the control rate")
    model = own_model(args.model) if args.model else sim.humanoid_model()
    if args.motion:
        return model, load_clip(args.motion, model, **clip_options(args))
    return model, sim.humanoid_clip(model, fps=1 / positive_number("ctrl_dt", args.ctrl_dt))


def _build(args: argparse.Namespace) -> tuple[sim.TrackingEnv, Callable[[Array, Array], Array]]:
    model, clip = _model_and_clip(args)
    options = {
        "seed": args.seed,
        "ctrl_dt": args.ctrl_dt,
        "sim_dt": args.sim_dt,
        "autoreset": "same_step",
        "copy": False,
        "derived_fields": False,
    }
    delay = (args.delay[0], args.delay[1])
    if args.policy:
        policy = sim.load_policy(args.policy)
        return policy.make_env(model, clip, args.envs, cfg=_cfg(policy.body_names), delay=delay, **options), policy.act

    action = JointPositionActionCfg(action_delay_steps=delay)
    env = sim.TrackingEnv(model, clip, args.envs, cfg=_cfg(clip.body_names), action=action, **options)
    state = env._action_term.state
    targets = clip.joint_pos[:, positions_of(env.driven_joint_names, clip.joint_names, "joint")]
    actions = np.ascontiguousarray((targets - state.default_angles) / state.action_scales)
    return env, lambda _, frames: actions[frames]


def _show(report: dict[str, Any]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    console = Console(highlight=False)
    for left, right, rows, form in (
        ("Reward", "Mean raw value", report["rewards"], ".4f"),
        (
            "Terminations",
            "Count",
            {**report["terminations_by_term"], "envs ended": report["terminations"]},
            "d",
        ),
        ("Phase", "ms per step", report["phase_ms"], ".3f"),
    ):
        table = Table(Column(left, min_width=20), Column(right, justify="right", min_width=14))
        for name, value in rows.items():
            table.add_row(name, format(value, form))
        console.print(table)
    console.print(
        f"{report['envs']} envs, {report['steps']} steps: {report['env_steps_per_s']:,.0f} env steps per second, "
        f"instruction set {report['isa']}"
    )
