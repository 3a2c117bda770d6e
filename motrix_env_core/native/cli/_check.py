"""motrix-native check."""

import argparse
import contextlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from .._clips.clip import Clip, ClipError
from .._clips.files import clip_files
from .._clips.findings import Inspection
from .._clips.inspect import hints_for_all, inspect
from .._clips.load import checked_hints
from .._clips.viewer import Viewer
from .._model.loading import own_model
from .._model.robot import Robot
from . import _plot, _video
from ._outputs import refuse_overwriting
from ._parser import clip_options

_FORMAT_VERSION = 1


def main(args: argparse.Namespace) -> int:
    file = args.clip[0]
    if len(args.clip) > 1 or os.path.isdir(file):
        return _check_several(args)
    if args.plot:
        _plot.check_target(args.plot)
    if args.video:
        _video.check_target(args.video)
    refuse_overwriting({"--plot": args.plot, "--video": args.video}, args.clip, args)
    robot = Robot(own_model(args.model))
    found = inspect(file, robot, checked_hints(**clip_options(args)))
    report = _report(found)
    if args.json:
        print(json.dumps({"format_version": _FORMAT_VERSION, "file": file, **report}))
    else:
        _show(file, found, report)
    if args.plot:
        _draw(args.plot, file, found)
    if args.video:
        _film(args.video, robot, found.clip)
    return 0 if report["ok"] else 1


def _show(file: str, found: Inspection, report: dict[str, Any]) -> None:
    point = f", linear velocity: {found.velocity_point}" if found.velocity_point else ""
    if report["has_body_poses"]:
        kinematics = f"{report['kinematic_error_m']:.2g} m"
        velocities = ", ".join(f"{key} {share:.1%} off" for key, share in report["velocity_disagreement"].items())
    else:
        kinematics = "not measured, since the file has no body poses to compare"
        velocities = "not stored, and so computed from the poses"
    exceeded = f"exceeded in {report['joint_limit_frames']} frames, by at most {report['joint_limit_excess']:.3g}"
    print(
        f"{file}: {report['frames']} frames at {report['fps']:g} fps",
        f"layout             {found.family} ({found.layout}{point})",
        f"kinematic error    {kinematics}",
        f"velocities         {velocities}",
        f"joint limits       {exceeded if report['joint_limit_frames'] else 'never exceeded'}",
        f"non-finite frames  {len(found.non_finite_frames)}",
        *([f"DEFECT: {defect}" for defect in report["defects"]] or ["OK"]),
        sep="\n",
    )


def _check_several(args: argparse.Namespace) -> int:
    """A file that cannot be read does not stop the others."""
    if args.plot or args.video:
        raise ValueError("--plot and --video take one clip, not a folder or several files")
    robot, hints = Robot(own_model(args.model)), checked_hints(**clip_options(args))
    files, reports = clip_files(args.clip), []
    hints = hints_for_all(files, hints)
    for file in files:
        try:
            report = _report(inspect(file, robot, hints))
        except (ClipError, OSError) as error:
            report = {"ok": False, "error": str(error).removeprefix(f"{file}: ")}
        reports.append({"file": file, **report})
        if not args.json:
            print(_plot.printable(f"{file}: {_verdict(report)}"), flush=True)
    is_ok = all(report["ok"] for report in reports)
    if args.json:
        print(json.dumps({"format_version": _FORMAT_VERSION, "ok": is_ok, "files": reports}))
    return 2 if any("error" in report for report in reports) else int(not is_ok)


def _verdict(report: dict[str, Any]) -> str:
    if "error" in report:
        return f"ERROR: {report['error']}"
    size = f"{report['frames']} frames at {report['fps']:g} fps"
    return f"OK, {size}" if report["ok"] else f"DEFECT: {'; '.join(report['defects'])}"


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
        "has_body_poses": found.has_body_poses,
        "velocity_disagreement": found.disagreements,
        "joint_limit_frames": int((found.limit_excess > 1e-4).any(axis=1).sum()),
        "joint_limit_excess": float(found.limit_excess.max(initial=0)),
        "non_finite_frames": found.non_finite_frames,
    }


def _draw(path: Path, file: str, found: Inspection) -> None:
    """What the file does not store was not measured, and so is not drawn."""
    panels = {}
    for key, label in (("body_lin_vel_w", "mean speed (m/s)"), ("body_ang_vel_w", "mean spin (rad/s)")):
        stored = {"stored": getattr(found.clip, key)} if found.has_body_poses else {}
        curves = {**stored, "from the poses": found.nearest[key]}
        panels[label] = {source: np.linalg.norm(values, axis=2).mean(axis=1) for source, values in curves.items()}
    if found.has_body_poses:
        panels["kinematic error (m)"] = {"worst body": found.kinematic_error.max(axis=1)}
    panels["past the limit (rad)"] = {"worst joint": found.limit_excess.max(axis=1, initial=0)}
    _plot.draw(path, file, found.frames_in_file / found.clip.fps, panels)


def _film(path: Path, robot: Robot, clip: Clip) -> None:
    with contextlib.closing(Viewer(robot, clip)) as viewer, _video.recording(path, clip.fps) as add_picture:
        for frame in range(clip.num_frames):
            add_picture(viewer.draw(frame))
