"""`evaluate`: any embeddings against any labels, beside controls and beside one another."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from graphst_jax.city.data.city import City
from graphst_jax.errors import InputError
from graphst_jax.evaluation.benchmark import TASKS, benchmark_labels, protocol_for
from graphst_jax.evaluation.config import EvaluationConfig
from graphst_jax.evaluation.differences import compare
from graphst_jax.evaluation.labels import read_tasks, scorable
from graphst_jax.evaluation.protocol import CrossValidation
from graphst_jax.evaluation.result import Evaluation
from graphst_jax.evaluation.runs import read_variants
from graphst_jax.evaluation.scoring import NO_FEATURES, Scorer
from graphst_jax.evaluation.surroundings import surroundings_of
from graphst_jax.tables.options import TableOptions

_FOLDS = 10


def evaluate(
    embeddings: Any,
    labels: Any = None,
    *,
    city: City | None = None,
    benchmark: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Evaluation:
    """Scores embeddings on each label: by ridge and lasso for numbers, by k-means for classes.

    Given several runs, it reports each variant's mean over its seeds, and its difference from the
    first variant with a 95% interval. Runs of the same seed are paired.

    Args:
        embeddings: One run: what `pretrain` returns, a run folder, an .npz or .npy, a table or
            data frame with an id column, or a (regions, width) array. Or several: a sweep's folder,
            what `sweep` returns, a list of runs, or a mapping from names to runs or lists of them.
        labels: A table or data frame with an id column and a column per label; or a (regions,)
            array in the embeddings' order, or a mapping from names to such arrays.
        city: The inputs, for the controls and for spatial folds. By default those of the run
            that made the embeddings, or of `benchmark`.
        benchmark: A folder in HAFusion's layout. Without `labels`, its own are used.
        **settings: Fields of `EvaluationConfig`, such as `folds`, `split` and `probes`, and of
            `TableOptions`, such as `encoding`.

    Returns:
        The scores, with a row for each label, set of vectors and probe.

    Raises:
        InputError: If the labels or the runs cannot be matched to the regions, or too few regions
            have a label.

    Example:
        >>> import graphst_jax as gj
        >>> import numpy as np
        >>> vectors, noise = np.random.default_rng(0).normal(size=(2, 40, 3))
        >>> labels = {"rent": vectors @ [3, 1, 0]}
        >>> gj.evaluate(vectors, labels).score("rent", "r2") > 0.99
        True
        >>> both = gj.evaluate({"clean": vectors, "noisy": vectors + noise}, labels)
        >>> both.score("rent", "difference", "noisy") < 0
        True
    """
    options = TableOptions.among(settings)
    config = EvaluationConfig().replace(
        **{k: v for k, v in settings.items() if k not in vars(options)}
    )
    folder = None if benchmark is None else Path(benchmark).expanduser()
    if labels is None and folder is None:
        raise InputError("Give --labels, --points, or a folder with labels as --city.")
    variants = read_variants(embeddings, options)
    runs = variants.vectors()
    ids, controls, coordinates, _, rows, notes = surroundings_of(
        variants.first, city, folder, config.seed
    )
    if taken := runs.keys() & {*controls, NO_FEATURES}:
        raise InputError(f"{min(taken)!r} is the name of a control. Call that run something else.")

    split = "random" if config.split == "auto" else config.split
    validation = CrossValidation(config.folds or _FOLDS, split, config.seed)
    order, usual_probe = np.arange(len(ids)), "ridge-cv"
    if labels is None and folder is not None:
        if not (tasks := benchmark_labels(folder, len(rows))):
            raise InputError(f"{folder} has none of {', '.join(TASKS.values())}; give --labels.")
        if config.folds is None and config.split == "auto":
            validation, usual_probe = protocol_for(len(rows)), "ridge"
        order = rows.argsort()  # the labels and the published folds follow the folder's order
    else:
        tasks = scorable(read_tasks(labels, ids, config, options, notes), notes)

    notes.append(f"Scores are out of fold, over {validation.folds} {validation.split} folds.")
    spatial = None
    if config.split == "auto" and coordinates is None:
        notes.append("For position as a control and for spatial folds, give the regions' polygons.")
    elif config.split == "auto":
        spatial = validation._replace(folds=config.folds or _FOLDS, split="spatial")
        notes.append(f"The spatial scores hold out each of {spatial.folds} whole areas in turn.")

    usual_probes = (usual_probe,) if variants.are_several else ("ridge", "ridge-cv", "lasso-cv")
    scorer = Scorer.of(tasks, order, coordinates, validation, spatial, notes)
    probes = config.probe_names or usual_probes
    if not variants.are_several:
        features = {name: vectors for name, run in runs.items() for vectors in run.values()}
        return Evaluation(scorer.rows(features | controls, probes), tuple(notes))
    return Evaluation(compare(scorer, runs, controls, probes, notes), tuple(notes))
