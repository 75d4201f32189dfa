"""`graphst sweep`."""

import dataclasses
from pathlib import Path
from typing import Any

from absl import flags

import graphst_jax
from graphst_jax.city.config import Config
from graphst_jax.cli.command import Command, given_settings, refuse_unused, required
from graphst_jax.cli.commands import pretrain
from graphst_jax.cli.inputs import say
from graphst_jax.errors import InputError
from graphst_jax.settings import type_of
lazy from graphst_jax.city.jobs import by_name, said_of
lazy from graphst_jax.cli.losses import load_code, parse_losses

USAGE = """Pretrain with several seeds or settings at once, into a run folder for each combination.

  graphst sweep --vary=seed=0,1,2 --vary=temperature=0.2,0.4 --out=DIR    and pretrain's flags
  graphst sweep --vary=loss=default,adversarial=off --vary=seed=0,1,2 --out=DIR
  graphst sweep --vary=encoder=default,my_module:MyEncoder --out=DIR

A value of `loss` is `default`, or what --loss takes; + joins several.
"""


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_multi_string("vary", None, "SETTING=VALUE,VALUE,...", flag_values=values)
    pretrain.define_run(values)


def main(values: flags.FlagValues) -> None:
    out, vary = Path(required(values, "out")), dict(map(_choices, values.vary or []))
    if len(vary) < max(1, len(values.vary or [])):
        raise InputError("Give one --vary=SETTING=VALUE,VALUE,... for each setting to vary.")
    config, parts = pretrain.configuration(values), pretrain.parts(values)
    city = pretrain.city(values)
    say(said_of(by_name(city), lambda city: city.notes))
    given = given_settings(Config, values)
    fixed = {*given, *(["encoder"] if parts["encoder"] else [])}
    refuse_unused(fixed & vary.keys(), "a sweep that varies it")
    results = graphst_jax.sweep(city, vary, config, **parts, out=out, progress=True, **given)
    print("Wrote:", *(f"  {out / name}" for name in results), sep="\n")


def _choices(spec: str) -> tuple[str, list[Any] | dict[str, Any]]:
    name, _, listed = spec.partition("=")
    values = [value.strip() for value in listed.split(",")]
    if name in ("loss", "losses"):
        return "losses", {v: None if v == "default" else parse_losses(v.split("+")) for v in values}
    if name == "encoder":
        return name, {v: None if v == "default" else load_code(v, "vary") for v in values}
    kinds = {field.name: type_of(field) for field in dataclasses.fields(Config)}
    if name not in kinds:
        known = ", ".join([*kinds, "loss", "encoder"])
        raise InputError(f"--vary: there is no setting {name!r}; choose from {known}.")
    try:
        return name, list(map(kinds[name], values))
    except ValueError:
        raise InputError(f"--vary={spec}: each value must be {kinds[name].__name__}.") from None


COMMAND = Command(USAGE, define, main)
