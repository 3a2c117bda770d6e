"""One batch of envs split across ranks, with the adaptive sampler's failure counts shared.

    torchrun --nproc-per-node 2 examples/sharded.py --envs 64 --out results

Together the ranks give, to the bit, what one process gives.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist

from motrix_env_core.native import JointPositionActionCfg, sim, tracking


def rollout(envs: int, steps: int, rank: int, ranks: int) -> np.ndarray:
    first, end = envs * rank // ranks, envs * (rank + 1) // ranks
    model = sim.humanoid_model()
    env = sim.TrackingEnv(
        model,
        sim.humanoid_clip(model, fps=50),
        end - first,
        seed=0,  # the same on every rank: an env's draws follow its global index
        first_env_id=first,
        reduce_failures=(lambda counts: dist.all_reduce(torch.from_numpy(counts))) if ranks > 1 else None,
        cfg=tracking.TrackingCfg(adaptive=tracking.AdaptiveSamplingCfg(alpha=0.1)),
        action=JointPositionActionCfg(action_delay_steps=(0, 2)),
        randomization=sim.RandomizationCfg(push_interval_s=1.0),
    )
    observations, _ = env.reset()
    rows = []
    for _ in range(steps):
        actions = observations[:, :29]  # your policy goes here
        observations, reward, terminated, _, _ = env.step(actions)
        rows.append(np.column_stack([observations, reward, terminated]))
    return np.array(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--envs", type=int, default=64, help="across all ranks")
    parser.add_argument("--steps", type=int, default=150)
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    dist.init_process_group("gloo")
    args.out.mkdir(exist_ok=True)
    np.save(
        args.out / f"rank{dist.get_rank()}.npy",
        rollout(args.envs, args.steps, dist.get_rank(), dist.get_world_size()),
    )
    dist.destroy_process_group()
