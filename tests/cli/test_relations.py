from pathlib import Path

import pytest

from ..predictors.test_relations import world

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("header", "column"), [(True, "how"), (False, 2)])
def test_a_file_of_triples_is_learned_saved_and_asked(cli, header, column):
    train, hidden = world()
    train.to_csv("g.tsv", sep="\t", index=False, header=header)
    hidden.to_csv("ask.tsv", sep="\t", index=False, header=header)
    question = "--node", "p0", "--ask", "citizen_of", "--top-k", 1
    first = cli("predict", "g.tsv", "--relation", column, *question, "--save", "p")
    assert "4 relations" in first.err
    (row,) = first.rows
    assert [row[name] for name in ("source", "relation", "target")] == hidden.iloc[0].tolist()
    assert cli("predict", "--model", "p", *question).out == first.out
    assert cli("predict", "g.tsv", "--model", "p", *question).out == first.out
    scored = cli("predict", "--model", "p", "--pairs", "ask.tsv").rows
    assert (len(scored), scored[0]) == (len(hidden), row)
    turned = cli("predict", "--model", "p", "--node", row["target"], "--reverse", *question[2:])
    assert turned.rows[0]["source"] in set(hidden.who)
    assert "--model does not apply" in cli("evaluate", "g.tsv", "--model", "p", fails=True).error


def test_evaluate_shows_each_relation(cli):
    world()[0].to_csv("g.csv", index=False)
    shown = cli("evaluate", "g.csv", "--relation", "how").out
    assert all(word in shown for word in ("popularity", "citizen_of", "mrr %"))


def test_filters_come_from_files(cli, edges):
    Path("names.txt").write_text("Javert\nMarius\nCosette\nNobody\n")
    Path("never.csv").write_text("source,target\nMarius,Myriel\n")
    found = cli(
        "predict", edges, "--node", "Myriel", "--among", "names.txt", "--exclude", "never.csv"
    )
    assert {row["target"] for row in found.rows} == {"Javert", "Cosette"}


def test_flags_that_need_relations_or_refuse_them(cli, edges):
    world()[0].to_csv("g.csv", index=False)
    assert "pass --relation" in cli("predict", edges, "--ask", "knows", fails=True).error
    typed = "g.csv", "--relation", "how"
    assert "--method auto" in cli("predict", *typed, "--method", "l3", fails=True).error
    assert "train learns pairs" in cli("train", "--edges", *typed, fails=True).error


def test_loops_with_a_relation_are_links_as_in_python(cli, tmp_path):
    (tmp_path / "loops.csv").write_text("head,relation,tail\na,is,a\nb,is,b\n")
    assert "2 links" in cli("predict", "loops.csv", "--relation", "relation").err
