"""For each lane instruction in C's list: a small program around it, arrays for it, and its oracle's results."""

import numpy as np

from motrix_env_core.native._program import LANE_INSTRUCTIONS, Builder
from motrix_env_core.native._program._builder import Instruction, Target
from tests.oracles.lanes import ORACLES

UNWRITTEN = 77
SPECIAL_FLOATS = [0.0, -0.0, 1, -1, 0.5, -0.5, 2.5, np.inf, -np.inf, np.nan, 1e-40, 3e38, -1e19, 1e19, 88.7, -100, 3e4]
SPECIAL_INTEGERS = [0, 1, -1, 2, 63, 64, 65, -64, 2**31, 2**53 + 1, 2**63 - 1, -(2**63)]
# The others are the same to the last bit. A fused product may also differ where the rounded one overflows.
APPROXIMATE = ("exp", "log", "sin", "cos", "tan", "erf", "pow_f", "hypot", "fused")


class LaneCall:
    """Has the methods of calls.OperationCall. `inputs` name the oracle's operands.

    With `uniform`, some of the registers hold one number for all envs. With `active`, the program is inside a region
    that has only those envs.
    """

    def __init__(self, name, envs, seed, uniform, active):
        self.name, self.arguments, self.inputs, self.outputs = name, {}, [], []
        self._envs, self._random = envs, np.random.default_rng(seed)
        self._builder, self._uniform = Builder(name), uniform
        self._everywhere = self._load("everywhere", "mask", np.ones(envs, bool), is_input=False)
        end, self._uniform = Target(), False
        if active is not None:
            self._add("skip_unless_any", self._load("active", "mask", active, is_input=False), end)
        self._uniform = uniform
        getattr(self, f"_around_{name}", self._around_any)()
        end.instruction = len(self._builder.body)

    def _values(self, dtype, shape):
        random = self._random
        if dtype == "bool":
            return random.random(shape) < random.choice([0.03, 0.5, 1])
        if "int" in dtype:
            usual, special = random.integers(-9, 10, shape), random.choice(SPECIAL_INTEGERS, shape)
            special = np.where(random.random(shape) < 0.5, special, random.integers(-(2**63), 2**63, shape))
        else:
            usual, special = (
                random.normal(size=shape) * random.choice([0.5, 5], shape),
                random.choice(SPECIAL_FLOATS, shape),
            )
        is_usual = random.random(shape) < (1 if "fused" in self.name else 0.6)
        return np.where(is_usual, usual, special).astype(dtype)

    def _array(self, name, values, scope="env", is_input=True):
        self.arguments[name] = values
        self.inputs += [name] * is_input
        return self._builder.array(name, values.shape[scope != "shared" :], values.dtype, scope)

    def _add(self, name, *operands):
        self._builder.body.append(Instruction(name, list(operands)))

    def _load(self, name, dtype, values=None, is_input=True):
        stored = "bool" if dtype == "mask" else dtype
        values = self._values(stored, self._envs) if values is None else values
        uniform = self._uniform and self._random.random() < 0.6 and name not in ("start", "limit")
        array = self._array(name, np.repeat(values[:1], len(values)) if uniform else values, is_input=is_input)
        register = self._builder.register(dtype, uniform=uniform)
        self._add(f"load_{stored}", register, array)
        return register

    def _store(self, name, register):
        stored = "bool" if register.slot.dtype == "mask" else register.slot.dtype
        out = self._array(name, np.full(self._envs, UNWRITTEN, stored), is_input=False)
        self._add(f"store_{stored}", out, self._everywhere, register)
        self.outputs.append(name)

    def _second(self):
        """Some instructions take only a length or a power of two there."""
        if "scaled" in self.name:
            return self._random.choice(np.float32([2, -2, 0.5, -0.25, 2**100, 2**-140]), self._envs)
        return self._random.integers(9, size=self._envs) if "index" in self.name else None

    def _around_any(self):
        operands, results = [], {}
        for spec in LANE_INSTRUCTIONS[self.name]:
            if spec.access == "result":
                operands.append(results.setdefault(spec.name, self._builder.register(spec.dtype)))
            elif spec.access == "register":
                operands.append(self._load(spec.name, spec.dtype, self._second() if spec.name == "b" else None))
            else:
                length = 19 if spec.axis == "each" else spec.length
                shape = (self._envs, length) if length > 1 else self._envs
                operands.append(self._array(spec.name, self._values(spec.dtype, shape)))
                self.outputs += [spec.name] * (spec.access == "update")
        reads = [run for run in operands if run not in results.values()]
        if reads and all(run.slot.scope == "uniform" for run in reads):
            for run in results.values():
                run.slot.scope = "uniform"
        self._add(self.name, *operands)
        for name, register in results.items():
            self._store(f"result {name}", register)
        self.inputs = self.inputs or ["everywhere"]

    def _around_shift(self):
        self._around_locate(lambda: np.full(self._envs, self._random.integers(-1, 8)))

    def _around_locate(self, index=lambda: None):
        window = self._builder.window(self._array("table", self._values("float32", (7, 6)), "table"), 2)
        self._add(self.name, window, self._load("row", "int64", index()), self._load("column", "int64", index()))
        for column in range(2):
            register = self._builder.scratch(1)
            self._add("load_float32", register, window[column])
            self._store(f"result {column}", register)

    def _around_end_setup(self):
        self.inputs.append("everywhere")
        register, shared = self._builder.scratch(1), self._array("shared", self._values("float32", 1), "shared")
        self._builder.setup.append(Instruction("load_float32", [register, shared]))
        self._store("result", register)

    def _around_skip_unless_any(self):
        out, end = self._array("out", self._values("float32", self._envs)), Target()
        when = self._load("when", "mask")
        self._add("skip_unless_any", when, end)
        self._add("store_float32", out, when, self._load("a", "float32"))
        self._add("end_region")
        end.instruction = len(self._builder.body)
        self.outputs.append("out")

    _around_end_region = _around_skip_unless_any

    def _around_repeat_while_any(self):
        """Counts up, at least once, to each env's limit."""
        count, limit = (
            self._load(name, "int64", self._random.integers(20, size=self._envs)) for name in ("start", "limit")
        )
        one = self._load("one", "int64", np.ones(self._envs, np.int64), is_input=False)
        running, following = self._builder.register("mask"), self._builder.register("int64")
        self._add("move_bool", running, self._everywhere)
        self._add("begin_loop")
        start = Target(len(self._builder.body))
        self._add("add_int64", following, count, one)
        self._add("select_int64", count, running, following, count)
        self._add("less_int64", running, count, limit)
        self._add("repeat_while_any", running, start)
        self._add("end_region")
        self._store("result", count)

    _around_begin_loop = _around_repeat_while_any

    def _around_pick_float32(self):
        dtype, random = self.name.removeprefix("pick_"), self._random
        out, when = self._array("out", self._values(dtype, (self._envs, 150))), self._load("when", "mask")
        values = self._array("values", self._values(dtype, (self._envs, 23)))
        columns = (random.integers(-1, 23, (50, 1)) + random.choice([0, 1, 1], (50, 3)).cumsum(axis=1)).ravel()
        self._add(self.name, out, when, values, self._array("columns", columns, "shared"))
        self.outputs.append("out")

    _around_pick_float64 = _around_pick_float32

    def _around_fail_unless_huge(self):
        huge = self._random.choice([2**24, -(2**24) - 1, -(2**63)], self._envs)
        when, value = self._load("when", "mask"), self._load("value", "int64", huge)
        self._add(self.name, when, value)
        self._store("result", value)

    def _around_fail_where(self):
        when, value = self._load("when", "mask", np.zeros(self._envs, bool)), self._load("value", "int64")
        self._add("fail_where", when, value)
        self._store("result", value)

    def builder(self):
        return self._builder

    def run(self, env_ids=None):
        self._builder.build()(self.arguments, env_ids)
        return [self.arguments[name].copy() for name in self.outputs]

    def expected(self):
        """Before `run`."""
        with np.errstate(all="ignore"):
            results = ORACLES[self.name](*[self.arguments[name] for name in self.inputs])
            results = results if isinstance(results, tuple) else [results]
            return [
                result.astype(self.arguments[name].dtype) for name, result in zip(self.outputs, results, strict=True)
            ]

    def compare(self, got, expected):
        for ours, theirs in zip(got, expected, strict=True):
            if any(part in self.name for part in APPROXIMATE):
                tolerance = 4 * np.finfo(ours.dtype).eps
                # near a root of the sine or cosine, and where a sum cancels, the error is absolute
                floor = (
                    40 * tolerance
                    if "fused" in self.name
                    else tolerance / 2
                    if self.name.startswith(("fast_sin", "fast_cos")) and ours.dtype == np.float32
                    else 3e-45
                )
                np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=floor, err_msg=self.name)
            else:
                np.testing.assert_array_equal(ours, theirs, err_msg=self.name)
            if ours.dtype.kind == "f":
                zeros = (theirs == 0) & (ours == 0)
                np.testing.assert_array_equal(np.signbit(ours[zeros]), np.signbit(theirs[zeros]), err_msg=self.name)

    def check(self):
        expected = self.expected()
        self.compare(self.run(), expected)


def lane_call(name, envs=77, seed=0, uniform=False, active=None):
    return LaneCall(name, envs, seed, uniform, active)
