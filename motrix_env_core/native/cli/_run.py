"""motrix-native run."""

import argparse
import contextlib
import dataclasses
import json
import time
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from .. import JointPositionActionCfg, JointPositionActionState, sim
from .._checks import positions_of, positive_number
from .._g1 import G1_EXTREMITIES
from .._models import own_model
from .._types import Array
from ..motion import Clip, load_clip
from ..tracking import BodyHeightTerminationCfg, ReferenceHeightTerminationCfg, TrackingCfg, default_cfg
from . import _plot, _video
from ._parser import clip_options
from ._report import Tally, show

_FALL_METRES = 0.25
_CTRL_DT = 0.02
_Act = Callable[[Array, Array], Array]


def main(args: argparse.Namespace) -> int:
    if args.plot:
        _plot.check_target(args.plot)
    if args.video:
        _video.check_target(args.video)
    env, act = _build(args)
    with contextlib.closing(env):
        tally = Tally(env, args.steps)
        report = tally.report(_play(args, env, act, tally))
    if args.json:
        print(json.dumps(report))
    else:
        show(report)
    if args.plot:
        state = _action_state(env)
        tally.draw(args.plot, (state.delay_lo, state.delay_hi))
    return 0


def _play(args: argparse.Namespace, env: sim.TrackingEnv, act: _Act, tally: Tally) -> float:
    """The seconds that the steps took, without the drawing."""
    from rich.console import Console
    from rich.progress import track

    observations, _ = env.reset()
    env.render([0])  # a machine with no GL fails here, before the progress bar
    seconds = 0.0
    with _video.recording(args.video, 1 / env.ctrl_dt) if args.video else contextlib.nullcontext() as add_picture:
        for step in track(range(args.steps), "Stepping", console=Console(stderr=True), disable=args.json):
            started, frames = time.perf_counter(), env.tracking.frames.copy()
            observations = env.step(act(observations, frames))[0]
            tally.add(step, frames)
            seconds += time.perf_counter() - started
            if add_picture and (pictures := env.render([0])):
                add_picture(pictures[0])
    return seconds


def _cfg(body_names: Sequence[str]) -> TrackingCfg:
    """WBT's rewards. A run ends when the anchor, a hand or a foot is at the wrong height."""
    extremities = G1_EXTREMITIES if set(G1_EXTREMITIES) <= set(body_names) else None
    terminations = {
        "bad_ref_z": ReferenceHeightTerminationCfg(threshold=_FALL_METRES),
        "bad_body_z": BodyHeightTerminationCfg(threshold=_FALL_METRES, body_names=extremities),
    }
    return dataclasses.replace(default_cfg(body_names), terminations=terminations)


def _clip(args: argparse.Namespace, model: Any) -> Clip:
    if args.motion:
        return load_clip(args.motion, model, **clip_options(args))
    if args.fps is not None or args.resample is not None:
        raise ValueError("--fps and --resample need --motion: the built-in clip is made at the control rate")
    ctrl_dt = _CTRL_DT if args.ctrl_dt is None else args.ctrl_dt
    return sim.humanoid_clip(model, fps=1 / positive_number("ctrl_dt", ctrl_dt))


def _action_state(env: sim.TrackingEnv) -> JointPositionActionState:
    return cast(JointPositionActionState, env.action_manager.terms["joint_position"].state)


def _build(args: argparse.Namespace) -> tuple[sim.TrackingEnv, _Act]:
    if args.model and not args.motion:
        raise ValueError("--model needs --motion: the built-in clip is for the built-in humanoid")
    if args.deploy and not args.policy:
        raise ValueError("--deploy needs --policy, the ONNX file that it describes")
    model = own_model(args.model) if args.model else sim.humanoid_model()
    clip = _clip(args, model)
    options = {
        **{name: value for name in ("ctrl_dt", "sim_dt") if (value := getattr(args, name)) is not None},
        "seed": args.seed,
        "servos": sim.ServoCfg(stiffness=args.stiffness, damping=args.damping, effort_limit=args.effort_limit),
        "delay": args.delay and (args.delay[0], args.delay[1]),
        "num_threads": args.threads,
        "render_mode": "rgb_array" if args.video else None,
        "autoreset": "same_step",
        "tune_physics": args.tune_physics,
        "copy": False,
        "derived_fields": False,
    }
    if args.policy:
        policy = sim.load_policy(args.policy, deploy=args.deploy, model=model)
        return policy.make_env(model, clip, args.envs, cfg=_cfg(policy.body_names), **options), policy.act

    cfg = dataclasses.replace(_cfg(clip.body_names), start="uniform", reset_noise=None, episode_length_s=None)
    env = sim.TrackingEnv(model, clip, args.envs, cfg=cfg, action=JointPositionActionCfg(), **options)
    state = _action_state(env)
    targets = clip.joint_pos[:, positions_of(env.driven_joint_names, clip.joint_names, "joint")]
    actions = np.ascontiguousarray((targets - state.default_angles) / state.action_scales)
    return env, lambda _, frames: actions[frames]
