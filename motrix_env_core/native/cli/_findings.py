"""What `motrix-native compare` has found: a verdict for each term, and the tables that show them."""

import fnmatch
import math
import os
import sys
from collections.abc import Collection, Mapping, Sequence
from typing import TypedDict

from rich.console import Console
from rich.table import Column, Table

from ..hosts.comparison import DRAWS, IN_C, NOT_CALLED, SIDES, Differences, Times

AGREES, DIFFERS, NOT_COMPARED = "agrees", "differs", "not compared"
_NO_LIMIT = 100_000  # columns


class Row(TypedDict):
    """`agrees` only says that no difference was found. `why` is the reason for a verdict of "not compared"."""

    name: str
    runs_in_c: bool | None
    reason: str | None
    largest_difference: float | None
    agrees: bool
    first_differing_step: int | None
    verdict: str
    why: str | None


class Findings(TypedDict):
    agrees: bool
    flags_agree: bool
    draws_agree: bool
    resets: int
    tolerance: float
    terms: list[Row]


def chosen(names: Collection[str], patterns: Sequence[str]) -> list[str]:
    """Those that match a pattern, or all if there is none."""
    for pattern in patterns:
        if pattern not in names and not fnmatch.filter(names, pattern):
            raise ValueError(f"--term: {pattern!r} matches none of {', '.join(names)}")
    return [
        name
        for name in names
        if not patterns or name in patterns or any(fnmatch.fnmatchcase(name, each) for each in patterns)
    ]


def findings(differences: Differences, reasons: Mapping[str, str], patterns: Sequence[str]) -> Findings:
    """Numbers that the report has no name for are listed only if they differ, except for the step's results."""
    wrong = differences.wrong
    unnamed = [name for name in differences.by_name if name in wrong or not name.startswith(("state.", "kernels."))]
    names = chosen(reasons, patterns) if patterns else dict.fromkeys([*reasons, *unnamed])
    rows = [_row(name, differences, reasons.get(name)) for name in names]
    return {
        "agrees": all(row["agrees"] for row in rows),
        "flags_agree": not any(each.is_flag for each in wrong.values()),
        "draws_agree": DRAWS not in wrong,
        "resets": differences.resets,
        "tolerance": differences.tolerance,
        "terms": rows,
    }


def _row(name: str, differences: Differences, reason: str | None) -> Row:
    found, wrong = differences.by_name.get(name), differences.wrong.get(name)
    why = NOT_CALLED if reason == NOT_CALLED else differences.doubt(name)
    wrong = None if why else wrong
    return {
        "name": name,
        "runs_in_c": None if reason is None else reason == IN_C,
        "reason": reason,
        "largest_difference": found.largest if found and math.isfinite(found.largest) else None,  # JSON has no infinity
        "agrees": wrong is None,
        "first_differing_step": wrong.first_step if wrong else None,
        "verdict": DIFFERS if wrong else NOT_COMPARED if why else AGREES,
        "why": why or None,
    }


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """The reader has seen enough. Rich would exit with 1, which is one of our verdicts."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def console() -> Console:
    """A log or a pipe has no width, so nothing is cut there."""
    result = _Console(highlight=False, markup=False, emoji=False)
    if not result.is_terminal:
        result.width = _NO_LIMIT
    return result


def show(found: Findings, times: Times, physics: str | None, run: str) -> None:
    out, rows = console(), found["terms"]
    table = Table(
        Column("Term", overflow="fold"), "Runs in C", Column("Largest difference", justify="right"), "Verdict"
    )
    for row in rows:
        largest, differs = row["largest_difference"], row["verdict"] == DIFFERS
        size = f"{largest:.2g}" if largest is not None else "not finite" if differs else ""
        verdict = f"differs, from step {row['first_differing_step']}" if differs else row["verdict"]
        table.add_row(row["name"], {True: "yes", False: "no", None: ""}[row["runs_in_c"]], size, verdict)
    out.print(table)
    left = {row["name"]: row["reason"] for row in rows if row["runs_in_c"] is False and row["reason"] != NOT_CALLED}
    _show_reasons(out, "Left to the host", left)
    _show_reasons(out, "Not compared", {row["name"]: row["why"] for row in rows if row["why"]})

    out.print(times_table(times, ("Stock", "Swapped")))
    out.print(f"A step's time is the median of {times['timed_steps']}, and its quartiles are in brackets.")
    if physics:
        out.print(f"Physics in the swapped side's times is {physics}. The numbers were compared untuned.")

    verdicts = [row["verdict"] for row in rows]
    flags, draws = (
        "No difference" if agree else "A DIFFERENCE" for agree in (found["flags_agree"], found["draws_agree"])
    )
    out.print(f"Floats may differ by {found['tolerance']:g}, relative plus absolute. All else must be equal.")
    out.print(f"{flags} was found in the flags. {draws} was found in the random state.")
    counts = f"{verdicts.count(AGREES)} rows agree, {verdicts.count(DIFFERS)} differ"
    outcome = "" if found["agrees"] else "The two sides DIFFER. "
    out.print(f"{outcome}In {run}, {counts}, and {verdicts.count(NOT_COMPARED)} were not compared.", soft_wrap=True)


def _show_reasons(out: Console, heading: str, reasons: Mapping[str, str | None]) -> None:
    for reason in dict.fromkeys(reasons.values()):
        names = ", ".join(name for name, each in reasons.items() if each == reason)
        out.print(f"{heading}: {names}: {reason}", soft_wrap=True)


def times_table(times: Times, titles: tuple[str, str]) -> Table:
    table = Table("Time", *[Column(title, justify="right") for title in (*titles, "Stock time / our time")])
    stock, swapped = (times["seconds"][side]["start"] for side in SIDES)
    table.add_row("Start, one run", f"{stock:.2f} s", f"{swapped:.2f} s", f"{stock / swapped:.2f}x")
    for key, title in (("outside_physics", "Outside physics"), ("whole_step", "Whole step")):
        cells = [_spread(times["quartiles"][side][key], 1e3, " ms") for side in SIDES]
        table.add_row(title, *cells, _spread(times["quartiles"]["ratio"][key], 1, "x"))
    return table


def _spread(quartiles: Sequence[float], factor: float, unit: str) -> str:
    low, median, high = (factor * each for each in quartiles)
    return f"{median:.2f}{unit} ({low:.2f} to {high:.2f})"
