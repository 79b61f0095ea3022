"""The operations that answer questions of a graph with relations."""

from ...interface.completion import Completion
from . import candidates, rules


class NumbaCompletion(Completion):
    best_paths = staticmethod(rules.best_paths)
    evidence = staticmethod(candidates.evidence)
    find_rules = staticmethod(rules.find_rules)
    test_rules = staticmethod(rules.test_rules)
