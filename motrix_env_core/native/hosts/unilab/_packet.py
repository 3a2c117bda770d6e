"""The torch releases' state reads: packing the simulator's arrays into one packet, and cutting views out of it."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..._types import Array
from ._arrays import column_copy, like
from ._host import ReadPlan
from ._recognition import NotOurs, Wrapper, replace

_BODY_SENSORS = {
    "pos_w": "track_pos_w_",
    "quat_w": "track_quat_w_",
    "lin_vel_w": "track_linvel_w_",
    "ang_vel_w": "track_angvel_w_",
}


def _mujoco_bridge(plan: ReadPlan) -> Any:
    bridge = plan.host_plan
    if getattr(getattr(bridge, "_backend", None), "backend_type", None) != "mujoco":
        raise NotOurs("we read MuJoCo's packet alone")
    if getattr(bridge, "_body_block", None) is not None:
        raise NotOurs("its packet has a block of body poses")
    return bridge


def take_packing(plan: ReadPlan) -> Callable[[], str]:
    """Fills the read plan's packet from MuJoCo's arrays in one pass."""
    bridge = _mujoco_bridge(plan)
    backend = bridge._backend

    def sources() -> dict[str, Array]:
        return {"qpos": backend._qpos_view, "qvel": backend._qvel_view, "sensors": backend._sensor_data}

    widths = {name: array.shape[1] for name, array in sources().items()}
    origins = [(name, column) for name in bridge._spec.state_fields for column in range(widths[name])]
    for name in bridge._spec.sensor_names:
        if name not in backend._sensor_views:
            raise NotOurs(f"{name!r} is not one of the model's sensors")
        sensor = backend._model.sensor(name)
        origins += [("sensors", int(sensor.adr[0]) + column) for column in range(int(sensor.dim[0]))]
    program = column_copy(widths, {"packet": origins})

    def pack(rows: Any = None) -> Any:
        if rows is not None:
            return NotImplemented
        bridge._refresh_tracked_sensors(None)
        program({**sources(), "packet": bridge._host_packet})
        return bridge._host_packet

    return replace(bridge, "_pack_host_packet", pack, (backend, "_host_read_sensor")).reason


class _ColumnCopy:
    """Copies the packet's `columns` into the fields of a view like `example`, which the host has made."""

    def __init__(self, packet: Any, example: Any, columns: Mapping[str, list[int]]) -> None:
        self.packet, self._example = packet, example
        self._shapes = {field: tuple(getattr(example, field).shape) for field in columns}
        origins = {field: [("packet", column) for column in listed] for field, listed in columns.items()}
        self._program = column_copy({"packet": packet.shape[1]}, origins)

    def fresh(self) -> Any:
        arrays = {field: np.empty(shape, np.float32) for field, shape in self._shapes.items()}
        self._program({"packet": self.packet, **{field: each.reshape(len(each), -1) for field, each in arrays.items()}})
        return dataclasses.replace(self._example, **{field: like(self.packet, each) for field, each in arrays.items()})

    def into(self, buffers: Mapping[str, Any]) -> Any:
        self._program({"packet": self.packet, **{field: each.view(len(each), -1) for field, each in buffers.items()}})
        return dataclasses.replace(self._example, **buffers)


def _whole_packet(plan: ReadPlan) -> Any:
    """The tensor of which the plan's entries are slices, or None."""
    packet = plan._packet["qpos"]._base if plan.ready else None
    return packet if packet is not None and packet.ndim == 2 and packet.is_contiguous() else None


def _columns(plan: ReadPlan, name: str) -> list[int]:
    entry, packet = plan._packet[name], _whole_packet(plan)
    if entry._base is not packet or entry.stride() != packet.stride():
        raise ValueError(f"{name} is not a slice of the packet")
    start = entry.storage_offset() - packet.storage_offset()
    return list(range(start, start + entry.shape[1]))


class _Views:
    """The host answers the first request of each kind, and so checks it. We copy the same columns after that."""

    def __init__(self, plan: ReadPlan, method: str, columns: Callable[..., Mapping[str, list[int]]]) -> None:
        self._plan, self._columns = plan, columns
        self._copies: dict[tuple[Any, ...], _ColumnCopy] = {}
        self.output_buffers: Mapping[str, Any] = {}
        self.replacement = replace(plan, method, self)

    def __call__(self, entity: Any, *body_names: object) -> Any:
        packet = _whole_packet(self._plan)
        if packet is None:
            return NotImplemented
        owner = self._plan._require_entity(entity)
        copy = self._copies.get((owner.name, *body_names))
        if copy is not None and copy.packet is packet:
            return copy.into(self.output_buffers) if self.output_buffers else copy.fresh()
        example = self.replacement.original(entity, *body_names)
        self._copies[(owner.name, *body_names)] = _ColumnCopy(
            packet, example, self._columns(self._plan, owner, example)
        )
        return example


def _joint_columns(plan: ReadPlan, owner: Any, example: Any) -> dict[str, list[int]]:
    positions, velocities = plan._joint_columns(owner)
    return {
        "joint_pos": np.take(_columns(plan, "qpos"), positions.tolist()).tolist(),
        "joint_vel": np.take(_columns(plan, "qvel"), velocities.tolist()).tolist(),
    }


def _body_columns(plan: ReadPlan, owner: Any, example: Any) -> dict[str, list[int]]:
    return {
        field: [column for body in example.body_names for column in _columns(plan, prefix + body)]
        for field, prefix in _BODY_SENSORS.items()
    }


def take_joints(plan: ReadPlan) -> Callable[[], str]:
    """Cuts each entity's joints out of the packet."""
    return _Views(plan, "joint_tensor_view", _joint_columns).replacement.reason


def take_bodies(plan: ReadPlan, motion_commands: list[Any]) -> Callable[[], str]:
    """Cuts bodies out of the packet. Those of a motion command go straight into its buffers."""
    backend = _mujoco_bridge(plan)._backend
    if getattr(backend.get_tensor_capabilities(), "tracked_body_views", False):
        raise NotOurs("the backend makes these views itself")
    views = _Views(plan, "body_tensor_view", _body_columns)
    for command in motion_commands:
        for method in ("_refresh_robot_state", "post_compute"):
            replace(command, method, functools.partial(_with_output_buffers, views, command, method), kind=Wrapper)
    return views.replacement.reason


def _with_output_buffers(views: _Views, command: Any, method: str, *arguments: Any, **keywords: Any) -> Any:
    """For a method that would only copy its view of the bodies into the command's buffers."""
    if keywords.get("rows") is None:
        views.output_buffers = {field: getattr(command, f"_robot_body_{field}") for field in _BODY_SENSORS}
    try:
        return getattr(type(command), method)(command, *arguments, **keywords)
    finally:
        views.output_buffers = {}
