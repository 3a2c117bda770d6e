"""Train a TrackingEnv with rsl-rl 6, and export the policy. Install the package with its `train` extra to use this."""

from pathlib import Path
from typing import Any

import numpy as np

try:
    import torch
    from rsl_rl.env import VecEnv
    from tensordict import TensorDict
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"this needs {error.name}: install motrix-native with its [train] extra") from error

from .._storage.files import replacing
from .._types import Array, StrPath
from ..sim import TrackingEnv
from ._onnx_export import as_onnx

__all__ = ["RslEnv", "export_policy"]


class RslEnv(VecEnv):  # type: ignore[misc]
    """An env built with `autoreset="same_step"`, as rsl-rl's runners take it. This resets it.

    The observation groups are "policy" and "critic". When episodes end, the log has `Episode_Reward/TERM`, a term's
    mean sum over an episode divided by the time limit in seconds, and `Episode_Termination/TERM`, how many it ended.
    """

    def __init__(self, env: TrackingEnv) -> None:
        mode = env.metadata["autoreset_mode"]
        if getattr(mode, "value", mode) != "SameStep":
            raise ValueError('env: rsl-rl needs one built with autoreset="same_step"')
        self.env, tracking = env, env.tracking
        self.cfg: dict[str, Any] = {}
        self.device = "cpu"
        self.num_envs, self.num_actions = env.num_envs, env.action_manager.action_space.shape[0]
        self.max_episode_length = tracking.max_episode_steps or env.clip.num_frames
        self._episode_sums = {name: np.zeros(env.num_envs) for name in tracking.cfg.rewards}
        env.reset()

    @property
    def episode_length_buf(self) -> torch.Tensor:
        """A view of each env's step count, (N,). Setting it changes the env's own."""
        return torch.from_numpy(self.env.tracking.episode_steps)

    @episode_length_buf.setter
    def episode_length_buf(self, steps: torch.Tensor) -> None:
        self.env.tracking.episode_steps[:] = steps.cpu().numpy()

    def get_observations(self) -> TensorDict:
        """Both groups, each (N, width)."""
        # PPO stores an observation only after the step that overwrites the env's buffer
        return self._groups(self.env.tracking.policy_obs.copy(), self.env.tracking.critic_obs.copy())

    def step(self, actions: torch.Tensor) -> tuple[TensorDict, torch.Tensor, torch.Tensor, dict[str, Any]]:
        """From actions, (N, A), to observations, rewards, dones and extras: "time_outs", "final_obs" and "log"."""
        _, reward, terminated, truncated, info = self.env.step(actions.detach().cpu().numpy())
        for name, sums in self._episode_sums.items():
            sums += self.env.tracking.values[name]
        done = terminated | truncated
        extras: dict[str, Any] = {"time_outs": torch.tensor(truncated)}
        if done.any():
            extras["final_obs"] = self._groups(info["final_obs"], info["final_critic_obs"])
            extras["log"] = self._end_episodes(done)
        return self.get_observations(), torch.tensor(reward), torch.from_numpy(done), extras

    def _groups(self, policy: Array, critic: Array) -> TensorDict:
        return TensorDict({"policy": torch.from_numpy(policy), "critic": torch.from_numpy(critic)}, [self.num_envs])

    def _end_episodes(self, done: Array) -> dict[str, float]:
        tracking, log = self.env.tracking, {}
        for name, sums in self._episode_sums.items():
            # a step adds value * weight * ctrl_dt, and the time limit is max_episode_length * ctrl_dt
            weight = tracking.cfg.rewards[name].weight
            log[f"Episode_Reward/{name}"] = float(weight * sums[done].mean() / self.max_episode_length)
            sums[done] = 0
        ends = {name: tracking.values[name] for name in tracking.cfg.terminations}
        for name, fired in {**ends, "time_out": tracking.truncated, "non_finite": tracking.non_finite}.items():
            log[f"Episode_Termination/{name}"] = float(np.count_nonzero(fired))
        return log


def export_policy(runner: Any, path: StrPath) -> None:
    """Write a runner's policy, with its normaliser, as one ONNX file that `sim.load_policy` plays back.

    The runner's env is an RslEnv. The file takes "obs", (N, width), and gives "actions", (N, A).
    """
    if not isinstance(runner.env, RslEnv):
        raise TypeError(f"runner: expected one whose env is an RslEnv, got a {type(runner.env).__name__}")
    actor = runner.alg.get_policy()
    if actor.is_recurrent or list(actor.obs_groups) != ["policy"]:
        raise ValueError('only an actor with no memory that sees just the group "policy" can be played back')
    content = as_onnx(actor.as_onnx(), runner.env.env.tracking.policy_obs.shape[1], runner.env.env.policy_metadata())
    with replacing(Path(path)) as file:
        file.write(content)
