"""The file in which `motrix-native train` keeps a run. It is not public."""

import io
import json
import pickle
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch

FORMAT_VERSION = 2
_LEARNER = "actor_state_dict", "critic_state_dict", "optimizer_state_dict"
_DAMAGE = zipfile.BadZipFile, pickle.UnpicklingError, EOFError, LookupError, OSError, RuntimeError, ValueError


class Checkpoint(NamedTuple):
    """One of rsl-rl's own has no `shards`, and one of format 1 has no `settings`."""

    path: Path
    learner: dict[str, Any]
    iteration: int
    shards: list[dict[str, Any]]
    settings: dict[str, object] | None

    def env_settings(self) -> dict[str, Any]:
        """What the first rank's env says about itself."""
        return dict(json.loads(self.shards[0]["env"]["settings"].numpy().tobytes()))

    def hidden_dims(self, network: str) -> list[int]:
        weights = self.learner[f"{network}_state_dict"]
        return [len(each) for name, each in weights.items() if name.startswith("mlp.") and each.ndim == 2][:-1]


def as_bytes(
    learner: Mapping[str, object], iteration: int, shards: Sequence[object], settings: Mapping[str, object]
) -> bytes:
    content = io.BytesIO()
    ours = {"format_version": FORMAT_VERSION, "shards": shards, "settings": json.dumps(settings)}
    torch.save({**learner, "iter": iteration, "infos": None, **ours}, content)
    return content.getvalue()


def read(path: Path) -> Checkpoint:
    file = io.BytesIO(path.read_bytes())
    try:
        # torch writes a checksum for each tensor, but never looks at it.
        if damaged := zipfile.ZipFile(file).testzip():
            raise zipfile.BadZipFile(f"the checksum of {damaged} is wrong")
        file.seek(0)
        stored = torch.load(file, map_location="cpu", weights_only=True)
    except _DAMAGE as error:
        cause = error if isinstance(error, zipfile.BadZipFile) else "torch cannot load it as tensors and plain values"
        raise ValueError(f"{path}: not a training checkpoint, or a damaged one: {cause}") from None
    if not isinstance(stored, dict) or not stored.keys() >= {*_LEARNER, "iter"}:
        raise ValueError(f"{path}: not a training checkpoint of ours or of rsl-rl 6")
    if (version := stored.get("format_version", FORMAT_VERSION)) not in range(1, FORMAT_VERSION + 1):
        raise ValueError(f"{path}: it has format {version}, and this release reads up to {FORMAT_VERSION}: upgrade")
    settings = json.loads(stored["settings"]) if "settings" in stored else None
    return Checkpoint(path, {key: stored[key] for key in _LEARNER}, stored["iter"], stored.get("shards", []), settings)
