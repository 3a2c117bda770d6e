"""Actuator specs from a compiled MuJoCo model."""

import math
from typing import Any

from .._config.checks import positions_of, whole_number
from .._model.mujoco import mujoco
from .._model.plugins import actuator_plugin
from ..action import ActuatorSpec

_JOINT_TRANSMISSIONS = (mujoco.mjtTrn.mjTRN_JOINT, mujoco.mjtTrn.mjTRN_JOINTINPARENT)
_SCALAR_JOINTS = (mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE)
_FOLLOWING_DYNAMICS = (mujoco.mjtDyn.mjDYN_NONE, mujoco.mjtDyn.mjDYN_FILTER, mujoco.mjtDyn.mjDYN_FILTEREXACT)
NO_ACTUATORS = (
    "model: the robot has no actuators. To have servos added, give the model as a path or an MjSpec, and give gains: "
    "a policy's, servos=sim.ServoCfg(stiffness=..., damping=...), or --stiffness and --damping"
)


def actuators_from_model(model: Any, keyframe: str | int | None = None) -> tuple[ActuatorSpec, ...]:
    """One spec for each column of `ctrl`, in the model's order.

    The default pose is that of `keyframe`, a name or an index, or `qpos0` for None. An actuator that
    cannot take a joint-position target is listed too, with the reason.
    """
    if not isinstance(model, mujoco.MjModel):
        raise TypeError(f"model: expected a mujoco.MjModel, got {type(model).__name__}")
    if isinstance(keyframe, str):
        keyframe = int(positions_of([keyframe], [model.key(i).name for i in range(model.nkey)], "keyframe")[0])
    pose = model.qpos0 if keyframe is None else model.key_qpos[whole_number("keyframe", keyframe, 0, model.nkey - 1)]
    return actuators_at(model, pose)


def actuators_at(model: Any, pose: Any) -> tuple[ActuatorSpec, ...]:
    specs: list[ActuatorSpec] = []
    for index in range(len(model.actuator_trntype)):
        name, controls = actuator_name(model, index), _control_count(model, index)
        if controls == 1:
            specs.append(_spec(model, index, name, pose))
        else:
            reason = f"it takes {controls} controls"
            specs.extend(ActuatorSpec(f"{name}/{i}", not_position_reason=reason) for i in range(controls))
    return tuple(specs)


def actuator_name(model: Any, index: int) -> str:
    return mujoco.mj_id2name(model, mujoco.mjtObj.mjOBJ_ACTUATOR, index) or f"actuator_{index}"


# In the older MuJoCo that UniLab pins, every actuator has one control and one output.
def _control_count(model: Any, index: int) -> int:
    return int(model.actuator_ctrlnum[index]) if hasattr(model, "actuator_ctrlnum") else 1


def control_of(model: Any, index: int) -> int:
    return int(model.actuator_ctrladr[index]) if hasattr(model, "actuator_ctrladr") else index


def controls_of(model: Any, index: int) -> range:
    return range(control_of(model, index), control_of(model, index) + _control_count(model, index))


def output_of(model: Any, index: int) -> int:
    return int(model.actuator_outadr[index]) if hasattr(model, "actuator_outadr") else index


def driven_joint(model: Any, index: int) -> int | None:
    on_joint = mujoco.mjtTrn(int(model.actuator_trntype[index])) in _JOINT_TRANSMISSIONS
    return int(model.actuator_trnid[index, 0]) if on_joint and _control_count(model, index) == 1 else None


def is_servo(model: Any, index: int) -> bool:
    return why_not_a_servo(model, index) is None


def is_motor(model: Any, index: int) -> bool:
    return bool(
        model.actuator_gaintype[index] == int(mujoco.mjtGain.mjGAIN_FIXED)
        and model.actuator_biastype[index] == int(mujoco.mjtBias.mjBIAS_NONE)
        and model.actuator_dyntype[index] == int(mujoco.mjtDyn.mjDYN_NONE)
        and why_gains_do_nothing(model, index) is None
    )


def why_gains_do_nothing(model: mujoco.MjModel, index: int) -> str | None:
    """Such an actuator may have all the fields of a motor or a servo."""
    if plugin := actuator_plugin(model, index):
        return f"the plugin {plugin} computes its force, and ignores gains: write it as <position>"
    if model.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_ACTUATION):
        return 'the model has <flag actuation="disable"/>'
    group = int(model.actuator_group[index])
    if group >= 0 and model.opt.disableactuator >> group & 1:
        return f"the model's actuatorgroupdisable switches off its group, {group}"
    return None


def force_range(model: Any, index: int) -> tuple[float, float] | None:
    """Of an actuator on a joint: its own, within the joint's."""
    own = _range(model.actuator_forcelimited, model.actuator_forcerange, index)
    joint = _range(model.jnt_actfrclimited, model.jnt_actfrcrange, int(model.actuator_trnid[index, 0]))
    if own and joint and model.actuator_gear[output_of(model, index), 0] == 1:
        return max(own[0], joint[0]), min(own[1], joint[1])
    return own or joint


def _range(limited: Any, ranges: Any, index: int) -> tuple[float, float] | None:
    return (float(ranges[index, 0]), float(ranges[index, 1])) if limited[index] else None


def _spec(model: Any, index: int, name: str, pose: Any) -> ActuatorSpec:
    forces = _range(model.actuator_forcelimited, model.actuator_forcerange, index)
    controls = _range(model.actuator_ctrllimited, model.actuator_ctrlrange, control_of(model, index))
    joint = int(model.actuator_trnid[index, 0])
    transmission = mujoco.mjtTrn(int(model.actuator_trntype[index]))
    if transmission not in _JOINT_TRANSMISSIONS:
        reason = f"it drives a {transmission.name.removeprefix('mjTRN_').lower()}, not a joint"
    elif (kind := mujoco.mjtJoint(int(model.jnt_type[joint]))) not in _SCALAR_JOINTS:
        reason = f"it drives a {kind.name.removeprefix('mjJNT_').lower()} joint"
    else:
        limits = _range(model.jnt_limited, model.jnt_range, joint)
        reason_or_none = why_not_a_servo(model, index)
        return ActuatorSpec(
            name,
            joint_name=model.joint(joint).name or f"joint_{joint}",
            kp=0.0 if reason_or_none else float(model.actuator_gainprm[index, 0]),
            force_range=force_range(model, index),
            ctrl_range=controls or (None if reason_or_none else limits),
            joint_range=limits or (-math.inf, math.inf),
            default_angle=float(pose[model.jnt_qposadr[joint]]),
            not_position_reason=reason_or_none,
        )
    return ActuatorSpec(name, force_range=forces, ctrl_range=controls, not_position_reason=reason)


def why_not_a_servo(model: Any, index: int) -> str | None:
    if reason := why_gains_do_nothing(model, index):
        return reason
    if is_motor(model, index):
        return (
            "it is a torque motor. Give it gains, with servos=sim.ServoCfg(stiffness=..., damping=...) "
            "in TrackingEnv, or --stiffness and --damping in the command"
        )
    gain = mujoco.mjtGain(int(model.actuator_gaintype[index])).name.removeprefix("mjGAIN_").lower()
    if gain in ("pid", "dcmotor", "muscle"):
        return f"it is a <{gain}> actuator, which is not supported: write it as <position>"
    if (
        model.actuator_gaintype[index] != int(mujoco.mjtGain.mjGAIN_FIXED)
        or model.actuator_biastype[index] != int(mujoco.mjtBias.mjBIAS_AFFINE)
        or model.actuator_biasprm[index, 1] != -model.actuator_gainprm[index, 0]
        or mujoco.mjtDyn(int(model.actuator_dyntype[index])) not in _FOLLOWING_DYNAMICS
    ):
        return "it is not a position servo (a velocity servo, say)"
    gear = model.actuator_gear[output_of(model, index), 0]
    return None if gear == 1 else f"its gear is {gear:g}, so its control is not the joint's position"
