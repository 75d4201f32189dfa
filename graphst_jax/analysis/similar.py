"""`similar`: the regions most like some examples, and why."""

from typing import Any

import numpy as np
import pandas as pd

from graphst_jax.analysis.answer import open_regions
from graphst_jax.analysis.exclusions import as_list, excluded
from graphst_jax.analysis.traits import Traits
from graphst_jax.errors import InputError
from graphst_jax.tables.options import TableOptions


def similar(
    embeddings: Any,
    region: Any,
    *,
    top: int = 10,
    exclude: Any = None,
    each: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Ranks regions by their mean cosine with some examples, and says what they have in common.

    Args:
        embeddings: What `pretrain` returns, a run folder, or a table or data frame with ids; or
            a list of them from one model. Only the first two bring names and reasons.
        region: The id or the name of an example, or a list of them.
        top: The number of regions to list.
        exclude: Regions to leave out: a list of ids or names, or a table or data frame of them.
            A table of points or trips leaves out every region that holds one.
        each: List the `top` regions for each example, in place of one ranking for them all.
        **options: Fields of `TableOptions`, such as `encoding`.

    Returns:
        A data frame indexed by id, the most alike first: `similarity`; `city` and `name` if
        known; `like`, the nearest example, if there are several; and `reasons`, the ways in which
        both differ from the city.

    Raises:
        InputError: If a name is unknown or ambiguous, or `exclude` leaves no region.

    Example:
        >>> import graphst_jax as gj
        >>> city = gj.synthetic_city().to_city()
        >>> found = gj.similar(gj.Embeddings.of(city, city.pois), "R007", top=3, exclude=["R006"])
        >>> list(found.columns)
        ['similarity', 'reasons']
    """
    if not isinstance(top, int | np.integer) or top < 1:
        raise InputError(f"--top must be a whole number of at least 1, not {top!r}.")
    regions = open_regions(embeddings, **options)
    examples = list(dict.fromkeys(map(regions.row_of, as_list(region))))
    if not examples:
        raise InputError("--region is empty. Give the id or the name of a region.")
    allowed = ~excluded(exclude, regions, TableOptions().replace(**options))
    allowed[examples] = False
    if not allowed.any():
        raise InputError("No region is left beside the examples and those of --exclude.")

    directions = regions.directions
    found = []
    for group in [[example] for example in examples] if each else [examples]:
        cosines = directions @ directions[group].mean(axis=0)
        order = np.argsort(-cosines, stable=True)
        for row in order[allowed[order]][:top]:
            nearest = group[np.argmax(directions[group] @ directions[row])]
            found.append((row, float(cosines[row]), nearest))
    rows, similarities, likes = map(list, zip(*found, strict=True))
    table: dict[str, Any] = {"similarity": similarities}
    table |= {name: [texts[row] for row in rows] for name, texts in regions.naming_columns.items()}
    if len(examples) > 1:
        called = regions.called
        table["like"] = [called[row] for row in likes]
    if (traits := Traits.of(regions.facts, len(directions))).traits:
        table["reasons"] = [
            ", ".join(traits.shared(*pair)) for pair in zip(rows, likes, strict=True)
        ]
    return pd.DataFrame(table, regions.index[rows])
