"""Turns a config's terms and observations into the tables that the C pass reads."""

from enum import IntEnum

import numpy as np

from .._checks import finite_numbers, one_of, positions_of, positive_number
from . import _terms as terms
from ._cfg import ObservationCfg, TrackingCfg
from ._state import Array

# As in csrc/tracking/args.h.
_Role = IntEnum("_Role", "EXP_REWARD LINEAR_REWARD TERMINATION", start=0)
MAX_BODIES, MAX_TERMS = 128, 64


def term_tables(cfg: TrackingCfg, ctrl_dt: float) -> tuple[Array, Array, Array]:
    """The kinds, numbers and body weights of the rewards, then of the terminations."""
    named = [*cfg.rewards.items(), *cfg.terminations.items()]
    if shared := cfg.rewards.keys() & cfg.terminations.keys():
        raise ValueError(f"a reward and a termination share the name {sorted(shared)[0]!r}")
    if len(named) > MAX_TERMS or len(cfg.body_names) > MAX_BODIES:
        raise ValueError(
            f"expected at most {MAX_TERMS} terms and {MAX_BODIES} bodies, got {len(named)} and {len(cfg.body_names)}"
        )
    kinds = np.zeros((len(named), 2), np.int64)
    numbers = np.zeros((len(named), 3))
    weights = np.zeros((len(named), len(cfg.body_names)), np.float32)
    for index, (name, term) in enumerate(named):
        base = terms.RewardCfg if index < len(cfg.rewards) else terms.TerminationCfg
        if not isinstance(term, base) or not hasattr(term, "_measure"):
            raise TypeError(f"{name}: expected one of the {base.__name__} classes, got {term!r}")
        role, *values = _numbers(name, term, ctrl_dt)
        kinds[index] = term._measure, role
        numbers[index, : len(values)] = values
        if isinstance(term, terms.BodyRewardCfg | terms.BodyTerminationCfg):
            ids = positions_of(cfg.body_names if term.body_names is None else term.body_names, cfg.body_names, "body")
            if not ids.size:
                raise ValueError(f"{name}.body_names: expected at least one body, got none")
            counts = np.bincount(ids, minlength=len(cfg.body_names))
            weights[index] = counts > 0 if term._measure == terms.Measure.BODY_HEIGHT else counts / ids.size
    return kinds, numbers, weights


def _numbers(name: str, term: terms.RewardCfg | terms.TerminationCfg, ctrl_dt: float) -> tuple[float, ...]:
    if isinstance(term, terms.TerminationCfg):
        return _Role.TERMINATION, float(finite_numbers(f"{name}.threshold", term.threshold))
    weight = float(finite_numbers(f"{name}.weight", term.weight)) * ctrl_dt
    if isinstance(term, terms.ExpRewardCfg):
        return _Role.EXP_REWARD, weight, positive_number(f"{name}.std", term.std)
    if isinstance(term, terms.JointLimitRewardCfg):
        soft_limit = positive_number(f"{name}.soft_limit", term.soft_limit)
        return _Role.LINEAR_REWARD, weight, soft_limit, positive_number(f"{name}.cap", term.cap)
    if isinstance(term, terms.UndesiredContactsRewardCfg):
        return (
            _Role.LINEAR_REWARD,
            weight,
            float(finite_numbers(f"{name}.threshold", term.threshold, lowest=0)),
        )
    return _Role.LINEAR_REWARD, weight


def observation_tables(cfg: TrackingCfg, joints: int, actions: int) -> tuple[Array, Array, list[int]]:
    """Each segment's kind and noise, and the widths of the policy's and the critic's rows."""
    bodies = len(cfg.body_names)
    widths = {  # in the order of mn_sight
        "motion_joint": 2 * joints,
        "motion_ref_pos_b": 3,
        "motion_ref_ori_b": 6,
        "robot_body_pos_b": 3 * bodies,
        "robot_body_ori_b": 6 * bodies,
        "base_lin_vel": 3,
        "base_ang_vel": 3,
        "projected_gravity": 3,
        "dof_pos": joints,
        "dof_vel": joints,
        "actions": actions,
    }
    kinds, noise, columns = [], [], [0, 0]
    for group, observations in enumerate((cfg.policy_observations, cfg.critic_observations)):
        for given in observations:
            observation = given if isinstance(given, ObservationCfg) else ObservationCfg(given)
            name = one_of("observation", observation.name, list(widths))
            kinds.append((list(widths).index(name), group))
            noise.append(finite_numbers(f"{name}.noise", observation.noise, lowest=0, highest=1e8))
            columns[group] += widths[name]
    return np.array(kinds, np.int64).reshape(-1, 2), np.array(noise, float), columns


def reset_noise(cfg: TrackingCfg) -> Array:
    """The 13 amplitudes of csrc/tracking/start.h."""
    if cfg.reset_noise is None:
        return np.zeros(13)
    return np.hstack(
        [
            finite_numbers(f"reset_noise.{name}", value, () if name == "joint_position" else (3,), lowest=0)
            for name, value in vars(cfg.reset_noise).items()
        ]
    )
