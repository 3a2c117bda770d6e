"""The poses and velocities of chosen frames in a batch of MuJoCo states, from our own kinematics."""

from collections.abc import Sequence

import numpy as np

from .. import _core
from .._compiler.programs import ProgramCompiler
from .._formulas import kinematics as formulas
from .._types import Array
from .kinematics import Frame, Kinematics
from .mujoco import mujoco

WIDTHS = {"pos": 3, "quat": 4, "lin_vel": 3, "ang_vel": 3}
_FORMULAS = formulas.world_pos, formulas.world_quat, formulas.world_lin_vel, formulas.world_ang_vel


def frame_arrays(envs: int, frames: int) -> list[Array]:
    return [np.zeros((envs, frames, width), np.float32) for width in WIDTHS.values()]


class FrameReader:
    """Fills the `frame_arrays`, in the world's axes and with wxyz quaternions. Raises UnsupportedTree."""

    def __init__(self, model: mujoco.MjModel, frames: Sequence[Frame], arrays: Sequence[Array]) -> None:
        program, tree = ProgramCompiler("the kinematics of a batch"), Kinematics(model)
        outputs = [program.array(name, (len(frames), width)) for name, width in WIDTHS.items()]
        readings = [
            formulas.Reading._make((formula, tree.frame(frame), 0, out[index]))
            for index, frame in enumerate(frames)
            for formula, out in zip(_FORMULAS, outputs, strict=True)
        ]
        self._program = tree.build(program, readings)
        self._arrays = dict(zip(WIDTHS, arrays, strict=True))
        for name, width in (("qpos", model.nq), ("qvel", model.nv)):
            self._arrays[name] = np.zeros((len(arrays[0]), width), np.float32)

    def read(self, qpos: Array, qvel: Array, ids: Array | None) -> None:
        for name, wide in (("qpos", qpos), ("qvel", qvel)):
            _core.copy_columns_kernel(wide, np.arange(wide.shape[1]), self._arrays[name], env_ids=ids)
        self._program(self._arrays, ids)
