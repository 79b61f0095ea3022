"""Nothing in a file is rounded, guessed or dropped: it is read as written, or refused."""

from datetime import UTC, datetime

import pandas as pd
import pytest

from graphsparse.io import ReadError, read_edges
from tests.io.test_edges import pairs
from tests.io.test_graphs import weights


def column(name, cells):
    return f"from\tto\t{name}\n" + "".join(f"n{n}\tm\t{cell}\n" for n, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "keep", "kept"),
    [
        (range(20240301, 20240309), "x<20240305", 4),
        (range(2**62, 2**62 + 8), f"x>={2**62 + 5}", 3),
        ([1700000000.25, 1700000000.5, 1700000001], "x<=1700000000.25", 1),
        ([0.1, 0.1000000001, 0.2], "x>0.1", 2),
        ([1, 2, 3], "x<2.5", 2),
        (["1,5", "2,5"], "x>2", 1),
        (["1.50", "1.5", "15"], "x=1.5", 2),
        (["2024-03-01", "2024-03-05 10:00", "2024-04-01"], "x<2024-03-05 10:01", 2),
    ],
)
def test_keep_compares_every_digit(write, cells, keep, kept):
    assert len(read_edges(write(column("x", cells)), keep=keep)) == kept


def test_keep_on_another_column_leaves_the_labels_their_meaning(write):
    path = write("from,to,label,day\na,b,1,1\nb,c,0,1\nc,d,1,2\n")
    assert pairs(read_edges(path, keep="day<2")) == ["a>b"]
    assert pairs(read_edges(path, keep="label=0")) == ["b>c"]


def test_weights_keep_every_digit(write):
    edges = read_edges(write(column("weight", [16777217, 1e-60])))
    assert edges.links.weight.tolist() == edges.weight.tolist() == [16777217, 1e-60]


def test_scores_that_are_all_below_zero_deny_nothing(write):
    assert len(read_edges(write(column("score", [-1.5, -7])))) == 2
    with pytest.raises(ReadError, match=r"every row has .* set the keep option to 'all'"):
        read_edges(write(column("rating", [-1.5, -7])))


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-01 10:00:00 GMT+0200",
        "2024-03-01 10:00:00 UTC+02:00",
        "2024-03-01 10:00 UTC+2",
        "2024-03-01T02:30:00-05:30",
        "2024-03-01 08:00:00 +0000 UTC",
        "2024-03-01 08:00:00,000",
        "20240301T080000Z",
        "Fri, 01 Mar 2024 10:00:00 +0200",
        "Fri Mar 01 2024 10:00:00 GMT+0200 (Eastern European Standard Time)",
        "Fri Mar 01 09:00:00 +0100 2024",
        "Fri Mar  1 08:00:00 2024",
        "01/Mar/2024:01:00:00 -0700",
        "Friday, March 1st, 2024 at 8:00 a.m.",
        "29 Feb 2024 11:00\u202fPM GMT-9",
        "1 March 2024 12:00 AM -08:00",
    ],
)
def test_a_time_has_its_own_zone_or_else_utc(write, cell):
    edges = read_edges(write(column("time", [cell, "2024-03-01 13:00+05:00", "2024-03-01 08:00"])))
    assert edges.time.tolist() == [datetime(2024, 3, 1, 8, tzinfo=UTC).timestamp()] * 3


def test_years_of_two_digits_are_in_one_century_in_any_form(write):
    cells = ["15-Jan-70", "15/01/70", "Jan 15, 70", "1970-01-15"]
    assert read_edges(write(column("date", cells))).time.tolist() == [14 * 86400] * 4


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-01 10:00 CST",
        "2024-03-01 25:00",
        "1 Mar 2024 13:00 PM",
        "Mar 2024 or so",
        "10:30",
        "1 Mar",
    ],
)
def test_a_date_that_needs_a_guess_is_refused(write, cell):
    with pytest.raises(ReadError, match=r"line 3: .* is not a date"):
        read_edges(write(column("time", ["2024-03-01", cell])))


@pytest.mark.parametrize("name", ["#2024goals", "#_x", "# 1 fan", "%5", "#", "##a"])
@pytest.mark.parametrize("form", ["csv", "xlsx"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_row_whose_source_starts_like_a_comment_is_not_dropped(tmp_path, name, form, order):
    frame = pd.DataFrame(
        [("ann", name), ("ann", "cy"), (name, "bo")][::order], columns=["from", "to"]
    )
    (frame.to_csv if form == "csv" else frame.to_excel)(path := tmp_path / f"t.{form}", index=False)
    with pytest.raises(ReadError, match="could be a comment or data; set the comment option"):
        read_edges(path)
    assert f"{name}>bo" in pairs(read_edges(path, comment=""))


def test_a_row_of_punctuation_is_no_blank_row(write):
    assert pairs(read_edges(write("from,to\na,b\n|,;\n,\n"))) == ["a>b", "|>;"]


def test_a_stray_quote_swallows_no_rows(write):
    text = 'from\tto\tnote\na\tb\t"so he said\n"b"\tc\tfine\nc\td\t12"\n'
    assert pairs(read_edges(write(text))) == ["a>b", "b>c", "c>d"]
    for other in (
        text.replace('"b"', "b").replace("\t", ","),
        text.replace('"b"', "b") + "d\te\t\t\n",
    ):
        with pytest.raises(ReadError, match="line 2: a quote on this line is not closed"):
            read_edges(write(other))


@pytest.mark.parametrize("counts", ["4 3\n", "9 3\n", "# made by hand\n4 3\n"])
def test_a_first_line_of_counts_is_no_edge(write, counts):
    path, skip = write(counts + "1 2\n2 3\n3 4\n"), counts.count("\n")
    with pytest.raises(ReadError, match=f"could count the nodes .* set the skip option to {skip}"):
        read_edges(path)
    assert (len(read_edges(path, skip=skip)), len(read_edges(path, header=False))) == (3, 4)


def test_the_size_line_of_a_matrix_without_its_banner_is_no_edge(write):
    with pytest.raises(ReadError, match="could count the nodes"):
        read_edges(write("4 4 3\n1 2 0.5\n2 3 1\n3 4 1\n"))


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"{n % 9} {n % 3} {(5 * n + 2) % 11}\n" for n in range(40)),
        "0 0 1\n1 0 2\n2 1 0\n2 1 1\n",
        "<a:1> <a:knows> <a:2> .\n<a:3> <a:likes> <a:4> .\n",
        "u1 buys i1\nu2 buys i2\nu3 sees i3\nu3 buys i4\n",
    ],
)
def test_the_relation_of_a_triple_is_not_taken_for_its_target(write, text):
    with pytest.raises(ReadError, match="set the source and target options"):
        read_edges(write(text))
    edges = read_edges(write(text), source=1, relation=2, target=3)
    rows = [line.split() for line in text.splitlines()]
    assert (pairs(edges), edges.weight) == ([f"{row[0]}>{row[2]}" for row in rows], None)
    assert [edges.relations[r] for r in edges.links.relation] == [row[1] for row in rows]


@pytest.mark.parametrize("items", [["tea", "jam"], [10, 20, 30]])
def test_a_pivot_table_is_a_matrix(items):
    rows = pd.DataFrame({"user": range(5, 5 + len(items)), "item": items, "rating": 4})
    pivot = rows.pivot_table("rating", "user", "item", fill_value=0)
    with pytest.raises(ReadError, match="set the format option to 'matrix'"):
        read_edges(pivot)
    assert weights(read_edges(pivot, format="matrix")) == weights(read_edges(rows))


def test_the_numbers_of_a_workbook_ignore_the_decimal_mark_of_its_text(tmp_path):
    frame = pd.DataFrame({"from": "a", "to": ["b", "c"], "weight": [1.234, "2,5"]})
    frame.to_excel(path := tmp_path / "t.xlsx", index=False)
    for data in path, frame:
        assert read_edges(data, decimal=",").links.weight.tolist() == [1.234, 2.5]


def test_an_adjacency_list_may_end_in_a_comment(write):
    assert pairs(read_edges(write("a b c # the hub\nb c #\n", "g.adjlist"))) == [
        "a>b",
        "a>c",
        "b>c",
    ]
    path = write("a b #hub\n", "g.adjlist")
    with pytest.raises(ReadError, match="'#hub' could start a comment or be a node"):
        read_edges(path)
    assert [len(read_edges(path, comment=mark)) for mark in ("#", "")] == [1, 2]


def test_gml_with_exponents(write):
    nodes = 'node [ id 0 label "a 1e5" ] node [ id 1 label "b" ]'
    text = f"graph [ {nodes} edge [ source 0 target 1 weight 5e-05 ] ]"
    edges = read_edges(write(text, "g.gml"))
    assert (pairs(edges), edges.links.weight.tolist()) == (["a 1e5>b"], [0.00005])


GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="w" for="all" attr.name="weight" attr.type="double"><default>2.5</default></key>
<graph id="G" edgedefault="undirected">
  <node id="a"/>
  <node id="b"><graph edgedefault="directed">
    <node id="b1"/><node id="b2"/><edge source="b1" target="b2"><data key="w">4</data></edge>
  </graph></node>
  <edge source="a" target="b"/><edge source="b2" target="a" directed="true"/>
</graph>{}</graphml>"""


def test_graphml_with_a_graph_inside_a_node_mixed_directions_and_a_default_for_all(write):
    path, expected = write(GRAPHML.format(""), "g.graphml"), {"a>b": 2.5, "b1>b2": 4, "b2>a": 2.5}
    assert weights(read_edges(path)) == expected
    assert weights(read_edges(path, directed=True)) == expected | {"b>a": 2.5}


def test_of_two_graphs_one_must_be_chosen(write):
    path = write(GRAPHML.format('<graph id="H"><edge source="x" target="y"/></graph>'), "g.graphml")
    with pytest.raises(ReadError, match=r"\['G', 'H'\]; set the part option"):
        read_edges(path)
    assert pairs(read_edges(path, part="H")) == ["x>y"]


@pytest.mark.parametrize("form", ['timeformat="dateTime"', ""])
def test_gexf_with_times(write, form):
    text = f"""<gexf xmlns="http://gexf.net/1.3"><graph mode="dynamic" {form}>
    <nodes><node id="a"/><node id="b"/></nodes><edges>
    <edge source="a" target="b" start="1970-01-02T00:00:00" weight="2"/>
    <edge source="b" target="a" start="1970-01-03T00:00:00" type="directed"/>
    </edges></graph></gexf>"""
    edges = read_edges(write(text, "g.gexf"), time="start")
    assert (weights(edges), edges.time.tolist()) == ({"a>b": 2, "b>a": 1}, [86400, 172800])


def test_pajek_with_two_sides_a_lone_node_and_an_apostrophe(write):
    edges = read_edges(
        write("*Vertices 4 2\n1 O'Neil\n3 \"D'Arcy Inc\"\n*Edges\n3 1\n1 4\n", "g.net")
    )
    assert [side.tolist() for side in edges.nodes.sides] == [["O'Neil", "2"], ["D'Arcy Inc", "4"]]
    assert pairs(edges) == ["O'Neil>D'Arcy Inc", "O'Neil>4"]


@pytest.mark.parametrize(
    "text",
    [
        "*Vertices 4\n*Edges\n1 3\n",
        "%%MatrixMarket matrix coordinate pattern general\n4 4 1\n1 3\n",
    ],
)
def test_declared_nodes_without_edges_are_kept(write, text):
    assert read_edges(write(text)).names == ["1", "3", "2", "4"]


def test_a_first_cell_may_span_lines(write):
    assert pairs(read_edges(write('note,from,to\n"x\ny",1,2\nz,2,3\n'))) == ["1>2", "2>3"]


def test_dates_beside_datetimes_cost_them_no_hours():
    times = [datetime(1970, 1, 2).date(), datetime(1970, 1, 2, 1)]
    assert read_edges(pd.DataFrame({"from": 1, "to": 2, "time": times})).time.tolist() == [
        86400,
        90000,
    ]


def test_a_relation_of_0_or_1_is_no_label(write):
    assert len(read_edges(write("a b 0\nb c 1\n"), relation=3)) == 2
