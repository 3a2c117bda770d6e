"""MuJoCo: install the package with its `mujoco` extra to use this."""

from ._actuators import actuators_from_model
from ._env import TrackingEnv
from ._humanoid import humanoid_clip, humanoid_model
from ._policy import Policy, load_policy
from ._randomization import RandomizationCfg

__all__ = [
    "Policy",
    "RandomizationCfg",
    "TrackingEnv",
    "actuators_from_model",
    "humanoid_clip",
    "humanoid_model",
    "load_policy",
]
