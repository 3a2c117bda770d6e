"""PPO for `motrix-native train`: rsl-rl's runner on the CPU, with checkpoints of the whole run. It is not public."""

import contextlib
import io
import os
import pickle
import signal
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .rsl_rl import RslEnv  # isort: skip  # first, since its error names the extra to install

import numpy as np
import torch
import torch.distributed as dist
from rsl_rl.runners import OnPolicyRunner

from .._storage.files import replacing
from .._types import Array

FORMAT_VERSION = 1
_SAVE_INTERVAL = 50
_STOP_SIGNALS = signal.SIGINT, signal.SIGTERM


class Rank(NamedTuple):
    """This process among those that `torchrun` started. `on_this_machine` counts those that share its cores."""

    number: int
    total: int
    on_this_machine: int


@contextlib.contextmanager
def process_group() -> Iterator[Rank]:
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield Rank(0, 1, 1)
        return
    dist.init_process_group("gloo")
    try:
        yield Rank(dist.get_rank(), dist.get_world_size(), int(os.environ.get("LOCAL_WORLD_SIZE", "1")))
    finally:
        dist.destroy_process_group()


def sum_over_ranks(counts: Array) -> None:
    if dist.is_initialized():
        dist.all_reduce(torch.from_numpy(counts))


def _ppo_cfg() -> dict[str, Any]:
    network = {"class_name": "MLPModel", "hidden_dims": [256, 128], "obs_normalization": True}
    return {
        "num_steps_per_env": 24,
        "save_interval": _SAVE_INTERVAL,
        "obs_groups": {"actor": ["policy"], "critic": ["critic"]},
        # The divergence is summed over the joints. With rsl-rl's 0.01, the learning rate stays at its floor.
        "algorithm": {"class_name": "PPO", "entropy_coef": 0.005, "desired_kl": 0.05},
        "actor": {**network, "distribution_cfg": {"class_name": "GaussianDistribution", "init_std": 0.5}},
        "critic": network,
    }


class Runner(OnPolicyRunner):  # type: ignore[misc]
    """Keeps one checkpoint, which holds the learner and every rank's env."""

    current_learning_iteration: int | None

    def __init__(self, env: RslEnv, checkpoint: Path, rank: Rank, seed: int) -> None:
        self._checkpoint, self._rank = checkpoint, rank
        self._stop_requested = False
        torch.manual_seed(seed + rank.number)
        super().__init__(env, _ppo_cfg(), str(checkpoint.parent))
        self.iteration_callbacks.append(self._after_iteration)

    def _configure_multi_gpu(self) -> None:
        """rsl-rl would insist on a GPU for each rank."""
        self.gpu_global_rank, self.gpu_local_rank, self.gpu_world_size = self._rank.number, 0, self._rank.total
        self.is_distributed = self._rank.total > 1
        ranks = {"global_rank": self._rank.number, "local_rank": 0, "world_size": self._rank.total}
        self.cfg["multi_gpu"] = ranks if self.is_distributed else None

    def save(self, path: str, infos: Any = None) -> None:
        """rsl-rl calls this on one rank alone, which cannot gather the others' envs. `_write_checkpoint` does."""

    def train(self, iterations: int, *, is_resumed: bool) -> None:
        """Ctrl-C lets the iteration end, and writes a checkpoint. A second Ctrl-C does not wait."""
        handlers = {number: signal.signal(number, self._request_stop) for number in _STOP_SIGNALS}
        try:
            self.learn(iterations, init_at_random_ep_len=not is_resumed)
            self._write_checkpoint()
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)

    def _request_stop(self, *_: object) -> None:
        # Under torchrun one Ctrl-C arrives twice: from the terminal, and from the launcher.
        if self._stop_requested and not self.is_distributed:
            raise KeyboardInterrupt
        self._stop_requested = True

    def _after_iteration(self, _: object, iteration: int, *results: object) -> None:
        requests = np.array([self._stop_requested], np.int64)
        sum_over_ranks(requests)
        if requests[0] or (iteration + 1) % _SAVE_INTERVAL == 0:
            self._write_checkpoint()
        if requests[0]:
            raise KeyboardInterrupt

    def _write_checkpoint(self) -> None:
        shards = [self._shard()] * self._rank.total
        if self.is_distributed:
            dist.all_gather_object(shards, shards[0])
        if self._rank.number == 0:
            stored = {"format_version": FORMAT_VERSION, "iter": self.current_learning_iteration, "shards": shards}
            content = io.BytesIO()
            torch.save({**self.alg.save(), **stored, "infos": None}, content)
            with replacing(self._checkpoint) as file:
                file.write(content.getbuffer())

    def _shard(self) -> dict[str, Any]:
        """As tensors, which torch loads without running any code."""
        return {
            "env": {key: torch.tensor(values) for key, values in self.env.env.state_dict().items()},
            "episode_sums": {name: torch.tensor(sums) for name, sums in self.env._episode_sums.items()},
            "generator": torch.get_rng_state(),
        }

    def resume(self, path: Path) -> None:
        """From our checkpoint, or from rsl-rl's own, which has the learner alone."""
        try:
            stored = torch.load(io.BytesIO(path.read_bytes()), weights_only=True)
        except (RuntimeError, EOFError, IndexError, KeyError, ValueError, pickle.UnpicklingError):
            raise ValueError(f"{path}: not a training checkpoint, or a damaged one") from None
        if not isinstance(stored, dict) or "actor_state_dict" not in stored:
            raise ValueError(f"{path}: not a training checkpoint")
        if (version := stored.get("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
            raise ValueError(f"{path}: it has format {version}, and this release reads {FORMAT_VERSION}: upgrade")
        try:
            self._restore(stored, path)
        except (KeyError, RuntimeError, ValueError) as error:
            raise ValueError(f"{path}: resume with the arguments of the run that wrote it. {error}") from None

    def _restore(self, stored: dict[str, Any], path: Path) -> None:
        self.alg.load(stored, None, True)
        self.current_learning_iteration = stored["iter"]
        if "format_version" not in stored:
            warnings.warn(f"{path} holds the learner alone, so the envs and the sampler start anew", stacklevel=2)
            return
        if len(stored["shards"]) != self._rank.total:
            raise ValueError(f"It has {len(stored['shards'])} ranks, and this run has {self._rank.total}")
        shard = stored["shards"][self._rank.number]
        self.env.env.load_state_dict({key: values.numpy() for key, values in shard["env"].items()})
        for name, sums in self.env._episode_sums.items():
            sums[:] = shard["episode_sums"][name].numpy()
        torch.set_rng_state(shard["generator"])
