"""The questions that a fitted `LinkPredictor` answers."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from .._evaluation.order import Array
from .._graph.arguments import as_count
from .._graph.progress import Progress, Report
from ..distributed._ranks import ALONE, Ranks
from .answers import Answers, Evidence, Unknown
from .explanations import explained
from .fitted import Fitted
from .on_cpu import on_cpu


class Asking:
    _state: Fitted | None

    @on_cpu
    def predict(
        self,
        top_k: int = 10,
        nodes: Any = None,
        repeats: bool = False,
        *,
        relation: Any = None,
        reverse: bool = False,
        among: Any = None,
        exclude: Any = None,
        given: Any = None,
        unknown: Unknown = "error",
        evidence: Evidence = "why",
        ranks: Ranks = ALONE,
        progress: Report = None,
    ) -> pd.DataFrame:
        """Each source's likeliest new links. A longer list continues a shorter one.

        Args:
            top_k: the longest list. With relations, there is one for each node and relation.
            nodes: the sources' names; by default all, in the order of their names.
            repeats: with times, list the pairs that have been linked before as well.
            relation: one relation or a list; by default all that suit a node.
            reverse: `nodes` are targets, and each gets a list of sources.
            among: the only names to list. The lists stay full.
            exclude: a table of links never to list. The lists stay full.
            given: a table of links, new names included, that count for this call only.
            unknown: with "popular", an unknown name in `nodes` gets the most popular targets. Their
                score is the share of the sources that link to them.
            evidence: "why"; "shared", for the columns num_shared and shared_neighbors; or None.
            ranks, progress: as in `fit`. Each rank gets the result.

        Returns:
            The columns source, target, score and why, with each list's best first. With relations,
            the column relation stands between the first two.
        """
        filters = {"relation": relation, "reverse": reverse, "among": among, "exclude": exclude}
        filters |= {"given": given, "unknown": unknown, "evidence": evidence}
        pieces = list(self.stream(top_k, nodes, repeats, **filters, ranks=ranks, progress=progress))
        first, *rest = ranks.from_leader(lambda: pieces)
        return pd.concat([first, *rest], ignore_index=True) if rest else first

    @on_cpu
    def stream(
        self,
        top_k: int = 10,
        nodes: Any = None,
        repeats: bool = False,
        *,
        ranks: Ranks = ALONE,
        progress: Report = None,
        **options: Any,
    ) -> Iterator[pd.DataFrame]:
        """`predict` in pieces of bounded size, which `io.write_links` can write as they come.

        Args:
            top_k, nodes, repeats, progress, options: as in `predict`.
            ranks: processes that share the work. All must run through the pieces, and the leader
                alone gets them.

        Returns:
            The pieces, of which the first may be empty.
        """
        answers = Answers(self._fitted, nodes, repeats, **options)
        return answers.lists(as_count(top_k, "top_k"), ranks, Progress(progress))

    @on_cpu
    def top(
        self,
        n: int,
        nodes: Any = None,
        *,
        ranks: Ranks = ALONE,
        progress: Report = None,
        **options: Any,
    ) -> pd.DataFrame:
        """The likeliest distinct new links of the whole graph.

        Args:
            n: how many.
            nodes, progress, options: as in `predict`.
            ranks: processes that share the work. Each gets the result.

        Returns:
            The columns of `predict`, best first.
        """
        answers = Answers(self._fitted, nodes, **options)
        return answers.top(as_count(n, "n"), ranks, Progress(progress))

    @on_cpu
    def score_pairs(self, pairs: Any) -> Array:
        """The score of any pairs. With "auto" and without times, a known link scores 1.

        Args:
            pairs: a table of names, with the relation if `fit` had one, or `[2, B]` ids. A node's
                id is its name if the names are whole numbers, and otherwise its place in order of
                appearance, or in a NetworkX graph.

        Returns:
            float64 `[B]`.
        """
        state = self._fitted
        return state.lister().scores(state.graph.pairs(pairs, "pairs"))

    @on_cpu
    def stream_pairs(
        self,
        pairs: Any,
        *,
        evidence: Evidence = "why",
        ranks: Ranks = ALONE,
        progress: Report = None,
    ) -> Iterator[pd.DataFrame]:
        """`score_pairs` with names and evidence, in pieces as `stream` gives them.

        Args:
            pairs: as in `score_pairs`.
            evidence, ranks, progress: as in `stream`.

        Returns:
            The pieces, with the pairs in their order.
        """
        return Answers(self._fitted, (), evidence=evidence).scores(pairs, ranks, Progress(progress))

    @on_cpu
    def explain(self, pairs: Any) -> pd.DataFrame:
        """What speaks for each of any pairs, in plain words.

        Args:
            pairs: as in `score_pairs`.

        Returns:
            A few rows for each pair, the strongest first: its names and score, the `kind` of
            evidence, the `evidence` as a sentence, and its `share`. A pair's shares add up to 1.
        """
        state = self._fitted
        return explained(state, state.graph.pairs(pairs, "pairs"))

    @on_cpu
    def predict_relation(self, pairs: Any, top_k: int = 1) -> pd.DataFrame:
        """The likeliest new relations between given nodes. With times, known ones count too.

        Args:
            pairs: a table of sources and targets.
            top_k: how many for each pair.

        Returns:
            The columns of `predict`, with the pairs in their order.
        """
        return Answers(self._fitted, ()).relations(pairs, as_count(top_k, "top_k"))

    @property
    def _fitted(self) -> Fitted:
        if self._state is None:
            raise ValueError("this LinkPredictor is not fitted yet; call fit(edges) first")
        return self._state
