"""The buffers in which actuators and sensors keep their past values, so as to delay them."""

import functools
import sys
from typing import NamedTuple

import numpy as np

from .._types import Array
from .mujoco import mujoco

_HEAD = 2  # a buffer is a number of the user's, the place of the newest sample, the times, and then the values
_STATE = mujoco.mjtState


class Buffers(NamedTuple):
    """One entry for each actuator and then for each sensor. One that keeps nothing has 0 `samples`."""

    samples: Array
    widths: Array

    @property
    def sizes(self) -> Array:
        return np.where(self.samples > 0, _HEAD + self.samples * (1 + self.widths), 0)

    @property
    def starts(self) -> Array:
        return np.where(self.samples > 0, np.cumsum(self.sizes) - self.sizes, -1)


def buffers_of(model: mujoco.MjModel) -> Buffers:
    samples = np.r_[model.actuator_history[:, 0], model.sensor_history[:, 0]].astype(np.int64)
    starts = np.r_[model.actuator_historyadr, model.sensor_historyadr][samples > 0]
    widths = np.zeros_like(samples)
    widths[samples > 0] = (np.diff(starts, append=model.nhistory) - _HEAD) // samples[samples > 0] - 1
    return Buffers(samples, widths)


def with_samples(model: mujoco.MjModel, samples: Array) -> mujoco.MjModel:
    """The model itself if its buffers have these lengths, and otherwise a copy."""
    old = buffers_of(model)
    if np.array_equal(old.samples, samples):
        return model
    new = Buffers(samples, old.widths)
    # We may have no spec to compile again, and a model's sizes can be written only in its binary form.
    stored, at = bytearray(_binary(model)), _place_of_total()
    stored[at : at + 8] = int(new.sizes.sum()).to_bytes(8, sys.byteorder)
    grown = mujoco.MjModel.from_binary_path("grown.mjb", {"grown.mjb": bytes(stored)})
    if grown.nhistory != new.sizes.sum():
        raise RuntimeError(f"cannot lengthen a delay's history in MuJoCo {mujoco.__version__}: raise its nsample")
    actuators = [len(model.actuator_history)]
    grown.actuator_history[:, 0], grown.sensor_history[:, 0] = np.split(samples, actuators)
    grown.actuator_historyadr[:], grown.sensor_historyadr[:] = np.split(new.starts, actuators)
    return grown


def _binary(model: mujoco.MjModel) -> bytes:
    buffer = np.zeros(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, None, buffer)
    return buffer.tobytes()


@functools.cache
def _place_of_total() -> int:
    """Of `nhistory` in the binary form. It differs between releases, so we look for a value that we know."""
    probe = mujoco.MjModel.from_xml_string('<mujoco><sensor><clock nsample="12345"/></sensor></mujoco>')
    return _binary(probe).index(int(probe.nhistory).to_bytes(8, sys.byteorder))


def lengthened(states: Array, old: Buffers, model: mujoco.MjModel) -> Array:
    """States, (N, size), that were saved with the buffers `old`, as this model's. Any others are returned as given.

    The past that they lack is filled with their oldest values, which is what MuJoCo read there.
    """
    new = buffers_of(model)
    missing = new.sizes.sum() - old.sizes.sum()
    size = mujoco.mj_stateSize(model, _STATE.mjSTATE_INTEGRATION) - missing
    if not missing or states.shape[1:] != (size,) or states.dtype != np.float64:
        return states
    first = mujoco.mj_stateSize(model, int(_STATE.mjSTATE_HISTORY) - 1)
    before, history, after = np.split(states, [first, first + old.sizes.sum()], axis=1)
    parts = [
        _lengthened(history[:, start : start + size], had, wanted, model.opt.timestep)
        for start, size, had, wanted in zip(old.starts, old.sizes, old.samples, new.samples, strict=True)
        if had
    ]
    return np.hstack([before, *parts, after])


def _lengthened(buffers: Array, had: int, wanted: int, step: float) -> Array:
    user, newest, times, values = np.split(buffers, [1, _HEAD, _HEAD + had], axis=1)
    places = np.arange(had - wanted, had)  # counted from the oldest sample
    rows, order = np.arange(len(buffers))[:, None], (newest.astype(int) + 1 + places.clip(0)) % had
    times = times[rows, order] + step * places.clip(None, 0)
    values = values.reshape(len(buffers), had, -1)[rows, order].reshape(len(buffers), -1)
    return np.hstack([user, np.full_like(newest, wanted - 1), times, values])
