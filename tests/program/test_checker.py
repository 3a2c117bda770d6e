"""What C refuses when a program is made, and when it is called."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from motrix_env_core.native import _core
from motrix_env_core.native._program import ARRAY_OPERATIONS, Builder, Instruction
from tests.kernels.awkward import at_guard_page

from .calls import operation_call
from .random_programs import run_random_program


def with_item(items, index, value):
    return (*items[:index], value, *items[index + 1 :])


@pytest.mark.parametrize("name", ARRAY_OPERATIONS)
def test_each_operand_is_held_to_its_declaration(name):
    _, slots, (row, *_) = operation_call(name, items=5).builder().describe()
    runs = row[1]

    def refused(match, slots=slots, runs=runs):
        with pytest.raises(ValueError, match=match):
            _core.make_program(name, slots, ((name, runs),))

    refused("a run for each operand", runs=runs[:-1])
    for index, (spec, (slot, _, count)) in enumerate(zip(ARRAY_OPERATIONS[name], runs, strict=True)):
        where = f"instruction 0, {name}: {spec.name}: expected "
        for run in ((slot, 1, count), (slot, -1, count), (slot, 0, -1), (slot, 2**62, 2**62)):
            refused(where + "a run inside its slot", runs=with_item(runs, index, run))
        for number in (-1, len(slots)):
            refused(where + "a slot of the program", runs=with_item(runs, index, (number, 0, count)))
        others = sum(other.axis == "each" for other in ARRAY_OPERATIONS[name]) - 1
        if spec.axis == "fixed" or (spec.axis == "each" and others):
            refused("another length", runs=with_item(runs, index, (slot, 0, count - spec.length)))
        dtype = "bool" if spec.dtype != "bool" else "int64"
        refused(where + "another dtype", with_item(slots, slot, with_item(slots[slot], 2, dtype)))
        if spec.access == "setting":
            refused(where + "a shared slot", with_item(slots, slot, with_item(slots[slot], 1, "env")))
        if spec.access in ("out", "update"):
            refused(where + "a slot with a row", with_item(slots, slot, with_item(slots[slot], 1, "frame")))


def test_an_output_may_not_overlap_another_operand():
    program = Builder("test")
    values = program.array("values", (6,))
    program.body.append(Instruction("copy", [values[2:], values[:4]]))
    with pytest.raises(ValueError, match="instruction 0, copy: out: expected numbers that no other operand holds"):
        program.build()


@pytest.mark.parametrize(
    ("slots", "message"),
    [
        ((("a", "nowhere", "float32", ()),), "a known scope and dtype"),
        ((("a", "env", "float16", ()),), "a known scope and dtype"),
        ((("a", "env", "float32", (1, 1, 1)),), "one to three axes"),
        ((("a", "env", "float32", (2**20, 2**20)),), "under 2\\^28"),
        ((("a", "env", "float32", (-1,)),), "under 2\\^28"),
        ((("a", "scratch", "float32", (1,)), ("b", "env", "float32", ())), "the arrays before the scratch"),
        ((("a", "env", "float32", ()),) * 300, "fewer arrays"),
        ((["a", "env", "float32", ()],), "a tuple"),
    ],
)
def test_bad_slots_are_refused(slots, message):
    with pytest.raises(ValueError, match=message):
        _core.make_program("test", slots, ())


def test_an_unknown_operation_is_refused():
    with pytest.raises(ValueError, match="levitate: expected a listed operation"):
        _core.make_program("test", (), (("levitate", ()),))


@settings(max_examples=600)
@given(name=st.sampled_from(list(ARRAY_OPERATIONS)), draws=st.data())
def test_whatever_passes_the_check_stays_inside_its_arrays(name, draws):
    """Runs are moved about in wider slots of any scope. Each array lies between pages that fault."""
    _, slots, ((_, runs), *_) = operation_call(name, items=draws.draw(st.integers(0, 20))).builder().describe()
    moved, wider = [], []
    for (slot, _, count), (key, scope, dtype, _) in zip(runs, slots, strict=False):
        before, after = draws.draw(st.integers(0, 2)), draws.draw(st.integers(0, 1))
        scope = (
            scope if scope == "shared" else draws.draw(st.sampled_from(["env"] * 6 + ["iteration", "frame", "shared"]))
        )
        moved.append((slot, before, count))
        wider.append((key, scope, dtype, (before + count + after,)))
    try:
        program = _core.make_program(name, (*wider, ("envs", "env", "bool", (1,))), ((name, tuple(moved)),))
    except ValueError as error:
        assert "a slot with a row for each env" in str(error)
        return
    rows = {"env": (19,), "iteration": (17,), "frame": (3,), "shared": ()}
    arrays = [at_guard_page(np.ones((*rows[scope], *shape), dtype)) for _, scope, dtype, shape in wider]
    _core.run_program(program, *arrays, np.ones((19, 1), bool), np.arange(2, 19))
    for array, (_, offset, count) in zip(arrays, moved, strict=True):
        assert (np.delete(array, np.s_[offset : offset + count], axis=-1) == 1).all()


def gather():
    program = Builder("gather")
    values, out = program.array("values", (3,)), program.array("out", (3,), scope="iteration")
    program.body.append(Instruction("copy", [out, values]))
    return program.build()


def test_rows_follow_the_order_of_the_ids(isa):
    values, out, ids = (
        np.arange(120, dtype=np.float32).reshape(40, 3),
        np.zeros((40, 3), np.float32),
        np.arange(39, 3, -2),
    )
    gather()({"values": values, "out": out}, ids)
    np.testing.assert_array_equal(out, np.vstack([values[ids], np.zeros((22, 3))]))


def test_too_few_rows_are_refused():
    out = np.zeros((2, 3), np.float32)
    with pytest.raises(IndexError, match="gather: out: expected at least 3 rows, got 2"):
        gather()({"values": np.ones((5, 3), np.float32), "out": out}, np.arange(3))
    assert not out.any()


def test_random_programs_are_refused_or_stay_inside_their_arrays(isa):
    assert 100 < sum(map(run_random_program, range(300))) < 280


REGISTER = ("register", "scratch", "mask", (1,))


@pytest.mark.parametrize(
    ("slots", "instruction", "message"),
    [
        ((REGISTER,), ("skip_unless_any", ((0, 0, 1), (-1, 0, 0))), "end: expected a later instruction"),
        ((REGISTER,), ("skip_unless_any", ((0, 0, 1), (-1, 2, 0))), "end: expected a later instruction"),
        ((REGISTER,), ("repeat_while_any", ((0, 0, 1), (-1, 1, 0))), "start: expected this instruction or an earlier"),
        ((("a", "env", "mask", (1,)),), ("not_bool", ((0, 0, 1),) * 2), "out: expected a register"),
        ((("a", "scratch", "mask", (2,)),), ("not_bool", ((0, 0, 1),) * 2), "out: expected a register"),
        ((("a", "table", "bool", (1,)), REGISTER), ("load_bool", ((1, 0, 1), (0, 0, 1))), "a window into the table"),
        ((("a", "scratch", "int64", (1,)),), ("locate", ((0, 0, 1),) * 3), "window: expected a window"),
        ((("a", "window", "bool", (1,), 0),), ("end_setup", ()), "an earlier slot"),
        ((REGISTER, ("a", "window", "mask", (2,), 0)), ("end_setup", ()), "no wider"),
        ((("a", "scratch", "float64", (2**27,)),), ("end_setup", ()), "at most 1 GiB"),
        (
            (("a", "shared", "bool", (4,)), REGISTER, ("b", "window", "bool", (1,), 0)),
            ("store_bool", ((2, 0, 1), (1, 0, 1), (1, 0, 1))),
            "out: expected a slot with a row for each env",
        ),
    ],
)
def test_registers_windows_and_jumps_are_checked(slots, instruction, message):
    with pytest.raises(ValueError, match=message):
        _core.make_program("test", slots, (instruction,))
