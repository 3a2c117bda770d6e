"""What TrackingEnv works out from its arguments."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._clips.clip import concatenate, same_rate
from .._clips.files import clip_files
from .._clips.inspect import hints_for_all
from .._clips.load import checked_hints, load_files
from .._config.checks import positive_number
from .._config.observation_names import OWN_NAMES
from .._model import physics_options
from .._model.mujoco import mujoco
from .._model.robot import Robot
from .._process.settings import wants_tuned_physics
from .._types import StrPath
from ..motion import Clip
from ..tracking import ObservationCfg, TrackingCfg
from ._checkpoint import CLIP_COLUMNS


def substeps(ctrl_dt: float, sim_dt: float) -> int:
    ratio = positive_number("ctrl_dt", ctrl_dt) / positive_number("sim_dt", sim_dt)
    if not (0.5 < ratio < 2**31 and math.isclose(ratio, round(ratio), rel_tol=1e-6)):
        raise ValueError(f"ctrl_dt / sim_dt: expected a whole number, got {ctrl_dt:g} / {sim_dt:g} = {ratio:g}")
    return round(ratio)


def tune(model: mujoco.MjModel, choice: bool | Sequence[str] | None) -> tuple[tuple[str, ...], str]:
    """The options that are set, and the reason if the rules were asked and chose none."""
    if choice is None or isinstance(choice, bool):
        if not wants_tuned_physics(choice):
            return (), ""
        options = physics_options.tune(model)
        return options, "" if options else physics_options.why_untuned(model)
    if not isinstance(choice, tuple | list):
        raise TypeError(f"tune_physics: expected True, False, None or a tuple of option names, got {choice!r}")
    return physics_options.set_options(model, choice), ""


def library(
    clips: Clip | StrPath | Sequence[Clip | StrPath], robot: Robot, fps: float | None, resample_fps: float | None
) -> Clip:
    sources = clips if isinstance(clips, Sequence) and not isinstance(clips, str) else [clips]
    if any(isinstance(source, Clip) for source in sources) and resample_fps is not None:
        raise ValueError("resample_fps: expected paths alone, got a Clip; give it to motion.load_clip")
    files = [[] if isinstance(source, Clip) else clip_files(source) for source in sources]
    hints = hints_for_all(itertools.chain(*files), checked_hints(fps))
    loaded = [
        source if isinstance(source, Clip) else load_files(paths, robot, hints, resample_fps)
        for source, paths in zip(sources, files, strict=True)
    ]
    if not loaded or not all(same_rate(clip.fps, loaded[0].fps) for clip in loaded):
        raise ValueError(
            f"clips: expected at least one, all at one rate, got {[clip.fps for clip in loaded]} fps; "
            "resample_fps= gives files one rate"
        )
    if any((clip.joint_names, clip.body_names) != (robot.joint_names, robot.body_names) for clip in loaded):
        raise ValueError("clips: expected clips loaded for this model, got other joint or body names")
    return concatenate(loaded)


def observation_cfgs(group: Sequence[ObservationCfg | str]) -> list[ObservationCfg]:
    """Each as a config, under our own name for it."""
    cfgs = [each if isinstance(each, ObservationCfg) else ObservationCfg(each) for each in group]
    return [dataclasses.replace(cfg, name=OWN_NAMES.get(cfg.name, cfg.name)) for cfg in cfgs]


def task_settings(cfg: TrackingCfg, clip: Clip) -> dict[str, Any]:
    """What a stored frame or observation means."""
    observations = [
        [[each.name, each.history, each.scale, each.clip] for each in observation_cfgs(group)]
        for group in (cfg.policy_observations, cfg.critic_observations)
    ]
    # sums that weigh each frame by its place tell clips of one length, and one library in two orders, apart
    weights = np.linspace(0, 1, clip.num_frames)
    sums = [float(weights @ np.abs(values).mean(axis=1)) for values in (clip.joint_pos, clip.body_pos_w[:, 0])]
    columns = np.hstack([clip.joint_pos, clip.body_pos_w[:, 0], clip.body_quat_w[:, 0]])
    return {
        "clips": [clip.num_frames, clip.clip_starts, *sums],
        CLIP_COLUMNS: (1 + weights) @ columns / clip.num_frames,
        "body_names": [cfg.anchor_body_name, *cfg.body_names],
        "joint_names": cfg.joint_names,
        "observations": [cfg.rotation_6d, cfg.imu_pos, cfg.imu_quat, *observations],
    }
