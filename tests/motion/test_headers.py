"""A table's heading decides its columns. It loads as the clean file does, or is refused."""

import warnings

import numpy as np
import pytest

from motrix_env_core.native import motion, sim
from tests.oracles import formulas as f

pytestmark = pytest.mark.filterwarnings("error::motrix_env_core.native.motion.ClipWarning")
BASE = ["root_x", "root_y", "root_z", "root_qx", "root_qy", "root_qz", "root_qw"]


class Kick:
    """The first second of a real table."""

    def __init__(self, data, model, folder):
        self.model, self.path = model, folder / "clip.csv"
        self.rows = np.loadtxt(data / "M_ShortMove13.csv", delimiter=",")[150:210]
        self.joints = [model.joint(index).name for index in range(1, 30)]
        self.clean = self.load([], self.rows)

    def load(self, heading, rows, delimiter=",", **options):
        lines = [line if isinstance(line, str) else delimiter.join(line) for line in heading]
        lines += [delimiter.join(map(str, row)) for row in np.asarray(rows, object).tolist()]
        self.path.write_text("\n".join(lines), encoding="utf-8")
        return motion.load_clip(self.path, self.model, **{"fps": 60, **options})

    def check(self, *arguments, **options):
        clip = self.load(*arguments, **options)
        assert clip.fps == 60
        np.testing.assert_allclose(clip.joint_pos, self.clean.joint_pos, atol=1e-6)
        np.testing.assert_allclose(clip.body_pos_w, self.clean.body_pos_w, atol=1e-5)


@pytest.fixture
def kick(data, g1_model, tmp_path):
    return Kick(data, g1_model, tmp_path)


SWAPPED = np.r_[0:7, 13:19, 7:13, 19:36]
TIMES = np.arange(60)[:, None] / 60


def test_swapped_legs_under_a_row_of_units_or_numpys_header(kick):
    names = np.array(BASE + kick.joints)[SWAPPED]
    kick.check([names, ["m"] * 3 + ["-"] * 4 + ["rad"] * 29], kick.rows[:, SWAPPED])
    for delimiter in ", ":
        kick.check(["# " + " ".join(names)], kick.rows[:, SWAPPED], delimiter)


@pytest.mark.parametrize("order", [np.r_[7:36, 0:7], np.r_[0, 2, 1, 3:36], np.r_[0:3, 5, 6, 3, 4, 7:36]])
def test_the_base_is_found_by_its_labels(kick, order):
    kick.check([np.array(BASE + kick.joints)[order]], kick.rows[:, order])


@pytest.mark.parametrize(
    ("label", "times"), [("time", TIMES), ("t (ms)", (1e3 * TIMES).round()), ("Time [s]", TIMES.round(3) + 1.7e9)]
)
def test_a_time_column_gives_the_rate(kick, label, times):
    heading, rows = [[label, *BASE, *kick.joints]], np.hstack([times, kick.rows])
    kick.check(heading, rows, fps=None)
    kick.check(heading, rows)
    with pytest.raises(motion.ClipError, match="not the 30 given"):
        kick.load(heading, rows, fps=30)
    with pytest.raises(motion.ClipError, match="do not rise evenly"):
        kick.load(heading, np.delete(rows, [20, 21], axis=0), fps=None)


def test_pandas_index_and_columns_of_text(kick):
    rows = [[index, *row, "take 1"] for index, row in enumerate(kick.rows.tolist())]
    kick.check([["", *BASE, *kick.joints, "note"]], rows)


def test_degrees_and_centimetres_in_the_header(kick):
    labels = [*(f"{name} [cm]" for name in BASE[:3]), *BASE[3:], *(f"{name} (deg)" for name in kick.joints)]
    kick.check([labels], kick.rows * np.r_[[100] * 3, [1] * 4, [180 / np.pi] * 29])


def test_bones_seed_loads_and_other_euler_angles_are_refused(kick):
    x, y, z, w = kick.rows[:, 3:7].T
    roll, yaw = (
        np.arctan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)),
        np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)),
    )
    angles = np.degrees(np.column_stack([roll, np.arcsin(2 * (w * y - z * x)), yaw, kick.rows[:, 7:]]))
    rows, joints = (
        np.column_stack([np.arange(60), 100 * kick.rows[:, :3], angles]),
        [f"{name}_dof" for name in kick.joints],
    )
    kick.check(
        [["Frame", *(f"root_{kind}{axis}" for kind in ("translate", "rotate") for axis in "XYZ"), *joints]], rows
    )
    with pytest.raises(motion.ClipError, match="Euler angles"):
        kick.load([["Frame", *BASE[:3], "roll", "pitch", "yaw", *joints]], rows)


@pytest.mark.parametrize(
    "heading",
    [
        lambda names: [names[1:]],
        lambda names: [[*names[:7], *(f"{name}_vel" for name in names[7:])]],
        lambda names: [[*names[:7], *(f"{name} (rad/s)" for name in names[7:])]],
        lambda names: [[*names[:-1], names[-2]]],
        lambda names: [[f"object_{name}" for name in names[:7]] + names[7:]],
        lambda names: [f"# column {index}: {name}" for index, name in enumerate(names)],
        lambda names: [[chr(0x4E00 + index) for index in range(36)]],
    ],
)
def test_names_that_cannot_be_matched_are_never_skipped(kick, heading):
    lines = heading(BASE + kick.joints)
    with pytest.raises(motion.ClipError):
        kick.load(lines, kick.rows)
    kick.check(lines, kick.rows, joint_order="model")


def test_a_title_is_not_a_header(kick):
    kick.check(
        ["# A kick with the left knee, recorded in 2024 and retargeted to the G1, 29 joints at 60 fps"], kick.rows
    )


SPELLINGS = [
    str,
    str.upper,
    lambda s: s.replace("_", " ").title(),
    lambda s: s.title().replace("_", ""),
    "robot/{}".format,
]
BASES = [
    BASE,
    [*"xyz", "qx", "qy", "qz", "qw"],
    [f"pelvis_pos_{a}" for a in "xyz"] + [f"pelvis_rot.{a}" for a in "xyzw"],
    [*"abcdefg"],
]


@pytest.mark.sweep
def test_random_headings_load_equal_or_are_refused(kick):
    loaded = 0
    for random in map(np.random.default_rng, range(300)):

        def pick(choices, random=random):
            return choices[random.integers(len(choices))]

        decorate, spell = pick(["{}", "{}", "{}_dof", "dof_pos.{}", "{}_target"]).format, pick(SPELLINGS)
        labels = [*pick(BASES), *(decorate(name.removesuffix(pick(["", "_joint"]))) for name in kick.joints)]
        (length, per_metre), (angle, per_radian) = (
            pick([("m", 1), ("mm", 1000)]),
            pick([("rad", 1), ("deg", 180 / np.pi), ("°", 180 / np.pi)]),
        )
        units = [length] * 3 + [""] * 4 + [angle] * 29
        columns = list((kick.rows * np.r_[[per_metre] * 3, [1] * 4, [per_radian] * 29]).T)
        for extra in ("frame", "root_lin_vel_x", "left_knee_joint_vel", "object_pos_x", "contact", "left_knee_joint"):
            if random.random() < (0.05 if extra in kick.joints else 0.4):
                noise = random.normal(size=60)
                labels, units = [*labels, extra], [*units, ""]
                columns = [*columns, np.arange(60) if extra == "frame" else noise]
        order, delimiter = random.permutation(len(labels)), pick(",;\t")
        labels, units = [spell(labels[index]) for index in order], [units[index] for index in order]
        heading = pick(
            [
                [labels, units],
                [units, labels],
                [[f"{label} [{unit}]" if unit else label for label, unit in zip(labels, units, strict=True)]],
                ["# " + ", ".join(f"{label} ({unit})" for label, unit in zip(labels, units, strict=True))],
                [labels[:-1], units],
            ]
        )
        try:
            kick.check([*pick([[], ["Take 3", ""]]), *heading], np.array(columns)[order].T, delimiter)
        except motion.ClipError:
            continue
        loaded += 1
    assert loaded > 100


def test_the_env_takes_a_table_with_its_rate(data, g1_model):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        env = sim.TrackingEnv(g1_model, data / "M_ShortMove13.csv", 1, fps=60, resample_fps=50)
    assert env.clip.fps == 50 and f.distance(env.clip.body_pos_w[0, 0], 0) > 0.5
