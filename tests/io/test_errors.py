import pickle

import pytest

from graphsparse.io import read_edges
from graphsparse.io._errors import ReadError


def as_flags(names):
    return " and ".join(f"--{name}" for name in names)


@pytest.mark.parametrize(
    ("text", "words", "flags"),
    [
        (
            "a likes b\nb likes c\n",
            "set the source and target options",
            "set --source and --target",
        ),
        (
            "from,to,weight\na,b,the skip option\n",
            "'the skip option' in column 'weight' is not a number; set the weight option to",
            "'the skip option' in column 'weight' is not a number; set --weight to",
        ),
    ],
)
def test_options_can_be_spelled_as_flags_and_cells_are_left_alone(write, text, words, flags):
    with pytest.raises(ReadError) as raised:
        read_edges(write(text))
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert words in str(error)
        assert error.spelled(as_flags) == str(error).replace(words, flags)
