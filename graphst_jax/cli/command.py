"""What every command shares: its own absl flags, messages on standard error, plain failures."""

import dataclasses
import io
import logging
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from absl import flags

from graphst_jax.cli.interrupts import clean_interrupts
from graphst_jax.errors import GraphSTError, InputError
from graphst_jax.settings import Settings, choices_of, type_of
from graphst_jax.training.caching import cache_compilations

_DEFINERS: dict[type, Callable[..., Any]] = {
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    str: flags.DEFINE_string,
}


class Command(NamedTuple):
    """`define` adds the flags that `main` then reads."""

    usage: str
    define: Callable[[flags.FlagValues], None]
    main: Callable[[flags.FlagValues], None]


def run(command: Command, arguments: Sequence[str] | None = None) -> None:
    """Runs a command on `arguments`, or the process's. A user's mistake has no traceback."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows may lack τ and ²
        sys.stdout.reconfigure(errors="backslashreplace")
    values = flags.FlagValues()
    command.define(values)
    if {"--help", "-h", "--helpfull"} & set(arguments):
        print(command.usage, _flag_help(values), sep="\n")
        return

    logger, handler = logging.getLogger("graphst_jax"), logging.StreamHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        if stray := values(["graphst", *arguments])[1:]:
            raise InputError(
                f"Unexpected argument {stray[0]!r}. Flags look like --name=VALUE; "
                "put a pattern such as --trips='*.csv' in quotes."
            )
        _refuse_repeats(values)
        cache_compilations()
        with clean_interrupts():
            command.main(values)
    except flags.Error as error:
        sys.exit(f"Error: {error}. See --help.")
    except GraphSTError as error:
        sys.exit(f"Error: {error.with_flags}")
    except OSError as error:
        sys.exit(f"Error: {error}")
    finally:
        logger.removeHandler(handler)


def define_settings(kind: type[Settings], values: flags.FlagValues) -> None:
    """A flag for each field of `kind` that has none yet."""
    for field in (field for field in dataclasses.fields(kind) if field.name not in values):
        default: Any = field.default
        if choices := choices_of(field):
            flags.DEFINE_enum(
                field.name, default, choices, field.metadata["doc"], flag_values=values
            )
        else:
            _DEFINERS[type_of(field)](
                field.name, default, field.metadata["doc"], flag_values=values
            )


def define_losses(values: flags.FlagValues) -> None:
    doc = "NAME=module:function[*WEIGHT] adds or replaces a term; NAME=off drops it"
    flags.DEFINE_multi_string("loss", None, doc, flag_values=values)


def given_settings(kind: type[Settings], values: flags.FlagValues) -> dict[str, Any]:
    """The fields of `kind` that were set on the command line."""
    return {
        f.name: values[f.name].value for f in dataclasses.fields(kind) if values[f.name].present
    }


def required(values: flags.FlagValues, name: str) -> str:
    if not values[name].value:
        raise InputError(f"--{name} is required. {values[name].help}")
    return str(values[name].value)


def refuse_unused(names: set[str], source: str) -> None:
    if names:
        raise InputError(f"--{min(names)} does not apply to {source}; leave it out.")


def _refuse_repeats(values: flags.FlagValues) -> None:
    for flag in (values[name] for name in values):
        if flag.present > 1 and not isinstance(flag, flags.MultiFlag):
            raise InputError(f"--{flag.name} is given more than once, but takes one value.")


def _flag_help(values: flags.FlagValues) -> str:
    """The flags in the order they were defined; absl's own help sorts them."""
    lines = []
    for flag in (values[name] for name in values):
        default = "" if flag.default in (None, []) else f" [{flag.default}]"
        text = " ".join(f"{flag.help}{default}".split())
        lines.append(flags.text_wrap(text, 100, " " * 26, f"  --{flag.name:<22}"))
    return "\n".join(lines)
