"""`motrix-native compare --sim`: whole steps and statistics on two simulators."""

import argparse
from collections.abc import Callable
from typing import TypedDict

from rich.console import Console
from rich.table import Column, Table

from ..hosts.comparison import MOST_TIMED_STEPS, SIDES


class Findings(TypedDict):
    simulator: str
    first_observation_difference: float
    statistics: dict[str, dict[str, float]]
    seconds: dict[str, dict[str, float]]


def compare(args: argparse.Namespace, progress: Callable[[str, int, int], None]) -> Findings:
    from ..hosts.motrixlab.comparison import env_maker
    from ..hosts.motrixlab.simulator_comparison import SimulatorComparison

    both = SimulatorComparison(env_maker(args.task, args.overrides, args.envs), args.sim, progress)
    statistics = both.statistics(args.steps)
    return {
        "simulator": args.sim,
        "first_observation_difference": both.first_observation_difference,
        "statistics": {side: statistics[side]._asdict() for side in SIDES},
        "seconds": both.median_seconds(min(args.steps, MOST_TIMED_STEPS)),
    }


def show(findings: Findings, args: argparse.Namespace) -> None:
    titles = "Stock on motrixsim", f"In C on {findings['simulator']}", "Ratio"
    table = Table("", *(Column(title, justify="right") for title in titles))
    for key, title, factor, unit in (("start", "Start", 1, "s"), ("whole_step", "Whole step", 1e3, "ms")):
        stock, ours = (findings["seconds"][side][key] for side in SIDES)
        table.add_row(title, f"{stock * factor:.2f} {unit}", f"{ours * factor:.2f} {unit}", f"{stock / ours:.2f}x")
    for key, title, style in (
        ("mean_reward", "Mean reward of a step", ".4g"),
        ("termination_rate", "Steps that terminate", ".2%"),
        ("divergences", "Diverged episodes", "d"),
    ):
        table.add_row(title, *(format(findings["statistics"][side][key], style) for side in SIDES))
    console = Console(highlight=False, markup=False)
    console.print(table)
    console.print(
        f"The first observations differ by at most {findings['first_observation_difference']:.2g}. These are two "
        f"simulators, so later numbers are not equal. The statistics are from {args.steps} steps of {args.envs} envs, "
        "with the same random actions."
    )
