"""From the readings of MuJoCo's sensors to the values that MotrixLab expects. Each fills `out`, and runs in C."""

import numpy as np

from ...._compiler.jit import jit
from ...._formulas.robot import into_frame
from ...._types import Array

# The fields in a slot of a contact sensor that reports all of them. `found` is at 0.
_FORCE, _TORQUE, _POS, _NORMAL, _TANGENT, _END = 1, 4, 8, 11, 14, 17


@jit
def at_most_one(counts: Array, out: Array) -> None:
    for env in range(len(out)):
        for pair in range(out.shape[1]):
            out[env, pair] = min(counts[env, pair], np.float32(1))


@jit
def about_centres(readings: Array, out: Array) -> None:
    """Each link's readings are a force, its torque about a point, that point, and the link's centre of mass."""
    for env in range(len(out)):
        for link in range(readings.shape[1]):
            force, torque, point, centre = readings[env, link]
            out[env, link, 0] = force
            out[env, link, 1] = torque + np.cross(point - centre, force)


@jit
def vector_in_frame(readings: Array, out: Array) -> None:
    for env in range(len(out)):
        out[env] = into_frame(readings[env, :4], readings[env, 4:7])


@jit
def difference_in_frame(readings: Array, out: Array) -> None:
    for env in range(len(out)):
        out[env] = into_frame(readings[env, :4], readings[env, 4:7] - readings[env, 7:10])


@jit
def with_reversed_axes(slots: Array, out: Array) -> None:
    for env in range(len(out)):
        for slot in range(out.shape[1]):
            out[env, slot, :_NORMAL] = slots[env, slot, :_NORMAL]
            out[env, slot, _NORMAL:] = -slots[env, slot, _NORMAL:]


@jit
def net_in_contact_frame(slots: Array, out: Array) -> None:
    """The first slot has the sums in the world's axes, and the second the strongest contact, which lends its axes."""
    for env in range(len(out)):
        net, strongest, result = slots[env, 0], slots[env, 1], out[env, 0]
        normal, tangent = strongest[_NORMAL:_TANGENT], strongest[_TANGENT:_END]
        result[:] = strongest
        result[_POS:_NORMAL] = net[_POS:_NORMAL]
        for start in (_FORCE, _TORQUE):
            result[start] = np.sum(net[start : start + 3] * normal)
            result[start + 1] = np.sum(net[start : start + 3] * tangent)
            result[start + 2] = np.sum(net[start : start + 3] * np.cross(normal, tangent))
