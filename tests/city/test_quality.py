"""The scores on the two benchmark cities of docs/data.md."""

import numpy as np
import pytest
from helpers.city_study import DAMAGE, benchmarks, damaged

import graphst_jax as gst
from graphst_jax.evaluation.benchmark import score_benchmark
from graphst_jax.evaluation.controls import principal_components, totals


def test_the_protocol_gives_the_known_scores_of_the_controls(data):
    manhattan, chicago = benchmarks(data / "city")
    np.testing.assert_allclose(
        manhattan.r2(totals(manhattan.city)), [0.469, 0.754, 0.282], atol=0.005
    )
    np.testing.assert_allclose(chicago.r2(totals(chicago.city))[::2], [0.046, 0.499], atol=0.005)
    both = [each.r2(principal_components(each.city)) for each in (manhattan, chicago)]
    assert np.mean(both) == pytest.approx(0.72, abs=0.005)


def mean_r2(data, config, damage=0):
    return np.mean(
        [
            each.r2(gst.pretrain(damaged(each.city, damage, seed=0), config).embeddings)
            for each in benchmarks(data / "city")
        ]
    )


def test_the_paper_preset_reaches_its_score(data, optimised):
    assert mean_r2(data, gst.Config.preset("paper")) >= 0.55


def test_the_default_beats_the_control_and_filling_pays_under_damage(data, optimised):
    assert mean_r2(data, gst.Config()) >= 0.74
    filled = mean_r2(data, gst.Config(empty="fill"), DAMAGE)
    assert filled >= max(0.68, mean_r2(data, gst.Config(steps=0), DAMAGE) + 0.05)


def test_chicagos_check_in_score_leaves_out_regions_with_none(data):
    folder = data / "city/chicago-77"
    counts = np.load(folder / "check_counts.npy")
    misleading_where_none = np.where(counts > 0, counts, 1e6)[:, None]
    assert score_benchmark(misleading_where_none, folder)["check-ins"] > 0.999
