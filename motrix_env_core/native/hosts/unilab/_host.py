"""What the adapter needs from UniLab's objects. An attribute that only some releases have is left out."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from ..._types import Array


class Tensor(Protocol):
    """The part of a torch tensor that we use."""

    shape: tuple[int, ...]

    def numpy(self) -> Array: ...
    def __getitem__(self, index: object) -> "Tensor": ...
    def __len__(self) -> int: ...


Batch = Array | Tensor
"""A row for each env: an array up to 1.3.3, and a tensor after that."""


class TermCfg(Protocol):
    func: Any
    params: dict[str, Any]


class TermManager(Protocol):
    """The reward manager or the termination manager."""

    _term_names: list[str]
    _term_cfgs: list[TermCfg]
    active_terms: Sequence[str]
    compute: Callable[..., Batch]


class NamedTerms(Protocol):
    """The action manager or the command manager."""

    active_terms: Sequence[str]
    num_envs: int

    def get_term(self, name: str) -> Any: ...


class ActionManager(NamedTerms, Protocol):
    action: Batch
    prev_action: Batch


class CommandManager(NamedTerms, Protocol):
    _terms: dict[str, Any]

    def get_command(self, name: str) -> Batch: ...
    def _validate_command_contract(self, name: str, command: Batch) -> None: ...


class JointView(Protocol):
    joint_pos: Tensor
    joint_vel: Tensor


class BodyView(Protocol):
    body_names: tuple[str, ...]
    pos_w: Tensor


class ReadPlan(Protocol):
    """The torch releases' copy of the simulator's state, in one packet."""

    ready: bool
    sensor_names: Mapping[str, Sequence[str]]
    host_plan: Any
    _packet: Mapping[str, Any]

    def joint_tensor_view(self, entity: object) -> JointView: ...
    def body_tensor_view(self, entity: object, body_names: Sequence[str]) -> BodyView: ...
    def sensor_tensor_views(self, entity: object, names: Sequence[str]) -> Any: ...
    def _require_entity(self, entity: object) -> Any: ...
    def _joint_columns(self, entity: object) -> tuple[Any, Any]: ...


class Entities(Protocol):
    read_plan: ReadPlan

    def __getitem__(self, name: str) -> Any: ...


class Backend(Protocol):
    """All but `backend_type` is MuJoCo's alone."""

    backend_type: str
    _model: Any
    _pool: object
    _qpos_view: Array
    _qvel_view: Array
    _sensor_data: Array
    _tracked_sensor_slices: Sequence[slice]
    _tracked_body_state_dirty: Array
    _pre_step_control_active: bool


class Env(Protocol):
    num_envs: int
    step_dt: float
    device: object
    obs_groups_spec: Mapping[str, int]
    scene: Entities
    action_manager: ActionManager
    command_manager: CommandManager
    reward_manager: Any
    termination_manager: Any
    observation_manager: Any
    _backend: Backend
    _reset_state: object
    _dtype: object

    def set_nan_guard(self, guard: object) -> None: ...
    def _validate_vector(self, values: object, label: str, dtype: object) -> None: ...
    def _validate_final_observation(self, observations: object) -> None: ...


class MotionCommand(Protocol):
    anchor_body_idx: int
    robot: Any
    anchor_pos_w: Batch
    anchor_quat_w: Batch
    body_pos_w: Batch
    body_pos_relative_w: Batch
    robot_anchor_pos_w: Batch
    robot_anchor_quat_w: Batch
    robot_body_pos_w: Batch
