"""Frame numbers, times and notes beside a table's poses."""

import csv

import numpy as np
import pytest

from motrix_env_core.native import motion

pytestmark = pytest.mark.filterwarnings("error::motrix_env_core.native.motion.ClipWarning")
BASE = ["x", "y", "z", "qw", "qx", "qy", "qz"]
FRAMES = np.arange(100)


@pytest.fixture
def load(tmp_path, humanoid):
    model, clip = humanoid
    rows = np.hstack([clip.body_pos_w[:, 0], clip.body_quat_w[:, 0], clip.joint_pos]).tolist()

    def call(columns, fps=50, place=0, **dialect):
        table = [[*BASE, *clip.joint_names], *rows]
        extras = [list(columns), *zip(*columns.values(), strict=True)]
        with (tmp_path / "clip.csv").open("w", newline="") as file:
            lines = ([*row[:place], *extra, *row[place:]] for row, extra in zip(table, extras, strict=True))
            csv.writer(file, **dialect).writerows(lines)
        loaded = motion.load_clip(tmp_path / "clip.csv", model, fps=fps)
        np.testing.assert_array_equal(loaded.joint_pos, clip.joint_pos)
        return loaded

    return call


def with_cell(cells, row, value):
    return [value if index == row else cell for index, cell in enumerate(cells)]


@pytest.mark.parametrize(
    ("label", "values", "words"),
    [
        ("frame", FRAMES[::-1], "line 3 has 98 after 99"),
        ("Frame Number", FRAMES + 10 * (FRAMES >= 40), "line 42 has 50 after 39"),
        ("frame_idx", with_cell(FRAMES, 40, 39), "line 42 has 39 after 39"),
        ("time", (FRAMES + 10 * (FRAMES >= 40)) / 50, "line 42 has 1 after 0.78"),
        ("time", with_cell(FRAMES / 50, 0, np.nan), "line 3 has 0.02 after nan"),
    ],
)
def test_frames_and_times_that_do_not_rise_evenly_name_the_line(load, label, values, words):
    with pytest.warns(motion.ClipWarning, match=f"do not rise evenly .{words}"):
        load({label: values})


@pytest.mark.parametrize("label", ["time", "frame"])
@pytest.mark.parametrize("row", [0, 40])
def test_an_empty_time_or_frame_is_named(load, label, row):
    with pytest.raises(motion.ClipError, match=f"line {row + 2}, column 1: expected a number"):
        load({label: with_cell(FRAMES / 50, row, "")}, fps=25)


@pytest.mark.parametrize("values", [FRAMES + 1080, 2 * FRAMES, ["world"] * 100, [0] * 100])
def test_sound_frame_columns_are_quiet(load, values):
    assert load({"frame_id": values, "time": FRAMES / 50}, fps=None).fps == 50


@pytest.mark.parametrize("note", ["take 2; left foot", "take 2\nleft foot", 'a "b",\r\n\r\n# 1|2\t3', '5" heel'])
@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(("row", "place", "quoting"), [(40, 36, csv.QUOTE_MINIMAL), (0, 0, csv.QUOTE_NONNUMERIC)])
def test_a_note_may_hold_any_text(load, note, delimiter, row, place, quoting):
    notes = with_cell([""] * 100, row, f"{note} 20260101 123456789 123456789")
    assert load({"notes": notes}, place=place, delimiter=delimiter, quoting=quoting).num_frames == 100


def test_lines_are_counted_through_a_note(load):
    with pytest.raises(motion.ClipError, match="line 43, column 1"):
        load({"time": with_cell(FRAMES / 50, 40, "?"), "notes": with_cell([""] * 100, 3, "a\nb")})


@pytest.mark.parametrize("closing_row", [41, 50, None])
def test_a_stray_quote_hides_no_rows(load, closing_row):
    notes = with_cell(with_cell([""] * 100, 40, '"'), closing_row, '"')
    with pytest.raises(motion.ClipError, match=r"line 42: .*quote is not closed"):
        load({"notes": notes}, place=36, quoting=csv.QUOTE_NONE, quotechar=None)
