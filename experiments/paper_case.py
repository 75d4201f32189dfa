"""Figure 5: far regions that embed alike, and touching ones that do not.

The pairs are picked from the embeddings. Their crime mixes, which pretraining never saw, then say
whether such pairs really are alike or unlike.
"""

import numpy as np
from helpers.figures import publish
from helpers.paper_study import CONTROLS, OURS, Study, study
from matplotlib.figure import Figure
from scipy.spatial import distance

from graphst_jax.cli import command
from graphst_jax.evaluation.forecasting.graphs import touching

_PAIRS = 10


def main(run: Study) -> None:
    site = run.sites[0]
    entries = run.embed(OURS | {name: CONTROLS[name] for name in ("random", "PCA")}, [site])
    city, crimes = site.city(6), site.crime.counts.sum(axis=0)
    first, second = np.triu_indices(city.regions, 1)
    gaps, names = distance.pdist(city.coordinates), city.names or city.ids
    mixes = distance.pdist(crimes / crimes.sum(axis=1, keepdims=True).clip(1), "cityblock") / 2
    scored = (crimes.sum(axis=1)[first] > 0) & (crimes.sum(axis=1)[second] > 0)
    kinds = {
        "far but alike": (scored & (gaps > np.median(gaps)), 1, "C2"),
        "touching but unlike": (scored & touching(city)[first, second], -1, "C3"),
    }
    rows = [["", "Pairs", "First pair", "Cosine", "Crime mixes differ by", "All such pairs"]]
    entries = [entry for entry in entries if entry.seed == 0]
    figure = Figure(figsize=(3.5 * len(entries), 6), layout="constrained")
    for axes, entry in zip(
        figure.subplots(1, len(entries), squeeze=False)[0], entries, strict=True
    ):
        apart = distance.pdist(entry.vectors, "cosine")
        axes.scatter(*city.coordinates.T, color="0.7", s=12)
        for kind, (among, sign, colour) in kinds.items():
            pairs = np.flatnonzero(among)[np.argsort(sign * apart[among])[:_PAIRS]]
            ends = city.coordinates[[first[pairs], second[pairs]]]
            axes.plot(ends[..., 0], ends[..., 1], color=colour)[0].set_label(kind)
            top = f"{names[first[pairs[0]]]} – {names[second[pairs[0]]]}"
            figures = 1 - apart[pairs].mean(), mixes[pairs].mean(), mixes[among].mean()
            rows.append([entry.name, kind, top, *(f"{value:.2f}" for value in figures)])
        axes.set(title=entry.name, aspect="equal", xticks=[], yticks=[])
    figure.axes[0].legend()
    publish(run.values, "case", figure, rows)


COMMAND = study(__doc__, main)

if __name__ == "__main__":
    command.run(COMMAND)
