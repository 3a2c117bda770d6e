"""The poses and velocities of chosen frames in a batch of MuJoCo states, from our own kinematics."""

from collections.abc import Sequence

import numpy as np

from .. import _core
from .._model.mujoco import mujoco
from .._types import Array
from ._builder import Builder
from .kinematics import Frame, Kinematics

WIDTHS = {"pos": 3, "quat": 4, "lin_vel": 3, "ang_vel": 3}


def frame_arrays(envs: int, frames: int) -> list[Array]:
    return [np.zeros((envs, frames, width), np.float32) for width in WIDTHS.values()]


class FrameReader:
    """Fills the `frame_arrays`, in the world's axes and with wxyz quaternions. Raises UnsupportedTree."""

    def __init__(self, model: mujoco.MjModel, frames: Sequence[Frame], arrays: Sequence[Array]) -> None:
        program = Builder("the kinematics of a batch")
        tree = Kinematics(program, model, program.array("qpos", (model.nq,)), program.array("qvel", (model.nv,)))
        pos, *others = (program.array(name, (len(frames), width)) for name, width in WIDTHS.items())
        for index, frame in enumerate(frames):
            link = tree.frame(frame)
            program.apply("add", link.origin, link.pos, into=pos[index])
            for values, out in zip((link.quat, link.lin_vel, link.ang_vel), others, strict=True):
                program.apply("copy", values, into=out[index])
        self._program = program.build()
        self._arrays = dict(zip(WIDTHS, arrays, strict=True))
        for name, width in (("qpos", model.nq), ("qvel", model.nv)):
            self._arrays[name] = np.zeros((len(arrays[0]), width), np.float32)

    def read(self, qpos: Array, qvel: Array, ids: Array | None) -> None:
        for name, wide in (("qpos", qpos), ("qvel", qvel)):
            _core.copy_columns_kernel(wide, np.arange(wide.shape[1]), self._arrays[name], env_ids=ids)
        self._program(self._arrays, ids)
