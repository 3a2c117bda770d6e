"""A term that is left to Numba comes from the cache only while all that Numba froze into it is the same."""

import sys
import types

import numpy as np
import pytest

from motrix_env_core.native.hosts.motrixlab._fingerprint import fingerprint
from tests.motrixlab.envs import reward_in_a_new_process

HEADER = "import collections, enum, functools, math, numba, numba.extending, numpy as np\n"
# Each is a module with a term, in which only VALUE changes. `other` is another module.
FROZEN = {
    "a global number": "G = VALUE\ndef term(): return G",
    "a global array": "G = np.full(3, VALUE)\ndef term(): return G[0]",
    "the middle of a long array": "G = (np.zeros(5000),); G[0][2500] = VALUE\ndef term(): return G[0][2500]",
    "an array's last digits": "G = (np.full(1, 1 + VALUE * 1e-14),)\ndef term(): return G[0][0]",
    "an array's shape": "G = np.zeros(25).reshape(VALUE, -1)\ndef term(): return len(G)",
    "an array's type": "G = np.zeros(1, 'i4' if VALUE > 1 else 'f4')\ndef term(): return G[0]",
    "a record array": "G = np.array([(VALUE,)], [('a', 'f4')])\ndef term(): return G[0]['a']",
    "a named tuple": "G = collections.namedtuple('G', 'a')(np.full(1, VALUE))\ndef term(): return G.a[0]",
    "a named tuple's default": "G = collections.namedtuple('G', 'a', defaults=[VALUE])\ndef term(): return G().a",
    "a record's method": "from motrix_env_core.numba.kernel_data.methods import register_proxy_method\n"
    "G = collections.namedtuple('G', 'a'); register_proxy_method(G, 'f', lambda g: VALUE); g = G(0)\n"
    "def term(): return g.f()",
    "an enum": "G = enum.IntEnum('G', {'A': VALUE})\ndef term(): return G.A.value",
    "an enum's member": "G = enum.Enum('G', {'A': VALUE}).A\ndef term(): return G.value",
    "a scalar type": "G = np.float32 if VALUE > 1 else np.float64\ndef term(): return G(0.1)",
    "a Numba type": "G = numba.float32 if VALUE > 1 else numba.float64\ndef term(): return G(0.1)",
    "a library's function": "G = math.sin if VALUE > 1 else math.cos\ndef term(): return G(1)",
    "a ufunc": "G = np.sin if VALUE > 1 else np.cos\ndef term(): return G(1)",
    "one of NumPy's functions": "G = np.sum if VALUE > 1 else np.mean\ndef term(x): return G(x)",
    "a global of nested code": "G = VALUE\ndef term(): return [G for _ in range(1)][0] + (lambda: G)()",
    "a closure": "term = (lambda a: lambda: a[0])(np.full(1, VALUE))",
    "a default": "def term(a=np.full(1, VALUE)): return a[0]",
    "a keyword's default": "def term(*, a=np.full(1, VALUE)): return a[0]",
    "a helper's global": "G = np.full(1, VALUE)\nf = numba.njit(lambda: G[0])\ndef term(): return f()",
    "a helper in a tuple": "G = (numba.njit(lambda: VALUE),)\ndef term(): return G[0]()",
    "a helper's options": "f = numba.njit(fastmath=VALUE > 1)(lambda: 1)\ndef term(): return f()",
    "a helper's signature": "f = numba.njit('f4()' if VALUE > 1 else 'f8()')(lambda: 0.1)\ndef term(): return f()",
    "a helper that calls itself": "@numba.njit\ndef f(n): return f(n - 1) if n else VALUE\ndef term(): return f(2)",
    "which of two closures": "a, b = [(lambda v: lambda: v)(v) for v in (1, 2)]; c = a if VALUE > 1 else b\n"
    "def term(): return a() + b() + c()",
    "a wrapper of a library's function": "f = functools.wraps(math.sin)(lambda x: VALUE)\ndef term(): return f(1)",
    "a vectorized helper": "f = numba.vectorize(lambda x: x + VALUE)\ndef term(): return f(1)",
    "an intrinsic": "@numba.extending.intrinsic\ndef f(context): return VALUE\ndef term(): return f()",
    "an overload": "def f(): pass\nnumba.extending.overload(f)(lambda: lambda: VALUE)\ndef term(): return f()",
    "a module's number": "other.G = VALUE\ndef term(): return other.G",
    "a module's helper": "other.f = numba.njit(lambda: VALUE)\ndef term(): return other.f()",
    "a module's module": "other.inner = type(other)('inner'); other.inner.G = VALUE\ndef term(): return other.inner.G",
    "a module that is passed on": "other.G = VALUE\nf = numba.njit(lambda m: m.G)\ndef term(): return f(other)",
    "a class's attribute": "class C: G = VALUE\ndef term(): return C.G",
}


def term_from(source, value):
    names = {"__name__": "user", "other": types.ModuleType("other")}
    exec(HEADER + source.replace("VALUE", str(value)), names)
    return names["term"]


@pytest.mark.parametrize("kind", FROZEN)
def test_the_fingerprint_changes_with_the_value_and_only_then(kind):
    first, again, edited = (fingerprint(term_from(FROZEN[kind], value)) for value in (1, 1, 25))
    assert first == again != edited
    assert first and edited


def test_what_the_term_does_not_read_makes_no_difference():
    source = "size = object(); other.H = VALUE; other.G = 1\ndef term(x): return other.G + x.size"
    assert fingerprint(term_from(source, 1)) == fingerprint(term_from(source, 25)) is not None


def test_a_users_module_with_the_name_of_one_of_pythons_is_followed(monkeypatch, tmp_path):
    def with_value(value):
        module = types.ModuleType("wave")
        vars(module).update(__file__=str(tmp_path / "wave.py"), G=value)
        monkeypatch.setitem(sys.modules, "wave", module)
        return fingerprint(term_from("import wave\ndef term(): return wave.G", value))

    assert with_value(1) != with_value(25)


@pytest.mark.parametrize("value", ["object()", "np.array([None])", "[]; G.append(G)", "numba.cfunc('i8()')(lambda: 1)"])
def test_a_value_that_cannot_be_described_rules_the_cache_out(value):
    assert fingerprint(term_from(f"G = {value}\ndef term(): return G", 1)) is None


def test_so_does_a_value_that_has_changed_in_this_process():
    """Numba may have kept a helper that it compiled with the earlier value."""
    term = term_from(FROZEN["a helper's global"], 1)
    assert fingerprint(term)
    np.copyto(term.__globals__["G"], 25)
    assert fingerprint(term) is None


USER = """
import os, numba, numpy as np
from motrix_env_core.manager import ManagerContext, dispatch, kernel_data
from motrix_env_core.native.hosts import lanes
from motrix_envs.declare import reward
from motrix_envs.locomotion.wbt.mdp import command

GAINS = np.full(3, float(os.environ["GAIN"]), np.float32)

@kernel_data
class WithGain(command.OneClip):
    @dispatch
    def gain(self) -> float:
        return GAINS[1]

command.OneClip = WithGain

class Settings:
    gain = float(GAINS[0])

SETTINGS = Settings()

def from_settings():
    pass

@numba.extending.overload(from_settings)
def _():
    gain = SETTINGS.gain
    return lambda: gain

@reward("MineCfg")
def mine(ctx: ManagerContext) -> float:
    print('mine')
    return {} + 0 * ctx.rand.next_uniform() * lanes.largest_magnitude(np.ones(1, np.float32))
"""


@pytest.mark.parametrize(
    ("expression", "is_cached"),
    [("GAINS[0]", True), ("ctx.commands['motion'].gain()", True), ("from_settings()", False)],
)
def test_an_edit_between_two_starts_is_seen(tmp_path, expression, is_cached):
    def start(gain):
        return reward_in_a_new_process(tmp_path, GAIN=gain)

    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/user.py").write_text(USER.format(expression))
    assert [start(1), start(1), start(25)] == [[1, True], [1, not is_cached], [25, True]]
