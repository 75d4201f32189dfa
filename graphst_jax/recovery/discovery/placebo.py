"""What the search finds in the same series once every real link is broken."""

import dataclasses

import numpy as np

from graphst_jax.recovery.discovery.dynamics import fit_exact_readings
from graphst_jax.recovery.discovery.panel import Panel
from graphst_jax.recovery.discovery.screening import screen
from graphst_jax.recovery.discovery.significance import strict_cutoff

_SHORT = 2_500  # steps; in longer series the robust errors hold by themselves
_APART = 0.1
_MARGIN = 1.25


def placebo_floor(panel: Panel) -> float:
    """A z-score that chance reaches here and should not, or 0.

    In a short series, rare spikes or a long season can make unrelated nodes match far better
    than their errors allow. Rotating each node in time keeps those traits and nothing else.
    """
    if panel.pairs > _SHORT:
        return 0.0
    turns = np.random.default_rng(0).permutation(panel.nodes) / panel.nodes
    values, observed = panel.values.copy(), panel.observed.copy()
    for node, turn in enumerate(turns):
        places = np.roll(panel.places, int(turn * len(panel.places)))
        values[node, panel.places] = panel.values[node, places]
        observed[node, panel.places] = panel.observed[node, places]
    rotated = dataclasses.replace(panel, values=values, observed=observed)
    terms, _ = screen(rotated, np.zeros((panel.nodes,) * 2, bool))
    z = fit_exact_readings(rotated, terms).solution.z
    # Nodes turned by nearly the same amount may still be related.
    gap = np.abs(turns[np.minimum(terms.node, panel.nodes - 1)] - turns[:, None])
    largest = np.abs(z[terms.crossing & (np.minimum(gap, 1 - gap) > _APART)]).max(initial=0)
    return _MARGIN * float(largest) if largest > strict_cutoff(panel.nodes**2) else 0.0
