"""Recognises UniLab by its version and by the source of what we replace, without importing it."""

import ast
import hashlib
import importlib.metadata
import importlib.util
from pathlib import Path

from .._support import UnsupportedHostError
from ._numba_release import COPY_MODULE, KERNELS_MODULE
from ._torch_release import TERMS_MODULE

_KINDS = {"1.3.3": "numba", "1.5.2": "torch"}
_TORCH_DEFINITIONS = (
    "_update_motion_metrics_torch",
    "_update_motion_relative_state_torch",
    "_motion_post_compute_kernel",
    "_quat_error_squared_torch",
    "_bind_compiled_motion_relative_state",
    "_bind_compiled_motion_metrics",
    "_bind_compiled_motion_post_compute",
    "_BodyTerm",
    "BadAnchorPosZOnly",
)
# module, its definitions that matter (None for all), and their digest
_SOURCES: dict[str, list[tuple[str, tuple[str, ...] | None, str]]] = {
    "numba": [(KERNELS_MODULE, None, "1ea5287b5534dcda"), (COPY_MODULE, None, "93eae6a0c116f016")],
    "torch": [
        (TERMS_MODULE, _TORCH_DEFINITIONS, "8d65cdffa33f1751"),
        ("unilab.tasks.motion_tracking.common.tensor_rotation", None, "a72c7516c77338cb"),
    ],
}


def recognise() -> tuple[str, str]:
    """The version, and whether its terms are in "numba" or in "torch"."""
    expected = f"expected UniLab {' or '.join(_KINDS)}. Nothing was swapped"
    try:
        version = importlib.metadata.version("unilab")
    except importlib.metadata.PackageNotFoundError:
        raise UnsupportedHostError(f"UniLab is not installed: {expected}") from None
    if version not in _KINDS:
        raise UnsupportedHostError(f"UniLab {version} is not a release that we have checked: {expected}")
    for module, names, known in _SOURCES[_KINDS[version]]:
        if _digest(module, names) != known:
            advice = " (it needs unisim-core==1.7.8)" if module == COPY_MODULE else ""
            raise UnsupportedHostError(
                f"{module} is missing or differs from that of UniLab {version}{advice}, so our kernels might give "
                "other numbers. Nothing was swapped"
            )
    return version, _KINDS[version]


def _digest(module: str, names: tuple[str, ...] | None) -> str | None:
    package, *inner = module.split(".")
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        return None
    try:
        text = Path(spec.origin).parent.joinpath(*inner).with_suffix(".py").read_text(encoding="utf-8")
        nodes = ast.parse(text).body
    except (OSError, SyntaxError, ValueError):
        return None
    lines = text.split("\n")
    source = [
        line.rstrip()
        for node in nodes
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and (names is None or node.name in names)
        for line in lines[node.lineno - 1 : node.end_lineno]
    ]
    return hashlib.sha256("\n".join(source).encode()).hexdigest()[:16]
