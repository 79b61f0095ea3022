"""Link scores. Each is defined once, and serves every function that takes a `method`.

A method is a scorer, the name of one, or a list of those. A is the adjacency without self-loops:
all ones, or the weights of a weighted `Graph`. A degree is a sum of its entries. Scores are float32
and carry no gradient.

| Name | Scorer |
|---|---|
| "common_neighbors", "jaccard", "cosine", "adamic_adar" | a `Local` |
| "resource_allocation", "preferential_attachment" | a `Local` |
| "l3" | `Walk(0, 0.5, 0.5, 0)` |
| "rp3beta" | `Walk(1, 1, 1, 0.3)` |
| "katz", "pagerank", "distance" | `Katz()`, `PageRank()`, `Distance()` |

Adamic and Adar, "Friends and neighbors on the Web", 2003, define "adamic_adar". Zhou, Lü and Zhang,
"Predicting missing links via local information", 2009 (arXiv 0901.0553), define
"resource_allocation" and compare the local scores.
"""

from ._distance import Distance
from ._local import Local
from ._pagerank import PageRank
from ._path import Path
from ._walks import Katz, Walk

__all__ = ["Distance", "Katz", "Local", "PageRank", "Path", "Walk"]
