import functools
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import optax
import pytest

import graphst_jax
from graphst_jax.city import augmenter, contrast, losses
from graphst_jax.city.losses import CrossView
from graphst_jax.recovery.metro import article
from graphst_jax.runs.code import SHIPPED, digest_of
from graphst_jax.runs.fingerprint import fingerprint

SOURCE = """
import jax
import numpy as np
from flax import linen as nn

POWER = 2
TARGET = np.zeros(5000)

@jax.jit
def helper(x):
    return abs(x - TARGET) ** POWER

def term(record):
    return sum(helper(x) for x in record.clean) * 3

class Module(nn.Module):
    @nn.compact
    def __call__(self, record):
        return term(record)

UNRELATED = 1
"""


@pytest.mark.parametrize("name", ["term", "Module"])
@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("UNRELATED = 1", "UNRELATED = 2", True),
        ("    return sum(", "    # why\n    return sum( ", True),
        ("def term(record):", 'def term(record: int):\n    "Why."', True),
        ("* 3", "* 4", False),
        ("abs(x", "-(x", False),
        ("POWER = 2", "POWER = 3", False),
        ("np.zeros(5000)", "np.eye(5000)[2500]", False),
    ],
)
def test_a_term_changes_with_what_it_uses(tmp_path, name, old, new, same):
    prints = []
    for index, source in enumerate((SOURCE, SOURCE.replace(old, new))):
        (path := tmp_path / f"{index}.py").write_text(source)
        prints.append(fingerprint(runpy.run_path(path)[name]))
    assert (prints[0] == prints[1]) == same


@pytest.mark.parametrize(
    "make",
    [
        lambda value: lambda record: value * record,
        lambda value: functools.partial(np.power, value),
        lambda value: CrossView(floor=value),
        lambda value: optax.adam(value),
        lambda value: eval(f"lambda record: {value} * record"),
    ],
)
def test_bound_values_count(make):
    assert fingerprint(make(0.1)) == fingerprint(make(0.1)) != fingerprint(make(0.2))


def test_the_built_in_parts_are_as_shipped():
    """If a change keeps their results, put the new digests in `SHIPPED`, so that runs resume."""
    parts = vars(losses) | vars(contrast) | vars(augmenter) | vars(article)
    assert {name: digest_of(parts[name]) for name in SHIPPED} == SHIPPED
    assert {"contrast", "CrossView", "info_nce", "VariationalAugmenter", "forecast"} < set(SHIPPED)


def test_editing_a_built_in_loss_or_its_helper_changes_it_and_a_comment_does_not(tmp_path):
    shutil.copytree(Path(graphst_jax.__file__).parent, tmp_path / "graphst_jax")
    path = tmp_path / "graphst_jax/city/losses.py"
    edited = (
        path.read_text()
        .replace("1.0, floor", "2.0, floor")
        .replace("nn.relu(2 * b", "nn.relu(3 * b")
    )
    path.write_text(
        edited.replace("    return record.contrast(", "    # why\n    return record.contrast(")
    )
    names = ["contrast", "reconstruction", "information"]
    script = (
        "from graphst_jax.city import losses; from graphst_jax.runs.fingerprint import fingerprint;"
        f"print(*(fingerprint(getattr(losses, name), 1) for name in {names}))"
    )
    theirs = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, text=True
    ).split()
    ours = [fingerprint(getattr(losses, name)) for name in names]
    assert [a == b for a, b in zip(ours, theirs, strict=True)] == [True, False, False]
