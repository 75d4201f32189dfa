"""The paper's step in PyTorch, dense and direct: the peer that `throughput.py` times.

It takes the savings that a practised user would: degrees scale the thin matrix, the attack's
anchors are projected once, masks are built once, and bisection runs only over budget.
"""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from graphst_jax import Config

_BISECTIONS = 20
_PAIR_FLOOR = 0.1


class Noise(NamedTuple):
    """Two (nodes, width) Gaussian draws, and a (nodes, nodes) uniform one for the rounding."""

    sampled: Tensor
    resampled: Tensor
    rounding: Tensor


class TorchStep:
    """One undirected block in which every region has every view, with the given weights."""

    def __init__(
        self,
        weights: Mapping[str, np.ndarray],
        block: Mapping[str, np.ndarray],
        config: Config,
        term_weights: Mapping[str, float],
        *,
        compiled: bool,
    ) -> None:
        self.config, self.term_weights = config, term_weights
        self.weights = {name: torch.tensor(w, requires_grad=True) for name, w in weights.items()}
        self.optimizer = torch.optim.AdamW(
            self.weights.values(),
            config.learning_rate,
            weight_decay=config.weight_decay,
            fused=True,
        )
        self.adjacency = torch.tensor(block["adjacency"])
        self.neighbourhoods = torch.tensor(block["neighbourhoods"])
        self.region = torch.tensor(block["node_region"]).long()
        self.group = (
            torch.tensor(block["node_view"]).long() * len(self.neighbourhoods) + self.region
        )

        identity = torch.eye(len(self.region), dtype=torch.bool)
        edges = self.adjacency > 0
        non_edges = ~edges & ~identity
        self.is_edge = edges.float()
        self.siblings = (self.region[:, None] == self.region) & ~identity
        added = self.adjacency[edges].median() * non_edges
        self.change, self.candidates = added - self.adjacency, added + self.adjacency
        self.prior = torch.log((edges.sum() + 1) / (non_edges.sum() + 1)) * ~edges
        self.balance = len(edges) / 2 * (edges / edges.sum() + non_edges / non_edges.sum())
        self.budget = config.edge_budget * edges.sum()

        if compiled:
            for name in ("views", "attacked_loss", "ascend", "bisect", "rounded", "terms"):
                setattr(self, name, torch.compile(getattr(self, name)))

    def dense(self, name: str, x: Tensor) -> Tensor:
        return F.linear(x, self.weights[f"{name}/kernel"].T, self.weights.get(f"{name}/bias"))

    def mlp(self, name: str, x: Tensor) -> Tensor:
        return self.dense(f"{name}/output", F.relu(self.dense(f"{name}/hidden", x)))

    def encode(self, adjacency: Tensor, x: Tensor) -> Tensor:
        scale = (adjacency.sum(1, keepdim=True) + 1).rsqrt()
        total = x
        for layer in range(self.config.layers):
            sent = scale * self.dense(f"encoder/layer_{layer}", x)
            x = F.relu(scale * torch.addmm(sent, adjacency, sent))
            total = total + x
        return total

    def project(self, x: Tensor) -> Tensor:
        return F.normalize(self.mlp("head", x))

    def contrast(self, anchors: Tensor, others: Tensor) -> Tensor:
        logits = (anchors / self.config.temperature) @ self.project(others).T
        logits = logits.masked_fill(self.siblings, -torch.inf)
        return F.cross_entropy(logits, torch.arange(len(logits)), reduction="none")

    def views(self, noise: Noise) -> dict[str, Tensor]:
        root = self.config.width**0.5
        embedded = self.mlp("features/mlp", self.neighbourhoods)
        query = self.dense("features/query", embedded[:, :1])
        context = F.scaled_dot_product_attention(query, embedded, embedded)[:, 0]
        features = (embedded[:, 0] + self.dense("features/value", context))[self.region]

        clean = self.encode(self.adjacency, features)
        sizes = (clean.square().mean(1, keepdim=True) + 1e-12).sqrt()
        excess = torch.maximum(sizes.max() / 3, sizes.mean() / 1.6).detach() - 1
        tamed = clean / sizes.clamp(min=1) ** (10 * excess).clamp(0, 1)
        mean = self.mlp("augmenter/mean", tamed)
        log_std = (self.mlp("augmenter/log_std", tamed) - 1).clamp(max=4.5)
        views = {"features": features, "clean": clean, "mean": mean, "log_std": log_std}
        for name in ("resampled", "sampled"):
            sample = mean + log_std.exp() * getattr(noise, name)
            centred = sample - sample.mean(0)
            views["logits"] = (centred / root) @ centred.T + self.weights["augmenter/offset"]
            adjacency = self.candidates * torch.sigmoid(views["logits"] + self.prior)
            views[name] = self.encode(adjacency, sample)
        return views | {"anchors": self.project(views["sampled"])}

    def attacked_loss(self, anchors: Tensor, flips: Tensor, features: Tensor) -> Tensor:
        adjacency = torch.addcmul(self.adjacency, self.change, flips)
        return self.contrast(anchors, self.encode(adjacency, features)).mean()

    def ascend(self, flips: Tensor, slope: Tensor, rate: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        values = flips + rate * (slope + slope.T)
        clipped = values.clamp(0, 1)
        return values, clipped, clipped.sum()

    def bisect(self, values: Tensor) -> Tensor:
        low, high = torch.zeros(()), values.max()
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            over = (values - middle).clamp_(0, 1).sum() > self.budget
            low, high = torch.where(over, middle, low), torch.where(over, high, middle)
        return (values - high).clamp_(0, 1)

    def rounded(self, flips: Tensor, uniform: Tensor) -> Tensor:
        upper = (uniform < flips).triu(1)
        return torch.addcmul(self.adjacency, self.change, (upper | upper.T).float())

    def attack(self, anchors: Tensor, features: Tensor, uniform: Tensor) -> tuple[Tensor, Tensor]:
        config = self.config
        flips, shift = torch.zeros_like(self.adjacency), torch.zeros_like(features)
        for step in range(1, config.attack_steps + 1):
            inputs = flips.requires_grad_(), (features + shift).requires_grad_()
            slopes = torch.autograd.grad(self.attacked_loss(anchors, *inputs), inputs)
            rate = torch.tensor(config.edge_step / step**0.5)
            values, flips, spent = self.ascend(flips.detach(), slopes[0], rate)
            if spent > self.budget:
                flips = self.bisect(values)
            shift += config.feature_step * slopes[1].sign()
            shift.clamp_(-config.feature_bound, config.feature_bound)
        return self.rounded(flips, uniform), shift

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

    def backward(self, noise: Noise) -> Tensor:
        """The loss, with its gradients left on the weights."""
        self.optimizer.zero_grad()
        views = self.views(noise)
        for weight in self.weights.values():
            weight.requires_grad_(False)
        attacked = self.attack(
            views["anchors"].detach(), views["features"].detach(), noise.rounding
        )
        for weight in self.weights.values():
            weight.requires_grad_(True)
        terms = self.terms(views, *attacked)
        loss = torch.stack([self.term_weights[name] * terms[name] for name in terms]).sum()
        loss.backward()
        return loss.detach()

    def step(self) -> None:
        nodes, width = len(self.region), self.config.width
        self.backward(Noise(*torch.randn(2, nodes, width), torch.rand(nodes, nodes)))
        self.optimizer.step()
