"""A policy's description in unitree_rl_lab's deploy.yaml."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .._checks import finite_numbers, positive_number
from .._observation_names import OWN_NAMES
from .._robot import Robot
from .._types import StrPath
from ..tracking import ObservationCfg, default_cfg
from ._servos import joint_actuators

_KEYS = ("joint_ids_map", "step_dt", "stiffness", "damping", "default_joint_pos", "actions", "observations")
_ACTION_KEYS = ("clip", "joint_names", "scale", "offset", "joint_ids")
_OBSERVATION_KEYS = ("params", "clip", "scale", "history_length")
# Here joint_pos is not relative to the default pose, and the bodies of the other two are not listed.
_OTHER_MEANINGS = ("joint_pos", "body_pos", "body_ori")
_ROUNDING = 0.006  # it keeps three digits


def read(path: StrPath, robot: Robot) -> dict[str, Any]:
    """The fields of a Policy for this robot."""
    try:
        import yaml
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("this needs PyYAML: install motrix-native with its [policy] extra") from error
    try:
        return _fields(yaml.safe_load(Path(path).read_bytes()), robot)
    except yaml.YAMLError as error:
        raise ValueError(f"{path}: not readable YAML ({error})") from None
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path}: {error}") from None


def _section(name: str, value: Any, allowed: tuple[str, ...] | None = None) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"{name}: expected keys and values, got {value!r:.40}")
    if allowed is not None and (unknown := [key for key in value if key not in allowed and value[key]]):
        raise ValueError(f"{name} has {', '.join(map(str, unknown))}, which this release cannot apply")
    return value


def _fields(document: Any, robot: Robot) -> dict[str, Any]:
    config = _section("the file", document, _KEYS)
    if missing := [key for key in _KEYS if key not in config]:
        raise ValueError(f"it lacks {', '.join(missing)}")
    # It counts the robot's motors, and lists gains in their order. All else is in the policy's.
    actuators = joint_actuators(robot)
    motors = sorted(actuators, key=actuators.__getitem__)
    ids = _indices("joint_ids_map", config["joint_ids_map"], len(motors))
    joints = [motors[index] for index in ids]
    pose = finite_numbers("default_joint_pos", config["default_joint_pos"], (len(joints),))
    gains = {key: finite_numbers(key, config[key], (len(motors),))[ids] for key in ("stiffness", "damping")}

    actions = _section("actions", config["actions"], ("JointPositionAction",))
    action = _section("JointPositionAction", actions.get("JointPositionAction"), _ACTION_KEYS)
    chosen = action.get("joint_ids")
    driven = list(range(len(joints))) if chosen is None else _indices("joint_ids", chosen, len(joints))
    scale, offset = (finite_numbers(key, action.get(key, ()), (len(driven),)) for key in ("scale", "offset"))
    if not np.allclose(offset, pose[driven], rtol=_ROUNDING, atol=1e-6):
        raise ValueError("the action's offset differs from default_joint_pos, which this release cannot apply")
    driven_names = [joints[index] for index in driven]
    clips = action.get("clip")
    if clips is not None and np.shape(clips) != (len(driven), 2):
        raise ValueError(f"the action's clip: expected {len(driven)} pairs, got shape {np.shape(clips)}")
    task = default_cfg(robot.body_names)
    return {
        "joint_names": joints,
        "driven_joint_names": driven_names,
        "default_joint_pos": pose.tolist(),
        "action_scale": scale.tolist(),
        "joint_stiffness": gains["stiffness"][driven].tolist(),
        "joint_damping": gains["damping"][driven].tolist(),
        "target_clip": False if clips is None else dict(zip(driven_names, map(tuple, clips), strict=True)),
        "observations": [
            _observation(name, term) for name, term in _section("observations", config["observations"]).items() if term
        ],
        "anchor_body_name": task.anchor_body_name,
        "body_names": task.body_names,
        "imu_pos": "centre_of_mass",
        "ctrl_dt": positive_number("step_dt", config["step_dt"]),
    }


def _indices(name: str, value: Any, count: int) -> list[int]:
    fits = isinstance(value, list) and all(type(item) is int and 0 <= item < count for item in value)
    if not fits or len(set(value)) < len(value):
        raise ValueError(f"{name}: expected different indices of this model's {count} driven joints, got {value}")
    return list(value)


def _observation(name: str, given: Any) -> ObservationCfg:
    if name in _OTHER_MEANINGS or not isinstance(given, Mapping):
        raise ValueError(f"observations has {name}, which this release cannot apply")
    term = _section(name, given, _OBSERVATION_KEYS)
    _section(f"{name}.params", term.get("params") or {}, ("command_name",))
    scale, clip = term.get("scale"), term.get("clip")
    return ObservationCfg(
        OWN_NAMES.get(name, name),
        scale=1.0 if scale is None else tuple(scale) if isinstance(scale, list) else scale,
        clip=None if clip is None else tuple(clip),
        history=term.get("history_length") or 1,
    )
