from datetime import UTC, datetime

import pandas as pd
import pytest

from graphsparse.io import read_edges, read_features
from tests.io.test_edges import pairs


@pytest.fixture(params=["DataFrame", "Parquet"])
def stored(request, tmp_path):
    def store(frame):
        if request.param == "DataFrame":
            return frame
        frame.to_parquet(tmp_path / "table.parquet")
        return tmp_path / "table.parquet"

    return store


@pytest.mark.parametrize("kind", ["float64", "Float64", "category"])
def test_a_whole_float_is_the_same_node_as_the_integer(stored, kind):
    floats = pd.Series([2.0, 12345678901.0]).astype(kind)
    edges = read_edges(stored(pd.DataFrame({"p": [12345678901, 2], "q": floats})))
    assert edges.names == ["12345678901", "2"]


@pytest.mark.parametrize(("kind", "name"), [("float64", 2**53 + 3), ("float32", 2**24 + 3)])
def test_floats_that_have_lost_digits_are_refused(stored, kind, name):
    with pytest.raises(ValueError, match="row 1: column 'q' holds floats too large"):
        read_edges(stored(pd.DataFrame({"p": [name], "q": pd.Series([name]).astype(kind)})))


def test_columns_are_chosen_by_name_and_an_index_comes_first(stored):
    frame = pd.DataFrame({"rating": [4, 5], "to": ["bo", "cy"], "from": ["ann", "bo"]})
    edges = read_edges(stored(frame))
    assert (pairs(edges), edges.weight.tolist()) == (["ann>bo", "bo>cy"], [4, 5])
    indexed = frame.set_axis(["rating", "q", "p"], axis=1).set_index(["p", "q"])
    assert read_edges(stored(indexed)).columns == {"source": "p", "target": "q", "weight": "rating"}


def test_the_row_numbers_of_a_filtered_frame_are_no_column():
    frame = pd.DataFrame([[5, 6], [6, 7], [7, 8], [8, 9]]).iloc[[3, 0, 1]]
    assert pairs(read_edges(frame, source=1, target=2)) == ["8>9", "5>6", "6>7"]


def test_a_column_of_mixed_types():
    frame = pd.DataFrame({"p": [1, "a", 2.0], "q": [2, 2**70, 1]})
    assert pairs(read_edges(frame)) == ["1>2", f"a>{2**70}", "2>1"]
    with pytest.raises(ValueError, match="DataFrame, row 2: column 'p' is empty"):
        read_edges(frame.assign(p=[1, None, "a"]))
    with pytest.raises(TypeError, match=r"edges must be a path, .*, got int"):
        read_edges(12)


@pytest.mark.parametrize("index", [None, [1, 0], ["1", "0"], [1.0, 0.0]])
def test_a_frame_of_features_is_indexed_by_name(index):
    frame = pd.DataFrame({"x": [5.5, 7], "on": [True, False]}, index)
    expected = [[5.5, 1], [7, 0]] if index is None else [[7, 0], [5.5, 1]]
    assert read_features(frame, ["0", "1"]).tolist() == expected


def test_a_workbook(tmp_path):
    day = datetime(2024, 1, 31, tzinfo=UTC)
    links = pd.DataFrame({"From": ["007", 7], "To": [7.0, 'a\t"b"'], "Weight": [1.25, 2]})
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        links.assign(Date=day.replace(tzinfo=None)).to_excel(
            book, sheet_name="links", index=False, startrow=2, startcol=1
        )
        book.sheets["links"]["A1"] = "Friends"
        pd.DataFrame({"name": ["007"], "age": [38]}).to_excel(
            book, sheet_name="people", index=False
        )
        pd.Series(["By hand."]).to_excel(book, sheet_name="Read me", index=False)
    with pytest.raises(ValueError, match=r"\['links', 'people'\]; set the part option"):
        read_edges(path)
    links.assign(Date=day.replace(tzinfo=None)).to_excel(tmp_path / "one.xlsx", index=False)
    for edges in (read_edges(path, part="links"), read_edges(tmp_path / "one.xlsx")):
        assert pairs(edges) == ["007>7", '7>a\t"b"']
        assert (edges.weight.tolist(), edges.time.tolist()) == ([1.25, 2], [day.timestamp()] * 2)
    assert read_features(path, ["007"], part="people").tolist() == [[38]]
