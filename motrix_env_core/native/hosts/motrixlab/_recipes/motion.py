"""WBT's motion command, with one clip or several, and the robot as its terms compare it with the clip."""

from typing import Any

from ...._program import Operand, Run
from ..._report import Mismatch
from .._scene import FRAME, RANDOM_STATE, Scene, Usual

_MOTION = "commands.motion"
_SIM_KEYS = {"pos": "pos", "quat": "quat", "lin_vel": "linear_velocity", "ang_vel": "angular_velocity"}
_TARGETS = {"pos": "target_body_position_relative", "quat": "target_body_orientation_relative"}


def _on_the_clip(s: Scene, quantity: str) -> Usual:
    table = s.value(f"{_MOTION}.clip.tracked_bodies_{quantity}_w")
    return lambda frames: table[frames]


def robot(s: Scene, quantity: str) -> Run:
    """The tracked bodies' "pos", "quat", "lin_vel" or "ang_vel"."""
    return s.sim(f"tracked_body_{_SIM_KEYS[quantity]}", _on_the_clip(s, quantity))


def anchor(s: Scene, quantity: str) -> Run:
    return robot(s, quantity)[int(s.value(f"{_MOTION}.reference_index"))]


def reference(s: Scene, quantity: str) -> Run:
    """The clip's anchor."""
    return s.clip(f"reference_body_{quantity}_w")


def target(s: Scene, quantity: str) -> Run:
    return s.state(f"{_MOTION}.{_TARGETS[quantity]}", _on_the_clip(s, quantity))


def _require_name(s: Scene) -> None:
    if s.term.name != "motion":
        raise Mismatch('we follow one clip command, under the name "motion"')


def update(s: Scene, cfg: Any) -> None:
    _require_name(s)
    anchors = reference(s, "pos"), reference(s, "quat"), anchor(s, "pos"), anchor(s, "quat")
    bodies = s.clip("tracked_bodies_pos_w"), s.clip("tracked_bodies_quat_w")
    s.emit("align_bodies", *anchors, *bodies, into=(target(s, "pos"), target(s, "quat")))


def _frame_count(s: Scene) -> int:
    return len(s.value(f"{_MOTION}.clip.joint_pos"))


def _is_sequential(s: Scene) -> bool:
    return s.has(f"{_MOTION}.sequential_clips") and bool(s.value(f"{_MOTION}.sequential_clips"))


def _sample(s: Scene, when: Operand) -> None:
    cdf, at_zero = s.state(f"{_MOTION}.sampling_cdf"), s.value(f"{_MOTION}.start_at_timestep_zero_prob")
    s.emit("sample_frame", s.state(FRAME), s.state(RANDOM_STATE), cdf, _frame_count(s), at_zero, when)


def _request_reset(s: Scene, when: Run) -> None:
    flag = s.state("sim_reset_requested")
    s.apply("to_flag", s.apply("any_flag", flag) + when, into=flag)


def advance(s: Scene, cfg: Any) -> None:
    _require_name(s)
    frame, final, holds = s.state(FRAME), _frame_count(s) - 1, s.value(f"{_MOTION}.hold_at_clip_end")
    ended = s.apply("reached", frame, s.clip("frame_clip_end") if s.has(f"{_MOTION}.clip.frame_clip_end") else final)
    s.apply("to_flag", ended, into=s.state(f"{_MOTION}.clip_ended"))
    if _is_sequential(s):
        at_the_end = s.apply("reached", frame, final)
        s.emit("count_unless", frame, at_the_end)
        if not holds:
            s.emit("rewind_where", frame, at_the_end)
        _request_reset(s, ended - at_the_end if holds else ended)
        return
    s.emit("count_unless", frame, ended)
    if not holds:
        _sample(s, ended)
        _request_reset(s, ended)


def reset_env(s: Scene, cfg: Any) -> None:
    _require_name(s)
    if not _is_sequential(s):
        _sample(s, 1)


RECIPES = {
    "motrix_envs.locomotion.wbt.mdp.command": {
        "WbtMotionCommandCfg.update": update,
        "WbtMotionCommandCfg.advance": advance,
        "WbtMotionCommandCfg.reset_env": reset_env,
    },
}
