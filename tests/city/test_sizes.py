"""The first loss is of one size for every legal city and setting."""

import dataclasses

import numpy as np
import pytest
from scipy import sparse

import graphst_jax as gst

PLANTED = gst.synthetic_city(16)
CITY = PLANTED.to_city(slots=1)


def star(regions, spokes):
    trips = sparse.lil_array((regions, regions))
    trips[0, 1 : 1 + spokes] = trips[1 : 1 + spokes, 0] = 1e6
    return gst.City.from_arrays(trips=trips.tocsr())


CASES = {
    "168 slots": lambda: (PLANTED.to_city(168), {"block_nodes": 680, "blocks": 1}),
    "672 slots": lambda: (PLANTED.to_city(672), {"block_nodes": 2700, "blocks": 1}),
    "one hub": lambda: (star(600, 599), {}),
    "one trip": lambda: (star(600, 1), {}),
    "width": lambda: (CITY, {"width": 2048}),
    "layers": lambda: (CITY, {"layers": 32}),
    "categories": lambda: (
        dataclasses.replace(
            CITY, pois=np.random.default_rng(0).poisson(0.05, (16, 5000)) * 1.0, categories=()
        ),
        {"width": 8},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_first_loss_keeps_its_size(case, request):
    if case not in ("layers", "one hub", "one trip"):
        request.getfixturevalue("optimised")
    city, settings = CASES[case]()
    config = gst.Config.preset("paper", steps=1, **settings)
    (first,) = gst.pretrain(city, config, losses={"adversarial": None}).metrics
    assert 3 < first["loss"] < 50  # an ordinary city starts at about 12
