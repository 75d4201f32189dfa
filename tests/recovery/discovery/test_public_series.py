"""The floors that docs/recovery-results.md rests on, under another shuffle of the nodes."""

import numpy as np
import pytest
from helpers.network_data import SETS, flood_groups

TRANSIT = {
    "Bengaluru, exits": 0.50,
    "Bengaluru, both": 0.62,
    "Boston, both": 0.47,
    "Bogotá": 0.50,
    "Hangzhou, 25 days": 0.35,
}
OTHERS = {
    "Danube": 0.97,
    "Elbe flood": 0.25,
    "NetSim 3": 0.958,
    "Finance 40_1": 0.972,
    "Finance 40_1_3": 0.988,
}


@pytest.mark.parametrize(("name", "least"), (TRANSIT | OTHERS).items())
def test_a_public_series_is_ranked_well_and_most_selected_links_are_true(data, name, least):
    known = SETS[name](data / "network").shuffled(1)
    graph = known.learned()
    assert known.average_precision(graph.scores) >= least
    assert known.match(graph).precision >= 0.5


def test_small_groups_of_river_gauges_are_ranked_with_their_directions(data):
    groups = [group.shuffled(1) for group in flood_groups(data / "network")]
    assert np.mean([group.auroc(group.learned().scores) for group in groups]) >= 0.85
