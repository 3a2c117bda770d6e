"""The entry points of hosts.lanes, from a user's own njit code."""

import shutil
from pathlib import Path

import numba
import numpy as np
import pytest

from motrix_env_core.native.hosts import lanes
from tests.api.surface import module_lines
from tests.process import ROOT, python


@numba.njit(parallel=True)
def orientation_rewards(reference, actual):
    out = np.empty(len(reference))
    for env in numba.prange(len(out)):
        out[env] = lanes.orientation_reward(reference[env], actual[env], 2.0)
    return out


@numba.njit
def subset(reference, actual, ids):
    return lanes.subset_squared_distance(reference, actual, ids)


@pytest.mark.parametrize("bodies", [1, 7, 14, 17, 33])
def test_orientation_follows_the_hosts_asin_form(bodies):
    # not of unit length, where the asin and atan2 forms part
    reference, actual = np.random.default_rng(bodies).uniform(-0.45, 0.45, (2, 50, bodies, 4)).astype(np.float32)
    actual[3, -1, 0], reference[4] = np.nan, 9 * reference[4]
    (u, w), (v, z) = ((q[..., :3].astype(float), q[..., 3:]) for q in (reference, actual))
    angles = 2 * np.arcsin(np.minimum(np.linalg.norm(z * u - w * v - np.cross(u, v), axis=-1), 1))
    np.testing.assert_allclose(
        orientation_rewards(reference, actual), np.exp(-np.mean(angles**2, axis=1) / 4), atol=1e-5
    )


def test_long_subsets_with_negative_ids():
    a, b = np.random.default_rng(0).normal(size=(2, 20, 3)).astype(np.float32)
    ids = np.arange(-20, 17)
    np.testing.assert_allclose(subset(a, b, ids), np.sum((a - b)[ids] ** 2), rtol=2e-6)


@pytest.mark.parametrize("width", [3, 4, 6])
def test_contacts_read_the_first_three_numbers_of_a_row(isa, width):
    for links in range(35):
        forces = np.random.default_rng(links).normal(size=(links, width)).astype(np.float32)
        assert lanes.contact_count(forces, 1.5) == np.sum(np.linalg.norm(forces[:, :3], axis=1) > 1.5)


@pytest.mark.parametrize("call", [subset, subset.py_func])
def test_bad_rows_are_refused(call):
    rows, ids = np.zeros((6, 3), np.float32), np.array([1])
    with pytest.raises(IndexError, match="body_ids"):
        call(rows, rows, np.array([6]))
    with pytest.raises(ValueError, match="one shape"):
        call(rows, rows[:5], ids)
    with pytest.raises(ValueError, match="packed"):
        call(rows[::2], rows[:3], ids)
    with pytest.raises((TypeError, numba.TypingError), match="float32"):
        call(rows.astype(float), rows, ids)


def test_names_and_signatures_are_those_released():
    assert module_lines(".hosts.lanes") == (ROOT / "tests/api/lanes.txt").read_text().splitlines()


def test_the_joint_and_vector_entry_points_follow_their_formulas(isa):
    for count in (1, 5, 16, 29):
        a, b, weights = np.random.default_rng(count).normal(size=(3, count)).astype(np.float32)
        reach, (p, q) = np.abs(b), np.random.default_rng(0).normal(size=(2, count, 3)).astype(np.float32)
        pairs = [
            (lanes.squared_distance(a, b), np.sum((a - b) ** 2)),
            (lanes.weighted_squared_distance(a, b, weights), np.sum(weights * (a - b) ** 2)),
            (lanes.soft_limit_penalty(a, -reach, reach, 0.9, 5), min(np.maximum(abs(a) - 0.9 * reach, 0).sum(), 5)),
            (lanes.largest_limit_excess(a, -reach, reach), max((abs(a) - reach).max(), 0)),
            (lanes.largest_magnitude(a), abs(a).max()),
            (lanes.vector_reward(p, q, 2), np.exp(-np.sum((p - q) ** 2) / (4 * count))),
            (lanes.height_error(p[0], q[0]), abs(p[0, 2] - q[0, 2])),
        ]
        np.testing.assert_allclose(*zip(*pairs, strict=True), rtol=1e-5, atol=1e-6)


USER = """
import numba, numpy as np
from motrix_env_core.native.hosts.lanes import squared_distance

@numba.njit(cache=True)
def term(a, b):
    return squared_distance(a, b)

print(term(np.ones(9, np.float32), np.zeros(9, np.float32)), len(term.stats.cache_hits))
"""


def upgrade(folder, *edits):
    """Code that takes our package from an edited copy, as an upgrade would."""
    shutil.copytree(Path(lanes.__file__).parents[1], folder / "native")
    path = folder / "native/hosts/lanes.py"
    for old, new in edits:
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
    return f"import motrix_env_core; motrix_env_core.__path__ = [{str(folder)!r}]\n"


def test_a_users_cached_function_outlives_our_comments_and_refuses_to_run_stale(tmp_path):
    (tmp_path / "user.py").write_text(USER)
    assert python("import user", cwd=tmp_path).stdout.split() == ["9.0", "0"]
    reworded = upgrade(tmp_path / "a", ("the action rate", "reworded"), ("__all__", "# a comment\n__all__"))
    assert python(reworded + "import user", cwd=tmp_path).stdout.split() == ["9.0", "1"]
    changed = upgrade(tmp_path / "b", ("a, b, a.size)", "b, a, a.size)"))
    assert "cached with another release" in python(changed + "import user", cwd=tmp_path, ok=False).stderr


def test_a_function_cached_through_the_first_releases_helper_module_asks_for_a_new_cache(tmp_path):
    """Loading a cached function imports the module of each function that was inlined into it."""
    (tmp_path / "user.py").write_text(USER)
    released = upgrade(
        tmp_path / "released",
        ("a, b, a.size)", "a, b, _size(a))"),
        ("__all__", "from ._guarded_lanes import size as _size\n__all__"),
    )
    helper = "from ._entry_points import inlined\n@inlined\ndef size(a):\n    return a.size\n"
    (tmp_path / "released/native/hosts/_guarded_lanes.py").write_text(helper)
    entry_points = tmp_path / "released/native/hosts/_entry_points.py"
    entry_points.write_text(entry_points.read_text().replace("._guarded_lanes", "._unused"))
    assert python(released + "import user", cwd=tmp_path).stdout.split() == ["9.0", "0"]
    assert "cached with another release" in python("import user", cwd=tmp_path, ok=False).stderr
