"""Pushes, partial resets and delay changes, against a plain deque for each env."""

from collections import deque

import numpy as np
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

import motrix_env_core.native as native

ENVS = 4
ENV = st.integers(-ENVS, ENVS - 1)


class Ring(RuleBasedStateMachine):
    @initialize(high=st.integers(0, 4), fill=st.sampled_from(["zeros", "first_action"]))
    def build(self, high, fill):
        cfg = native.JointPositionActionCfg(action_scale=0.5, action_delay_steps=(high // 2, high), reset_fill=fill)
        self.manager = native.ActionManager({"a": cfg}, [native.ActuatorSpec("a", default_angle=2.0)], ENVS)
        self.term, self.cfg, self.width = self.manager.terms["a"], cfg, max(high + 1, 2)
        self.histories = [deque(maxlen=self.width) for _ in range(ENVS)]
        self.delays = self.term.state.delay_steps.tolist()

    @rule(values=st.lists(st.integers(-99, 99), min_size=ENVS, max_size=ENVS))
    def push(self, values):
        ctrl = self.manager.process(np.float32(values)[:, None])
        for env, history in enumerate(self.histories):
            if not history:
                history.extend([values[env] * (self.cfg.reset_fill == "first_action")] * self.width)
            history.appendleft(values[env])
            assert ctrl[env, 0] == history[self.delays[env]] * 0.5 + 2
            assert (self.term.state.current()[env, 0], self.term.state.previous()[env, 0]) == (
                history[0],
                history[1],
            )

    @rule(ids=st.lists(ENV))
    def reset(self, ids):
        self.manager.reset(ids)
        low, high = self.cfg.action_delay_steps
        for env in ids:
            self.histories[env].clear()
            if high:
                self.delays[env] = self.term.state.delay_steps[env]
                assert low <= self.delays[env] <= high

    @rule(env=ENV, delay=st.integers(0, 4))
    def change_delay(self, env, delay):
        self.delays[env] = delay % self.width
        self.term.set_delay_steps([delay % self.width], [env])


TestRing = Ring.TestCase
