"""Line plots over time, and bars by clip."""

import importlib.util
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._storage.files import check_writable, replacing

_TALLEST_INCHES = 200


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


def draw(path: Path, title: str, seconds: ArrayLike, panels: Mapping[str, Mapping[str, ArrayLike]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 1 + 2.2 * len(panels)), layout="constrained")
    figure.suptitle(printable(title), parse_math=False)
    rows = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, (label, curves) in zip(rows, panels.items(), strict=True):
        for name, values in curves.items():
            axes.plot(seconds, values, label=name, linewidth=1)
        axes.set_ylabel(label)
        axes.grid(alpha=0.3)
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small", frameon=False)
    rows[-1].set_xlabel("time (s)")
    _save(figure, path)


def draw_bars(path: Path, title: str, names: Sequence[str], panels: Mapping[str, Mapping[str, ArrayLike]]) -> None:
    """A row of bars for each name."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, min(2 + 0.4 * len(names), _TALLEST_INCHES)), layout="constrained")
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
    columns[0].set_yticks(places, [printable(name) for name in names], parse_math=False)
    columns[0].invert_yaxis()
    _save(figure, path)


def _save(figure: Any, path: Path) -> None:
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=100)
