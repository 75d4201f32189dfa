"""Settings of a pretraining run. Each field is also a flag of `graphst pretrain`."""

import dataclasses
import re
from collections.abc import Set
from typing import Literal

from graphst_jax.errors import InputError
from graphst_jax.graphs.budget import Budget
from graphst_jax.settings import Settings, setting

DEFAULT_SLOTS = 6
MAX_BLOCK_NODES = 8192
USUAL_BLOCKS = 4
_REGIONAL_BLOCK_NODES, _MULTIVIEW_BLOCK_NODES = 256, 640
_USUAL_BLOCK_REGIONS = 8
_MIN_BLOCK_REGIONS = 4  # fewer leave a node next to no negatives

SOURCES = ("trips", "pois", "attributes")
EMPTY_HELP = (
    "`keep` takes a region with no trips, POIs or attributes to have none. `fill` takes that for a "
    "gap and fills it in; `fill:pois+attributes` does so for some sources only."
)
ATTACK_SETTINGS = frozenset(
    {"attack_steps", "edge_budget", "edge_step", "feature_step", "feature_bound"}
)
STEP_NUMBERS = (
    *("learning_rate", "weight_decay", "temperature", "reward_floor"),
    *("edge_budget", "edge_step", "feature_step", "feature_bound"),
)
"""The settings that only the step reads, and that no array's shape depends on."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(Settings):
    """Everything but the data and the objective that decides the embeddings.

    Each field is a flag of `graphst pretrain`, whose `--help` describes them all.

    Raises:
        InputError: If a value is outside its range.

    Example:
        >>> import graphst_jax as gj
        >>> gj.Config.preset("paper", steps=100).features
        'poi'
    """

    method: str = setting("graphst", "graphst, or one of the comparison methods in the docs.")
    steps: int | None = setting(
        None,
        "Training steps; 0 trains nothing. Default: 300, 3000 for many cities, or the method's.",
        low=0,
        high=10**8,
    )
    seed: int = setting(0, "Seed of the weights, the blocks and all noise.", low=0, high=2**32 - 1)
    learning_rate: float | None = setting(
        None, "AdamW's rate. Default: 0.002, on the paper's graph 0.0005, or the method's.", low=0
    )
    weight_decay: float = setting(0.01, "AdamW's weight decay.", low=0)
    precision: Literal["float32", "bfloat16"] = setting(
        "float32", "The operands of the step's matrix products. Sums and weights stay in float32."
    )

    features: Literal["all", "poi"] = setting(
        "all", "What a region's input is made from. Without POIs, `poi` means `all`."
    )
    empty: str = setting("keep", EMPTY_HELP)
    terms: Literal["default", "paper", "multiview"] = setting(
        "default",
        "The loss terms to start from. The default's train on a graph of regions, and the others "
        "on the paper's, which has a node for each view and slot.",
    )
    encoder_share: float = setting(
        1.0,
        "The encoder's share of an embedding; the rest is the region's profile.",
        low=0,
        high=1,
    )
    mobility: Literal["directed", "undirected"] = setting(
        "directed", "Whether a mobility edge keeps the direction of its trips."
    )
    poi_neighbours: int = setting(10, "Most similar regions linked in the POI view.", low=1)
    poi_threshold: float | None = setting(
        None, "Link all regions above this POI cosine (ε) instead.", low=-1, high=1
    )
    geography_neighbours: int = setting(8, "Nearest regions linked in the geography view.", low=1)

    width: int = setting(96, "Length of an embedding.", low=2, high=2048)
    layers: int = setting(2, "Graph convolutions in the encoder.", low=1, high=32)
    temperature: float = setting(0.4, "Temperature τ of the contrastive terms.", low=0.02)
    reward_floor: float = setting(0.01, "InfoMin reward ξ of an easy node.", low=0, high=1)

    attack_steps: int = setting(2, "Ascent steps of the attack.", low=0)
    edge_budget: float = setting(0.2, "Edges the attack may flip, as a share of all.", low=0)
    edge_step: float | None = setting(
        None, "The attack's first step on edges. Default: one that spends the budget.", low=0
    )
    feature_step: float | None = setting(
        None, "The attack's step on features. Default: twice the bound over the steps.", low=0
    )
    feature_bound: float | None = setting(
        None,
        "The most the attack may move a region's inputs, as a share of their usual size. Default: "
        "0.5, or 0.1 for many cities. On the paper's graph it bounds each feature, by 0.04.",
        low=0,
    )

    block_nodes: int | None = setting(
        None,
        f"Nodes in a block; a graph no larger is one block. Default: {_REGIONAL_BLOCK_NODES}; on "
        f"the paper's graph {_MULTIVIEW_BLOCK_NODES}, or those of {_USUAL_BLOCK_REGIONS} regions "
        "if that is more.",
        low=2,
        high=MAX_BLOCK_NODES,
    )
    blocks: int | None = setting(
        None,
        f"Blocks per step of a larger graph. Default: as many as it fills, up to {USUAL_BLOCKS}.",
        low=1,
        high=4096,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(r"keep|fill|fill:.+", self.empty) or self.filled_sources - set(SOURCES):
            raise InputError(
                f"--empty must be keep, fill, or fill: with some of {'+'.join(SOURCES)}, "
                f"not {self.empty!r}."
            )

    @property
    def filled_sources(self) -> set[str]:
        """The sources in which a region of zeros is a gap."""
        mode, _, some = self.empty.partition(":")
        return set(re.split("[+,]", some) if some else SOURCES) if mode == "fill" else set()

    @property
    def is_multiview(self) -> bool:
        """Whether GraphST trains on the paper's graph, and not on the graph of regions."""
        return self.terms != "default"

    @property
    def budget(self) -> Budget:
        return Budget(
            self.attack_steps,
            self.edge_budget,
            self.feature_bound,  # type: ignore[arg-type]  # a run has resolved it
            self.edge_step,
            self.feature_step,
        )

    @property
    def for_embedding(self) -> Config:
        """With the training's numbers at their defaults, so that runs share a compiled pass."""
        return self.replace(**{name: getattr(Config, name) for name in ("seed", *STEP_NUMBERS)})

    def departures(self, names: Set[str]) -> list[str]:
        """Those of the settings `names` that were set, as opposed to being a preset's."""
        return min(
            ([n for n in self.changed(base) if n in names] for base in PRESETS.values()), key=len
        )

    @classmethod
    def preset(cls, name: str, **overrides: object) -> Config:
        """The named configuration, with `overrides` in place of its fields."""
        if name not in PRESETS:
            raise InputError(f"Unknown preset {name!r}; choose from {', '.join(PRESETS)}.")
        return PRESETS[name].replace(**overrides)

    def blocking(self, regions: int, run: int, *, multiview: bool = True) -> tuple[int, int]:
        """The regions in a block and the blocks in a step, where a region has `run` nodes."""
        usual_nodes = _MULTIVIEW_BLOCK_NODES if multiview else _REGIONAL_BLOCK_NODES
        nodes = self.block_nodes or max(usual_nodes, _USUAL_BLOCK_REGIONS * run)
        size = min(nodes // run, regions)
        if size < (least := min(_MIN_BLOCK_REGIONS, regions)):
            raise InputError(
                f"A region has {run} nodes, so a block of {nodes} holds fewer than {least} "
                f"regions. Raise --block_nodes to at least {least * run}, or lower --slots."
            )
        if size == regions:
            return size, 1
        usual = USUAL_BLOCKS if self.block_nodes else USUAL_BLOCKS * usual_nodes // nodes
        return size, self.blocks or max(1, min(usual, regions // size))


_AUTHORS_ATTACK = Config(attack_steps=5, edge_step=200.0, feature_step=0.01, feature_bound=0.04)

PRESETS = {
    "default": Config(),
    "paper": _AUTHORS_ATTACK.replace(terms="paper", features="poi", mobility="undirected"),
    "multiview": _AUTHORS_ATTACK.replace(terms="multiview", encoder_share=0.25),
}
