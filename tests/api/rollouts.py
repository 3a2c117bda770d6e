"""Short rollouts on the built-in humanoid, through public names only.

rollouts_1.npz holds what release 0.1 gave. Never regenerate it: a later release adds a file of its own.
"""

import numpy as np

import motrix_env_core.native as native
from motrix_env_core.native import tracking as t

ENVS, STEPS, MIDWAY = 3, 6, 3
LIMBS = ("left_ankle_roll_link", "right_wrist_yaw_link", "left_ankle_roll_link")
SIGHTS = (*t.TrackingCfg().critic_observations, "projected_gravity")

STEP_CFGS = {
    "default": t.TrackingCfg(),
    "edited": t.TrackingCfg(
        rewards={
            "limbs": t.BodyPositionRewardCfg(weight=3, std=0.2, body_names=LIMBS),
            "mine": t.PythonRewardCfg(weight=0.1, function=lambda state, frames: state.joint_pos[:, 0] + frames),
            "spin": t.BodyAngularVelocityRewardCfg(weight=1, std=2, body_names=LIMBS[:2]),
            "limits": t.JointLimitRewardCfg(weight=-1, soft_limit=0.3, cap=6),
        },
        terminations={
            "far": t.BodyPositionTerminationCfg(threshold=0.2, body_names=LIMBS),
            "odd": t.PythonTerminationCfg(function=lambda state, frames: frames % 7 == 0),
        },
        policy_observations=tuple(t.ObservationCfg(name, 0.1) for name in SIGHTS[1:]),
        critic_observations=(t.ObservationCfg("motion_joint", 0.3), "actions"),
        rotation_6d="columns",
        imu_pos=(0.1, -0.2, 0.3),
        imu_quat=(0.5, -0.5, 0.5, 0.5),
        start="uniform",
        start_at_zero_prob=0.3,
        reset_noise=t.ResetNoiseCfg(rotation=(0.5, 1, 3), joint_position=0.9),
    ),
    "held": t.TrackingCfg(
        policy_observations=("dof_pos",),
        critic_observations=(),
        at_clip_end="hold",
        start="zero",
        reset_noise=None,
        episode_length_s=0.08,
    ),
}
ACTION_CFGS = {
    "default": native.JointPositionActionCfg(),
    "edited": native.JointPositionActionCfg(
        action_scales_by_effort_limit_over_p_gain=True,
        action_delay_steps=(0, 3),
        raw_clip=2.5,
        target_clip=True,
        reset_fill="first_action",
    ),
}


def wobble(shape, turn):
    """Numbers in [-1, 1] from integers alone, so that no library's generator is pinned with them."""
    counts = np.arange(np.prod(shape), dtype=np.int64).reshape(shape) + 1000 * turn
    return (counts * counts * 7919 + counts * 104729) % 2003 / 1001 - 1


def state_at(clip, frames, turn):
    bodies = [clip.body_names.index(name) for name in t.TrackingCfg().body_names]
    links = clip.body_pos_w, clip.body_quat_w, clip.body_lin_vel_w, clip.body_ang_vel_w
    centres = [array[frames][:, bodies] for array in links] + [clip.joint_pos[frames], clip.joint_vel[frames]]
    centres += [np.zeros((ENVS, 29)), np.zeros((ENVS, 29)), np.zeros((ENVS, 5, 3))]
    spread = np.roll([0.02, 0.08, 0.3], turn)
    arrays = [
        centre + (scale * spread * wobble(centre.shape, turn + 10 * i).T).T
        for i, (centre, scale) in enumerate(zip(centres, (1, 1, 5, 10, 2, 10, 5, 5, 9), strict=True))
    ]
    arrays[1] /= np.linalg.norm(arrays[1], axis=-1, keepdims=True)
    return t.RobotState(*(array.astype(np.float32) for array in arrays))


def step_rollout(model, clip, cfg, checkpoint=None):
    """Every start and result from the beginning, or from `checkpoint` on; and the checkpoint taken midway."""
    options = {"joint_limits": model.jnt_range[1:], "default_joint_pos": wobble((29,), 0) / 4}
    step = t.TrackingStep(clip, cfg, num_envs=ENVS, seed=7, first_env_id=5, **options)
    seen, turn = {}, 0

    def place(start):
        seen.update({f"{turn}/{phase}/{key}": np.array(value) for key, value in start._asdict().items()})
        return state_at(clip, step.frames, turn + 100)

    if checkpoint is None:
        phase = "first"
        step.reset(None, place)
        phase = "given"
        step.reset([0], place, frames=clip.num_frames - 2)
    else:
        step.load_state_dict(checkpoint)
    for turn in range(0 if checkpoint is None else MIDWAY, STEPS):
        if turn == MIDWAY:
            checkpoint = step.state_dict()
        step.step(state_at(clip, step.frames, turn), [0, 2] if turn == 4 else None)
        results = {key: getattr(step, key) for key in ("reward", "terminated", "truncated", "non_finite")}
        results |= {"values": list(step.values.values()), "errors": list(step.errors.values())}
        seen.update({f"{turn}/{key}": np.array(value) for key, value in results.items()})
        phase = "restart"
        step.restart_ended_clips(place)
        phase = "reset"
        step.reset(step.terminated | step.truncated, place)
        for key in ("policy_obs", "critic_obs", "frames", "episode_steps"):
            seen[f"{turn}/{key}"] = getattr(step, key).copy()
    return seen, checkpoint


def action_rollout(model, clip, cfg, checkpoint=None):
    manager = native.ActionManager({"joints": cfg}, native.sim.actuators_from_model(model), ENVS, 7, first_env_id=5)
    seen = {}
    if checkpoint is not None:
        manager.load_state_dict(checkpoint)
    for turn in range(0 if checkpoint is None else MIDWAY, STEPS):
        if turn == MIDWAY:
            checkpoint = manager.state_dict()
        seen[f"{turn}/ctrl"] = manager.process((4 * wobble((ENVS, 29), turn)).astype(np.float32)).copy()
        manager.reset([turn % ENVS])
        seen[f"{turn}/delays"] = manager.terms["joints"].state.delay_steps.copy()
    return seen, checkpoint


ROLLOUTS = {
    **{f"step {name}": (step_rollout, cfg) for name, cfg in STEP_CFGS.items()},
    **{f"action {name}": (action_rollout, cfg) for name, cfg in ACTION_CFGS.items()},
}
