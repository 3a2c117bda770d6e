"""A policy's description in an ONNX file's metadata: mjlab's and BeyondMimic's keys, and one of our own."""

import dataclasses
import json
import re
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .._config.checks import repeated
from .._config.observation_names import MJLAB_NAMES, OWN_NAMES, ROTATIONS
from .._model.robot import Robot
from .._storage.checkpoints import as_json
from .._types import Array
from ..action import JointPositionActionCfg, JointPositionActionTerm
from ..tracking import ObservationCfg, TrackingCfg
from ._drive import Drive
from ._servos import ServoCfg, servo_settings
from ._setup import observation_cfgs

OWN_KEY, FORMAT_VERSION = "motrix_native", 1
_OWN_FIELDS = (
    "driven_joint_names", "default_pose", "rotation_6d", "imu_pos", "imu_quat", "ctrl_dt", "sim_dt",
    "raw_clip", "target_clip", "reset_fill", "delay",
)  # fmt: skip
_SCALE, _CLIP, _HISTORY, _FLAT = (
    f"observation_terms_{name}" for name in ("scale", "clip", "history_length", "flatten_history_dim")
)
_BEYONDMIMIC_HISTORY = "observation_history_lengths"
_HISTORIES = _HISTORY, _BEYONDMIMIC_HISTORY
_UNBOUNDED = (-np.inf, np.inf)
_NUMBER_KEYS = ("default_joint_pos", "action_scale", "joint_stiffness", "joint_damping")
# Forks of the exporters add keys. Most are notes, but one with such a word changes what the actions or inputs mean.
_SETTING = re.compile(r"(^|_)(clip|offset|delay|latency|scales?|history|decimation|dt|timestep|kp|kd)(_|$)")


def write(robot: Robot, default_angles: Array, drive: Drive, cfg: TrackingCfg, ctrl_dt: float) -> dict[str, str]:
    action, term = drive.cfg, drive.term
    if not isinstance(action, JointPositionActionCfg) or type(term) is not JointPositionActionTerm:
        raise ValueError(f"only a joint-position action can be described for playback, not a {type(term).__name__}")
    pose = dict(zip(robot.joint_names, default_angles.tolist(), strict=True))
    servos, joints = servo_settings(robot), cfg.joint_names or ()
    observations = observation_cfgs(cfg.policy_observations)
    # under mjlab's name, another reader would take a rotation's rows for its columns
    names = {**MJLAB_NAMES, **({name: name for name in ROTATIONS} if cfg.rotation_6d == "rows" else {})}
    lists: dict[str, Iterable[Any]] = {
        "joint_names": joints,
        "default_joint_pos": [pose[joint] for joint in joints],
        "joint_stiffness": [servos["stiffness"][joint] for joint in drive.joint_names],
        "joint_damping": [servos["damping"][joint] for joint in drive.joint_names],
        # a joint with no stiffness has the scale 0, which no config takes, and any other does as well
        "action_scale": [scale or 1.0 for scale in term.state.action_scales.tolist()],
        "command_names": ["motion"],
        "anchor_body_name": [cfg.anchor_body_name],
        "body_names": cfg.body_names,
        "observation_names": [names.get(each.name, each.name) for each in observations],
        _SCALE: [each.scale for each in observations],
        _CLIP: [_UNBOUNDED if each.clip is None else each.clip for each in observations],
        _HISTORY: [each.history if each.history > 1 else 0 for each in observations],
        _FLAT: [1] * len(observations),
    }
    own = {
        "format_version": FORMAT_VERSION,
        "driven_joint_names": drive.joint_names,
        "default_pose": pose,
        "servos": servos,
        "rotation_6d": cfg.rotation_6d,
        "imu_pos": cfg.imu_pos,
        "imu_quat": cfg.imu_quat,
        "ctrl_dt": ctrl_dt,
        "sim_dt": robot.model.opt.timestep,
        **drive.limits(),
        "delay": action.action_delay_steps,
    }
    return {
        **{key: ",".join(_entry(key, item) for item in items) for key, items in lists.items()},
        OWN_KEY: as_json(own),
    }


def _entry(key: str, item: Any) -> str:
    if not isinstance(item, str):
        return ";".join(map(repr, np.ravel(item).tolist()))
    if "," in item or item != item.strip():
        raise ValueError(f"{key}: the name {item!r} cannot go in a list with commas; rename it")
    return item


def read(metadata: Mapping[str, str], known: Collection[str]) -> dict[str, Any]:
    """The fields of a Policy that the metadata gives. It is not asked for those that are `known` already."""
    lists = {key: [item.strip() for item in text.split(",")] for key, text in metadata.items()}
    if "anchor_body_name" not in lists and "motion" not in lists.get("command_names", ["motion"]):
        raise ValueError(f"it follows the command {metadata['command_names']!r}, and this env only tracks clips")
    _check_keys(lists, known)
    fields: dict[str, Any] = {key: lists[key] for key in ("joint_names", "body_names") if key in lists}
    if "anchor_body_name" in lists:
        fields["anchor_body_name"] = lists["anchor_body_name"][0]
    # mjlab lists every joint's name and default, and gains and scales only for those with an actuator
    joints = len(lists.get("joint_names", "1"))
    driven = max(len(lists.get(key, ())) for key in ("joint_stiffness", "joint_damping", "action_scale"))
    for key in (key for key in _NUMBER_KEYS if key in lists and key not in known):
        values = _numbers(key, lists[key])
        if "joint_names" in lists and "joint_names" not in known and len(values) > joints and OWN_KEY not in metadata:
            raise ValueError(
                f"{key} has {len(values)} numbers for {joints} joints. Is one written with a decimal comma?"
            )
        count = driven if key != "default_joint_pos" and (driven > 1 or OWN_KEY in metadata) else joints
        fields[key] = values * count if len(values) == 1 else values
    if "observation_names" in lists and "observations" not in known:
        fields["observations"] = _observations(lists)
    if OWN_KEY in metadata:
        return {**fields, **_own_fields(metadata[OWN_KEY])}
    return {**fields, "imu_pos": "centre_of_mass" if _BEYONDMIMIC_HISTORY in lists else "infer"}


def _check_keys(lists: Mapping[str, list[str]], known: Collection[str]) -> None:
    for key in ("joint_names", "body_names"):
        if key not in known and (twice := repeated(lists.get(key, ()))):
            raise ValueError(f"{key} has {twice[0]!r} twice")
    if "anchor_body_name" not in known and len(anchors := lists.get("anchor_body_name", ())) > 1:
        raise ValueError(f"anchor_body_name: expected one body, got {', '.join(anchors)}")
    others = [key for key in lists if key not in _NUMBER_KEYS and not key.startswith("observation_")]
    if settings := sorted(key for key in others if _SETTING.search(key) and key not in known):
        warnings.warn(
            f"the policy's metadata declares {', '.join(settings)}, which playback does not apply. "
            "Give the same settings as flags, or to load_policy",
            stacklevel=4,
        )


def _numbers(key: str, items: Sequence[str]) -> list[float]:
    try:
        return [float(item) for item in items]
    except ValueError:
        raise ValueError(f"{key}: expected numbers, got {','.join(items)!r}") from None


def _observations(lists: Mapping[str, list[str]]) -> list[ObservationCfg | str]:
    names = [OWN_NAMES.get(name, name) for name in lists["observation_names"]]
    cfgs = [ObservationCfg(name) for name in names]
    histories = [[max(each, 1) for each in _numbers(key, lists[key])] for key in _HISTORIES if key in lists]
    if histories[1:] and histories[0] != histories[1]:
        raise ValueError(f"{' and '.join(_HISTORIES)} differ: keep one")
    for key, items in lists.items():
        if not key.startswith("observation_") or key == "observation_names":
            continue
        if key not in (_SCALE, _CLIP, _HISTORY, _FLAT, _BEYONDMIMIC_HISTORY):
            raise ValueError(f"it declares {key}, which this release cannot apply")
        if len(items) != len(names):
            raise ValueError(f"{key}: expected an entry for each of {len(names)} observations, got {len(items)}")
        if key != _FLAT:
            cfgs = [_with_setting(cfg, key, item) for cfg, item in zip(cfgs, items, strict=True)]
    for cfg, flat in zip(cfgs, lists.get(_FLAT, ()), strict=False):
        if cfg.history > 1 and (flat == "False" or (flat != "True" and not _numbers(_FLAT, [flat])[0])):
            raise ValueError(f"{_FLAT} is off for {cfg.name}, and only flat observations can be made")
    return [cfg.name if cfg == ObservationCfg(cfg.name) else cfg for cfg in cfgs]


def _with_setting(cfg: ObservationCfg, key: str, entry: str) -> ObservationCfg:
    values = tuple(_numbers(key, entry.split(";")))
    if key == _SCALE:
        return dataclasses.replace(cfg, scale=values[0] if len(values) == 1 else values)
    if key == _CLIP and len(values) == 2:
        return dataclasses.replace(cfg, clip=None if values == _UNBOUNDED else (values[0], values[1]))
    if key != _CLIP and len(values) == 1 and values[0] >= 0 and values[0].is_integer():
        return dataclasses.replace(cfg, history=max(int(values[0]), 1))
    raise ValueError(f"{key}: expected {'low;high' if key == _CLIP else 'a count'} for {cfg.name}, got {entry!r}")


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if twice := repeated([key for key, _ in pairs]):
        raise ValueError(f"{twice[0]} is given twice")
    return dict(pairs)


def _own_fields(text: str) -> dict[str, Any]:
    try:
        own = json.loads(text, object_pairs_hook=_without_repeats)
        if own["format_version"] == FORMAT_VERSION:
            if unknown := own.keys() - {"format_version", "servos", *_OWN_FIELDS}:
                raise ValueError(f"format {FORMAT_VERSION} has no {', '.join(sorted(unknown))}")
            return {**{field: own[field] for field in _OWN_FIELDS}, "servos": ServoCfg(**own["servos"])}
    except (ValueError, TypeError, KeyError) as error:
        raise ValueError(f"its {OWN_KEY} metadata is damaged ({error!r})") from None
    raise ValueError(f"it has format {own['format_version']}, and this release reads {FORMAT_VERSION}: upgrade")
