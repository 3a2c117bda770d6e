"""The motion command's copy of each env's frame: one pass from the clip to all its buffers."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._compiler.programs import Program, ProgramCompiler, Run
from ..._core import Refusal
from ..._formulas.unilab_buffers import MotionFrame, refresh_motion
from .._parts import Part
from ._arrays import view
from ._host import Batch
from ._recognition import take_over

_FIELDS = MotionFrame._fields


def take(part: Part, command: Any) -> None:
    """Puts our pass in the place of the command's own gather."""
    (_take_torch if hasattr(command, "_refresh_motion_torch") else _take_numpy)(part, command)


def _buffers(command: Any, frames: Any = None) -> dict[str, Any]:
    fields = {name: getattr(frames or command._motion_data, name) for name in _FIELDS}
    return {**fields, "placed": command._body_pos_w, "command": command._command}


def _declared(program: ProgramCompiler, arrays: Mapping[str, Batch], scope: str = "env") -> list[Run]:
    return [program.array(name, tuple(array.shape[1:]), scope=scope) for name, array in arrays.items()]


def _finished(program: ProgramCompiler, command: Any, clip: Sequence[Run]) -> Program:
    frame = program.array("frames", (), np.int64).reshape(1) if clip[0].slot.scope == "frame" else None
    *buffers, placed, joints = _declared(program, _buffers(command))
    origin = program.array("origins", (3,))
    program.add_formula(
        refresh_motion, frame, MotionFrame._make(clip), origin, MotionFrame._make(buffers), placed, joints
    )
    return program.build()


def _take_numpy(part: Part, command: Any) -> None:
    loader = command.motion

    def tables() -> dict[str, Any]:
        return {f"clip {name}": getattr(loader, name) for name in _FIELDS}

    @functools.cache
    def program() -> Program:
        compiler = ProgramCompiler("UniLab's clip")
        return _finished(compiler, command, _declared(compiler, tables(), "frame"))

    def refresh(env_ids: Any = None) -> None:
        if command.motion is not loader or getattr(loader, "joint_torque", None) is not None:
            raise Refusal("its clip was replaced, or has torques")
        places = {"frames": command.time_steps.astype(np.int64), "origins": command._env.scene.env_origins}
        program()({**tables(), **_buffers(command), **places}, env_ids)

    take_over(part, command, "_refresh_motion", refresh, (loader, "get_motion_at_frame"))


def _from_packets(command: Any, scope: str) -> Program:
    program = ProgramCompiler("UniLab's clip")
    packet, clip = program.array("packets", tuple(command._motion_features.shape[1:]), scope=scope), []
    for name in _FIELDS:
        width = getattr(command._motion_data, name)[0].numel()
        clip.append(packet[:width])
        packet = packet[width:]
    return _finished(program, command, clip)


def _take_torch(part: Part, command: Any) -> None:
    gather = functools.cache(lambda: _from_packets(command, "frame"))
    ingest = functools.cache(lambda: _from_packets(command, "env"))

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
