"""Reads one file of any kind, with its name as typed on every error."""

import dataclasses
import os
from collections.abc import Iterable

from .._model.robot import Robot
from .clip import ClipError, check_size
from .files import is_report
from .findings import Inspection
from .from_archive import inspect_archive
from .from_table import inspect_table
from .layout import Hints

_NOT_CLIPS = {
    b"version https://git-lfs": "this is a Git LFS pointer, not the clip itself: run `git lfs pull`",
    **dict.fromkeys(
        [b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"],
        "this is a pickle, which can run code and is never loaded: save its fps, root_pos, root_rot and dof_pos "
        "in an .npz",
    ),
}
_OTHER_FILES = {
    ".onnx": "a policy, which goes after --policy",
    ".pt": "a torch checkpoint",
    ".npy": "a single array",
    **dict.fromkeys([".xml", ".urdf", ".mjb"], "a robot's model"),
    **dict.fromkeys([".bvh", ".fbx", ".c3d"], "motion capture that must first be retargeted to the robot"),
    ".mp4": "a video",
    ".yaml": "a configuration file",
}


def is_table(path: str) -> bool:
    """Whether the file's name says that it is text, to be read as CSV."""
    return path.lower().endswith((".csv", ".tsv", ".txt"))


def hints_for_all(paths: Iterable[str], hints: Hints) -> Hints:
    """Beside CSV files, `fps` is for them and for archives that store no rate."""
    return dataclasses.replace(hints, archives_keep_their_rate=any(map(is_table, paths)))


def inspect(path: str, robot: Robot, hints: Hints) -> Inspection:
    """Read one .npz or CSV file and measure it. A defect is in the result; an unreadable file is a ClipError."""
    try:
        with open(path, "rb") as file:
            start = file.read(64)
        for mark, cause in _NOT_CLIPS.items():
            if start.startswith(mark):
                raise ClipError(cause)
        if kind := _OTHER_FILES.get(os.path.splitext(path)[1].lower()):
            raise ClipError(f"this is {kind}, and not a clip: expected an .npz or CSV file")
        if is_report(path):
            raise ClipError("this is a report of evaluate, and not a clip")
        if not is_table(path):
            return inspect_archive(path, robot, hints)
        check_size(os.path.getsize(path))
        return inspect_table(path, robot, hints)
    except ClipError as error:
        raise ClipError(f"{path}: {error}") from None
    except MemoryError:
        raise MemoryError(f"{path}: out of memory while reading it; split it into shorter clips") from None
