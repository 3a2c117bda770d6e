"""A term gets less than the host's records only where its source proves that it cannot tell."""

import hashlib

import pytest
from motrix_env_core.numba.kernel_data.map import map_proxy
from motrix_env_core.numba.kernel_data.methods import register_proxy_method

from motrix_env_core.native._compiler.front.source import register_source
from motrix_env_core.native.hosts.motrixlab._reach import mark_uses
from motrix_env_core.native.hosts.motrixlab._records import Record

HEADER = """
import collections, types, numba
from numba.extending import overload, register_jitable
KEY, other = "a", types.ModuleType("other")
other.helper = helper = numba.njit(lambda c, key="b": c.sim[key])
jitable = register_jitable(lambda c: c.dt)
whole = numba.njit(lambda c: c)
starred = numba.njit(lambda *c: c[0].dt)
def replaced(c): return c.dt
overload(replaced)(lambda c: lambda c: c[0])
lost = numba.njit(eval("lambda c: c.dt"))
Context = collections.namedtuple("Context", "sim dt")
def first(self): return self.sim["a"]
def second(self): return self.first()
def counted(self): return len(self)
@(lambda ctx: numba.njit(ctx))
def term(ctx, name):
"""
# The term's body, and what it needs. A star marks a record that must stay the host's.
USES = {
    "return 1": "",
    "return ctx.dt + ctx.sim['b'][0]": "sim.b dt",
    "return ctx.sim[KEY]": "sim.a",
    "name = numba.literally(name); return ctx.sim[name]": "sim.b",
    "s: object = ctx.sim; t, u = s, 1; return t['a']": "sim.a",
    "return [ctx.sim['a'] for _ in range(2)], (lambda: ctx.dt)()": "sim.a dt",
    "return helper(ctx, 'a') + other.helper(key=name, c=ctx)": "sim.a sim.b",
    "return jitable(ctx)": "dt",
    "return ctx.dt + term(ctx, name)": "dt",
    "return ctx.second()": "sim.a",
    "return len(ctx.sim)": "sim*",
    "return ctx.sim[0]": "sim*",
    "return ctx.sim.value_0": "sim*",
    "return ctx.sim['missing']": "sim*",
    "for each in ctx.sim: print(each)": "sim*",
    "a, b = ctx.sim": "sim*",
    "name = 'a'; return ctx.sim[name]": "sim*",
    "return [ctx.sim[KEY] for KEY in ('b',)]": "sim*",
    "s = ctx.sim; s = s; return s['a']": "sim*",
    "s = t = ctx.sim; return t[0]": "sim*",
    "return (s := ctx.sim)[0]": "sim*",
    "return helper(ctx)": "sim*",
    "return ctx[1]": "*",
    "print(ctx)": "*",
    "return (ctx,)[0].dt": "*",
    "return getattr(ctx, 'dt')": "*",
    "return ctx.unknown()": "*",
    "return ctx.counted()": "*",
    "f = ctx.first; return f()": "*",
    "ctx = whole(1); return ctx.dt": "*",
    "return whole(ctx).dt": "*",
    "return starred(ctx)": "*",
    "return helper(*(), ctx)": "*",
    "return replaced(ctx)": "*",
    "return lost(ctx)": "*",
    "jitable = lambda c: c[0]; return jitable(ctx)": "*",
    "with numba.objmode(): print(ctx.dt)": "*",
}


def needs(record, path=""):
    if record is None or record.escapes:
        return [path + ("*" if record else "")]
    return [each for name in record.kept for each in needs(record.members[name], f"{path}.{name}".lstrip("."))]


@pytest.mark.parametrize("body", USES)
def test_what_a_term_needs(body):
    source, names = f"{HEADER}    {body}\n", {"__name__": "user"}
    filename = f"<{hashlib.sha256(source.encode()).hexdigest()}>"
    register_source(filename, source)
    exec(compile(source, filename, "exec"), names)
    for method in "first", "second", "counted":
        register_proxy_method(names["Context"], method, names[method])
    sim = Record(map_proxy("sim", ("b", "a"), module_name=__name__), {"b": None, "a": None})
    ctx = Record(names["Context"], {"sim": sim, "dt": None})

    mark_uses(names["term"], [ctx, "b"])
    assert needs(ctx) == USES[body].split()
