"""The default's step in PyTorch: a peer that `throughput.py` times.

It is given its batch of blocks ready cut, where ours draws and cuts new ones in every step.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch_step import TorchGraph, TorchStep, tensor

from graphst_jax.city.regional.model import RegionBlock

_GAIN = 0.1


class Noise(NamedTuple):
    rounding: Tensor


class RegionalStep(TorchStep):
    compilable = (*TorchStep.compilable, "terms")

    def __init__(
        self, weights: Mapping[str, np.ndarray], blocks: RegionBlock, *settings: Any
    ) -> None:
        super().__init__(weights, blocks.whole.graph, *settings)
        self.axes = tensor(blocks.axes[0])
        self.values, self.fixed = (
            tensor(blocks.whole.inputs.values),
            tensor(blocks.whole.inputs.fixed),
        )
        self.degraded = [
            (TorchGraph(copy.graph, 0), tensor(copy.inputs.values), tensor(copy.inputs.fixed))
            for copy in blocks.degraded
        ]

    def embed(self, graph: TorchGraph, adjacency: Tensor, values: Tensor, fixed: Tensor) -> Tensor:
        inputs = torch.cat([values, fixed], -1)
        linear, hidden = inputs @ self.axes, F.relu(self.dense("features/hidden", inputs))
        x = features = linear + _GAIN * self.dense(
            "features/correction", torch.cat([hidden, linear], -1)
        )
        propagate, outputs = graph.propagation(adjacency), []
        for layer in range(self.config.layers):
            x = F.relu(propagate(self.dense(f"encoder/layer_{layer}", x)))
            outputs.append(x)
        correction = self.dense("encoder/correction", torch.cat(outputs, -1))
        return features + _GAIN / len(outputs) * correction

    def attacked_loss(self, target: Tensor, flips: Tensor, values: Tensor) -> Tensor:
        adjacency = torch.addcmul(self.graph.adjacency, self.graph.change, flips)
        return F.mse_loss(self.embed(self.graph, adjacency, values, self.fixed), target)

    def shifted(self, shift: Tensor, slope: Tensor) -> Tensor:
        def size(rows: Tensor) -> Tensor:
            return rows.square().mean(-1, keepdim=True).sqrt().clamp(min=1e-30)

        bound = self.config.feature_bound
        shift = shift + 2 * bound / self.config.attack_steps * slope / size(slope)
        return shift * (bound / size(shift)).clamp(max=1)

    def terms(self, target: Tensor, adjacency: Tensor, shift: Tensor) -> dict[str, Tensor]:
        first, second = (self.embed(g, g.adjacency, *inputs) for g, *inputs in self.degraded)
        attacked = self.embed(self.graph, adjacency, self.values + shift, self.fixed)
        logits = (self.project(first) / self.config.temperature) @ self.project(second).mT
        return {
            "contrast": -logits.log_softmax(-1).diagonal(dim1=-2, dim2=-1).mean(),
            "adversarial": F.mse_loss(attacked, target),
            "restore": (F.mse_loss(first, target) + F.mse_loss(second, target)) / 2,
        }

    def losses(self, noise: Noise) -> dict[str, Tensor]:
        target = torch.cat([self.values, self.fixed], -1) @ self.axes
        return self.terms(target, *self.attack(target, self.values, noise.rounding))

    def noise(self) -> Noise:
        return Noise(torch.rand_like(self.graph.adjacency))
