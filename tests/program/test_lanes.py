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


@pytest.mark.parametrize("name", LANE_INSTRUCTIONS)
def test_in_a_region_the_active_envs_get_their_results_and_no_others_change(isa, name):
    envs = np.arange(300)
    for seed, active in enumerate([envs % 128 > 70, envs % 128 // 32 == 1, envs % 37 == 36, envs % 3 > 0] * 2):
        call = lane_call(name, 300, seed, uniform=seed > 3, active=active)
        call.arguments = {key: at_guard_page(array) for key, array in call.arguments.items()}
        before, expected = [call.arguments[key].copy() for key in call.outputs], call.expected()
        got = call.run()
        call.compare([each[active] for each in got], [each[active] for each in expected])
        assert all(new[~active].tobytes() == old[~active].tobytes() for new, old in zip(got, before, strict=True))


def test_regions_may_nest_deeper_than_the_runner_remembers(isa):
    program, ends = Builder("test"), [Target() for _ in range(40)]
    depth, out = program.register("int64"), program.array("out", (40,), "int64")
    levels, masks = [program.register("int64") for _ in ends], [program.register("mask") for _ in ends]
    program.body.append(Instruction("load_int64", [depth, program.array("depth", (), "int64")]))
    for level, end in enumerate(ends):
        program.body += [
            Instruction("load_int64", [levels[level], program.constant(level, "int64")]),
            Instruction("less_int64", [masks[level], levels[level], depth]),
            Instruction("skip_unless_any", [masks[level], end]),
        ]
    for level, end in reversed(list(enumerate(ends))):
        program.body += [Instruction("store_int64", [out[level], masks[level], depth]), Instruction("end_region", [])]
        end.instruction = len(program.body)
    depths, written = np.random.default_rng(0).integers(45, size=300), np.zeros((300, 40), np.int64)
    program.build()({"depth": depths, "out": written})
    np.testing.assert_array_equal(written, np.where(np.arange(40) < depths[:, None], depths[:, None], 0))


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


def test_an_array_operation_in_a_region_runs_only_for_the_chunks_that_ask(isa):
    program, end = Builder("test"), Target()
    when, value = program.register("mask"), program.scratch(1)
    program.body += [
        Instruction("load_bool", [when, program.array("when", (), bool)]),
        Instruction("skip_unless_any", [when, end]),
        Instruction("copy", [value, program.constant(1)]),
        Instruction("copy", [program.array("ran", ()), value]),
    ]
    end.instruction = len(program.body)
    ran = np.zeros(400, np.float32)
    program.build()({"when": np.arange(400) == 140, "ran": ran})
    assert np.flatnonzero(ran).tolist() == list(range(128, 160))


def test_a_failure_names_the_first_env_at_fault_and_ends_the_run(isa):
    call = lane_call("fail_where", 200)
    call.arguments["when"][[45, 50]] = True
    with pytest.raises(RuntimeError, match="iteration 45 of fail_where"):
        call.run()
    assert (call.arguments["result"][128:] == 77).all()


@pytest.mark.parametrize("value", [2**24 - 1, -(2**24)])
def test_only_a_huge_value_is_spared(isa, value):
    call = lane_call("fail_unless_huge", 200)
    call.arguments["when"][:], call.arguments["value"][150] = True, value
    with pytest.raises(RuntimeError, match="iteration 150 of"):
        call.run()


def test_a_loop_that_does_not_end_is_stopped(isa):
    call = lane_call("repeat_while_any", 40)
    call.arguments["limit"][35] = 2**62
    with pytest.raises(RuntimeError, match=r"have not ended after 1048576 turns \(iteration 35"):
        call.run()
