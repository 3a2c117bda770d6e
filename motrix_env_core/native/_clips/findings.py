"""What was measured on one file, and the defects that follow."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._model.robot import Robot
from .._types import Array
from . import velocities
from .clip import Clip, ClipError
from .jumps import find_jump
from .layout import COMPUTED, NEAR, OTHER_REVISION, Layout
from .world import World

# Retargeted clips graze their limits; degrees, or joints in the wrong order, go far past them.
LIMIT_ALLOWANCE = 0.2
# MuJoCo takes a larger number for a divergence.
_LARGEST_VALUE = 1e10


@dataclass
class Inspection:
    """A file's T finite frames as a clip of J joints and B bodies, with its stored velocities, and measurements."""

    clip: Clip
    family: str
    layout: Layout
    velocity_point: str | None
    non_finite_frames: list[int]
    kinematic_error: Array
    """(T, B): the gap between each body's stored and computed pose in each frame, in metres."""
    derived: dict[str, Array]
    """The velocities that the poses imply, keyed and shaped as the clip's own."""
    robot: Robot
    tolerance: float | None
    other_defects: dict[str, str]
    nearest: dict[str, Array]
    """As `derived`, but by whichever of central, backward and forward differences the file seems to have used."""

    @classmethod
    def of_computed(
        cls, clip: Clip, family: str, layout: Layout, non_finite: list[int], robot: Robot, defects: dict[str, str]
    ) -> "Inspection":
        """For a file with no body poses or velocities, which leaves none to measure."""
        derived = {key: getattr(clip, key) for key in velocities.VELOCITY_KEYS}
        no_error = np.zeros(clip.body_pos_w.shape[:2])
        return cls(clip, family, layout, None, non_finite, no_error, derived, robot, None, defects, derived)

    @property
    def has_body_poses(self) -> bool:
        """Whether the file stores the bodies' poses and velocities, so that they could be measured."""
        return self.layout.body_order != COMPUTED

    @functools.cached_property
    def frames_in_file(self) -> Array:
        """(T,): each frame's number before the non-finite ones were left out."""
        return np.delete(np.arange(self.clip.num_frames + len(self.non_finite_frames)), self.non_finite_frames)

    @functools.cached_property
    def limit_excess(self) -> Array:
        """(T, J): how far each joint is outside its range in each frame."""
        return np.asarray(np.abs(self.clip.joint_pos - np.clip(self.clip.joint_pos, *self.robot.joint_limits.T)))

    @functools.cached_property
    def disagreements(self) -> dict[str, float]:
        """For each velocity array, the worst body's or joint's error as a share of the speed that the poses imply."""
        return {
            key: velocities.worst_disagreement(getattr(self.clip, key), value) for key, value in self.nearest.items()
        }

    @functools.cached_property
    def wrong_time_scale(self) -> float | None:
        """The factor between stored and implied joint velocities if that is all that parts them, else None."""
        return velocities.wrong_time_scale(self.clip.joint_vel, self.nearest["joint_vel"])

    def wrong_velocities(self) -> list[str]:
        """The names of the clip's velocity arrays that disagree with its poses."""
        if self.wrong_time_scale:
            return list(self.derived)
        return [key for key, share in self.disagreements.items() if share > velocities.DISAGREEMENT_LIMIT]

    def defects(self) -> dict[str, str]:
        """A sentence for each defect found, keyed by its kind, such as "velocities". Empty for a sound clip."""
        found = dict(self.other_defects)
        if self.non_finite_frames:
            found["non_finite"] = (
                f"NaN or infinity in {len(self.non_finite_frames)} frame(s), first frame {self.non_finite_frames[0]}"
            )
        found.update(self._kinematic_defect())
        if factor := self.wrong_time_scale:
            found["velocities"] = (
                f"stored velocities are {factor:.2f}x those of the poses at {self.clip.fps:g} fps: "
                f"was it recorded at {factor * self.clip.fps:.3g} fps?"
            )
        elif wrong := self.wrong_velocities():
            found["velocities"] = "stored velocities disagree with the poses: " + ", ".join(
                f"{key} is " + (f"{self.disagreements[key]:.0%} off" if getattr(self.clip, key).any() else "all zero")
                for key in wrong
            )
        if self.limit_excess.max(initial=0) > LIMIT_ALLOWANCE:
            frame, joint = np.unravel_index(self.limit_excess.argmax(), self.limit_excess.shape)
            found["joint_limits"] = (
                f"{self.clip.joint_names[joint]} is {self.limit_excess.max():.3g} past its limit "
                f"at frame {self.frames_in_file[frame]}"
            )
            if self.limit_excess.max() > 2 * np.pi:
                found["joint_limits"] += ": are the joints in degrees?"
        found.update(self._jump_defect())
        if misplaced := World(self.clip, self.robot).defect():
            found["world"] = misplaced
        return found

    def _kinematic_defect(self) -> dict[str, str]:
        frame, body = np.unravel_index(self.kinematic_error.argmax(), self.kinematic_error.shape)
        worst = self.kinematic_error[frame, body]
        where = (
            f"{self.clip.body_names[body]} is {worst:.3g} m off the model's forward kinematics "
            f"at frame {self.frames_in_file[frame]}"
        )
        if worst > (limit := self.tolerance or OTHER_REVISION):
            return {"kinematics": f"{where}, over the tolerance of {limit:g} m (tolerance=, --tolerance)"}
        if self.tolerance is None and worst > NEAR:
            return {"revision": f"{where}: was it made for another revision of the robot?"}
        return {}

    def _jump_defect(self) -> dict[str, str]:
        if not (jump := find_jump(self.clip)):
            return {}
        start, end = self.frames_in_file[jump.frame : jump.frame + 2]
        if jump.usual is not None and end > start + 1:  # the frames between them are reported as not finite
            return {}
        nearby = "" if jump.usual is None else f", and moves by {jump.usual:.2g} {jump.unit} a frame nearby"
        return {"jump": f"{jump.part} jumps by {jump.size:.3g} {jump.unit} from frame {start} to frame {end}{nearby}"}


def held_joints_defect(held: Sequence[str]) -> dict[str, str]:
    if not held:
        return {}
    return {"held_joints": f"it lacks {len(held)} of the model's joints, which hold their default: {', '.join(held)}"}


def finite_frames(arrays: dict[str, Array]) -> tuple[dict[str, Array], list[int]]:
    """Drop from arrays of shape (T, ...) the frames with NaN, infinity or a huge value, and list those frames."""
    frames = len(next(iter(arrays.values())))
    if frames < 2:
        raise ClipError(f"expected at least two frames, got {frames}")
    finite = np.all(
        [(np.abs(values) < _LARGEST_VALUE).all(axis=tuple(range(1, values.ndim))) for values in arrays.values()],
        axis=0,
    )
    if np.count_nonzero(finite) < 2:
        raise ClipError(f"NaN or infinity in {np.count_nonzero(~finite)} of its {frames} frames")
    if finite.all():
        return arrays, []
    return {key: values[finite] for key, values in arrays.items()}, np.flatnonzero(~finite).tolist()
