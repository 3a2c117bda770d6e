"""Formulas that call intrinsics: what the compiler may reorder, and what it must not."""

import itertools

import numpy as np
import pytest

from motrix_env_core.native._compiler.errors import TraceError
from motrix_env_core.native._compiler.front.intrinsics import Operation
from motrix_env_core.native._compiler.programs import ProgramCompiler
from motrix_env_core.native._formulas import intrinsics
from motrix_env_core.native._program import ARRAY_OPERATIONS

ENVS, WIDTH = 70, 24


def compiled(formula, *arguments):
    program = ProgramCompiler("test")
    program.add_formula(formula, program.array("row", (WIDTH,)), *arguments)
    return program.build()


def instructions(program):
    return [line.split()[1] for line in str(program).splitlines()[1:]]


def tuned_sum(row, to, a, b):
    intrinsics.copy(intrinsics.add(row[a : a + 3], row[b : b + 3]), out=row[to : to + 3])


def plain_sum(row, to, a, b):
    row[to : to + 3] = row[a : a + 3] + row[b : b + 3]


def tuned_largest(row, to, a, b):
    row[to] = intrinsics.largest_magnitude(row[a : a + 3]) - row[b]


def plain_largest(row, to, a, b):
    row[to] = np.abs(row[a : a + 3]).max() - row[b]


def in_turn(row, moves):
    for formula, places in moves:
        formula(row, *places)


@pytest.mark.parametrize("seed", range(60))
def test_intrinsics_and_plain_statements_see_each_others_writes(seed):
    random, plain = np.random.default_rng(seed), {tuned_sum: plain_sum, tuned_largest: plain_largest}
    formulas = random.choice([*plain, *plain.values()], 14)
    moves = tuple((formula, tuple(random.integers(WIDTH - 2, size=3).tolist())) for formula in formulas)
    rows = random.normal(size=(ENVS, WIDTH)).astype(np.float32)
    expected = rows.copy()
    for row in expected:
        in_turn(row, [(plain.get(formula, formula), places) for formula, places in moves])
    compiled(in_turn, moves)({"row": rows})
    np.testing.assert_array_equal(rows, expected)


def test_independent_work_comes_in_one_phase_of_each_kind_and_without_copies():
    moves = (plain_sum, (0, 18, 21)), (tuned_sum, (4, 18, 21)), (plain_sum, (8, 18, 18)), (tuned_sum, (12, 21, 21))
    names = instructions(compiled(in_turn, moves))
    phases = [list(phase) for _, phase in itertools.groupby(names, ARRAY_OPERATIONS.__contains__)]
    assert [phase for phase in phases if phase[0] in ARRAY_OPERATIONS] == [["add", "add"]] and len(phases) <= 3


def two_frames(row, frames, table):
    intrinsics.locate_frames(frames[:1])
    first = table[0]
    intrinsics.locate_frames(frames[1:])
    row[0] = table[0] - first


def test_a_load_from_the_clip_keeps_its_frame():
    program = ProgramCompiler("test")
    frames, table = program.array("frames", (2,), np.int64), program.array("table", (1,), scope="frame")
    program.add_formula(two_frames, program.array("row", (1,)), frames, table)
    row, frames = np.zeros((ENVS, 1), np.float32), np.random.default_rng(0).integers(9, size=(ENVS, 2))
    program.build()({"row": row, "frames": frames, "table": np.arange(9, dtype=np.float32)[:, None]})
    np.testing.assert_array_equal(row, np.diff(frames))


def in_a_branch(row):
    if row[0] > 0:
        intrinsics.copy(row[:3], out=row[3:6])


def with_gaps(row):
    intrinsics.copy(row[:6:2], out=row[6:9])


@pytest.mark.parametrize(("formula", "message"), [(in_a_branch, "for all envs"), (with_gaps, "must lie together")])
def test_what_an_array_operation_cannot_do_is_refused(formula, message):
    with pytest.raises(TraceError, match=message):
        compiled(formula)


def test_every_array_operation_has_a_caller():
    by_the_compiler = {"scale", "squared_asin_angles", "add_splitmix_noise"}
    named = {each.name for each in vars(intrinsics).values() if isinstance(each, Operation)}
    assert ARRAY_OPERATIONS.keys() - named == by_the_compiler


def exp_of_a_constant(row):
    row[0] = intrinsics.fast_exp(np.float32(-1))


def test_an_intrinsic_takes_a_known_number():
    rows = np.zeros((ENVS, WIDTH), np.float32)
    compiled(exp_of_a_constant)({"row": rows})
    np.testing.assert_allclose(rows[:, 0], np.exp(-1), rtol=2e-7)
