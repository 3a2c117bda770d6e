"""The names of MuJoCo's engine plugins."""

import ctypes

from .mujoco import mujoco


def actuator_plugin(model: mujoco.MjModel, actuator: int) -> str | None:
    """The plugin that computes this actuator's force, such as "mujoco.pid". MuJoCo then ignores its gains."""
    instance = model.actuator_plugin[actuator]
    if instance < 0:
        return None
    # A model has only the plugin's slot, and Python has no way from there to its name, which is its first member.
    at_slot = ctypes.CDLL(mujoco._functions.__file__).mjp_getPluginAtSlot  # noqa: SLF001
    at_slot.restype = ctypes.POINTER(ctypes.c_char_p)
    return str(at_slot(int(model.plugin[instance]))[0].decode())
