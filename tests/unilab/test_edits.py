"""A user's patches and terms give stock's values, whenever they are made."""

import collections
import copy
import dataclasses
import functools
import importlib
import pickle
from unittest import mock

import numpy as np
import pytest
import torch

from motrix_env_core.native import hosts
from motrix_env_core.native.hosts.comparison import Comparison
from motrix_env_core.native.hosts.unilab import _env, _terms, comparison

from . import own_terms
from .rollout import left_to_the_host, step, swapped_env
from .task import IS_NUMBA, make_env

ENVS = 160
TERMS = importlib.import_module(own_terms.TRACKING_TERMS)


def left_after(folder, change=lambda env: None, before_first_step=False, **options):
    """Changes both envs, checks that they agree, and returns what the swapped one then leaves to the host."""
    both = Comparison(comparison, lambda: make_env(folder, ENVS, **options))
    if not before_first_step:
        assert not both.differences(2).wrong
    for env in both.envs.values():
        change(env)
    assert not both.differences(6).wrong
    return left_to_the_host(both.envs["swapped"])


def action_of(env):
    return env.action_manager.get_term("joint_pos")


def halving(process):
    @functools.wraps(process)
    def halved(*arguments):
        process(*arguments[:-1], arguments[-1] * 0.5)

    return halved


ACTION = set() if IS_NUMBA else {"actions.joint_pos"}


def test_a_method_that_is_wrapped_before_the_build(folder, monkeypatch):
    cls = TERMS.MotionJointPositionAction
    monkeypatch.setattr(cls, "process_actions", halving(cls.process_actions))
    assert left_after(folder) == ACTION


def test_a_method_that_is_patched_later_is_handed_back_counted_and_taken_again(folder, monkeypatch):
    cls, envs = TERMS.MotionJointPositionAction, []
    halved = halving(cls.process_actions)

    def patch(env):
        monkeypatch.setattr(cls, "process_actions", halved)
        envs.append(env)

    assert left_after(folder, patch) == ACTION
    monkeypatch.undo()
    step(envs[0], np.zeros((ENVS, 29)))
    assert IS_NUMBA or hosts.report(envs[0])["actions.joint_pos"].startswith("6 of 9 calls went back to the host")


def test_a_method_that_is_wrapped_on_one_object(folder):
    def wrap(env):
        action_of(env).process_actions = halving(action_of(env).process_actions)

    assert left_after(folder, wrap) == ACTION


def test_a_helper_that_is_patched_later_is_named(folder, monkeypatch):
    original, reports = TERMS._positive_std, []

    def wider(value, *, term_name):
        return 2 * original(value, term_name=term_name)

    def patch(env):
        monkeypatch.setattr(TERMS, "_positive_std", wider)
        reports.append(hosts.report(env))

    left = left_after(folder, patch)
    assert {"rewards.motion_body_pos", "rewards.motion_global_root_ori"} <= left
    assert "rewards.action_rate_l2" not in left
    assert "wider is not UniLab's own function" in reports[0]["rewards.motion_body_pos"]


def test_a_builtin_that_a_module_shadows_later(folder, monkeypatch):
    def shadow(env):
        rewards = importlib.import_module("unilab.managers.reward_manager")
        monkeypatch.setattr(rewards, "enumerate", lambda terms: list(enumerate(terms))[1:], raising=False)

    assert "rewards.motion_global_root_pos" in left_after(folder, shadow)


def test_an_observations_config_that_is_replaced(folder):
    def replace(env):
        cfgs = env.observation_manager._group_obs_term_cfgs["critic"]
        cfgs[0] = dataclasses.replace(cfgs[0], clip=(-0.1, 0.1))

    assert not left_after(folder, replace)


def test_a_noise_models_state_is_clipped_and_scaled_in_place(folder):
    noise = importlib.import_module("unilab.managers.observation_manager").noise_cfg

    class LowPass:
        state = 0

        def __call__(self, values):
            if len(values) < ENVS:  # the rows of a reset
                return values
            self.state = 0.5 * self.state + values
            return self.state

        def reset(self, *arguments, **keywords):
            pass

    def add_filter(env):
        manager = env.observation_manager
        cfg = manager.get_term_cfg("critic", "joint_vel")
        cfg.noise, cfg.clip = noise.NoiseModelCfg(noise_cfg=noise.ConstantNoiseCfg()), (np.float64(-1), np.float64(1))
        manager._group_obs_class_instances["critic"]["joint_vel"] = LowPass()

    assert not left_after(folder, add_filter, edit=lambda cfg: cfg.env.update(terminations={}))


def test_a_check_that_is_mocked(folder):
    env = swapped_env(folder, 4)
    with mock.patch.object(type(env._nan_guard), "check", return_value=None) as check:
        step(env, np.zeros((4, 29)))
    assert check.call_count == 1


def test_a_sensor_of_another_name_is_still_scanned_in_c(folder):
    def edit(cfg):
        cfg.env.observations.critic.terms.base_ang_vel.params.sensor_name = "pelvis_gyro"

    assert not left_after(folder, edit=edit)


def test_geometry_that_is_edited_while_the_env_is_built(folder, monkeypatch):
    attach = _env.Attachment.attach

    def edit_first(attachment):
        attachment._env._backend._model.body_pos[5, 2] -= 0.05
        attach(attachment)

    monkeypatch.setattr(_env.Attachment, "attach", edit_first)
    assert left_after(folder, task="g1_walk_flat") >= {"state.kinematics"}


def test_a_terms_function_that_is_replaced(folder):
    def replace(env):
        env.reward_manager.get_term_cfg("action_rate_l2").func = own_terms.height

    assert left_after(folder, replace) == {"rewards.action_rate_l2"}


def test_bodies_that_are_chosen_later(folder):
    def choose(env):
        ids = np.array([0, 3, 3]) if IS_NUMBA else torch.tensor([0, 3, 3])
        if IS_NUMBA:
            env.reward_manager.get_term_cfg("motion_body_pos").func._kernel_body_ids = ids
        else:
            env.command_manager.get_term("motion")._body_ids = ids
        env.termination_manager.get_term_cfg("ee_body_pos").func._body_ids = ids

    assert not left_after(folder, choose)


def reward(env, name):
    return env.reward_manager.get_term_cfg(name)


def first_of(values):
    values[:] = values[0]


SETTINGS = {
    "a parameter": lambda env: reward(env, "motion_body_ori").params.update(std=0.1),
    "all parameters": lambda env: setattr(
        reward(env, "motion_body_ori"), "params", {"command_name": "motion", "std": 2}
    ),
    "a weight that was 0": lambda env: setattr(reward(env, "motion_joint_pos"), "weight", 3.0),
    "a weight that becomes 0": lambda env: setattr(reward(env, "motion_body_pos"), "weight", 0.0),
    "bodies, in place": lambda env: first_of(env.termination_manager.get_term_cfg("ee_body_pos").func._body_ids),
    "joints": lambda env: setattr(reward(env, "joint_limit").params["asset_cfg"], "joint_ids", [3, 9]),
    "the order": lambda env: (env.reward_manager._term_cfgs.reverse(), env.reward_manager._term_names.reverse()),
    "the anchor": lambda env: setattr(env.command_manager.get_term("motion"), "anchor_body_idx", 3),
}


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_kept_binding_sees_a_change_of(folder, setting):
    def tight(cfg):
        cfg.env.terminations.anchor_pos.params.threshold = cfg.env.terminations.ee_body_pos.params.threshold = 0.02

    assert not left_after(folder, SETTINGS[setting], edit=tight)


def test_a_binding_is_kept_from_step_to_step_also_when_a_weight_changes(folder, monkeypatch):
    env, bound = swapped_env(folder, 4), []
    step(env, np.zeros((4, 29)))
    bind = _terms._Term.bind
    monkeypatch.setattr(_terms._Term, "bind", lambda term, *rest: bound.append(term) or bind(term, *rest))
    reward(env, "motion_body_pos").weight = 0.7
    step(env, np.zeros((4, 29)))
    assert not bound
    reward(env, "motion_body_pos").params["std"] = 0.7
    step(env, np.zeros((4, 29)))
    assert bound and not left_to_the_host(env)


def test_a_users_config_keeps_its_function_while_the_host_words_an_error(folder):
    env, seen = swapped_env(folder, 4), []

    class Spy(type(env.observation_manager.get_term_cfg("critic", "body_pos"))):
        def __setattr__(self, name, value):
            seen.append(name)

    cfg = env.observation_manager.get_term_cfg("critic", "body_pos")
    cfg.func, cfg.__class__ = lambda *_, **__: [1.0], Spy
    with pytest.raises(TypeError, match="critic/body_pos' returned list"):
        step(env, np.zeros((4, 29)))
    assert not seen


def test_a_shallow_copy_of_a_manager_or_a_term_works_on_itself(folder):
    found = []
    for build in (make_env, swapped_env):
        env = build(folder, ENVS)
        step(env, np.zeros((ENVS, 29)))
        manager, action = copy.copy(env.reward_manager), copy.copy(action_of(env))
        manager._term_cfgs = [dataclasses.replace(cfg, weight=2 * cfg.weight) for cfg in manager._term_cfgs]
        action._scale = action._scale / 2
        if not IS_NUMBA:
            env.scene.read_plan.refresh()
        action.process_actions(np.ones((ENVS, 29), np.float32) if IS_NUMBA else torch.ones(ENVS, 29))
        found.append([manager.compute(env.step_dt).tolist(), action._processed_actions.tolist()])
        assert not {"step", "set_nan_guard", "__reduce_ex__"} & vars(copy.copy(env)).keys()
    for stock, ours in zip(*found, strict=True):
        np.testing.assert_allclose(ours, stock, atol=1e-5)
    assert not left_to_the_host(env)


def test_a_manager_that_is_replaced_is_no_longer_vouched_for(folder):
    def replace(env):
        env.reward_manager = copy.copy(env.reward_manager)

    left = left_after(folder, replace)
    assert "rewards.motion_body_pos" in left and all(name.startswith("rewards.") for name in left)


def with_rewards(*names):
    """Puts the user's terms between known ones."""

    def edit(cfg):
        first, *others = cfg.reward.items()
        own = {name: {"func": f"{own_terms.__name__}.{name}", "weight": 1.0} for name in names}
        cfg.reward = dict([first, *own.items(), *others])

    return edit


@pytest.mark.parametrize(
    "name", ["stores_a_metric", "two_widths", "checks_in_place", "moves_the_targets", "keeps_the_last_frame"]
)
def test_a_users_term(folder, name):
    assert left_after(folder, before_first_step=True, edit=with_rewards(name)) == {f"rewards.{name}"}


@pytest.mark.parametrize("name", ["replaces_a_later_config", "replaces_the_list"])
def test_a_users_term_that_edits_the_loop_which_calls_it(folder, name):
    both = Comparison(comparison, lambda: make_env(folder, ENVS, edit=with_rewards(name)))
    assert not both.differences(4).wrong
    assert both.report()["rewards.motion_global_root_pos"] == "runs in C"


def test_parameters_in_another_kind_of_mapping_are_refused_and_no_bug(folder):
    def wrap(env):
        reward(env, "motion_body_ori").params = collections.UserDict(reward(env, "motion_body_ori").params)

    assert left_after(folder, wrap) == {"rewards.motion_body_ori"}


def test_a_known_term_that_is_added_later_is_reported_by_what_it_did(folder):
    def add(env):
        manager = env.reward_manager
        manager._term_cfgs.append(dataclasses.replace(reward(env, "action_rate_l2")))
        manager._term_names.append("late")
        manager._step_reward = (np if IS_NUMBA else torch).hstack([manager._step_reward, manager._step_reward[:, :1]])
        manager._step_reward_mean_scratch = torch.empty(len(manager._term_names))
        envs.append(env)

    envs = []
    assert not left_after(folder, add) and comparison.report(envs[0])["rewards.late"] == "runs in C"


def test_a_terms_config_keeps_its_function_and_can_be_copied(folder):
    env = swapped_env(folder, ENVS)
    step(env, np.zeros((ENVS, 29)))
    cfg = env.reward_manager.get_term_cfg("action_rate_l2")
    assert cfg.func is importlib.import_module("unilab.envs.mdp").action_rate_l2
    assert copy.deepcopy(cfg) == pickle.loads(pickle.dumps(cfg)) == cfg
    assert dataclasses.asdict(cfg)["weight"] == cfg.weight


def test_a_copy_of_the_nan_guard_checks_by_itself(folder):
    env = swapped_env(folder, ENVS)
    state = step(env, np.zeros((ENVS, 29)))
    guard = pickle.loads(pickle.dumps(env._nan_guard))
    state.obs["critic"][7] = np.nan
    assert guard.check(state.obs, state.reward).tolist() == [7]


def test_a_check_may_write_into_the_result_of_isfinite(folder, monkeypatch):
    library = np if IS_NUMBA else torch
    guards = importlib.import_module("unilab.utils.nan_guard" if IS_NUMBA else "unilab.training.tensor_diagnostics")
    seen = []

    def check_ctrl(self, ctrl, step=0):
        ok = library.isfinite(ctrl)
        ok &= abs(ctrl) < 1e3
        seen.append(bool(ok.all()))

    monkeypatch.setattr(guards.NanGuard, "check_ctrl", check_ctrl)
    assert left_after(folder) == {"finiteness scans"}
    assert seen == [True] * 16


def test_no_class_of_the_hosts_is_changed(folder):
    def classes(env):
        managers = [value for name, value in vars(env).items() if name.endswith("_manager")]
        return list(map(type, [env, *managers, env.command_manager.get_term("motion"), action_of(env)]))

    assert classes(make_env(folder, 4)) == classes(swapped_env(folder, 4))
