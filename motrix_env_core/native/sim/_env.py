"""A Gymnasium vector env: the action manager, MuJoCo's batch and the one-pass step."""

import dataclasses
import functools
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from .._clips.viewer import Viewer
from .._config.checks import checked_seed, env_indices, one_of, positions_of, start_frames, whole_number
from .._config.names import expand
from .._model import history, time_step
from .._model.batch import refuse_if_forked
from .._model.identity import identity
from .._model.loading import driven_model
from .._model.robot import Robot
from .._types import Array, StrPath
from ..action import ActionCfg
from ..motion import Clip
from ..tracking import RobotState, StartState, TrackingCfg, TrackingStep, UndesiredContactsRewardCfg, default_cfg
from . import _metadata, _scene, _setup
from ._checkpoint import MODEL, TUNED_PHYSICS, Checkpoint
from ._drive import Drive
from ._physics import Physics
from ._randomization import RandomizationCfg, Randomizer
from ._servos import ServoCfg, apply_servos, servo_settings

_AUTORESET_MODES = {"next_step": "NextStep", "same_step": "SameStep"}


class TrackingEnv(gym.vector.VectorEnv[Array, Array, Array]):
    """N copies of a floating-base robot that track motion clips in MuJoCo.

    `batch` is MuJoCo's, `tracking` has each term's values and each env's frame, `action_manager` the action's state,
    and `phase_seconds` the time so far in each phase of a step. `model`, `clip` and `ctrl_dt` are those in use, and
    `driven_joint_names` label the columns of a joint-position action. `tuned_options` names what `tune_physics`
    changed in the model, and `untuned_reason` says why if that is nothing.
    """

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
        action: ActionCfg | None = None,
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
        servos: ServoCfg | None = None,
        delay: tuple[int, int] | None = None,
        contact_substeps: Literal["last", "any"] = "last",
        num_threads: int | None = None,
        render_mode: Literal["rgb_array"] | None = None,
        tune_physics: bool | Sequence[str] | None = None,
    ) -> None:
        """`model` is a path, an MjSpec or an MjModel, and is copied. Every joint or body name may be a pattern.

        Args:
            cfg: The task. The default is `tracking.default_cfg` for this robot.
            action: The default drives all the robot's servos, scaled by 0.25 of effort limit over stiffness.
            default_pose: Angles by joint name, over the keyframe "stand", "home" or the first.
            contact_body_names: What should touch nothing. The default is all but the hands and feet.
            on_reset: `on_reset(env, env_ids)` runs once those envs are placed, and may change `env.batch`.
            autoreset: "next_step", or "same_step", which puts the final observations in `info`.
            copy: False returns the env's own buffers, which the next step overwrites.
            first_env_id, reduce_failures: For a shard of a larger batch, as in `TrackingStep`.
            fps, resample_fps: The rate of CSV clips, and a rate to resample all clips to.
            derived_fields: False is faster, and leaves `batch.xpos` and its like a substep behind.
            servos: Gains and effort limits to put in the model.
            delay: The action's range of delays in control steps, with its scales left as they are.
            contact_substeps: Count the contacts of a step's last substep, or of any.
            num_threads: For the physics. The default is one for each CPU that this process may use.
            tune_physics: Set the MuJoCo options that make this model faster. They change the last bits of a step.
                The default is False, unless MOTRIX_NATIVE_PHYSICS is "tuned". Names, as in `tuned_options`, set
                exactly those options.
        """
        self.num_envs = whole_number("num_envs", num_envs, 1)
        self._substeps = _setup.substeps(ctrl_dt, sim_dt)
        self.ctrl_dt = float(ctrl_dt)
        self._same_step = one_of("autoreset", autoreset, list(_AUTORESET_MODES)) == "same_step"
        self.render_mode = None if render_mode is None else one_of("render_mode", render_mode, ["rgb_array"])
        self._on_reset, self._copy = on_reset, copy
        given = driven_model(model)
        written_step, self._written_buffers = given.opt.timestep, history.buffers_of(given)
        given.opt.timestep = sim_dt
        self.model = time_step.adapted(given, written_step)
        self._robot = robot = Robot(self.model)
        apply_servos(servos or ServoCfg(), robot, written_step)
        time_step.check(self.model, written_step, "sim_dt")
        self._model_identity = identity(robot)  # before tuning, which is a setting of its own
        self.tuned_options, self.untuned_reason = _setup.tune(self.model, tune_physics)
        self.clip = _setup.library(clips, robot, fps, resample_fps)
        cfg = cfg or default_cfg(robot.body_names)

        self._rest_qpos = _scene.rest_qpos(robot, default_pose or {})
        self._default_angles = self._rest_qpos[robot.qpos_columns[7:]]
        _scene.warn_if_out_of_reach(robot, self._default_angles)
        self._drive = Drive(
            robot, self._rest_qpos, action, delay, num_envs=num_envs, seed=seed, first_env_id=first_env_id
        )
        self.action_manager, self.driven_joint_names = self._drive.manager, self._drive.joint_names
        joints = self.driven_joint_names if cfg.joint_names is None else cfg.joint_names
        joints = expand(joints, robot.joint_names, "joint")
        self._joint_order = positions_of(joints, robot.joint_names, "joint")
        self._servo_columns, self._servo_joints = self._drive.servo_columns(joints)
        self._randomizer = Randomizer(randomization or RandomizationCfg(), robot, ctrl_dt, num_envs, len(joints))
        self._randomizer.set_seed(seed)
        self.tracking = TrackingStep(
            self.clip,
            dataclasses.replace(cfg, joint_names=joints),
            num_envs=num_envs,
            joint_limits=robot.joint_limits[self._joint_order],
            default_joint_pos=self._default_angles[self._joint_order],
            ctrl_dt=ctrl_dt,
            num_actions=self.action_manager.action_space.shape[0],
            seed=seed,
            first_env_id=first_env_id,
            reduce_failures=reduce_failures,
            joint_pos_bias=self._randomizer.encoder_bias,
        )
        if contact_body_names is None:
            counted = any(isinstance(term, UndesiredContactsRewardCfg) for term in cfg.rewards.values())
            contact_body_names = _scene.inner_bodies(robot, self._rest_qpos) if counted else ()
        _scene.warn_if_no_floor(robot)
        self._make_physics = functools.partial(
            Physics,
            robot,
            num_envs,
            self.tracking.cfg.body_names,
            joints,
            expand(contact_body_names, robot.body_names, "body"),
            derived_fields=derived_fields,
            contacts_in_any_substep=one_of("contact_substeps", contact_substeps, ("last", "any")) == "any",
        )
        self._physics = self._make_physics(num_threads=num_threads)
        self.batch = self._physics.batch
        self._viewer: Viewer | None = None
        self._awaiting_reset = np.zeros(num_envs, bool)
        self._started = np.array(False)
        self._interrupted = False  # true while a step or a reset is under way, and after one that did not finish
        self.phase_seconds = dict.fromkeys(("action", "physics", "update_state", "reset_done"), 0.0)

        mode = getattr(gym.vector, "AutoresetMode", str)(_AUTORESET_MODES[autoreset])  # an enum from 1.1 on
        self.metadata = {"autoreset_mode": mode, "render_modes": ["rgb_array"], "render_fps": 1 / self.ctrl_dt}
        self.single_action_space = self.action_manager.action_space
        self.single_observation_space = gym.spaces.Box(-np.inf, np.inf, self.tracking.policy_obs.shape[1:], np.float32)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)

    @property
    def state(self) -> RobotState:
        """Views of the arrays that the terms read."""
        physics, actions = self._physics, self._drive.term.state
        pos, quat, lin_vel, ang_vel = physics.bodies
        return RobotState(
            body_pos=pos,
            body_quat=quat,
            body_lin_vel=lin_vel,
            body_ang_vel=ang_vel,
            joint_pos=physics.joint_pos,
            joint_vel=physics.joint_vel,
            action=actions.current(),
            previous_action=actions.previous(),
            contact_forces=physics.contacts.forces,
        )

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """Start new episodes, and return the observations, (N, width), and `info`, which has "critic_obs".

        `options` may hold a bool "reset_mask", (N,), to choose envs, and the "frames" to start them at.
        """
        self._refuse_if_stopped()
        options = options or {}
        for key in options:
            one_of("options", key, ("reset_mask", "frames"))
        mask = np.asarray(options.get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise ValueError(f"reset_mask: expected bool ({self.num_envs},), got {mask.dtype} {mask.shape}")
        ids = np.flatnonzero(mask)
        if not mask.all():
            if seed is not None or not self._started:
                raise ValueError("reset_mask: the first reset, and one with a seed, must take all envs")
            self._refuse_if_interrupted()
        frames = start_frames(options.get("frames"), len(ids), self.clip.num_frames)
        seed = None if seed is None else checked_seed(seed)
        self._interrupted = True
        if seed is not None:
            self._drive.reseed(seed)
            self.tracking.reseed(seed)
            self._randomizer.set_seed(seed)
            super().reset(seed=seed)
        self._reset_envs(ids, frames)
        self._started[()], self._interrupted = True, False
        return self._returned(self.tracking.policy_obs), self._info({})

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """From raw actions, (N, A), to observations, (N, width), reward, terminated and truncated, (N,), and `info`.

        `info` has "critic_obs". With "same_step" it also has "final_obs" and "final_critic_obs" when an env ends.
        """
        physics, tracking = self._physics, self.tracking
        self._refuse_if_stopped()
        if not self._started:
            raise gym.error.ResetNeeded("call reset() before step()")
        self._refuse_if_interrupted()
        clock = [time.perf_counter()]
        self._act(actions)
        self._randomizer.push(physics.batch, tracking.global_env_ids, tracking.episodes, tracking.episode_steps)
        clock.append(time.perf_counter())
        physics.step(self._substeps)
        clock.append(time.perf_counter())
        physics.read_after_step()
        tracking.step(self.state, ~self._awaiting_reset if self._awaiting_reset.any() else None)
        clock.append(time.perf_counter())

        tracking.restart_ended_clips(self._place)
        done = tracking.terminated | tracking.truncated
        finals = {}
        if self._same_step and done.any():
            finals = {"final_obs": tracking.policy_obs.copy(), "final_critic_obs": tracking.critic_obs.copy()}
        self._reset_envs(np.flatnonzero(done if self._same_step else self._awaiting_reset))
        self._awaiting_reset[:] = done & (not self._same_step)
        self._interrupted = False
        clock.append(time.perf_counter())
        for phase, seconds in zip(self.phase_seconds, np.diff(clock), strict=True):
            self.phase_seconds[phase] += float(seconds)

        info = self._info({**finals, **{f"_{key}": done for key in finals}})
        obs, reward, terminated, truncated = map(
            self._returned, (tracking.policy_obs, tracking.reward, tracking.terminated, tracking.truncated)
        )
        return obs, reward, terminated, truncated, info

    def render(self, env_ids: ArrayLike | None = None) -> tuple[Array, ...] | None:
        """A uint8 picture, (480, 640, 3), of each env or of those listed, with its clip as a ghost beside it.

        None unless `render_mode` is "rgb_array".
        """
        if self.render_mode is None:
            return None
        self._refuse_if_stopped()
        batch, ids = self.batch, env_indices(env_ids, self.num_envs)
        viewer = self._viewer = self._viewer or Viewer(self._robot, self.clip)
        return tuple(viewer.draw(int(self.tracking.frames[env]), batch.get_data(int(env))) for env in ids)

    def close_extras(self, **kwargs: Any) -> None:
        """End the physics threads and free the renderer. `close()` calls this. The state can still be read."""
        if self._viewer:
            self._viewer.close()
        if self.batch.nthread > 1:
            # A batch keeps its threads for life, so the state moves to one that has none.
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # they were given when the env was built
                serial = self._make_physics(num_threads=1)
            serial.restore(self.batch.state, self._physics.model_fields())
            serial.contacts.forces[:] = self._physics.contacts.forces
            self._physics, self.batch = serial, serial.batch

    def __del__(self) -> None:
        """Its parts free themselves. Gymnasium 1.0 would call close(), even on an env that failed to build."""

    def state_dict(self) -> dict[str, Any]:
        """A copy of all that later steps depend on, as arrays that `np.savez` can store."""
        self._refuse_if_interrupted()
        return self._checkpoint().save()

    def load_state_dict(self, state_dict: Mapping[str, Any], *, strict: bool = True) -> None:
        """Resume, to the bit, in an env built with the same arguments. `tracking.policy_obs` is restored too.

        A checkpoint with another model, or other clips, joints, gains, observations, delays, randomisation or tuned
        physics, is refused and changes nothing.
        With `strict=False`, any that fits is taken, and its delays and default angles replace the action's.
        """
        refuse_if_forked(self.batch)
        checkpoint, was_interrupted, self._interrupted = self._checkpoint(), self._interrupted, True
        try:
            checkpoint.load(state_dict, strict=strict)
        except (ValueError, TypeError):
            self._interrupted = was_interrupted
            raise
        self._interrupted = False

    def policy_metadata(self) -> dict[str, str]:
        """What `load_policy` needs to play back a policy trained in this env, as an ONNX file's metadata."""
        return _metadata.write(self._robot, self._default_angles, self._drive, self.tracking.cfg, self.ctrl_dt)

    def _refuse_if_stopped(self) -> None:
        if self.closed:
            raise gym.error.ClosedEnvironmentError("this env is closed")
        refuse_if_forked(self.batch)

    def _refuse_if_interrupted(self) -> None:
        if self._interrupted:
            raise RuntimeError(
                "a step or a reset did not finish, so the env's parts disagree. Reset all envs, or load a checkpoint"
            )

    def _act(self, actions: Array) -> None:
        cursor = self._drive.term.state.action_ptr
        before, self._interrupted = int(cursor[0]), True
        try:
            ctrl = self.action_manager.process(actions)
        except (ValueError, TypeError):
            self._interrupted = int(cursor[0]) != before  # actions that are refused change nothing
            raise
        self._physics.ctrl[:] = ctrl
        if (bias := self._randomizer.encoder_bias) is not None:
            self._physics.ctrl[:, self._servo_columns] -= bias[:, self._servo_joints]

    def _checkpoint(self) -> Checkpoint:
        randomizer = self._randomizer
        arrays = {"started": self._started, "streams": randomizer.streams, "awaiting_reset": self._awaiting_reset}
        if randomizer.encoder_bias is not None:
            arrays["encoder_bias"] = randomizer.encoder_bias
        settings = {
            **_setup.task_settings(self.tracking.cfg, self.clip),
            **{field: list(values.values()) for field, values in servo_settings(self._robot).items()},
            **self._drive.limits(),
            "time steps": [self.ctrl_dt, self._substeps],
            "default_pose": self._default_angles.tolist(),
            "randomization": randomizer.kinds,
            "autoreset": self._same_step,
            TUNED_PHYSICS: self.tuned_options,
            MODEL: self._model_identity,
        }
        return Checkpoint(
            physics=self._physics,
            actions=self.action_manager,
            tracking=self.tracking,
            arrays=arrays,
            settings=settings,
            body_names=self._robot.body_names,
            written_buffers=self._written_buffers,
        )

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
        physics, ids = self._physics, start.env_ids
        joint_pos, joint_vel = self.clip.joint_pos[start.frames], self.clip.joint_vel[start.frames]
        joint_pos[:, self._joint_order], joint_vel[:, self._joint_order] = start.joint_pos, start.joint_vel
        if new_episode:  # at a clip's end only the robot moves
            self._randomizer.vary(physics.batch, ids, self.tracking.global_env_ids[ids], self.tracking.episodes[ids])
            physics.start_over(ids, self._rest_qpos)
        physics.place(
            ids,
            np.hstack([start.base_pos, start.base_quat, joint_pos]),
            Robot.own_qvel(start.base_quat, start.base_lin_vel, start.base_ang_vel, joint_vel),
        )
        if new_episode and self._on_reset:
            self._on_reset(self, ids)
        physics.read_after_placing(ids)
        return self.state
