"""`motrix-native compare --sim`: whole steps and statistics on two simulators."""

import argparse
from collections.abc import Callable
from typing import TypedDict

from ..hosts.comparison import MOST_TIMED_STEPS, SIDES, Times
from ._findings import console, times_table


class Findings(TypedDict):
    simulator: str
    first_observation_difference: float
    statistics: dict[str, dict[str, float]]


def compare(args: argparse.Namespace, progress: Callable[[str, int, int], None]) -> tuple[Findings, Times]:
    from ..hosts.motrixlab.comparison import env_maker
    from ..hosts.motrixlab.simulator_comparison import SimulatorComparison

    both = SimulatorComparison(env_maker(args.task, args.overrides, args.envs), args.sim, progress)
    statistics = both.statistics(args.steps)
    findings: Findings = {
        "simulator": args.sim,
        "first_observation_difference": both.first_observation_difference,
        "statistics": {side: statistics[side]._asdict() for side in SIDES},
    }
    return findings, both.times(min(args.steps, MOST_TIMED_STEPS))


def show(findings: Findings, times: Times, args: argparse.Namespace) -> None:
    table = times_table(times, ("Stock on motrixsim", f"In C on {findings['simulator']}"))
    table.columns[0].header = ""
    for key, title, style in (
        ("mean_reward", "Mean reward of a step", ".4g"),
        ("termination_rate", "Steps that terminate", ".2%"),
        ("divergences", "Diverged episodes", "d"),
    ):
        table.add_row(title, *(format(findings["statistics"][side][key], style) for side in SIDES))
    out = console()
    out.print(table)
    out.print(f"A step's time is the median of {times['timed_steps']}, and its quartiles are in brackets.")
    out.print(
        f"The first observations differ by at most {findings['first_observation_difference']:.2g}. These are two "
        f"simulators, so later numbers are not equal. The statistics are from {args.steps} steps of {args.envs} envs, "
        "with the same random actions."
    )
