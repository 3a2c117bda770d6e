"""A user's terms, which work on arrays and on tensors."""

import dataclasses
import importlib
import itertools

import numpy as np

TRACKING_TERMS = "unilab.tasks.motion_tracking.common.manager_terms"


def height(env):
    return env.command_manager.get_term("motion").robot_body_pos_w[:, 0, 2] * 1


def feet(env):
    """Draws random numbers, so that its place in the order shows."""
    positions = env.command_manager.get_term("motion").robot_body_pos_w[:, 3]
    noise = env.rng.random(tuple(positions.shape))
    return positions + (noise.astype("float32") if hasattr(noise, "astype") else noise)


def luck(env):
    return height(env) * np.random.default_rng().random()


_CALLS = itertools.count()


def warm_up(env):
    """All envs of a process share its counter."""
    return height(env) * min(1, next(_CALLS) / 30)


def replaces_a_later_config(env):
    cfgs = env.reward_manager._term_cfgs
    cfgs[3] = dataclasses.replace(cfgs[3], weight=cfgs[3].weight + 1)
    return height(env)


def replaces_the_list(env):
    manager = env.reward_manager
    manager._term_cfgs = [dataclasses.replace(cfg, weight=cfg.weight * 1.1) for cfg in manager._term_cfgs]
    return height(env)


def edit(cfg):
    """Other weights, a dropped term, a user's reward and observation, and every option of an observation."""
    cfg.reward.motion_body_pos.weight, cfg.reward.motion_joint_pos.weight = 1.7, 0.3
    cfg.reward.motion_joint_vel.weight = 0.2
    cfg.reward.motion_body_lin_vel.params.body_names = ["pelvis", "torso_link"]
    del cfg.reward.motion_body_ang_vel
    cfg.reward.height = {"func": f"{__name__}.height", "weight": 0.5}
    actor = cfg.env.observations.actor
    actor.enable_corruption = True
    noise = {"_target_": "unilab.managers._noise.UniformNoiseCfg", "n_min": -0.1, "n_max": 0.2}
    actor.terms.feet = {"func": f"{__name__}.feet", "noise": noise, "clip": [-0.5, 0.8], "scale": 0.5}
    action = cfg.env.actions.joint_pos
    action.simulate_action_latency, action.clip = True, {".*knee.*": [0.5, 0.8]}
    action.scale = {".*hip.*": 0.3, ".*(ankle|knee|waist|shoulder|elbow|wrist).*": 0.2}


def every_tracking_term(cfg):
    """Adds those that this release has and its PPO config lacks."""
    module = importlib.import_module(TRACKING_TERMS)

    def add(terms, name, settings, **params):
        for spelling in (name, name.title().replace("_", "")):
            if hasattr(module, spelling):
                params = {"command_name": "motion", "body_names": ["left_knee_link", "pelvis"], **params}
                terms[name] = {"func": f"{TRACKING_TERMS}.{spelling}", "params": params, **settings}
                return

    cfg.reward.motion_joint_pos.weight, cfg.reward.motion_joint_vel.weight = 0.3, 0.2
    add(cfg.reward, "motion_relative_body_position_z_error_exp", {"weight": 0.5}, std=0.1)
    add(cfg.reward, "undesired_body_contacts", {"weight": -0.1}, threshold=0.45)
    add(cfg.env.terminations, "bad_undesired_body_contacts", {}, threshold=0.3)


def short_episodes(cfg):
    """A quadruped seldom falls."""
    cfg.env.max_episode_seconds = 1.3
    if "bad_orientation" in cfg.env.terminations:
        cfg.env.terminations.bad_orientation.params.limit_angle = 0.3


def with_history(cfg):
    cfg.env.observations.actor.history_length = 3


def stores_a_metric(env):
    command = env.command_manager.get_term("motion")
    command.metrics["height"] = height(env)
    return height(env)


def two_widths(env):
    """Calls a known term twice, by keyword and by position."""
    reward = env.reward_manager.get_term_cfg("motion_global_root_pos").func
    return reward(env, command_name="motion", std=0.3) + reward(env, "motion", 0.03)


def checks_in_place(env):
    action = env.action_manager.action
    ok = importlib.import_module(type(action).__module__).isfinite(action)
    ok &= abs(action) < 1.0
    return height(env) * ok[:, 0]


def moves_the_targets(env):
    """The known terms after this one must see what it wrote."""
    env.command_manager.get_term("motion").body_pos_relative_w[:, :, 0] += 0.05
    return height(env)


def keeps_the_last_frame(env):
    """Takes a difference with no copy, which works where the host swaps its buffers."""
    now = env.command_manager.get_term("motion").joint_vel
    before, env.last_joint_vel = getattr(env, "last_joint_vel", now), now
    return (now - before)[:, 0]
