"""A Gymnasium vector env: the action manager, MuJoCo's batch and the one-pass step."""

import dataclasses
import functools
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space

from .._checks import one_of, positions_of, whole_number
from .._models import own_model
from .._robot import Robot
from .._types import Array, StrPath
from ..action import JointPositionActionCfg, JointPositionActionTerm
from ..motion import Clip
from ..tracking import RobotState, StartState, TrackingCfg, TrackingStep, UndesiredContactsRewardCfg
from ..tracking._cfg import default_cfg
from . import _checkpoint, _setup
from ._actuators import actuators_at
from ._physics import Physics
from ._randomization import RandomizationCfg, Randomizer

_AUTORESET_MODES = {"next_step": "NextStep", "same_step": "SameStep"}


class TrackingEnv(gym.vector.VectorEnv[Array, Array, Array]):
    """Robots that track motion clips. wiki/env.md describes the arguments and a step."""

    def __init__(
        self,
        model: Any,
        clips: Clip | StrPath | Sequence[Clip | StrPath],
        num_envs: int,
        seed: int = 0,
        ctrl_dt: float = 0.02,
        sim_dt: float = 0.005,
        *,
        cfg: TrackingCfg | None = None,
        action: JointPositionActionCfg | None = None,
        default_pose: Mapping[str, float] | None = None,
        contact_body_names: Sequence[str] | None = None,
        randomization: RandomizationCfg | None = None,
        on_reset: Callable[["TrackingEnv", Array], object] | None = None,
        autoreset: str = "next_step",
        copy: bool = True,
        first_env_id: int = 0,
        reduce_failures: Callable[[Array], object] | None = None,
        fps: float | None = None,
        resample_fps: float | None = None,
        derived_fields: bool = True,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1)
        self._substeps = _setup.substeps(ctrl_dt, sim_dt)
        self._same_step = one_of("autoreset", autoreset, list(_AUTORESET_MODES)) == "same_step"
        self._on_reset, self._copy = on_reset, copy
        self.model = own_model(model)
        self.model.opt.timestep = sim_dt
        self._robot = robot = Robot(self.model)
        self.clip = _setup.library(clips, robot, fps, resample_fps)
        cfg = cfg or default_cfg(robot.body_names)

        self._rest_qpos = _setup.rest_qpos(robot, default_pose or {})
        actuators = actuators_at(self.model, self._rest_qpos)
        action = _setup.robot_action(action, robot, actuators)
        self._make_manager = functools.partial(_setup.action_manager, action, actuators, num_envs, first_env_id)
        self.action_manager = self._make_manager(seed)
        self.driven_joint_names = tuple(
            str(actuators[column].joint_name) for column in self.action_manager._columns["joint_position"]
        )
        joints = self.driven_joint_names if cfg.joint_names is None else cfg.joint_names
        self._joint_order = positions_of(joints, robot.joint_names, "joint")
        self.tracking = TrackingStep(
            self.clip,
            dataclasses.replace(cfg, joint_names=tuple(joints)),
            num_envs=num_envs,
            joint_limits=robot.joint_limits[self._joint_order],
            default_joint_pos=self._rest_qpos[robot.qpos_columns[7:][self._joint_order]],
            ctrl_dt=ctrl_dt,
            num_actions=len(self.driven_joint_names),
            seed=seed,
            first_env_id=first_env_id,
            reduce_failures=reduce_failures,
        )
        if not any(isinstance(term, UndesiredContactsRewardCfg) for term in cfg.rewards.values()):
            contact_body_names = contact_body_names or ()
        elif contact_body_names is None:
            contact_body_names = _setup.inner_bodies(robot)
        self._physics = Physics(
            robot, num_envs, cfg.body_names, joints, tuple(contact_body_names), derived_fields=derived_fields
        )
        self.batch = self._physics.batch
        self._randomizer = Randomizer(randomization or RandomizationCfg(), robot, self.batch, ctrl_dt)
        self._randomizer.set_seed(seed)
        self._awaiting_reset = np.zeros(num_envs, bool)
        self._started = False
        self.phase_seconds = dict.fromkeys(("action", "physics", "update_state", "reset_done"), 0.0)

        mode = _AUTORESET_MODES[autoreset]
        self.metadata = {"autoreset_mode": getattr(gym.vector, "AutoresetMode", str)(mode)}  # an enum from 1.1 on
        self.single_action_space = self.action_manager.action_space
        self.single_observation_space = gym.spaces.Box(-np.inf, np.inf, self.tracking.policy_obs.shape[1:], np.float32)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)

    @property
    def state(self) -> RobotState:
        """Views of the arrays that the terms read."""
        physics, history = self._physics, self._action_term.state
        pos, quat, lin_vel, ang_vel = physics.bodies
        return RobotState(
            pos,
            quat,
            lin_vel,
            ang_vel,
            physics.joint_pos,
            physics.joint_vel,
            history.current(),
            history.previous(),
            physics.contacts.forces,
        )

    @property
    def _action_term(self) -> JointPositionActionTerm:
        term = self.action_manager.terms["joint_position"]
        assert isinstance(term, JointPositionActionTerm)
        return term

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """Start new episodes. `options` may hold "reset_mask" to choose envs, and "frames" to start at."""
        options = options or {}
        for key in options:
            one_of("options", key, ("reset_mask", "frames"))
        mask = np.asarray(options.get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise ValueError(f"reset_mask: expected bool ({self.num_envs},), got {mask.dtype} {mask.shape}")
        ids = np.flatnonzero(mask)
        if (seed is not None or not self._started) and not mask.all():
            raise ValueError("reset_mask: the first reset, and one with a seed, must take all envs")
        frames = self.tracking._checked_frames(options.get("frames"), ids)
        if seed is not None:
            self.action_manager.load_state_dict(self._make_manager(seed).state_dict())
            self.tracking._start_over(seed)
            self._randomizer.set_seed(seed)
            super().reset(seed=int(seed))
        self._reset_envs(ids, frames)
        self._started = True
        return self._returned(self.tracking.policy_obs), self._info({})

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if not self._started:
            raise gym.error.ResetNeeded("call reset() before step()")
        tracking = self.tracking
        clock = [time.perf_counter()]
        self._physics.ctrl[:] = self.action_manager.process(actions)
        self._randomizer.push(tracking._global_env_ids, tracking._episodes, tracking.episode_steps)
        clock.append(time.perf_counter())
        self._physics.step(self._substeps)
        clock.append(time.perf_counter())
        self._physics.read_after_step()
        tracking.step(self.state, ~self._awaiting_reset if self._awaiting_reset.any() else None)
        clock.append(time.perf_counter())

        tracking.restart_ended_clips(self._place)
        done = tracking.terminated | tracking.truncated
        finals = {}
        if self._same_step and done.any():
            finals = {"final_obs": tracking.policy_obs.copy(), "final_critic_obs": tracking.critic_obs.copy()}
        self._reset_envs(np.flatnonzero(done if self._same_step else self._awaiting_reset))
        self._awaiting_reset[:] = done & (not self._same_step)
        clock.append(time.perf_counter())
        for phase, seconds in zip(self.phase_seconds, np.diff(clock), strict=True):
            self.phase_seconds[phase] += float(seconds)

        info = self._info({**finals, **{f"_{key}": done for key in finals}})
        obs, reward, terminated, truncated = map(
            self._returned, (tracking.policy_obs, tracking.reward, tracking.terminated, tracking.truncated)
        )
        return obs, reward, terminated, truncated, info

    def state_dict(self) -> dict[str, Array]:
        """A copy of all that later steps depend on, as arrays that `np.savez` can store."""
        return _checkpoint.save(self)

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Resume, to the bit, in an env built with the same arguments. `tracking.policy_obs` is restored too."""
        _checkpoint.load(self, state_dict)

    def _returned(self, array: Array) -> Array:
        return array.copy() if self._copy else array

    def _info(self, extra: dict[str, Any]) -> dict[str, Any]:
        return {
            "critic_obs": self._returned(self.tracking.critic_obs),
            "_critic_obs": np.ones(self.num_envs, bool),
            **extra,
        }

    def _reset_envs(self, ids: Array, frames: Array | None = None) -> None:
        if ids.size:
            self.action_manager.reset(ids)
            self.tracking.reset(ids, lambda start: self._place(start, new_episode=True), frames=frames)
            self._awaiting_reset[ids] = False

    def _place(self, start: StartState, new_episode: bool = False) -> RobotState:
        ids = start.env_ids
        joint_pos, joint_vel = self.clip.joint_pos[start.frames], self.clip.joint_vel[start.frames]
        joint_pos[:, self._joint_order], joint_vel[:, self._joint_order] = start.joint_pos, start.joint_vel
        if new_episode:  # at a clip's end only the robot moves
            self._randomizer.vary_model(ids, self.tracking._global_env_ids[ids], self.tracking._episodes[ids])
            self._physics.start_over(ids, self._rest_qpos)
        self._physics.place(
            ids,
            np.hstack([start.base_pos, start.base_quat, joint_pos]),
            Robot.own_qvel(start.base_quat, start.base_lin_vel, start.base_ang_vel, joint_vel),
        )
        if new_episode and self._on_reset:
            self._on_reset(self, ids)
        self._physics.read_after_placing(ids)
        return self.state
