"""Gains and effort limits for a robot's joints, written into its model."""

import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._checks import finite_numbers, positive_number
from .._mujoco import mujoco
from .._names import values_by_name
from .._robot import Robot
from ._actuators import actuator_name, control_of, driven_joint, force_range, is_motor, is_servo, output_of


@dataclass(frozen=True, kw_only=True)
class ServoCfg:
    """Each field is one number for all the robot's joints, or numbers by joint name, actuator name or pattern.

    What is not given stays as in the model. A torque motor that gets a stiffness and a damping becomes a position
    servo, within its own torque range.
    """

    stiffness: float | Mapping[str, float] | None = None
    """N m / rad"""
    damping: float | Mapping[str, float] | None = None
    """N m s / rad"""
    effort_limit: float | Mapping[str, float] | None = None
    """N m. It replaces the actuator's limit and the joint's."""


def joint_actuators(robot: Robot) -> dict[str, int]:
    """The servo, or else the motor, of each of the robot's joints that has one, in the joints' order."""
    model = robot.model
    actuators = range(len(model.actuator_trntype))
    found: dict[int | None, int] = {}
    for fits in (is_servo, is_motor):
        for index in actuators:
            if fits(model, index):
                found.setdefault(driven_joint(model, index), index)
    return {name: found[joint] for joint, name in zip(robot.joints, robot.joint_names, strict=True) if joint in found}


def joint_servos(robot: Robot) -> dict[str, int]:
    return {name: index for name, index in joint_actuators(robot).items() if is_servo(robot.model, index)}


def servo_settings(robot: Robot) -> dict[str, dict[str, float]]:
    """The model's own values, as the fields of a ServoCfg. Effort limits that differ by direction are left out."""
    model, servos = robot.model, joint_servos(robot)
    forces = {name: force_range(model, index) for name, index in servos.items()}
    return {
        "stiffness": {name: float(model.actuator_gainprm[index, 0]) for name, index in servos.items()},
        "damping": {name: 0.0 - float(model.actuator_biasprm[index, 2]) for name, index in servos.items()},
        "effort_limit": {name: span[1] for name, span in forces.items() if span and span[0] == -span[1] < 0},
    }


def apply_servos(cfg: ServoCfg, robot: Robot) -> None:
    if not isinstance(cfg, ServoCfg):
        raise TypeError(f"servos: expected a ServoCfg, got {cfg!r}")
    model, actuators = robot.model, joint_actuators(robot)
    other_names = {joint: [actuator_name(model, index)] for joint, index in actuators.items()}

    def by_joint(field: str) -> dict[str, float]:
        given = getattr(cfg, field)
        if isinstance(given, Mapping):
            given = values_by_name(field, given, other_names, "joint with a servo or a motor")
        elif isinstance(given, numbers.Real):
            given = dict.fromkeys(actuators, given)
        elif given is not None:
            raise TypeError(f"{field}: expected a number, or numbers by joint name, got {given!r}")
        return {joint: float(finite_numbers(f"{field} of {joint}", x, lowest=0)) for joint, x in (given or {}).items()}

    stiffness, damping, effort = by_joint("stiffness"), by_joint("damping"), by_joint("effort_limit")
    for joint, index in actuators.items():
        if is_motor(model, index):
            if not any(joint in field for field in (stiffness, damping, effort)):
                continue
            if joint not in stiffness or joint not in damping:
                raise ValueError(f"joint {joint!r} has a torque motor: give it both a stiffness and a damping")
            _make_servo(model, index)
        if joint in stiffness:
            model.actuator_gainprm[index, 0], model.actuator_biasprm[index, 1] = stiffness[joint], -stiffness[joint]
        if joint in damping:
            model.actuator_biasprm[index, 2] = -damping[joint]
        if joint in effort:
            limit = positive_number(f"effort_limit of {joint}", effort[joint])
            model.actuator_forcelimited[index] = True
            model.actuator_forcerange[index] = model.jnt_actfrcrange[driven_joint(model, index)] = -limit, limit


def _make_servo(model: Any, index: int) -> None:
    """With no gains yet, a gear of 1, and the motor's range of joint torque."""
    control, output = control_of(model, index), output_of(model, index)
    gear = model.actuator_gear[output, 0]
    low, high = model.actuator_forcerange[index] if model.actuator_forcelimited[index] else (-np.inf, np.inf)
    forces = np.array([low, high])
    if model.actuator_ctrllimited[control]:
        forces = np.clip(model.actuator_gainprm[index, 0] * model.actuator_ctrlrange[control], low, high)
    model.actuator_forcelimited[index] = limited = np.isfinite(forces).all()
    model.actuator_forcerange[index] = np.sort(gear * forces) if limited else 0
    model.actuator_ctrllimited[control] = False
    model.actuator_biastype[index] = int(mujoco.mjtBias.mjBIAS_AFFINE)
    model.actuator_gainprm[index] = model.actuator_biasprm[index] = 0
    if gear != 1:
        model.actuator_gear[output, 0] = 1
        # the joint feels these through the gear
        for reflected in (model.actuator_armature, model.actuator_damping, model.actuator_dampingpoly):
            reflected[index] *= gear**2
        mujoco.mj_setConst(model, mujoco.MjData(model))
