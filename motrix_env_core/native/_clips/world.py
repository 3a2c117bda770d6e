"""Checks a clip against the world: which way is up, the floor, and the order of the base's quaternion."""

import numpy as np

from .._model import rotations
from .._model.robot import Robot
from .._types import Array
from .clip import Clip
from .ground import ground_heights

_SAMPLED_FRAMES = 400
_GROUND_ALLOWANCE_M = 0.03


class World:
    """Some frames of a clip, each with one a moment later, as points on the robot: its links' and shapes' centres."""

    def __init__(self, clip: Clip, robot: Robot) -> None:
        lag = int(np.clip(round(0.04 * clip.fps), 1, clip.num_frames - 1))
        first = np.unique(np.linspace(0, clip.num_frames - 1 - lag, _SAMPLED_FRAMES).astype(int))
        self._seconds, frames = lag / clip.fps, np.array([first, first + lag])
        pos, quat = clip.body_pos_w[frames].astype(float), clip.body_quat_w[frames].astype(float)
        model = robot.model
        geoms = np.flatnonzero(np.isin(model.geom_bodyid, robot.bodies))
        owners = np.searchsorted(robot.bodies, model.geom_bodyid[geoms])
        centres = pos[:, :, owners] + rotations.rotate(quat[:, :, owners], model.geom_pos[geoms])
        self._points = np.concatenate([pos, centres], axis=2)
        self._reach = np.r_[np.zeros(len(robot.bodies)), model.geom_rbound[geoms]]
        self._base_pos, self._base_quat = pos[:, :, :1], quat[:, :, :1]
        lowest = self._points[0, np.arange(len(first)), self._points[0, :, :, 2].argmin(axis=1)]
        self._ground = ground_heights(model, np.column_stack([lowest[:, :2], pos[0, :, 0, 2]]))
        self._size = float(np.median(np.linalg.norm(np.ptp(self._points[0], axis=1), axis=1)))
        self._own_up = rotations.rotate(rotations.conjugate(model.qpos0[robot.qpos_columns[3:7]]), np.eye(3)[2])
        self._has_limbs = len(robot.joints) > 0 and self._size > 0

    def defect(self) -> str | None:
        """A sentence on how the clip is misplaced in a z-up world or on the model's ground, or None.

        It names the likeliest cause alone: a clip on its side is also under the floor.
        """
        height = float(np.median(self._base_pos[..., 2]))
        if height > 20 * max(self._size, 0.1):
            return f"the base is {height:.3g} above the ground: is its position in metres?"
        if not self._has_limbs:
            return None
        if axis := self._other_way_up():
            return f"the robot stands along {axis}, and MuJoCo's world is z-up: turn the clip"
        if self.fits_another_order():
            return (
                "the feet would stay on the floor if the base's quaternion were in the other order, wxyz for xyzw or "
                "the reverse: for a CSV file, give quaternion_order= (--quaternion-order)"
            )
        heights = self._points[..., 2] - self._ground[:, None]
        depth, gap = -np.median(heights.min(axis=2)), (heights - self._reach).min()
        ground, lowest = np.median(self._ground), np.median(self._points[..., 2].min(axis=2))
        if abs(ground) > _GROUND_ALLOWANCE_M and abs(lowest) < abs(depth):
            side = "inside" if ground > 0 else "above"
            return f"the clip stands on a floor at 0, so the robot starts {abs(ground):.2g} m {side} the model's ground"
        if depth > 0.08 * self._size:
            return f"the robot is {depth:.2g} m into the floor for half of the clip"
        if gap > 0.15 * self._size:
            return f"the robot never comes within {gap:.2g} m of the floor"
        return None

    def _other_way_up(self) -> str | None:
        """A crawl is also level, but it is the floor that it keeps to."""
        up = rotations.rotate(self._base_quat, self._own_up).mean(axis=(0, 1, 2))
        axis = int(np.abs(up).argmax())
        off, off_the_floor = (
            np.percentile(np.abs(heights.min(axis=2)), 75)
            for heights in (self._points[..., axis] * np.sign(up[axis]), self._points[..., 2])
        )
        stands = abs(up[axis]) > 0.7 and off < min(0.12 * self._size, off_the_floor)
        return f"{'-' if up[axis] < 0 else '+'}{'xyz'[axis]}" if stands else None

    def fits_another_order(self) -> bool:
        """Whether the feet would keep to the floor better with the base's quaternion in the other order.

        At some headings the wrong order is upright too, but its feet then slide as the base moves.
        """
        if not self._has_limbs:
            return False
        local = rotations.rotate(rotations.conjugate(self._base_quat), self._points - self._base_pos)
        off_the_floor, slip = self._footing(self._points)
        for shift in (1, -1):
            turned = rotations.rotate(np.roll(self._base_quat, shift, axis=-1), local) + self._base_pos
            other_off, other_slip = self._footing(turned)
            if other_slip < 0.75 * slip and other_off <= max(off_the_floor, 0.06):
                return True
            if other_slip <= slip and other_off < 0.04 and off_the_floor > 0.1:
                return True
        return False

    def _footing(self, points: Array) -> tuple[float, float]:
        """How far the lowest point is from the floor, and how fast the stillest one moves, in robot sizes."""
        off_the_floor = np.abs(points[..., 2].min(axis=2)).mean()
        slip = np.linalg.norm(points[1] - points[0], axis=2).min(axis=1).mean() / self._seconds
        return float(off_the_floor / self._size), float(slip / self._size + 5e-4)
