"""Writing a file whole or not at all."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


def check_writable(path: Path) -> None:
    """Raises the OSError that writing would, so that a long run fails at its start."""
    path.parent.stat()
    _present_file(path)
    folder = Path(os.path.realpath(path)).parent
    folder.stat()
    if not os.access(folder, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))


def _present_file(path: Path) -> os.stat_result | None:
    """What writing would replace. A link may lead to a device or a pipe, which must stay one."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(status.st_mode):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "Not a regular file", str(path))
    return status


def _inherit(partial: Path, old: os.stat_result) -> None:
    """Only root may give a file away, and some file systems have no modes."""
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
        with contextlib.suppress(OSError):
            os.chown(partial, owner, group)
    with contextlib.suppress(OSError):
        partial.chmod(stat.S_IMODE(old.st_mode))


@contextlib.contextmanager
def replacing_path(path: Path) -> Iterator[Path]:
    """A new, empty file with the same suffix, which takes the place of `path` only once it is complete.

    It gets the old file's mode. If `path` is a symbolic link, the link stays and its target is replaced.
    """
    old, target = _present_file(path), Path(os.path.realpath(path))
    partial = target.with_name(f".{os.urandom(4).hex()}.partial{path.suffix}")
    try:
        partial.touch(0o600 if old else 0o666, exist_ok=False)  # private, until it has the old file's mode
        yield partial
        with partial.open("ab") as file:
            if old:
                _inherit(partial, old)
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    with replacing_path(path) as partial, partial.open("wb") as file:
        yield file
