"""Reads a clip's .npz without trusting it: no pickle, and sizes checked before anything is inflated."""

import math
import zipfile
from dataclasses import dataclass

import numpy as np
from numpy.lib import format as npy

from .._types import Array
from .clip import FRAME_KEYS, JOINT_KEYS, ClipError, check_size, checked_rate

MOTRIXLAB_SCHEMA = 1
_NAME_KEYS = ("joint_names", "body_names")
_READ = ("fps", *FRAME_KEYS, *_NAME_KEYS, "schema_version")
_DERIVED_KEYS = ("num_frames", "root_body_name")  # MotrixLab stores what the arrays already say


@dataclass
class Stored:
    """A file's float32 arrays in its own order, by key: (T, stored joints) and (T, stored bodies, 3 or 4)."""

    fps: float
    arrays: dict[str, Array]
    joint_names: list[str] | None
    body_names: list[str] | None
    has_schema: bool


def read_npz(path: str, bytes_per_frame: int, fps: float | None) -> Stored:
    """Read an archive's arrays and names, or raise ClipError.

    `bytes_per_frame` is for the size limit. It is the loaded clip's, which may have bodies that the file lacks.
    `fps` is for a file that stores no rate.
    """
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                found = _read_members(archive, bytes_per_frame)
        except (ClipError, MemoryError):
            raise
        except Exception as error:  # zipfile, zlib and NumPy's header parser raise a dozen kinds
            reason = " ".join(str(error).split())[:100]
            raise ClipError(f"not a readable .npz archive: truncated or corrupt ({reason})") from None

    if "schema_version" in found and found["schema_version"].ravel().tolist() != [MOTRIXLAB_SCHEMA]:
        raise ClipError(f"expected schema_version {MOTRIXLAB_SCHEMA}, got {found['schema_version'].ravel()[:3]}")
    rate = found.get("fps", np.zeros(0)).ravel()
    if not rate.size:
        if fps is None:
            raise ClipError("its key fps is missing or empty: give fps= (--fps)")
        rate = np.array([fps])
    if rate.size != 1 or not 0 < rate[0] < np.inf:
        raise ClipError(f"fps: expected one positive number, got {rate[:4].tolist()}")
    with np.errstate(over="ignore", invalid="ignore"):
        arrays = {key: found.pop(key).astype(np.float32, copy=False) for key in FRAME_KEYS}
    joints, bodies = (_names(key, found.get(key)) for key in _NAME_KEYS)
    return Stored(checked_rate(float(rate[0])), arrays, joints, bodies, "schema_version" in found)


def unread_keys(path: str) -> list[str]:
    """Those of an archive's arrays that are no part of a clip, such as an object's poses."""
    with zipfile.ZipFile(path) as archive:
        keys = [name.removesuffix(".npy") for name in archive.namelist()]
    return [key for key in keys if key not in (*_READ, *_DERIVED_KEYS)]


def _read_members(archive: zipfile.ZipFile, bytes_per_frame: int) -> dict[str, Array]:
    keys = [key for key in _READ if f"{key}.npy" in archive.namelist()]
    missing = [key for key in FRAME_KEYS if key not in keys]
    if missing:
        raise ClipError(f"missing key {', '.join(missing)}")
    shapes, sizes = {}, {}
    for key in keys:
        with archive.open(f"{key}.npy") as member:
            first_version = npy.read_magic(member) == (1, 0)
            shape, _, dtype = (npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0)(member)
        if dtype.hasobject and key in _NAME_KEYS:  # the poses show the order without them
            continue
        if dtype.hasobject:
            raise ClipError(f"{key} holds pickled objects, which are never loaded; save it as plain numbers or text")
        if dtype.kind not in ("US" if key in _NAME_KEYS else "fiu") or dtype.itemsize == 0:
            raise ClipError(f"{key}: expected {'text' if key in _NAME_KEYS else 'numbers'}, got dtype {dtype}")
        shapes[key], sizes[key] = shape, abs(math.prod(shape)) * max(dtype.itemsize, 4)
        check_size(sum(sizes.values()))
        if math.prod(shape) * dtype.itemsize > archive.getinfo(f"{key}.npy").file_size:
            raise ClipError(f"{key} is truncated: its header promises shape {shape}")
    _check_shapes(shapes)
    check_size(shapes["joint_pos"][0] * bytes_per_frame)
    found = {}
    for key in shapes:
        with archive.open(f"{key}.npy") as member:
            found[key] = npy.read_array(member, allow_pickle=False)
    return found


def _check_shapes(shapes: dict[str, tuple[int, ...]]) -> None:
    for key in FRAME_KEYS:
        shape = shapes[key]
        width = 4 if key == "body_quat_w" else 3
        if len(shape) != (2 if key in JOINT_KEYS else 3) or shape[2:] not in ((), (width,)):
            layout = "joints" if key in JOINT_KEYS else f"bodies, {width}"
            raise ClipError(f"{key}: expected shape (frames, {layout}), got {shape}")
        if shape[0] != shapes["joint_pos"][0]:
            raise ClipError(f"mismatched lengths: joint_pos has {shapes['joint_pos'][0]} frames, {key} {shape[0]}")
        if key not in JOINT_KEYS and not 0 < shape[1] == shapes["body_pos_w"][1]:
            raise ClipError(f"mismatched bodies: body_pos_w has {shapes['body_pos_w'][1]}, {key} {shape[1]}")


def _names(key: str, stored: Array | None) -> list[str] | None:
    if stored is None:
        return None
    if stored.ndim != 1:
        raise ClipError(f"{key}: expected a list of names, got shape {stored.shape}")
    try:
        return [name.decode() if isinstance(name, bytes) else name for name in stored.tolist()]
    except (ValueError, SystemError):
        raise ClipError(f"{key}: not valid text") from None
