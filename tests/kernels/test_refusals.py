"""Each refusal of the kernel contract: its type, its message, and that nothing is written."""

import copy
import inspect
import pickle

import numpy as np
import pytest

from motrix_env_core.native import _core, kernels

from .awkward import ARRAY_CHANGES as CHANGE
from .calls import NAMES, all_calls

REWARD, ACTION, RELATIVE = (
    "reward_motion_body_pos_kernel",
    "joint_position_action_kernel",
    "update_motion_relative_state_kernel",
)
CASES = [
    (REWARD, "reference", CHANGE["list"], TypeError, "expected a NumPy array, got <class 'list'>"),
    (REWARD, "actual", CHANGE["f8"], TypeError, "expected dtype float32 like reference, got float64"),
    (REWARD, "actual", CHANGE["swapped bytes"], TypeError, "expected dtype float32 or float64, got >f4"),
    (REWARD, "out", CHANGE["f8"], TypeError, "float32"),
    (REWARD, "body_ids", CHANGE["?"], TypeError, "integer, got bool"),
    (
        REWARD,
        "reference",
        CHANGE["narrower"],
        ValueError,
        r"expected shape \(envs, bodies, 3\), got \(37, 14, 2\)",
    ),
    (REWARD, "out", CHANGE["shorter"], ValueError, r"expected shape \(37,\) to match reference, got \(36,\)"),
    (REWARD, "out", CHANGE["read-only"], ValueError, "writable"),
    (REWARD, "out", CHANGE["zero strides"], ValueError, "overlap"),
    (REWARD, "body_ids", lambda ids: ids + 1, IndexError, r"\[-14, 14\), got 14"),
    (REWARD, "body_ids", lambda ids: ids - 15, IndexError, "got -15"),
    *[(REWARD, "std", lambda _, std=std: std, ValueError, "positive") for std in (0, -1.0, np.nan, np.inf)],
    (REWARD, "std", str, TypeError, "number"),
    ("termination_anchor_pos_kernel", "out", CHANGE["i1"], TypeError, "bool"),
    ("termination_anchor_pos_kernel", "threshold", lambda _: np.nan, ValueError, "nan"),
    (RELATIVE, "anchor_body_idx", float, TypeError, "integer"),
    (RELATIVE, "anchor_body_idx", lambda _: 14, IndexError, "got 14"),
    (RELATIVE, "env_ids", lambda ids: ids + 1, IndexError, "got 37"),
    (ACTION, "actions", CHANGE["narrower"], ValueError, r"\(37, 29\).* got \(37, 28\)"),
    (ACTION, "out", CHANGE["narrower"], ValueError, r"\(37, 29\), got \(37, 28\)"),
    (ACTION, "action_scales", CHANGE["f8"], TypeError, "float32"),
    (ACTION, "action_ptr", lambda cursor: cursor + 1, IndexError, "3 slots, got 3"),
    (ACTION, "action_ptr", CHANGE["read-only"], ValueError, "writable"),
    (ACTION, "delay_steps", lambda delays: np.r_[delays[:-1], 3], ValueError, r"\[0, 3\), got 3 at 36"),
    (ACTION, "delay_steps", lambda delays: np.r_[delays[:-1], -1], ValueError, "got -1"),
    ("reset_action_queue_kernel", "env_ids", lambda ids: ids + 1, IndexError, "got 37"),
]


@pytest.mark.parametrize(("name", "key", "change", "error", "message"), CASES)
def test_refusal(name, key, change, error, message):
    call = all_calls()[name]
    call.arguments[key] = change(call.arguments[key])
    before = copy.deepcopy(call.arguments)
    with pytest.raises(error, match=f"^{name}: {key}: .*{message}"):
        call.run()
    np.testing.assert_equal(call.arguments, before)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"columns": np.zeros(29, int)}, ValueError),
        ({"columns": np.arange(1, 30)}, IndexError),
        ({"raw_lower": 1, "raw_upper": 0}, ValueError),
        ({"fill": np.zeros(37)}, TypeError),
        ({"out": None}, TypeError),
        ({"colums": None}, TypeError),
    ],
)
def test_bad_keywords(options, error):
    arguments = all_calls()[ACTION].arguments
    with pytest.raises(error, match=next(iter(options))):
        kernels.joint_position_action_kernel(*arguments.values(), **options)
    np.testing.assert_equal(arguments, all_calls()[ACTION].arguments)


def test_overlap_is_refused_but_columns_of_one_arena_are_not():
    arena, ids = np.zeros((8, 20), np.float32), np.arange(2)
    reference, actual = arena[:, :6].reshape(8, 2, 3), arena[:, 7:19].reshape(8, 2, 6)[..., :3]
    for column in range(20):
        if column in (6, 10, 11, 12, 16, 17, 18, 19):
            kernels.reward_motion_body_pos_kernel(reference, actual, ids, 1.0, arena[:, column])
            assert (arena[:, column] == 1).all()
        else:
            with pytest.raises(ValueError, match=r"out: .* overlaps (reference|actual)"):
                kernels.reward_motion_body_pos_kernel(reference, actual, ids, 1.0, arena[:, column])


@pytest.mark.parametrize("name", NAMES)
def test_the_documented_names_work_as_keywords(name):
    call, function = all_calls()[name], getattr(_core, name)
    assert list(call.arguments) == list(inspect.signature(function).parameters)[: len(call.arguments)]
    expected = call.expected()
    function(**{**{key: None for key in inspect.signature(function).parameters}, **call.arguments})
    call.compare([call.arguments[key] for key in call.outputs], expected)
    with pytest.raises(TypeError, match="missing argument"):
        function(*list(call.arguments.values())[:-1])


def test_a_refusal_has_a_type_of_its_own_beside_the_usual_one():
    rows, out = np.zeros((4, 2, 3), np.float32), np.zeros(4, bool)
    for usual, arguments in (
        (TypeError, (None, rows, 0)),
        (ValueError, (rows[1:], rows, 0)),
        (IndexError, (rows, rows, 2)),
    ):
        with pytest.raises(usual) as caught:
            _core.termination_anchor_pos_kernel(*arguments, 0.1, out)
        assert isinstance(pickle.loads(pickle.dumps(caught.value)), _core.Refusal)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_the_scan_finds_one_number_that_is_not_finite_in_any_layout(value):
    whole = np.full((7, 37), np.finfo(np.float32).max, np.float32)
    for view in (whole, whole.T, whole[::-2, 3:], whole[:, 5], whole[:, ::3], whole.reshape(7, 1, 37)):
        assert _core.all_finite(view) and _core.all_finite(view[:0])
        for index in np.ndindex(view.shape):
            view[index] = value
            assert not _core.all_finite(view)
            view[index] = 0
    for other in (whole.astype(float), whole.tolist(), whole.astype(">f4"), np.zeros((3, 3, 3), np.float32)[:, ::2]):
        with pytest.raises(_core.Refusal):
            _core.all_finite(other)
