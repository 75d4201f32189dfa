import numpy as np
import pandas as pd
import pytest

import graphst_jax as gj
from graphst_jax.recovery.learners import LEARNERS, learner_for

HOURS = pd.date_range("2024-01-01", periods=48, freq="h", name="time")
ENTRIES = pd.DataFrame(np.random.default_rng(0).normal(size=(48, 3)), HOURS, ["a", "b", "c"])


@pytest.mark.parametrize(
    ("exits", "message"),
    [
        (ENTRIES.rename(columns={"c": "d"}), "only 'entries' has 'c'; only 'exits' has 'd'"),
        (ENTRIES[1:], "'entries' has 1 that 'exits' lacks, such as '2024-01-01 00:00:00'"),
        (ENTRIES.shift(freq="30min"), "'entries' has 48 that 'exits' lacks"),
        (ENTRIES.to_numpy()[:40], "'entries' has 3 nodes, 48 steps of 1 hour and 'exits' has"),
    ],
)
def test_measures_that_do_not_match_are_named(exits, message, tmp_path):
    with pytest.raises(gj.InputError, match=message):
        gj.recover({"entries": ENTRIES, "exits": exits}, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


OTHER_VALUES = {
    "lags": 2,
    "min_weight": 0.5,
    "positivity": "exp",
    "top_k": 1,
    "gradient": "masked",
    "width": 2,
    "corruption": 0.5,
    "steps": 1,
    "batch": 2,
    "learning_rate": 0.5,
}


@pytest.mark.parametrize("method", LEARNERS)
def test_a_method_takes_the_settings_that_its_help_gives_it_and_refuses_the_rest(method):
    training = set(OTHER_VALUES) - {"lags"}
    taken = {
        "auto": {"lags"},
        "markov": {"min_weight"},
        "matrix": training - {"width"},
        "embedding": training,
    }[method]
    for name, value in OTHER_VALUES.items():
        config = gj.RecoveryConfig(method=method, **{name: value})
        if name in taken:
            assert learner_for(config) is LEARNERS[method]
        else:
            with pytest.raises(gj.InputError, match=f"`{name}` does not apply"):
                learner_for(config)


def test_the_articles_learners_refuse_several_measures():
    with pytest.raises(gj.InputError, match="More than one `series` does not apply"):
        gj.recover([ENTRIES, ENTRIES], method="markov")
