"""Trains the built-in humanoid with rsl-rl's PPO. Needs torch and rsl-rl-lib 6."""

import argparse

import torch
from rsl_rl.env import VecEnv
from rsl_rl.runners import OnPolicyRunner
from tensordict import TensorDict

from motrix_env_core.native import sim


class RslEnv(VecEnv):
    """Torch views of the env's own buffers."""

    def __init__(self, env: sim.TrackingEnv) -> None:
        self.env, self.cfg, self.device = env, {}, "cpu"
        self.num_envs, self.num_actions = env.action_space.shape
        self.max_episode_length = 500
        self.episode_length_buf = torch.from_numpy(env.tracking.episode_steps)
        views = {
            "policy": torch.from_numpy(env.tracking.policy_obs),
            "critic": torch.from_numpy(env.tracking.critic_obs),
        }
        self.observations = TensorDict(views, batch_size=[env.num_envs])
        env.reset()

    def get_observations(self) -> TensorDict:
        # PPO stores an observation only after the step that overwrites it: this is the one copy
        return self.observations.clone()

    def step(self, actions: torch.Tensor) -> tuple[TensorDict, torch.Tensor, torch.Tensor, dict[str, torch.Tensor]]:
        reward, terminated, truncated = map(torch.from_numpy, self.env.step(actions.numpy())[1:4])
        return self.get_observations(), reward, terminated | truncated, {"time_outs": truncated}


def train(envs: int, iterations: int, log_dir: str | None = None) -> OnPolicyRunner:
    model = sim.humanoid_model()
    env = sim.TrackingEnv(model, sim.humanoid_clip(model, fps=50), envs, autoreset="same_step", copy=False)
    network = {"class_name": "MLPModel", "hidden_dims": [256, 128], "obs_normalization": True}
    cfg = {
        "num_steps_per_env": 24,
        "save_interval": 100,
        "obs_groups": {"actor": ["policy"], "critic": ["critic"]},
        "algorithm": {"class_name": "PPO", "entropy_coef": 0.005},
        "actor": {**network, "distribution_cfg": {"class_name": "GaussianDistribution", "init_std": 0.3}},
        "critic": network,
    }
    runner = OnPolicyRunner(RslEnv(env), cfg, log_dir)
    runner.learn(iterations)
    return runner


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--envs", type=int, default=256)
    parser.add_argument("--iterations", type=int, default=200)
    parser.add_argument("--log-dir", default="logs")
    train(**vars(parser.parse_args()))
