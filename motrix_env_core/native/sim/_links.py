"""The tracked bodies' poses and velocities: from MuJoCo's derived fields, or from our own kinematics."""

from typing import Any

import numpy as np

from .. import _core, kernels
from .._model.mujoco import expanded
from .._program import Builder, Program
from .._program.kinematics import GEOMETRY_FIELDS, Kinematics
from .._types import Array

_WIDTHS = {"pos": 3, "quat": 4, "lin_vel": 3, "ang_vel": 3}


class Links:
    """`arrays` are float32, (envs, bodies, 3 or 4), in the order of RobotState."""

    def __init__(self, batch: Any, body_ids: Array, *, own_kinematics: bool) -> None:
        self._batch, self._body_ids = batch, body_ids
        self.arrays = [np.zeros((batch.nsim, len(body_ids), width), np.float32) for width in _WIDTHS.values()]
        self._program = self._kinematics() if own_kinematics else None
        # the batch fills in only what was bound before it steps
        self._derived = [batch.bind(name) for name in ("xpos", "xquat", "cvel", "subtree_com")]
        self._coordinates = {name: np.zeros(batch.bind(name).shape, np.float32) for name in ("qpos", "qvel")}

    @property
    def needs_derived_fields(self) -> bool:
        """Our kinematics know one geometry for all envs."""
        return self._program is None or any(expanded(self._batch, name) is not None for name in GEOMETRY_FIELDS)

    def read(self, ids: Array | None) -> None:
        batch = self._batch
        if self._program is None or self.needs_derived_fields:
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
        for name, narrow in self._coordinates.items():
            _core.copy_columns_kernel(batch.bind(name), np.arange(narrow.shape[1]), narrow, env_ids=ids)
        self._program({**self._coordinates, **dict(zip(_WIDTHS, self.arrays, strict=True))}, ids)

    def _kinematics(self) -> Program:
        program, model = Builder("TrackingEnv's kinematics"), self._batch.model
        tree = Kinematics(program, model, program.array("qpos", (model.nq,)), program.array("qvel", (model.nv,)))
        pos, *others = (program.array(name, (len(self._body_ids), width)) for name, width in _WIDTHS.items())
        for index, body in enumerate(self._body_ids):
            link = tree.link(int(body))
            program.apply("add", link.origin, link.pos, into=pos[index])
            for values, out in zip((link.quat, link.lin_vel, link.ang_vel), others, strict=True):
                program.apply("copy", values, into=out[index])
        return program.build()
