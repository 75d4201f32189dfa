"""How to read any table. Each field is also a flag; none is needed for a plain file."""

import codecs
import dataclasses
from collections.abc import Iterable
from typing import Literal

from graphst_jax.errors import InputError
from graphst_jax.settings import Settings, setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class TableOptions(Settings):
    """Keywords of every function that reads a table, and flags of its command."""

    encoding: str = setting(
        "utf-8", "The encoding of files that are not UTF-8: any of Python's, such as cp1252 or gbk."
    )
    header: str | None = setting(
        None, "Column names, between commas, for a table that has none; `none` numbers them."
    )
    layer: str | None = setting(
        None, "The layer or sheet to read, as NAME or as INPUT:NAME; several go between commas."
    )
    decimal: Literal["auto", "point", "comma"] = setting(
        "auto", "The decimal mark, which tells how to read a number such as 1.234."
    )
    missing: str | None = setting(
        None, "Values that stand for a gap, between commas; `none` takes every number as true."
    )
    date_order: Literal["auto", "month_first", "day_first"] = setting(
        "auto", "How to read a date such as 03/04/2024."
    )
    timezone: str | None = setting(
        None, "The local clock, for Unix and UTC times, such as Asia/Tokyo. Default: the regions'."
    )
    crs: str | None = setting(
        None, "The reference system of coordinates that are not degrees. Default: the regions'."
    )

    def __post_init__(self) -> None:
        if self.missing is not None and not isinstance(self.missing, str):
            values = self.missing if isinstance(self.missing, Iterable) else [self.missing]
            object.__setattr__(self, "missing", ",".join(map(str, values)))
        super().__post_init__()
        try:
            "".encode(codecs.lookup(self.encoding).name)
        except LookupError:
            raise InputError(
                f"--encoding: there is no {self.encoding!r}. Name one like cp1252, gbk or utf-16."
            ) from None

    @property
    def gap_values(self) -> list[str]:
        """The values that the user declared to be gaps."""
        if self.missing is None or self.missing == "none":
            return []
        return [value.strip() for value in self.missing.split(",")]
