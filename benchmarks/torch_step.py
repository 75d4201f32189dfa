"""What the PyTorch peers of both steps share: weights, the attack, and the forms of running.

They take the savings that a practised user would: degrees scale the thin matrix, masks are built
once, bisection runs only over budget, and several graphs are one batch.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from graphst_jax import Config
from graphst_jax.graphs.blocks import Block

_BISECTIONS = 20
_PAIRS = (-2, -1)


def tensor(array: Any) -> Tensor:
    return torch.tensor(np.asarray(array))


class TorchGraph:
    """A block, or a batch of blocks, with what flipping each pair would change."""

    def __init__(self, block: Block, edge_budget: float) -> None:
        self.adjacency, self.directed = tensor(block.adjacency), block.directed
        self.outside_in = tensor(block.outside_in)[..., None] + 1
        self.outside_out = tensor(block.outside_out)[..., None] + 1
        self.edges = self.adjacency > 0
        self.non_edges = ~self.edges & ~torch.eye(block.size, dtype=torch.bool)
        self.added = tensor(block.typical_weight)[..., None, None] * self.non_edges
        self.change = self.added - self.adjacency
        self.budget = edge_budget * self.edges.sum(_PAIRS, keepdim=True)

    def propagation(self, adjacency: Tensor) -> Callable[[Tensor], Tensor]:
        in_scale = out_scale = (adjacency.sum(-1, keepdim=True) + self.outside_in).rsqrt()
        if self.directed:
            out_scale = (adjacency.sum(-2)[..., None] + self.outside_out).rsqrt()
        add_product = torch.addmm if adjacency.ndim == 2 else torch.baddbmm

        def propagate(x: Tensor) -> Tensor:
            sent = out_scale * x
            return in_scale * add_product(sent, adjacency, sent)

        return propagate


class TorchStep:
    """A subclass has the `losses` and the `attacked_loss`, and says how features are `shifted`."""

    compilable: tuple[str, ...] = ("attacked_loss", "ascend", "bisect", "shifted", "rounded")

    def __init__(
        self,
        weights: Mapping[str, np.ndarray],
        graph: Block,
        config: Config,
        term_weights: Mapping[str, float],
    ) -> None:
        self.config, self.term_weights = config, term_weights
        self.graph = TorchGraph(graph, config.edge_budget)
        self.weights = {name: tensor(w).requires_grad_() for name, w in weights.items()}
        self.optimizer = torch.optim.AdamW(
            self.weights.values(),
            config.learning_rate,
            weight_decay=config.weight_decay,
            fused=True,
            capturable=self.graph.adjacency.is_cuda,
        )
        steps = torch.arange(1, config.attack_steps + 1)
        self.rates = [rate.clone() for rate in (config.edge_step or 1) / steps.sqrt()]
        self.may_branch = True  # a CUDA graph may not

    def compile(self) -> None:
        for name in self.compilable:
            setattr(self, name, torch.compile(getattr(self, name), dynamic=False))

    def dense(self, name: str, x: Tensor) -> Tensor:
        return F.linear(x, self.weights[f"{name}/kernel"].T, self.weights.get(f"{name}/bias"))

    def mlp(self, name: str, x: Tensor) -> Tensor:
        return self.dense(f"{name}/output", F.relu(self.dense(f"{name}/hidden", x)))

    def project(self, x: Tensor) -> Tensor:
        return F.normalize(self.mlp("head", x), dim=-1)

    def ascend(self, flips: Tensor, slope: Tensor, rate: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        if not self.graph.directed:
            slope = slope + slope.mT
        if self.config.edge_step is None:
            rate = rate / slope.abs().mean(_PAIRS, keepdim=True).clamp(min=1e-30)
        values = flips + rate * slope
        clipped = values.clamp(0, 1)
        return values, clipped, clipped.sum(_PAIRS, keepdim=True) > self.graph.budget

    def bisect(self, values: Tensor, is_over: Tensor) -> Tensor:
        high = values.amax(_PAIRS, keepdim=True) * is_over
        low = torch.zeros_like(high)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            over = (values - middle).clamp_(0, 1).sum(_PAIRS, keepdim=True) > self.graph.budget
            low, high = torch.where(over, middle, low), torch.where(over, high, middle)
        return (values - high).clamp_(0, 1)

    def rounded(self, flips: Tensor, uniform: Tensor) -> Tensor:
        chosen = uniform < flips
        if not self.graph.directed:
            chosen = chosen.triu(1)
            chosen = chosen | chosen.mT
        return torch.addcmul(self.graph.adjacency, self.graph.change, chosen.float())

    def attack(self, goal: Tensor, features: Tensor, uniform: Tensor) -> tuple[Tensor, Tensor]:
        """The attacked adjacency, and the shift of the features."""
        for weight in self.weights.values():
            weight.requires_grad_(False)
        flips, shift = torch.zeros_like(self.graph.adjacency), torch.zeros_like(features)
        for rate in self.rates:
            inputs = flips.requires_grad_(), (features + shift).requires_grad_()
            slopes = torch.autograd.grad(self.attacked_loss(goal, *inputs), inputs)
            values, flips, is_over = self.ascend(flips.detach(), slopes[0], rate)
            if not self.may_branch or is_over.any():
                flips = self.bisect(values, is_over)
            shift = self.shifted(shift, slopes[1])
        for weight in self.weights.values():
            weight.requires_grad_(True)
        return self.rounded(flips, uniform), shift

    def backward(self, noise: Any) -> Tensor:
        """The loss, with its gradients left on the weights."""
        self.optimizer.zero_grad()
        terms = self.losses(noise)
        loss = torch.stack([self.term_weights[name] * terms[name] for name in terms]).sum()
        loss.backward()
        return loss.detach()

    def step(self) -> None:
        self.backward(self.noise())
        self.optimizer.step()

    def captured(self, work: Callable[[], object]) -> Callable[[], None]:
        """`work` as one CUDA graph, which leaves no Python between the kernels."""
        self.may_branch, graph, stream = False, torch.cuda.CUDAGraph(), torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):
                work()
        with torch.cuda.graph(graph, stream=stream):
            work()
        self.may_branch = True
        return graph.replay
