from datetime import UTC, datetime

import pytest
import torch

from graphsparse.io import read_edges


@pytest.fixture
def read(write):
    def read(role, cells, **options):
        text = f"from\tto\t{role}\n" + "".join(f"a\tb\t{cell}\n" for cell in cells)
        return getattr(read_edges(write(text), keep="all", **options), role)

    return read


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1", "-2.5", "+1e3", ".5"], {}, [1, -2.5, 1000, 0.5]),
        (["1,5", "1,250"], {}, [1.5, 1.25]),
        (["0,125"], {}, [0.125]),
        (["1,250.5", "2"], {}, [1250.5, 2]),
        (["1.250,5", "2\u00a0000"], {}, [1250.5, 2000]),
        (["1,250"], {"decimal": ","}, [1.25]),
        (["1,250"], {"decimal": "."}, [1250]),
        (["1.250"], {"decimal": ","}, [1250]),
    ],
)
def test_weights(read, cells, options, expected):
    torch.testing.assert_close(read("weight", cells, **options), torch.tensor(expected).float())


def test_numeric_times_keep_every_digit(read):
    assert read("time", [2**62 + 1, 5]).tolist() == [2**62 + 1, 5]
    assert read("time", [1700000000.25, 5]).tolist() == [1700000000.25, 5]


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["2024-01-31", "2024-02-01 13:30"], {}),
        (["2024-01-31T00:00:00Z", "2024-02-01T14:30:00+01:00"], {}),
        (["2024-01-31", "2024-02-01T14:30:00+01:00"], {}),
        (["2024/01/31", "2024/2/1 13:30"], {}),
        (["31.01.2024", "01.02.2024 13:30"], {}),
        (["1/31/24", "2/1/24 1:30 PM"], {}),
        (["31 Jan 2024", "February 1, 2024 13:30"], {}),
        (["31-Jan-24", "1-Feb-24 13:30"], {}),
        (["2024-01-31", "01/02/2024 13:30"], {"dayfirst": True}),
        (["2024-01-31", "02/01/2024 13:30"], {"dayfirst": False}),
    ],
)
def test_dates_are_seconds_since_1970(read, cells, options):
    moments = [datetime(2024, 1, 31, tzinfo=UTC), datetime(2024, 2, 1, 13, 30, tzinfo=UTC)]
    assert read("time", cells, **options).tolist() == [moment.timestamp() for moment in moments]


@pytest.mark.parametrize(
    ("role", "cells", "cause"),
    [
        ("weight", ["1", "1,250"], "set the decimal option"),
        ("weight", ["1,5", "n/a"], "is not a number; set the weight option"),
        ("weight", ["1.5", "2,5"], "is not a number"),
        ("weight", ["1", ""], "is not a number"),
        ("weight", ["1", "NaN"], "is not a finite number"),
        ("weight", ["1", "1e600"], "is not a finite number"),
        ("time", ["1", "inf"], "is not a finite number"),
        ("time", ["01/01/2024", "01/02/2024"], "set the dayfirst option"),
        ("time", ["31/01/2024", "01/31/2024"], "is not a date with the day first"),
        ("time", ["2024-01-31", "2024-02-30"], "is not a date; set the time option"),
        ("time", ["2024-01-31", "now"], "is not a date"),
        ("time", ["2024-01-31", ""], "is not a date"),
    ],
)
def test_a_bad_cell_is_shown_with_its_line(read, role, cells, cause):
    with pytest.raises(ValueError, match=f"line 3: '{cells[1]}' in column '{role}' .*{cause}"):
        read(role, cells)
