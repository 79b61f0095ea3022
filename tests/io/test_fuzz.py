"""Seeded random files: what a writer wrote is read back, and damage never gives a traceback."""

import csv
import io
import random
import warnings

import pytest

from graphsparse.io import read_edges, read_features
from graphsparse.io._errors import ReadError, ReadWarning
from tests.io.test_edges import FORMS, pairs
from tests.io.test_features import PEOPLE, THREE
from tests.io.test_formats import SYMMETRIC
from tests.io.test_graphs import VERTICES

PIECES = [*",;|\t \"'#%{}()[]=-.:é0", "::", '""', "a", "NA", "1.5", "{source}", "\n", "\n#", "\n\n"]
SAMPLES = [
    *FORMS.values(),
    PEOPLE,
    SYMMETRIC,
    VERTICES + "*Edges\n1 2\n2 3 0.5\n",
    ",ann,bo,cy\nann,0,1,1\nbo,1,0,0\ncy,1,0,0\n",
    "1 2 1 2024-01-31\n2 3 0 2024-02-01\n3 1 -1 2024-02-02\n",
    "a b {}\nb c {'weight': 2}\n",
]


@pytest.fixture(autouse=True)
def no_unexpected_warnings():
    with warnings.catch_warnings(action="ignore", category=ReadWarning):
        yield


@pytest.mark.parametrize("seed", range(3))
def test_what_a_csv_writer_wrote_is_read_back(write, seed):
    draw = random.Random(seed)

    def text():
        return "".join(draw.choices(PIECES, k=draw.randrange(4)))

    for _ in range(60):
        names = [f"n{text()}{n}".replace("\n", "") for n in range(5)]
        rows = [[*draw.choices(names, k=2), text()] for _ in range(draw.randint(1, 8))]
        separator, file = draw.choice(",;|\t"), io.StringIO()
        quoting = draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        writer = csv.writer(file, delimiter=separator, quoting=quoting)
        for row in [["source", "target", "note"], *rows]:
            file.write(draw.choice(["", "", "\n", '# a "note\n', f'% x{separator}"y\n']))
            writer.writerow(row)
        given = draw.choice([separator, None])
        edges = read_edges(write(file.getvalue()), source=1, target=2, separator=given)
        assert pairs(edges) == [f"{source}>{target}" for source, target, _ in rows]


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_file_gives_a_sound_result_or_one_line(write, seed):
    draw, read, messages = random.Random(seed), 0, []
    for _ in range(150):
        text = draw.choice(SAMPLES)
        for _ in range(draw.randint(1, 3)):
            cut = draw.randrange(len(text) + 1)
            text = text[:cut] + draw.choice(["", *PIECES]) + text[cut + draw.randrange(4) :]
        form = draw.choice([None, None, None, "matrix", "adjlist", "sif", "features"])
        try:
            if form == "features":
                assert read_features(write(text), THREE).isfinite().all()
            else:
                edges = read_edges(write(text), format=form)
                assert all(edges.names)
                assert (
                    len(pairs(edges)) == edges.num_edges + edges.num_repeats + edges.num_self_loops
                )
            read += 1
        except ReadError as error:
            messages.append(str(error))
    assert read > 20
    assert len(messages) > 20
    assert not [message for message in messages if "\n" in message]
