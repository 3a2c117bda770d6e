"""The clip files that some paths stand for."""

import os
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from .._types import StrPath
from .clip import ClipError, ClipWarning

_TABLES = ".csv", ".tsv"
_UNREADABLE_MOTIONS = ".pkl", ".npy", ".bvh", ".fbx"


def clip_files(paths: StrPath | Sequence[StrPath]) -> list[str]:
    """As they were typed. A folder gives its own clips in the order of their names, and then its subfolders'."""
    files = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = os.fspath(given)
        inside = list(_in_folder(path, set())) if os.path.isdir(path) else [path]
        if not inside:
            raise ClipError(f"{path}: the folder has no .npz or .csv file")
        files.extend(inside)
    if not files:
        raise ValueError("path: expected at least one clip, got none")
    return files


def _in_folder(folder: str, seen: set[Path]) -> Iterator[str]:
    if Path(folder).resolve() in seen:  # a link may lead back
        return
    seen.add(Path(folder).resolve())
    visible = [entry for entry in sorted(Path(folder).iterdir()) if not entry.name.startswith((".", "__MACOSX"))]
    files = [entry for entry in visible if not entry.is_dir()]
    archives = {file.stem for file in files if file.suffix.lower() == ".npz"}
    # a table beside an archive of the same name is that archive's source
    clips = [file for file in files if file.suffix.lower() in ((".npz",) if file.stem in archives else _TABLES)]
    stems = {file.stem for file in clips}
    if skipped := [
        file.name for file in files if file.suffix.lower() in _UNREADABLE_MOTIONS and file.stem not in stems
    ]:
        message = f"{folder}: {len(skipped)} file(s) such as {skipped[0]} are skipped: only .npz and CSV are read"
        warnings.warn(message, ClipWarning, stacklevel=2)
    yield from (os.path.join(folder, file.name) for file in clips)
    for entry in visible:
        if entry.is_dir():
            yield from _in_folder(os.path.join(folder, entry.name), seen)
