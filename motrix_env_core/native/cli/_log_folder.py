"""A training run's folder, which no other run may write and in which nothing is lost."""

import contextlib
import fcntl
from collections.abc import Iterator
from pathlib import Path

from .._storage.files import check_writable, replacing
from ..hosts.training import CHECKPOINT, POLICY
from ._settings import Settings, differing_keys, read_layer

CONFIG = "config.yaml"
_LOCK = ".lock"


def is_resumed_in_place(folder: Path, resume: Path | None) -> bool:
    """Not if the folder's checkpoint is only a link to the one that the user has named elsewhere."""
    if resume is None or not (folder / CHECKPOINT).exists():
        return False
    return any(path.name == CHECKPOINT and path.parent.samefile(folder) for path in (resume, resume.resolve()))


def refuse_to_overwrite(folder: Path, resume: Path | None) -> None:
    if is_resumed_in_place(folder, resume):
        return
    if (folder / CHECKPOINT).exists():
        raise ValueError(
            f"{folder / CHECKPOINT} would be overwritten: give --resume to go on from it, or another --log-dir"
        )
    if (folder / POLICY).exists():
        raise ValueError(f"{folder / POLICY} would be overwritten: give another --log-dir, or move that file")


@contextlib.contextmanager
def claimed(folder: Path, resume: Path | None, settings: Settings) -> Iterator[None]:
    """Writes the run's settings. The system frees the lock however the process ends."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / _LOCK).open("ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ValueError(f"another run is training in {folder}: give another --log-dir") from None
        refuse_to_overwrite(folder, resume)  # another run may have ended since we first looked
        for name in (CHECKPOINT, POLICY):
            check_writable(folder / name)
        path, config = folder / CONFIG, settings.as_yaml()
        if not path.exists():
            with replacing(path) as file:
                file.write(config.encode())
        elif is_resumed_in_place(folder, resume):
            if keys := ", ".join(differing_keys(settings.plain(), read_layer(path))):
                raise ValueError(
                    f"{path} differs from the run that --resume goes on with, in {keys}. Move that file, or to "
                    f"fine-tune with it give --init {resume}, --config {path} and another --log-dir"
                )
        elif path.read_bytes() != config.encode():
            raise ValueError(f"{path} would be overwritten: give another --log-dir, or move that file")
        yield
