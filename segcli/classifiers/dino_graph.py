"""DINOv2's layers as an ONNX graph, for the safetensors that its makers publish.

The graph holds no weights: it refers to them by the names that transformers gives them. Importing
`onnx` is slow, so `dino` keeps each graph on the disk, and imports this module only to build one.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from segcli.arrays import Shape

_INPUTS = "pixels", "places"
_FUSED = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""


def dino_graph(
    config: dict[str, Any], shapes: Mapping[str, Shape], depths: Sequence[float]
) -> tuple[bytes, list[str]]:
    """The serialised graph, and the names of the tensors that it needs.

    It takes (1, 3, height, width) `pixels`, and (1, channels, rows, columns) embeddings of the
    patches' `places`. It gives (tokens, channels): the outputs of the layers at these shares of
    its depth, side by side.
    """
    graph, count = _Dino(config, shapes), config["num_hidden_layers"]
    layers = [graph.tokens(*_INPUTS)]
    for number in range(count):
        layers.append(graph.block(layers[-1], f"encoder.layer.{number}"))
    kept = [graph.norm(layers[math.ceil(depth * count)], "layernorm") for depth in depths]
    return graph.finished(graph.add("Concat", *kept, axis=1))


class _Builder:
    """A list of operations that grows. A value is known by its name."""

    def __init__(self, shapes: Mapping[str, Shape]) -> None:
        self._shapes = shapes
        self._nodes: list[Any] = []
        self._constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | list[int], **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, numbers: list[int]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.array(numbers, np.int64), name))
        return name

    def finished(self, last: str) -> tuple[bytes, list[str]]:
        *inputs, output = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
            for name in (*_INPUTS, last)
        )
        known = {*_INPUTS, *(each.name for each in self._constants)}
        known |= {name for node in self._nodes for name in node.output}
        weights = sorted({name for node in self._nodes for name in node.input} - known)
        constants = [*self._constants, *map(self._external, weights)]
        graph = helper.make_graph(self._nodes, "dino", inputs, [output], constants)
        versions = [helper.make_opsetid("", 20), helper.make_opsetid(_FUSED, 1)]
        model = helper.make_model(graph, opset_imports=versions, ir_version=9)
        return model.SerializeToString(), weights

    def _external(self, name: str) -> TensorProto:
        if name not in self._shapes:
            raise ValueError(f"it lacks the tensor {name}")
        tensor = TensorProto(name=name, dims=self._shapes[name], data_type=TensorProto.FLOAT)
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value=name)
        return tensor


class _Dino(_Builder):
    def __init__(self, config: dict[str, Any], shapes: Mapping[str, Shape]) -> None:
        super().__init__(shapes)
        self._config, self._width = config, config["hidden_size"]
        self._has_registers = "embeddings.register_tokens" in shapes

    def tokens(self, pixels: str, places: str) -> str:
        """A token for the whole picture, any registers, and then one for each patch."""
        kernel = self._layer("embeddings.patch_embeddings.projection")
        patches = self.add("Conv", pixels, *kernel, strides=[self._config["patch_size"]] * 2)
        patches = self.add("Reshape", self.add("Add", patches, places), [self._width, -1])
        patches = self.add("Transpose", patches)
        own_place = self.add("Slice", "embeddings.position_embeddings", [0], [1], [1])
        whole = self.add("Add", "embeddings.cls_token", own_place)
        first = [whole, *["embeddings.register_tokens"] * self._has_registers]
        return self.add("Concat", *(self.add("Squeeze", e, [0]) for e in first), patches, axis=0)

    def block(self, tokens: str, path: str) -> str:
        """Attention, and then a perceptron. Each adds its scaled output to the tokens."""
        for number, part in enumerate((self._attention, self._perceptron), 1):
            change = part(self.norm(tokens, f"{path}.norm{number}"), path)
            change = self.add("Mul", change, f"{path}.layer_scale{number}.lambda1")
            tokens = self.add("Add", tokens, change)
        return tokens

    def _attention(self, tokens: str, path: str) -> str:
        parts = (f"{path}.attention.attention.{each}" for each in ("query", "key", "value"))
        batches = [self.add("Unsqueeze", self._linear(tokens, each), [0]) for each in parts]
        heads = self._config["num_attention_heads"]
        attended = self.add("MultiHeadAttention", *batches, num_heads=heads, domain=_FUSED)
        return self._linear(self.add("Squeeze", attended, [0]), f"{path}.attention.output.dense")

    def _perceptron(self, tokens: str, path: str) -> str:
        if not self._config.get("use_swiglu_ffn"):
            hidden = self.add("Gelu", self._linear(tokens, f"{path}.mlp.fc1"))
            return self._linear(hidden, f"{path}.mlp.fc2")
        both = self._linear(tokens, f"{path}.mlp.weights_in")
        half = self._shapes[f"{path}.mlp.weights_out.weight"][1]
        gate, hidden = (self.add("Slice", both, [at], [at + half], [1]) for at in (0, half))
        gate = self.add("Mul", gate, self.add("Sigmoid", gate))
        return self._linear(self.add("Mul", gate, hidden), f"{path}.mlp.weights_out")

    def norm(self, tokens: str, path: str) -> str:
        epsilon = float(self._config["layer_norm_eps"])
        return self.add("LayerNormalization", tokens, *self._layer(path), epsilon=epsilon)

    def _linear(self, tokens: str, path: str) -> str:
        return self.add("Gemm", tokens, *self._layer(path), transB=1)

    def _layer(self, path: str) -> list[str]:
        """Its weight, and its bias if it has one."""
        return [f"{path}.weight", *[f"{path}.bias"] * (f"{path}.bias" in self._shapes)]
