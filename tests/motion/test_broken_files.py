"""A broken file gets one line that names it and the cause. An untidy CSV reads like a clean one."""

import io
import pickle
import zipfile

import numpy as np
import pytest

from motrix_env_core.native import motion
from motrix_env_core.native._clips.clip import FRAME_KEYS


@pytest.fixture
def arrays(humanoid):
    return {"fps": 50, **{key: getattr(humanoid[1], key).copy() for key in FRAME_KEYS}}


def assert_refused(path, model, cause, **options):
    with pytest.raises(motion.ClipError, match=cause) as caught:
        motion.load_clip(path, model, **options)
    assert str(caught.value).startswith(str(path)) and "\n" not in str(caught.value)


def with_value(array, value):
    array[40, 2] = value
    return array


class Trap:
    def __reduce__(self):
        return pytest.fail, ("unpickled",)


DAMAGE = {
    "missing key joint_vel": lambda a: a.pop("joint_vel"),
    "mismatched lengths": lambda a: a.update(body_pos_w=a["body_pos_w"][1:]),
    "mismatched bodies": lambda a: a.update(body_quat_w=a["body_quat_w"][:, 1:]),
    "mismatched joints": lambda a: a.update(joint_vel=a["joint_vel"][:, 2:]),
    r"body_quat_w: expected shape": lambda a: a.update(body_quat_w=a["body_pos_w"]),
    "NaN or infinity in 1 frame.* 40": lambda a: with_value(a["body_lin_vel_w"], np.nan),
    "NaN or infinity in 100 of": lambda a: a["joint_pos"].fill(np.inf),
    "off the model's forward kinematics at frame 40": lambda a: with_value(a["body_pos_w"], 3),
    "at least two frames, got 1": lambda a: a.update({key: a[key][:1] for key in FRAME_KEYS}),
    "wrong robot.* 23 joints": lambda a: a.update({key: a[key][:, :23] for key in FRAME_KEYS[:2]}),
    "wrong robot or layout": lambda a: a.update(body_pos_w=1.2 * a["body_pos_w"]),
    "lacks 29 of the model's joints": lambda a: a.update(joint_names=[f"j{i}" for i in range(29)]),
    "pickled": lambda a: a.update(joint_vel=np.array([Trap()])),
    "positions in centimetres": lambda a: a.update(body_pos_w=100 * a["body_pos_w"]),
    "joints are in degrees": lambda a: a.update(joint_pos=np.degrees(a["joint_pos"])),
    "expected numbers": lambda a: a.update(fps="fifty"),
    "schema_version 1": lambda a: a.update(schema_version=2),
    **{
        f"fps: .*{shown}": lambda a, fps=fps: a.update(fps=fps)
        for shown, fps in (("0", 0), ("nan", np.nan), (r"1e\+300", 1e300), ("30, 50", [30, 50]))
    },
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damaged_archives(humanoid, arrays, tmp_path, cause):
    DAMAGE[cause](arrays)
    np.savez(tmp_path / "clip.npz", **arrays)
    assert_refused(tmp_path / "clip.npz", humanoid[0], cause)


@pytest.mark.parametrize("fps", [50, [50], [50.0]])
def test_the_forms_of_fps(humanoid, arrays, tmp_path, fps):
    np.savez_compressed(tmp_path / "clip.npz", **{**arrays, "fps": fps, "ignored": np.array([Trap()])})
    assert motion.load_clip(tmp_path / "clip.npz", humanoid[0]).fps == 50
    assert_refused(tmp_path / "clip.npz", humanoid[0], "stores 50 fps, not the 30", fps=30)


SUSPECT = {
    "body_lin_vel_w is .* off": lambda a: a["body_lin_vel_w"][:, -1].fill(0),
    "joint_vel is .* off": lambda a: a["joint_vel"][:, 3].fill(0),
    "recorded at 50 fps": lambda a: a.update(fps=60),
    "in metres": lambda a: np.add(a["body_pos_w"], [0, 0, 78], out=a["body_pos_w"], casting="unsafe"),
}


@pytest.mark.parametrize("cause", SUSPECT)
def test_defects_of_one_part_or_of_scale_give_a_warning(humanoid, arrays, tmp_path, cause):
    SUSPECT[cause](arrays)
    np.savez(tmp_path / "clip.npz", **arrays)
    with pytest.warns(motion.ClipWarning, match=cause):
        clip = motion.load_clip(tmp_path / "clip.npz", humanoid[0])
    for key in ("joint_vel", "body_lin_vel_w"):
        np.testing.assert_allclose(getattr(clip, key), getattr(humanoid[1], key) * clip.fps / 50, atol=1e-3)


@pytest.mark.parametrize("share", [0, 0.3, 0.999])
def test_truncated_archives(humanoid, arrays, tmp_path, share):
    path = tmp_path / "clip.npz"
    np.savez(path, **arrays)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    assert_refused(path, humanoid[0], "truncated")


@pytest.mark.parametrize(("frames", "cause"), [(10**9, "over the limit of 4 GiB"), (10**6, "joint_pos is truncated")])
def test_sizes_are_checked_from_the_headers(humanoid, arrays, tmp_path, frames, cause):
    del arrays["joint_pos"]
    np.savez(tmp_path / "clip.npz", **arrays)
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": (frames, 29)})
    with zipfile.ZipFile(tmp_path / "clip.npz", "a") as archive:
        archive.writestr("joint_pos.npy", header.getvalue())
    assert_refused(tmp_path / "clip.npz", humanoid[0], cause)


def test_a_failed_write_leaves_the_old_file(humanoid, tmp_path, monkeypatch):
    def fill_the_disk(file, **_):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    (tmp_path / "clip.npz").write_text("old")
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError, match=r"No space.*clip\.npz"):
        motion.save_clip(tmp_path / "clip.npz", humanoid[1], "mjlab")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.fixture
def table(humanoid):
    clip = humanoid[1]
    rows = np.hstack([clip.body_pos_w[:, 0], np.roll(clip.body_quat_w[:, 0], -1, axis=1), clip.joint_pos])
    return "".join(",".join(f"{value:.9g}" for value in row) + "\n" for row in rows)


def by_row(text, change):
    return "".join(",".join(change(line.split(","))) + "\n" for line in text.splitlines())


UNTIDY = {
    "byte-order mark and CRLF": lambda text, _: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
    "UTF-16 with tabs": lambda text, _: text.replace(",", "\t").encode("utf-16"),
    "semicolons and decimal commas": lambda text, _: "sep=;\n" + text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text, _: by_row(
        text, lambda row: ['"' + cell.replace(".", ",") + '"' for cell in row]
    ),
    "a title in Windows-1252": lambda text, _: ("Übung; Versuch 2,,,\n\n" + text).encode("cp1252"),
    "empty rows and trailing commas": lambda text, _: text.replace("\n", ",\n,,,\n\n"),
    "spaces": lambda text, _: text.replace(",", "  "),
    "pandas' numbered header": lambda text, _: ",".join(map(str, range(36))) + "\n" + text,
    "joints by name, reversed": lambda text, names: by_row(
        f"x,y,z,qx,qy,qz,qw,{','.join(names)}\n{text}", lambda row: row[:7] + row[:6:-1]
    ),
    "joints by other spellings, reversed": lambda text, names: by_row(
        f"x,y,z,qx,qy,qz,qw,{','.join(name.replace('_joint', ' (rad)').title() for name in names)}\n{text}",
        lambda row: row[:7] + row[:6:-1],
    ),
    "numbered joints": lambda text, _: f"x,y,z,qx,qy,qz,qw,{','.join(f'q{i}' for i in range(29))}\n{text}",
    "a header that says wxyz": lambda text, names: by_row(
        f"x,y,z,qx,qy,qz,qw,{','.join(names)}\n{text}", lambda row: [*row[:3], row[6], *row[3:6], *row[7:]]
    ),
}


@pytest.mark.parametrize("form", UNTIDY)
def test_untidy_tables(humanoid, table, tmp_path, form):
    model, clip = humanoid
    content = UNTIDY[form](table, clip.joint_names)
    (tmp_path / "clip.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    loaded = motion.load_clip(tmp_path / "clip.csv", model, fps=50)
    for key in FRAME_KEYS:
        np.testing.assert_allclose(getattr(loaded, key), getattr(clip, key), atol=1e-4)


BROKEN = {
    "expected 36 columns .* got 37": lambda text: by_row(text, lambda row: ["7", *row]),
    "line 100: expected 36 columns": lambda text: text[:-60],
    "line 1, column 1: expected a number, got '#REF!'": lambda text: "#REF!" + text[text.index(",") :],
    "not a unit quaternion": lambda text: by_row(text, lambda row: [*row[:6], "0.5", *row[7:]]),
    "only if .* wxyz": lambda text: by_row(text, lambda row: [*row[:3], row[6], *row[3:6], *row[7:]]),
    "at least two frames, got 0": lambda text: "",
    "its header names the joints, but": lambda text: ",".join([*"xyzxyzw"] + ["L_hip", "R_hip"] * 14 + ["a\n"]) + text,
    "binary": lambda text: "PK\3\4\0",
}


@pytest.mark.parametrize("cause", BROKEN)
def test_broken_tables(humanoid, table, tmp_path, cause):
    (tmp_path / "clip.csv").write_text(BROKEN[cause](table))
    assert_refused(tmp_path / "clip.csv", humanoid[0], cause, fps=50)


def test_a_table_with_no_rate_names_the_flag(humanoid, table, tmp_path):
    (tmp_path / "clip.csv").write_text(table)
    assert_refused(tmp_path / "clip.csv", humanoid[0], "--fps")


@pytest.mark.parametrize("name", ["clip.npz", "clip.csv", "clip.pkl"])
def test_files_that_are_not_clips_are_named_for_what_they_are(humanoid, tmp_path, name):
    (tmp_path / name).write_text("version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n")
    assert_refused(tmp_path / name, humanoid[0], "Git LFS", fps=50)
    (tmp_path / name).write_bytes(pickle.dumps({"root_pos": Trap()}))
    assert_refused(tmp_path / name, humanoid[0], "a pickle", fps=50)


def test_pickled_names_are_left_out(humanoid, arrays, tmp_path):
    np.savez(tmp_path / "clip.npz", **arrays, joint_names=np.array([Trap()]))
    np.testing.assert_array_equal(motion.load_clip(tmp_path / "clip.npz", humanoid[0]).joint_pos, arrays["joint_pos"])


def test_the_limit_bounds_the_arrays_that_a_small_file_would_make(humanoid, tmp_path):
    (tmp_path / "clip.csv").write_text("0\n" * 3_000_000)
    assert_refused(tmp_path / "clip.csv", humanoid[0], "over the limit of 4 GiB", fps=50)


def test_running_out_of_memory_says_so(humanoid, arrays, tmp_path, monkeypatch):
    def exhaust(*arguments, **options):
        raise MemoryError

    np.savez(tmp_path / "clip.npz", **arrays)
    monkeypatch.setattr(np.lib.format, "read_array", exhaust)
    with pytest.raises(MemoryError, match=r"clip\.npz: out of memory"):
        motion.load_clip(tmp_path / "clip.npz", humanoid[0])


def test_rates_that_differ_by_rounding_are_one_rate(humanoid, arrays, tmp_path):
    for name, fps in (("a", 50), ("b", 1 / np.float32(0.02) + 1e-5)):
        np.savez(tmp_path / f"{name}.npz", **{**arrays, "fps": fps})
    assert motion.load_clip(tmp_path, humanoid[0], fps=50).clip_starts == (0, 100)
    assert motion.load_clip(tmp_path / "b.npz", humanoid[0], resample_fps=50).num_frames == 100
    motion.save_clip(tmp_path / "c.npz", motion.load_clip(tmp_path / "b.npz", humanoid[0]), "unilab")
