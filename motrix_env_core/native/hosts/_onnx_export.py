"""An rsl-rl actor as the bytes of an ONNX file."""

import contextlib
import copy
import logging
import warnings
from collections.abc import Iterator, Mapping

import torch


def as_onnx(actor: torch.nn.Module, width: int, metadata: Mapping[str, str]) -> bytes:
    """`actor` is what a model's `as_onnx()` gives. The file has this metadata, and nothing about this machine."""
    with torch.random.fork_rng(devices=[]), _quiet():
        program = torch.onnx.export(
            copy.deepcopy(actor).cpu().eval(),
            (torch.zeros(2, width),),
            input_names=["obs"],
            output_names=["actions"],
            dynamic_shapes=({0: "envs"},),
            opset_version=18,
            verbose=False,
            dynamo=True,
        )
    program.model.metadata_props.update(metadata)
    model = program.model_proto
    graph = model.graph
    # The exporter notes each node's stack trace, with the paths of its files.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    return bytes(model.SerializeToString())


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """At each export, torch would list the operations of torchvision that it skips, and its own deprecated calls."""
    log = logging.getLogger("torch.onnx")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            yield
    finally:
        log.setLevel(level)
