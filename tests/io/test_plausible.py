import pandas as pd
import pytest

from graphsparse.io import read_edges
from tests.io.test_edges import pairs

INTERACTIONS = (
    "#Interaction ID\tGene ID\tSymbol\tChemical\n"
    "15\t9001\tGA\td1\n16\t9001\tGA\td2\n22\t9002\tGB\td1"
)


@pytest.mark.parametrize(
    ("text", "cause", "ends", "expected"),
    [
        (
            INTERACTIONS,
            "differs in every row.*'Gene ID', 'Symbol'",
            ("Symbol", "Chemical"),
            "GA>d1",
        ),
        (INTERACTIONS[1:], "'Interaction ID' differs in every row", (2, 4), "9001>d1"),
        ("buyer,order_no,item_id\n1,o7,5\n1,o8,6\n2,o9,5\n", "'order_no' differs", (1, 3), "1>5"),
        (
            "drug,target,source\nd1,t1,DrugBank\nd2,t1,DrugBank\n",
            "only 'DrugBank'.*'drug'",
            (1, 2),
            "d1>t1",
        ),
        ("source,drug,target\nKEGG,d1,t1\nKEGG,d2,t1\n", "only 'KEGG'", (2, 3), "d1>t1"),
        (
            "drug,target,source\n" + "".join(f"d{n},t,db{n % 2}\n" for n in range(4)),
            "only 'db0', 'db1'",
            (1, 2),
            "d0>t",
        ),
        ("9606 p1 q1\n9606 p2 q1\n9606 p3 q2\n", "column 1 holds only '9606'", (2, 3), "p1>q1"),
        ("0 1 2 3\n1 2 3 4\n2 3 4 5\n", "'adjlist'", (1, 2), "0>1"),
        ("a b c\nb c d\nc d a\n", "'adjlist'", (1, 2), "a>b"),
        ("gene,s,t,r\ng1,5,7,2\ng2,8,7,3\n", "adjacency matrix", (1, 2), "g1>5"),
        ("from,to\nann,bo;cy\nbo,cy\n", "'bo;cy' holds a separator", (1, 2), "ann>bo;cy"),
        ("from,to\nann,\"['x', 'y']\"\n", "holds a separator", (1, 2), "ann>['x', 'y']"),
        ("1;2 3\n2;3 4 5\n", "holds a separator", (1, 2), "1>2 3"),
        ("(1, 2)\n(2, 3)\n", "half a bracket", (1, 2), "(1>2)"),
        ("[1, 2, 5],\n[2, 3, 5],\n", "half a bracket", (1, 2), "[1>2"),
        ("{a: 1, b: 2}\n{a: 1, b: 3}\n", "half a bracket", (1, 2), "{a: 1>b: 2}"),
    ],
)
def test_implausible_ends_are_refused_until_named(write, text, cause, ends, expected):
    with pytest.raises(ValueError, match=f"{cause}.*set the source and target options"):
        read_edges(write(text))
    assert pairs(read_edges(write(text), source=ends[0], target=ends[1]))[0] == expected


@pytest.mark.parametrize(
    ("text", "message", "first"),
    [
        ("1,2.0\n2,3.0\n", "'2.0' and '2' are read as different nodes", "1>2.0"),
        ("from,to\nann lee,bo\nann\u00a0lee,cy\n", r"'ann lee' and 'ann\\xa0lee'", "ann lee>bo"),
        ("from,to\nZo\u00eb,bo\nZoe\u0308,cy\n", "different nodes", "Zoë>bo"),
        ("from,to\nann,bo\nAnn,bo\u200b\n", "'ann' and 'Ann', and 1 more such pair", "ann>bo"),
        ("from,to\na,NA\nb,NA\n", "'NA' is read as a node in 2 cells", "a>NA"),
        ("from,to\nann,bo;cy\ndee,ed;flo\n", "may be a list of nodes", "ann>bo;cy"),
        ("from,to\n1,\\N\n", "may be a missing value", "1>\\N"),
        ("from,to\n1e+05,2\n100000,3\n", "may be a number that was rounded", "1e+05>2"),
    ],
)
def test_doubtful_names_are_read_as_written_with_a_warning(write, text, message, first):
    with pytest.warns(UserWarning, match=f"table.csv: .*{message}") as caught:
        assert pairs(read_edges(write(text)))[0] == first
    assert [warning.filename for warning in caught] == [__file__]


def test_lists_of_equal_length_can_be_read_as_lists(write):
    edges = read_edges(write("0 1 2 3\n1 2 3 4\n"), format="adjlist")
    assert (pairs(edges), edges.weight) == (["0>1", "0>2", "0>3", "1>2", "1>3", "1>4"], None)


@pytest.mark.parametrize(
    "text",
    [
        "source,target,kind\nme,a,x\nme,b,y\nme,c,y\n",
        "user,team,role\n" + "".join(f"u{n},t,r{n % 2}\nv{n},s,r\n" for n in range(10)),
        'from,to\nParis,"Paris, Texas"\nTexas,Paris\n',
        "hub,a\nhub,b\nhub,c\n",
        "0 1 0.5\n0 2 0.25\n0 3 0.5\n",
        "1 2 5\n2 3 4\n3 1 9\n",
        "1 2 1\n2 3 1\n3 1 1\n",
        "0 1\n1 0\n",
        "p1 p2 kind\n4 96 pal\n8 51 foe\n71 85 foe\n",
        "user,item,score,ts\n71,69,0.5,99\n83,26,0.25,98\n99,23,0.75,97\n",
        "child,parent,kind\nb,a,x\nc,a,y\nd,b,x\n",
        "user,item,stars\nu1,i1,5\nu2,i1,3\nu3,i2,4\n",
        "id,source,target\ne1,hub,a\ne2,hub,b\ne3,hub,c\n",
        'from,to\n"(0, 0)","(0, 1)"\n"(0, 1)","(1, 1)"\n',
        "from,to\nTitanic (1997),Up (2009)\n",
    ],
)
def test_small_and_odd_graphs_pass_in_silence(write, text):
    assert read_edges(write(text)).num_edges > 0


@pytest.mark.parametrize("weight", [None, "none"])
@pytest.mark.parametrize(
    ("header", "values", "keep"),
    [
        ("source,target,label\n", ["1", "0", "1", "0"], "label=1"),
        ("source,target,interacts\n", ["True", "False", "True", "False"], "interacts=True"),
        ("source,target,sign\n", ["1.0", "-1.0", "1.0", "-1.0"], "sign=1.0"),
        ("source,target,rating\n", ["10", "-10", "3", "-1"], "rating>0"),
        ("", ["10", "-10", "0.5", "-0.5"], "3>0"),
    ],
)
def test_rows_that_deny_a_link_are_known_non_links(write, header, values, keep, weight):
    path = write(
        header
        + "".join(
            f"{ends},{v}\n" for ends, v in zip(["a,b", "a,c", "b,c", "c,d"], values, strict=True)
        )
    )
    edges = read_edges(path, weight=weight)
    assert (pairs(edges), edges.names) == (["a>b", "b>c"], ["a", "b", "c", "d"])
    assert edges.non_links.pairs.tolist() == [[0, 2], [2, 3]]
    kept = read_edges(path, keep=keep, weight=weight)
    assert (pairs(kept), kept.names, kept.num_omitted) == (["a>b", "b>c"], ["a", "b", "c"], 2)
    assert read_edges(path, keep="all", weight=weight).num_edges == 4


@pytest.mark.parametrize(
    ("keep", "sources"),
    [
        ("X = 1", "b"),
        ("x==1.0", "b"),
        ("x!=1", "ac"),
        ("x>=0.1", "abc"),
        ("x<1", "a"),
        ("x<=1", "ab"),
        ("on=true", "c"),
    ],
)
def test_conditions(keep, sources):
    frame = pd.DataFrame(
        {"from": [*"abc"], "to": "z", "x": [0.1, 1, 10], "on": [False, False, True]}
    )
    assert pairs(read_edges(frame, source=1, target=2, keep=keep)) == [f"{s}>z" for s in sources]


def test_a_condition_that_no_row_meets(write):
    with pytest.raises(ValueError, match=r"no row has 'kind=pal': .*\['friend'\]"):
        read_edges(write("from,to,kind\na,b,friend\n"), keep="kind=pal")
