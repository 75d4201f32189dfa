import dataclasses

import numpy as np
import pandas as pd
import pytest
from refusals import refused
from scipy import sparse, stats

import graphst_jax as gj
from graphst_jax.analysis.change import compare_periods
from graphst_jax.analysis.comparisons import pearson_statistic


def compared(earlier, later):
    vectors = gj.Embeddings.of(earlier, np.ones((earlier.regions, 1)))
    return compare_periods(earlier, later, vectors, vectors)


def split(city, share, seed):
    """Two cities, which hold that share of the trips at random, and the rest."""
    part = city.flows.copy()
    part.data = np.random.default_rng(seed).binomial(part.data.astype(int), share).astype(float)
    return [dataclasses.replace(city, flows=flows) for flows in (part, city.flows - part)]


def test_planted_changes_come_first_and_are_told_apart(planted):
    found = compared(planted.to_city(), planted.later(fading=20, delayed=90).to_city())
    frame = found.to_frame()
    assert set(frame.index[:2]) == {"R020", "R090"} and frame["changed"][:2].all()
    assert frame["rank"].tolist() == list(range(1, 145))
    assert "fewer trips than the city's trend" in frame["what"]["R020"]
    assert "more night arrivals" in frame["what"]["R090"] and "trend" not in frame["what"]["R090"]
    trips = planted.trips
    assert frame["trips_before"]["R020"] == np.sum((trips.origin == 20) | (trips.destination == 20))


@pytest.mark.parametrize(("kept", "share"), [(1, 0.5), (1, 0.9), (0.03, 0.5)])
def test_random_parts_of_the_same_trips_differ_by_chance_alone(planted, kept, share):
    city = split(planted.to_city(), kept, 9)[0]
    found = [compared(*split(city, share, seed)) for seed in range(5)]
    assert max(each.changed.mean() for each in found) <= 0.02
    assert np.mean([each.p_value < 0.05 for each in found]) <= 0.06


def test_a_busy_region_that_lost_a_fifth_outranks_a_quiet_one_that_lost_most():
    before, after = np.diag([1000.0] * 9 + [6]), np.diag([2000.0] * 8 + [1600, 3])
    found = compared(*(gj.City.from_arrays(trips=trips) for trips in (before, after)))
    assert np.flatnonzero(found.changed).tolist() == [8] and found.rank[8] == 1
    assert found.what[8] == "20% fewer trips than the city's trend gives (1,000 to 1,600)"
    assert found.p_value[8] == pytest.approx(2 * stats.binom.cdf(1600, 2600, 2 / 3), rel=0.5)


def test_the_noise_of_a_sparse_mix_is_that_of_shuffling_its_counts():
    before, after = np.array([5, 3, 0, 1, 1, 0, 4, 1, 0]), np.array([1, 4, 3, 0, 0, 1, 0, 0, 1])
    cells = np.repeat(np.tile(np.arange(9), 2), np.r_[before, after])
    shuffled = np.random.default_rng(0).permuted(np.tile(cells, (20_000, 1)), axis=1)
    draws = (shuffled[:, : after.sum(), None] == np.arange(9)).sum(axis=1)
    total, later = len(cells), after.sum()
    expected = (before + after) * later / total
    noise = np.sum((draws - expected) ** 2 / expected, axis=1) * total / (total - later)
    statistic, mean, variance = pearson_statistic(*map(sparse.csr_array, ([before], [after])))[:, 0]
    assert statistic == pytest.approx(stats.chi2_contingency([before, after]).statistic)
    assert [mean, variance] == pytest.approx([noise.mean(), noise.var()], rel=0.03)


def test_pois_and_attributes_are_matched_by_name_and_gaps_are_no_change():
    pois = pd.DataFrame({"bar": 40.0, "gym": 40.0}, list("abcdef"))
    income = pd.DataFrame({"income": [10.0, 20, 30, 40, 50, 60]}, pois.index)
    earlier = gj.City.from_arrays(pois=pois, attributes=income)
    pois.loc["b"], pois.loc["e"], income.loc["c"] = [75, 5], np.nan, 70
    later = gj.City.from_arrays(pois=pois.iloc[::-1, ::-1], attributes=income[::-1] + 1)
    assert compared(earlier, later).to_frame().query("changed")["what"].to_dict() == {
        "c": "income from 30 to 71",
        "b": "more bar POIs (50% to 94%) and fewer gym POIs (50% to 6%)",
    }


def test_a_period_with_no_trips_is_refused(town):
    with refused("One of the periods has no trips"):
        compared(town, dataclasses.replace(town, flows=0 * town.flows))
    with refused("--model must be a GraphST model"):
        gj.change(gj.Embeddings.of(town, town.pois), town)
