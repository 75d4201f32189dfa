"""`graphst sweep`."""

import dataclasses
from pathlib import Path
from typing import Any

from absl import flags

import graphst_jax
from graphst_jax.city.config import Config
from graphst_jax.cli import pretrain
from graphst_jax.cli.command import Command, given_settings, refuse_unused, required
from graphst_jax.cli.inputs import say
from graphst_jax.errors import InputError
from graphst_jax.settings import type_of

USAGE = """Pretrain with several seeds or settings at once, into a run folder for each combination.

  graphst sweep --vary=seed=0,1,2 --vary=temperature=0.2,0.4 --out=DIR    and pretrain's flags
"""


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_multi_string("vary", None, "SETTING=VALUE,VALUE,...", flag_values=values)
    pretrain.define_run(values)


def main(values: flags.FlagValues) -> None:
    from graphst_jax.cli.losses import parse_losses  # imports JAX, which --help can do without

    out, vary = Path(required(values, "out")), dict(map(_choices, values.vary or []))
    if len(vary) < max(1, len(values.vary or [])):
        raise InputError("Give one --vary=SETTING=VALUE,VALUE,... for each setting to vary.")
    config, losses = pretrain.configuration(values), parse_losses(values.loss or [])
    city = pretrain.city(values)
    say(city.notes)
    given = given_settings(Config, values)
    refuse_unused(given.keys() & vary.keys(), "a sweep that varies it")
    results = graphst_jax.sweep(city, vary, config, losses=losses, out=out, progress=True, **given)
    print("Wrote:", *(f"  {out / name}" for name in results), sep="\n")


def _choices(spec: str) -> tuple[str, list[Any]]:
    name, _, listed = spec.partition("=")
    kinds = {field.name: type_of(field) for field in dataclasses.fields(Config)}
    if name not in kinds:
        raise InputError(f"--vary: there is no setting {name!r}; choose from {', '.join(kinds)}.")
    try:
        return name, [kinds[name](value.strip()) for value in listed.split(",")]
    except ValueError:
        raise InputError(f"--vary={spec}: each value must be {kinds[name].__name__}.") from None


COMMAND = Command(USAGE, define, main)
