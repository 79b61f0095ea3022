"""Rules in words, and why a link with a relation is listed."""

from itertools import pairwise

import numpy as np
import pandas as pd

from .._evaluation.order import Array, best_of_each
from .._features.steps import relation_of
from .._features.typed_snapshot import TypedSnapshot
from .plurals import counted

#: The table has at most this many rules for each relation.
_LISTED = 20


class RuleTexts:
    def __init__(self, snapshot: TypedSnapshot, nodes: Array, relations: Array) -> None:
        self._snapshot, self._rules, self._nodes = snapshot, snapshot.rules, nodes
        self._verbs = [*relations, "is similar to"]  # which is relation -1

    def why(self, pairs: Array) -> Array:
        """The path of the clearest rule or, without one, how common the answer is."""
        snapshot, lines = self._snapshot, []
        steps, sources = np.divmod(pairs[0], snapshot.size)
        counts = snapshot.num_answers(snapshot.turned_pairs(pairs)[0])
        rows = steps, sources, pairs[1], counts, snapshot.holds(pairs)
        for (rule, *path), step, source, answer, count, is_known in zip(
            snapshot.best_paths(pairs).tolist(), *(x.tolist() for x in rows), strict=True
        ):
            if is_known:
                lines.append("linked before" if snapshot.is_timed else "already linked")
            elif rule < 0:
                role, verb = "source" if step % 2 else "target", self._verbs[relation_of(step)]
                links = counted(count, f"{verb} link")
                lines.append(f"{self._nodes[answer]} is the {role} of {links}")
            else:
                hits, cases = self._rules.counts[rule, :2]
                body = self._body(rule, [self._nodes[node] for node in (source, *path)])
                record = f"{hits / max(cases, 1):.0%} of {counted(cases, 'case')}"
                lines.append(f"{body} (right in {record})")
        return np.array(lines, object)

    def table(self) -> pd.DataFrame:
        """The columns relation (by id), rule, confidence, right and cases; the strongest first."""
        rules = self._rules
        kept = np.flatnonzero((rules.step % 2 == 0) & (rules.counts[:, 0] > 0))
        kept = kept[best_of_each(rules.step[kept], rules.clarity[kept], _LISTED)]
        kept = kept[np.argsort(-rules.confidence[kept], kind="stable")]
        relation, (hits, cases) = relation_of(rules.step[kept]), rules.counts[kept, :2].T
        lengths = (rules.body[kept] >= 0).sum(axis=1)
        texts = [
            f"X {self._verbs[head]} Y if {self._body(rule, ['X', *'ABCDE'[: length - 1], 'Y'])}"
            for rule, head, length in zip(kept.tolist(), relation, lengths, strict=True)
        ]
        record = {"right": hits.astype(int), "cases": cases.astype(int)}
        columns = {"relation": relation, "rule": pd.Series(texts, dtype=str)}
        return pd.DataFrame(columns | {"confidence": rules.confidence[kept]} | record)

    def _body(self, rule: int, nodes: list[str]) -> str:
        """Each link reads as it stands in the table, whichever way the path follows it."""
        steps = [step for step in self._rules.body[rule].tolist() if step >= 0]
        return ", and ".join(
            f"{ends[step % 2]} {self._verbs[relation_of(step)]} {ends[1 - step % 2]}"
            for step, ends in zip(steps, pairwise(nodes), strict=False)
        )
