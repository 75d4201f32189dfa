import numpy as np
import pytest

from graphst_jax.report.training import curves, verdict

TIME = np.linspace(0, 1, 1000)


def as_metrics(losses):
    return [{"step": step, "loss": loss} for step, loss in enumerate(losses, 1)]


@pytest.mark.parametrize(
    ("losses", "words"),
    [
        (1 + np.exp(-20 * TIME), "Training settled"),
        (2 - TIME, "still falling"),
        (1 + 4 * (TIME - 0.7) ** 2, "rising at the end"),
        (1 + TIME, "did not lower"),
        (np.ones(1000), "did not lower"),
        (np.ones(5), "too few to tell"),
    ],
)
def test_the_verdict_sees_through_noise(losses, words):
    for seed in range(5):
        noise = 0.05 * np.random.default_rng(seed).normal(size=len(losses))
        assert words in verdict(as_metrics(losses + noise))


def test_a_long_curve_is_averaged():
    found = curves(as_metrics(np.arange(600.0)))
    assert found["step"] == list(range(2, 601, 2))
    assert found["loss"] == [step - 1.5 for step in found["step"]]
