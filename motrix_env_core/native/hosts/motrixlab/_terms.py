"""Our lanes as MotrixLab terms, and how each is built from the host config's fields."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from motrix_env_core.manager import ManagerContext, RewardTerm, TerminationTerm
from motrix_env_core.manager import dispatch as host_dispatch
from motrix_env_core.sim import ActuatorCtrlQuery, SimDataQuery
from numba import literally
from numba.extending import register_jitable

from .._guarded_lanes import (
    contact_count,
    height_error,
    largest_limit_excess,
    largest_magnitude,
    orientation_reward,
    soft_limit_penalty,
    squared_distance,
    subset_squared_distance,
    vector_reward,
    weighted_squared_distance,
)
from ._action import NativeJointPositionActionTerm
from ._probe import Mismatch, compare

_Lane = TypeVar("_Lane", bound=Callable[..., Any])


def dispatch(lane: _Lane) -> _Lane:
    """The host's marker. Inlined, and with no path that raises, a term needs no reference counting.

    A lane's fault is dropped: the probes have seen the shapes, and the host packs its rows.
    """
    register_jitable(forceinline=True, error_model="numpy")(lane)
    host_dispatch(lane)
    return lane


@dispatch
def reference_position(ctx: ManagerContext, sigma: float) -> float:
    motion = ctx.commands["motion"]
    actual = ctx.sim["tracked_body_pos"][motion.reference_index]
    return vector_reward(motion.clip.reference_body_pos_w[motion.steps[0]], actual, sigma)[0]


@dispatch
def reference_orientation(ctx: ManagerContext, sigma: float) -> float:
    motion = ctx.commands["motion"]
    actual = ctx.sim["tracked_body_quat"][motion.reference_index]
    return orientation_reward(motion.clip.reference_body_quat_w[motion.steps[0]], actual, sigma)[0]


@dispatch
def body_position(ctx: ManagerContext, sigma: float) -> float:
    return vector_reward(ctx.commands["motion"].target_body_position_relative, ctx.sim["tracked_body_pos"], sigma)[0]


@dispatch
def subset_position(ctx: ManagerContext, body_ids: Any, sigma: float) -> float:
    targets = ctx.commands["motion"].target_body_position_relative
    error = subset_squared_distance(targets, ctx.sim["tracked_body_pos"], body_ids)[0]
    return math.exp(-error / (body_ids.size * sigma * sigma))


@dispatch
def body_orientation(ctx: ManagerContext, sigma: float) -> float:
    targets = ctx.commands["motion"].target_body_orientation_relative
    return orientation_reward(targets, ctx.sim["tracked_body_quat"], sigma)[0]


@dispatch
def body_linear_velocity(ctx: ManagerContext, sigma: float) -> float:
    motion = ctx.commands["motion"]
    reference = motion.clip.tracked_bodies_lin_vel_w[motion.steps[0]]
    return vector_reward(reference, ctx.sim["tracked_body_linear_velocity"], sigma)[0]


@dispatch
def body_angular_velocity(ctx: ManagerContext, sigma: float) -> float:
    motion = ctx.commands["motion"]
    reference = motion.clip.tracked_bodies_ang_vel_w[motion.steps[0]]
    return vector_reward(reference, ctx.sim["tracked_body_angular_velocity"], sigma)[0]


@dispatch
def action_rate(ctx: ManagerContext, action_name: str) -> float:
    history = ctx.actions[literally(action_name)]
    return squared_distance(history.current(), history.previous())[0]


@dispatch
def joint_limit(ctx: ManagerContext, lower: Any, upper: Any, soft_limit: float, cap: float) -> float:
    return soft_limit_penalty(ctx.sim["robot_dof_pos"], lower, upper, soft_limit, cap)[0]


@dispatch
def undesired_contacts(ctx: ManagerContext, threshold: float) -> float:
    return contact_count(ctx.sim["undesired_contact_forces"], threshold)[0]


@dispatch
def walk_action_rate(ctx: ManagerContext) -> Any:
    history = ctx.actions["joint_position"]
    return ctx.commands["walk"].penalty_scale[0] * squared_distance(history.current(), history.previous())[0]


@dispatch
def walk_pose(ctx: ManagerContext, defaults: Any, weights: Any, joint_pos: Any) -> Any:
    return ctx.commands["walk"].penalty_scale[0] * weighted_squared_distance(joint_pos, defaults, weights)[0]


@dispatch
def bad_reference_height(ctx: ManagerContext, threshold: float) -> bool:
    motion = ctx.commands["motion"]
    actual = ctx.sim["tracked_body_pos"][motion.reference_index]
    error = ctx.metrics["ref_z_abs_err"][0] = height_error(motion.clip.reference_body_pos_w[motion.steps[0]], actual)[0]
    return error > threshold


@dispatch
def bad_body_position(ctx: ManagerContext, body_ids: Any, threshold: float) -> bool:
    targets = ctx.commands["motion"].target_body_position_relative
    total = subset_squared_distance(targets, ctx.sim["tracked_body_pos"], body_ids)[0]
    error = ctx.metrics["motion_body_pos_err"][0] = math.sqrt(total / max(body_ids.size, 1))
    return bool(body_ids.size > 0 and error > threshold)


@dispatch
def bad_joint_position(ctx: ManagerContext, threshold: float) -> bool:
    action = ctx.actions["joint_position"]
    error = largest_limit_excess(ctx.sim["robot_dof_pos"], action.joint_lower, action.joint_upper)[0]
    ctx.metrics["dof_limit_violation_max"][0] = error
    return error > threshold or error == math.inf


@dispatch
def bad_joint_velocity(ctx: ManagerContext, joint_vel: Any, threshold: float) -> bool:
    error = ctx.metrics["dof_vel_abs_max"][0] = largest_magnitude(joint_vel)[0]
    return error > threshold or error == math.inf


def _argument(name: str, cfg: Any, context: Any, theirs: Any) -> Any:
    """One argument of our lane: a config field, unless it is one of those worked out here."""
    if name == "body_ids":
        tracked = context.cfg.command_cfgs()["motion"].tracked_body_names
        return np.array([tracked.index(body) for body in cfg.body_names], np.int64)
    if name in ("lower", "upper"):
        return getattr(context.action_terms["joint_position"].state, f"joint_{name}").copy()
    if name == "defaults":
        return np.array(context.model.bodies["robot"].init_joint_pos, np.float32)
    if name == "weights":
        return np.array([cfg.pose_weights[joint] for joint in context.model.bodies["robot"].joint_names], np.float32)
    if name in ("joint_pos", "joint_vel"):
        queries = [value for value in theirs.args if isinstance(value, SimDataQuery)]
        if len(queries) != 1:
            raise Mismatch(f"it takes {len(queries)} simulator queries, not one")
        return queries[0]
    value = getattr(cfg, name)
    return value if isinstance(value, str) else np.float32(value)


def _keep_kernels_apart(context: Any) -> None:
    """Gives a swapped env cache keys of its own, which our action term's type does if there is one.

    The host reuses its reset kernel whatever the rewards are, though that kernel finds its arguments
    by their place after those of the rewards. Ours may take more or fewer than the originals.
    """
    if not any(isinstance(term, NativeJointPositionActionTerm) for term in context.action_terms.values()):
        context.cfg.queries.data["motrix_native"] = ActuatorCtrlQuery()


def _builder(lane: Any) -> Callable[[Any, Any, Any], Any]:
    def build(cfg: Any, context: Any, theirs: Any) -> Any:
        names = lane.__code__.co_varnames[1 : lane.__code__.co_argcount]
        args = [_argument(name, cfg, context, theirs) for name in names]
        if isinstance(theirs, TerminationTerm):
            ours = TerminationTerm(lane, *args, metric_names=theirs.metric_names)
        else:
            ours = RewardTerm(lane, *args)
        compare(ours, theirs, context)
        _keep_kernels_apart(context)
        return ours

    return build


_WBT = "motrix_envs.locomotion.wbt.mdp"
_WALK = "motrix_envs.locomotion.humanoid.walk_manager_mdp"
# BadRefOrientation and BadBodyZ are a few scalar operations, which Numba inlines: C does not beat it.
BUILDERS = {
    name: _builder(lane)
    for name, lane in {
        f"{_WBT}.rewards.GlobalRefPositionRewardCfg": reference_position,
        f"{_WBT}.rewards.GlobalRefOrientationRewardCfg": reference_orientation,
        f"{_WBT}.rewards.RelativeBodyPositionRewardCfg": body_position,
        f"{_WBT}.rewards.EeBodyPosRewardCfg": subset_position,
        f"{_WBT}.rewards.RelativeBodyOrientationRewardCfg": body_orientation,
        f"{_WBT}.rewards.GlobalBodyLinearVelocityRewardCfg": body_linear_velocity,
        f"{_WBT}.rewards.GlobalBodyAngularVelocityRewardCfg": body_angular_velocity,
        f"{_WBT}.rewards.DofLimitRewardCfg": joint_limit,
        f"{_WBT}.rewards.UndesiredContactsRewardCfg": undesired_contacts,
        f"{_WBT}.terminations.BadRefZTerminationCfg": bad_reference_height,
        f"{_WBT}.terminations.BadMotionBodyPositionTerminationCfg": bad_body_position,
        f"{_WBT}.terminations.BadDofPositionTerminationCfg": bad_joint_position,
        f"{_WALK}.rewards.PenaltyActionRateRewardCfg": walk_action_rate,
        f"{_WALK}.rewards.PoseRewardCfg": walk_pose,
        "motrix_env_core.mdp.rewards.ActionRateRewardCfg": action_rate,
        "motrix_env_core.mdp.terminations.BadDofVelocityTerminationCfg": bad_joint_velocity,
    }.items()
}
