"""MuJoCo, as an optional dependency."""

try:
    import mujoco
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "this needs MuJoCo: install motrix-native with its [mujoco] extra", name="mujoco"
    ) from error

__all__ = ["mujoco"]
