"""A video file, written whole or not at all."""

import contextlib
import importlib.util
from collections.abc import Callable, Iterator
from pathlib import Path

from .._files import replacing_path
from .._types import Array


def check_target(path: Path) -> None:
    """Fail before a long run, not after it."""
    if not all(map(importlib.util.find_spec, ("imageio", "imageio_ffmpeg"))):
        raise ModuleNotFoundError("--video needs imageio and FFmpeg: install motrix-native with its [video] extra")
    if path.suffix.lower() != ".mp4":
        raise ValueError(f"--video: expected a name that ends in .mp4, got {path}")
    path.parent.stat()


@contextlib.contextmanager
def recording(path: Path, fps: float) -> Iterator[Callable[[Array], object]]:
    """A function that adds a picture."""
    import imageio.v2 as imageio

    with replacing_path(path) as partial:
        writer = imageio.get_writer(partial, fps=fps)
        try:
            yield writer.append_data
        finally:
            writer.close()
