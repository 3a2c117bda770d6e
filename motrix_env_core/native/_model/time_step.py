"""A model at another time step than its file's. What was written for that step is adapted, or else named."""

import warnings
from collections.abc import Iterator

import numpy as np

from .._types import Array
from .history import buffers_of, with_samples
from .mujoco import mujoco

_ROUNDING = 1e-6  # of a step
_RK4_DAMPING = 2.79  # where its region of stability ends on the real axis
_HOLD, _LINEAR = 0, 1
_DYN, _INTEGRATOR, _OBJ = mujoco.mjtDyn, mujoco.mjtIntegrator, mujoco.mjtObj


def adapted(model: mujoco.MjModel, written: float) -> mujoco.MjModel:
    """`model` has its new step already, and `written` is its file's. It is changed, and may be replaced."""
    step = model.opt.timestep
    if step != written:
        # A blend of two held controls is the mean of what the actuator would get during the step.
        blends = (model.actuator_history[:, 1] == _HOLD) & _is_rounded(model.actuator_delay, step, written)
        model.actuator_history[blends, 1] = _LINEAR
        if model.nflex:  # some releases factor a flex's stiffness for one step
            mujoco.mj_setConst(model, mujoco.MjData(model))
    if step > written:
        overshoots = (model.actuator_dyntype == int(_DYN.mjDYN_FILTER)) & (model.actuator_dynprm[:, 0] < step)
        model.actuator_dyntype[overshoots] = int(_DYN.mjDYN_FILTEREXACT)
    return with_samples(model, _samples_needed(model, written))


def check(model: mujoco.MjModel, written: float, argument: str) -> None:
    """Refuses what only the new step makes unstable, and warns of what it is too coarse for. `argument` sets it."""
    step = model.opt.timestep
    remedy = f"The model was written for a time step of {written:g} s: set {argument} to that, or change the model"
    for what in _unstable(model, written):
        raise ValueError(f"model: {what} would be unstable with {argument}={step:g}. {remedy}")
    for what in _too_fine(model, written):
        warnings.warn(f"with {argument}={step:g}, {what}. {remedy}", RuntimeWarning, stacklevel=3)


def _steps(seconds: Array, step: float | Array) -> Array:
    return np.asarray(np.ceil(seconds / step - _ROUNDING))


def _is_rounded(delays: Array, step: float, written: float) -> Array:
    """Whether a whole number of steps gives neither the delay that was asked for, nor the one that the file had."""
    ours, theirs = (_steps(delays, each) * each for each in (step, written))
    return np.asarray(np.minimum(np.abs(ours - delays), np.abs(ours - theirs)) > _ROUNDING * step)


def _samples_needed(model: mujoco.MjModel, written: float) -> Array:
    """To reach back as far as the delay, and as far as the buffer did, since a delay may be set later."""
    step, samples = model.opt.timestep, buffers_of(model).samples
    periods = np.r_[np.zeros(len(model.actuator_delay)), model.sensor_interval[:, 0]]
    reach = np.maximum(
        np.r_[model.actuator_delay, model.sensor_delay], (samples - 1) * np.maximum(periods, written) + written
    )
    needed = 1 + _steps(reach - step, np.maximum(periods, step))
    return np.where(samples > 0, np.maximum(samples, needed), 0).astype(np.int64)


def _named(model: mujoco.MjModel, kind: str, chosen: Array) -> str:
    """The first of these, and how many more there are."""
    first, *others = np.flatnonzero(chosen).tolist()
    name = mujoco.mj_id2name(model, getattr(_OBJ, f"mjOBJ_{kind.upper()}"), first)
    return f"{kind} {repr(name) if name else first}" + (f" (and {len(others)} more)" if others else "")


def _too_fine(model: mujoco.MjModel, written: float) -> Iterator[str]:
    step = model.opt.timestep
    for kind, delays, blends in (
        ("actuator", model.actuator_delay, model.actuator_history[:, 1] != _HOLD),
        ("sensor", model.sensor_delay, model.sensor_history[:, 1] != _HOLD),
    ):
        if (rounded := _is_rounded(delays, step, written) & ~(blends & (delays > step))).any():
            yield f"the delay of {_named(model, kind, rounded)} is rounded up to a whole number of steps"
    if step <= written:
        return
    periods = model.sensor_interval[:, 0]
    if (fast := (periods > 0) & (periods < step * (1 - _ROUNDING))).any():
        yield f"{_named(model, 'sensor', fast)} is read once a step, which is less often than its interval asks"
    if _raises_time_constants(model):
        for kind, solref in _solrefs(model):
            if (soft := ((solref[..., 0] > 0) & (solref[..., 0] < 2 * step * (1 - _ROUNDING))).any(axis=1)).any():
                yield f"MuJoCo softens the solref of {_named(model, kind, soft)} to a time constant of {2 * step:g} s"


def _unstable(model: mujoco.MjModel, written: float) -> Iterator[str]:
    step = model.opt.timestep
    if step <= written:
        return
    # A muscle's time constants fall to half of what is written, and a step of more than twice that diverges.
    longest = model.actuator_dynprm[:, :2].min(axis=1)
    is_muscle = model.actuator_dyntype == int(_DYN.mjDYN_MUSCLE)
    if (muscles := is_muscle & (written <= longest) & (longest < step)).any():
        yield f"the activation of {_named(model, 'actuator', muscles)}"
    if model.opt.integrator == getattr(_INTEGRATOR, "mjINT_DISCRETE", None):  # it takes stiffness implicitly
        return
    for kind, solref in _solrefs(model):
        rings = _constraint_rings(model, solref, step) & ~_constraint_rings(model, solref, written)
        if rings.any():
            yield f"the solref of {_named(model, kind, np.asarray(rings.any(axis=1)))}"
    if (stiff := _spring_rings(model, step) & ~_spring_rings(model, written)).any():
        yield f"the stiffness or damping of {_named(model, 'joint', stiff)} and its servo"
    if (stiff := _tendon_rings(model, step) & ~_tendon_rings(model, written)).any():
        yield f"the stiffness of {_named(model, 'tendon', stiff)}"


def _raises_time_constants(model: mujoco.MjModel) -> bool:
    return not model.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_REFSAFE)


def _solrefs(model: mujoco.MjModel) -> Iterator[tuple[str, Array]]:
    """For each kind of part, (parts, uses, 2), with zeros where a part makes no such constraint."""
    is_overridden = model.opt.enableflags & int(mujoco.mjtEnableBit.mjENBL_OVERRIDE)
    contacts = {
        kind: model.opt.o_solref if is_overridden else getattr(model, f"{kind}_solref")
        for kind in ("geom", "pair", "flex")
    }
    uses = {
        "geom": [(contacts["geom"], model.geom_contype | model.geom_conaffinity)],
        "pair": [(contacts["pair"], model.pair_dim), (model.pair_solreffriction, model.pair_dim > 1)],
        "flex": [(contacts["flex"], model.flex_contype | model.flex_conaffinity)],
        "equality": [(model.eq_solref, np.ones(model.neq))],
        "joint": [
            (model.jnt_solref, model.jnt_limited),
            (model.dof_solref[model.jnt_dofadr], model.dof_frictionloss[model.jnt_dofadr]),
        ],
        "tendon": [
            (model.tendon_solref_lim, model.tendon_limited),
            (model.tendon_solref_fri, model.tendon_frictionloss),
        ],
    }
    for kind, pairs in uses.items():
        yield kind, np.stack([solref * (is_used != 0)[:, None] for solref, is_used in pairs], axis=1)


def _constraint_rings(model: mujoco.MjModel, solref: Array, step: float) -> Array:
    """A solref is a time constant and a damping ratio, or minus a stiffness and a damping. Both act explicitly."""
    first, second = solref[..., 0], solref[..., 1]
    time = np.maximum(first, 2 * step if _raises_time_constants(model) else mujoco.mjMINVAL)
    stiffness = np.where(first > 0, np.maximum(time * second, mujoco.mjMINVAL) ** -2, -first)
    damping = np.where(first > 0, 2 / time, -second)
    return np.asarray(stiffness * step**2 + 2 * damping * step > 4)


def _spring_rings(model: mujoco.MjModel, step: float) -> Array:
    """For each joint, whether its spring and servos overshoot by more in each step, even with implicit damping."""
    is_scalar = np.isin(model.jnt_type, [int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)])
    dofs, stiffness, damping = model.jnt_dofadr, model.jnt_stiffness * is_scalar, model.dof_damping.copy()
    on_joint = np.isin(model.actuator_trntype, [int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT)])
    for index in np.flatnonzero(on_joint):
        joint, gear = model.actuator_trnid[index, 0], model.actuator_gear[model.actuator_outadr[index], 0]
        damping[dofs[joint]] += gear**2 * model.actuator_damping[index]
        if is_scalar[joint] and model.actuator_biastype[index] == int(mujoco.mjtBias.mjBIAS_AFFINE):
            stiffness[joint] -= gear**2 * model.actuator_biasprm[index, 1]
            damping[dofs[joint]] -= gear**2 * model.actuator_biasprm[index, 2]
    if model.opt.integrator == _INTEGRATOR.mjINT_RK4:  # nothing is implicit in it
        ease = model.dof_invweight0[dofs] * is_scalar
        return np.asarray((stiffness * ease * step**2 > 8) | (damping[dofs] * ease * step > _RK4_DAMPING))
    limit = 4 / step**2
    rings: Array = stiffness * model.dof_invweight0[dofs] > limit
    if rings.any():  # without the damping, which needs the whole mass matrix
        data, inertia = mujoco.MjData(model), np.empty((model.nv, model.nv))
        mujoco.mj_fwdPosition(model, data)
        for row, unit in zip(inertia, np.eye(model.nv), strict=True):
            mujoco.mj_mulM(model, data, row, unit)
        rings &= stiffness * np.linalg.inv(inertia + np.diag(damping * step / 2)).diagonal()[dofs] > limit
    return rings


def _tendon_rings(model: mujoco.MjModel, step: float) -> Array:
    limit = 8 if model.opt.integrator == _INTEGRATOR.mjINT_RK4 else 4
    spring = model.tendon_stiffness * step**2 - 2 * model.tendon_damping * step
    return np.asarray(spring * model.tendon_invweight0 > limit)
