"""A video file, written whole or not at all."""

import contextlib
import importlib.util
from collections.abc import Callable, Iterator
from pathlib import Path

from .._storage.files import check_writable, replacing_path
from .._types import Array


def check_target(path: Path) -> None:
    """Fail before a long run, not after it."""
    if not all(map(importlib.util.find_spec, ("imageio", "imageio_ffmpeg"))):
        raise ModuleNotFoundError("--video needs imageio and FFmpeg: install motrix-native with its [video] extra")
    if path.suffix.lower() != ".mp4":
        raise ValueError(f"--video: expected a name that ends in .mp4, got {path}")
    check_writable(path)


@contextlib.contextmanager
def recording(path: Path, fps: float) -> Iterator[Callable[[Array], object]]:
    """A function that adds a picture."""
    import imageio.v2 as imageio

    pictures = 0

    def add(picture: Array) -> None:
        nonlocal pictures
        writer.append_data(picture)
        pictures += 1

    with replacing_path(path) as partial:
        writer = imageio.get_writer(partial, fps=fps)
        try:
            yield add
        finally:
            writer.close()
        # imageio does not tell us when FFmpeg fails, as it does on a full disk.
        if _frames_in(partial) != pictures:
            raise OSError(f"{path}: FFmpeg could not write the whole video. Is the disk full?")


def _frames_in(path: Path) -> int:
    import imageio_ffmpeg

    try:
        return int(imageio_ffmpeg.count_frames_and_secs(path)[0])
    except RuntimeError:
        return 0
