"""A model as a differentiable PyTensor operation, for PyMC."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, grad_not_implemented
from pytensor.graph import Apply, Op

from ._objective import REJECTIONS

if TYPE_CHECKING:
    from ._model import Model


class ModelOp(Op):  # type: ignore[misc, unused-ignore]
    """Gives the value and then its gradients, so that both come from one call."""

    def __init__(self, model: "Model") -> None:
        self.model = model

    def make_node(self, *parameters: Any) -> Any:
        inputs = [pt.as_tensor_variable(each).astype("float64") for each in parameters]
        return Apply(self, inputs, [pt.dscalar(), *(each.type() for each in inputs)])

    def perform(self, node: Any, inputs: Sequence[Any], output_storage: Sequence[Any]) -> None:
        try:
            value, gradients = self.model.value_and_grad(*inputs)
        except REJECTIONS:
            value, gradients = -np.inf, [np.zeros_like(each) for each in inputs]
        for storage, result in zip(output_storage, [value, *gradients], strict=True):
            storage[0] = np.asarray(result, np.float64)

    def L_op(self, inputs: Sequence[Any], outputs: Sequence[Any], seeds: Sequence[Any]) -> Any:
        if not all(isinstance(seed.type, DisconnectedType) for seed in seeds[1:]):
            return [grad_not_implemented(self, i, each) for i, each in enumerate(inputs)]
        return [seeds[0] * gradient for gradient in outputs[1:]]
