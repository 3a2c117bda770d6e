"""The kinds of edit that users make to MotrixLab's tasks. Each function changes a config in place."""

import dataclasses
from typing import Any

import numpy as np
from motrix_env_core.config import configclass
from motrix_env_core.mdp.terrain import HeightFieldGrid, heightfield_lookup

from motrix_env_core import manager, sim

BINS = 10_000
SCAN_ROWS, SCAN_COLUMNS = 20, 10
FRAMES, FRAME_SIZE = 15, 96


@manager.dispatch
def joint_speed(ctx: manager.ManagerContext) -> float:
    total = 0.0
    for speed in ctx.sim["robot_dof_vel"]:
        total += speed * speed
    return total


@configclass(kw_only=True)
class JointSpeedCfg(manager.RewardTermCfg):
    def __call__(self, ctx: Any) -> Any:
        return manager.RewardTerm(joint_speed)


def add_a_reward(cfg: Any) -> None:
    cfg.rewards = {**cfg.reward_cfgs(), "joint_speed": JointSpeedCfg(weight=-1e-4)}


def _subclass(cfg: Any, **members: Any) -> None:
    object.__setattr__(cfg, "__class__", type(type(cfg))("Own", (type(cfg),), members))


def subclass_every_other_term(cfg: Any) -> None:
    cfg.rewards, cfg.terminations, cfg.observations = cfg.reward_cfgs(), cfg.termination_cfgs(), cfg.observation_cfgs()
    for terms in (cfg.rewards, cfg.terminations, *cfg.observations.values()):
        for term in list(terms.values())[::2]:
            _subclass(term)


def sample_from_many_bins(cfg: Any) -> None:
    """For the WBT task. It has one bin for each second of its clips."""
    motion = cfg.command_cfgs()["motion"]
    make_command = type(motion).__call__

    def make_with_many_bins(self: Any, env: Any) -> Any:
        counts = {f"adaptive_{kind}_failed_count": np.zeros(BINS, np.float32) for kind in ("bin", "current_bin")}
        return dataclasses.replace(make_command(self, env), sampling_cdf=np.ones(BINS, np.float32), **counts)

    _subclass(motion, __call__=make_with_many_bins)


@manager.dispatch
def height_scan(ctx: manager.ManagerContext, out: np.ndarray, grid: HeightFieldGrid, foot: np.ndarray) -> None:
    for row in range(SCAN_ROWS):
        for column in range(SCAN_COLUMNS):
            x = foot[0] + 0.1 * (row - SCAN_ROWS / 2)
            y = foot[1] + 0.1 * (column - SCAN_COLUMNS / 2)
            out[row * SCAN_COLUMNS + column] = foot[2] - heightfield_lookup(grid, x, y)


@configclass(kw_only=True)
class HeightScanCfg(manager.ObservationTermCfg):
    site: str = ""

    def __call__(self, ctx: Any) -> Any:
        field = ctx.model.others["ground_heightfield"]
        arrays = {name: field[name] for name in ("heights", "origin", "spacing", "z0")}
        grid = HeightFieldGrid(**arrays, constant=np.float32(0), enabled=True)
        return manager.ObsTerm(SCAN_ROWS * SCAN_COLUMNS, height_scan, grid, sim.SitePositionQuery(site=self.site))


def add_a_height_scan(cfg: Any) -> None:
    """For the walk on rough ground."""
    cfg.observations = cfg.observation_cfgs()
    cfg.observations["policy"]["height_scan"] = HeightScanCfg(site=cfg.reward_cfgs()["feet_phase"].sole_l_site)


@manager.kernel_data
class History:
    frames: np.ndarray


@manager.dispatch
def history(ctx: manager.ManagerContext, out: np.ndarray, kept: History) -> None:
    frames = kept.frames[ctx.env_id]
    for age in range(FRAMES - 1):
        frames[age] = frames[age + 1]
    joints = ctx.sim["robot_dof_pos"]
    for column in range(FRAME_SIZE):
        frames[-1, column] = joints[column % len(joints)]
    for age in range(FRAMES):
        out[age * FRAME_SIZE : (age + 1) * FRAME_SIZE] = frames[age]


@configclass(kw_only=True)
class HistoryCfg(manager.ObservationTermCfg):
    def __call__(self, ctx: Any) -> Any:
        frames = np.zeros((ctx.num_envs, FRAMES, FRAME_SIZE), np.float32)
        return manager.ObsTerm(FRAMES * FRAME_SIZE, history, History(frames))


def add_a_history(cfg: Any) -> None:
    """For a task that has the query `robot_dof_pos`, as WBT and ball balance do."""
    cfg.observations = cfg.observation_cfgs()
    cfg.observations["policy"]["history"] = HistoryCfg()


EDITS = {
    "none": lambda cfg: None,
    "reward": add_a_reward,
    "subclasses": subclass_every_other_term,
    "bins": sample_from_many_bins,
    "scan": add_a_height_scan,
    "history": add_a_history,
}
