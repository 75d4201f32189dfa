"""A table in any convention reads back as the values that were written, or is refused."""

import csv
import dataclasses

import numpy as np
import openpyxl
from hypothesis import HealthCheck, Phase, event, given, settings
from hypothesis import strategies as st

import graphst_jax as gst
from graphst_jax.city.readers.region_tables import read_columns
from graphst_jax.names import id_key
from graphst_jax.tables.files.opening import Tables
from graphst_jax.tables.options import TableOptions

ZONES = ("Añasco", 'Pier "A"', "Lee, North", "a;b", "NA")
KINDS = ("café", "bar, pub", "école")


@dataclasses.dataclass
class Convention:
    separator: str
    mark: str
    grouping: str
    quoting: int
    title: str
    has_header: bool
    encoding: str
    line_end: str

    def number(self, value, decimals):
        digits = f"{value:,.{decimals}f}"
        group = {"other": "," if self.mark == "." else "."}.get(self.grouping, self.grouping)
        return digits.translate({ord(","): group, ord("."): self.mark})

    def write(self, path, header, rows):
        """Returns the options that a user must give for this file."""
        with path.open("w", encoding=self.encoding, newline="") as file:
            file.write(self.title and self.title + 2 * self.line_end)
            writer = csv.writer(
                file, delimiter=self.separator, quoting=self.quoting, lineterminator=self.line_end
            )
            writer.writerows([header, *rows] if self.has_header else rows)
        return {"encoding": self.encoding} | (
            {} if self.has_header else {"header": ",".join(header)}
        )

    def is_ambiguous(self, written):
        """Only a file with a cell such as 1.234 may be refused."""
        return any(len(cell.lstrip("-")) in (5, 6, 7) and cell[-4] in ".," for cell in written)


conventions = st.builds(
    Convention,
    separator=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
    grouping=st.sampled_from(["", "other", " ", "'", "\u00a0"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from(["", "Counts", "Counts, by zone; 2024"]),
    has_header=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252", "gb18030"]),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
amounts = st.lists(
    st.tuples(st.integers(1, 999) | st.integers(1, 10**9), st.sampled_from([0, 0, 1, 2, 3, 3, 4])),
    min_size=10,
    max_size=10,
    unique_by=lambda pair: pair[0] / 10 ** pair[1],
)


def check(convention, amounts, path, layout, read):
    """`layout` puts ten cells in a header and rows, and `read` gives their values back."""
    values = [digits / 10**decimals for digits, decimals in amounts]
    written = [convention.number(v, d) for v, (_, d) in zip(values, amounts, strict=True)]
    options = convention.write(path, *layout(written))
    mark = {".": "point", ",": "comma"}[convention.mark]
    np.testing.assert_allclose(read(path, decimal=mark, **options), values)
    # Decimal commas that no cell proves contradict the comma-separated format itself.
    is_proved = any(d not in (0, 3) for _, d in amounts)
    if convention.separator == convention.mark == "," and not is_proved:
        return
    try:
        found = read(path, **options)
    except gst.InputError as error:
        event("refused")
        assert convention.is_ambiguous(written) and "--decimal" in error.with_flags
    else:
        np.testing.assert_allclose(found, values)


def round_trip(test):
    quick = settings(
        max_examples=25,
        phases=[Phase.generate],
        suppress_health_check=[HealthCheck.function_scoped_fixture],
    )
    return quick(given(convention=conventions, amounts=amounts)(test))


PAIRS = [(a, b) for a in ZONES for b in ZONES if a < b]


@round_trip
def test_trips(tmp_path, convention, amounts):
    def layout(cells):
        return ["origin", "destination", "count"], [
            [*p, c] for p, c in zip(PAIRS, cells, strict=True)
        ]

    def read(path, **options):
        city = gst.read_city(trips=path, **options)
        return [city.flows[city.ids.index(a), city.ids.index(b)] for a, b in PAIRS]

    check(convention, amounts, tmp_path / "trips.csv", layout, read)


@round_trip
def test_pois(tmp_path, convention, amounts):
    keys = [(zone, kind) for kind in KINDS for zone in ZONES][:10]

    def layout(cells):
        return ["zone", "category", "count"], [[*k, c] for k, c in zip(keys, cells, strict=True)]

    def read(path, **options):
        city = gst.read_city(pois=path, **options)
        return [city.pois[city.ids.index(z), city.categories.index(id_key(k))] for z, k in keys]

    check(convention, amounts, tmp_path / "pois.csv", layout, read)


def by_zone(cells):
    return ["zone", "rent", "area"], [[z, *cells[2 * i : 2 * i + 2]] for i, z in enumerate(ZONES)]


@round_trip
def test_attributes(tmp_path, convention, amounts):
    (pois := tmp_path / "pois.csv").write_text(
        "zone,type\n" + "".join('"{}",bar\n'.format(zone.replace('"', '""')) for zone in ZONES)
    )

    def read(path, header=None, **options):
        frame = {"zone": np.array(ZONES), "type": np.array(["bar"] * 5)}
        city = gst.read_city(
            pois=frame if header else pois, attributes=path, header=header, **options
        )
        return city.attributes[[city.ids.index(zone) for zone in ZONES]].ravel()

    check(convention, amounts, tmp_path / "attributes.csv", by_zone, read)


@round_trip
def test_labels(tmp_path, convention, amounts):
    def read(path, **options):
        with Tables(TableOptions(**options)) as tables:
            return np.column_stack(
                [*read_columns(tables, path, ZONES, "labels").values.values()]
            ).ravel()

    check(convention, amounts, tmp_path / "labels.csv", by_zone, read)


@round_trip
def test_series(tmp_path, convention, amounts):
    def layout(cells):
        rows = [[f"2024-03-04 0{hour}:00", *cells[2 * hour : 2 * hour + 2]] for hour in range(5)]
        return ["time", "Añasco", "b"], rows

    def read(path, **options):
        series = gst.read_series(path, **options)
        assert series.ids == ("Añasco", "b")
        return series.values.ravel()

    check(convention, amounts, tmp_path / "series.csv", layout, read)


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(amounts)
def test_a_workbook_keeps_its_numbers(tmp_path, amounts):
    values = [digits / 10**decimals for digits, decimals in amounts]
    book = openpyxl.Workbook()
    for row in (["Riders"], [], ["a", "b"], *np.reshape(values, (5, 2)).tolist()):
        book.active.append(row)
    book.save(tmp_path / "series.xlsx")
    np.testing.assert_allclose(gst.read_series(tmp_path / "series.xlsx").values.ravel(), values)
