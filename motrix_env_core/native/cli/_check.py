"""motrix-native check."""

import argparse
import contextlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from .._clips.clip import Clip
from .._clips.findings import Inspection
from .._clips.inspect import inspect
from .._clips.load import checked_hints
from .._models import own_model
from .._robot import Robot
from .._viewer import Viewer
from . import _plot, _video
from ._parser import clip_options


def main(args: argparse.Namespace) -> int:
    if args.plot:
        _plot.check_target(args.plot)
    if args.video:
        _video.check_target(args.video)
    robot = Robot(own_model(args.model))
    found = inspect(args.clip, robot, checked_hints(**clip_options(args)))
    report = _report(found)
    if args.json:
        print(json.dumps({"file": str(args.clip), **report}))
    else:
        shares = ", ".join(f"{key} {share:.1%} off" for key, share in report["velocity_disagreement"].items())
        point = f", linear velocity: {found.velocity_point}" if found.velocity_point else ""
        print(
            f"{args.clip}: {report['frames']} frames at {report['fps']:g} fps",
            f"layout             {found.family} ({found.layout}{point})",
            f"kinematic error    {report['kinematic_error_m']:.2g} m",
            f"velocities         {shares}",
            f"joint limits       passed in {report['joint_limit_frames']} frames, "
            f"by at most {report['joint_limit_excess']:.3g}",
            f"non-finite frames  {len(found.non_finite_frames)}",
            *([f"DEFECT: {defect}" for defect in report["defects"]] or ["OK"]),
            sep="\n",
        )
    if args.plot:
        _draw(args, found)
    if args.video:
        _film(args.video, robot, found.clip)
    return 0 if report["ok"] else 1


def _report(found: Inspection) -> dict[str, Any]:
    defects = list(found.defects().values())
    return {
        "ok": not defects,
        "defects": defects,
        "frames": found.clip.num_frames + len(found.non_finite_frames),
        "fps": found.clip.fps,
        "layout": found.family,
        **{key: getattr(found.layout, key) for key in ("joint_order", "body_order", "world_row", "quaternion_order")},
        "velocity_point": found.velocity_point,
        "kinematic_error_m": float(found.kinematic_error.max()),
        "velocity_disagreement": found.disagreements,
        "joint_limit_frames": int((found.limit_excess > 1e-4).any(axis=1).sum()),
        "joint_limit_excess": float(found.limit_excess.max(initial=0)),
        "non_finite_frames": found.non_finite_frames,
    }


def _draw(args: argparse.Namespace, found: Inspection) -> None:
    panels = {
        label: {
            source: np.linalg.norm(values, axis=2).mean(axis=1)
            for source, values in (
                ("stored", getattr(found.clip, key)),
                ("from the poses", found.derived[key]),
            )
        }
        for key, label in (("body_lin_vel_w", "mean speed (m/s)"), ("body_ang_vel_w", "mean spin (rad/s)"))
    }
    panels["kinematic error (m)"] = {"worst body": found.kinematic_error.max(axis=1)}
    panels["past the limit (rad)"] = {"worst joint": found.limit_excess.max(axis=1, initial=0)}
    _plot.draw(args.plot, args.clip, np.arange(found.clip.num_frames) / found.clip.fps, panels)


def _film(path: Path, robot: Robot, clip: Clip) -> None:
    with contextlib.closing(Viewer(robot, clip)) as viewer, _video.recording(path, clip.fps) as add_picture:
        for frame in range(clip.num_frames):
            add_picture(viewer.draw(frame))
