"""Gains and effort limits for a robot's joints, written into its model."""

import numbers
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._config.checks import finite_numbers, positive_number
from .._config.names import values_by_name
from .._model.mujoco import mujoco
from .._model.robot import Robot
from ._actuators import (
    actuator_name,
    control_of,
    driven_joint,
    force_range,
    is_motor,
    is_servo,
    output_of,
    why_gains_do_nothing,
    why_not_a_servo,
)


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
    """The servo, or else the motor, of each of the robot's joints that has one, in the joints' order.

    Failing both, it is one that ignores gains, so that a policy's gains are refused with the reason.
    """
    model = robot.model
    actuators = range(len(model.actuator_trntype))
    found: dict[int | None, int] = {}
    for fits in (is_servo, is_motor, why_gains_do_nothing):
        for index in actuators:
            if fits(model, index):
                found.setdefault(driven_joint(model, index), index)
    return {name: found[joint] for joint, name in zip(robot.joints, robot.joint_names, strict=True) if joint in found}


def _unfit_actuators(robot: Robot) -> dict[str, int]:
    """An actuator of each joint that has some, but no servo and no motor."""
    model, actuators = robot.model, range(len(robot.model.actuator_trntype))
    found = {driven_joint(model, index): index for index in actuators}
    fit = {driven_joint(model, index) for index in actuators if is_servo(model, index) or is_motor(model, index)}
    joints = zip(robot.joints, robot.joint_names, strict=True)
    return {name: found[joint] for joint, name in joints if joint in found and joint not in fit}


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


def passive_damping(robot: Robot) -> dict[str, float]:
    """What damps each driven joint beside its servo: the joint, its actuators' `damping`, and velocity actuators."""
    model, damping = robot.model, {}
    for name, own in joint_actuators(robot).items():
        joint = driven_joint(model, own)
        others = [i for i in range(len(model.actuator_trntype)) if i != own and driven_joint(model, i) == joint]
        geared = sum(
            model.actuator_damping[i] * model.actuator_gear[output_of(model, i), 0] ** 2 for i in (own, *others)
        )
        in_the_joint = model.dof_damping[model.jnt_dofadr[joint]]
        damping[name] = float(in_the_joint + geared - model.actuator_biasprm[others, 2].sum())
    return damping


def by_joint(cfg: ServoCfg, robot: Robot) -> dict[str, dict[str, float]]:
    """The fields of `cfg`, each with the exact names of the joints that it sets."""
    if not isinstance(cfg, ServoCfg):
        raise TypeError(f"servos: expected a ServoCfg, got {cfg!r}")
    other_names = {joint: [actuator_name(robot.model, index)] for joint, index in joint_actuators(robot).items()}
    unfit = _unfit_actuators(robot)
    other_names |= {joint: [actuator_name(robot.model, index)] for joint, index in unfit.items()}
    fields = {}
    for field, given in vars(cfg).items():
        if isinstance(given, Mapping):
            values = values_by_name(field, given, other_names, "joint with a servo or a motor")
        elif given is None or isinstance(given, numbers.Real):
            values = {} if given is None else dict.fromkeys(other_names, given)
        else:
            raise TypeError(f"{field}: expected a number, or numbers by joint name, got {given!r}")
        named = set(given) if isinstance(given, Mapping) else set()
        fitting = {joint: x for joint, x in values.items() if joint not in unfit}
        for joint in filter(unfit.__contains__, values):
            index = unfit[joint]
            # "All joints" may pass over another kind of actuator, but not over one that looks as if it took gains.
            if not fitting or why_gains_do_nothing(robot.model, index) or named & {joint, *other_names[joint]}:
                raise ValueError(
                    f"{field}: the actuator {other_names[joint][0]!r} of joint {joint!r} cannot take it: "
                    f"{why_not_a_servo(robot.model, index)}"
                )
        fields[field] = {name: float(finite_numbers(f"{field} of {name}", x, lowest=0)) for name, x in fitting.items()}
    return fields


def apply_servos(cfg: ServoCfg, robot: Robot, written_step: float) -> None:
    """`written_step` is the time step for which the model's own damping was chosen."""
    model, actuators, fields = robot.model, joint_actuators(robot), by_joint(cfg, robot)
    stiffness, damping, effort = fields["stiffness"], fields["damping"], fields["effort_limit"]
    raised = {joint: x for joint, x in damping.items() if x > -model.actuator_biasprm[actuators[joint], 2]}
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
    if model.opt.timestep > written_step:
        raised |= _diverging_damping(robot)
    _keep_stable(robot, raised)


def _diverging_damping(robot: Robot) -> dict[str, float]:
    """The servos' that would reverse their joints by more in each explicit step. Less is the model's own affair."""
    model, dofs, step = robot.model, robot.qvel_columns[6:], robot.model.opt.timestep
    inertias = 1 / model.dof_invweight0[dofs] + step * model.dof_damping[dofs]
    inertia = dict(zip(robot.joint_names, inertias, strict=True))
    return {joint: x for joint, x in servo_settings(robot)["damping"].items() if x * step > 2 * inertia[joint]}


def _keep_stable(robot: Robot, damping: Mapping[str, float]) -> None:
    """An explicit integrator overshoots once a servo's damping can stop its joint within one step."""
    model = robot.model
    inverse_inertia = dict(zip(robot.joint_names, model.dof_invweight0[robot.qvel_columns[6:]], strict=True))
    too_much = [joint for joint, value in damping.items() if value * model.opt.timestep * inverse_inertia[joint] > 1]
    explicit = {int(mujoco.mjtIntegrator.mjINT_EULER): "Euler", int(mujoco.mjtIntegrator.mjINT_RK4): "RK4"}
    if too_much and (name := explicit.get(int(model.opt.integrator))):
        model.opt.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        message = f"with this damping {too_much[0]} would chatter under the {name} integrator, so implicitfast is used"
        warnings.warn(message, RuntimeWarning, stacklevel=4)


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
