"""`motrix-native compare`: a host's task as stock and as swapped, side by side."""

import argparse
import contextlib
import importlib
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from .. import hosts, info
from .._process.settings import wants_tuned_physics
from ..hosts.comparison import BUG, MOST_TIMED_STEPS, TOLERANCE, Comparison, cause_of
from . import _compare_simulators, _findings

_Progress = Callable[[str, int, int], None]


def main(args: argparse.Namespace) -> int:
    return _compare_terms(args) if args.sim is None else _compare_two_simulators(args)


def _compare_terms(args: argparse.Namespace) -> int:
    # The variable may be set for other programs, so only the flag is an error in MotrixLab.
    tune_physics = wants_tuned_physics(args.tune_physics) if args.host == "unilab" else bool(args.tune_physics)
    with _running(args) as (host, progress):
        make_env = host.env_maker(args.task, args.overrides, args.envs)

        def check_names(env: object) -> None:
            _findings.chosen(hosts.report(env), args.terms)

        # Tuning changes the simulator's bits, so the numbers are compared on a second pair of envs, without it.
        timed = Comparison(host, make_env, progress, tune_physics=tune_physics, inspect=check_names)
        compared = Comparison(host, make_env, progress) if tune_physics else timed
        tolerance = TOLERANCE if args.tolerance is None else args.tolerance
        differences = compared.differences(args.steps, tolerance, with_control=True)
        found = _findings.findings(differences, compared.report(), args.terms)
        times, physics = timed.times(min(args.steps, MOST_TIMED_STEPS)), timed.report().get("physics")
    if args.json:
        print(json.dumps({**_heading(args), **found, "physics": physics, **times}, indent=2))
    else:
        _findings.show(found, times, physics, f"{args.steps} steps of {args.envs} envs, with {found['resets']} resets")
    if all(row["verdict"] == _findings.NOT_COMPARED for row in found["terms"]):
        raise ValueError("nothing was compared")
    return 0 if found["agrees"] else 1


def _compare_two_simulators(args: argparse.Namespace) -> int:
    if args.host != "motrixlab" or args.tune_physics:
        raise ValueError("--sim is for MotrixLab, and --tune-physics for UniLab")
    if args.terms or args.tolerance is not None:
        raise ValueError("--term and --tolerance are for one simulator: two cannot give equal numbers")
    with _running(args) as (_, progress):
        findings, times = _compare_simulators.compare(args, progress)
    if args.json:
        print(json.dumps({**_heading(args), **findings, **times}, indent=2))
    else:
        _compare_simulators.show(findings, times, args)
    return 0


@contextlib.contextmanager
def _running(args: argparse.Namespace) -> Iterator[tuple[Any, _Progress]]:
    """Gives the host's side of a comparison. Any error becomes a ValueError, since status 1 means a difference."""
    stage = "loading the task"
    with _stdout_to_stderr(), _progress() as show, warnings.catch_warnings():  # a host's prints must not spoil the JSON
        warnings.filterwarnings("error", BUG)  # or stock would be compared with stock

        def progress(now: str, done: int, total: int) -> None:
            nonlocal stage
            stage = now
            show(now, done, total)

        try:
            yield _load_host(args), progress
        except (Exception, SystemExit) as error:
            is_ours = type(error) in (ValueError, ImportError, ModuleNotFoundError) and "stock" not in stage
            raise ValueError(f"while {stage}: {error if is_ours else cause_of(error)}") from error


def _heading(args: argparse.Namespace) -> dict[str, object]:
    settings = {name: getattr(args, name) for name in ("host", "task", "envs", "steps")}
    return {"format_version": 1, **settings, "isa": info()["isa"]}


@contextlib.contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """By file descriptor, since a simulator prints from its own code."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def _load_host(args: argparse.Namespace) -> ModuleType:
    """The adapter's side of a comparison, once the modules that register the task are imported."""
    adapter = getattr(hosts, args.host)
    try:
        adapter.install()
    except hosts.UnsupportedHostError as error:
        raise ValueError(error) from None
    adapter.uninstall()
    host = importlib.import_module(f"{adapter.__name__}.comparison")
    sys.path.append(os.getcwd())  # as with python -m, but it hides nothing that is installed
    for module in args.modules:
        importlib.import_module(module)
    return host


@contextlib.contextmanager
def _progress() -> Iterator[_Progress]:
    """A live bar in a terminal, and in a log one line for each stage."""
    console = Console(stderr=True)
    columns = SpinnerColumn(), TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bars:
        tasks: dict[str, Any] = {}

        def update(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                for earlier in bars.task_ids:
                    bars.remove_task(earlier)
                tasks.clear()
                text = f"{stage}, which may compile for some minutes" if "stock env" in stage else stage
                tasks[stage] = bars.add_task(text, total=total or None)
                if not console.is_terminal:
                    print(f"motrix-native: {text}", file=sys.stderr)
            bars.update(tasks[stage], completed=done)

        yield update
