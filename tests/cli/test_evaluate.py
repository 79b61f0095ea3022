import networkx as nx
import pytest
from sklearn.metrics import roc_auc_score

import graphsparse as gs
from graphsparse._lists import hard_evaluation, pair_evaluation
from graphsparse._lists.lister import Lister


def figures(shown, method, table=1):
    """The tables are of lists, of uniform negatives and of hard ones."""
    return [float(x) for x in shown.split(f" {method} ")[1 + table].splitlines()[0].split()]


def test_figures_agree_with_networkx(cli, edges, splits):
    shown = cli("evaluate", edges, "--hard", 10).out
    train, valid, test, negatives = (
        list(map(tuple, getattr(splits[0], part).t().tolist()))
        for part in ("train", "valid", "test", "test_neg")
    )
    seen, whole = nx.empty_graph(77), nx.Graph(train + valid + test)
    seen.add_edges_from(train)

    def scores(pairs):
        return [round(score, 6) for *_, score in nx.resource_allocation_index(seen, pairs)]

    auc = roc_auc_score([1] * len(test) + [0] * len(negatives), scores(test + negatives))
    assert figures(shown, "resource_allocation")[0] == pytest.approx(100 * auc, abs=0.006)
    ranks = []
    for u, v in test + [(v, u) for u, v in test]:
        (own,), rivals = scores([(u, v)]), scores([(u, w) for w in nx.non_neighbors(whole, u)])
        ranks.append(1 + sum((x > own) + (x == own) / 2 for x in sorted(rivals)[-10:]))
    mrr = sum(1 / rank for rank in ranks) / len(ranks)
    assert figures(shown, "resource_allocation", 2)[0] == pytest.approx(100 * mrr, abs=0.006)


@pytest.mark.parametrize("flags", [[], ["--directed"]])
def test_work_goes_in_chunks_that_change_no_figure(cli, edges, monkeypatch, flags):
    def recording(function, size):
        def run(*arguments, **options):
            result = function(*arguments, **options)
            sizes.append(size(result))
            return result

        return run

    whole, sizes = cli("evaluate", edges, "--hard", 10, *flags).out, []
    monkeypatch.setattr(hard_evaluation, "_NEGATIVES", 30)
    monkeypatch.setattr(pair_evaluation, "_CHUNK", 20)
    negatives = recording(gs.hard_negatives, lambda found: found.numel())
    monkeypatch.setattr(hard_evaluation, "hard_negatives", negatives)
    monkeypatch.setattr(Lister, "scores", recording(Lister.scores, len))
    chunked = cli("evaluate", edges, "--hard", 10, *flags).out
    assert max(sizes) == 30
    # The last row alone scores the uniform negatives that fill short lists, which are drawn anew.
    assert chunked.rstrip().splitlines()[:-1] == whole.rstrip().splitlines()[:-1]


def test_a_hub_with_too_few_non_edges_is_left_out_aloud(cli, write_edges):
    outcome = cli("evaluate", write_edges(nx.wheel_graph(40).edges))
    assert "left out" in outcome.err
    assert "36 hard negatives" in outcome.out


def test_a_split_by_time_holds_out_the_newest_edges(cli, tmp_path, edges):
    # Old paths of two edges, whose ends the newest edges join.
    old = [f"{end}{i},m{i},1" for i in range(20) for end in "ab"]
    new = [f"a{i},b{i},2" for i in range(20)]
    (tmp_path / "timed.csv").write_text("\n".join(["source,target,time", *new, *old]))
    assert figures(cli("evaluate", "timed.csv").out, "common_neighbors")[0] == 100
    assert figures(cli("evaluate", "timed.csv", "--no-by-time").out, "common_neighbors")[0] < 100
    assert "no time column" in cli("evaluate", edges, "--by-time", fails=True).error


@pytest.mark.parametrize(
    ("graph", "message"), [(nx.path_graph(5), "too few"), (nx.complete_graph(9), "0 non-edges")]
)
def test_a_graph_that_cannot_be_split(cli, write_edges, graph, message):
    assert message in cli("evaluate", write_edges(graph.edges), fails=True).error
