"""The simulator `mujoco-batch`: MotrixLab's backend interface, on MuJoCo's own batch.

MotrixLab reaches it through an entry point, by that name. Nothing here is public.
"""

import importlib.metadata
import importlib.util
import re

from _motrix_native_startup import SIMULATOR

from .. import _check_host

_OLDEST = "3.17"


def backend_class() -> type:
    _check_host()
    if importlib.util.find_spec("mujoco") is None:
        raise ModuleNotFoundError(
            f"the simulator {SIMULATOR} needs MuJoCo: pip install 'motrix-native[mujoco]'", name="mujoco"
        )
    from ...._model.mujoco import mujoco

    if importlib.util.find_spec("mujoco.batch") is None:
        pins = " and ".join(_pins()) or f"any pin below {_OLDEST}"
        raise ImportError(
            f"the simulator {SIMULATOR} needs MuJoCo {_OLDEST} or later, and {mujoco.__version__} is installed: "
            f"lift {pins}, then pip install 'mujoco>={_OLDEST}'",
            name="mujoco",
        )
    from ._backend import Backend

    return Backend


def _pins() -> list[str]:
    """The upper bounds that installed packages put on MuJoCo."""
    return sorted(
        {
            f"the pin {requirement.partition(';')[0].strip()} of {package.name}"
            for package in importlib.metadata.distributions()
            for requirement in package.requires or ()
            if re.match(r"mujoco(?![\w.-])[^;]*(==|~=|<)", requirement)
        }
    )
