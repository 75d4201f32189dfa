"""The paper's step in PyTorch, dense and direct: a peer that `throughput.py` times."""

import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch_step import TorchStep, tensor

from graphst_jax.city.multiview.model import CityBlock

_PAIR_FLOOR = 0.1


class Noise(NamedTuple):
    """A (nodes, nodes) uniform draw for the rounding, and two (nodes, width) Gaussian ones."""

    rounding: Tensor
    sampled: Tensor
    resampled: Tensor


class Gram(torch.autograd.Function):
    """`rows @ rows.T`, with one product in its gradient."""

    @staticmethod
    def forward(context: Any, rows: Tensor) -> Tensor:
        context.save_for_backward(rows)
        return rows @ rows.T

    @staticmethod
    def backward(context: Any, cotangent: Tensor) -> Tensor:
        return (cotangent + cotangent.T) @ context.saved_tensors[0]


class PaperStep(TorchStep):
    """One undirected block in which every region has every view. The attack also takes a batch."""

    compilable = (*TorchStep.compilable, "views", "terms")

    def __init__(self, weights: Mapping[str, np.ndarray], block: CityBlock, *settings: Any) -> None:
        super().__init__(weights, block.graph, *settings)
        self.neighbourhoods = tensor(block.neighbourhoods)
        self.region = tensor(block.node_region).long()
        self.group = tensor(block.node_view).long() * len(self.neighbourhoods) + self.region

        edges, non_edges = self.graph.edges, self.graph.non_edges
        others = ~torch.eye(block.graph.size, dtype=torch.bool)
        self.siblings = (self.region[..., None] == self.region[..., None, :]) & others
        self.is_edge, self.candidates = edges.float(), self.graph.added + self.graph.adjacency
        self.prior = torch.log((edges.sum() + 1) / (non_edges.sum() + 1)) * ~edges
        self.balance = len(edges) / 2 * (edges / edges.sum() + non_edges / non_edges.sum())

    def encode(self, adjacency: Tensor, x: Tensor) -> Tensor:
        total, propagate = x, self.graph.propagation(adjacency)
        for layer in range(self.config.layers):
            x = F.relu(propagate(self.dense(f"encoder/layer_{layer}", x)))
            total = total + x
        return total

    def contrast(self, anchors: Tensor, others: Tensor) -> Tensor:
        logits = (anchors / self.config.temperature) @ self.project(others).mT
        logits = logits.masked_fill(self.siblings, -torch.inf)
        own = torch.arange(logits.shape[-1]).expand(logits.shape[:-1]).flatten()
        return F.cross_entropy(logits.flatten(0, -2), own, reduction="none")

    def views(self, noise: Noise) -> dict[str, Tensor]:
        root = self.config.width**0.5
        embedded = self.mlp("features/mlp", self.neighbourhoods)
        query = self.dense("features/query", embedded[:, :1])
        context = F.scaled_dot_product_attention(query, embedded, embedded)[:, 0]
        features = (embedded[:, 0] + self.dense("features/value", context))[self.region]

        clean = self.encode(self.graph.adjacency, features)
        sizes = (clean.square().mean(1, keepdim=True) + 1e-12).sqrt()
        excess = torch.maximum(sizes.max() / 3, sizes.mean() / 1.6).detach() - 1
        tamed = clean / sizes.clamp(min=1) ** (10 * excess).clamp(0, 1)
        mean = self.mlp("augmenter/mean", tamed)
        log_std = (self.mlp("augmenter/log_std", tamed) - 1).clamp(max=4.5)
        views = {"features": features, "clean": clean, "mean": mean, "log_std": log_std}
        for name in ("resampled", "sampled"):
            sample = mean + log_std.exp() * getattr(noise, name)
            centred = sample - sample.mean(0)
            views["logits"] = Gram.apply(centred / root**0.5) + self.weights["augmenter/offset"]
            adjacency = self.candidates * torch.sigmoid(views["logits"] + self.prior)
            views[name] = self.encode(adjacency, sample)
        return views | {"anchors": self.project(views["sampled"])}

    def attacked_loss(self, anchors: Tensor, flips: Tensor, features: Tensor) -> Tensor:
        adjacency = torch.addcmul(self.graph.adjacency, self.graph.change, flips)
        return self.contrast(anchors, self.encode(adjacency, features)).sum() / flips.shape[-1]

    def shifted(self, shift: Tensor, slope: Tensor) -> Tensor:
        bound = self.config.feature_bound
        return (shift + self.config.feature_step * slope.sign()).clamp(-bound, bound)

    def cross_view(self, sampled: Tensor) -> Tensor:
        regions = len(self.neighbourhoods)
        pooled = torch.zeros(3 * regions, sampled.shape[1]).index_add(0, self.group, sampled)
        sizes = torch.zeros(3 * regions).index_add(0, self.group, torch.ones(len(sampled)))
        pooled = (pooled / sizes[:, None]).view(3, regions, -1)
        losses, products = [], []
        for first, second in itertools.combinations(pooled.unbind(), 2):
            logits = F.normalize(first) @ F.normalize(second).T / self.config.temperature
            losses.append(F.cross_entropy(logits, torch.arange(regions)))
            products.append((first * second).mean(0))
        learned = self.mlp("terms/cross_view/weigh", torch.stack(products))[:, 0].softmax(0)
        return (_PAIR_FLOOR + (1 - 3 * _PAIR_FLOOR) * learned) @ torch.stack(losses)

    def terms(
        self, views: dict[str, Tensor], adjacency: Tensor, shift: Tensor
    ) -> dict[str, Tensor]:
        attacked = self.encode(adjacency, views["features"] + shift)
        losses = self.contrast(views["anchors"], views["resampled"])
        reward = torch.where(losses > losses.mean(), 1.0, self.config.reward_floor)
        surprise = F.binary_cross_entropy_with_logits(
            views["logits"], self.is_edge, self.balance, reduction="none"
        )
        mean, log_std = views["mean"], views["log_std"]
        divergence = (mean**2 + (2 * log_std).exp() - 1 - 2 * log_std).sum(1) / 2

        def closeness(first: str, second: str) -> Tensor:
            return (
                F.cosine_similarity(views[first], views[second]) / self.config.temperature
            ).exp()

        to_clean = closeness("sampled", "clean") + closeness("resampled", "clean")
        return {
            "contrast": losses.mean(),
            "cross_view": self.cross_view(views["sampled"]),
            "adversarial": self.contrast(views["anchors"], attacked).mean(),
            "reconstruction": (reward * (surprise.sum(1) + divergence / len(mean))).mean(),
            "information": F.relu(2 * closeness("sampled", "resampled") - to_clean).mean(),
        }

    def losses(self, noise: Noise) -> dict[str, Tensor]:
        views = self.views(noise)
        anchors, features = views["anchors"].detach(), views["features"].detach()
        return self.terms(views, *self.attack(anchors, features, noise.rounding))

    def noise(self) -> Noise:
        nodes = len(self.region)
        return Noise(torch.rand(nodes, nodes), *torch.randn(2, nodes, self.config.width))
