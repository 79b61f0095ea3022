import bz2
import gzip
import io
import lzma
import weakref
import zipfile

import pandas as pd
import pytest

from graphsparse.io import _files, read_edges
from tests.io.test_edges import pairs

SYMMETRIC = "%%MatrixMarket matrix coordinate real symmetric\n% c\n4 4 3\n2 1 .5\n2 2 1\n2 4 3\n"


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


PACKERS = {
    "a.gz": gzip.compress,
    "a.bz2": bz2.compress,
    "a.xz": lzma.compress,
    "a.zip": lambda data: zipped({"g/": "", "g/a": data, "__MACOSX/g/._a": "", "readme.html": ""}),
}


@pytest.mark.parametrize("name", PACKERS)
def test_compression(write, name):
    assert pairs(read_edges(write(PACKERS[name](b"1,2\r\n2,3\r\n"), name))) == ["1>2", "2>3"]


def test_the_name_inside_gives_the_format(write):
    assert pairs(read_edges(write(gzip.compress(b"1 2 3\n"), "g.adjlist.gz"))) == ["1>2", "1>3"]
    path = write(zipped({"g.sif": "a pp b\n", "nodes.csv": "a,1\n"}), "g.zip")
    with pytest.raises(ValueError, match=r"\['g.sif', 'nodes.csv'\]; set the part option"):
        read_edges(path)
    assert pairs(read_edges(path, part="g.sif")) == ["a>b"]


@pytest.mark.parametrize("name", ["g.net", "g.mat", "g.xlsx", "g.parquet", "g.csv.gz", "g.zip"])
def test_a_plain_table_is_read_under_a_misleading_name(write, name):
    assert pairs(read_edges(write("1 2\n2 3\n", name))) == ["1>2", "2>3"]


def test_data_past_the_limit_is_counted_and_not_kept(write, monkeypatch):
    alive, most = weakref.WeakSet(), []

    class Block(bytearray):
        __hash__ = object.__hash__
        __eq__ = object.__eq__

    class Watched(gzip.GzipFile):
        def read(self, size):
            alive.add(block := Block(super().read(size)))
            most.append(sum(map(len, alive)))
            return block

    monkeypatch.setattr(_files, "MAX_BYTES", 2**23)
    monkeypatch.setitem(_files._STREAMS, "gzip", (b"\x1f", lambda file: Watched(fileobj=file)))
    with pytest.raises(ValueError, match="larger than the limit"):
        read_edges(write(gzip.compress(b"1 2\n" * 2**18) * 16))
    assert max(most) <= 2**21


@pytest.mark.parametrize("name", ["edges.csv.gz", "EDGES.GZ", "edges"])
def test_gzip(write, name):
    assert pairs(read_edges(write(gzip.compress(b"1,2\r\n2,3\r\n"), name))) == ["1>2", "2>3"]


@pytest.mark.parametrize(
    "content",
    [
        SYMMETRIC,
        "\ufeff" + SYMMETRIC.replace("\n", "\r"),
        gzip.compress(SYMMETRIC.encode(), mtime=0),
    ],
)
def test_matrix_market_gives_the_listed_entries(write, content):
    edges = read_edges(write(content))
    assert pairs(edges) == ["2>1", "2>2", "2>4"]
    assert edges.weight.tolist() == [0.5, 1, 3]


def test_a_symmetric_matrix_read_as_directed_has_both_directions(write):
    edges = read_edges(write(SYMMETRIC), directed=True)
    assert sorted(pairs(edges)) == ["1>2", "2>1", "2>2", "2>4", "4>2"]


def test_a_rectangular_matrix_is_bipartite_and_its_size_allocates_nothing(write):
    text = f"%%MatrixMarket matrix coordinate pattern general\n2 {10**12} 2\n1 1\n2 {10**12}\n"
    edges = read_edges(write(text))
    assert (edges.names, edges.num_sources) == (["1", "2", "1", str(10**12)], 2)
    assert edges.weight is None


def test_parquet(tmp_path):
    frame = pd.DataFrame(
        {
            "user": pd.Categorical(["007", "7"]),
            "item": [7, 10**12],
            "tags": [["x"], []],
            "Rating": [4, 5],
            "date": pd.to_datetime([60, 120], unit="s", utc=True).tz_convert("Asia/Tokyo"),
        },
        index=["p", "q"],
    )
    frame.to_parquet(path := tmp_path / "edges.parquet")
    edges = read_edges(path)
    assert pairs(edges) == ["007>7", f"7>{10**12}"]
    assert (edges.weight.tolist(), edges.time.tolist()) == ([4, 5], [60, 120])
    with pytest.raises(ValueError, match="column 'tags' must hold text, numbers or dates"):
        read_edges(path, target="tags")
    frame.assign(item=[7, None]).to_parquet(path)
    with pytest.raises(ValueError, match="row 2: column 'item' is empty"):
        read_edges(path)


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (gzip.compress(b"1 2\n" * 99)[:-9], "a.gz", "the gzip data is truncated"),
        (b"PAR1 and no more", "a.parquet", "the Parquet data is truncated"),
        (b"PK\x03\x04\x14\x00\x00", "a.xlsx", "the zip data is truncated"),
        (b"\xd0\xcf\x11\xe0\0", "a.xls", "save the table as CSV"),
        (bz2.compress(b"1 2\n")[:-9], "a.bz2", "the bzip2 data is truncated"),
        ("<graphml><graph>", "a.graphml", "the GraphML data is truncated"),
        ("graph [ node [ id 1", "a.gml", "the GML data is truncated"),
        (b"MATLAB 5.0 MAT-file", "a.mat", "the MATLAB data is truncated"),
        (SYMMETRIC[:-6], "a.mtx", "cannot be read as Matrix Market .*Truncated"),
        (SYMMETRIC.replace("4 4 3", f"4 4 {10**12}"), "a.mtx", "truncated"),
        (SYMMETRIC.replace("2 4 3", "2 5 3"), "a.mtx", "Line 6.*out of bounds"),
        ("3 3 1\n1 2 1\n", "a.mtx", "cannot be read as Matrix Market"),
        ("%%MatrixMarket matrix array real general\n1 1\n1\n", "a.mtx", "coordinate form"),
    ],
)
def test_damaged_files(write, content, name, cause):
    with pytest.raises(ValueError, match=f"{name}: .*{cause}"):
        read_edges(write(content, name))


def test_a_file_past_the_limit_is_refused_unread(write):
    path = write(b"\xff")
    with path.open("r+b") as file:
        file.truncate(4 * 2**30 + 1)  # A hole: it takes no room on disk.
    with pytest.raises(ValueError, match="larger than the limit of 4 GiB"):
        read_edges(path)


def test_the_limit_holds_after_decompression(write, tmp_path, monkeypatch):
    monkeypatch.setattr(_files, "MAX_BYTES", 10_000)
    frame = pd.DataFrame({"from": ["a" * 20_000], "to": ["b"]})
    frame.to_parquet(tmp_path / "a.parquet", compression="gzip")
    packed = [write(pack(b"1 2\n" * 5000), name) for name, pack in PACKERS.items()]
    workbook = write(zipped({"sheet.xml": b" " * 20_000}), "a.xlsx")
    for path in (*packed, workbook, tmp_path / "a.parquet"):
        assert path.stat().st_size < 10_000
        with pytest.raises(ValueError, match="larger than the limit"):
            read_edges(path)


@pytest.mark.parametrize("children", [range(4), range(10, 2, -2)])
def test_a_parquet_index_that_is_stored_as_a_range_is_a_column(tmp_path, children):
    frame = pd.DataFrame({"parent": [7, 7, 9, 9], "k": 1}, pd.RangeIndex(children, name="child"))
    frame.to_parquet(tmp_path / "tree.parquet")
    edges = read_edges(tmp_path / "tree.parquet")
    assert pairs(edges) == [f"{child}>{parent}" for child, parent in frame["parent"].items()]
    assert edges.columns == {"source": "child", "target": "parent"}


@pytest.mark.parametrize(
    ("field", "value", "expected"),
    [
        ("real", "1.5D+02", 150),
        ("real", "1.5d-1", 0.15),
        ("integer", "0.5", 0.5),
        ("integer", "1e2", 100),
    ],
)
def test_matrix_market_values_are_read_whole(write, field, value, expected):
    text = f"%%MatrixMarket matrix coordinate {field} general\n2 2 1\n1 2 {value}\n"
    assert read_edges(write(text)).weight.tolist() == pytest.approx([expected])


@pytest.mark.parametrize(
    ("field", "body", "message"),
    [
        ("pattern", "% 5 5 2\n1 2\n2 3\n", "line 2: the size line '% 5 5 2' is a comment"),
        ("integer", "%5 5 2\n5 5 1\n2 3 1\n", "line 2: the size line '%5 5 2' is a comment"),
        ("pattern", "%\n1 2\n2 3\n", "line 3: expected the size line"),
        ("real", "2 2 1\n1 2 1,5\n", "line 3: expected a row, a column and a number"),
        ("real", "2 2 1\n1 2 1.5+02\n", "line 3: expected a row, a column and a number"),
        ("pattern", "2 2 1\n1 2.5\n", "line 3: expected a row, a column, found '1 2.5'"),
    ],
)
def test_a_bad_matrix_market_line_is_named(write, field, body, message):
    with pytest.raises(ValueError, match=message):
        read_edges(write(f"%%MatrixMarket matrix coordinate {field} general\n{body}"))


def test_movielens(write):
    edges = read_edges(write("7::12::5::978300760\n7::13::3::978300761\n", "ratings.dat"))
    assert pairs(edges) == ["7>12", "7>13"]
    assert (edges.weight.tolist(), edges.time.tolist()) == ([5, 3], [978300760, 978300761])
    assert pairs(read_edges(write("a::b a::c\na::c a::d\n"))) == ["a::b>a::c", "a::c>a::d"]


@pytest.mark.parametrize(
    ("form", "text"),
    [
        ("JSON", '{"nodes":[{"id":1},{"id":2}],"links":[{"source":1,"target":2}]}'),
        ("DOT", "digraph G {\n a -> b;\n}"),
        ("GDF", "nodedef>name VARCHAR,label VARCHAR\na,A\nb,B\nedgedef>node1,node2\na,b"),
        ("UCINET DL", "dl n=3\nformat=edgelist1\ndata:\n1 2\n2 3"),
        ("DIMACS", "c a path\np edge 3 2\ne 1 2\ne 2 3"),
        ("TGF", "1 a\n2 b\n#\n1 2"),
        ("Markdown", "| a | b |\n|---|---|\n| x | y |\n| y | z |"),
    ],
)
def test_a_format_that_is_not_read_is_named(write, form, text):
    with pytest.raises(ValueError, match=f"seems to be {form}, which is not read"):
        read_edges(write(text, "g.tgf" if form == "TGF" else "g.txt"))
