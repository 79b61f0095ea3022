from collections import Counter

import numpy as np
import pandas as pd
import pytest

from graphsparse.io import read_edges


def joined(*batches, **options):
    """The tidy links after each batch has followed the earlier ones."""
    edges = read_edges(batches[0], source=1, target=2, **options)
    edges = edges.numbered_by(edges.nodes.sorted())
    links, nodes = edges.links.tidied(), edges.nodes
    for batch in batches[1:]:
        later = read_edges(batch, like=edges.columns).numbered_by(nodes)
        links, nodes = links.followed_by(later.links).tidied(), later.nodes
    return links, nodes.texts


def rows_of(links, names):
    columns = [x.tolist() for x in (links.weight, links.time) if x is not None]
    ends = ["".join(sorted(names[pair])) for pair in links.pairs.T]
    return sorted(zip(ends, *columns, strict=True))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("timed", [False, True])
def test_batches_give_what_all_rows_give_at_once(seed, timed):
    draw = np.random.default_rng(seed)
    rows = [
        (
            *draw.choice([*"abcd"], 2, replace=False).tolist(),
            *draw.integers(1, 3, 1 + timed).tolist(),
        )
        for _ in range(5)
    ]
    mirrored = rows + [(v, u, *rest) for u, v, *rest in rows]
    for table, counted in (mirrored, rows), ([*mirrored, rows[0]],) * 2:
        events = [("".join(sorted(row[:2])), *row[2:]) for row in counted]
        sums = Counter()
        for pair, weight, *_ in events:
            sums[pair] += weight
        for cut in 1, 5, 10:
            found = rows_of(*joined(table[:cut], table[cut : cut + 2], table[cut + 2 :]))
            assert found == rows_of(*joined(table)) == sorted(events if timed else sums.items())


def test_a_pair_listed_both_ways_among_others_adds_up():
    first, pair = [("a", "b", 1)], [("a", "d", 5), ("d", "a", 5)]
    for batches in [first + pair], [first, pair], [first, pair[:1], pair[1:]]:
        assert rows_of(*joined(*batches)) == [("ab", 1), ("ad", 10)]


def test_links_of_different_relations_stay_apart():
    rows = pd.DataFrame({"head": [*"aab"], "relation": [*"rsr"], "tail": [*"bba"]})
    links = read_edges(rows).links.tidied()
    assert (links.pairs.tolist(), links.relation.tolist()) == ([[0, 0], [1, 1]], [0, 1])


def event(time):
    return pd.DataFrame({"from": ["a"], "to": ["b"], "time": [time]})


@pytest.mark.parametrize("ticks", [1, 10**3, 10**6, 10**9])
def test_dates_and_unix_times_follow_each_other_in_the_first_unit(ticks):
    old, new = pd.Timestamp("2020-01-01"), pd.Timestamp("2024-01-01")
    seconds = [1577836800, 1704067200]
    assert joined(event(seconds[0] * ticks), event(new))[0].time.tolist() == [
        s * ticks for s in seconds
    ]
    assert joined(event(old), event(seconds[1] * ticks))[0].time.tolist() == seconds


@pytest.mark.parametrize(
    "times", [(17, "2024-01-01"), ("2024-01-01", 20240102), (0.5, "2024-01-01")]
)
def test_dates_cannot_be_ordered_among_other_numbers(times):
    with pytest.raises(ValueError, match="some times are dates and others are numbers"):
        joined(*map(event, times))


def test_a_weight_of_zero_makes_no_graph():
    with pytest.raises(ValueError, match="must be positive, but are 0 or less in 1 of 2 rows"):
        read_edges([("a", "b", 2), ("b", "c", 0)]).graph()
