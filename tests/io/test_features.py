import pandas as pd
import pytest
import torch

from graphsparse.io import NodeNames, encode_features, read_features

NAMES = ["007", "7", "id"]
EXPECTED = torch.tensor([[1.5, 2], [3, 4], [5, 6]])
BODY = "7,3,4\nid,5,6\n007,1.5,2\n"


def read_named_features(data, names, wanted=None):
    found = encode_features(data, NodeNames((pd.Index(names),)), wanted=wanted, extend=False)
    return found.filled(), found.names


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        "node,x,y\n" + BODY,
        "id,x,y\n" + BODY,
        ",0,1\n" + BODY,
        "People\n\nnode,x,y\nunit,kg,m\n" + BODY,
        "other,0,0\n" + BODY + "other,n/a,0\n",
        BODY.replace(",", ";").replace(".", ","),
        BODY.replace(",", "  "),
        BODY.replace("\n", ",\r\n"),
    ],
)
def test_rows_follow_the_names(write, text):
    features = read_features(write(text), NAMES)
    torch.testing.assert_close(features, EXPECTED)
    assert features.is_contiguous()


def test_row_numbers_do_not_pass_for_nodes(write):
    frame = pd.DataFrame({"node": [2, 0, 1], "age": [20, 0, 10]})
    for table in (
        frame,
        frame.to_csv(),
        frame.to_csv(index=False),
        frame.to_csv(index_label="index"),
    ):
        ages = read_features(write(table) if isinstance(table, str) else table, ["0", "1", "2"])
        assert ages.tolist() == [[0], [10], [20]]
    path = write(frame.rename(columns={"node": "rank"}).to_csv())
    with pytest.raises(ValueError, match="in column 1 or column 'rank'; set the node option"):
        read_features(path, ["0", "1", "2"])
    assert read_features(path, ["0", "1", "2"], node="rank").tolist() == [[0], [10], [20]]
    assert read_features(path, ["0", "1", "2"], node=1).tolist() == [[2, 20], [0, 0], [1, 10]]


def test_parquet_with_the_names_as_its_index(tmp_path):
    pd.DataFrame(EXPECTED.numpy(), index=NAMES)[::-1].to_parquet(tmp_path / "x.parquet")
    torch.testing.assert_close(read_features(tmp_path / "x.parquet", NAMES), EXPECTED)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("8,3,4\n9,3,4\n", ": no column holds the nodes' names, such as '007', '7', 'id'"),
        (
            "who,x\nann,7\nbo,8\n",
            ": column 'x' holds only 1 of the 3 nodes; .* set the node option",
        ),
        ("n,x\n7,1%\nid,2%\n007,3%\n", ", line 4: '3%' in column 'x' is not a number"),
        (BODY + "id,5,6\n", ", line 4: node 'id' already has features, on line 2"),
        ("7,0,1\n" + BODY, ", line 2: .* on line 1; if that is a header, set the header option"),
        ("n,x,y\n" + BODY.replace("6", "tall"), ", line 3: 'tall' in column 'y' is not a number"),
        (BODY.replace("3", "inf"), ", line 1: 'inf' in column 2 is not a finite"),
        (BODY.replace(",6", ""), ", line 2: expected 3 columns, found 2"),
        ("7,\nid,\n007,\n", ": expected columns of numbers"),
    ],
)
def test_bad_tables(write, text, message):
    with pytest.raises(ValueError, match=rf"table\.csv{message}"):
        read_features(write(text), NAMES)


@pytest.mark.parametrize(
    ("names", "error"),
    [([7, "7"], ValueError), ("7", TypeError), ([], ValueError), (["7"] * 2, ValueError)],
)
def test_bad_names(write, names, error):
    with pytest.raises(error, match="names must"):
        read_features(write(BODY), names)


PEOPLE = "name,age,city\nann,20,Oslo\nbo,40,Bern\ncy,60,Oslo\n"
THREE = ["ann", "bo", "cy"]


@pytest.mark.parametrize(
    ("text", "message", "expected"),
    [
        (PEOPLE, "text in column 'city' becomes a feature", [[20, 0, 1], [40, 1, 0], [60, 0, 1]]),
        ("n,x,y\nann,1,\nbo,NA,2\ncy,5,4\n", "filled 2 blank cells", [[1, 3], [3, 2], [5, 4]]),
        ("n;x\nann;1,5\nbo;\ncy;2,5\n", "filled 1 blank cell in column 'x'", [[1.5], [2], [2.5]]),
        ("n,x\nann,1\ncy,5\nzed,99\n", "lacks 1 of the 3 nodes, such as 'bo'", [[1], [3], [5]]),
        ("x,who,y\n1,cy,2\n3,ann,4\n5,bo,6\n", "names from column 'who'", [[3, 4], [5, 6], [1, 2]]),
        ("1,cy\n3,ann\n5,bo\n", "names from column 2", [[3], [5], [1]]),
        ("n,x,y\nann,1,\nbo,2,\ncy,3,\n", "left out column 'y'", [[1], [2], [3]]),
    ],
)
def test_an_untidy_table_is_used_with_a_word_on_what_was_done(write, text, message, expected):
    with pytest.warns(UserWarning, match=message) as caught:
        assert read_features(write(text), THREE).tolist() == expected
    assert [warning.filename for warning in caught] == [__file__]


def test_categories_that_look_alike_stay_apart_with_a_warning(write):
    with pytest.warns(UserWarning, match="becomes a feature|different values of") as caught:
        assert read_features(write(PEOPLE.replace("Bern", "OSLO")), THREE).shape == (3, 3)
    assert "'OSLO' and 'Oslo' are read as different values of column 'city'" in str(
        caught[0].message
    )


def test_text_that_differs_for_every_node_is_left_out():
    names = [f"n{n}" for n in range(30)]
    frame = pd.DataFrame({"bio": [f"about {name}" for name in names], "x": range(30)}, names)
    with pytest.warns(UserWarning, match="left out column 'bio'"):
        assert read_features(frame, names).tolist() == [[n] for n in range(30)]


def test_a_later_file_gives_the_same_features_by_name(write):
    with pytest.warns(UserWarning, match="becomes a feature"):
        _, features = read_named_features(write(PEOPLE), THREE)
    assert features == ["age", "city=Bern", "city=Oslo"]
    later = write("name,shoe,City,age\nann,38,Oslo,21\ndee,41,Rome,30\n")
    with pytest.warns(UserWarning, match="left out column 'shoe'|new to the model, such as 'Rome'"):
        x, again = read_named_features(later, ["ann", "dee"], features)
    assert (x.tolist(), again) == ([[21, 0, 1], [30, 0, 0]], features)
    with pytest.raises(ValueError, match=r"needs the features \['age'\], but .* are \['city'\]"):
        read_named_features(write("name,city\nann,Oslo\n"), ["ann"], features)


def test_categories_that_look_like_numbers_match_as_text():
    frame = pd.DataFrame({"a=b": [1, 2]}, ["ann", "bo"])
    with pytest.warns(UserWarning, match="new to the model, such as '2'"):
        x, _ = read_named_features(frame, ["ann", "bo"], ["a=b=1", "a=b=many"])
    assert x.tolist() == [[1, 0], [0, 0]]


def test_columns_without_names_match_by_position(write):
    assert read_named_features(write(BODY), NAMES)[1] == ["#1", "#2"]
    with pytest.warns(UserWarning, match="matched by position"):
        torch.testing.assert_close(read_named_features(write(BODY), NAMES, ["x", "y"])[0], EXPECTED)
    with pytest.raises(ValueError, match=r"needs the features \['x'\]"):
        read_named_features(write(BODY), NAMES, ["x"])


@pytest.mark.parametrize("spelling", ["ZO\xcb A", "Zoe\u0308 A", "Zo\xeb\xa0A"])
def test_a_missing_node_that_is_only_spelled_otherwise_is_pointed_out(write, spelling):
    with pytest.warns(UserWarning, match="lacks 1 of the 3 nodes") as caught:
        read_features(write(f"name,age\nann,1\nbo,2\n{spelling},3\n"), ["ann", "bo", "Zo\xeb A"])
    assert f"'Zo\\xeb A', which it spells {spelling!a}" in str(caught[0].message)
