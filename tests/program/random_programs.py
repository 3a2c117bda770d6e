"""Random programs, most of them malformed. Whatever passes the check must stay inside its arrays, and end.

`python -m tests.program.random_programs COUNT` runs more of them than the tests do, best under the sanitizers.
"""

import random
import signal
import sys

import numpy as np

from motrix_env_core.native import _core
from motrix_env_core.native._program import ARRAY_OPERATIONS, LANE_INSTRUCTIONS
from tests.kernels.awkward import at_guard_page

INSTRUCTIONS = {**ARRAY_OPERATIONS, **LANE_INSTRUCTIONS}
# Those that touch memory or jump come more often.
NAMES = [*INSTRUCTIONS, *[name for name in LANE_INSTRUCTIONS if name[:4] in ("load", "stor", "move")] * 2]
NAMES += ["locate", "shift"] * 30 + [
    "copy",
    "squared_difference",
    "skip_unless_any",
    "begin_loop",
    "end_region",
    "end_setup",
] * 8
DTYPES = sorted({spec.dtype for specs in INSTRUCTIONS.values() for spec in specs} - {"mask"})
REGISTERS = ["scratch", "scratch", "uniform"]
WILD = [-(2**63), -1, 0, 1, 2, 3, 5, 17, 33, 2**31, 2**63 - 1]


def random_slots(chance):
    slots = []
    for dtype in ["float32"] * 5 + ["int64", "int64", "bool"] + chance.sample(DTYPES, 4):
        scope = chance.choice(["env", "env", "env", "iteration", "frame", "table", "shared"])
        slots.append((f"array {len(slots)}", scope, dtype, (chance.choice([0, 1, 1, 3, 4, 9, 40]),)))
    slots += [
        ("register", scope, dtype, (1,)) for dtype in ("float32", "float64", "int64", "mask") for scope in REGISTERS
    ]
    slots += [("local", "scratch", "float32", (chance.choice([2, 5, 20]),))]
    for base in chance.choices([number for number, slot in enumerate(slots) if slot[1] != "uniform"], k=5):
        _, _, dtype, (width,) = slots[base]
        slots.append(("window", "window", dtype, (chance.randint(0, width),), base))
    return slots


def random_instruction(chance, slots, number, count):
    """Well formed, as far as the slots allow."""
    name, items, runs = chance.choice(NAMES), chance.choice([0, 1, 1, 2, 9]), []
    for spec in INSTRUCTIONS[name]:
        length = spec.length * (1 if spec.axis == "fixed" else items)
        scopes = {"register": REGISTERS, "result": REGISTERS, "setting": ["shared"], "window": ["window"]}.get(
            spec.access
        )
        fitting = [
            (slot, chance.randint(0, width - length), length)
            for slot, (_, scope, dtype, (width,), *_) in enumerate(slots)
            if (dtype == spec.dtype or spec.access == "window") and width >= length and (not scopes or scope in scopes)
        ]
        if spec.access == "target":
            runs.append((-1, chance.randint(0, number) if "repeat" in name else chance.randint(number + 1, count), 0))
        else:
            runs.append(chance.choice(fitting or [(0, 0, length)]))
    return name, tuple(runs)


def spoilt(chance, items):
    """With one of its numbers, at any depth, replaced."""
    if isinstance(items, int):
        return chance.choice([items + 1, items - 1, *WILD])
    if not isinstance(items, tuple) or not items:
        return items
    place = chance.randrange(len(items))
    return (*items[:place], spoilt(chance, items[place]), *items[place + 1 :])


def passes_check(slots, instructions):
    try:
        return _core.make_program("random", tuple(slots), tuple(instructions))
    except ValueError:
        return None


def run_random_program(seed):
    """Returns whether the program passed the check and ran."""
    chance, numbers = random.Random(seed), np.random.default_rng(seed)
    slots, count = random_slots(chance), chance.randint(1, 24)
    instructions = [("end_setup", ())] * count
    for number in range(count):
        tried = [*instructions[:number], random_instruction(chance, slots, number, count), *instructions[number + 1 :]]
        instructions = tried if passes_check(slots, tried) else instructions
    for _ in range(chance.choice([0, 1, 3])):
        slots, instructions = spoilt(chance, (tuple(slots), tuple(instructions)))
    program = passes_check(slots, instructions)
    if program is None or any(np.prod(shape) > 100 for _, _, _, shape, *_ in slots):
        return False

    envs = chance.choice([1, 5, 64, 77, 140, 300])
    ids = chance.choice([None, envs, numbers.integers(-envs, envs, envs)])
    rows = {"env": (envs,), "iteration": (envs,), "frame": (3,), "table": (chance.choice([0, 1, 6]),), "shared": ()}
    described = [slot for slot in slots if slot[1] in rows]
    arrays = [numbers.choice(WILD, (*rows[scope], *shape)).astype(dtype) for _, scope, dtype, shape, *_ in described]
    arrays = [at_guard_page(array) if chance.random() < 0.8 else np.asfortranarray(array) for array in arrays]
    before = [array.copy() for array in arrays]
    try:
        _core.run_program(program, *arrays, ids)
    except (ValueError, IndexError):  # a frame outside the clip, or ids with no array of envs
        untouched = range(len(arrays))
    else:
        untouched = [number for number, slot in enumerate(described) if slot[1] not in ("env", "iteration")]
    assert all(arrays[number].tobytes() == before[number].tobytes() for number in untouched), seed
    return len(untouched) < len(arrays)


def give_up(*_):
    raise TimeoutError


if __name__ == "__main__":
    # An endless loop takes seconds to reach the limit on turns. The tests wait for that, and this run does not.
    signal.signal(signal.SIGVTALRM, give_up)
    ran = endless = 0
    for seed in range(int(sys.argv[1])):
        _core.select_isa(_core.isas()[seed % len(_core.isas())])
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
            ran += run_random_program(seed)
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        except TimeoutError:
            endless += 1
    print(f"{ran} of {sys.argv[1]} programs passed the check and ran to their end, and {endless} were cut short")
