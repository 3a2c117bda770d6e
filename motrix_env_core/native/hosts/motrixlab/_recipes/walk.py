"""Humanoid walking: the command with its gait, the rewards, and the spawn."""

import itertools
import math
from typing import Any

import numpy as np

from ...._program import Operand, Run
from .._scene import Scene
from . import parts

_STANDING_SPEED = 0.01
_SHORTEST_PERIOD = 0.1
_SPAWN_GRID = (-0.15, 0, 0.15)


def _own(s: Scene, field: str) -> Run:
    """A field of the command whose hook this is."""
    return s.state(f"commands.{s.term.name}.{field}")


def _setting(s: Scene, field: str) -> Any:
    return s.value(f"commands.{s.term.name}.{field}")


def update(s: Scene, cfg: Any) -> None:
    command, sin_cos = _own(s, "command"), _own(s, "sin_cos")
    slow = s.apply("root", parts.squared_length(s, command[:2])) < _STANDING_SPEED
    standing = slow * (s.apply("absolute", command[2]) < _STANDING_SPEED)
    turned = _own(s, "steps") * _own(s, "phase_step")
    for foot in range(2):
        phase = s.apply("wrap_angle", turned + _own(s, "phase_offset")[foot], 0)
        s.emit("set_where", phase, math.pi, standing)
        s.apply("copy", phase, into=_own(s, "phase")[foot])
        s.emit("sine_cosine", phase, into=(sin_cos[foot], sin_cos[2 + foot]))


def _resample(s: Scene, when: Operand) -> None:
    low, high, shifted = _own(s, "vel_limit_low"), _own(s, "vel_limit_high"), s.draw(4, when) + 1
    command = (high - low) * 0.5 * shifted[:3] + low
    s.emit("clear_where", command, shifted[3] * 0.5 < _setting(s, "stand_prob"))
    s.emit("set_where", _own(s, "command"), command, when)


def advance(s: Scene, cfg: Any) -> None:
    steps = _own(s, "steps") + 1
    s.apply("copy", steps, into=_own(s, "steps"))
    _resample(s, s.apply("remainder", steps, _setting(s, "resample_steps")) < np.finfo(np.float32).tiny)


def reset_env(s: Scene, cfg: Any) -> None:
    s.apply("copy", 0, into=_own(s, "steps"))
    if (width := _setting(s, "gait_period_width")) > 0:
        period = s.apply("at_least", s.draw_between(-width, width) + _setting(s, "gait_period_base"), _SHORTEST_PERIOD)
        s.apply("divide", 2 * math.pi * float(s.value("dt")), period, into=_own(s, "phase_step"))
    offsets, left = _own(s, "phase_offset"), s.draw_between(-math.pi, math.pi)
    s.apply("copy", left, into=offsets[0])
    s.apply("wrap_angle", left, math.pi, into=offsets[1])
    _resample(s, 1)
    update(s, cfg)


def _penalty(s: Scene, value: Run) -> Run:
    """Scaled by the curriculum."""
    return value * s.state("commands.walk.penalty_scale")


def _ground(s: Scene, point: Run) -> Operand:
    grid = s.record("HeightFieldGrid")
    if not grid.enabled:
        return float(grid.constant)
    height = s.apply("ground_height", point, grid.heights, grid.heights.shape[1], grid.origin, grid.spacing)
    return s.apply("add", height, grid.z0)


def feet_phase(s: Scene, cfg: Any) -> Run:
    squares = []
    for foot in range(2):
        sole = s.queried("SitePosition", (0, 0, cfg.swing_height / 2), nth=foot)
        # a smooth step up and down again, at its highest where the phase is 0
        lift = 1 - s.apply("absolute", s.state("commands.walk.phase")[foot]) / math.pi
        error = sole[2] - _ground(s, sole[:2]) - lift * lift * (3 - lift * 2) * cfg.swing_height
        squares.append(error * error)
    return s.apply("gaussian", squares[0] + squares[1], math.sqrt(cfg.feet_phase_sigma))


def pose(s: Scene, cfg: Any) -> Run:
    body = s.env.model.bodies["robot"]
    weights = [cfg.pose_weights[joint] for joint in body.joint_names]
    position = s.queried("JointPosition", body.init_joint_pos)
    return _penalty(s, s.apply("weighted_squared_difference", position, body.init_joint_pos, weights))


def feet_too_close(s: Scene, cfg: Any) -> Run:
    feet, apart = s.queried("BatchLinkPosition"), s.program.scratch(3)
    s.apply("subtract", feet[0][:2], feet[1][:2], into=apart[:2])
    s.apply("copy", 0, into=apart[2])
    sideways = s.apply("into_frame", s.queried("LinkQuaternion"), apart)[1]
    return _penalty(s, s.apply("absolute", sideways) < cfg.close_feet_threshold)


def feet_tilted(s: Scene, cfg: Any) -> Run:
    body, feet, tilts = s.env.model.bodies["robot"], s.queried("BatchLinkQuaternion"), []
    for foot, link in enumerate(s.env.cfg.scene.objs.robot.resolved_foot_link_names[:2]):
        flat = parts.gravity(s, s.program.constant(body.init_link_quats[body.link_names.index(link)]))
        tilts.append(s.apply("root", parts.squared_length(s, s.apply("cross", parts.gravity(s, feet[foot]), flat))))
    return _penalty(s, tilts[0] + tilts[1])


def spawn(s: Scene, cfg: Any) -> None:
    body, position = s.env.model.bodies["robot"], s.buffer("position")
    if cfg.spawn_xy_range > 0:
        place, highest = s.draw_between(-cfg.spawn_xy_range, cfg.spawn_xy_range, 2), s.program.constant([-math.inf])
        for shift in itertools.product(_SPAWN_GRID, repeat=2):
            highest = s.apply("at_least", highest, _ground(s, place + shift))
        s.apply("copy", place, into=position[:2])
        s.apply("add", highest, body.init_base_position[2], into=position[2])
    else:
        s.apply("copy", body.init_base_position, into=position)
    if cfg.randomization.enabled:
        _randomise(s, cfg.randomization)
    s.apply("copy", body.init_base_quat, into=s.buffer("rotation"))
    s.apply("copy", body.init_joint_pos, into=s.buffer("joints_position"))
    for field in ("linear_velocity", "angular_velocity", "joints_velocity"):
        s.apply("copy", 0, into=s.buffer(field))


def _is_wide(limits: Any) -> bool:
    return limits is not None and bool(np.float32(limits[1]) > np.float32(limits[0]))


def _randomise(s: Scene, ranges: Any) -> None:
    """A range that is empty takes no draws, and leaves its buffer alone."""
    body, nominal = s.env.model.bodies["robot"], s.env.model.others
    gains = (
        ("kp", "actuator_kp", ranges.kp_scale_range),
        ("damping", "randomize_actuator_kd", ranges.damping_scale_range),
    )
    for field, key, limits in gains:
        if _is_wide(limits):
            low, high = limits
            s.apply("multiply", s.draw_between(low, high, len(nominal[key])), nominal[key], into=s.buffer(field))
    if _is_wide(ranges.sliding_friction_range):
        ratio = s.draw_between(*ranges.sliding_friction_range)
        s.apply("scale", nominal["randomize_friction_default"], ratio, into=s.buffer("friction"))
    if _is_wide(ranges.link_mass_scale_range) or _is_wide(ranges.base_mass_offset_range):
        masses = np.asarray(nominal["randomize_link_masses"], np.float32)
        is_base = np.array(body.link_names) == body.base_link_name
        low, high = np.where(is_base[:, None], ranges.base_mass_offset_range, ranges.link_mass_scale_range).T
        scaled = s.draw_between(low, high, len(masses)) * np.where(is_base, 1, masses)
        s.apply("add", scaled, np.where(is_base, masses, 0), into=s.buffer("mass"))
    reach = np.asarray(ranges.base_com_offset_noise, np.float32)
    if reach.any():
        s.apply("add", s.draw_between(-reach, reach, 3), nominal["randomize_base_com"], into=s.buffer("com"))


_PACKAGE = "motrix_envs.locomotion.humanoid.walk_manager_mdp"
RECIPES = {
    f"{_PACKAGE}.command": {
        "WalkCommandCfg.update": update,
        "WalkCommandCfg.advance": advance,
        "WalkCommandCfg.reset_env": reset_env,
    },
    f"{_PACKAGE}.rewards": {
        "PenaltyAngVelXyRewardCfg": lambda s, cfg: _penalty(
            s, parts.squared_length(s, parts.base_velocity(s, "Angular")[:2])
        ),
        "PenaltyOrientationRewardCfg": lambda s, cfg: _penalty(s, parts.squared_tilt(s, s.queried("LinkQuaternion"))),
        "PenaltyActionRateRewardCfg": lambda s, cfg: _penalty(s, parts.action_rate(s, "joint_position")),
        "FeetPhaseRewardCfg": feet_phase,
        "PoseRewardCfg": pose,
        "PenaltyCloseFeetXyRewardCfg": feet_too_close,
        "PenaltyFeetOriRewardCfg": feet_tilted,
    },
    f"{_PACKAGE}.observations": {
        "GaitPhaseObsCfg": lambda s, cfg: s.state("commands.walk.sin_cos")[cfg.offset : cfg.offset + cfg.size],
    },
    f"{_PACKAGE}.reset": {"WalkStateResetCfg": spawn},
}
