"""Checks a refusal by the words that the command would print."""

import contextlib
import re

import pytest

import graphst_jax as gst


@contextlib.contextmanager
def refused(pattern):
    with pytest.raises(gst.InputError) as caught:
        yield
    assert re.search(pattern, caught.value.with_flags), caught.value.with_flags
