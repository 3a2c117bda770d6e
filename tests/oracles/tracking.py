"""The one-pass step in NumPy, without noise."""

import numpy as np

from tests import g1

from . import formulas as f


def tracked(clip, cfg, frames):
    bodies = [clip.body_names.index(name) for name in cfg.body_names]
    return [getattr(clip, key)[frames][:, bodies].astype(float) for key in g1.BODY_KEYS]


def score(clip, cfg, frames, state, limits, ctrl_dt=0.02):
    """The total, and each term's value and error."""
    pos, quat, lin_vel, ang_vel, joint_pos, joint_vel, action, previous, forces = (a.astype(float) for a in state)
    clip_pos, clip_quat, clip_lin_vel, clip_ang_vel = tracked(clip, cfg, frames)
    a = cfg.body_names.index(cfg.anchor_body_name)
    target_pos, target_quat, *_ = f.relative_state(a, clip_pos, clip_pos, clip_quat, pos, quat)

    def ids(term):
        return [cfg.body_names.index(name) for name in term.body_names or cfg.body_names]

    def rms(errors):
        return lambda term: np.sqrt(np.mean(errors[:, ids(term)] ** 2, axis=1))

    down = np.array([0, 0, -1.0])
    measures = {
        "ReferencePosition": lambda _: f.distance(clip_pos, pos)[:, a],
        "ReferenceOrientation": lambda _: f.angle(clip_quat, quat)[:, a],
        "BodyPosition": rms(f.distance(target_pos, pos)),
        "BodyOrientation": rms(f.angle(target_quat, quat)),
        "BodyLinearVelocity": rms(f.distance(clip_lin_vel, lin_vel)),
        "BodyAngularVelocity": rms(f.distance(clip_ang_vel, ang_vel)),
        "ActionRate": lambda _: f.action_rate(action, previous),
        "JointLimit": lambda term: f.joint_limit(joint_pos, *limits.T, term.soft_limit, term.cap),
        "UndesiredContacts": lambda term: (np.linalg.norm(forces, axis=2) > term.threshold).sum(axis=1),
        "ReferenceHeight": lambda _: np.abs(clip_pos - pos)[:, a, 2],
        "ReferenceTilt": lambda _: np.abs(f.into_frame(clip_quat, down) - f.into_frame(quat, down))[:, a, 2],
        "BodyHeight": lambda term: np.abs(target_pos - pos)[:, ids(term), 2].max(axis=1),
        "JointPosition": lambda _: np.abs(joint_pos - np.clip(joint_pos, *limits.T)).max(axis=1),
        "JointVelocity": lambda _: np.abs(joint_vel).max(axis=1),
        "Python": lambda term: term.function(state, frames),
    }
    values, errors, total = {}, {}, np.zeros(len(frames))
    for name, term in {**cfg.rewards, **cfg.terminations}.items():
        errors[name] = measures[type(term).__name__.removesuffix("RewardCfg").removesuffix("TerminationCfg")](term)
        if name in cfg.terminations:
            values[name] = errors[name] > term.threshold
        else:
            values[name] = np.exp(-((errors[name] / term.std) ** 2)) if hasattr(term, "std") else errors[name]
            total += values[name] * term.weight * ctrl_dt
    return total, values, errors


def observe(clip, cfg, frames, state, defaults, observations):
    pos, quat, lin_vel, ang_vel, joint_pos, joint_vel, action = (a.astype(float) for a in state[:7])
    clip_pos, clip_quat, *_ = tracked(clip, cfg, frames)
    anchor, base = map(cfg.body_names.index, (cfg.anchor_body_name, clip.body_names[0]))
    seen = f.relative_state(anchor, clip_pos, clip_pos, clip_quat, pos, quat, cfg.rotation_6d)[2:]
    imu = f.multiply(quat[:, base], np.array(cfg.imu_quat))
    lever = f.into_frame(f.conjugate(quat[:, base]), np.array(cfg.imu_pos))
    sights = {
        "motion_joint": np.hstack([clip.joint_pos[frames], clip.joint_vel[frames]]),
        **dict(
            zip(
                ("motion_ref_pos_b", "motion_ref_ori_b", "robot_body_pos_b", "robot_body_ori_b"),
                seen,
                strict=True,
            )
        ),
        "base_lin_vel": f.into_frame(imu, lin_vel[:, base] + np.cross(ang_vel[:, base], lever)),
        "base_ang_vel": f.into_frame(imu, ang_vel[:, base]),
        "projected_gravity": f.into_frame(quat[:, base], np.array([0, 0, -1.0])),
        "dof_pos": joint_pos - defaults,
        "dof_vel": joint_vel,
        "actions": action,
    }
    columns = [sights[getattr(item, "name", item)].reshape(len(frames), -1) for item in observations]
    return np.hstack([np.zeros((len(frames), 0)), *columns])
