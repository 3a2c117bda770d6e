"""Reading a YAML file that a user may have edited."""

from pathlib import Path

import yaml

from .._config.checks import repeated


def read_yaml(path: Path) -> object:
    content = path.read_bytes()
    try:
        _refuse_repeated_keys(yaml.compose(content, yaml.SafeLoader), set())
        return yaml.safe_load(content)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"{path}: not readable YAML ({error})") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _refuse_repeated_keys(node: yaml.Node | None, seen: set[int]) -> None:
    """YAML's loader would keep the last one in silence."""
    if not isinstance(node, yaml.CollectionNode) or id(node) in seen:
        return
    seen.add(id(node))
    is_mapping = isinstance(node, yaml.MappingNode)
    if is_mapping and (twice := repeated([str(key.value) for key, _ in node.value])):
        raise ValueError(f"{twice[0]} is given twice: keep one")
    for item in node.value:
        _refuse_repeated_keys(item[1] if is_mapping else item, seen)
