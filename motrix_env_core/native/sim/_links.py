"""The tracked bodies' poses and velocities: from MuJoCo's derived fields, or from our own kinematics."""

from typing import Any

from .. import kernels
from .._model.frames import FrameReader, frame_arrays
from .._model.kinematics import GEOMETRY_FIELDS, Frame
from .._model.mujoco import expanded
from .._types import Array


class Links:
    """`arrays` are float32, (envs, bodies, 3 or 4), in the order of RobotState."""

    def __init__(self, batch: Any, body_ids: Array, *, own_kinematics: bool) -> None:
        self._batch, self._body_ids = batch, body_ids
        self.arrays = frame_arrays(batch.nsim, len(body_ids))
        frames = [Frame(int(body)) for body in body_ids]
        self._own = FrameReader(batch.model, frames, self.arrays) if own_kinematics else None
        # the batch fills in only what was bound before it steps
        self._derived = [batch.bind(name) for name in ("xpos", "xquat", "cvel", "subtree_com")]

    @property
    def needs_derived_fields(self) -> bool:
        """Our kinematics know one geometry for all envs."""
        return self._own is None or any(expanded(self._batch, name) is not None for name in GEOMETRY_FIELDS)

    def read(self, ids: Array | None) -> None:
        batch = self._batch
        if self._own is None or self.needs_derived_fields:
            xpos, xquat, cvel, centres = self._derived
            pos, quat, lin_vel, ang_vel = self.arrays
            kernels.read_mujoco_body_state_kernel(
                xpos,
                xquat,
                cvel,
                centres,
                batch.model.body_rootid,
                self._body_ids,
                pos,
                quat,
                lin_vel,
                ang_vel,
                env_ids=ids,
            )
            return
        self._own.read(batch.qpos, batch.qvel, ids)
