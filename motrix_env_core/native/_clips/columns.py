"""Finds the base, the joints and the time among a table's columns, by their labels."""

import difflib
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .._config.names import without_prefix
from .._model.robot import Robot
from .clip import ClipError
from .csv import Table
from .layout import Hints, joint_candidates

_DEGREE = math.pi / 180
_ANGLES = {
    **dict.fromkeys(["rad", "rads", "radian", "radians"], 1.0),
    **dict.fromkeys(["deg", "degs", "degree", "degrees"], _DEGREE),
}
_LENGTHS = {**dict.fromkeys(["m", "meter", "meters", "metre", "metres"], 1.0), "cm": 0.01, "mm": 0.001}
_TIMES = {**dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0), "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_NO_UNIT = {"none", "unitless"}

# Words that do not change what a column is. Any other word does: `left_knee_vel` is not `left_knee`.
_DECORATION = {"joint", "joints", "dof", "dofs", "robot", "unitree", "ref", "reference", "motion", "state", "value"}
_OF_A_JOINT = {"pos", "position", "positions", "angle", "angles", "q", "qpos"}
_OF_THE_BASE = {"root", "base", "body", "link", "floating", "free", "world", "global", "w"}
_POSITION = {"pos", "position", "p", "t", "trans", "translate", "translation", "loc", "location"}
_ROTATION = {"q", "quat", "quaternion", "r", "rot", "rotate", "rotation", "ori", "orient", "orientation"}
_EULER = {"roll", "pitch", "yaw", "euler", "rpy"}
_TIME = {"time", "t", "timestamp", "stamp", "sim", "elapsed"}
_FRAME = {"frame", "frames", "index", "idx", "id", "number", "num", "no", "nr"}
_BONES_SEED = [f"root_{kind}{axis}" for kind in ("translate", "rotate") for axis in "XYZ"]
_REMEDY = 'rename them, or give joint_order= (--joint-order), such as "model"'


class Column(NamedTuple):
    """A column's index in the table, and the factor that turns its numbers into metres, radians or seconds."""

    place: int
    scale: float = 1.0


@dataclass
class Columns:
    """Where a table holds the base's position (3), its rotation (3 or 4), the joints (J) and the time.

    `rotation` is three angles, or a quaternion in the order `quaternion_order`, which is None if nothing says. `joints`
    is in the model's order, and `joint_order` says how they were matched.
    """

    position: list[Column]
    rotation: list[Column]
    quaternion_order: str | None
    joints: list[Column]
    joint_order: str
    time: Column | None = None
    """Its scale is NaN if its label has no unit."""
    held: Sequence[str] = ()
    """The robot's joints that have no column, and so are not in `joints`."""


def find_columns(table: Table, robot: Robot, hints: Hints) -> Columns:
    """Match the columns by their labels, or by position if there are none. Raises ClipError if they do not fit."""
    if hints.joint_order is None:
        _refuse_stray_names(table, robot)
    labels = _without_common_words([_words(label) for label in table.labels])
    time = _time(labels)
    everything = _numbered(labels, 7 + len(robot.joints)) if labels else [Column(i) for i in range(table.width)]
    if everything:
        return _by_position(everything, robot, hints, time)
    try:
        return _by_label(table.labels, labels, robot, hints, time)
    except ClipError:
        if hints.joint_order is None or table.width != 7 + len(robot.joints):
            raise
        return _by_position([Column(i) for i in range(table.width)], robot, hints, None)


def frame_column(table: Table) -> int | None:
    """The column that numbers the frames, if the header has one."""
    labels = _without_common_words([_words(label) for label in table.labels])
    numbered = (
        place for place, words in enumerate(labels) if {"frame", "frames"} & set(words) and set(words) <= _FRAME
    )
    return next(numbered, None)


def _words(label: str) -> list[str]:
    """`leftKnee2 (°)` is left, knee, 2, deg."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label.replace("°", " deg ").replace("\ufffd", " deg "))
    return [word for word in re.findall(r"[^\W\d_]+|\d+", parted.lower()) if word not in _NO_UNIT]


def _without_common_words(labels: list[list[str]]) -> list[list[str]]:
    """Such as the robot's name before each."""
    named = [words for words in labels if words and not set(words) <= {*_TIME, *_TIMES, *_FRAME}]
    common = set(named[0]).intersection(*named) - {*_ANGLES, *_LENGTHS} if named else set()
    return [[word for word in words if word not in common] for words in labels]


def _stem(words: Sequence[str], digits: bool = True) -> str:
    idle = {*_DECORATION, *_OF_A_JOINT, *_ANGLES, *_LENGTHS}
    return "".join(word for word in words if word not in idle and (digits or not word.isdecimal()))


def _scale(words: Sequence[str], units: dict[str, float], default: float = 1.0) -> float:
    return next((units[word] for word in words if word in units), default)


def _refuse_stray_names(table: Table, robot: Robot) -> None:
    """Names that cannot be set against the columns may still say that these are in another order."""
    text = _stem(_words(" ".join(table.unlabelled)))
    stems = {_stem(_words(name)) for name in without_prefix(robot.joint_names, robot.body_names)}
    names_joints = sum(len(stem) > 3 and stem in text for stem in stems) > 3
    lists = [line for line in table.unlabelled if len(re.findall(r"\w[,;\t|_]\s*\w", line)) >= max(table.width // 2, 6)]
    if names_joints or lists:
        raise ClipError(f"its heading has names, but not one for each of its {table.width} columns: {_REMEDY}")


def _time(labels: list[list[str]]) -> Column | None:
    for place, words in enumerate(labels):
        if _TIME & set(words) and set(words) <= {*_TIME, *_TIMES}:
            return Column(place, _scale(words, _TIMES, math.nan))
    return None


def _numbered(labels: list[list[str]], count: int) -> list[Column]:
    """The columns of `q0 q1 ...` in that order, if just one such series has `count` members."""
    series: dict[tuple[str, ...], dict[int, Column]] = {}
    for place, words in enumerate(labels):
        if len(numbers := [word for word in words if word.isdecimal()]) == 1:
            kind = tuple(word for word in words if not word.isdecimal())
            if _stem(kind) in ("", "j", "c", "col", "column", "v", "var", "field", "motor"):
                series.setdefault(kind, {})[int(numbers[0])] = Column(place, _scale(words, _ANGLES))
    whole = [found for found in series.values() if len(found) == count == max(found) - min(found) + 1]
    return [column for _, column in sorted(whole[0].items())] if len(whole) == 1 else []


def _in_model_order(columns: list[Column], robot: Robot, hints: Hints) -> tuple[list[Column], str]:
    label, order = joint_candidates(robot, hints.joint_order, len(columns))[0]
    return [columns[index] for index in order], label


def _by_position(columns: list[Column], robot: Robot, hints: Hints, time: Column | None) -> Columns:
    if len(columns) != 7 + len(robot.joints):
        raise ClipError(
            f"expected {7 + len(robot.joints)} columns (base position, base quaternion and the model's "
            f"{len(robot.joints)} joints), got {len(columns)}; a heading that names them allows others"
        )
    base = [Column(column.place) for column in columns[:7]]
    return Columns(base[:3], base[3:], None, *_in_model_order(columns[7:], robot, hints), time)


def _by_label(texts: list[str], labels: list[list[str]], robot: Robot, hints: Hints, time: Column | None) -> Columns:
    named = _named_joints(texts, labels, robot)
    numbered = [] if None not in named else _numbered(labels, len(robot.joints))
    joints = numbered or [column for column in named if column]
    others = {place: words for place, words in enumerate(labels) if place not in [column.place for column in joints]}
    if set(_BONES_SEED) <= set(texts):  # centimetres, and degrees about the fixed x, y and z
        base = [Column(texts.index(label), 0.01 if "translate" in label else _DEGREE) for label in _BONES_SEED]
        position, rotation, order = base[:3], base[3:], None
        joints = [Column(place, _scale(labels[place], _ANGLES, _DEGREE)) for place, _ in joints]
    else:
        position, rotation, order = _base(others, robot)
    if len(joints) < len(robot.joints):
        if hints.joint_order is None:
            held = [name for name, column in zip(robot.joint_names, named, strict=True) if column is None]
            if _may_be_misnamed(held, joints, others):
                raise ClipError(f"its header names the joints, but no column is the model's {held[0]!r}: {_REMEDY}")
            return Columns(position, rotation, order, joints, "by name", time, held)
        taken = [column.place for column in (*position, *rotation, *filter(None, [time]))]
        joints = [Column(place, _scale(words, _ANGLES)) for place, words in enumerate(labels) if place not in taken]
    if numbered or hints.joint_order is not None:
        return Columns(position, rotation, order, *_in_model_order(numbered or sorted(joints), robot, hints), time)
    return Columns(position, rotation, order, joints, "by name", time)


def _may_be_misnamed(missing: list[str], joints: list[Column], others: dict[int, list[str]]) -> bool:
    """Whether a missing joint might be in the file under another name, and must not be held still."""
    if len(missing) >= len(joints):
        return True
    first, last = min(joints).place, max(joints).place
    stems = [_stem(words) for words in others.values()]
    looks_alike = any(
        difflib.get_close_matches(_stem(_words(name.rpartition("/")[2])), stems, cutoff=0.8) for name in missing
    )
    return looks_alike or any(first < place < last for place in others)


def _named_joints(texts: list[str], labels: list[list[str]], robot: Robot) -> list[Column | None]:
    """By the very name, by its stem, or by the stem without a column's number: whichever tell the joints apart."""
    own = [_words(name) for name in without_prefix(robot.joint_names, robot.body_names)]
    spellings = [
        (texts, list(robot.joint_names)),
        *(([_stem(w, digits) for w in labels], [_stem(w, digits) for w in own]) for digits in (True, False)),
    ]
    found: list[Column | None] = []
    for joint, name in enumerate(robot.joint_names):
        usable = [(theirs, ours[joint]) for theirs, ours in spellings if ours[joint] and ours.count(ours[joint]) == 1]
        # `knee_2` beside `knee` is another column, so numbers are dropped only as a last resort
        matches = [{place for place, spelt in enumerate(theirs) if spelt == wanted} for theirs, wanted in usable]
        places = sorted(set[int]().union(*matches[:2]) or set[int]().union(*matches))
        if len(places) > 1:
            raise ClipError(f"columns {places[0] + 1} and {places[1] + 1} both name {name!r}: drop or rename one")
        extra = [word for place in places for word in labels[place] if word not in own[joint]]
        found.append(Column(places[0], _scale(extra, _ANGLES | _LENGTHS)) if places else None)
    return found


def _axis_and_rest(words: list[str]) -> tuple[str, set[str]]:
    """`root_qw` is w of root, q."""
    kept = [word for word in words if word not in {*_ANGLES, *_LENGTHS, *_DECORATION}]
    for index in reversed(range(len(kept))):
        start, axis = kept[index][:-1], kept[index][-1]
        if axis in "wxyz0123" and start in {"", *_POSITION, *_ROTATION}:
            return axis, {*kept[:index], start, *kept[index + 1 :]} - {""}
    return "", set(kept)


def _base(labels: dict[int, list[str]], robot: Robot) -> tuple[list[Column], list[Column], str | None]:
    """The position in the order x, y, z, and the quaternion in the file's order."""
    owner = {*_OF_THE_BASE, *_words(robot.body_names[0])}
    position, rotation, euler = [], [], False
    for place, words in labels.items():
        axis, rest = _axis_and_rest(words)
        euler |= bool(rest & _EULER) and rest <= owner | _EULER | _ROTATION
        if axis and rest & _ROTATION and rest <= owner | _ROTATION:
            rotation.append((axis, Column(place)))
        elif axis and rest <= owner | _POSITION and (rest & _POSITION or not axis.isdecimal()):
            position.append((axis, Column(place, _scale(words, _LENGTHS))))
    if len(position) == 7 and not rotation:  # x y z, then w x y z or x y z w, with no more said
        position, rotation = position[:3], [(axis, Column(column.place)) for axis, column in position[3:]]
    axes, turn_axes = ("".join(axis for axis, _ in part) for part in (position, rotation))
    if len(rotation) == 3 or (euler and not rotation):
        raise ClipError("its base's rotation is in Euler angles, whose convention it does not say: save a quaternion")
    if "".join(sorted(axes)) not in ("xyz", "012", "123") or "".join(sorted(turn_axes)) not in ("wxyz", "0123"):
        raise ClipError(
            "its header does not name the base's position and quaternion once each, "
            f"as root_pos_x and root_quat_w do: {_REMEDY}"
        )
    if turn_axes.isdecimal():
        return [column for _, column in sorted(position)], [column for _, column in sorted(rotation)], None
    return [column for _, column in sorted(position)], [column for _, column in rotation], turn_axes
