"""The motion command's copy of each env's frame: one pass from the clip to all its buffers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._program import Builder, Program, Run
from .._sources import require_source
from ._arrays import REFUSALS, declare, view
from ._seams import methods

_FIELDS = "joint_pos", "joint_vel", "body_pos_w", "body_quat_w", "body_lin_vel_w", "body_ang_vel_w"


def take(command: Any) -> None:
    """Puts our pass in the place of the command's own gather."""
    if hasattr(command, "_refresh_motion_torch"):
        _take_torch(command)
    else:
        _take_numpy(command)


def _buffers(command: Any) -> dict[str, Any]:
    fields = {name: getattr(command._motion_data, name) for name in _FIELDS}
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


def _take_numpy(command: Any) -> None:
    require_source(
        "8f8e95f9091b", *methods(command, "_refresh_motion"), *methods(command.motion, "get_motion_at_frame")
    )

    def tables() -> dict[str, Any]:
        return {f"clip {name}": getattr(command.motion, name) for name in _FIELDS}

    builder, theirs = _at_frames(), command._refresh_motion
    program = _finished(builder, command, dict(zip(_FIELDS, declare(builder, tables(), "frame").values(), strict=True)))

    def refresh(env_ids: Any = None) -> None:
        if env_ids is None:
            places = {"frames": command.time_steps.astype(np.int64), "origins": command._env.scene.env_origins}
            try:
                return program({**tables(), **_buffers(command), **places})
            except REFUSALS:
                pass
        theirs(env_ids)

    command._refresh_motion = refresh


def _from_packets(program: Builder, command: Any, scope: str) -> Program:
    packet, frame = program.array("packets", tuple(command._motion_features.shape[1:]), scope=scope), {}
    for name in _FIELDS:
        width = getattr(command._motion_data, name)[0].numel()
        frame[name], packet = packet[:width], packet[width:]
    return _finished(program, command, frame)


def _take_torch(command: Any) -> None:
    names = "_refresh_motion_torch", "_motion_packet", "_ingest_motion_packet_mask"
    require_source("1223c6915f3f", *methods(command, *names))
    gather, ingest = _from_packets(_at_frames(), command, "frame"), _from_packets(Builder("reset"), command, "env")
    their_refresh, their_ingest = command._refresh_motion_torch, command._ingest_motion_packet_mask

    def arrays(packets: Any) -> dict[str, Any]:
        return {**_buffers(command), "packets": packets, "origins": command._env_origins}

    def refresh() -> None:
        try:
            gather({**arrays(command._motion_features), "frames": view(command.time_steps).astype(np.int64)})
        except REFUSALS:
            their_refresh()

    def ingest_rows(reset_mask: Any, packet: Any) -> None:
        try:
            ingest(arrays(packet), np.flatnonzero(view(reset_mask)))
        except REFUSALS:
            their_ingest(reset_mask, packet)

    command._refresh_motion_torch, command._ingest_motion_packet_mask = refresh, ingest_rows
