"""Line plots over time."""

import importlib.util
from collections.abc import Mapping
from pathlib import Path

from numpy.typing import ArrayLike

from .._files import replacing


def check_target(path: Path) -> None:
    """Fail before a long run, not after it."""
    if importlib.util.find_spec("matplotlib") is None:
        raise ModuleNotFoundError("--plot needs Matplotlib: install motrix-native with its [plot] extra")
    if path.suffix.lower() not in (".png", ".jpg", ".svg", ".pdf"):
        raise ValueError(f"--plot: expected an image name that ends in .png, .jpg, .svg or .pdf, got {path}")
    path.parent.stat()


def draw(path: Path, title: str, seconds: ArrayLike, panels: Mapping[str, Mapping[str, ArrayLike]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 1 + 2.2 * len(panels)), layout="constrained")
    figure.suptitle(title.encode(errors="replace").decode(), parse_math=False)
    rows = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, (label, curves) in zip(rows, panels.items(), strict=True):
        for name, values in curves.items():
            axes.plot(seconds, values, label=name, linewidth=1)
        axes.set_ylabel(label)
        axes.grid(alpha=0.3)
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small", frameon=False)
    rows[-1].set_xlabel("time (s)")
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=100)
