"""The clip files that some paths stand for."""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from .._types import StrPath
from .clip import ClipError, ClipWarning

_TABLES = ".csv", ".tsv"
_UNREADABLE_MOTIONS = ".pkl", ".npy", ".bvh", ".fbx"
# How `evaluate --csv` starts, also after a spreadsheet has saved it again.
_REPORT = re.compile(rb"\W*name\W+frames\W+success_rate\W+share_reached\W")


def clip_files(paths: StrPath | Sequence[StrPath]) -> list[str]:
    """As they were typed. A folder gives its own clips in the order of their names, and then its subfolders'."""
    files = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = os.fspath(given)
        inside = list(_in_folder(path)) if os.path.isdir(path) else [path]
        if not inside:
            raise ClipError(f"{path}: the folder has no .npz or .csv file with a clip")
        files.extend(inside)
    if not files:
        raise ValueError("path: expected at least one clip, got none")
    return files


def is_report(path: str) -> bool:
    """Whether the file is a table that `evaluate` wrote."""
    if not (path.lower().endswith(_TABLES) and os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    with open(path, "rb") as file:
        return bool(_REPORT.match(file.read(80)))


def files_below(folder: str) -> list[str]:
    """All that are not hidden, whether they are clips or not."""
    return [os.path.join(each, file.name) for each, files in _walk(folder, set()) for file in files]


def _walk(folder: str, seen: set[Path]) -> Iterator[tuple[str, list[Path]]]:
    if Path(folder).resolve() in seen:  # a link may lead back
        return
    seen.add(Path(folder).resolve())
    visible = [entry for entry in sorted(Path(folder).iterdir()) if not entry.name.startswith((".", "__MACOSX"))]
    yield folder, [entry for entry in visible if not entry.is_dir()]
    for entry in visible:
        if entry.is_dir():
            yield from _walk(os.path.join(folder, entry.name), seen)


def _in_folder(top: str) -> Iterator[str]:
    for folder, files in _walk(top, set()):
        archives = {file.stem for file in files if file.suffix.lower() == ".npz"}
        # a table beside an archive of the same name is that archive's source
        clips = [file for file in files if file.suffix.lower() in ((".npz",) if file.stem in archives else _TABLES)]
        stems = {file.stem for file in clips}
        if skipped := [
            file.name for file in files if file.suffix.lower() in _UNREADABLE_MOTIONS and file.stem not in stems
        ]:
            message = f"{folder}: {len(skipped)} file(s) such as {skipped[0]} are skipped: only .npz and CSV are read"
            warnings.warn(message, ClipWarning, stacklevel=2)
        for path in (os.path.join(folder, file.name) for file in clips):
            if is_report(path):
                warnings.warn(f"{path} is skipped: it is a report of evaluate, not a clip", ClipWarning, stacklevel=2)
            else:
                yield path
