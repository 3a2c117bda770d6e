from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

class _Tensor(Protocol):
    def __dlpack__(self) -> Any: ...
    def numpy(self) -> NDArray[Any]: ...

_Array: TypeAlias = NDArray[Any] | _Tensor
_Integer: TypeAlias = int | np.integer[Any]
_Number: TypeAlias = float | np.floating[Any] | np.integer[Any]

MAX_ARRAYS: int
MAX_THREADS: int
MAX_TURNS: int
OPENMP: bool

class Refusal(Exception): ...
class ArgumentTypeError(TypeError, Refusal): ...
class ArgumentValueError(ValueError, Refusal): ...
class ArgumentIndexError(IndexError, Refusal): ...

def all_finite(array: NDArray[np.generic], /) -> bool: ...
def isa() -> str: ...
def isas() -> list[str]: ...
def select_isa(name: str, /) -> bool: ...
def set_threads(count: int, /) -> None: ...
def set_cpu_quota(cpus: int, /) -> None: ...
def prefer_openmp(prefer: bool, /) -> None: ...
def uses_openmp() -> bool: ...
def thread_limit() -> int: ...
def entry_points() -> dict[str, tuple[list[str], int]]: ...
def copy_columns_kernel(source: _Array, columns: _Array, out: _Array, *, env_ids: _Array | None = None) -> None: ...
def copy_selected_body_state(
    source_pos: _Array,
    source_quat: _Array,
    source_lin_vel: _Array,
    source_ang_vel: _Array,
    selected_ids: _Array | Sequence[int],
    out_pos: _Array,
    out_quat: _Array,
    out_lin_vel: _Array,
    out_ang_vel: _Array,
) -> None: ...
def joint_position_action_kernel(
    actions: _Array,
    action_queue: _Array,
    action_ptr: _Array,
    delay_steps: _Array | None,
    action_scales: _Array,
    default_angles: _Array,
    out: _Array,
    *,
    columns: _Array | None = None,
    raw_lower: _Number | None = None,
    raw_upper: _Number | None = None,
    target_lower: _Array | None = None,
    target_upper: _Array | None = None,
    fill: _Array | None = None,
) -> None: ...
def replace_newest_action(*arrays: _Array | None, **options: _Array | _Number | None) -> None: ...
def read_mujoco_body_state_kernel(
    xpos: _Array,
    xquat: _Array,
    cvel: _Array,
    subtree_com: _Array,
    body_rootid: _Array,
    body_ids: _Array,
    out_pos: _Array,
    out_quat: _Array,
    out_lin_vel: _Array,
    out_ang_vel: _Array,
    *,
    env_ids: _Array | None = None,
) -> None: ...
def reset_action_queue_kernel(action_queue: _Array, env_ids: _Array) -> None: ...
def reward_action_rate_kernel(action_queue: _Array, action_ptr: _Array, out: _Array) -> None: ...
def reward_joint_limit_kernel(
    joint_pos: _Array,
    joint_lower: _Array,
    joint_upper: _Array,
    soft_limit: _Number,
    cap: _Number,
    out: _Array,
) -> None: ...
def reward_motion_body_ang_vel_kernel(
    reference: _Array, actual: _Array, body_ids: _Array, std: _Number, out: _Array
) -> None: ...
def reward_motion_body_lin_vel_kernel(
    reference: _Array, actual: _Array, body_ids: _Array, std: _Number, out: _Array
) -> None: ...
def reward_motion_body_ori_kernel(
    reference: _Array, actual: _Array, body_ids: _Array, std: _Number, out: _Array
) -> None: ...
def reward_motion_body_pos_kernel(
    reference: _Array, actual: _Array, body_ids: _Array, std: _Number, out: _Array
) -> None: ...
def termination_anchor_pos_kernel(
    motion_body_pos_w: _Array, robot_body_pos_w: _Array, anchor_body_idx: _Integer, threshold: _Number, out: _Array
) -> None: ...
def uniform_kernel(stream: int, global_env_ids: _Array, counters: _Array, out: _Array) -> None: ...
def update_motion_metrics_kernel(
    env_ids: _Array,
    anchor_body_idx: _Integer,
    motion_body_pos_w: _Array,
    robot_body_pos_w: _Array,
    motion_body_quat_w: _Array,
    robot_body_quat_w: _Array,
    motion_body_lin_vel_w: _Array,
    robot_body_lin_vel_w: _Array,
    motion_body_ang_vel_w: _Array,
    robot_body_ang_vel_w: _Array,
    body_pos_relative_w: _Array,
    body_quat_relative_w: _Array,
    motion_joint_pos: _Array,
    robot_joint_pos: _Array,
    motion_joint_vel: _Array,
    robot_joint_vel: _Array,
    error_anchor_pos: _Array,
    error_anchor_rot: _Array,
    error_anchor_lin_vel: _Array,
    error_anchor_ang_vel: _Array,
    error_body_pos: _Array,
    error_body_rot: _Array,
    error_body_lin_vel: _Array,
    error_body_ang_vel: _Array,
    error_joint_pos: _Array,
    error_joint_vel: _Array,
) -> None: ...
def update_motion_relative_state_kernel(
    env_ids: _Array,
    anchor_body_idx: _Integer,
    motion_body_pos_local_w: _Array,
    motion_body_pos_w: _Array,
    motion_body_quat_w: _Array,
    robot_body_pos_w: _Array,
    robot_body_quat_w: _Array,
    body_pos_relative_w: _Array,
    body_quat_relative_w: _Array,
    motion_anchor_pos_b: _Array,
    motion_anchor_ori_b: _Array,
    robot_body_pos_b: _Array,
    robot_body_ori_b: _Array,
) -> None: ...
def update_object_relative_state_kernel(
    env_ids: _Array,
    robot_anchor_pos_w: _Array,
    robot_anchor_quat_w: _Array,
    object_pos_w: _Array,
    object_quat_w: _Array,
    object_lin_vel_w: _Array,
    object_state_b: _Array,
) -> None: ...
def array_operations() -> dict[str, tuple[dict[str, Any], ...]]: ...
def lane_instructions() -> dict[str, tuple[dict[str, Any], ...]]: ...
def flatten_arguments(
    arguments: tuple[Any, ...], /
) -> tuple[tuple[Any, ...], list[Any], NDArray[np.float64], NDArray[np.int64]]: ...
def arrays_if_repeated(arguments: tuple[object, ...], call: tuple[object, ...], /) -> list[Any] | None: ...
def mark_written(arguments: tuple[object, ...], leaves: Sequence[object], written: list[int], /) -> None: ...
def near_pairs(arrays: list[NDArray[Any]], first: int, /) -> list[tuple[int, int]]: ...
def fold(how: str, total: NDArray[Any], values: NDArray[Any], places: NDArray[np.int64], any_order: bool, /) -> int: ...
def make_program(name: str, slots: tuple[Any, ...], instructions: tuple[Any, ...], /) -> object: ...
def check_call(program: object, /, *arrays_then_envs: Any) -> None: ...
def run_program(program: object, /, *arrays_then_envs: Any) -> tuple[int, int, int] | None: ...
