import onnx
import pytest

from motrix_env_core.native import sim


@pytest.fixture
def described(tmp_path):
    """Loads a network that returns its input, under the given metadata."""

    def load(metadata, **description):
        obs, actions = (onnx.helper.make_tensor_value_info(name, 1, ["n", "width"]) for name in ("obs", "actions"))
        graph = onnx.helper.make_graph([onnx.helper.make_node("Identity", ["obs"], ["actions"])], "g", [obs], [actions])
        model = onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 18)])
        onnx.helper.set_model_props(model, metadata)
        onnx.save(model, tmp_path / "policy.onnx")
        return sim.load_policy(tmp_path / "policy.onnx", **description)

    return load
