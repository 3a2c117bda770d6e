"""Whole configs for a robot, from its body names."""

import dataclasses
from collections.abc import Sequence

from .._config.names import exact_names, has_all
from .._model.g1 import G1_BODIES, G1_EXTREMITIES
from . import _terms as terms
from ._cfg import ObservationCfg, ResetNoiseCfg, TrackingCfg, wbt_terminations


def _has_g1_links(body_names: Sequence[str]) -> bool:
    return has_all(G1_BODIES, body_names) and exact_names(G1_BODIES[:1], body_names) == [body_names[0]]


def default_cfg(body_names: Sequence[str] = G1_BODIES) -> TrackingCfg:
    """MotrixLab's WBT task for a robot with these bodies, of which the first is its base.

    It tracks the G1's 14 links if the robot has them; if not, all its bodies, anchored at the base.
    """
    if _has_g1_links(body_names):
        return TrackingCfg()
    return TrackingCfg(
        body_names=tuple(body_names), anchor_body_name=body_names[0], terminations=wbt_terminations(None)
    )


def beyondmimic_cfg(body_names: Sequence[str] = G1_BODIES) -> TrackingCfg:
    """BeyondMimic's rewards, terminations, observations and starts, on the bodies that `default_cfg` would track."""
    wbt = default_cfg(body_names)
    weights = {"motion_ref_pos": 0.5, "motion_body_pos": 1.0, "action_rate_l2": -0.1}
    extremities = G1_EXTREMITIES if _has_g1_links(body_names) else None
    return dataclasses.replace(
        wbt,
        rewards={
            name: dataclasses.replace(term, weight=weights.get(name, term.weight)) for name, term in wbt.rewards.items()
        },
        terminations={
            "bad_ref_z": terms.ReferenceHeightTerminationCfg(threshold=0.25),
            "bad_ref_ori": terms.ReferenceTiltTerminationCfg(threshold=0.8),
            "bad_body_z": terms.BodyHeightTerminationCfg(threshold=0.25, body_names=extremities),
        },
        policy_observations=(
            "motion_joint",
            ObservationCfg("motion_ref_pos_b", 0.25),
            ObservationCfg("motion_ref_ori_b", 0.05),
            ObservationCfg("base_lin_vel", 0.5),
            ObservationCfg("base_ang_vel", 0.2),
            ObservationCfg("dof_pos", 0.01),
            ObservationCfg("dof_vel", 0.5),
            "actions",
        ),
        rotation_6d="columns",
        reset_noise=ResetNoiseCfg(soft_limit=0.9),
    )
