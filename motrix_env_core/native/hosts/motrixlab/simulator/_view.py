"""`mxlab view env=... sim=mujoco-batch`. The host's command takes `sim`, but builds its env without it."""

from types import ModuleType

from _motrix_native_startup import SIMULATOR
from motrix_env_core import registry

from .. import _check_host


def view_env(command: ModuleType, name: str | None, num_envs: int) -> None:
    _check_host()
    command._run_np(registry.make(name or command.DEFAULT_ENV_NAME, num_envs=num_envs, sim=SIMULATOR))
