"""A jump is judged against the steps around it."""

import numpy as np
import pytest

from motrix_env_core.native import motion

pytestmark = pytest.mark.filterwarnings("error::motrix_env_core.native.motion.ClipWarning")


@pytest.fixture
def rows(humanoid):
    clip = humanoid[1]
    return np.hstack([clip.body_pos_w[:, 0], clip.body_quat_w[:, 0, [1, 2, 3, 0]], clip.joint_pos])


@pytest.fixture
def load(tmp_path, humanoid):
    def call(rows, fps=50):
        np.savetxt(tmp_path / "clip.csv", rows, delimiter=",")
        return motion.load_clip(tmp_path / "clip.csv", humanoid[0], fps=fps)

    return call


@pytest.mark.parametrize(
    ("frames", "named"),
    [(0, "0 to frame 1"), (40, "(39 to frame 40|40 to frame 41)"), (slice(40, None), "39 to frame 40"), (99, "98 to")],
)
def test_a_small_jump_of_the_base(load, rows, frames, named):
    rows[frames, 0] += 0.12
    with pytest.warns(motion.ClipWarning, match=rf"the base jumps by 0\.12\d? m from frame {named}"):
        load(rows)


def test_a_turn_of_the_base_and_a_joint_at_the_start(load, rows):
    turned, bent = rows.copy(), rows.copy()
    turned[40:, 3:7] = 0, 0, np.sin(0.25), np.cos(0.25)
    with pytest.warns(motion.ClipWarning, match=r"the base jumps by 0\.5\d* rad from frame 39 to frame 40"):
        load(turned)
    bent[0, 7 + 15] += 0.54
    with pytest.warns(motion.ClipWarning, match="left_shoulder_pitch_joint jumps .* from frame 0 to frame 1"):
        load(bent)


@pytest.mark.parametrize("frames", [2, 3, 5, 100])
def test_a_sprint_with_the_same_step_is_quiet(load, rows, frames):
    rows[:, 0] += 0.12 * np.arange(len(rows))
    assert load(rows[:frames]).num_frames == frames


def test_the_dance_starts_with_a_jump(data, g1_model):
    with pytest.warns(motion.ClipWarning, match="jumps by 0.116 m from frame 0 to frame 1"):
        motion.load_clip(data / "dance_isaac.npz", g1_model)


@pytest.mark.parametrize("name", ["B_Fence1.npz", "M_ShortMove13.npz", "../field/dance_102.npz"])
def test_fights_are_quiet_at_any_rate_until_a_frame_is_moved(data, g1_model, tmp_path, name):
    clip, path = motion.load_clip(data / name, g1_model), tmp_path / "clip.csv"
    rows = np.hstack([clip.body_pos_w[:, 0], clip.body_quat_w[:, 0, [1, 2, 3, 0]], clip.joint_pos])
    for stride in (2, 4):
        np.savetxt(path, rows[::stride], delimiter=",")
        motion.load_clip(path, g1_model, fps=clip.fps / stride)
    rows[0, 0] += 0.12
    np.savetxt(path, rows, delimiter=",")
    with pytest.warns(motion.ClipWarning, match="from frame 0 to frame 1"):
        motion.load_clip(path, g1_model, fps=clip.fps)
