"""A scene's textures, materials and lights, which only a renderer needs."""

import numpy as np
from motrix_env_core.config import scene as cfg

from ...._model.mujoco import mujoco
from ._files import full_path

_COLOUR_SPACES = {"srgb": mujoco.mjtColorSpace.mjCOLORSPACE_SRGB, "linear": mujoco.mjtColorSpace.mjCOLORSPACE_LINEAR}
# MuJoCo's lights have a colour and no physical unit, and it always makes mipmaps.
_NO_EQUIVALENT = (
    "ambient_light_brightness head_light_luminous_power tone_mapping illuminance gen_mipmaps metallic roughness"
).split()


def add_looks(spec: mujoco.MjSpec, scene: cfg.SceneCfg) -> None:
    for name, part in (*scene.iter_assets(), *scene.iter_objs()):
        own_name = f"scene/{name}"  # a robot's file may have an asset of the same name
        if isinstance(part, cfg.TextureCfg):
            file, space = str(full_path(part.file)), _COLOUR_SPACES[part.color_space]
            spec.add_texture(name=own_name, type=mujoco.mjtTexture.mjTEXTURE_2D, file=file, colorspace=space)
        elif isinstance(part, cfg.SkyboxCfg):
            _add_skybox(spec, own_name, part)
        elif isinstance(part, cfg.MaterialCfg):
            material = spec.add_material(
                name=own_name, rgba=part.color, texrepeat=part.texture_repeat, texuniform=part.texture_uniform
            )
            if part.texture:
                material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = f"scene/{part.texture}"
        elif isinstance(part, cfg.GeomCfg) and part.material:
            spec.geom(name).material = f"scene/{part.material}"
        elif isinstance(part, cfg.LightCfg):
            spec.worldbody.add_light(
                type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
                pos=part.position,
                dir=part.direction,
                diffuse=0.6 * np.array(part.color),  # the headlight adds the rest
                castshadow=part.cast_shadows,
            )
    visual = scene.visual
    if visual.ambient_light_color is not None:
        spec.visual.headlight.ambient = visual.ambient_light_color
    if visual.head_light_color is not None:
        spec.visual.headlight.diffuse = visual.head_light_color
    if visual.haze is not None:
        spec.visual.rgba.haze = visual.haze


def _add_skybox(spec: mujoco.MjSpec, name: str, sky: cfg.SkyboxCfg) -> None:
    for other in spec.textures:  # MuJoCo shows the first
        if other.type == mujoco.mjtTexture.mjTEXTURE_SKYBOX:
            spec.delete(other)
    spec.add_texture(
        name=name,
        type=mujoco.mjtTexture.mjTEXTURE_SKYBOX,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_GRADIENT,
        rgb1=sky.color_top,
        rgb2=sky.color_bottom,
        width=sky.width,
        height=sky.height,
        colorspace=_COLOUR_SPACES[sky.color_space],
    )


def settings_without_effect(scene: cfg.SceneCfg) -> list[str]:
    parts = [scene.visual, *scene.assets.values(), *scene.objs.values()]
    return [field for field in _NO_EQUIVALENT if any(getattr(part, field, None) is not None for part in parts)]
