"""What the adapter needs from MotrixLab's objects."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol


class Env(Protocol):
    """A `ManagerEnv`. Each mapping has its terms by name, in their order."""

    num_envs: int
    action_cfgs: Mapping[str, object]
    action_terms: Mapping[str, object]
    command_terms: Mapping[str, object]
    observation_groups: Mapping[str, Any]
    sim_reset_terms: Mapping[str, object]
    termination_manager: Any
    _reward_terms: Mapping[str, object]
    _sim_reset_runtime: Any
    sim_reset_writes: Mapping[str, Mapping[str, object]]
    manager_layout: Any
    _state: Any

    def init_state(self) -> object: ...
    def _kernel_input_batch_axes(self) -> tuple[bool, ...]: ...


class Compiler(Protocol):
    """It generates the source of an env's three kernels, and loads each with `_load_kernel(kind, source, key)`."""

    _env: Env
    _term_functions: dict[str, Any]
    _prepared_types: dict[str, type]
    _load_kernel: Callable[..., Any]
