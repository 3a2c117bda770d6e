"""A policy's description in unitree_rl_lab's deploy.yaml."""

import warnings
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .._config.checks import bounds, finite_numbers, positive_number
from .._config.names import expand
from .._config.observation_names import OWN_NAMES
from .._model.robot import Robot
from .._storage.yaml_files import read_yaml
from .._types import Array, StrPath
from ..tracking import ObservationCfg, default_cfg
from ._actuators import NO_ACTUATORS
from ._servos import joint_actuators

_KEYS = ("joint_ids_map", "step_dt", "stiffness", "damping", "default_joint_pos", "actions", "observations")
_ACTION_KEYS = ("clip", "joint_names", "scale", "offset", "joint_ids")
_OBSERVATION_KEYS = ("params", "clip", "scale", "history_length")
# Here joint_pos is not relative to the default pose, and the bodies of the other two are not listed.
_OTHER_MEANINGS = ("joint_pos", "body_pos", "body_ori")
_ANCHOR = "torso_link"  # fixed in its deployment code
_MOST_SLOTS = 256
_ROUNDING = 0.006  # it keeps three digits
_DECIMAL_COMMA = "is a number written with a decimal comma, as 40,2 for 40.2"


def read(path: StrPath, robot: Robot, known: Collection[str] = ()) -> dict[str, Any]:
    """The fields of a Policy for this robot. The caller has those that are `known` from elsewhere."""
    if not joint_actuators(robot):
        raise ValueError(NO_ACTUATORS)
    document = read_yaml(Path(path))
    try:
        fields = _fields(document, robot)
        if "observations" not in known:
            _check_order(path, document)
        return fields
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path}: {error}") from None


def _check_order(path: StrPath, config: Mapping[str, Any]) -> None:
    """The observations' order in the file is their order in the network's input, and nothing else records it."""
    names = [str(name) for name, term in config["observations"].items() if isinstance(term, Mapping)]
    if len(names) < 2 or names != sorted(names):
        return
    if list(config) == sorted(config, key=str):  # the exporter starts with joint_ids_map
        raise ValueError(
            "its keys are sorted, as yaml.dump leaves them, so the order of the observations is lost. Save the "
            "original with sort_keys=False; if training had this order, move joint_ids_map to the top"
        )
    if len(names) > 2:
        message = f"{path}: its observations are in alphabetical order. If they were sorted, restore that of training"
        warnings.warn(message, stacklevel=4)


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
    # The gains are in the order of the robot's motors. All else is in the policy's.
    slots = _indices("joint_ids_map", config["joint_ids_map"], _MOST_SLOTS)
    joints = _joints_in(slots, robot)
    pose = _numbers("default_joint_pos", config["default_joint_pos"], len(joints))
    motors = len(joint_actuators(robot))
    gains = {key: _by_slot(key, config[key], slots, motors) for key in ("stiffness", "damping")}
    if len(config["stiffness"]) != len(config["damping"]):
        counts = f"stiffness has {len(config['stiffness'])} gains and damping {len(config['damping'])}"
        raise ValueError(f"{counts}. Is one missing, or {_DECIMAL_COMMA}?")

    actions = _section("actions", config["actions"], ("JointPositionAction",))
    action = _section("JointPositionAction", actions.get("JointPositionAction"), _ACTION_KEYS)
    driven = _driven(action, joints)
    scale, offset = (_numbers(key, action.get(key, ()), len(driven)) for key in ("scale", "offset"))
    if not np.allclose(offset, pose[driven], rtol=_ROUNDING, atol=1e-6):
        raise ValueError("the action's offset differs from default_joint_pos, which this release cannot apply")
    driven_names = [joints[index] for index in driven]
    clips = None if action.get("clip") is None else _floats("the action's clip", action["clip"])
    if clips is not None and np.shape(clips) != (len(driven), 2):
        raise ValueError(f"the action's clip: expected {len(driven)} pairs, got shape {np.shape(clips)}")
    observations = _section("observations", config["observations"])
    bodies = default_cfg(robot.body_names).body_names
    anchor = _ANCHOR if _ANCHOR in bodies else bodies[0]
    if anchor != _ANCHOR and any("anchor" in str(name) for name in observations):
        message = f"the deploy file names no anchor body, so {anchor} is taken. load_policy takes an anchor_body_name"
        warnings.warn(message, stacklevel=4)
    return {
        "joint_names": joints,
        "driven_joint_names": driven_names,
        "default_joint_pos": pose.tolist(),
        "action_scale": scale.tolist(),
        "joint_stiffness": gains["stiffness"][driven].tolist(),
        "joint_damping": gains["damping"][driven].tolist(),
        "target_clip": clips is not None
        and {name: bounds("the action's clip", pair) for name, pair in zip(driven_names, clips, strict=True)},
        "observations": [_observation(name, term) for name, term in observations.items() if term or term == {}],
        "anchor_body_name": anchor,
        "body_names": bodies,
        "imu_pos": "centre_of_mass",
        "ctrl_dt": positive_number("step_dt", _floats("step_dt", config["step_dt"])),
    }


def _floats(name: str, value: Any) -> Any:
    """A float, or lists of them. YAML takes 2e-1 for text."""
    try:
        return np.asarray(value, float).tolist()
    except (ValueError, TypeError):
        raise ValueError(f"{name}: expected numbers, got {value!r:.60}") from None


def _numbers(name: str, value: Any, count: int) -> Array:
    if isinstance(value, list) and len(value) > count:
        raise ValueError(f"{name}: expected {count} numbers, got {len(value)}. Is one too many, or {_DECIMAL_COMMA}?")
    return finite_numbers(name, _floats(name, value), (count,))


def _ranks(slots: list[int]) -> list[int]:
    return [sorted(slots).index(slot) for slot in slots]


def _joints_in(slots: list[int], robot: Robot) -> list[str]:
    """A model may list its joints or its actuators in the order of the motors. The right list maps to Isaac's.

    A robot with fewer motors than its SDK has slots leaves some slots empty.
    """
    actuators = joint_actuators(robot)
    by_joint, by_actuator = list(actuators), sorted(actuators, key=actuators.__getitem__)
    has_gaps = max(slots, default=0) >= len(actuators)
    ids = _ranks(slots) if has_gaps else slots
    for motors in (by_joint, by_actuator) if not has_gaps or len(slots) == len(actuators) else ():
        mapped = [motors[index] for index in ids]
        is_isaacs_order = mapped == [joint for joint in robot.isaac_joint_names if joint in mapped]
        if is_isaacs_order:
            return mapped
        if by_joint == by_actuator and not has_gaps:
            if slots != sorted(slots):
                message = "joint_ids_map gives neither Isaac's order of this model's joints nor its own: check it"
                warnings.warn(message, stacklevel=5)
            return mapped
    if has_gaps:
        raise ValueError(
            f"joint_ids_map: expected different indices of this model's {len(actuators)} driven joints, got {slots}"
        )
    message = "the model's joints and actuators are in different orders; joint_ids_map is taken to count the joints"
    warnings.warn(message, stacklevel=5)
    return [by_joint[index] for index in ids]


def _by_slot(name: str, value: Any, slots: list[int], motors: int) -> Array:
    """A file has a gain for each of the SDK's slots, or for each slot that is used."""
    count, needed = len(value) if isinstance(value, list) else 0, max(slots, default=0) + 1
    if count < needed:
        return _numbers(name, value, len(slots))[_ranks(slots)]
    gains = _numbers(name, value, count)
    # The exporter writes 0 in an empty slot. Any other number after the last motor has pushed the gains along.
    if gains[max(needed, motors) :].any():
        surplus = f"{name} has {count} gains for {max(needed, motors)} slots. Is one too many, or {_DECIMAL_COMMA}?"
        if needed <= motors:
            raise ValueError(surplus)
        warnings.warn(surplus, stacklevel=5)  # an SDK with empty slots may have more at its end
    return gains[slots]


def _driven(action: Mapping[str, Any], joints: list[str]) -> list[int]:
    """The action's joints, as positions among the policy's."""
    patterns, ids = action.get("joint_names") or ".*", action.get("joint_ids")
    try:
        named = expand([patterns] if isinstance(patterns, str) else patterns, joints, "joint")
    except ValueError as error:
        raise ValueError(f"the action's joint_names: {error}") from None
    if ids is None:
        driven = [index for index, joint in enumerate(joints) if joint in named]
    else:
        driven = _indices("joint_ids", ids, len(joints))
    fits = {joints[index] for index in driven} == set(named) and np.size(action.get("scale", ())) == len(driven)
    if len(named) < len(joints) and not fits:
        raise ValueError(
            f"the action's joint_names select {len(named)} joints, which its joint_ids or scale do not fit"
        )
    return driven


def _indices(name: str, value: Any, count: int) -> list[int]:
    fits = isinstance(value, list) and all(type(item) is int and 0 <= item < count for item in value)
    if not fits or len(set(value)) < len(value):
        raise ValueError(f"{name}: expected different indices below {count}, got {value}")
    return list(value)


def _observation(name: str, given: Any) -> ObservationCfg:
    if name in _OTHER_MEANINGS or not isinstance(given, Mapping):
        raise ValueError(f"observations has {name}, which this release cannot apply")
    term = _section(name, given, _OBSERVATION_KEYS)
    _section(f"{name}.params", term.get("params") or {}, ("command_name",))
    scale = 1.0 if term.get("scale") is None else _floats(f"{name}.scale", term["scale"])
    history = float(_numbers(f"{name}.history_length", [term.get("history_length") or 1], 1)[0])
    if not history.is_integer():
        raise ValueError(f"{name}.history_length: expected a count, got {history}")
    return ObservationCfg(
        OWN_NAMES.get(name, name),
        scale=tuple(scale) if isinstance(scale, list) else scale,
        clip=None if term.get("clip") is None else bounds(f"{name}.clip", _floats(f"{name}.clip", term["clip"])),
        history=int(history),
    )
