"""Tables of links: a true or prior graph, or a metro's lines."""

import logging
from collections.abc import Sequence

import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.names import folded, listed, rows_of
from graphst_jax.tables import columns
from graphst_jax.tables.files.opening import Tables
from graphst_jax.tables.files.paths import Source
from graphst_jax.tables.numbers import read_numbers
from graphst_jax.tables.options import TableOptions
from graphst_jax.tables.table import Table

_ENDS = (
    {"origin", "upstream", "cause", "parent", "u", "1", "a"},
    {"destination", "downstream", "effect", "child", "v", "2", "b"},
)
_NODE = {"zone", "id", "name", "node", "gauge", "sensor", "site"}

logger = logging.getLogger(__name__)


def beyond_a_node(name: str) -> set[str]:
    """What a column's name means besides a node. "stop" is one here, and not where a trip ends."""
    return set(columns.meanings(" ".join(w for w in columns.words(name) if w != "stop"))) - _NODE


def find_ends(table: Table) -> tuple[int, int]:
    """The columns of a link's two ends."""
    found = []
    for words, what in zip(_ENDS, ("source", "target"), strict=True):
        meant = [beyond_a_node(name) for name in table.columns]
        candidates = [c for c, meanings in enumerate(meant) if meanings and meanings <= words]
        if len(candidates) != 1:
            raise table.error(f"cannot tell which column is the {what}; call it `{what}`.")
        found += candidates
    return found[0], found[1]


def read_edges(
    source: Source, ids: Sequence[str], flag: str, options: TableOptions | None = None
) -> np.ndarray:
    """(sources, targets) weights from `source,target` and perhaps `weight` and `directed`."""
    with Tables(options) as tables:
        table = tables.open(source, flag)
        ends = [table.texts(column) for column in find_ends(table)]
        names = [folded(name) for name in table.columns]
        weights = np.ones(len(ends[0]))
        if "weight" in names:
            weights = read_numbers(table, [names.index("weight")], "Fix or remove it.")[:, 0]
        mutual = np.zeros(len(weights), bool)
        if "directed" in names:
            said = table.arrays([f"try_cast({table.text(names.index('directed'))} AS BOOL)::INT"])
            mutual = said[0] == 0
    if np.isinf(weights).any():
        raise InputError(f"{table.name}: a weight is infinite. Fix or remove it.")

    sources, targets = (rows_of(end, ids) for end in ends)
    if unknown := list(dict.fromkeys([*ends[0][sources < 0], *ends[1][targets < 0]])):
        raise InputError(
            f"--{flag}: {table.name} names unknown nodes: {listed(unknown)}. "
            f"Use the series' column names, which are {listed(ids)}."
        )
    for note in tables.notes:
        logger.info("%s", note)
    matrix, weights = np.zeros((len(ids), len(ids))), np.nan_to_num(weights, nan=1)
    matrix[targets[mutual], sources[mutual]] = weights[mutual]
    matrix[sources, targets] = weights
    return matrix
