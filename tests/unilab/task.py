"""UniLab's own envs. Tracking has our humanoid or the shared G1, and walking has cubes for its meshes."""

import importlib.metadata
import importlib.util
import os
from pathlib import Path

import mujoco
import numpy as np

import motrix_env_core.native as native
from tests import g1

from . import stand_ins

VERSION = importlib.metadata.version("unilab")
RELEASE = tuple(map(int, VERSION.split(".")[:3]))
IS_NUMBA = RELEASE < (1, 3, 4)
WALKERS = {"g1_walk_flat": "g1", "go2_joystick_flat": "go2"}

# A task must never fetch its assets here.
os.environ["HF_HUB_OFFLINE"] = "1"


def make_env(folder, envs, backend="mujoco", algo="ppo", task="g1_motion_tracking", edit=lambda cfg: None, on_g1=False):
    """With the NaN guard on, as the training command has it. `edit` changes the composed config."""
    from hydra import compose, initialize_config_dir
    from omegaconf import OmegaConf
    from unilab.scripts import train_rsl_rl as train

    configs = Path(importlib.util.find_spec("unilab").origin).parent / "conf" / algo
    with initialize_config_dir(str(configs), version_base=None):
        cfg = compose("config", [f"task={task}/{backend}"])
    OmegaConf.set_struct(cfg, False)
    if task in WALKERS:
        cfg.env.scene.model_file = str(stand_ins.scene_with_cubes(Path(folder), WALKERS[task], "scene_flat.xml"))
    else:
        files = g1_and_clip(Path(folder)) if on_g1 else stand_ins.humanoid_and_clip(Path(folder))
        cfg.env.scene.model_file, cfg.env.commands.motion.params.motion_file = map(str, files)
    if not IS_NUMBA and cfg.training.task_name == "G1MotionTrackingSAC" and VERSION >= "1.5":
        cfg.training.task_name = "G1MotionTracking"  # its Motrix config names a task that is gone
    edit(cfg)
    train.ensure_registries()
    np.random.seed(0)
    env = train.create_env(cfg, num_envs=envs, env_cfg_override={**train.build_ppo_env_cfg_override(cfg), "seed": 1})
    guards = importlib.import_module("unilab.utils.nan_guard" if IS_NUMBA else "unilab.training.tensor_diagnostics")
    settings = guards.NanGuardCfg(enabled=True, output_dir=str(Path(folder) / "dumps"))
    guard = getattr(guards, "NanGuard", None) or guards.TensorNanGuard
    env.set_nan_guard(guard(settings, envs, env.play_capabilities.supports_physics_state_playback))
    env.init_state()
    return env


def g1_and_clip(folder):
    clip = folder / "g1.npz"
    if not clip.exists():
        model = mujoco.MjModel.from_xml_path(str(g1.MODEL))
        motion = native.motion.load_clip(g1.FOLDER / "M_ShortMove13.npz", model, resample_fps=50)
        native.motion.save_clip(clip, motion, "unilab")
    return g1.MODEL, clip
