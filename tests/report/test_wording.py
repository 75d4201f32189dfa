import pytest

from graphst_jax.names import counted
from graphst_jax.report.wording import interval, number, plain


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("POIs in /home/jo/pois.csv: kept 5.", "POIs in pois.csv: kept 5."),
        ("/Users/Jo Doe/My Data/a.csv: time is in 't'.", "a.csv: time is in 't'."),
        ("Trips in a.csv in /d/v1.2/a.zip and ~/d/b.zip.", "Trips in a.csv in a.zip and b.zip."),
        ("'/d/a.csv' has dates like 03/04/2024.", "'a.csv' has dates like 03/04/2024."),
        ("/d/a.csv has dates like 03/04/2024.", "a.csv has dates like 03/04/2024."),
        (r"In C:\Users\Jo Doe\a.csv, \\host\share\b.csv", "In a.csv, b.csv"),
        ("Regions: 5 in /home/jo/zones; ids from 'a/b'.", "Regions: 5 in zones; ids from 'a/b'."),
        ("data/a.csv: 3 km/h, in / out, N/A", "data/a.csv: 3 km/h, in / out, N/A"),
        ("1 row(s), 21 row(s), 1,001 row(s)", "1 row, 21 rows, 1,001 rows"),
        ("in 1 time slot(s), not 2 time slot(s)", "in 1 time slot, not 2 time slots"),
        ("1 region(s) have no row.", "1 region has no row."),
    ],
)
def test_a_note_loses_its_folders_and_its_brackets(note, expected):
    assert plain(note) == expected


def test_counts_and_numbers():
    assert [counted(count, "POI") for count in (0, 1, 1200)] == ["0 POIs", "1 POI", "1,200 POIs"]
    assert list(map(number, [0.012345, -12.345, 123456.7, float("nan")])) == [
        "0.0123",
        "−12.3",
        "123,457",
        "–",
    ]


def test_an_intervals_ends_have_the_same_decimals():
    found = map(interval, [0.0094, -0.004, 0.01234, 0], [103.2, 12.34, 0.5678, 0], strict=True)
    assert list(found) == ["0 to 103", "0 to 12.3", "0.012 to 0.568", "0 to 0"]
