"""PPO for `motrix-native train`: rsl-rl's runner on the CPU, with checkpoints of the whole run. It is not public."""

import contextlib
import copy
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

# rsl-rl imports GitPython, which otherwise insists on a git program.
os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")

from .rsl_rl import RslEnv  # isort: skip  # first, since its error names the extra to install

import torch
import torch.distributed as dist
from rsl_rl.runners import OnPolicyRunner

from .._config.error_names import ERRORS
from .._process.stopping import Stopping
from .._storage.files import replacing
from .._types import Array
from . import training_checkpoint
from ._onnx_export import as_onnx
from .training_checkpoint import Checkpoint

CHECKPOINT, POLICY = "checkpoint.pt", "policy.onnx"
_SAVE_INTERVAL = 50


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


class LoggingEnv(RslEnv):
    """Its log also has the mean tracking errors of each step."""

    def step(self, actions: torch.Tensor) -> tuple[Any, torch.Tensor, torch.Tensor, dict[str, Any]]:
        observations, rewards, dones, extras = super().step(actions)
        tracking = self.env.tracking
        if (is_finite := ~tracking.non_finite).any():
            terms = {name: term for name, term in ERRORS.items() if term in tracking.errors}
            errors = {f"Error/{name}": float(tracking.errors[term][is_finite].mean()) for name, term in terms.items()}
            extras["log"] = errors | extras.get("log", {})
        return observations, rewards, dones, extras


class Runner(OnPolicyRunner):  # type: ignore[misc]
    """Keeps one checkpoint in its folder, which holds the learner, every rank's env and the run's `settings`.

    The last finished iteration is always at hand in memory, so a run that is stopped need not wait for the next.
    """

    current_learning_iteration: int | None

    def __init__(
        self,
        env: RslEnv,
        cfg: Mapping[str, object],
        settings: Mapping[str, object],
        folder: Path,
        rank: Rank,
        seed: int,
    ) -> None:
        self._settings, self._folder, self._rank = settings, folder, rank
        self._stopping = Stopping()
        self._unwritten: tuple[bytes, torch.nn.Module] | None = None  # a checkpoint, and its actor
        torch.manual_seed(seed + rank.number)
        super().__init__(env, {**cfg, "save_interval": _SAVE_INTERVAL}, str(folder))
        self.logger._store_code_state = list  # it would copy the diff of any repository around rsl-rl into the logs
        self.iteration_callbacks.append(self._after_iteration)

    def _configure_multi_gpu(self) -> None:
        """rsl-rl would insist on a GPU for each rank."""
        self.gpu_global_rank, self.gpu_local_rank, self.gpu_world_size = self._rank.number, 0, self._rank.total
        self.is_distributed = self._rank.total > 1
        ranks = {"global_rank": self._rank.number, "local_rank": 0, "world_size": self._rank.total}
        self.cfg["multi_gpu"] = ranks if self.is_distributed else None

    def save(self, path: str, infos: object = None) -> None:
        """rsl-rl calls this on one rank alone, which cannot gather the others' envs. `_after_iteration` does."""

    def train(self, iterations: int, *, has_episodes: bool) -> None:
        """However it ends, the last finished iteration is written and exported."""
        if self._rank.number == 0:
            self._policy_file(self.alg.get_policy().as_onnx())  # an export that fails should do so before the training
        with self._stopping.handling():
            try:
                with self._stopping.interruptible():
                    self.learn(iterations, init_at_random_ep_len=not has_episodes)
            except RuntimeError:
                self._refuse_diverged_weights()  # torch may stumble over them first, in the middle of an iteration
                raise
            finally:
                self._write()

    def _refuse_diverged_weights(self) -> None:
        state = self.alg.save()
        weights = [*state["actor_state_dict"].values(), *state["critic_state_dict"].values()]
        if not all(each.isfinite().all() for each in weights):
            raise ValueError(
                "the training has diverged: the networks' weights are no longer finite, and were not saved. "
                "Try a lower ppo.learning_rate"
            )

    def _after_iteration(self, _: object, iteration: int, *results: object) -> None:
        self._refuse_diverged_weights()
        shards = [self._shard()] * self._rank.total
        if self.is_distributed:
            dist.all_gather_object(shards, shards[0])
        if self._rank.number == 0:
            with self._stopping.held():
                content = training_checkpoint.as_bytes(self.alg.save(), iteration, shards, self._settings)
                self._unwritten = content, copy.deepcopy(self.alg.get_policy().as_onnx())
                if (iteration + 1) % _SAVE_INTERVAL == 0:
                    self._write()

    def _write(self) -> None:
        if self._unwritten is not None:
            (content, actor), self._unwritten = self._unwritten, None
            with replacing(self._folder / CHECKPOINT) as file:
                file.write(content)
            with replacing(self._folder / POLICY) as file:
                file.write(self._policy_file(actor))

    def _policy_file(self, actor: torch.nn.Module) -> bytes:
        env = self.env.env
        return as_onnx(actor, env.tracking.policy_obs.shape[1], env.policy_metadata())

    def _shard(self) -> dict[str, Any]:
        """As tensors, which torch loads without running any code."""
        return {
            "env": {key: torch.tensor(values) for key, values in self.env.env.state_dict().items()},
            "episode_sums": {name: torch.tensor(sums) for name, sums in self.env._episode_sums.items()},
            "generator": torch.get_rng_state(),
        }

    def load_learner(self, checkpoint: Checkpoint, *, keeps_rate: bool) -> None:
        """The networks and the optimiser's moments. Its options stay ours, since those of a GPU do not work here."""
        groups, rate = [dict(group) for group in self.alg.optimizer.param_groups], self.alg.learning_rate
        try:
            self.alg.load(checkpoint.learner, None, True)
        except (RuntimeError, ValueError) as error:
            raise ValueError(f"{checkpoint.path}: its networks do not fit this robot and task. {error}") from None
        self.alg.learning_rate = float(self.alg.learning_rate) if keeps_rate else rate
        for group, ours in zip(self.alg.optimizer.param_groups, groups, strict=True):
            group.update(ours, lr=self.alg.learning_rate)

    def has_seed_of(self, checkpoint: Checkpoint) -> bool:
        key = "tracking/streams"
        return bool(torch.equal(self._shard()["env"][key], checkpoint.shards[self._rank.number]["env"][key]))

    def load_envs(self, checkpoint: Checkpoint) -> None:
        """Raises OtherSettings if this env is not built like the one that was stored."""
        shard = checkpoint.shards[self._rank.number]
        self.env.env.load_state_dict({key: values.numpy() for key, values in shard["env"].items()})
        for name, sums in self.env._episode_sums.items():
            sums[:] = shard["episode_sums"][name].numpy()
        torch.set_rng_state(shard["generator"])
