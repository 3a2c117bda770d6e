"""Reading a YAML file that a user may have edited."""

import re
from pathlib import Path
from typing import Any

from .._config.checks import repeated


def read_yaml(path: Path) -> Any:
    try:
        import yaml
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("this needs PyYAML: install motrix-native with its [policy] extra") from error
    content = path.read_bytes()
    try:
        _refuse_misreadings(yaml.compose(content, yaml.SafeLoader), "the file", set())
        return yaml.safe_load(content)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"{path}: not readable YAML ({error})") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _refuse_misreadings(node: Any, name: str, seen: set[int]) -> None:
    """YAML's loader would keep the last of two keys, and read 040 as 32, 1:30 as 90 and a listed `on` as 1."""
    if node is None or id(node) in seen:
        return
    seen.add(id(node))
    if node.id == "mapping":
        if twice := repeated([str(key.value) for key, _ in node.value]):
            raise ValueError(f"{twice[0]} is given twice: keep one")
        for key, value in node.value:
            _refuse_misreadings(value, str(key.value), seen)
    elif node.id == "sequence":
        for item in node.value:
            if item.tag.endswith(":bool"):
                raise ValueError(f"{name}: expected numbers or names, got {item.value}")
            _refuse_misreadings(item, name, seen)
    elif node.tag.endswith((":int", ":float")) and re.fullmatch(r"[+-]?0+[1-7]\d+|.*:.*", node.value):
        raise ValueError(f"{name}: YAML does not read {node.value} as a decimal number. Write it as one, such as 40.2")
