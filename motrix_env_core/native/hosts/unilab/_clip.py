"""The motion command's copy of each env's frame: one pass from the clip to all its buffers."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._core import Refusal
from ..._program import Builder, Program, Run
from .._parts import Part
from ._arrays import declare, view
from ._recognition import take_over

_FIELDS = "joint_pos", "joint_vel", "body_pos_w", "body_quat_w", "body_lin_vel_w", "body_ang_vel_w"


def take(part: Part, command: Any) -> None:
    """Puts our pass in the place of the command's own gather."""
    (_take_torch if hasattr(command, "_refresh_motion_torch") else _take_numpy)(part, command)


def _buffers(command: Any, frames: Any = None) -> dict[str, Any]:
    fields = {name: getattr(frames or command._motion_data, name) for name in _FIELDS}
    return {**fields, "placed": command._body_pos_w, "command": command._command}


def _finished(program: Builder, command: Any, frame: Mapping[str, Run]) -> Program:
    out = declare(program, _buffers(command))
    for name in _FIELDS:
        program.apply("copy", frame[name], into=out[name])
    program.apply("translate", frame["body_pos_w"], program.array("origins", (3,)), into=out["placed"])
    joints = frame["joint_pos"].size
    program.apply("copy", frame["joint_pos"], into=out["command"][:joints])
    program.apply("copy", frame["joint_vel"], into=out["command"][joints:])
    return program.build()


def _at_frames() -> Builder:
    program = Builder("UniLab's clip")
    program.emit("locate_frames", program.array("frames", (), np.int64))
    return program


def _take_numpy(part: Part, command: Any) -> None:
    loader = command.motion

    def tables() -> dict[str, Any]:
        return {f"clip {name}": getattr(loader, name) for name in _FIELDS}

    @functools.cache
    def program() -> Program:
        builder = _at_frames()
        frame = dict(zip(_FIELDS, declare(builder, tables(), "frame").values(), strict=True))
        return _finished(builder, command, frame)

    def refresh(env_ids: Any = None) -> None:
        if command.motion is not loader or getattr(loader, "joint_torque", None) is not None:
            raise Refusal("its clip was replaced, or has torques")
        places = {"frames": command.time_steps.astype(np.int64), "origins": command._env.scene.env_origins}
        program()({**tables(), **_buffers(command), **places}, env_ids)

    take_over(part, command, "_refresh_motion", refresh, (loader, "get_motion_at_frame"))


def _from_packets(program: Builder, command: Any, scope: str) -> Program:
    packet, frame = program.array("packets", tuple(command._motion_features.shape[1:]), scope=scope), {}
    for name in _FIELDS:
        width = getattr(command._motion_data, name)[0].numel()
        frame[name], packet = packet[:width], packet[width:]
    return _finished(program, command, frame)


def _take_torch(part: Part, command: Any) -> None:
    gather = functools.cache(lambda: _from_packets(_at_frames(), command, "frame"))
    ingest = functools.cache(lambda: _from_packets(Builder("reset"), command, "env"))

    # The host writes into a spare set of buffers and then swaps the two, so a term may keep the frame before.
    def arrays(packets: Any) -> dict[str, Any]:
        tensors = {**_buffers(command, command._motion_packet_scratch), "packets": packets}
        return {name: view(tensor) for name, tensor in tensors.items()} | {"origins": command._env_origins}

    def swap() -> None:
        command._motion_data, command._motion_packet_scratch = command._motion_packet_scratch, command._motion_data

    def refresh() -> None:
        gather()({**arrays(command._motion_features), "frames": view(command.time_steps).astype(np.int64)})
        swap()

    def ingest_rows(reset_mask: Any, packet: Any) -> None:
        for name in _FIELDS:
            getattr(command._motion_packet_scratch, name).copy_(getattr(command._motion_data, name))
        ingest()(arrays(packet), np.flatnonzero(view(reset_mask)))
        swap()

    take_over(part, command, "_ingest_motion_packet_mask", ingest_rows)
    take_over(part, command, "_refresh_motion_torch", refresh)
