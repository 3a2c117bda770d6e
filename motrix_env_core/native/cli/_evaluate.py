"""motrix-native evaluate."""

import argparse
import contextlib
import csv
import functools
import json
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import Progress
from rich.table import Column, Table

from .. import sim
from .._storage.files import check_writable, replacing_path
from . import _evaluation, _playback, _plot
from ._findings import console
from ._outputs import refuse_overwriting
from ._report import tuning_lines

_MOST_ENVS = 256
_RANDOMIZATION = sim.RandomizationCfg(
    push_interval_s=5.0,
    friction_scale=(0.6, 1.2),
    mass_scale=(0.9, 1.1),
    stiffness_scale=(0.9, 1.1),
    damping_scale=(0.9, 1.1),
    encoder_bias=(-0.01, 0.01),
)
_ERRORS = "global_error_mm", "root_relative_error_mm"
# A folder of clips knows a report by the first four.
_CSV_COLUMNS = (
    "name", "frames", "success_rate", "share_reached", "failure", *_ERRORS, "failed_body", "errors_are_partial",
)  # fmt: skip
_PARTIAL = "A run failed, so the errors leave out the rest of the clip. Do not rank it by them."


def main(args: argparse.Namespace) -> int:
    if args.plot:
        _plot.check_target(args.plot)
    if args.csv:
        if args.csv.suffix.lower() != ".csv":
            raise ValueError(f"--csv: expected a name that ends in .csv, got {args.csv}")
        check_writable(args.csv)
    refuse_overwriting({"--csv": args.csv, "--plot": args.plot}, args.motion or (), args)
    report = _evaluate(args)
    if args.json:
        print(json.dumps(report))
    else:
        _show(report)
    if args.csv:
        _write_csv(args.csv, report["clips"])
    if args.plot:
        _draw(args.plot, report)
    return 0


def _evaluate(args: argparse.Namespace) -> dict[str, Any]:
    model = _playback.model_of(args)
    clip = _playback.clip_of(args, model)
    sources = clip.clip_names or ("built-in clip",)
    attempts = _evaluation.attempts_for(clip, args.repeats or 1)
    envs, randomization = min(len(attempts), _MOST_ENVS), _RANDOMIZATION if args.repeats else None
    env, act = _playback.playing_env(args, model, clip, envs, at_clip_end="hold", randomization=randomization)
    with contextlib.closing(env), Progress(console=Console(stderr=True)) as progress:
        task = progress.add_task("Evaluating", total=sum(attempt.length for attempt in attempts))
        _evaluation.play(env, act, attempts, functools.partial(progress.advance, task))
    clips = _evaluation.results_by_clip(sources, attempts)
    return {
        "format_version": 1,
        "repeats": args.repeats or 1,
        "randomized": bool(args.repeats),
        "tuned_options": list(env.tuned_options),
        "untuned_reason": env.untuned_reason,
        **{key: float(np.mean([each[key] for each in clips])) for key in ("success_rate", "share_reached")},
        "clips": clips,
    }


def _show(report: dict[str, Any]) -> None:
    figures = "Success", "Reached", "Global\nerror, mm", "Relative\nerror, mm"
    numbers = [Column(title, justify="right") for title in figures]
    table = Table(Column("Clip", overflow="fold"), *numbers, Column("Failure", overflow="fold"))
    out = console()
    for clip in report["clips"]:
        shares = [_percent(clip[key]) for key in ("success_rate", "share_reached")]
        mark = "*" if clip["errors_are_partial"] else ""
        errors = ["" if clip[key] is None else f"{clip[key]:.1f}{mark}" for key in _ERRORS]
        cells = clip["name"], *shares, *errors, _cause(clip)
        # escaped here, so that the columns are measured as they are printed
        table.add_row(*(cell.encode(out.encoding, "backslashreplace").decode(out.encoding) for cell in cells))
    out.print(table)
    if any(clip["errors_are_partial"] for clip in report["clips"]):
        out.print(f"* {_PARTIAL}")
    for line in tuning_lines(report["tuned_options"], report["untuned_reason"]):
        out.print(line)
    out.print(_headline(report))


def _percent(share: float) -> str:
    """Only a full share is rounded to 100%."""
    return f"{share if share == 1 else min(share, 0.99):.0%}"


def _cause(clip: dict[str, Any]) -> str:
    return f"{clip['failure']}: {clip['failed_body']}" if clip["failed_body"] else clip["failure"] or ""


def _headline(report: dict[str, Any]) -> str:
    runs = f"{report['repeats']} randomised run(s)" if report["randomized"] else "one run"
    return f"Success rate {_percent(report['success_rate'])} over {len(report['clips'])} clip(s), with {runs} of each"


def _write_csv(path: Path, clips: list[dict[str, Any]]) -> None:
    # The byte-order mark tells a spreadsheet that the names are UTF-8.
    with replacing_path(path) as partial, partial.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.DictWriter(file, _CSV_COLUMNS, extrasaction="ignore")
        writer.writeheader()
        for clip in clips:
            writer.writerow(clip | {key: _as_spreadsheet_text(clip[key] or "") for key in ("name", "failed_body")})


def _as_spreadsheet_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name


def _draw(path: Path, report: dict[str, Any]) -> None:
    def column(key: str, factor: float = 1) -> list[float]:
        return [np.nan if clip[key] is None else factor * clip[key] for clip in report["clips"]]

    panels = {
        "%": {"success rate": column("success_rate", 100), "share reached": column("share_reached", 100)},
        "mean error (mm)": {"global": column("global_error_mm"), "root-relative": column("root_relative_error_mm")},
    }
    clips = report["clips"]
    notes = [f"({_cause(clip)})" if clip["errors_are_partial"] else "" for clip in clips]
    title = _headline(report) + (f"\nHatched: {_PARTIAL}" if any(notes) else "")
    _plot.draw_bars(path, title, [clip["name"] for clip in clips], notes, panels)
