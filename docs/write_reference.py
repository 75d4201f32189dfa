"""Writes docs/reference.md from the docstrings of the package's exports.

make reference
"""

import dataclasses
import inspect
import itertools
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import graphst_jax as gj
from graphst_jax.city.readers.options import PointOptions, ReadOptions
from graphst_jax.recovery.readers.options import SeriesOptions
from graphst_jax.settings import Settings, choices_of
from graphst_jax.tables.options import TableOptions

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """# Reference

<!-- fmt: off -->

This page lists everything that `import graphst_jax as gj` offers. `make reference` writes it from
the docstrings, and the tests run every example in it.
"""
CHAPTERS = {
    "Cities": ("city.data", "city.readers", "city.results.inspection"),
    "Embeddings": ("city.config", "city.fitted", "city.jobs", "city.pretrain", "city.results"),
    "Analysis": ("analysis",),
    "Evaluation": ("evaluation",),
    "Research": ("city", "graphs", "training"),
    "Network recovery": ("recovery",),
    "Errors": ("errors",),
}
"""An export belongs to the first chapter that lists its module, or a package above it."""

READING_OPTIONS = (TableOptions, ReadOptions, PointOptions, SeriesOptions)
_TITLES = {"Args": "Arguments"}
_SECTION = re.compile(r"^(Args|Attributes|Returns|Raises|Example):\n", re.MULTILINE)


def reference() -> str:
    chapters: dict[str, dict[str, Any]] = {title: {} for title in CHAPTERS}
    for name in sorted(gj.__all__, key=lambda name: (name[0].isupper(), name)):
        export = getattr(gj, name)
        home = export.__module__.removeprefix("graphst_jax.")
        title = next(title for title, homes in CHAPTERS.items() if home.startswith(homes))
        chapters[title][name] = export
    chapters["Options for reading files"] = {kind.__name__: kind for kind in READING_OPTIONS}

    contents = ["| Chapter | Names |", "| --- | --- |"]
    entries = []
    for title, exports in chapters.items():
        links = ", ".join(f"[`{name}`](#{_anchor(name, exports[name])})" for name in exports)
        contents.append(f"| {title} | {links} |")
        entries += [
            f"## {title}",
            *itertools.chain(*map(_entry, exports, exports.values(), strict=True)),
        ]
    return "\n\n".join([INTRODUCTION.strip(), "\n".join(contents), *entries]) + "\n"


def _heading(name: str, export: Any) -> str:
    """With its kind, so that the class `Evaluation` has another anchor than its chapter."""
    return f"{'class' if inspect.isclass(export) else 'function'} `{name}`"


def _anchor(name: str, export: Any) -> str:
    return _heading(name, export).replace("`", "").replace(" ", "-").lower()


def _entry(name: str, export: Any) -> Iterator[str]:
    yield f"### {_heading(name, export)}"
    if not inspect.isclass(export):
        yield _code(textwrap.fill(f"gj.{name}{_signature(export)}", 96, subsequent_indent="    "))
    yield from _docstring(export.__doc__)
    if inspect.isclass(export):
        yield from _settings(export) if issubclass(export, Settings) else _members(export)


def _signature(function: Any) -> str:
    """Without `self` or the annotations, which the docstring gives in words."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(parameters)))


def _docstring(text: str) -> Iterator[str]:
    """The paragraphs of a docstring in Google's style, as Markdown."""
    description, *sections = _SECTION.split(inspect.cleandoc(text))
    yield description.strip()
    for title, indented in zip(sections[::2], sections[1::2], strict=True):
        body = textwrap.dedent(indented).strip()
        if title == "Example":
            yield _code(body, "pycon")
        elif title == "Returns":
            yield f"**Returns** {body}"
        else:
            items = (" ".join(item.split()).partition(": ") for item in re.split(r"\n(?=\S)", body))
            yield f"**{_TITLES.get(title, title)}**"
            yield "\n".join(f"- `{name}`: {meaning}" for name, _, meaning in items)


def _settings(kind: type[Settings]) -> Iterator[str]:
    shared = vars(TableOptions()) if kind in READING_OPTIONS[1:] else {}
    if shared:
        yield "It has the fields of `TableOptions`, and these."
    rows = ["| Field | Default | Meaning |", "| --- | --- | --- |"]
    for field in (field for field in dataclasses.fields(kind) if field.name not in shared):
        choices = ", ".join(f"`{choice}`" for choice in choices_of(field))
        meaning = field.metadata["doc"] + (f" One of {choices}." if choices else "")
        rows.append(f"| `{field.name}` | `{field.default!r}` | {meaning} |")
    yield "\n".join(rows)


def _members(kind: type) -> Iterator[str]:
    """The documented methods and properties: the brief ones in a list, and the others in full."""
    own = {
        name: member
        for base in reversed(kind.__mro__)
        if base is kind or (base.__module__.startswith("graphst_jax") and not _is_export(base))
        for name, member in vars(base).items()
        if not name.startswith(("_", "set_")) and member.__doc__
        if isinstance(member, property) or inspect.isfunction(inspect.unwrap(member))
    }
    brief, full = [], []
    for name, member in sorted(own.items()):
        call = name if isinstance(member, property) else name + _signature(getattr(kind, name))
        if _SECTION.search(inspect.cleandoc(member.__doc__)):
            full += [f"#### `{kind.__name__}.{call}`", *_docstring(member.__doc__)]
        else:
            brief.append(f"- `{call}`: {' '.join(member.__doc__.split())}")
    yield from ["**Methods and properties**", "\n".join(brief)] if brief else []
    yield from full


def _is_export(kind: type) -> bool:
    return kind.__name__ in gj.__all__


def _code(text: str, language: str = "python") -> str:
    return f"```{language}\n{text}\n```"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
