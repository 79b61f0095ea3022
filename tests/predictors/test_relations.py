import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data, HeteroData

import graphsparse as gs

TRIPLE = ["source", "relation", "target"]


def world(seed=0, prefix=""):
    """People are born in cities, and are citizens of those cities' countries."""
    rng = np.random.default_rng(seed)
    rows = [(f"{prefix}city{c}", "located_in", f"{prefix}land{c % 8}") for c in range(40)]
    for person, city in enumerate(rng.integers(40, size=300)):
        rows.append((f"{prefix}p{person}", "born_in", f"{prefix}city{city}"))
        rows.append((f"{prefix}p{person}", "citizen_of", f"{prefix}land{city % 8}"))
        if (friend := rng.integers(300)) != person:
            rows.append((f"{prefix}p{person}", "knows", f"{prefix}p{friend}"))
    table = pd.DataFrame(rows, columns=["who", "how", "what"])
    hidden = table[table.how == "citizen_of"][:20]
    return table.drop(hidden.index), hidden


def shop():
    """Users buy what they have viewed. A user and an item may have the same number."""
    rng = np.random.default_rng(0)
    views = pd.DataFrame({"u": np.arange(200).repeat(3), "i": rng.integers(150, size=600)})
    views = views.drop_duplicates(ignore_index=True)
    return views, views[rng.random(len(views)) < 0.7]


def rows_of(table):
    return list(map(tuple, table.iloc[:, :3].to_numpy().tolist()))


@pytest.fixture(scope="module")
def fitted():
    return gs.LinkPredictor().fit(world()[0], relation="how")


@pytest.fixture(scope="module")
def by_type():
    views, buys = shop()
    return gs.LinkPredictor().fit(
        {("user", "views", "item"): views, ("user", "buys", "item"): buys}
    )


def test_a_question_gets_its_answer_and_the_rule_behind_it(fitted):
    train, hidden = world()
    found = fitted.predict(1, hidden.who, relation="citizen_of")
    assert list(found) == [*TRIPLE, "score", "why"]
    assert rows_of(found) == rows_of(hidden)
    city = train[(train.who == "p0") & (train.how == "born_in")].what.item()
    start = f"p0 born_in {city}, and {city} located_in {hidden.what.iloc[0]} (right in 100% of "
    assert found.why[0].startswith(start)
    rules = fitted.rules_.set_index("rule")
    best = rules.loc["X citizen_of Y if X born_in A, and A located_in Y"]
    assert (best.relation, best.right, best.cases) == ("citizen_of", 280, 280)
    assert fitted.kind == "directed"


def test_lists_hold_new_links_between_nodes_of_the_right_kinds(fitted):
    found = fitted.predict(5)
    assert not set(rows_of(found)) & set(rows_of(world()[0]))
    assert found.score.between(0, 1).all()
    assert found.groupby(TRIPLE[:2]).size().eq(5).all()
    kinds = found.assign(**{end: found[end].str.rstrip("0123456789") for end in TRIPLE[::2]})
    assert set(rows_of(kinds)) == {
        ("p", "born_in", "city"),
        ("p", "citizen_of", "land"),
        ("p", "knows", "p"),
        ("city", "located_in", "land"),
    }
    np.testing.assert_allclose(fitted.score_pairs(found[TRIPLE]), found.score, rtol=1e-6)
    assert fitted.top(7).score.tolist() == found.score.nlargest(7).tolist()


def test_a_longer_list_continues_a_shorter_one_until_the_nodes_run_out(fitted):
    short, long = (fitted.predict(k, "p0", relation="knows") for k in (10, 1000))
    assert long[:10].equals(short)
    assert len(long) == long.target.nunique() == 300 - 2


def test_evaluation_needs_at_least_one_source(fitted):
    with pytest.raises(ValueError, match="max_sources must be"):
        fitted.evaluate(world()[1], max_sources=0)


def test_reverse_lists_sources_and_keeps_the_columns(fitted):
    wanted = world()[1].query("what == 'land1'")
    found = fitted.predict(len(wanted), "land1", relation="citizen_of", reverse=True)
    assert sorted(rows_of(found)) == sorted(rows_of(wanted))


def test_scores_of_triples_in_any_form(fitted):
    train, hidden = world()
    assert fitted.score_pairs(train[:5]).tolist() == [1] * 5
    scores = fitted.score_pairs(hidden)
    assert fitted.score_pairs(rows_of(hidden)).tolist() == scores.tolist()
    assert fitted.score_pairs(hidden.iloc[::-1, ::-1]).tolist() == scores[::-1].tolist()
    assert fitted.score_pairs([("p0", "citizen_of", "city1")]).tolist() == [0]
    found = fitted.predict_relation(hidden[["who", "what"]])
    assert (rows_of(found), found.score.tolist()) == (rows_of(hidden), scores.tolist())


def test_filters_keep_lists_full(fitted):
    ask = {"nodes": "p0", "relation": "knows"}
    first = fitted.predict(3, **ask)
    rest = fitted.predict(3, **ask, exclude=first[TRIPLE])
    assert rows_of(rest) == rows_of(fitted.predict(6, **ask))[3:]
    some = fitted.predict(3, **ask, among=["p7", "p8", "p9", "p0", "land1", "nobody"])
    assert set(some.target) == {"p7", "p8", "p9"}


def test_evaluate_gives_the_filtered_mrr_of_both_ends(fitted):
    held_out = [("p0", "knows", "p5"), ("p1", "citizen_of", "land0"), ("p2", "knows", "nobody")]
    ranks = []
    for source, relation, target in held_out[:2]:
        for node, end, wanted in (source, "target", target), (target, "source", source):
            found = fitted.predict(50, node, relation=relation, reverse=end == "source")
            own = found.score[found[end] == wanted]
            ranks += [((found.score > x).sum() + (found.score >= x).sum() + 1) / 2 for x in own]
    table = fitted.evaluate(held_out)
    assert table.mrr["ranker"] == pytest.approx(sum(1 / rank for rank in ranks) / 6, abs=0.006)
    assert table.unseen_end["ranker"] == pytest.approx(1 / 3)
    assert fitted.evaluate(world()[1]).mrr["citizen_of"] > 0.95


def test_the_report_has_a_line_for_each_relation(fitted):
    report = fitted.report_
    assert list(report.index) == ["ranker", "popularity", *sorted(set(world()[0].how))]
    assert report.mrr["ranker"] > 1.5 * report.mrr["popularity"]
    assert report.mrr["citizen_of"] > 5 * report.mrr["knows"]


def test_valid_links_are_judged_and_stay_out_of_the_graph():
    train, hidden = world()
    predictor = gs.LinkPredictor().fit(train, relation="how", valid=hidden)
    assert predictor.report_.mrr["citizen_of"] > 0.95
    assert np.isnan(predictor.report_.mrr["knows"])
    assert len(predictor.edges_) == len(train)


def test_what_was_learned_holds_for_wholly_new_nodes(fitted):
    train, hidden = world(1, "new ")
    found = fitted.with_graph(train).predict(1, hidden.who, relation="citizen_of")
    assert rows_of(found) == rows_of(hidden)


def test_further_links_count_for_one_call_or_for_good(fitted):
    link, ask = [("zoe", "born_in", "city3")], {"nodes": "zoe", "relation": "citizen_of"}
    visitor = fitted.predict(1, **ask, given=link)
    assert visitor.target.tolist() == ["land3"]
    with pytest.raises(ValueError, match="'zoe', which is no known node"):
        fitted.predict(1, **ask)
    own = pickle.loads(pickle.dumps(fitted)).update(link)
    assert own.predict(1, **ask).equals(visitor)
    assert own.update([("zoe", "admires", "p1")]).score_pairs([("zoe", "admires", "p1")]) == [1]


def test_the_rows_order_and_the_threads_change_nothing(fitted):
    threads = torch.get_num_threads()
    torch.set_num_threads(3 if threads == 1 else 1)
    try:
        other = gs.LinkPredictor().fit(world()[0].sample(frac=1, random_state=0), relation="how")
    finally:
        torch.set_num_threads(threads)
    assert other.predict(2).equals(fitted.predict(2))


@pytest.mark.parametrize("name", ["fitted", "by_type"])
def test_it_is_saved_whole(name, request, tmp_path):
    predictor = request.getfixturevalue(name)
    predictor.save(tmp_path / "p")
    loaded = gs.LinkPredictor.load(tmp_path / "p")
    assert loaded.predict(2).equals(predictor.predict(2))
    assert loaded.rules_.equals(predictor.rules_)


def test_types_keep_equal_names_apart_and_a_viewed_item_can_be_listed(by_type):
    views, buys = shop()
    unbought = views.drop(buys.index)
    found = by_type.predict(1, unbought.u.unique(), relation=("user", "buys", "item"))
    assert len(found.merge(unbought, left_on=["source", "target"], right_on=["u", "i"])) > (
        0.9 * len(found)
    )
    assert by_type.predict(1000, 199, relation="buys").target.max() < 150
    mixed = by_type.predict(2, [3, 4])[TRIPLE]
    assert mixed.relation.tolist() == ["buys", "buys", "views", "views"] * 2
    np.testing.assert_allclose(by_type.score_pairs(mixed), by_type.predict(2, [3, 4]).score)
    with pytest.raises(ValueError, match="199, which is no item"):
        by_type.predict(1, 199, relation="buys", reverse=True)


def test_new_nodes_of_an_earlier_type_move_no_link(by_type):
    own = pickle.loads(pickle.dumps(by_type))
    own.update({("user", "views", "item"): pd.DataFrame({"u": [900], "i": [800]})})
    own.update([(901, "views", 7)])
    assert own.score_pairs({("user", "buys", "item"): shop()[1]}).min() == 1
    assert own.predict(1, [900, 901], relation="buys").target.tolist() == [800, 7]


def test_hetero_data_and_one_bipartite_table_are_the_same_graph(by_type):
    views, buys = shop()
    data = HeteroData(user={"num_nodes": 200}, item={"num_nodes": 150})
    for name, table in ("views", views), ("buys", buys):
        data["user", name, "item"].edge_index = torch.tensor(table.to_numpy().T)
    table = pd.concat([views.assign(act="views"), buys.assign(act="buys")])
    others = [
        gs.LinkPredictor().fit(data),
        gs.LinkPredictor(kind="bipartite").fit(table, relation="act"),
    ]
    for other in others:
        assert other.edges_.links.pairs.shape == by_type.edges_.links.pairs.shape
        ours, theirs = (set(rows_of(x.top(30, relation="buys"))) for x in (other, by_type))
        viewed = {(u, "buys", i) for u, i in views.to_numpy().tolist()}
        assert len(ours & viewed) == len(theirs & viewed) == 30
    assert others[1].score_pairs([(*buys.iloc[0], "buys")]).tolist() == [1]


def test_a_datas_edge_type_counts_unless_it_is_turned_off():
    edges = gs.io.read_edges(world()[0], relation="how", directed=True)
    kinds = torch.from_numpy(edges.links.relation)
    data = Data(edge_index=edges.edge_index, edge_type=kinds, num_nodes=edges.num_nodes)
    assert "relation" in gs.LinkPredictor().fit(data).predict(1, 50)
    assert "relation" not in gs.LinkPredictor("jaccard").fit(data).predict(1, 50)
    assert "relation" not in gs.LinkPredictor().fit(data, relation=False).predict(1, 50)
    assert "relation" not in gs.LinkPredictor("jaccard").fit(data, relation="none").predict(1, 50)


def test_signs_are_two_relations_of_an_undirected_graph():
    rng = np.random.default_rng(0)
    u, v = np.unique(np.sort(rng.integers(60, size=(2, 700)), axis=0), axis=1)
    table = pd.DataFrame({"a": u, "b": v, "sign": np.where(u % 2 == v % 2, 1, -1)})[u != v]
    table = table.sample(frac=1, random_state=0)
    predictor = gs.LinkPredictor(kind="undirected").fit(table[40:], relation="sign")
    found = predictor.predict_relation(table[:40][["a", "b"]])
    assert (found.relation.to_numpy() == table.sign[:40]).mean() > 0.9
    turned = table[:40].rename(columns={"a": "b", "b": "a"})
    np.testing.assert_allclose(predictor.score_pairs(turned), predictor.score_pairs(table[:40]))
    best = predictor.top(20)
    assert len({(frozenset([a, b]), sign) for a, sign, b in rows_of(best)}) == 20
    assert set(predictor.predict(2, 7, reverse=True).target) == {7}


def test_with_times_recent_partners_come_again():
    rng = np.random.default_rng(0)
    time, source = np.arange(4000), rng.integers(40, size=4000)
    target = 100 + (source * 7 + time // 1100 * 3) % 50
    table = pd.DataFrame({"s": source, "r": np.where(time % 2, "calls", "mails"), "t": target})
    predictor = gs.LinkPredictor().fit(table.assign(time=time), relation="r")
    found = predictor.predict(1, range(40), repeats=True, relation="calls")
    assert (found.target == 100 + (found.source * 7 + 9) % 50).mean() > 0.9
    assert "linked before" not in set(predictor.predict(3).why)


def test_features_speak_for_a_node_without_links_and_weights_are_taken():
    rng = np.random.default_rng(0)
    group = np.arange(301) % 6
    table = pd.DataFrame({"s": np.arange(300), "r": "likes", "t": 1000 + group[:300], "w": 2.0})
    x = pd.DataFrame(np.eye(6)[group] + rng.normal(size=(301, 6)) / 50).add_prefix("x")
    predictor = gs.LinkPredictor().fit(table, relation="r", weight="w", features=x)
    found = predictor.predict(1, 300, relation="likes")
    assert found.target.tolist() == [1000]
    assert "is similar to" in found.why[0]


def test_known_non_links_are_never_listed():
    train, hidden = world()
    table = pd.concat([train.assign(label=1), hidden.assign(label=0)])
    predictor = gs.LinkPredictor().fit(table, relation="how")
    assert not set(rows_of(predictor.predict(8, hidden.who))) & set(rows_of(hidden))
    assert predictor.score_pairs(hidden).max() == 0


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_handful_of_links_is_enough(count):
    triples = [(f"n{i}", f"r{i % 2}", f"n{i + 1}") for i in range(count)]
    predictor = gs.LinkPredictor().fit(triples, relation=2)
    assert not set(rows_of(predictor.predict())) & set(triples)
    assert predictor.report_.index[0] == "ranker"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.predict(relation="born"), "holds 'born', but the relations are born_in, "),
        (lambda p: p.score_pairs([("p0", "born", "p1")]), "pairs holds 'born'"),
        (lambda p: p.score_pairs([("p0", "knows", "pp1")]), "'pp1', which is no known node; did"),
        (lambda p: p.score_pairs([("p0", "p1")]), "had a relation for each row"),
        (lambda p: p.predict(repeats=True), "needs times"),
        (lambda p: p.evaluate(world()[1], methods=["l3"]), "a dict of predictors"),
        (lambda p: gs.LinkPredictor("l3").fit(world()[0], relation="how"), "the method 'auto'"),
        (lambda p: gs.LinkPredictor("l3").fit([(1, 2)]).predict(relation=1), "without relations"),
    ],
)
def test_bad_questions_name_their_cause(fitted, call, message):
    with pytest.raises(ValueError, match=message):
        call(fitted)


def test_a_question_whose_only_candidate_is_a_known_loop_has_scores_and_is_saved(tmp_path):
    rows = [("a", "is", "a"), ("b", "knows", "c"), ("c", "knows", "d")]
    gs.LinkPredictor().fit(rows, relation=2).save(tmp_path / "loop")
    predictor = gs.LinkPredictor.load(tmp_path / "loop")
    scores = predictor.score_pairs([("a", "is", "b"), ("a", "is", "a"), ("b", "knows", "d")])
    assert np.isfinite(scores).all()
    assert scores[1] == 1
    assert not set(rows_of(predictor.predict(3))) & set(rows)
