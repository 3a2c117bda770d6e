"""The torch releases' state reads: packing the simulator's arrays into one packet, and cutting views out of it."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..._compiler.front.iteration import prange
from ..._compiler.kernel import Kernel
from ..._core import Refusal
from ..._types import Array
from .._parts import Part
from ._arrays import like, view
from ._host import Batch, ReadPlan
from ._recognition import take_over, wrap
from ._watch import Watch

_BODY_SENSORS = {
    "pos_w": "track_pos_w_",
    "quat_w": "track_quat_w_",
    "lin_vel_w": "track_linvel_w_",
    "ang_vel_w": "track_angvel_w_",
}
_Origins = tuple[tuple[tuple[int, ...], int, int], ...]
"""For each number in a target's row: its index, and the source and column that it comes from."""


@functools.lru_cache(maxsize=64)
def _copier(origins: tuple[_Origins, ...]) -> Kernel:
    def copy_columns(ids: Array | None, sources: tuple[Array, ...], targets: tuple[Array, ...]) -> None:
        for row in prange(len(targets[0])):
            env = row if ids is None else ids[row]
            for target, listed in zip(targets, origins):  # noqa: B905
                for index, source, column in listed:
                    target[row][index] = sources[source][env, column]

    return Kernel(copy_columns)


def _mujoco_bridge(plan: ReadPlan) -> Any:
    bridge = plan.host_plan
    if getattr(getattr(bridge, "_backend", None), "backend_type", None) != "mujoco":
        raise Refusal("we read MuJoCo's packet alone")
    if getattr(bridge, "_body_block", None) is not None:
        raise Refusal("its packet has a block of body poses")
    return bridge


def take_packing(part: Part, plan: ReadPlan) -> None:
    """Fills the read plan's packet from MuJoCo's arrays in one pass."""
    bridge = _mujoco_bridge(plan)
    backend = bridge._backend

    @functools.cache
    def copier() -> Kernel:
        fields = {"qpos": (0, backend._qpos_view.shape[1]), "qvel": (1, backend._qvel_view.shape[1])}
        origins = [(fields[name][0], column) for name in bridge._spec.state_fields for column in range(fields[name][1])]
        for name in bridge._spec.sensor_names:
            if name not in backend._sensor_views:
                raise Refusal(f"{name!r} is not one of the model's sensors")
            sensor = backend._model.sensor(name)
            origins += [(2, int(sensor.adr[0]) + column) for column in range(int(sensor.dim[0]))]
        return _copier((tuple(((place,), *origin) for place, origin in enumerate(origins)),))

    def pack(rows: Array | None = None) -> object:
        packet = bridge._host_packet if rows is None else bridge._selected_host[: len(rows)]
        bridge._refresh_tracked_sensors(rows)
        copier()(rows, (backend._qpos_view, backend._qvel_view, backend._sensor_data), (view(packet),))
        return packet

    take_over(part, bridge, "_pack_host_packet", pack, (backend, "_host_read_sensor"))
    _keep_slices(bridge)


def _keep_slices(bridge: Any) -> None:
    """At each read, the host cuts the same slices out of the same tensor."""
    kept: dict[str, object] = {}
    watch: Watch | None = None

    def slices() -> object:
        nonlocal kept, watch
        if source.difference():
            return patch.original()
        if watch is None or not watch.holds():
            kept, watch = patch.original(), Watch()
            for name in ("_device_packet", "_spec", "_body_block", "_offsets", "_sensor_widths", "_field_widths"):
                watch.same(getattr, bridge, name, None)
        return dict(kept)

    if hasattr(bridge, "_views"):
        patch, source = wrap(bridge, "_views", slices)


class _ColumnCopy:
    """Copies the packet's `columns` into the fields of a view like `example`, which the host has made."""

    def __init__(self, packet: Any, example: Any, columns: Mapping[str, list[int]]) -> None:
        self.packet, self._sources, self._example = packet, (view(packet),), example
        self._shapes = {field: tuple(getattr(example, field).shape) for field in columns}
        self._copy = _copier(
            tuple(
                tuple((index, 0, column) for index, column in zip(np.ndindex(shape[1:]), columns[field], strict=True))
                for field, shape in self._shapes.items()
            )
        )

    def into(self, buffers: Sequence[Batch]) -> object:
        """There is one for each field, in their order, or none for new ones."""
        arrays = tuple(
            map(view, buffers) if buffers else [np.empty(shape, np.float32) for shape in self._shapes.values()]
        )
        self._copy(None, self._sources, arrays)
        buffers = buffers or [like(self.packet, array) for array in arrays]
        return type(self._example)(**vars(self._example) | dict(zip(self._shapes, buffers, strict=True)))


def _whole_packet(plan: ReadPlan) -> Any:
    """The tensor of which the plan's entries are slices, or None."""
    packet = plan._packet["qpos"]._base if plan.ready else None
    return packet if packet is not None and packet.ndim == 2 and packet.is_contiguous() else None


def _columns(plan: ReadPlan, name: str) -> list[int]:
    entry, packet = plan._packet[name], _whole_packet(plan)
    if entry._base is not packet or entry.stride() != packet.stride():
        raise Refusal(f"{name} is not a slice of the packet")
    start = entry.storage_offset() - packet.storage_offset()
    return list(range(start, start + entry.shape[1]))


class _Views:
    """The host checks the first request of each kind, and shows what its view is like."""

    def __init__(
        self, part: Part, plan: ReadPlan, method: str, columns: Callable[..., Mapping[str, list[int]]]
    ) -> None:
        self._plan, self._method, self._columns = plan, method, columns
        self._copies: dict[tuple[object, ...], _ColumnCopy] = {}
        self.output_buffers: Callable[[], Sequence[Batch]] = tuple
        take_over(part, plan, method, self)

    def __call__(self, entity: object, body_names: Sequence[str] | None = None) -> object:
        plan, packet = self._plan, _whole_packet(self._plan)
        if packet is None:
            raise Refusal("the state is not in one packet")
        owner = plan._require_entity(entity)
        key = owner.name, type(body_names), *(body_names or ())
        copy = self._copies.get(key)
        if copy is None or copy.packet is not packet:
            example = getattr(type(plan), self._method)(plan, entity, *([] if body_names is None else [body_names]))
            copy = self._copies[key] = _ColumnCopy(packet, example, self._columns(plan, owner, example))
        return copy.into(self.output_buffers())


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


def take_joints(part: Part, plan: ReadPlan) -> None:
    """Cuts each entity's joints out of the packet."""
    _Views(part, plan, "joint_tensor_view", _joint_columns)


def take_bodies(part: Part, plan: ReadPlan, motion_commands: list[object]) -> None:
    """Cuts bodies out of the packet. Those of a motion command go straight into its buffers."""
    backend = _mujoco_bridge(plan)._backend
    if getattr(backend.get_tensor_capabilities(), "tracked_body_views", False):
        raise Refusal("the backend makes these views itself")
    views = _Views(part, plan, "body_tensor_view", _body_columns)
    for command in motion_commands:
        for method in ("_refresh_robot_state", "post_compute"):
            _offer_buffers(views, command, method)


def _offer_buffers(views: _Views, command: object, method: str) -> None:
    """For a method that would only copy its view of the bodies into the command's buffers."""

    def buffers() -> list[Batch]:
        return [] if source.difference() else [getattr(command, f"_robot_body_{field}") for field in _BODY_SENSORS]

    def call(*arguments: object, **keywords: object) -> object:
        views.output_buffers = buffers if keywords.get("rows") is None else tuple
        try:
            return patch.original(*arguments, **keywords)
        finally:
            views.output_buffers = tuple

    patch, source = wrap(command, method, call)
