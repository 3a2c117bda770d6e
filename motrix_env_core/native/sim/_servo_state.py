"""What a servo remembers of its targets: the state of its filter, and the history that delays them."""

from typing import Any

import numpy as np

from .._model.mujoco import mujoco
from .._types import Array
from ._actuators import driven_joint, is_servo


class ServoState:
    """A reset zeroes that memory, and a servo would then pull its joint to 0 until its first target gets through."""

    def __init__(self, batch: Any) -> None:
        model = batch.model
        self._batch = batch
        servos = [
            i for i in range(len(model.actuator_trntype)) if driven_joint(model, i) is not None and is_servo(model, i)
        ]
        # For each field of the state: its columns, and the column of qpos that each one takes.
        self._columns: dict[str, Array] = {}
        for field, columns_of in (("act", _filter_columns), ("history", _history_columns)):
            pairs = [
                (column, model.jnt_qposadr[driven_joint(model, i)]) for i in servos for column in columns_of(model, i)
            ]
            if pairs:
                self._columns[field] = np.array(pairs).T

    def aim_at_present_pose(self, ids: Array) -> None:
        rows, qpos = ids[:, None], self._batch.bind("qpos")
        for field, (columns, positions) in self._columns.items():
            self._batch.bind(field)[rows, columns] = qpos[rows, positions]


def _filter_columns(model: Any, servo: int) -> list[int]:
    """MuJoCo's own activation is the last of an actuator's."""
    count = int(model.actuator_actnum[servo])
    return [int(model.actuator_actadr[servo]) + count - 1] if count else []


def _history_columns(model: Any, servo: int) -> list[int]:
    """The buffer's layout is MuJoCo's affair, so we see where its own function puts the values."""
    samples = int(model.actuator_history[servo, 0])
    if not samples:
        return []
    data = mujoco.MjData(model)
    before = data.history.copy()
    mujoco.mj_initCtrlHistory(model, data, servo, None, np.ones((samples, 1)))
    return list(np.flatnonzero(data.history != before))
