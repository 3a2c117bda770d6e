"""What each of MuJoCo's tuned options gains, scene by scene, from the same states. One thread."""

import copy
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import mujoco
import numpy as np

from motrix_env_core.native._model import physics_options
from tests import g1

from .timing import Report, race

STATES, SUBSTEPS = 150, 4
_FULL_STATE = mujoco.mjtState.mjSTATE_INTEGRATION
_GEOM = mujoco.mjtGeom
Spec = Any


def _add_boxes(spec: Spec, count: int) -> None:
    for index in range(count):
        body = spec.worldbody.add_body(pos=[0.6 + 0.5 * (index % 4), 0.5 * (index // 4), 0.1])
        body.add_freejoint()
        body.add_geom(type=_GEOM.mjGEOM_BOX, size=[0.1] * 3, contype=1, conaffinity=1)


def _add_height_field(spec: Spec) -> None:
    heights = np.random.default_rng(0).random(64 * 64)
    spec.add_hfield(name="rough", nrow=64, ncol=64, size=[4, 4, 0.02, 0.1], userdata=heights)
    for geom in spec.geoms:
        if geom.type == _GEOM.mjGEOM_PLANE:
            geom.type, geom.hfieldname = _GEOM.mjGEOM_HFIELD, "rough"


def _use_meshes(spec: Spec) -> None:
    """Each sphere and capsule becomes a convex mesh of about its size."""
    points = np.random.default_rng(0).normal(size=(100, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    model = spec.compile()
    sizes = model.geom_size
    for index, geom in enumerate(spec.geoms):
        if geom.type in (_GEOM.mjGEOM_SPHERE, _GEOM.mjGEOM_CAPSULE):
            radius, half_length = sizes[geom.id][0], sizes[geom.id][1] * (geom.type == _GEOM.mjGEOM_CAPSULE)
            vertices = points * radius + np.outer(np.sign(points[:, 2]), [0, 0, half_length])
            spec.add_mesh(name=f"hull {index}", uservert=vertices.ravel())
            geom.type, geom.meshname = _GEOM.mjGEOM_MESH, f"hull {index}"
            geom.fromto[0], geom.pos, geom.quat = np.nan, model.geom_pos[geom.id], model.geom_quat[geom.id]


def _add_rubble(spec: Spec) -> None:
    for x, y in itertools.product(np.linspace(-3, 3, 15), repeat=2):
        spec.worldbody.add_geom(type=_GEOM.mjGEOM_BOX, size=[0.1, 0.1, 0.01], pos=[x, y, 0], contype=1, conaffinity=1)


def scenes() -> Iterator[tuple[str, Any]]:
    changes: dict[str, Callable[[Spec], None]] = {
        "G1": lambda spec: None,
        "G1 and a loose box": functools.partial(_add_boxes, count=1),
        "G1 and 8 loose boxes": functools.partial(_add_boxes, count=8),
        "G1 on a height field": _add_height_field,
        "G1 with mesh collisions": _use_meshes,
        "G1 on 225 fixed boxes": _add_rubble,
    }
    for name, change in changes.items():
        spec = mujoco.MjSpec.from_file(str(g1.MODEL))
        change(spec)
        yield name, spec.compile()
    yield "T1", mujoco.MjModel.from_xml_path(str(g1.FOLDER.parent / "field/holosoma_t1.xml"))


def visited_states(model: Any, noise: float) -> Any:
    """Of a robot whose servos aim at its first pose, plus noise. It starts again after each 25 control steps."""
    data, random = mujoco.MjData(model), np.random.default_rng(0)
    states = np.empty((STATES, mujoco.mj_stateSize(model, _FULL_STATE)))
    for step, state in enumerate(states):
        if step % 25 == 0:
            mujoco.mj_resetDataKeyframe(model, data, 0)
            targets = data.qpos[model.jnt_qposadr[model.actuator_trnid[:, 0]]]
        data.ctrl[:] = targets + random.normal(0, noise, model.nu)
        mujoco.mj_getState(model, data, state, _FULL_STATE)
        mujoco.mj_step(model, data, SUBSTEPS)
    return states


def stepping(model: Any, states: Any, change: Callable[[Any], object]) -> Callable[[], None]:
    model = copy.copy(model)
    change(model)
    data = mujoco.MjData(model)

    def step_all() -> None:
        for state in states:
            mujoco.mj_setState(model, data, state, _FULL_STATE)
            mujoco.mj_step(model, data, SUBSTEPS)

    return step_all


def main() -> None:
    report = Report(f"physics-options-{mujoco.__version__}")
    changes = {"tuned": physics_options.tune, "untuned": lambda model: None}
    changes |= {f"{name} alone": option.apply for name, option in physics_options.OPTIONS.items()}
    for (name, model), noise in itertools.product(scenes(), (0.5, 0.0)):
        states = visited_states(model, noise)
        times = race({label: stepping(model, states, change) for label, change in changes.items()}, 7, lambda: None)
        report.add(f"{name}, noise {noise}", times, tuned=physics_options.tune(copy.copy(model)))


if __name__ == "__main__":
    main()
