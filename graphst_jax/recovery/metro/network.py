"""A metro as nodes that hold passengers, and the shares that move between them at each step."""

import collections
import dataclasses
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from graphst_jax.errors import InputError
from graphst_jax.recovery.series import check_size

Link = tuple[str, str]


class Rates(NamedTuple):
    """Shares per step: on to the next stop, from a platform to its hub, and out of a hub."""

    move: float = 0.2
    transfer: float = 0.2
    release: float = 0.8


class Node(NamedTuple):
    """A line's platform in one direction, "+" or "-", or, with no line, a station's hub."""

    station: str
    line: str = ""
    direction: str = ""

    def __str__(self) -> str:
        return f"{self.station} [{self.line} {self.direction}]" if self.line else self.station


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Network:
    """Lines, each as its links in the "+" direction, and where the stations are, if known.

    Attributes:
        lines: Each line's links, as pairs of stations.
        rates: The shares of the passengers that move on, change and board at each step.
        positions: Each station's (x, y), for the picture.
        notes: What its reader chose and left out.

    Raises:
        InputError: If a line has under two stops, or the rates are no shares.

    Example:
        >>> import graphst_jax as gj
        >>> gj.Network({"red": [("A", "B"), ("B", "C")], "blue": [("D", "B"), ("B", "E")]})
        <Network: 2 lines, 5 stations, 13 nodes>
    """

    lines: Mapping[str, Sequence[Link]]
    rates: Rates = Rates()  # noqa: RUF009
    positions: Mapping[str, tuple[float, float]] = dataclasses.field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.lines:
            raise InputError("The network has no line; add one of two or more stops.")
        for line, links in self.lines.items():
            if not links:
                raise InputError(f"Line {line!r} has only one stop, or none; it needs two or more.")
            if stuck := [here for here, there in links if here == there]:
                raise InputError(f"Line {line!r} goes from {stuck[0]!r} to itself; remove one.")
        move, transfer, release = self.rates
        if not (all(0 < rate <= 1 for rate in self.rates) and move + transfer <= 1):
            raise InputError(
                "Rates must be above 0 and at most 1, and so must move + transfer; "
                f"they are move={move}, transfer={transfer}, release={release}."
            )
        check_size(0, len(self.nodes))

    def __repr__(self) -> str:
        sizes = {"lines": self.lines, "stations": self.stations, "nodes": self.nodes}
        return f"<Network: {', '.join(f'{len(x):,} {name}' for name, x in sizes.items())}>"

    @classmethod
    def from_links(
        cls,
        lines: Mapping[str, Iterable[Link]],
        positions: Mapping[str, tuple[float, float]] | None = None,
    ) -> Self:
        """From each line's links in any order and direction; "+" leads away from a terminus."""
        oriented = {line: _oriented(list(links)) for line, links in lines.items()}
        return cls(oriented, positions=positions or {})

    @property
    def nodes(self) -> list[Node]:
        platforms = [
            Node(station, line, direction)
            for line, links in self.lines.items()
            for direction in "+-"
            for station in _stations(links)
        ]
        served = collections.Counter(node.station for node in platforms)
        return platforms + [Node(station) for station, count in served.items() if count > 2]

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(map(str, self.nodes))

    @property
    def stations(self) -> list[str]:
        return _stations(itertools.chain(*self.lines.values()))

    def transition(self) -> np.ndarray:
        """(nodes, nodes): the share of the row's passengers that is at the column a step later."""
        index = {node: position for position, node in enumerate(self.nodes)}
        onward, platforms = collections.defaultdict(set), collections.defaultdict(list)
        for line, links in self.lines.items():
            for here, there in links:
                onward[Node(here, line, "+")].add(Node(there, line, "+"))
                onward[Node(there, line, "-")].add(Node(here, line, "-"))
        shares = np.zeros((len(index), len(index)))

        def spread(source: Node, targets: Iterable[Node], share: float) -> None:
            columns = [index[target] for target in targets]
            shares[index[source], columns] = share / len(columns)

        for node in (node for node in index if node.line):
            turned = node._replace(direction="-" if node.direction == "+" else "+")
            spread(node, onward[node] or [turned], self.rates.move)
            if (hub := Node(node.station)) in index:
                spread(node, [hub], self.rates.transfer)
                platforms[hub].append(node)
        for hub, served in platforms.items():
            spread(hub, served, self.rates.release)
        return shares + np.diag(1 - shares.sum(axis=1))

    def by_station(self, weights: np.ndarray) -> np.ndarray:
        """(nodes, nodes) weights summed to (stations, stations), without moves within one."""
        column = {station: position for position, station in enumerate(self.stations)}
        member = sparse.eye_array(len(column), format="csr")[
            [column[node.station] for node in self.nodes]
        ]
        summed = member.T @ weights @ member
        np.fill_diagonal(summed, 0)
        return summed


def along(stops: Sequence[str], *, loop: bool = False) -> list[Link]:
    """The links between consecutive stops."""
    closing = list(stops[:1]) if loop and len(stops) > 1 and stops[0] != stops[-1] else []
    return list(itertools.pairwise([*stops, *closing]))


def article_network() -> Network:
    """Eleven stations: a line of seven, crossed by two lines of three."""
    positions = {name: (float(x), 0.0) for x, name in enumerate("ABCDEFG")}
    positions |= {"H": (2.0, 1.0), "I": (2.0, -1.0), "J": (4.0, 1.0), "K": (4.0, -1.0)}
    lines = {"1": along("ABCDEFG"), "2": along("HCI"), "3": along("JEK")}
    return Network(lines, positions=positions)


def _stations(links: Iterable[Link]) -> list[str]:
    return list(dict.fromkeys(itertools.chain(*links)))


def _oriented(links: list[Link]) -> list[Link]:
    """Each link once, from the station nearer to a terminus; a plain ring runs right round."""
    if not links:
        return []
    stations = sorted(_stations(links))  # so that the order of the rows does not matter
    index = {station: position for position, station in enumerate(stations)}
    pairs = np.unique(np.sort([[index[a], index[b]] for a, b in links]), axis=0)
    graph = sparse.csr_array((np.ones(len(pairs)), pairs.T), shape=(len(stations),) * 2)
    degree = np.bincount(pairs.ravel())
    oriented = []
    _, piece = csgraph.connected_components(graph, directed=False)
    for label in np.unique(piece):
        members = np.flatnonzero(piece == label)
        terminus = members[degree[members].argmin()]
        if (degree[members] == 2).all():
            ring = csgraph.depth_first_order(graph, terminus, False, return_predecessors=False)
            oriented += along([stations[stop] for stop in ring], loop=True) or links[:1]
            continue
        order = csgraph.breadth_first_order(graph, terminus, False, return_predecessors=False)
        rank = {stop: position for position, stop in enumerate(order)}
        ranked = sorted(sorted((rank[a], rank[b])) for a, b in pairs if a in rank)
        oriented += [(stations[order[a]], stations[order[b]]) for a, b in ranked]
    return oriented
