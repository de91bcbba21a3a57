"""A checkpoint's tensors, used as the layers that they belong to. Channels come last."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count, takewhile

from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Layer:
    """`layer["a.b"]` is the part whose tensors' names go on with `a.b.`."""

    tensors: Mapping[str, Tensor]
    path: str = ""

    def __getitem__(self, name: str) -> "Layer":
        return Layer(self.tensors, f"{self.path}{name}.")

    def __bool__(self) -> bool:
        return any(name.startswith(self.path) for name in self.tensors)

    def __iter__(self) -> Iterator["Layer"]:
        """Go through its numbered parts."""
        return takewhile(bool, (self[str(number)] for number in count()))

    def tensor(self, name: str = "weight") -> Tensor:
        return self.tensors[self.path + name]

    def linear(self, values: Tensor) -> Tensor:
        """Apply a linear layer, or a 1×1 convolution."""
        return functional.linear(values, self.tensor().flatten(1), self.tensor("bias"))

    def after(self, first: "Layer") -> "Layer":
        """Merge two linear layers into one, which spares the wide map between them."""
        weight = self.tensor().flatten(1) @ first.tensor().flatten(1)
        return Layer({"weight": weight, "bias": self.linear(first.tensor("bias"))})

    def convolved(self, values: Tensor, stride: int, padding: int = 0) -> Tensor:
        maps = values.permute(2, 0, 1)
        maps = functional.conv2d(maps, self.tensor(), self.tensor("bias"), stride, padding)
        return maps.permute(1, 2, 0)

    def doubled(self, values: Tensor) -> Tensor:
        """Apply a transposed convolution, which makes four cells of each."""
        maps = values.permute(2, 0, 1)
        maps = functional.conv_transpose2d(maps, self.tensor(), self.tensor("bias"), 2)
        return maps.permute(1, 2, 0)

    def normed(self, values: Tensor, floor: float = 1e-6) -> Tensor:
        scale, shift = self.tensor(), self.tensor("bias")
        return functional.layer_norm(values, scale.shape, scale, shift, floor)

    def perceptron(self, values: Tensor, activation: Callable[[Tensor], Tensor]) -> Tensor:
        for layer in (self["proj_in"], *self["layers"]):
            values = activation(layer.linear(values))
        return self["proj_out"].linear(values)


def attention(queries: Tensor, keys: Tensor, values: Tensor, *, heads: int) -> Tensor:
    """Each input is (groups, tokens, channels). A token attends only to its own group."""
    by_head = (each.unflatten(2, (heads, -1)).transpose(1, 2) for each in (queries, keys, values))
    return functional.scaled_dot_product_attention(*by_head).transpose(1, 2).flatten(2)
