import random

import pandas as pd
import pytest
import torch

from graphsparse.io import read_edges


def pairs(edges):
    """Each row's ends as "source>target"."""
    return [f"{edges.names[u]}>{edges.names[v]}" for u, v in edges.edge_index.t().tolist()]


@pytest.mark.parametrize(
    ("name", "nodes", "edges", "roles"),
    [
        ("wiki-Vote.txt", 7115, 100762, 2),
        ("foodweb-baydry.konect", 128, 2106, 3),
        ("out.opsahl-ucsocial", 1899, 13838, 4),
        ("chesapeake.mtx", 39, 170, 2),
        ("hi-iii.txt", 5604, 23000, 3),
        ("biosnap.tsv", 7341, 15138, 2),
    ],
)
def test_published_files(data_dir, name, nodes, edges, roles):
    read = read_edges(data_dir / "files" / name)
    assert (read.num_nodes, read.num_edges, len(read.columns)) == (nodes, edges, roles)
    assert read.num_self_loops == (322 if name == "hi-iii.txt" else 0)
    assert read.disjoint == (name == "biosnap.tsv")


@pytest.mark.parametrize("directed", [False, True])
def test_counts_match_python_sets(write, directed):
    draw = random.Random(0)
    rows = [(str(draw.randrange(15)), str(draw.randrange(15))) for _ in range(200)]
    edges = read_edges(write("\n".join(map(" ".join, rows))), directed=directed)
    links = [(u, v) if directed else frozenset((u, v)) for u, v in rows if u != v]
    assert pairs(edges) == list(map(">".join, rows))
    assert edges.names == list(dict.fromkeys(name for row in rows for name in row))
    assert edges.num_edges == len(set(links))
    assert edges.num_repeats == len(links) - len(set(links))
    assert edges.num_self_loops == 200 - len(links)
    assert edges.edge_index.dtype == torch.int64
    assert (edges.weight, edges.time, edges.num_sources) == (None, None, None)


def test_names_stay_text(write):
    names = ["007", "7", "7.0", "NA", "nan", "null", "1000000000000", "=SUM(A1)", "[red]x", "C#"]
    names += ['5" disk', "藏楞", "New York"]
    with pytest.warns(UserWarning, match="is read as a node|are read as different nodes"):
        edges = read_edges(write("".join(f"{name},hub\n" for name in names)))
    assert edges.names == [names[0], "hub", *names[1:]]


def test_bipartite_sides_are_different_nodes(write):
    edges = read_edges(write("1 1\n2 1\n1 2\n1 3\n2 1\n"), bipartite=True)
    assert edges.names == ["1", "2", "1", "2", "3"]
    assert edges.edge_index.tolist() == [[0, 1, 0, 0, 1], [2, 2, 3, 4, 2]]
    assert (edges.num_sources, edges.num_edges, edges.num_repeats) == (2, 4, 1)
    assert (edges.num_self_loops, edges.disjoint) == (0, False)


def test_a_konect_file_that_says_it_is_bipartite(write):
    path = write("% bip unweighted\n% 3 2 2\n1 1\n1 2\n2 1\n")
    assert (read_edges(path).num_sources, read_edges(path).num_edges) == (2, 3)
    assert read_edges(path, bipartite=False).num_edges == 1


CLEAN = 'source,target,weight\nZoë,bo,1.5\nbo,"Lee, Ann",2\n007,7,3\n'
SEMICOLONS = "source;target;weight\nZoë;bo;1.5\nbo;Lee, Ann;2\n007;7;3\n"
BODY = CLEAN.partition("\n")[2]
FORMS = {
    "clean": CLEAN,
    "no header": BODY,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "comments": "# by hand, mostly\n" + CLEAN.replace("\n", '\n % "note\n'),
    "title": "Friends, spring 2024\n\n" + CLEAN,
    "padded title": "Friends,,\n,,\n" + CLEAN,
    "title as wide as the table": "Exported,2024-01-31,noon\n" + CLEAN,
    "title over unusual names": "Friends\nwho,whom,weight\n" + BODY,
    "separator line": "sep=;\n" + SEMICOLONS,
    "header case": " SOURCE ,Target,Weight\n" + BODY,
    "commented header": "# src,dst,weight\n" + BODY,
    "repeated header": CLEAN.replace("007", "source,target,weight\n007"),
    "joined exports": "\ufeff" + CLEAN.replace("007", "\ufeffsource,target,weight\n007"),
    "empty columns on the left": "".join(f",,{row}" for row in CLEAN.splitlines(True)),
    "empty column and no header": "".join(f",{row}" for row in BODY.splitlines(True)),
    "semicolons": SEMICOLONS,
    "decimal comma": SEMICOLONS.replace(".", ","),
    "tabs": SEMICOLONS.replace(";", "\t"),
    "double colons": SEMICOLONS.replace(";", "::"),
    "double colons and quotes": SEMICOLONS.replace(";", "::").replace("bo", '"bo"'),
    "notes first": 'note,from,to,weight\n"a\n#b",Zoë,bo,1.5\n,bo,"Lee, Ann",2\n,007,7,3',
    "bars": SEMICOLONS.replace(";", " | "),
    "spaces": 'source target weight\n Zoë  bo\t1.5\nbo "Lee, Ann"  2 \n007 7 3\n',
    "space after separator": 'source, target, weight\nZoë, bo, 1.5\nbo, "Lee, Ann", 2\n007, 7, 3',
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": "source,target,weight\n" + BODY.replace("\n", ",\n"),
    "column order": 'weight,to,from\n1.5,bo,Zoë\n2,"Lee, Ann",bo\n3,7,007\n',
    "row numbers": ',p,q,weight\n0,Zoë,bo,1.5\n1,bo,"Lee, Ann",2\n2,007,7,3\n',
    "notes": 'from,to,weight,note\nZoë,bo,1.5,"a\n\nb"\nbo,"Lee, Ann",2,\n007,7,3,x;y\n',
}


@pytest.mark.parametrize("form", FORMS)
def test_saved_forms_give_the_clean_result(write, form):
    edges = read_edges(write(FORMS[form]))
    assert pairs(edges) == ["Zoë>bo", "bo>Lee, Ann", "007>7"]
    assert edges.weight.tolist() == [1.5, 2, 3]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\n", "a>b"),
        ("a,b\nc,d\n", "a>b c>d"),
        ("ann,bo\nbo,cy\n", "ann>bo bo>cy"),
        ("node1,node2\nnode3,node4\n", "node1>node2 node3>node4"),
        ("node1,node2\nann,bo\n", "ann>bo"),
        ("user_id,item_id\nann,tea\n", "ann>tea"),
        ("Wirkstoff,Gen\nDB01,P05\nDB02,Q16\n", "DB01>P05 DB02>Q16"),
        ("u,v\n1,2\n", "1>2"),
        ("1,2\nfrom,to\n", "1>2 from>to"),
        ("go,on\nfrom,to\non,it\n", "go>on from>to on>it"),
        ("who,whom\n1,2\nwho,whom\n2,3\n", "1>2 2>3"),
        ("My network\nsource target\n1 2\n", "1>2"),
        ("gene1,gene2,source\nTP53,MDM2,screen\n", "TP53>MDM2"),
        ("id,year,author1,author2\n0,1999,ann,bo\n", "ann>bo"),
        ("1 2 {'weight': 3, 'x': 1}\n2 3 {'weight': 4, 'x': 1}\n", "1>2 2>3"),
        ("1\t2\n2 3\n3\t4\n4\t5\n", "1>2 2>3 3>4 4>5"),
        ("1 2\n#3 4\n#old rows\n2 3\n", "1>2 2>3"),
        ("a,b,friend\nb,c,foe\n", "a>b b>c"),
        (",1,2\n,2,3\n", "1>2 2>3"),
        (",node1,node2\n,ann,bo\n", "ann>bo"),
        ("id,p,q\n1,2,3\n2,3,1\n", "2>3 3>1"),
        (",user,item\n0,1,tea\n1,0,jam\n", "1>tea 0>jam"),
        ("user,film,stars\n1,2,3\n1,3,2\n", "1>2 1>3"),
        ("month,day,origin,dest\n1,1,JFK,LAX\n", "JFK>LAX"),
    ],
)
def test_header_and_ends_are_found(write, text, expected):
    assert pairs(read_edges(write(text))) == expected.split()


@pytest.mark.parametrize(
    ("text", "options", "columns"),
    [
        ("1 2 5\n", {}, (1, 2, 3, None)),
        ("1 2 5 99\n", {}, (1, 2, 3, 4)),
        ("1 2 2024-01-31\n", {}, (1, 2, None, 3)),
        ("1 2 5\n", {"time": 3}, (1, 2, None, 3)),
        ("1 2 5 99\n", {"weight": 3}, (1, 2, 3, 4)),
        ("1 2 5 99\n", {"weight": "none"}, (1, 2, None, 4)),
        ("1 2 5\n", {"source": "2"}, (2, 1, 3, None)),
        ("# src dst unixts\n1 2 5\n", {}, (1, 2, None, 3)),
        ("# no time here\n1 2 5\n", {}, (1, 2, 3, None)),
        ("#Drug\tGene\nD1\tG1\n", {"source": "gene"}, (2, 1, None, None)),
        ("p,q,kg\n1,2,5\n", {}, ("p", "q", None, None)),
        ("Note\nP,Q,Kg\nx,y,5\n", {"source": "q", "weight": "KG"}, ("Q", "P", "Kg", None)),
        ("from,to,score,weight\n1,2,3,4\n", {}, ("from", "to", "weight", None)),
    ],
)
def test_columns(write, text, options, columns):
    found = read_edges(write(text), **options).columns
    assert tuple(map(found.get, ["source", "target", "weight", "time"])) == columns


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("hund,katze\nmaus,igel\n", {"header": True}, "maus>igel"),
        ("hund,katze\nmaus,igel\n", {"header": False}, "hund>katze maus>igel"),
        ("Friends\n1,2\n2,3\n", {"skip": 1}, "1>2 2>3"),
        ("My network\nwho whom\n1 2\n2 3\n", {"skip": 1}, "1>2 2>3"),
        ("Left,Right\nwho,whom\n1,2\n2,3\n", {"skip": 1}, "1>2 2>3"),
        ("a,b;c\nb,c;d\n", {"separator": ";"}, "a,b>c b,c>d"),
        ("gi|1 gi|2\ngi|2 gi|3\n", {"separator": "space"}, "gi|1>gi|2 gi|2>gi|3"),
        ("1:2\n2:3\n", {"separator": ":"}, "1>2 2>3"),
        ("from,to\n#py,ann\nann,bo\n", {"comment": ""}, "#py>ann ann>bo"),
        ("from,to\n#py,ann\nann,bo\n", {"comment": "#"}, "ann>bo"),
        ("#py,ann\nann,bo\n", {"comment": ""}, "#py>ann ann>bo"),
        ("1,2\n#N/A,2\n", {"comment": "#"}, "1>2"),
        ("#DIV/0!,2\n1,2\n", {"comment": "#"}, "1>2"),
        ("from,to\n#py,ann\n", {"comment": ""}, "#py>ann"),
        ("a likes b\nb likes c\n", {"source": 1, "target": 3}, "a>b b>c"),
        ("No.,p,q\n1,2,3\n2,3,1\n3,2,1\n", {"source": "p", "target": "q"}, "2>3 3>1 2>1"),
        ("#Pair\tP\tQ\n70\t1\t2\n90\t2\t3\n", {"source": 2, "target": 3}, "1>2 2>3"),
        ("id,friend,since\n1,2,2020\n2,3,2021\n", {"source": 1, "target": 2}, "1>2 2>3"),
        ("id,friend,kind\n1,2,1\n1,3,2\n2,3,1\n", {"source": 1, "target": 2}, "1>2 1>3 2>3"),
        ("p,q,start,end\nann,bo,2020,2021\n", {"source": "p", "target": "q"}, "ann>bo"),
        ("p,q,from,to\n1,2,2020-01-31,2021-01-31\n", {"source": "p", "target": "q"}, "1>2"),
        ("0,1\nann,bo\nbo,cy\n", {"header": True}, "ann>bo bo>cy"),
        ("Friends, 2024\n1,2\n2,3\n", {"skip": 1}, "1>2 2>3"),
        ("Friends, 2024\nperson1,person2\nann,bo\n", {"skip": 1}, "ann>bo"),
        ("ann bo 1,5\nbo cy 2,5\n", {"separator": "space"}, "ann>bo bo>cy"),
        ("from,to,score,count\na,b,1,2\n", {"weight": "count"}, "a>b"),
        ("from,to,weight\na,b,high\n", {"weight": "none"}, "a>b"),
        ("from,to\né,b\n".encode("cp1252"), {"encoding": "cp1252"}, "é>b"),
        ("from,to\né,b\n".encode("utf-16"), {"encoding": "utf-16"}, "é>b"),
        ("from,to\na,b\n".encode("utf-16-le"), {"encoding": "utf-16-le"}, "a>b"),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(write, content, options, expected):
    path = write(content)
    with pytest.raises(ValueError, match=rf"table\.csv.*set the {next(iter(options))} .*option"):
        read_edges(path)
    assert pairs(read_edges(path, **options)) == expected.split()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", ": the file is empty"),
        (" \n,,\n", ": the file is empty"),
        ("# nothing\n", ": the file has only comments"),
        ("source,target\n", ": the file has a header but no data rows"),
        ("# c\n1,2\n\n3\n4,5\n", ", line 4: expected 2 columns, found 1"),
        ("1\n2 3\n3 4\n", ", line 1: expected 2 columns, found 1"),
        ("1 2\n3\n", ", line 2: expected 2 columns, found 1"),
        ("1,2\n3,4\n5\n6\n7\n", ", line 3: expected 2 columns, found 1"),
        ("from,to\na,b\nLee, Ann,b\n", ", line 3: expected 2 columns, found 3; quote"),
        ("from,to\na,b\nTotal,\n", ", line 3: column 'to' is empty"),
        ('from,to\na,"b\nc,d\ne,f\n', ", line 2: a quote on this line is not closed"),
        ('from,to\n"a,b\nc,d\n', ", line 2: .*a quote on this line is not closed"),
        ('from,to,note\na,b,"x\nc,d,y\n', ", line 2: a quote on this line is not closed"),
        ('from,to,note\na,b,"x\ny"\nc,,z\n', ", line 4: column 'to' is empty"),
        ('from,to,note\na,b,"x\nc,d,"y\n', ", line 2: a quote on this line is not closed"),
        ("0 1 2 3\n1 2\n2 3 4\n3 4\n", ", line 3: .*set the format option to 'adjlist'"),
        ("0 1 2 3\n1 2\n2 3\n3 4\n", ", line 1: .*set the format option to 'adjlist'"),
        ("from,to,weight\n,a,1\n,b,2\n,c,3\n", ", line 2: column 'from' is empty"),
        ("target,weight\na,1\n", ": found no two columns of nodes"),
    ],
)
def test_broken_files(write, text, message):
    with pytest.raises(ValueError, match=rf"table\.csv{message}") as raised:
        read_edges(write(text))
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"source": "who"}, ValueError, r"names \['from', 'to'\] or a position .*got 'who'"),
        ({"source": 0}, ValueError, "a position from 1 to 2, got 0"),
        ({"source": 1, "target": "FROM"}, ValueError, "must be different columns"),
        ({"weight": True}, TypeError, "weight must be a column's name or position"),
        ({"separator": "comma"}, ValueError, "separator must be punctuation"),
        ({"format": "csv2"}, ValueError, "format must be one of table, "),
        ({"keep": "label"}, ValueError, "keep must be like 'label=1'"),
        ({"keep": "to>b"}, ValueError, "keep must have a number after >"),
        ({"encoding": "morse"}, ValueError, "encoding must name a text encoding"),
        ({"skip": -1}, ValueError, "skip must be a number of lines"),
        ({"header": 0}, TypeError, "header must be True, False or None, got 0"),
    ],
)
def test_bad_options(write, options, error, message):
    with pytest.raises(error, match=message):
        read_edges(write("from,to\na,b\n"), **options)


def test_a_quoted_name_keeps_the_space_before_an_inner_quote(write):
    name = '"a, ""b"""'
    edges = read_edges(write(f"source,target\nu,{name}\nu,v\n{name},v\n"))
    assert edges.names == ["u", 'a, "b"', "v"]


@pytest.mark.parametrize("note", ["fine day\n#sun", "a\n\n%b\nc", "a\n", 'say "hi"\n,,'])
def test_a_quoted_cell_may_hold_what_looks_like_a_comment_or_a_blank_row(tmp_path, note):
    notes = [note if row in (100, 900) else "plain" for row in range(1000)]
    frame = pd.DataFrame({"source": range(1000), "target": range(1, 1001), "note": notes})
    (tmp_path / "notes.csv").write_text('# a "stray quote\n' + frame.to_csv(index=False))
    assert pairs(read_edges(tmp_path / "notes.csv")) == [f"{u}>{u + 1}" for u in range(1000)]
