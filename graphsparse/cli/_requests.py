"""The flags of predict and evaluate, and which go together. Nothing here waits for torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

AUTO = "auto"
#: Spelled out, because help must not wait for torch. A test holds these to the scorers' names.
SHARING = (
    "common_neighbors",
    "jaccard",
    "cosine",
    "adamic_adar",
    "resource_allocation",
    "preferential_attachment",
)
CROSSING = "l3", "rp3beta", "katz"
SEARCHING = "pagerank", "distance"
SCORERS = *SHARING, *CROSSING, *SEARCHING


@dataclass(frozen=True)
class Request:
    """`reading` holds the edge reader's flags that were passed."""

    edges: Path | None
    model: Path | None
    allow_import: bool
    seed: int | None
    features: Path | None
    feature_option: list[str] | None
    device: str
    reading: dict[str, Any]

    def refuse(self, reason: str, *names: str) -> None:
        """Raises if one of these flags was passed."""
        for name in names:
            if (value := getattr(self, name)) is not None and value is not False and value != []:
                raise ValueError(f"--{name.replace('_', '-')} {reason}")

    def _check(self, methods: list[str], learns: bool, *others: str) -> None:
        for method in methods:
            if method not in (names := (AUTO, *SCORERS, *others)):
                raise ValueError(f"--method must be one of {', '.join(names)}, got {method!r}")
        if self.model is None and not learns:
            self.refuse("applies only to a model or to --method auto", "features")
        if self.model is None and self.features is None:
            self.refuse("was passed, but no features (--features)", "feature_option")


@dataclass(frozen=True)
class PredictRequest(Request):
    method: str | None
    top_k: int | None
    top: int | None
    pairs: Path | None
    pairs_option: list[str] | None
    node: list[str] | None
    ask: list[str] | None
    reverse: bool
    among: Path | None
    exclude: Path | None
    given: Path | None
    popular: bool
    explain: bool
    repeats: bool
    output: Path | None
    save: Path | None
    max_neighbors: int | None
    candidates: int | None

    def __post_init__(self) -> None:
        if self.model is not None and self.method is not None:
            raise ValueError("pass either --method or --model, not both")
        self._check([self.method] if self.method else [], self.is_auto)
        if self.pairs is None:
            self.refuse("applies only with --pairs", "pairs_option", "explain")
        else:
            listing: tuple[str, ...] = "top", "top_k", "node", "repeats", "candidates"
            listing += "ask", "reverse", "among", "exclude", "given", "popular"
            self.refuse("does not go with --pairs, which scores every pair given", *listing)
        if not self.node:
            self.refuse("applies only with --node", "popular")
        if self.top is not None:
            self.refuse("is for each node and --top for the whole graph; pass one", "top_k")
        if self.model is None:
            self.refuse("applies only to a model from train; pass --model too", "candidates")
        if not self.is_auto:
            self.refuse("applies only to --method auto", "seed")
        if self.method in SEARCHING:
            self.refuse(f"does not apply to {self.method}, which sums no walks", "max_neighbors")

    @property
    def is_auto(self) -> bool:
        return self.model is None and self.method in (None, AUTO)


@dataclass(frozen=True)
class EvaluateRequest(Request):
    method: list[str] | None
    hard: int
    by_time: bool | None
    plot: Path | None

    def __post_init__(self) -> None:
        self._check(self.method or [], self.has_auto, "all")
        if self.plot is not None and self.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise ValueError(f"--plot must end in .png, .svg or .pdf, got {self.plot}")

    @property
    def has_auto(self) -> bool:
        return AUTO in (self.method or ())

    def scorers(self, bipartite: bool) -> list[str]:
        """Those to compare. Unasked, they are the ones that do not search the whole graph."""
        if not (asked := [word for word in self.method or () if word != AUTO]):
            return list(CROSSING if bipartite else SHARING)
        every = (*CROSSING, *SEARCHING) if bipartite else SCORERS
        return list(
            dict.fromkeys(x for word in asked for x in (every if word == "all" else [word]))
        )
