"""Every lane instruction in C's list against its oracle, on every instruction set."""

import numpy as np
import pytest

import motrix_env_core.native as native
from motrix_env_core.native._program import LANE_INSTRUCTIONS, Builder
from motrix_env_core.native._program._builder import Instruction, Target
from tests.kernels.awkward import at_guard_page

from .lane_calls import lane_call


@pytest.mark.parametrize("name", LANE_INSTRUCTIONS)
def test_whole_tiles_and_parts_of_tiles(isa, name):
    for envs in (0, 1, 7, 8, 9, 31, 33, 63, 64, 65, 127, 128, 150, 2000):
        call = lane_call(name, envs, seed=envs)
        call.arguments = {key: at_guard_page(array) for key, array in call.arguments.items()}
        call.check()


@pytest.mark.parametrize("name", LANE_INSTRUCTIONS)
def test_a_uniform_register_stands_for_every_env(isa, name):
    for seed in range(12):
        lane_call(name, (1, 45, 300)[seed % 3], seed, uniform=True).check()


@pytest.mark.parametrize("dtype", ["float32", "int16"])
@pytest.mark.parametrize("step", [-7, -1, 1, 7])
def test_a_move_may_overlap_its_source(isa, dtype, step):
    program, values = Builder("test"), np.arange(70 * 50).astype(dtype).reshape(70, 50)
    when, row, expected = program.register("mask"), program.array("row", (50,), dtype), values.copy()
    program.body += [
        Instruction("load_bool", [when, program.array("when", (), bool)]),
        Instruction(f"move_run_{dtype}", [row[7:43], when, row[7 + step : 43 + step]]),
    ]
    expected[::3, 7:43] = values[::3, 7 + step : 43 + step]
    program.build()({"when": np.arange(70) % 3 == 0, "row": values})
    np.testing.assert_array_equal(values, expected)


@pytest.mark.parametrize("name", sorted(LANE_INSTRUCTIONS.keys() - {"row_number"}))
def test_bits_do_not_depend_on_threads_neighbours_or_layout(isa, name):
    whole = lane_call(name, 3000).run()
    for threads, ids, step in (
        (2, np.arange(3000), 1),
        (1, np.array([40, 40, 7, *range(2999, 2900, -1)]), 1),
        (1, None, 2),
    ):
        native.set_num_threads(threads)
        call = lane_call(name, 3000)
        call.arguments = {key: np.repeat(array, step, -1)[..., ::step] for key, array in call.arguments.items()}
        before = [call.arguments[key].copy() for key in call.outputs]
        listed = np.isin(np.arange(3000), np.arange(3000) if ids is None else ids)
        for got, expected, untouched in zip(call.run(ids), whole, before, strict=True):
            assert got[~listed].tobytes() == untouched[~listed].tobytes()
            assert got[listed].tobytes() == expected[listed].tobytes()


def test_a_row_number_is_the_place_in_the_list_of_envs(isa):
    ids = np.arange(76, 0, -2)
    (numbers,) = lane_call("row_number").run(ids)
    assert numbers[ids].tolist() == list(range(len(ids)))


def test_a_tile_is_skipped_only_if_none_of_its_envs_asks(isa):
    program, end = Builder("test"), Target()
    when, value = program.register("mask"), program.scratch(1)
    program.body += [
        Instruction("load_bool", [when, program.array("when", (), bool)]),
        Instruction("skip_unless_any", [when, end]),
    ]
    program.apply("copy", 1, into=value)
    program.apply("copy", value, into=program.array("ran", ()))
    end.instruction = len(program.body)
    ran = np.zeros(400, np.float32)
    program.build()({"when": np.arange(400) == 140, "ran": ran})
    assert np.flatnonzero(ran).tolist() in (list(range(128, 192)), list(range(128, 256)))


def test_a_failure_names_the_first_env_at_fault_and_ends_the_run(isa):
    call = lane_call("fail_where", 200)
    call.arguments["when"][[45, 50]] = True
    with pytest.raises(RuntimeError, match="iteration 45 of fail_where"):
        call.run()
    assert (call.arguments["result"][128:] == 77).all()


def test_a_loop_that_does_not_end_is_stopped(isa):
    call = lane_call("repeat_while_any", 40)
    call.arguments["limit"][35] = 2**62
    with pytest.raises(RuntimeError, match=r"have not ended after 1048576 turns \(iteration 35"):
        call.run()
