import functools
import runpy

import numpy as np
import optax
import pytest

from graphst_jax.city.losses import CrossView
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
