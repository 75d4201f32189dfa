"""One model of many cities, and cities that it never saw."""

import dataclasses

import numpy as np
import pytest
from refusals import refused
from sklearn.linear_model import LogisticRegression

import graphst_jax as gj
from graphst_jax.city.features.thinning import split_trips

PLANTED = {f"city{seed}": gj.synthetic_city(64, seed=seed) for seed in range(4)}
CITIES = {name: planted.to_city(slots=2) for name, planted in PLANTED.items()}
UNSEEN = gj.synthetic_city(100, seed=9)
NEW = UNSEEN.to_city(slots=2)
CONFIG = gj.Config(width=16, steps=600, block_nodes=64, blocks=2)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    out = tmp_path_factory.mktemp("many")
    return gj.pretrain(CITIES, CONFIG, out=out), gj.load_model(out)


def test_the_result_holds_every_city_and_the_saved_model_gives_it_again(trained):
    result, model = trained
    assert (result.ids[64], result.cities[64], model.city) == ("city1/R000", "city1", None)
    again = model.embed(CITIES)
    assert (again.ids, again.model_id) == (result.ids, result.model_id)
    np.testing.assert_allclose(again.embeddings, result.embeddings, atol=1e-4)
    alone = model.embed(CITIES["city1"]).embeddings
    np.testing.assert_allclose(alone, result.embeddings[64:128], atol=1e-4)


def test_a_probe_from_the_known_cities_reads_an_unseen_one_even_without_trips(trained):
    result, model = trained
    districts = np.concatenate([planted.districts for planted in PLANTED.values()])
    probe = LogisticRegression().fit(result.embeddings, districts)
    assert probe.score(model.embed(NEW).embeddings, UNSEEN.districts) > 0.9
    bare = model.embed(dataclasses.replace(NEW, flows=None))
    assert probe.score(bare.embeddings, UNSEEN.districts) > 0.8
    assert "There are no trips" in " ".join(bare.notes)


def test_training_undoes_thin_and_hidden_trips_in_an_unseen_city(trained):
    untrained = gj.pretrain(CITIES, CONFIG, steps=0).model
    thin = split_trips(NEW, 0.15, np.random.default_rng(0))[0]
    for city in (thin, dataclasses.replace(NEW, flows=None)):
        errors = [
            np.mean((model.embed(city).embeddings - model.embed(NEW).embeddings) ** 2)
            for model in (trained[1], untrained)
        ]
        assert errors[0] < 0.8 * errors[1]


def test_categories_are_matched_by_name_and_the_rest_reported(trained):
    model = trained[1]
    renamed = dataclasses.replace(
        NEW,
        pois=np.pad(NEW.pois[:, ::-1], [(0, 0), (0, 1)], constant_values=3),
        categories=(*map(str.upper, NEW.categories[::-1]), "sauna"),
        coordinates=NEW.coordinates * 4,  # exact, so that ties between neighbours stay ties
        polygons=None,
    )
    found = model.embed(renamed)
    expected = model.embed(dataclasses.replace(NEW, polygons=None))
    np.testing.assert_allclose(found.embeddings, expected.embeddings, atol=1e-4)
    assert "Matched 12 of 13 POI categories by name" in " ".join(found.notes)
    assert "times are left out" in " ".join(model.embed(UNSEEN.to_city(slots=3)).notes)


def test_what_cannot_be_done_is_refused(trained):
    foreign = dataclasses.replace(NEW, flows=None, categories=tuple("abcdefghijkl"))
    with refused("shares no source with the model"):
        trained[1].embed(foreign)
    with refused("keeps none of them"):
        trained[1].embed()
    for settings in ({"method": "gae"}, {"terms": "paper"}):
        with refused("learns one city at a time"):
            gj.pretrain(CITIES, **settings)
