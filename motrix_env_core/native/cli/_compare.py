"""`motrix-native compare`: a host's task as stock and as swapped, side by side."""

import argparse
import contextlib
import importlib
import json
import math
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

from .. import hosts, info
from .._process.settings import wants_tuned_physics
from ..hosts.comparison import DRAWS, MOST_TIMED_STEPS, SIDES, TOLERANCE, Comparison, Differences
from . import _compare_simulators

_IN_C = "runs in C"


def main(args: argparse.Namespace) -> int:
    if args.sim is not None:
        return _main_for_simulators(args)
    with _stdout_to_stderr():  # a host's own prints must not spoil the JSON
        report = _compare(args)
    if args.json:
        print(json.dumps(report, indent=2))
    else:
        _show(report)
    return 0 if report["agrees"] else 1


def _main_for_simulators(args: argparse.Namespace) -> int:
    if args.host != "motrixlab" or args.tune_physics:
        raise ValueError("--sim is for MotrixLab, and --tune-physics for UniLab")
    with _stdout_to_stderr():
        _load_host(args)
        with _progress() as progress:
            findings = _compare_simulators.compare(args, progress)
    if args.json:
        print(json.dumps({**_heading(args), **findings}, indent=2))
    else:
        _compare_simulators.show(findings, args)
    return 0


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


def _compare(args: argparse.Namespace) -> dict[str, Any]:
    host: Any = _load_host(args)
    # The variable may be set for other programs, so only the flag is an error in MotrixLab.
    tune_physics = wants_tuned_physics(args.tune_physics) if args.host == "unilab" else bool(args.tune_physics)
    make_env = host.env_maker(args.task, args.overrides, args.envs)
    with _progress() as progress:
        # Tuning changes the simulator's bits, so the numbers are compared on a second pair of envs, without it.
        timed = Comparison(host, make_env, progress, tune_physics=tune_physics)
        compared = Comparison(host, make_env, progress) if tune_physics else timed
        differences = compared.differences(args.steps)
        times = timed.median_seconds(min(args.steps, MOST_TIMED_STEPS))
    findings = _findings(differences, hosts.report(compared.envs["swapped"]))
    physics = hosts.report(timed.envs["swapped"]).get("physics")
    return {**_heading(args), **findings, "physics": physics, "seconds": times}


@contextlib.contextmanager
def _progress() -> Iterator[Callable[[str, int, int], None]]:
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
                text = f"{stage}, which may compile for some minutes" if "stock" in stage else stage
                tasks[stage] = bars.add_task(text, total=total or None)
                if not console.is_terminal:
                    print(f"motrix-native: {text}", file=sys.stderr)
            bars.update(tasks[stage], completed=done)

        yield update


def _findings(differences: Differences, reasons: Mapping[str, str]) -> dict[str, Any]:
    """State that no term is named after is listed only if it differs."""
    found, wrong = differences.by_name, differences.wrong
    names = [name for name in {**reasons, **found} if name in reasons or name in wrong or not name.startswith("state.")]
    terms = [
        {
            "name": name,
            "runs_in_c": reasons[name] == _IN_C if name in reasons else None,
            "reason": reasons.get(name),
            "largest_difference": _finite_or_none(found[name].largest) if name in found else None,
            "agrees": name not in wrong,
            "first_differing_step": wrong[name].first_step if name in wrong else None,
        }
        for name in names
    ]
    return {
        "agrees": not wrong,
        "flags_agree": not any(each.is_flag for each in wrong.values()),
        "draws_agree": DRAWS not in wrong,
        "resets": differences.resets,
        "terms": terms,
    }


def _finite_or_none(value: float) -> float | None:
    """JSON has no infinity."""
    return value if math.isfinite(value) else None


def _show(report: dict[str, Any]) -> None:
    console = Console(highlight=False, markup=False)
    table = Table(Column("Term", overflow="fold"), "Runs in C", Column("Largest difference", justify="right"), "Agrees")
    for term in report["terms"]:
        in_c = {True: "yes", False: "no", None: ""}[term["runs_in_c"]]
        largest = term["largest_difference"]
        size = f"{largest:.2g}" if largest is not None else "" if term["agrees"] else "not finite"
        verdict = "yes" if term["agrees"] else f"NO, from step {term['first_differing_step']}"
        table.add_row(Text(term["name"]), in_c, size, verdict)
    console.print(table)
    left = [term for term in report["terms"] if term["runs_in_c"] is False]
    for reason in dict.fromkeys(term["reason"] for term in left):
        names = [term["name"] for term in left if term["reason"] == reason]
        subject = f"{names[0]} is" if len(names) == 1 else f"{len(names)} terms are"
        console.print(f"{subject} left to the host: {reason}", soft_wrap=True)

    table = Table(
        "Time", *[Column(name, justify="right") for name in ("Stock", "Swapped", "Stock time / swapped time")]
    )
    rows = (
        ("start", "Start", 1, "s"),
        ("outside_physics", "Outside physics", 1e3, "ms"),
        ("whole_step", "Whole step", 1e3, "ms"),
    )
    for key, title, factor, unit in rows:
        stock, swapped = (report["seconds"][side][key] for side in SIDES)
        table.add_row(
            title, f"{stock * factor:.2f} {unit}", f"{swapped * factor:.2f} {unit}", f"{stock / swapped:.2f}x"
        )
    console.print(table)
    if report["physics"]:
        console.print(f"Physics in the swapped side's times is {report['physics']}. The numbers were compared untuned.")

    flags, draws = ("agree" if report[key] else "DIFFER" for key in ("flags_agree", "draws_agree"))
    console.print(f"Flags {flags}, and random draws {draws}.")
    run = f"{report['steps']} steps of {report['envs']} envs, with {report['resets']} resets"
    console.print(
        f"All numbers agree within {TOLERANCE:g} in {run}." if report["agrees"] else f"The two sides DIFFER in {run}."
    )
