"""A function of ours that calls C cannot be traced. Its twin, a formula of the same name, is traced in its place."""

from types import FunctionType, ModuleType

_TWINS: dict[str, ModuleType] = {}


def register_twins(module_name: str, formulas: ModuleType) -> None:
    _TWINS[module_name] = formulas


def twin_of(function: FunctionType) -> FunctionType | None:
    return getattr(_TWINS.get(function.__module__), function.__name__, None)
