"""MuJoCo: install the package with its `mujoco` extra to use this."""

from ._actuators import actuators_from_model
from ._env import TrackingEnv
from ._humanoid import humanoid_clip, humanoid_model
from ._onnx import load_policy
from ._policy import Policy
from ._randomization import RandomizationCfg
from ._servos import ServoCfg

__all__ = [
    "Policy",
    "RandomizationCfg",
    "ServoCfg",
    "TrackingEnv",
    "actuators_from_model",
    "humanoid_clip",
    "humanoid_model",
    "load_policy",
]
