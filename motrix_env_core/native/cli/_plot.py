"""Line plots over time, and bars by clip."""

import importlib.util
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._storage.files import check_writable, replacing

_TALLEST_INCHES = 200
_TITLE_CHARACTERS, _LABEL_CHARACTERS, _LINE_INCHES = 64, 36, 0.2


def check_target(path: Path) -> None:
    """Fail before a long run, not after it."""
    if importlib.util.find_spec("matplotlib") is None:
        raise ModuleNotFoundError("--plot needs Matplotlib: install motrix-native with its [plot] extra")
    if path.suffix.lower() not in (".png", ".jpg", ".svg", ".pdf"):
        raise ValueError(f"--plot: expected an image name that ends in .png, .jpg, .svg or .pdf, got {path}")
    check_writable(path)


def printable(name: str) -> str:
    """A file's name may hold bytes that are not text."""
    return name.encode(errors="replace").decode()


def _lines(text: str, width: int) -> list[str]:
    """A long path would run off the picture, or leave no room for the bars."""
    return textwrap.wrap(printable(text), width, drop_whitespace=False, break_on_hyphens=False)


def draw(path: Path, title: str, seconds: ArrayLike, panels: Mapping[str, Mapping[str, ArrayLike]]) -> None:
    from matplotlib.figure import Figure

    lines = _lines(title, _TITLE_CHARACTERS)
    figure = Figure(figsize=(9, 0.8 + _LINE_INCHES * len(lines) + 2.2 * len(panels)), layout="constrained")
    figure.suptitle("\n".join(lines), parse_math=False)
    rows = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, (label, curves) in zip(rows, panels.items(), strict=True):
        for name, values in curves.items():
            axes.plot(seconds, values, label=name, linewidth=1)
        axes.set_ylabel(label)
        axes.grid(alpha=0.3)
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small", frameon=False)
    rows[-1].set_xlabel("time (s)")
    _save(figure, path)


def draw_bars(
    path: Path, title: str, names: Sequence[str], notes: Sequence[str], panels: Mapping[str, Mapping[str, ArrayLike]]
) -> None:
    """A row of bars for each name. A row with a note has it under its name, and is hatched in the last panel."""
    from matplotlib.figure import Figure

    labels = [
        [*_lines(name, _LABEL_CHARACTERS), *_lines(note, _LABEL_CHARACTERS)]
        for name, note in zip(names, notes, strict=True)
    ]
    row_inches = _LINE_INCHES * (1 + max(map(len, labels)))
    figure = Figure(figsize=(11, min(2 + row_inches * len(names), _TALLEST_INCHES)), layout="constrained")
    figure.suptitle(title)
    columns = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    places = np.arange(len(names))
    for axes, (label, series) in zip(columns, panels.items(), strict=True):
        height = 0.8 / len(series)
        for index, (name, values) in enumerate(series.items()):
            axes.barh(places - 0.4 + index * height, values, height, align="edge", label=name)
        axes.set_xlabel(label)
        axes.grid(axis="x", alpha=0.3)
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(series), frameon=False)
    for bars in columns[-1].containers:  # after the legend, which copies the first row's look
        for bar, note in zip(bars, notes, strict=True):
            if note:
                bar.set(hatch="//", alpha=0.4)
    columns[0].set_yticks(places, ["\n".join(lines) for lines in labels], parse_math=False)
    columns[0].invert_yaxis()
    _save(figure, path)


def _save(figure: Any, path: Path) -> None:
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=100)
