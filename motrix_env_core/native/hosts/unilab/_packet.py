"""The torch releases' state reads: packing the simulator's arrays into one packet, and cutting views out of it."""

import dataclasses
from typing import Any

import numpy as np

from ..._types import Array
from .._report import NotOurs
from .._sources import digest, require_source
from . import _kernels
from ._arrays import REFUSALS, column_copy, like, view
from ._seams import methods


def take_packing(plan: Any) -> None:
    """Fills the read plan's packet from MuJoCo's arrays in one pass."""
    bridge = plan.host_plan
    if getattr(getattr(bridge, "_backend", None), "backend_type", None) != "mujoco":
        raise NotOurs("we pack MuJoCo's state alone")
    backend, theirs = bridge._backend, bridge._pack_host_packet
    require_source(
        "fde846524487 325f1f139488", *methods(bridge, "_pack_host_packet"), *methods(backend, "_host_read_sensor")
    )
    if getattr(bridge, "_body_block", None) is not None:
        raise NotOurs("its packet has a block of body poses")

    def sources() -> dict[str, Array]:
        return {"qpos": backend._qpos_view, "qvel": backend._qvel_view, "sensors": backend._sensor_data}

    widths = {name: array.shape[1] for name, array in sources().items()}
    origins = [(name, column) for name in bridge._spec.state_fields for column in range(widths[name])]
    for name in bridge._spec.sensor_names:
        sensor = backend._model.sensor(name)
        origins += [("sensors", int(sensor.adr[0]) + column) for column in range(int(sensor.dim[0]))]
    program = column_copy(widths, {"packet": origins})

    def pack(rows: Any = None) -> Any:
        if rows is None:
            bridge._refresh_tracked_sensors(None)
            try:
                program({**sources(), "packet": bridge._host_packet})
            except REFUSALS:
                pass
            else:
                return bridge._host_packet
        return theirs(rows)

    bridge._pack_host_packet = pack


class _Cut:
    """One of the plan's views, as fresh tensors. Which column goes where is learnt from the host's own method."""

    def __init__(self, plan: Any, name: str, *arguments: Any) -> None:
        self._plan, self._theirs, self._arguments = plan, getattr(plan, name), arguments
        self._lent: dict[str, Any] = {}
        self._base = plan._packet["qpos"]._base
        if self._base is None or self._base.ndim != 2:
            raise NotOurs("this backend's state is not one packet")
        packet = view(self._base)
        try:
            self._learn(packet)
        finally:
            plan.refresh()

    def _learn(self, packet: Array) -> None:
        packet[...] = np.arange(packet.shape[1])
        self._sample = self._theirs(*self._arguments)
        columns = {name: view(value)[0] for name, value in vars(self._sample).items() if hasattr(value, "numpy")}
        self._shapes = {name: (len(packet), *row.shape) for name, row in columns.items()}
        origins = {name: [("packet", int(x) % packet.shape[1]) for x in row.flat] for name, row in columns.items()}
        self._program = column_copy({"packet": packet.shape[1]}, origins)

        self._plan.refresh()
        packet[...] = np.random.default_rng(0).standard_cauchy(packet.shape) * 100
        expected, got = self._theirs(*self._arguments), self._copied()
        if not all(np.array_equal(getattr(expected, name), getattr(got, name)) for name in columns):
            raise NotOurs("this backend's view is not a copy out of the packet")

    def _copied(self) -> Any:
        if self._lent:
            self._program({"packet": self._base, **{name: each.flatten(1) for name, each in self._lent.items()}})
            return dataclasses.replace(self._sample, **self._lent)
        fresh = {name: np.empty(shape, np.float32) for name, shape in self._shapes.items()}
        self._program({"packet": self._base, **{name: array.reshape(len(array), -1) for name, array in fresh.items()}})
        return dataclasses.replace(self._sample, **{name: like(self._base, array) for name, array in fresh.items()})

    def straight_into(self, buffers: dict[str, Any], method: Any) -> Any:
        """For a method that would only copy the view into these buffers."""

        def call(*arguments: Any, **named: Any) -> None:
            self._lent = buffers if named.get("rows") is None else {}
            try:
                method(*arguments, **named)
            finally:
                self._lent = {}

        return call

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        plan = self._plan
        if not named and arguments == self._arguments and plan.ready and plan._packet["qpos"]._base is self._base:
            return self._copied()
        return self._theirs(*arguments, **named)


def take_bodies(plan: Any, command: Any) -> None:
    """Cuts the tracked bodies out of the packet, straight into the command's buffers where that is safe."""
    plan.body_tensor_view = cut = _Cut(plan, "body_tensor_view", command.robot, command.cfg.body_names)
    copiers = "_refresh_robot_state", "post_compute"
    if digest(*methods(command, *copiers)) == "0cfa7b8c3c49" and _kernels.copies_are_ours():
        buffers = {
            name: getattr(command, f"_robot_body_{name}") for name in ("pos_w", "quat_w", "lin_vel_w", "ang_vel_w")
        }
        vars(command).update({name: cut.straight_into(buffers, getattr(command, name)) for name in copiers})


def take_joints(plan: Any, command: Any) -> None:
    """Cuts the robot's joints out of the packet."""
    plan.joint_tensor_view = _Cut(plan, "joint_tensor_view", command.robot)
