"""One term by itself, as plain Python and as a program."""

import copy
import sys

import numpy as np
import pytest
from motrix_env_core.manager import ManagerEnv

from motrix_env_core.native import TraceError, hosts
from motrix_env_core.native.hosts.motrixlab import _arguments, run_term, term_program
from tests.motrixlab import own_terms
from tests.motrixlab.envs import ENVS, TASKS, kernels_of, rest, swapped, wbt


def state_of(env):
    return [value.tobytes() for value in env._kernel_inputs if isinstance(value, np.ndarray)]


@pytest.mark.parametrize("task", TASKS)
def test_every_term_gives_in_python_what_it_gives_alone_in_c_and_leaves_the_env_alone(task):
    from motrix_env_core.native._compiler.kernel import Kernel
    from motrix_env_core.native.hosts.motrixlab._one_term import OneTerm

    env = swapped(TASKS[task]())
    for _ in range(3):
        env.step(np.random.default_rng(0).normal(size=(ENVS, *env.action_space.shape)).astype(np.float32))
    before, names = state_of(env), [name for name in hosts.report(env) if not name.startswith("actions.")]
    for name in names:
        got, term = run_term(env, name, env_id=5), OneTerm(env, name)
        kernel = kernels_of(env)[term.kind]
        arguments = _arguments.copied(kernel.examples)
        Kernel(term._function(), kernel.dialect)(*arguments)
        results = list(_arguments.results(term.kind, env, arguments))
        if name.startswith("commands."):
            state = dict(results)
            pairs = [(value, state.get(f"state.{key}", state.get(key))[5]) for key, value in got.items()]
        else:
            values = got.values() if isinstance(got, dict) else [got]
            pairs = list(zip(values, [each[5] for key, each in results if key == name], strict=False))
            assert pairs
        for ours, expected in pairs:
            np.testing.assert_allclose(ours, expected, rtol=1e-4, atol=1e-5, err_msg=name)
    assert state_of(env) == before and len(names) > 30


def test_a_reward_is_what_the_step_gave_and_a_hook_gives_what_it_changed():
    env = swapped(wbt())
    state = copy.deepcopy(env.step(np.full((ENVS, 29), 0.5, np.float32)))
    assert (
        run_term(env, "rewards.action_rate_l2", 2)
        == env._kernel_buffers[0][2, list(env._reward_terms).index("action_rate_l2")]
    )
    assert (
        run_term(env, "commands.motion.advance", 2)["commands.motion.steps"] == env.command_terms["motion"].steps[2] + 1
    )
    assert state.reward_terms["action_rate_l2"][2] < 0


def test_a_debugger_sees_the_term_and_its_compiled_helpers():
    env, seen = swapped(wbt()), set()
    rest(env)
    sys.settrace(lambda frame, *_: seen.add(frame.f_code.co_name))
    try:
        run_term(env, "observations.policy.dof_pos")
    finally:
        sys.settrace(None)
    assert "next_uniform" in seen


def test_the_program_has_this_term_alone_with_its_source():
    env = swapped(wbt())
    program = term_program(env, "rewards.action_rate_l2")
    assert "rewards.py:" in program and "terminations.py" not in program and "command.py" not in program


def test_a_term_that_is_left_to_numba_runs_in_python_and_has_no_program(capsys):
    cfg = wbt()
    cfg.rewards["luck"] = own_terms.LuckCfg(weight=1, gain=-2.0)
    with pytest.warns(RuntimeWarning, match="print"):
        env = swapped(cfg)
        env.init_state()
    capsys.readouterr()
    run_term(env, "rewards.luck")
    assert capsys.readouterr().out == "-2.0\n"
    with pytest.raises(TraceError, match="print"):
        term_program(env, "rewards.luck")


def test_mistakes_are_named():
    env = swapped(wbt())
    with pytest.raises(ValueError, match=r"expected one of .*rewards.action_rate_l2.*got 'action_rate_l2'"):
        run_term(env, "action_rate_l2")
    with pytest.raises(IndexError, match=r"\[0, 8\), got 8"):
        run_term(env, "rewards.action_rate_l2", ENVS)
    with pytest.raises(TypeError, match="built with motrix-native"):
        run_term(ManagerEnv(wbt(), num_envs=2), "rewards.action_rate_l2")
