"""From a command's arguments to a model, a clip, and an env that plays a policy."""

import argparse
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from .. import JointPositionActionCfg, JointPositionActionState, sim
from .._config.checks import positions_of, positive_number
from .._config.names import has_all
from .._model.g1 import G1_EXTREMITIES
from .._model.loading import driven_model
from .._types import Array
from ..motion import Clip, load_clip
from ..tracking import BodyHeightTerminationCfg, ReferenceHeightTerminationCfg, TrackingCfg, default_cfg
from ._parser import clip_options

_FALL_METRES = 0.25
_CTRL_DT = 0.02
Act = Callable[[Array, Array], Array]
"""From observations and the envs' frames to actions."""


def model_of(args: argparse.Namespace) -> Any:
    if args.model and not args.motion:
        raise ValueError("--model needs --motion: the built-in clip is for the built-in humanoid")
    return driven_model(args.model) if args.model else sim.humanoid_model()


def ctrl_dt_of(args: argparse.Namespace) -> float:
    return positive_number("ctrl_dt", _CTRL_DT if args.ctrl_dt is None else args.ctrl_dt)


def clip_of(args: argparse.Namespace, model: Any) -> Clip:
    if args.motion:
        return load_clip(args.motion, model, **clip_options(args))
    if args.fps is not None or args.resample is not None:
        raise ValueError("--fps and --resample need --motion: the built-in clip is made at the control rate")
    return sim.humanoid_clip(model, fps=1 / ctrl_dt_of(args))


def env_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords of TrackingEnv that every command shares."""
    return {
        **{name: value for name in ("ctrl_dt", "sim_dt") if (value := getattr(args, name)) is not None},
        "seed": args.seed,
        "servos": sim.ServoCfg(stiffness=args.stiffness, damping=args.damping, effort_limit=args.effort_limit),
        "delay": args.delay and (args.delay[0], args.delay[1]),
        "num_threads": args.threads,
        "tune_physics": args.tune_physics,
        "copy": False,
        "derived_fields": False,
    }


def action_state(env: sim.TrackingEnv) -> JointPositionActionState:
    return cast(JointPositionActionState, env.action_manager.terms["joint_position"].state)


def _cfg(body_names: Sequence[str], at_clip_end: Any) -> TrackingCfg:
    """WBT's rewards. An episode fails when the anchor, a hand or a foot is at the wrong height."""
    extremities = G1_EXTREMITIES if has_all(G1_EXTREMITIES, body_names) else None
    terminations = {
        "bad_ref_z": ReferenceHeightTerminationCfg(threshold=_FALL_METRES),
        "bad_body_z": BodyHeightTerminationCfg(threshold=_FALL_METRES, body_names=extremities),
    }
    return dataclasses.replace(default_cfg(body_names), terminations=terminations, at_clip_end=at_clip_end)


def playing_env(
    args: argparse.Namespace, model: Any, clip: Clip, envs: int, *, at_clip_end: str = "restart", **options: Any
) -> tuple[sim.TrackingEnv, Act]:
    """Without a policy, the actions are the clip's joint angles."""
    for flag in ("deploy", "bodies", "anchor"):
        if getattr(args, flag) and not args.policy:
            raise ValueError(f"--{flag} needs --policy, the ONNX file that it describes")
    options = env_options(args) | options
    if args.policy:
        given = {"body_names": args.bodies, "anchor_body_name": args.anchor}
        description = {field: value for field, value in given.items() if value}
        policy = sim.load_policy(args.policy, deploy=args.deploy, model=model, **description)
        env = policy.make_env(model, clip, envs, cfg=_cfg(policy.body_names, at_clip_end), **options)
        return env, _with_frames_of_own_clip(policy.act, clip)

    cfg = _cfg(clip.body_names, at_clip_end)
    cfg = dataclasses.replace(cfg, start="uniform", reset_noise=None, episode_length_s=None)
    env = sim.TrackingEnv(model, clip, envs, cfg=cfg, action=JointPositionActionCfg(), **options)
    state = action_state(env)
    targets = clip.joint_pos[:, positions_of(env.driven_joint_names, clip.joint_names, "joint")]
    actions = np.ascontiguousarray((targets - state.default_angles) / state.action_scales)
    return env, lambda _, frames: actions[frames]


def _with_frames_of_own_clip(act: Act, clip: Clip) -> Act:
    """A policy that takes a time step counts it from the start of the clip that it follows."""
    starts = np.array(clip.clip_starts)
    return lambda observations, frames: act(observations, frames - starts[np.searchsorted(starts, frames, "right") - 1])
