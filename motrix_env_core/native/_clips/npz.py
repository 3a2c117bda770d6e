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
_COMMON_KEYS = ("fps", *_NAME_KEYS, "schema_version")
_AMP_KEYS = (
    "dof_positions", "dof_velocities",
    "body_positions", "body_rotations", "body_linear_velocities", "body_angular_velocities",
)  # fmt: skip
_GMR_WIDTHS = {"root_pos": (3,), "root_rot": (4,), "dof_pos": ()}
# By family: the file's name for each array that has a row a frame. The first has no family that its keys would show.
_FRAME_ARRAYS = {
    None: {key: key for key in FRAME_KEYS},
    "isaaclab_amp": dict(zip(FRAME_KEYS, _AMP_KEYS, strict=True)),
    "gmr": {key: key for key in _GMR_WIDTHS},
}
# MotrixLab and GMR store what the other arrays already say.
_DERIVED_KEYS = ("num_frames", "root_body_name", "local_body_pos", "link_body_list")


@dataclass
class Stored:
    """A file's float32 arrays in its own order, by key: (T, stored joints) and (T, stored bodies, 3 or 4).

    `family` is None unless the keys show it. For "gmr", the arrays are `root_pos`, `root_rot` and `dof_pos`.
    """

    fps: float
    arrays: dict[str, Array]
    joint_names: list[str] | None
    body_names: list[str] | None
    family: str | None
    has_pickled_joint_names: bool


def read_npz(path: str, bytes_per_frame: int, fps: float | None) -> Stored:
    """Read an archive's arrays and names, or raise ClipError.

    `bytes_per_frame` is for the size limit. It is the loaded clip's, which may have bodies that the file lacks.
    `fps` is for a file that stores no rate.
    """
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                family, members = _members(archive)
                found = _read_members(archive, family, members, bytes_per_frame)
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
        arrays = {key: found.pop(key).astype(np.float32, copy=False) for key in _FRAME_ARRAYS[family]}
    joints, bodies = (_names(key, found.get(key)) for key in _NAME_KEYS)
    family = family or ("motrixlab" if "schema_version" in found else None)
    is_pickled = joints is None and "joint_names" in members
    return Stored(checked_rate(float(rate[0])), arrays, joints, bodies, family, is_pickled)


def unread_keys(path: str) -> list[str]:
    """Those of an archive's arrays that are no part of a clip, such as an object's poses."""
    with zipfile.ZipFile(path) as archive:
        known = (*_members(archive)[1].values(), *_DERIVED_KEYS)
        return [key for name in archive.namelist() if (key := name.removesuffix(".npy")) not in known]


def _members(archive: zipfile.ZipFile) -> tuple[str | None, dict[str, str]]:
    """The family whose keys the archive has, and the archive's name for each array that we read."""
    present = {name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")}
    shares = {family: len(present & set(keys.values())) / len(keys) for family, keys in _FRAME_ARRAYS.items()}
    family = max(shares, key=shares.__getitem__)
    if missing := [name for name in _FRAME_ARRAYS[family].values() if name not in present]:
        raise ClipError(f"missing key {', '.join(missing)}")
    members = {**_FRAME_ARRAYS[family], **{key: key for key in _COMMON_KEYS if key in present}}
    if family and "dof_names" in present:
        members["joint_names"] = "dof_names"
    return family, members


def _read_members(
    archive: zipfile.ZipFile, family: str | None, members: dict[str, str], bytes_per_frame: int
) -> dict[str, Array]:
    shapes, sizes = {}, {}
    for key, name in members.items():
        with archive.open(f"{name}.npy") as member:
            first_version = npy.read_magic(member) == (1, 0)
            shape, _, dtype = (npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0)(member)
        if dtype.hasobject and key in _NAME_KEYS:  # the poses show the order without them
            continue
        if dtype.hasobject:
            raise ClipError(f"{name} holds pickled objects, which are never loaded; save it as plain numbers or text")
        if dtype.kind not in ("US" if key in _NAME_KEYS else "fiu") or dtype.itemsize == 0:
            raise ClipError(f"{name}: expected {'text' if key in _NAME_KEYS else 'numbers'}, got dtype {dtype}")
        shapes[key], sizes[key] = shape, abs(math.prod(shape)) * max(dtype.itemsize, 4)
        check_size(sum(sizes.values()))
        if math.prod(shape) * dtype.itemsize > archive.getinfo(f"{name}.npy").file_size:
            raise ClipError(f"{name} is truncated: its header promises shape {shape}")
    if family == "gmr":
        _check_gmr_shapes(shapes)
    else:
        _check_shapes(shapes, members)
    check_size(shapes["dof_pos" if family == "gmr" else "joint_pos"][0] * bytes_per_frame)
    found = {}
    for key in shapes:
        with archive.open(f"{members[key]}.npy") as member:
            found[key] = npy.read_array(member, allow_pickle=False)
    return found


def _check_shapes(shapes: dict[str, tuple[int, ...]], members: dict[str, str]) -> None:
    joints, bodies = members["joint_pos"], members["body_pos_w"]
    for key in FRAME_KEYS:
        name, shape = members[key], shapes[key]
        width = 4 if key == "body_quat_w" else 3
        if len(shape) != (2 if key in JOINT_KEYS else 3) or shape[2:] not in ((), (width,)):
            layout = "joints" if key in JOINT_KEYS else f"bodies, {width}"
            raise ClipError(f"{name}: expected shape (frames, {layout}), got {shape}")
        if shape[0] != shapes["joint_pos"][0]:
            raise ClipError(f"mismatched lengths: {joints} has {shapes['joint_pos'][0]} frames, {name} {shape[0]}")
        if key not in JOINT_KEYS and not 0 < shape[1] == shapes["body_pos_w"][1]:
            raise ClipError(f"mismatched bodies: {bodies} has {shapes['body_pos_w'][1]}, {name} {shape[1]}")


def _check_gmr_shapes(shapes: dict[str, tuple[int, ...]]) -> None:
    for key, width in _GMR_WIDTHS.items():
        shape = shapes[key]
        if len(shape) != 2 or width not in ((), shape[1:]):
            raise ClipError(f"{key}: expected shape (frames, {width[0] if width else 'joints'}), got {shape}")
        if shape[0] != shapes["root_pos"][0]:
            raise ClipError(f"mismatched lengths: root_pos has {shapes['root_pos'][0]} frames, {key} {shape[0]}")


def _names(key: str, stored: Array | None) -> list[str] | None:
    if stored is None:
        return None
    if stored.ndim != 1:
        raise ClipError(f"{key}: expected a list of names, got shape {stored.shape}")
    try:
        return [name.decode() if isinstance(name, bytes) else name for name in stored.tolist()]
    except (ValueError, SystemError):
        raise ClipError(f"{key}: not valid text") from None
