import pandas as pd
import pytest
import torch

from graphsparse.io import read_features

NAMES = ["007", "7", "id"]
EXPECTED = torch.tensor([[1.5, 2], [3, 4], [5, 6]])
BODY = "7,3,4\nid,5,6\n007,1.5,2\n"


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
    with pytest.raises(ValueError, match="column 'node' holds them; save the table without row"):
        read_features(write(frame.to_csv()), ["0", "1", "2"])
    ages = read_features(write(frame.to_csv(index=False)), ["0", "1", "2"])
    assert ages.tolist() == [[0], [10], [20]]


def test_parquet_with_the_names_as_its_index(tmp_path):
    pd.DataFrame(EXPECTED.numpy(), index=NAMES)[::-1].to_parquet(tmp_path / "x.parquet")
    torch.testing.assert_close(read_features(tmp_path / "x.parquet", NAMES), EXPECTED)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("7,3,4\n", ": the first column lacks 2 of the 3 nodes, such as '007', 'id'"),
        (BODY + "id,5,6\n", ", line 4: node 'id' already has features, on line 2"),
        ("7,0,1\n" + BODY, ", line 2: .* on line 1; if that is a header, set the header option"),
        ("n,x,y\n" + BODY.replace("6", "tall"), ", line 3: 'tall' in column 'y' is not a number"),
        (BODY.replace("3", "nan"), ", line 1: 'nan' in column 2 is not a finite"),
        (BODY.replace(",6", ""), ", line 2: expected 3 columns, found 2"),
        ("7,\nid,\n007,\n", ": expected columns of numbers"),
    ],
)
def test_bad_tables(write, text, message):
    with pytest.raises(ValueError, match=rf"table\.csv{message}"):
        read_features(write(text), NAMES)


@pytest.mark.parametrize(
    ("names", "error"),
    [([7], TypeError), ("7", TypeError), ([], ValueError), (["7"] * 2, ValueError)],
)
def test_bad_names(write, names, error):
    with pytest.raises(error, match="names must"):
        read_features(write(BODY), names)
