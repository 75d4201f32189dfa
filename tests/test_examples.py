"""The examples, and those in the docstrings, run."""

import doctest
import re
import runpy
from pathlib import Path

import pytest

import graphst_jax as gj

EXAMPLES = Path(__file__).parents[1] / "examples"


def numbers(text):
    return [float(number) for number in re.findall(r"\d+\.\d+|\d+(?=%)", text)]


CHECKS = {
    "attack_your_graph": lambda out: (
        numbers(out)[2] > 95 and numbers(out)[3] > numbers(out)[1] + 15
    ),
    "compare_losses": lambda out: "losses=smooth" in out and "rent" in out,
    "gat_encoder": lambda out: numbers(out)[1] < numbers(out)[0] / 2 and "Most like R007: R" in out,
    "own_training_loop": lambda out: "step 100" in out and 0 < numbers(out)[-1] < 0.5,
    "spread_loss": lambda out: numbers(out)[1] < numbers(out)[0],
}


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_an_example_is_short_uses_only_exports_and_runs(path, tmp_path, monkeypatch, capsys):
    source = path.read_text()
    assert len(source.splitlines()) < (30 if path.stem == "spread_loss" else 60)
    assert "graphst_jax." not in source
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(path), run_name="__main__")
    assert CHECKS[path.stem](out := capsys.readouterr().out), out


@pytest.mark.parametrize("name", gj.__all__)
def test_an_exports_docstring_has_an_example_that_holds(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for test in doctest.DocTestFinder().find(getattr(gj, name), name, globs={}):
        runner.run(test)
    assert runner.tries and not runner.failures
