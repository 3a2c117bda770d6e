"""The stored form of a TrackingEnv: a flat mapping of arrays."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._model import history
from .._model.identity import differences
from .._storage.checkpoints import OtherSettings, as_arrays, as_json, matching
from .._types import Array
from ..action import ActionManager
from ..tracking import TrackingStep
from ._physics import Physics

FORMAT_VERSION = 2
TUNED_PHYSICS = "tuned physics"
"""A setting that the checkpoints of 0.2 lack. They load whether the env is tuned or not."""
MODEL = "model"
"""A setting that the checkpoints of 0.2 and 0.3 lack. They load into any model that they fit."""
CLIP_COLUMNS = "clip columns"
"""Another that those lack. It tells a clip from its mirror image, and from the same clip turned."""

_MODEL_FIELDS = "model fields"
# These settings change fields of the model, and name the difference better than those fields do.
_FIELDS_OF_SETTINGS = {
    "time steps": {"actuator_interp", "actuator_dyntype", "opt.integrator"},
    "stiffness": {"actuator_gainprm", "actuator_biasprm"},
    "damping": {"actuator_biasprm", "opt.integrator"},
    "effort_limit": {"actuator_forcelimited", "actuator_forcerange", "jnt_actfrcrange"},
}


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """The parts of an env that hold state. `arrays` are its own, and `settings` give the state its meaning."""

    physics: Physics
    actions: ActionManager
    tracking: TrackingStep
    arrays: Mapping[str, Array]
    settings: Mapping[str, Any]
    body_names: tuple[str, ...]
    """All of the robot's."""
    written_buffers: history.Buffers
    """Those of the model as it was given. Up to 0.3 the env kept them at any time step."""

    def save(self) -> dict[str, Array]:
        fields = self.physics.model_fields()
        settings = {**self.settings, _MODEL_FIELDS: list(fields)}
        parts = {
            "": {
                "format_version": np.array(FORMAT_VERSION),
                "settings": np.frombuffer(as_json(settings).encode(), np.uint8),
                "physics": self.physics.batch.state,
                **self.arrays,
            },
            "model/": fields,
            "actions/": self.actions.state_dict(),
            "tracking/": self.tracking.state_dict(),
        }
        return {prefix + key: value.copy() for prefix, part in parts.items() for key, value in part.items()}

    def load(self, state_dict: Mapping[str, Any], *, strict: bool) -> None:
        """A ValueError or a TypeError means that nothing changed."""
        # which model fields differ between envs depends on the resets so far, so the checkpoint says
        ours = {key: value for key, value in self.save().items() if not key.startswith("model/")}
        given = as_arrays(state_dict)
        del ours["settings"]
        settings = None
        if np.array_equal(given.get("format_version", 0), 1):
            ours["format_version"] = np.array(1)  # format 2 only adds keys
        elif np.array_equal(given.get("format_version", 0), FORMAT_VERSION):
            settings = _read_settings(given.pop("settings", None))
            if lost := [key for name in settings.get(_MODEL_FIELDS, ()) if (key := f"model/{name}") not in given]:
                raise ValueError(f"state_dict: it has lost the key {', '.join(map(repr, lost))}")
        if "physics" in given:
            model = self.physics.batch.model
            given["physics"] = history.lengthened(given["physics"], self.written_buffers, model)
        for name, values in _under("model/", given).items():
            shape = (self.actions.num_envs, *self.physics.shared_value(name).shape)
            if values.dtype.kind not in "biuf":
                raise ValueError(f"state_dict['model/{name}']: expected numbers, got {values.dtype}")
            ours[f"model/{name}"] = np.broadcast_to(np.zeros((), values.dtype), shape)
        if settings is not None:
            fits = given.keys() == ours.keys() and all(given[key].shape == ours[key].shape for key in ours)
            if strict or not fits:
                self._compare(settings, fits=fits)
        # the action manager checks its own shapes, and knows what makes them differ
        actions = {key: given[key] for key in ours if key.startswith("actions/") and key in given}
        stored = matching(given, ours | actions)

        self.tracking.load_state_dict(_under("tracking/", stored))
        try:
            self.actions.load_state_dict(_under("actions/", stored), strict=strict)
        except (ValueError, TypeError):
            self.tracking.load_state_dict(_under("tracking/", ours))
            raise
        for key, array in self.arrays.items():
            array[...] = stored[key]
        self.physics.restore(stored["physics"], _under("model/", stored))

    def _compare(self, stored: Mapping[str, Any], *, fits: bool) -> None:
        ours = json.loads(as_json(self.settings))
        model = ours.pop(MODEL)
        for key in {TUNED_PHYSICS, CLIP_COLUMNS} - stored.keys():
            del ours[key]
        labels = {key: key for key, value in ours.items() if not _same(stored.get(key), value)}
        if labels.pop(CLIP_COLUMNS, None):
            labels["clips"] = "clips"
        explained = {field for key in labels for field in _FIELDS_OF_SETTINGS.get(key, ())}
        if fields := [name for name in differences(model, stored[MODEL]) if name not in explained]:
            labels[MODEL] = f"{MODEL} ({', '.join(fields)})"
        if labels:
            arguments = " and ".join(filter(None, (self._argument(key, stored.get(key)) for key in labels)))
            raise OtherSettings(
                f"state_dict: it was saved with other {', '.join(labels.values())}. Build the env as it was then"
                + (f", with {arguments}" if arguments else "")
                + (", or pass strict=False" if fits else ""),
                list(labels),
            )

    def _argument(self, key: str, value: object) -> str:
        """What brings back a setting whose default has changed between releases, or ""."""
        if key == TUNED_PHYSICS and isinstance(value, list):
            return f"tune_physics={tuple(value)}"
        base = self.body_names[0]
        if key == "body_names" and value == [base, *self.body_names]:  # 0.2 did not know a G1 with a prefix
            return (
                f'cfg=tracking.TrackingCfg(body_names=(".*",), anchor_body_name="{base}", terminations='
                '{**tracking.TrackingCfg().terminations, "bad_body_z": '
                "tracking.BodyHeightTerminationCfg(threshold=0.25, body_names=None)})"
            )
        return ""


def _under(prefix: str, mapping: Mapping[str, Any]) -> dict[str, Any]:
    return {key.removeprefix(prefix): value for key, value in mapping.items() if key.startswith(prefix)}


def _read_settings(stored: Any) -> dict[str, Any]:
    try:
        settings = dict(json.loads(np.asarray(stored).tobytes()))
        return {**settings, MODEL: {name: float(value) for name, value in dict(settings.get(MODEL, {})).items()}}
    except (ValueError, TypeError):
        raise ValueError("state_dict['settings']: missing or damaged") from None


def _same(stored: Any, ours: Any) -> bool:
    """Numbers may differ by rounding: another machine derives a clip's last bits in its own way."""
    if isinstance(ours, list):
        return isinstance(stored, list) and len(stored) == len(ours) and all(map(_same, stored, ours))
    if isinstance(ours, float) and isinstance(stored, int | float):
        return math.isclose(stored, ours, rel_tol=1e-5, abs_tol=1e-6)
    return bool(stored == ours)
